"""A case's arguments as the kernel takes them, with structs laid out."""

from collections.abc import Iterator, Sequence

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Argument, Array, Binding, Sampling
from tui.engine.spec.cases import Arg, Spec
from tui.engine.spec.element_types import alignment_of
from tui.engine.spec.fills import Names, buffer_of, scalar_of

_POINTER_BYTES = 8


def arguments_of(spec: Spec, args: Sequence[Arg], given: Names) -> list[Argument]:
    """An expression can use every scalar, and the buffers before its own."""
    names, used = dict(given), 0
    leaves = [leaf for each in args for leaf in each.leaves]
    for arg in sorted(leaves, key=lambda each: (each.is_buffer, isinstance(each.value, str))):
        try:
            values = buffer_of(spec, arg, names, used) if arg.is_buffer else scalar_of(arg, names)
            _check_image(arg, values)
        except InputError as error:
            raise InputError(f"`{arg.name}`: {error}") from error
        names[arg.name], used = values, used + values.nbytes
    return [argument for each in args for argument in _with_members(each, names)]


def _with_members(arg: Arg, names: Names) -> Iterator[Argument]:
    """List an argument, and then all of its members."""
    inside = [[*_with_members(each, names)] for each in arg.parts]
    values, members = (
        _struct(arg, [each[0] for each in inside]) if inside else (names[arg.name], [])
    )
    sampling = Sampling(arg.edge, arg.filter == "linear", arg.normalized, arg.read == "float")
    if arg.bind == "symbol":
        yield Argument(
            arg.name, "symbol", np.atleast_1d(values), sampling, arg.symbol or "", members
        )
    else:
        binding: Binding = arg.bind if arg.is_buffer else "value"
        is_output = arg.is_buffer and arg.fill is None
        yield Argument(arg.name, binding, values, sampling, "", members, is_output)
    yield from (argument for each in inside for argument in each)


def _struct(arg: Arg, members: Sequence[Argument]) -> tuple[Array, list[tuple[int, str]]]:
    """Lay out a struct: its bytes, with null pointers, and each member's offset."""
    content, places = bytearray(), []
    for part, member in zip(arg.parts, members, strict=True):
        content += bytes(-len(content) % _alignment(part))
        places.append((len(content), member.name))
        content += bytes(_POINTER_BYTES) if part.is_buffer else member.values.tobytes()
    content += bytes(-len(content) % _alignment(arg))
    return np.frombuffer(content, np.uint8), places


def offsets_in(arg: Arg, names: Names) -> list[tuple[int, Arg]]:
    """Place the scalars of an argument, without making its buffers."""
    return _placed(arg, names, 0)[0]


def _placed(arg: Arg, names: Names, offset: int) -> tuple[list[tuple[int, Arg]], int]:
    offset += -offset % _alignment(arg)
    if arg.is_buffer:
        return [], offset + _POINTER_BYTES
    if not arg.members:
        return [(offset, arg)], offset + scalar_of(arg, names).nbytes
    scalars = []
    for part in arg.parts:
        found, offset = _placed(part, names, offset)
        scalars += found
    return scalars, offset + -offset % _alignment(arg)


def _alignment(arg: Arg) -> int:
    return max(
        _POINTER_BYTES if e.is_buffer or e.is_null else alignment_of(e.type) for e in arg.leaves
    )


def _check_image(arg: Arg, values: Array) -> None:
    if arg.bind not in ("texture", "surface"):
        return
    kind = values.dtype
    if values.ndim > 3 or values.shape[2:] not in ((), (1,), (2,), (4,)):
        raise InputError(
            f"a {arg.bind} is [width], [height, width] or that with 1, 2 or 4 channels."
        )
    if kind.kind not in "fiu" or kind.itemsize > 4:
        raise InputError(f"a {arg.bind} cannot hold {kind}.")
    if arg.read == "float" and kind.itemsize > 2 and kind.kind != "f":
        raise InputError("only integers of 8 or 16 bits can be read as floats.")
    if arg.filter == "linear" and kind.kind != "f" and arg.read != "float":
        raise InputError('a linear filter needs floats, or read = "float".')
