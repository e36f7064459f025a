"""Predictions from bare SASS, against what published profiles measured."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.result import Result
from tui.engine.analysis.inputs import open_paths
from tui.engine.analysis.kernels import analyse, program_of
from tui.engine.analysis.profile_links import link
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.model import AccessSite, Kernel, Launch
from tui.engine.project.options import Options

PROFILES = Path(__file__).resolve().parents[2] / "shared/data/timing"
TOLERANCE = 0.1
# The spaces that an opcode touches, stated here so as not to trust the decoder that is measured.
_SPACES = {
    "global": re.compile(r"(@\S+ )?(LDG|STG|ATOMG|REDG?|LDGSTS)\b"),
    "shared": re.compile(r"(@\S+ )?(LDSM?|STSM?|ATOMS|LDGSTS)\b"),
}


class Measured(NamedTuple):
    """An access that ran."""

    kernel: Kernel
    offset: int
    text: str
    cost: float  # per request
    ideal: float | None
    is_full: bool  # every request had all 32 lanes
    is_on_data: bool
    is_costly_shared: bool  # wide or conflicting, so of several wavefronts
    site: AccessSite | None

    @property
    def predicted(self) -> float | None:
        return self.site.predicted if self.site else None

    @property
    def is_right(self) -> bool:
        return self.predicted is not None and abs(self.predicted / self.cost - 1) <= TOLERANCE

    @property
    def has_right_excess(self) -> bool:
        """Compare the cost over the ideal, which a request with no lane does not change."""
        excess = self.site.predicted_excess if self.site else 0
        return abs(excess * (self.ideal or 0) / self.cost - 1) <= TOLERANCE


class Comparison(NamedTuple):
    measured: list[Measured]
    in_code: int  # global and shared accesses, whether or not they ran
    listed: int  # those of them that are in `accesses`


def compare(folders: Iterable[Path]) -> Comparison:
    measured: list[Measured] = []
    in_code = listed = 0
    for folder in folders:
        exports = open_paths(sorted(folder.glob("*.csv.gz")), Options())
        for kernel in link(exports, Options()).kernels:
            bare = _bare(kernel)
            program = program_of(bare)
            sites = {(site.offset, site.space): site for site in analyse(bare, program).accesses}
            places = {
                (instruction.offset, space)
                for instruction in program.instructions
                for space, pattern in _SPACES.items()
                if pattern.match(instruction.operation.text)
            }
            in_code, listed = in_code + len(places), listed + len(places & sites.keys())
            measured += _measured(kernel, program, sites)
    return Comparison(measured, in_code, listed)


def _bare(kernel: Kernel) -> Kernel:
    """Keep the code, the architecture and the block."""
    launch = kernel.launch and Launch(kernel.launch.block, kernel.launch.origin)
    names = kernel.input, kernel.symbol, kernel.name, kernel.signature
    return Kernel(*names, kernel.arch, kernel.code, launch=launch)


def _measured(
    kernel: Kernel, program: Program, sites: dict[tuple[int, str], AccessSite]
) -> Iterator[Measured]:
    on_data = _values_from_memory(program)
    for index, instruction in enumerate(program.instructions):
        counts, operation = (kernel.executed or {}).get(instruction.offset), instruction.operation
        for space, pattern in _SPACES.items():
            cost, ideal = counts.per_request(space) if counts else (None, None)
            if counts and cost and pattern.match(operation.text):
                registers = [
                    program.values.inputs[index].get(part.register)
                    for access in operation.accesses
                    if access.space == space
                    for part in access.address.parts
                ]
                yield Measured(
                    kernel,
                    instruction.offset,
                    operation.text,
                    cost,
                    ideal,
                    counts.threads == program.isa.lanes * counts.warps,
                    not on_data.isdisjoint(registers),
                    space == "shared" and cost > 1,
                    sites.get((instruction.offset, space)),
                )


def _values_from_memory(program: Program) -> set[Value]:
    """Follow what global, shared and generic loads give, through registers and the stack.

    It owes nothing to the predictor. Arguments, constants and trip counts are not data, nor is a
    value that a branch or a predicate on data only chooses.
    """
    values, readers = program.values, dict[Value, list[Value]]()
    stored: dict[int | None, list[Value]] = {}
    for index, instruction in enumerate(program.instructions):
        if (operation := instruction.operation).is_plain("store", "local"):
            for word in range(operation.accesses[0].size // 4):
                slot = None if operation.stack_slot is None else operation.stack_slot + 4 * word
                data = values.inputs[index].get((operation.sources[-1].register or -9) + word)
                stored.setdefault(slot, []).extend(filter(None, [data]))
    pending = [value for inputs in values.inputs for value in inputs.values()]
    seen, loaded = set(pending), []
    for value in pending:
        sources: Sequence[Value] = value.inputs
        if value.origin is Origin.RESULT:
            operation, guard = program.operation(value.index), values.guard(value.index)
            inputs = values.inputs[value.index].values()
            sources = [source for source in inputs if not guard or source is not guard[0]]
            if operation.is_plain("load", "local") and operation.stack_slot is not None:
                word = value.register - operation.writes[0]
                sources = stored.get(operation.stack_slot + 4 * word, [])
            elif operation.accesses or operation.unit == "texture":
                loaded.append(value)
        for source in sources:
            readers.setdefault(source, []).append(value)
            if source not in seen:
                seen.add(source)
                pending.append(source)
    found = set(loaded)
    for value in loaded:
        fresh = set(readers.get(value, ())) - found
        found |= fresh
        loaded += fresh
    return found


def results(comparison: Comparison) -> Iterator[Result]:
    full = [access for access in comparison.measured if access.is_full]
    partial = [access for access in comparison.measured if not access.is_full]
    not_on_data = [access for access in full if not access.is_on_data]
    costly_shared = [access for access in full if access.is_costly_shared]
    yield from _shares("full-warp accesses that do not depend on data", not_on_data, 0.85, 0.99)
    yield from _shares("all full-warp accesses", full, 0, 0.99)
    yield from _shares("their wide or conflicting shared ones", costly_shared, 0, 0.99)
    yield from _shares("accesses of partly active warps", partial, 0, 0)
    given = [access for access in partial if access.predicted]
    alike = sum(access.has_right_excess for access in given)
    yield _share("those as close in their cost over the ideal", alike, len(given), 0)
    wrong = [access.site for access in given if not access.is_right]
    stated = sum(bool(site and site.lanes_depend_on) for site in wrong)
    yield _share(
        "those off in cost that say that their lanes are assumed", stated, len(wrong), 0.95
    )
    yield _share("global and shared accesses listed", comparison.listed, comparison.in_code, 1)


def _shares(
    name: str, accesses: Sequence[Measured], least_given: float, least_right: float
) -> Iterator[Result]:
    given = sum(access.predicted is not None for access in accesses)
    right = sum(access.is_right for access in accesses)
    yield _share(f"{name}, with a figure", given, len(accesses), least_given)
    yield _share(f"those within {TOLERANCE:.0%} of the measured", right, given, least_right)


def _share(name: str, count: int, total: int, least: float) -> Result:
    return Result(
        f"{name} ({count:,} of {total:,})",
        100 * count / max(total, 1),
        "%",
        100,
        "all",
        least_times=least,
    )


def measure(scratch: Path) -> Iterator[Result]:
    yield from results(compare(sorted(path.parent for path in PROFILES.glob("*/source.csv.gz"))))
