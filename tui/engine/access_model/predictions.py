"""Each access's cost, with what it assumes, or why it is not known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from tui.engine.access_model.costs import Shape
from tui.engine.access_model.tally import Request, Tally
from tui.engine.base.words import listed
from tui.engine.dataflow.parameters import Declared
from tui.engine.dataflow.program import Program
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.samples import SMALL, TRIALS, UNEVEN, Name, Samples
from tui.engine.interpreter.walk import Walk
from tui.engine.interpreter.words import BLOCK, DATA, ON_DATA, UNSURE
from tui.engine.model import Dim3

_MOST_TRIED = 12  # arguments
_ALIKE = 0.02  # of the cost
Key = tuple[int, str]
"""An instruction's index, and the space."""


@dataclass(frozen=True, eq=False)
class Prediction:
    why_unknown: str = ""
    cost: float | None = None  # these two are means over the requests
    ideal: float | None = None
    conditions: tuple[str, ...] = ()  # on the arguments, such as "`n` >= 8"
    shape: Shape | None = None
    worst: Request | None = None
    is_forced: bool = False  # no sample lane reaches it, so all were sent there

    @property
    def excess(self) -> float:
        """The cost over the ideal."""
        return self.cost / self.ideal if self.cost and self.ideal else 0

    @property
    def condition(self) -> str:
        conditions = [*self.conditions, "every lane runs it"] if self.is_forced else self.conditions
        return f" if {listed(conditions)}" if conditions else ""


UNREACHED = Prediction("no thread of such a block reaches it")


def predict(program: Program, block: Dim3, parameters: Sequence[Declared]) -> dict[Key, Prediction]:
    """Predict the global and shared accesses that the samples reach."""
    wanted = [
        index
        for index, each in enumerate(program.instructions)
        if any(access.space in ("global", "shared") for access in each.operation.accesses)
        and not ((guard := each.operation.guard) and guard.register is None and guard.negated)
    ]
    if not wanted:
        return {}
    wide = (e for e in parameters if e.place.size == 8 and (e.is_pointer or "long" in e.type_text))
    bank = program.isa.abi.parameter_bank
    samples = Samples(block, {(bank, each.place.offset + 4) for each in wide})
    tallies = Walk(program, Needs(program, wanted), samples, Tally.of).run().tallies
    doubts = {key: bits for key, each in tallies.items() if (bits := _doubts(each))}
    tried = list(_each_bit(reduce(int.__or__, doubts.values(), 0)))[:_MOST_TRIED]
    trials: Mapping[Key, Tally] = {}
    if tried:
        needs = Needs(program, (index for index, _ in doubts))
        trials = Walk(program, needs, samples.with_trials(tried), Tally.of).run().tallies
    names = {bit: _label(name, parameters) for name, bit in samples.bit_of.items()}
    return {
        key: _judged(each, doubts.get(key, 0), trials.get(key), tried, names)
        for key, each in tallies.items()
    }


def _each_bit(bits: int) -> Iterator[int]:
    return (1 << at for at in range(bits.bit_length()) if bits >> at & 1)


def _doubts(tally: Tally) -> int:
    """The unknowns whose other values must be tried. Arguments that only move it stay aligned."""
    if tally.why_unknown or tally.spread & (DATA | UNSURE):
        return 0
    return tally.spread & ~BLOCK | tally.unknowns & DATA


def _label(name: Name, parameters: Sequence[Declared]) -> str:
    if isinstance(name, str):
        return f"`gridDim.{name[-1].lower()}`" if name.startswith("NCTAID") else "a symbol"
    for each in parameters if name[0] == 0 else ():
        if 0 <= name[1] - each.place.offset < each.place.size:
            return each.label if each.place.size <= 8 else f"a member of {each.label}"
    return f"`c[{name[0]:#x}][{name[1]:#x}]`"


def _judged(
    tally: Tally, doubts: int, trials: Tally | None, tried: Sequence[int], names: Mapping[int, str]
) -> Prediction:
    if tally.why_unknown or tally.spread & (DATA | UNSURE):
        why = ON_DATA if tally.spread & DATA else "it depends on a loop's trip count"
        return Prediction(tally.why_unknown or why)
    if not tally.requests:
        return UNREACHED
    conditions = []
    for bit in _each_bit(doubts):
        if bit not in tried or trials is None or trials.why_unknown:
            condition = None if bit == DATA else "is large"
        elif trials.changes is None:
            condition = ""
        else:
            own = trials.changes[1 + TRIALS * tried.index(bit) :][:TRIALS]
            condition = _condition((own / (trials.cost or 1)).tolist())
        if condition is None or (condition and bit == DATA):
            return Prediction(ON_DATA if bit == DATA else f"it depends on {names[bit]}")
        conditions += [f"{names[bit]} {condition}"] if condition else []
    cost, ideal = tally.cost / tally.requests, tally.ideal / tally.requests
    unique = tuple(dict.fromkeys(conditions))
    return Prediction(
        "", round(cost, 3), round(ideal, 3), unique, tally.shape, tally.worst, tally.is_forced
    )


def _condition(changes: Sequence[float]) -> str | None:
    """Derive a simple condition, if any, from the share of the cost that each trial adds."""
    *is_same, when_above, when_below, when_larger = (abs(each) <= _ALIKE for each in changes)
    is_mask = when_above and changes[-2] > 1  # with its low bits set, far more lanes lie apart
    if is_mask or not when_larger:
        return None
    small, uneven = is_same[: len(SMALL)], zip(UNEVEN, is_same[len(SMALL) :], strict=True)
    least = next((each for at, each in enumerate(SMALL) if all(small[at:])), None)
    if least is None:
        return "is large" if when_above and when_below else "is a large multiple of 128"
    if when_above and when_below and all(same for each, same in uneven if each > least):
        return f">= {least}" if least else ""
    return f"is a multiple of {max(least, 2)}"
