"""Each access's cost, with what it assumes, or why it is not known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from tui.engine.access_model.costs import Shape
from tui.engine.access_model.tally import Request, Tally
from tui.engine.base.words import listed
from tui.engine.dataflow.arguments import Arguments
from tui.engine.dataflow.program import Program
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.samples import SMALL, TRIALS, UNEVEN, Name, Samples
from tui.engine.interpreter.walk import Walk
from tui.engine.interpreter.words import BLOCK, DATA, ON_DATA, UNSURE, Lanes
from tui.engine.model import Dim3
from tui.engine.model.operation import Operation

_TRIED_AT_ONCE, _MOST_TRIED = 12, 48  # arguments
_ALIKE = 0.02  # of the cost
_CHEAPER = 0.9  # of the cost over the ideal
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
    unless_one: tuple[Name, ...] = ()  # the arguments that would make it cheap by being 1
    given: tuple[Name, ...] = ()  # the known arguments that set its lanes apart
    lanes: Lanes = Lanes.SURE
    factors: tuple[Name, ...] = ()  # the arguments that make it cheap by being 0, but not 1

    @property
    def excess(self) -> float:
        """The cost over the ideal."""
        return self.cost / self.ideal if self.cost and self.ideal else 0

    @property
    def condition(self) -> str:
        conditions = [*self.conditions, "every lane runs it"] if self.is_forced else self.conditions
        return f" if {listed(conditions)}" if conditions else ""


UNREACHED = Prediction("no thread of such a block reaches it")
NEVER_RUN = Prediction("", 0, 0)


def predict(
    program: Program, block: Dim3, arguments: Arguments, grid: Dim3 | None = None
) -> dict[Key, Prediction]:
    """Predict the global and shared accesses that the samples reach."""
    places = [
        (index, access.space)
        for index, instruction in enumerate(program.instructions)
        for access in instruction.operation.accesses
        if access.space in ("global", "shared")
    ]
    fillers = {key: NEVER_RUN for key in places if _never_runs(program.operation(key[0]))}
    if not (wanted := [key[0] for key in places if key not in fillers]):
        return fillers
    samples = samples_for(program, block, arguments, grid)
    tallies = Walk(program, Needs(program, wanted), samples, Tally.of).run().tallies
    unknown = ~samples.given_bits
    doubts = {key: bits for key, each in tallies.items() if (bits := _doubts(each) & unknown)}
    trials = _trials(program, samples, doubts)
    names = {bit: name for name, bit in samples.bit_of.items()}
    return fillers | {
        key: _judged(each, doubts.get(key, 0), trials.get(key, {}), names, arguments)
        for key, each in tallies.items()
    }


def _never_runs(operation: Operation) -> bool:
    """The compiler puts loads that are predicated off in front of asynchronous copies."""
    return bool(operation.guard and operation.guard.register is None and operation.guard.negated)


def samples_for(program: Program, block: Dim3, arguments: Arguments, grid: Dim3 | None) -> Samples:
    bank = program.isa.abi.parameter_bank
    given: dict[Name, int] = {(bank, offset): word for offset, word in arguments.words.items()}
    given |= {f"NCTAID.{letter}": size for letter, size in zip("XYZ", grid or (), strict=False)}
    upper_words = (
        (bank, parameter.place.offset + 4)
        for parameter in arguments.parameters
        if parameter.place.size == 8 and (parameter.is_pointer or "long" in parameter.type_text)
    )
    fixed: dict[Name, int] = {name: given.get(name, 0) for name in upper_words}
    return Samples(block, fixed, given, lanes=program.isa.lanes)


class _Trial(NamedTuple):
    """What each of an unknown's other values adds to a cost, as a share of it."""

    changes: list[float]
    waste: float  # the share that is over the ideal


