"""What a case says of its launch, worked out without making any buffer."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from tui.engine.base.errors import InputError
from tui.engine.model.launch import Argument, LaunchFacts, Rank, Slot
from tui.engine.spec.arguments import offsets_in
from tui.engine.spec.cases import Arg, Case
from tui.engine.spec.element_types import is_float
from tui.engine.spec.fills import scalar_of
from tui.engine.spec.plan import Plan


def facts_of_plan(plan: Plan, rank: Rank) -> LaunchFacts:
    origin, grid = plan.spec.path.name, None
    with suppress(InputError):  # it can be written in terms of a buffer
        grid = plan.grid_from(plan.constants)
    return LaunchFacts(rank, origin, plan.block, grid, plan.shared_bytes, (*_scalars(plan),))


def _scalars(plan: Plan) -> Iterator[Argument]:
    parameters = (arg for arg in plan.case.args or () if arg.bind != "symbol")
    for position, parameter in enumerate(parameters):
        with suppress(InputError):
            for offset, leaf in offsets_in(parameter, plan.constants):
                values = scalar_of(leaf, plan.constants).reshape(-1)
                for at, value in enumerate(values[:4]):
                    yield Argument(
                        f"{leaf.name}[{at}]" if values.size > 1 else leaf.name,
                        float(value) if is_float(values.dtype) else int(value),
                        plan.spec.path.name,
                        Slot(position, offset + at * values.itemsize, values.itemsize),
                    )


def with_values(case: Case, values: Mapping[str, int | float]) -> Case:
    """Put other values in for some scalars, by name or position. Its expressions follow them."""
    if not (values and case.args):
        return case
    positions = count()

    def changed(arg: Arg, *names: str) -> Arg:
        value = next((values[name] for name in names if name in values), None)
        if arg.members:
            parts = [
                changed(part, *(f"{name}.{part.name}" for name in names)) for part in arg.members
            ]
            return replace(arg, members=parts)
        return arg if value is None or arg.is_buffer else replace(arg, value=value)

    args = [
        arg if arg.bind == "symbol" else changed(arg, arg.name, str(next(positions)))
        for arg in case.args
    ]
    return replace(case, args=args)
