"""Each access's cost, with what it assumes, or why it is not known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from tui.engine.declarations import Declared
from tui.engine.model import Dim3, Kernel
from tui.engine.occupancy.of_kernel import ASSUMED_THREADS
from tui.engine.prediction.costs import Shape
from tui.engine.prediction.needs import Needs
from tui.engine.prediction.samples import SMALL, TRIALS, Name, Samples
from tui.engine.prediction.tally import Request, Tally
from tui.engine.prediction.walk import Walk
from tui.engine.prediction.words import BLOCK, DATA, ON_DATA, UNSURE
from tui.engine.sass.program import Program
from tui.engine.sources import is_library_file
from tui.engine.words import listed

_MOST_TRIED = 12  # arguments
ALL_RUN_IT = "every lane runs it"
Key = tuple[int, str]
"""An instruction's index, and the space."""


class Block(NamedTuple):
    shape: Dim3
    origin: str
    is_assumed: bool = False

    def __str__(self) -> str:
        shape = " x ".join(map(str, self.shape)).removesuffix(" x 1").removesuffix(" x 1")
        return f"blocks of {shape} ({self.origin})"


@dataclass(frozen=True, eq=False)
class Prediction:
    why_unknown: str = ""
    cost: float | None = None  # these two are means over the requests
    ideal: float | None = None
    conditions: tuple[str, ...] = ()  # on the arguments, such as "`n` >= 8"
    shape: Shape | None = None
    worst: Request | None = None

    @property
    def excess(self) -> float:
        """Times the ideal."""
        return self.cost / self.ideal if self.cost and self.ideal else 0

    @property
    def condition(self) -> str:
        return f" if {listed(self.conditions)}" * bool(self.conditions)


UNREACHED = Prediction("no lane of such a block reaches it")


def block_for(kernel: Kernel, program: Program, width: int = 32) -> Block:
    """Unless it is known, it has the axes that the code reads, with rows of that width."""
    if kernel.launch:
        return Block(kernel.launch.block, kernel.launch.origin)
    bound = kernel.resources.max_threads
    # A library reads every axis to number the threads, whatever the block is.
    reads = " ".join(
        each.operation.text
        for each in program.instructions
        if each.operation.opcode.startswith("S2")
        and (
            "TID.X" in each.operation.text
            or not (each.locations and is_library_file(each.locations[0].file))
        )
    )
    used = [axis for axis in range(3) if f"SR_TID.{'XYZ'[axis]}" in reads] or [0]
    threads = bound or ASSUMED_THREADS
    sizes = [first := min(width, threads) if used[1:] else threads, threads // first]
    sizes = [first, max(sizes[1] // 2, 1), min(sizes[1], 2)] if used[2:] else sizes
    x, y, z = (dict(zip(used, sizes, strict=False)).get(axis, 1) for axis in range(3))
    return Block((x, y, z), "assumed, from its launch bounds" if bound else "assumed", True)


def predict(program: Program, block: Dim3, parameters: Sequence[Declared]) -> dict[Key, Prediction]:
    """Of the global and shared accesses that the samples reach."""
    wanted = [
        index
        for index, each in enumerate(program.instructions)
        if any(access.space in ("global", "shared") for access in each.operation.accesses)
        and not (each.operation.guard and each.operation.guard.text == "!PT")
    ]
    if not wanted:
        return {}
    wide = (e for e in parameters if e.place.size == 8 and (e.is_pointer or "long" in e.type_text))
    samples = Samples(block, {(0, each.place.offset + 4) for each in wide})
    tallies = Walk(program, Needs(program, wanted), samples).run().tallies
    doubts = {key: bits for key, each in tallies.items() if (bits := _doubts(each))}
    tried = list(_each_bit(reduce(int.__or__, doubts.values(), 0)))[:_MOST_TRIED]
    trials: Mapping[Key, Tally] = {}
    if tried:
        needs = Needs(program, (index for index, _ in doubts))
        trials = Walk(program, needs, samples.with_trials(tried)).run().tallies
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
        why = ON_DATA if tally.spread & DATA else "it depends on how long a loop runs"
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
            own = trials.changes[1 + TRIALS * tried.index(bit) :][:TRIALS].tolist()
            condition = _condition([abs(each) <= 0.02 * trials.cost for each in own])
        if condition is None or (condition and bit == DATA):
            return Prediction(ON_DATA if bit == DATA else f"it depends on {names[bit]}")
        conditions += [f"{names[bit]} {condition}"] if condition else []
    cost, ideal = tally.cost / tally.requests, tally.ideal / tally.requests
    unique = tuple(dict.fromkeys(conditions + [ALL_RUN_IT] * tally.is_forced))
    return Prediction("", round(cost, 3), round(ideal, 3), unique, tally.shape, tally.worst)


def _condition(is_same: list[bool]) -> str | None:
    """From whether each trial cost what the usual value does. None if no simple one will do."""
    *small, when_odd, when_larger = is_same
    if not when_larger:
        return None
    least = next((each for at, each in enumerate(SMALL) if all(small[at:])), 128)
    if not when_odd:
        return f"is a multiple of {max(least, 2)}"
    return f">= {least}" * bool(least)
