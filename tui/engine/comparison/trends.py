"""Whether a finding that both sides have got worse or better, and by how much."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from tui.engine.comparison.sides import Side
from tui.engine.gpu.amd_words import in_amds_words
from tui.engine.model import AccessSite, Finding

_NOISE = 0.05  # of a figure per request, which is an average


class Amounts(NamedTuple):
    old: float
    new: float
    unit: str

    def __str__(self) -> str:
        return f"{round(self.old, 1):,g} -> {round(self.new, 1):,g} {self.unit}"


class Trend(NamedTuple):
    old: Finding
    new: Finding
    amounts: Amounts | None  # None where only its severity changed

    @property
    def verdict(self) -> Literal["worse", "better"]:
        if self.amounts:
            return "worse" if self.amounts.new > self.amounts.old else "better"
        return "worse" if self.new.severity == "warning" else "better"

    @property
    def is_regression(self) -> bool:
        """Both sides assume the same launch, so what is in doubt for want of one counts too."""
        is_serious = self.new.severity == "warning" or bool(self.new.needs)
        return self.verdict == "worse" and is_serious and self.new.origin == "gpulens"

    @property
    def change(self) -> str:
        return str(self.amounts or f"{self.old.severity} -> {self.new.severity}")


class _Seen(NamedTuple):
    finding: Finding
    side: Side

    @property
    def accesses(self) -> list[AccessSite]:
        finding, side = self
        shapes = [side.accesses_by_block[block] for block in finding.blocks]
        found = (access for accesses in shapes or [side.analysis.accesses] for access in accesses)
        space = "shared" if finding.rule == "bank-conflict" else "global"  # a copy has both
        return [a for a in found if a.offset in finding.offsets and a.space == space]


def trend_of(before: Finding, after: Finding, old: Side, new: Side) -> Trend | None:
    """Measure a finding on both sides. None if it is as it was."""
    measure = _MEASURES.get(after.rule) if after.origin == "gpulens" else None
    amounts = measure(_Seen(before, old), _Seen(after, new)) if measure else None
    if amounts and amounts.old != amounts.new:
        return Trend(before, after, amounts)
    return Trend(before, after, None) if before.severity != after.severity else None


def _per_request(old: _Seen, new: _Seen) -> Amounts | None:
    """Compare the accesses in order of cost, or the worst of each side if their number changed."""
    is_measured = all(access.measured for seen in (old, new) for access in seen.accesses)
    olds, news = (_costs(seen.accesses, is_measured) for seen in (old, new))
    pairs = [*zip(olds, news, strict=False)][: None if len(olds) == len(news) else 1]
    growths = {after.excess / before.excess: (before, after) for before, after in pairs}
    if not growths or all(abs(growth - 1) <= _NOISE for growth in growths):
        return None
    before, after = growths[max(growths) if max(growths) > 1 + _NOISE else min(growths)]
    if before.ideal != after.ideal:  # the access has another width
        return Amounts(before.excess, after.excess, "times the ideal")
    unit = "wavefronts" if new.accesses[0].space == "shared" else "sectors"
    unit = in_amds_words(unit) if new.accesses[0].is_amd else unit
    return Amounts(before.cost, after.cost, f"{unit} per request")


class _Cost(NamedTuple):
    excess: float
    cost: float
    ideal: float


def _costs(accesses: list[AccessSite], is_measured: bool) -> list[_Cost]:
    figures = ((a.measured if is_measured else a.predicted, a.ideal) for a in accesses)
    costs = (_Cost(cost / ideal, cost, ideal) for cost, ideal in figures if cost and ideal)
    return sorted(costs, reverse=True)


def _bytes(field: str, unit: str) -> Callable[[_Seen, _Seen], Amounts | None]:
    def measure(old: _Seen, new: _Seen) -> Amounts | None:
        before, after = (getattr(seen.side.analysis.resources, field) for seen in (old, new))
        return None if before is None or after is None else Amounts(before, after, unit)

    return measure


def _instructions(old: _Seen, new: _Seen) -> Amounts | None:
    """Count them only where the line was edited outside any loop: unrolling changes counts too."""
    before, after = (seen.side.sites.texts[seen.finding].split() for seen in (old, new))
    if before == after or old.finding.loop_depth or new.finding.loop_depth:
        return None
    return Amounts(len(old.finding.offsets), len(new.finding.offsets), "instructions")


_MEASURES = {
    "uncoalesced-access": _per_request,
    "misaligned-access": _per_request,
    "bank-conflict": _per_request,
    "register-spill": _bytes("spill_store_bytes", "bytes spilled"),
    "local-array": _bytes("stack_bytes", "bytes of stack"),
    "accidental-fp64": _instructions,
    "type-conversion": _instructions,
}