def _trials(
    program: Program, samples: Samples, doubts: Mapping[Key, int]
) -> dict[Key, dict[int, _Trial]]:
    """Run the accesses in doubt again, with other values for the unknowns that they rest on."""
    found: dict[Key, dict[int, _Trial]] = {key: {} for key in doubts}
    every = list(_each_bit(reduce(int.__or__, doubts.values(), 0)))[:_MOST_TRIED]
    for first in range(0, len(every), _TRIED_AT_ONCE):
        tried = every[first : first + _TRIED_AT_ONCE]
        needs = Needs(program, (index for (index, _), bits in doubts.items() if bits & sum(tried)))
        walk = Walk(program, needs, samples.with_trials(tried), Tally.of).run()
        for key, tally in walk.tallies.items():
            if key in found and not tally.why_unknown:
                cost = tally.cost or 1
                changes = [] if tally.changes is None else (tally.changes[1:] / cost).tolist()
                for at, bit in enumerate(tried):
                    own = changes[TRIALS * at :][:TRIALS] or [0.0] * TRIALS
                    found[key][bit] = _Trial(own, 1 - tally.ideal / cost)
    return found


def _each_bit(bits: int) -> Iterator[int]:
    return (1 << at for at in range(bits.bit_length()) if bits >> at & 1)


def _doubts(tally: Tally) -> int:
    """The unknowns whose other values must be tried. Arguments that only move it stay aligned."""
    if tally.why_unknown or tally.spread & (DATA | UNSURE):
        return 0
    return tally.spread & ~BLOCK | tally.unknowns & DATA


def label_of(name: Name, arguments: Arguments) -> str:
    if isinstance(name, str):
        return f"`gridDim.{name[-1].lower()}`" if name.startswith("NCTAID") else "a symbol"
    return (name[0] == 0 and arguments.label_at(name[1])) or f"`c[{name[0]:#x}][{name[1]:#x}]`"


def _judged(
    tally: Tally,
    doubts: int,
    trials: Mapping[int, _Trial],
    names: Mapping[int, Name],
    arguments: Arguments,
) -> Prediction:
    if tally.why_unknown or tally.spread & (DATA | UNSURE):
        why = ON_DATA if tally.spread & DATA else "it depends on a loop's trip count"
        return Prediction(tally.why_unknown or why)
    if not tally.requests:
        return UNREACHED
    conditions, unless_one, factors = [], [], []
    for bit in _each_bit(doubts):
        if (trial := trials.get(bit)) is None:
            condition = None if bit == DATA else "is large"
        else:
            condition, when_one = _condition(trial.changes), trial.changes[SMALL.index(1)]
            if bit != DATA and any(trial.changes) and when_one <= -_CHEAPER * trial.waste:
                unless_one.append(names[bit])
            elif bit != DATA and trial.changes[SMALL.index(0)] < 0 and not when_one:
                factors.append(names[bit])
        label = label_of(names[bit], arguments) if bit != DATA and condition != "" else ""
        if condition is None or (condition and bit == DATA):
            return Prediction(ON_DATA if bit == DATA else f"it depends on {label}")
        if condition:
            conditions.append(f"{label} {condition}")
    cost, ideal = tally.cost / tally.requests, tally.ideal / tally.requests
    unique = tuple(dict.fromkeys(conditions))
    given = (names[bit] for bit in _each_bit(tally.spread & ~doubts) if bit in names)
    return Prediction(
        "",
        round(cost, 3),
        round(ideal, 3),
        unique,
        tally.shape,
        tally.worst,
        tally.is_forced,
        tuple(unless_one),
        tuple(given),
        tally.lanes,
        tuple(factors),
    )


def _condition(changes: Sequence[float]) -> str | None:
    """Derive a simple condition, if any, from the share of the cost that each trial adds."""
    *is_same, when_above, when_below, when_larger = (abs(each) <= _ALIKE for each in changes)
    if when_above and when_below and all(is_same[1:]) and changes[0] == changes[-1] != 0:
        return "is not 0"  # a flag of one byte, which the far larger value clears too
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
