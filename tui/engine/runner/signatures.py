"""Whether a case's arguments are what its kernel takes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from tui.engine.base.errors import InputError
from tui.engine.base.words import counted, listed
from tui.engine.cpp.declared_types import members_of, variable_type
from tui.engine.cpp.names import base_name, demangle
from tui.engine.dataflow.parameters import Declared
from tui.engine.devices.launch import Argument
from tui.engine.isa.elf import Cubin
from tui.engine.readers.cubin import CubinCode
from tui.engine.runner.builds import Compiled
from tui.engine.spec.cases import Arg
from tui.engine.spec.element_types import DType, cuda_type, is_float

_OF_A_LIBRARY = re.compile(r"__|(cuda|cooperative_groups|cub|thrust|std|nv|nvcuda)::")


def check_arguments(built: Compiled, arguments: Sequence[Argument]) -> Iterator[str]:
    """Raises for what cannot be right, and yields what is only doubtful."""
    given, wanted = [each for each in arguments if each.is_parameter], built.parameters
    if len(given) != len(wanted):
        texts = ", ".join(each.text or each.type or f"{each.place.size} bytes" for each in wanted)
        takes = f"{counted(len(wanted), 'argument')} ({texts})"
        raise InputError(f"`{built.kernel.name}` takes {takes}, and the spec gives {len(given)}.")
    by_name = {each.name: each for each in arguments}
    for argument, parameter in zip(given, wanted, strict=True):
        if not _fits(argument, parameter):
            declared = parameter.text or parameter.type or f"of {parameter.place.size} bytes"
            place = f"parameter {parameter.position + 1} of `{built.kernel.name}` is {declared}"
            size = (
                f", of {parameter.place.size} bytes" if argument.members and parameter.text else ""
            )
            raise InputError(f"`{argument.name}` is {_described(argument)}, but {place}{size}.")
        yield from _check_struct(argument, parameter.type_text, by_name, built.code)
    for argument in (each for each in arguments if each.binding == "symbol"):
        text = variable_type(base_name(demangle(argument.symbol)), built.code)
        if not (_is_alike(argument.values.dtype, text) or "*" in text):
            raise InputError(
                f"`{argument.name}` is of {argument.values.dtype}, but is declared {text}."
            )
        yield from _check_struct(argument, text, by_name, built.code)
    yield from _order_doubt([each.name for each in given], [each.name or "" for each in wanted])


def _order_doubt(ours: list[str], theirs: list[str], what: str = "arguments") -> Iterator[str]:
    if ours != theirs and sorted(ours) == sorted(theirs):
        yield f"The {what} are matched by position, and the source's order is {', '.join(theirs)}."


def _is_alike(kind: DType, type_text: str) -> bool:
    """Integers can differ in sign. A type that is not known passes."""
    known = cuda_type(type_text) if type_text.count("*") < 2 else None
    if not known or known[0] == kind:
        return True
    return not (is_float(kind) or is_float(known[0])) and kind.itemsize == known[0].itemsize


def _fits(argument: Argument, parameter: Declared) -> bool:
    values, text, size = argument.values, parameter.type_text, parameter.place.size
    known = cuda_type(text) if text.count("*") < 2 else None
    if argument.binding in ("texture", "surface"):
        return size == 8 and not parameter.is_pointer
    if argument.binding == "buffer":
        # A pointer to bytes is used for anything, and bytes are read in packs of whole words.
        is_packed = values.itemsize == 1 and not (known and is_float(known[0]))
        is_bytes = is_packed or bool(known and known[0].itemsize == known[1] == 1)
        is_pointer = size == 8 and bool(parameter.is_pointer or not known)
        return is_pointer and (is_bytes or _is_alike(values.dtype, text))
    if parameter.is_pointer:  # it can be given as null
        return values.nbytes == 8 and not (values.any() or argument.members)
    return values.nbytes == size and _is_alike(values.dtype, text)


def _described(argument: Argument) -> str:
    values = argument.values
    if argument.members:
        return f"a struct of {values.nbytes} bytes"
    if argument.binding != "value":
        return f"a {argument.binding} of {values.dtype}"
    return f"{'one' if values.size == 1 else values.size} {values.dtype}"


def _check_struct(
    argument: Argument, type_text: str, by_name: Mapping[str, Argument], code: str
) -> Iterator[str]:
    """Check a struct's types: its size can be right while an int member gets a float's bits."""
    name, values = argument.name, argument.values
    if cuda_type(type_text) or argument.binding in ("texture", "surface"):
        return
    if argument.members:
        yield from _check_members(argument, type_text, by_name, code)
    elif values.dtype.name != "uint8" and values.any():  # bytes and zeros suit any member
        declared, is_buffer = members_of(type_text, code), argument.binding == "buffer"
        other = next((e for e in declared if not _is_alike(values.dtype, e.type)), None)
        start = f"`{name}` is all {values.dtype}, but {type_text.rstrip('*')} has {other}."
        if other and is_buffer:
            yield f"{start} A .npy file of its bytes, as uint8, can fill it."
        elif other:
            raise InputError(f"{start} Give it members, each with its own type.")
        elif not declared and argument.binding == "value" and values.size > 1:
            yield f"All of `{name}` is taken as {values.dtype}. If it is mixed, give it members."


def _check_members(
    argument: Argument, type_text: str, by_name: Mapping[str, Argument], code: str
) -> Iterator[str]:
    given, declared = [by_name[e] for _, e in argument.members], members_of(type_text, code)
    if len(given) < len(declared):  # more can be padding
        has = f"{len(declared)}: {'; '.join(map(str, declared))}"
        raise InputError(
            f"`{argument.name}` has {counted(len(given), 'member')}, and {type_text} {has}."
        )
    for member, wanted in zip(given, declared, strict=False):
        values, is_pointer = member.values, "*" in wanted.type
        if member.binding == "value" and is_pointer:
            is_fit = not (values.nbytes % 8 or values.any())
        else:
            is_plain = member.binding == "value" or is_pointer or not cuda_type(wanted.type)
            is_fit = is_plain and _is_alike(values.dtype, wanted.type)
        if not is_fit:
            raise InputError(
                f"`{member.name}` is {_described(member)}, but that member is {wanted}."
            )
        yield from _check_struct(member, wanted.type, by_name, code)
    ours = [each.name.rpartition(".")[2] for each in given]
    yield from _order_doubt(ours, [each.name for each in declared], f"members of `{argument.name}`")


def with_symbols(args: Sequence[Arg], built: Compiled) -> list[Arg]:
    """Give each variable the compiler's symbol for it, which has its namespaces."""
    if all(each.bind != "symbol" for each in args):
        return list(args)
    variables = variables_of(built)

    def symbol(wanted: str) -> str:
        whole = [key for key, name in variables.items() if wanted.removeprefix("::") in (key, name)]
        found = whole or [key for key, name in variables.items() if name.endswith(f"::{wanted}")]
        if found[1:]:
            names = listed(variables[each] for each in found)
            raise InputError(f"`{wanted}` could be {names}. Choose with symbol = '...'.")
        if not found:
            close = get_close_matches(wanted, variables.values()) or [*variables.values()][:6]
            has = listed(close) or "none"
            raise InputError(f"{built.path.name} has no variable `{wanted}`. It has {has}.")
        return found[0]

    return [
        replace(e, symbol=symbol(e.symbol or e.name)) if e.bind == "symbol" else e for e in args
    ]


def variables_of(built: Compiled) -> dict[str, str]:
    """Map the symbols of the device variables to their C++ names."""
    if not isinstance(built.kernel.code, CubinCode):
        return {}
    symbols = Cubin(built.kernel.code.image).variables
    # The others are strings, the compiler's own, and the statics of functions.
    variables = {name: demangle(name) for name in symbols if not name.startswith(("$", ".", "_ZZ"))}
    return {key: name for key, name in variables.items() if not _OF_A_LIBRARY.match(name)}
