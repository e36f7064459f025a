"""A spec's case as the call of a Triton kernel."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from operator import mul
from pathlib import Path

from msgspec.structs import replace

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.words import listed
from tui.engine.model import Dim3
from tui.engine.project.triton_options import Value, type_named, value_from
from tui.engine.python.kernels import Function
from tui.engine.readers.triton.calls import Call, Values, names_of, warps_of
from tui.engine.spec import element_types
from tui.engine.spec.cases import Arg, Case, Setting, Spec
from tui.engine.spec.fills import scalar_of, sizes
from tui.engine.spec.plan import Plan, defines_of

_AS_PYTHON_PASSES_THEM = ("i32", "fp32", "i1")


def settings_of(case: Case) -> dict[str, Setting]:
    """Its constexprs and options, which are written as a template's values or as macros."""
    if case.template and not isinstance(case.template, dict):
        raise InputError("Name a Triton kernel's constexprs, as in template = { BLOCK = 128 }.")
    return {**defines_of(case), **dict(case.template or {})}  # type: ignore[arg-type]


def parameters_for(case: Case, function: Function) -> dict[str, Arg]:
    """Match its arguments to the parameters by name, or else in order."""
    args, settings = case.args or [], settings_of(case)
    for arg in args:
        if arg.members or arg.bind != "buffer":
            raise InputError(f"`{arg.name}`: a Triton kernel takes only buffers and scalars.")
    if all(arg.name in names_of(function) for arg in args):
        return {arg.name: arg for arg in args}
    places = [name for name in function.parameters if name not in settings]
    is_misplaced = (a.name != n and a.name in places for n, a in zip(places, args, strict=False))
    if len(args) > len(places) or any(is_misplaced):
        raise InputError(
            f"`{function.name}` takes {listed(function.parameters)}, and the spec gives "
            f"{listed(arg.name for arg in args)}. Give its names, or its order."
        )
    return dict(zip(places, args, strict=False))


def call_of(spec: Spec, case: Case, function: Function) -> Call:
    plan, given = Plan(spec, case), dict[str, Value]()
    for name in settings_of(case):
        if name in names_of(function):  # the others are for the spec's own expressions
            value = plan.constants[name]
            given[name] = value_from(name, value, True) if isinstance(value, str) else value
    given |= {name: _value(arg, plan) for name, arg in parameters_for(case, function).items()}
    if case.block is not None and "num_warps" not in given:
        given["num_warps"] = warps_of(plan.block)

    def grid_of(values: Values) -> Dim3 | None:
        numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
        with suppress(InputError):  # it can be written in terms of a buffer
            block = case.block or 32 * numbers.get("num_warps", 4)
            own = Plan(spec, replace(case, block=block, defines={**numbers, **settings_of(case)}))
            return own.grid_from(own.constants) if case.is_launched else None
        return None

    return Call(given, {}, dict.fromkeys(given, spec.path.name), [(grid_of, spec.path.name)])


def _value(arg: Arg, plan: Plan) -> Value:
    dtype, width = element_types.type_named(arg.type)
    kind = type_named(dtype.name)
    if width > 1 or kind is None:
        raise InputError(f"`{arg.name}`: Triton has no {arg.type}.")
    if arg.is_buffer:
        with suppress(InputError):  # its shape may be a file's
            shape = sizes(arg.shape or [], plan.constants, "its shape")
            strides = [*accumulate([1, *shape[:0:-1]], mul)][::-1]
            return {"pointer": kind, "offset": 0, "shape": shape, "strides": strides}
        return {"pointer": kind, "offset": 0}
    try:
        values = scalar_of(arg, plan.constants)
    except InputError as error:
        raise InputError(f"`{arg.name}`: {error}") from error
    if values.size != 1:
        raise InputError(f"`{arg.name}` has {values.size} numbers. Give it a shape, or one value.")
    number = float(values.item()) if element_types.is_float(dtype) else values.item()
    if kind in _AS_PYTHON_PASSES_THEM:
        return number
    return {"scalar": kind, "is_aligned": not number % 16, "value": number}


def calls_in(specs: Sequence[Spec], path: Path, function: Function) -> Iterator[Call]:
    for spec in specs:
        for case in spec.cases:
            is_own = real_path(spec.beside(case.source)) == real_path(path)
            if is_own and case.kernel == function.name and not case.skip:
                with suppress(InputError):  # running it will say what is wrong
                    yield call_of(spec, case, function)
