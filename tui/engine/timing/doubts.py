"""What an estimate lacks or assumes, and how far from it the true time may lie."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tui.engine.base.words import counted, listed
from tui.engine.gpu.machine import Machine
from tui.engine.model.architecture import arch_number
from tui.engine.model.estimate import COUNTS, Cure, Traffic
from tui.engine.timing.counts import ASSUMED_ITERATIONS
from tui.engine.timing.cures import Run, cured
from tui.engine.timing.launch_work import LaunchWork
from tui.engine.timing.profiled import measured_traffic
from tui.engine.timing.work import Work

# Four measured times in five lie within these factors. benchmarks/timing.py checks that.
_FROM_PROFILE, _FROM_CODE = (0.85, 1.3), (0.8, 1.45)
_NOT_HELD = 1.2  # widens the range, for want of any evidence
_UNEVEN = 1.25  # and so does a guess at the longest block
_LONGER_LOOPS = 16  # times as long as assumed, at the top of the range
_MOST_PLAY = 500  # past which a time says nothing
_MOST_PLACES = 3


def _argument_name(launch: LaunchWork, name: tuple[int, int] | str) -> str:
    if isinstance(name, str):
        return name
    return launch.arguments.name_at(name[1]) or f"c[{name[0]:#x}][{name[1]:#x}]"


def missing(launch: LaunchWork, play: float) -> tuple[str, ...]:
    """`play` is the longest time that data could give, over the shortest."""
    given = launch.given
    names = [] if given.is_block_known else ["block"]
    names += [] if given.grid or launch.is_counted else ["grid"]
    sizes = [] if launch.is_fitted else launch.unknown_sizes
    is_beyond_code = play > _MOST_PLAY or (
        not launch.is_counted and launch.derived.counter.is_cut_short
    )
    names += [COUNTS] if is_beyond_code and not (names or sizes) else []
    return *names, *dict.fromkeys(_argument_name(launch, name) for name in sizes)


def assumptions(launch: LaunchWork, machine: Machine, is_as_profiled: bool) -> Iterator[str]:
    code, given, pipes = launch.code, launch.given, machine.pipes
    if not pipes.held:
        yield f"The model has never been held against measured times on {machine.capability.arch}."
    if machine.measured_on:
        yield f"The clock and the bandwidths are from the roofline run of {machine.measured_on}."
    built = arch_number(code.program.arch)
    if built and built // 10 != arch_number(machine.capability.arch) // 10:
        yield f"The code is that for {code.program.arch}. A build for this GPU would differ."
    if given.dynamic_shared_bytes is None and given.resources.has_dynamic_shared:
        yield "Dynamic shared memory is of unknown size, and is taken as 0."
    if given.has_all_counts and launch.is_counted:
        yield "The counts are those of all its launches, scaled to this one."
    if launch.is_counted and not is_as_profiled:
        yield "The counts and the traffic are those of the profiled GPU."
    if None in measured_traffic(given.figure):
        yield "The caches start empty."
    ran = launch.counts.executed > 0
    if any(load.is_guessed and has_run for load, has_run in zip(code.loads, ran, strict=True)):
        yield "Each tcgen05 MMA is taken to be 128 x 256 x 16."
    waiting = [loop.header.start for loop in code.polling_loops if ran[loop.header.start]]
    if waiting:
        yield f"Waiting for other warps or devices takes no time{_places(launch, waiting)}."
    if _is_uneven(launch):
        yield "Blocks differ in their work as much as the lanes of a warp do."
    if not launch.is_counted:
        yield from of_samples(launch)


def _is_uneven(launch: LaunchWork) -> bool:
    return launch.is_counted and launch.counts.longest_block > 1


def of_samples(launch: LaunchWork) -> Iterator[str]:
    derived, counter = launch.derived, launch.derived.counter
    tested = derived.samples.arguments_among(counter.in_other_tests & ~counter.in_loop_tests)
    if names := [*dict.fromkeys(f"`{_argument_name(launch, name)}`" for name in tested)]:
        verb = "are" if names[1:] else "is"
        yield f"{_some_of(names)} {verb} taken to be large, so that every thread is in bounds."
    if launch.is_fitted:
        yield "Loops of unknown length run for as many instructions as the profile counted."
    elif guessed := [loop.header.start for loop in counter.guessed_loops]:
        yield f"A loop that data ends runs {ASSUMED_ITERATIONS} times{_places(launch, guessed)}."
    if cut := [loop.header.start for loop in counter.cut_loops]:
        yield f"A loop with uneven steps was cut short{_places(launch, cut)}."
    if branches := counter.guesses.branches:
        where = _places(launch, branches)
        yield f"A branch on data does its work, or half of the lanes go each way{where}."
    if derived.scattered:
        where = _places(launch, derived.scattered)
        yield f"Addresses that come from data are random, and L2 serves most of them{where}."
    if launch.code.bulk_copies.any():
        yield "Bulk copies are served by L2, and their DRAM traffic is left out."


def _places(launch: LaunchWork, indices: Iterable[int]) -> str:
    instructions = (launch.code.program.instructions[index] for index in indices)
    lines = sorted({each.locations[-1].line for each in instructions if each.locations})
    return f" (line{'s' if lines[1:] else ''} {_some_of([*map(str, lines)])})" if lines else ""


def _some_of(words: list[str]) -> str:
    others = len(words[_MOST_PLACES:])
    return listed([*words[:_MOST_PLACES], *([counted(others, "other")] if others else [])])


def error_factors(launch: LaunchWork, machine: Machine) -> tuple[float, float]:
    low, high = _FROM_PROFILE if launch.is_counted else _FROM_CODE
    low, high = (low / _UNEVEN, high * _UNEVEN) if _is_uneven(launch) else (low, high)
    return (low, high) if machine.pipes.held else (low / _NOT_HELD, high * _NOT_HELD)


def extremes(launch: LaunchWork, work: Work) -> Iterator[Work]:
    """Yield the work with the least and the most that unknown data can make it do."""
    if launch.is_counted:
        return
    code, derived, counter = launch.code, launch.derived, launch.derived.counter
    optional = code.mask(index for block in counter.guesses.optional for index in block.indices)
    if optional.any() or derived.scattered:
        least = cured(Run(code, work), Cure.IDEAL_ACCESSES, derived.scattered).work
        yield _with_traffic(least.scaled(1 - optional), least)
    unsure = counter.cut_loops | (set() if launch.is_fitted else counter.guessed_loops)
    if unsure:
        inside = code.mask(index for loop in unsure for index in loop.indices)
        yield _with_traffic(work.scaled(1 + inside * (_LONGER_LOOPS - 1)), work)


def _with_traffic(work: Work, before: Work) -> Work:
    factor = work.sectors.sum() / before.sectors.sum() if before.sectors.any() else 1
    return replace(work, traffic=Traffic(*(size * float(factor) for size in work.traffic)))
