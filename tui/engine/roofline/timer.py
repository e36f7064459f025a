"""Timing one case on a CPU or a GPU. This runs in the worker's process."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil, log2
from statistics import median_low
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.model.roofline import Case, Point, Run

_FEWEST_SAMPLES = 3
_LONGEST_STRIDE = 8


class WrongOutputError(InputError):
    """A kernel did not do the work that it would be credited with."""


@dataclass(frozen=True)
class Work:
    case: Case  # as rounded to what the kernel can take
    bytes_per_trial: int
    flops_per_trial: int
    most_trials: int  # in one sample, beyond which its check would not be exact


class Sample(NamedTuple):
    seconds: float
    began: float  # these two by the monotonic clock, which processes share
    ended: float
    flags: tuple[str, ...] = ()
    clock_mhz: int | None = None


class Bench(ABC):
    @abstractmethod
    def prepare(self, case: Case) -> Work: ...

    @abstractmethod
    def run(self, trials: int, start_at: float = 0) -> Sample: ...

    @abstractmethod
    def verify(self) -> None:
        """Check what the runs since `prepare` wrote. What they read is checked at each."""


def measure(bench: Bench, case: Case, sample_s: float, samples: int) -> Point:
    """Trials grow until a sample is long enough, which also warms caches and clocks."""
    work = bench.prepare(case)
    trials, runs, seconds = 1, [], bench.run(1).seconds
    while trials * 2 <= work.most_trials:
        if sample_s <= seconds < 20 * sample_s:
            seconds = min(seconds, bench.run(trials).seconds)  # it may have been interrupted
        if seconds >= sample_s:
            break
        runs.append(Run(trials, (seconds,)))
        wanted = min(max(2 ** ceil(log2(sample_s / seconds)), 2), _LONGEST_STRIDE)
        trials *= min(wanted, 1 << (work.most_trials // trials).bit_length() - 1)
        seconds = bench.run(trials).seconds
    count = max(min(samples, round(2 * samples * sample_s / seconds)), _FEWEST_SAMPLES)
    taken = [bench.run(trials) for _ in range(count)]
    bench.verify()
    runs.append(Run(trials, tuple(each.seconds for each in taken)))
    flags = [flag for each in taken for flag in each.flags]
    clocks = [each.clock_mhz for each in taken if each.clock_mhz]
    return Point(
        work.case,
        work.bytes_per_trial,
        work.flops_per_trial,
        tuple(runs),
        median_low(clocks) if clocks else None,
        tuple(flag for flag in dict.fromkeys(flags) if 2 * flags.count(flag) >= count),
    )


# A bound method cannot be sent to the worker, and the base class's would not be overridden.
def prepare(bench: Bench, case: Case) -> Work:
    return bench.prepare(case)


def run(bench: Bench, trials: int, start_at: float) -> Sample:
    return bench.run(trials, start_at)


def verify(bench: Bench) -> None:
    bench.verify()
