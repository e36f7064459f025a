"""Which cases a CPU is timed on, and in what order: the roofs first, so that a cancel has them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from tui.engine.base.errors import InputError
from tui.engine.base.units import spelled_bytes
from tui.engine.base.words import counted
from tui.engine.devices.cpu.topology import Host, allowed_cpus
from tui.engine.devices.ranks import masks_on_node, own_rank
from tui.engine.model.roofline import DRAM, Case
from tui.engine.roofline.plan import Plan, Step, level_of, sizes_between, stream_case
from tui.engine.roofline.settings import MOST_CPU_OPERATIONS, Settings

# Streams, and whether stores bypass the cache. Which is fastest differs from CPU to CPU.
METHODS = {
    "": (1, False),
    "2 streams": (2, False),
    "4 streams": (4, False),
    "non-temporal": (1, True),
}
PEAK_OPERATIONS = 64  # enough to hide the loads, and the loop still fits the micro-op cache
_DEFAULT_OPERATIONS = 256
_QUICK_S, _FULL_S = 6.0, 48.0
_SMALLEST_L1 = 32 << 10  # assumed where the system does not say
_MOST_TEAMS = 5
_MANY_THREADS = 32  # past it, waking the team takes longer than a sample


def this_host() -> Host:
    rank = own_rank()
    masks = masks_on_node(rank).values() if rank else ()
    others = set[int]().union(*masks) - set(usable_cpus(Host())) if rank else set()
    return Host(neighbours=others)


def usable_cpus(host: Host) -> list[int]:
    rank = own_rank()
    return (
        share_of(host, rank.on_node, masks_on_node(rank)) if rank else host.usable(allowed_cpus())
    )


def share_of(host: Host, own: int, masks: Mapping[int, frozenset[int]]) -> list[int]:
    """Ranks that are bound alike take neighbouring cores each, so as to share few caches."""
    alike = sorted(rank for rank, mask in masks.items() if mask == masks[own])
    cores, place = host.cores(masks[own]), alike.index(own)
    start, end = (len(cores) * each // len(alike) for each in (place, place + 1))
    return host.usable([cpu for core in cores[start : max(end, start + 1)] for cpu in core])


def team_of(settings: Settings, host: Host) -> list[int]:
    cpus = usable_cpus(host)
    if settings.threads and settings.threads > len(cpus):
        limit = "cgroup's quota" if host.quota == len(cpus) else "affinity mask"
        raise InputError(
            f"{settings.threads} threads were asked for, and this process's {limit} "
            f"allows {counted(len(cpus), 'CPU')}."
        )
    if (settings.operations or 0) > MOST_CPU_OPERATIONS:
        raise InputError(f"A CPU takes at most {MOST_CPU_OPERATIONS} operations per element.")
    return cpus[: settings.threads]


def largest_for(settings: Settings, host: Host, caches: dict[str, int], teams: int = 1) -> int:
    rank = own_rank()
    free = host.free_bytes // (rank.count_on_node if rank else 1) // teams
    return settings.largest(max(10**9, 8 * max(caches.values(), default=0)), free, "the host")


class _TeamPlan:
    def __init__(self, settings: Settings, host: Host, cpus: Sequence[int]) -> None:
        self.settings, self.threads = settings, len(cpus)
        self.caches = host.caches(cpus)
        self.largest = largest_for(settings, host, self.caches)
        self.nearest = next(iter(self.caches.values()), _SMALLEST_L1 * self.threads)
        self.floors, inner = {} if self.caches else {"L1": 0}, 0
        for level, size in self.caches.items():
            self.floors[level] = min(4 * inner, inner + size // 2)
            inner = size
        # Caches that guard against streaming keep part of a working set many times their size.
        self.reaches_dram = self.largest >= 4 * (inner or 64 << 20)
        if self.reaches_dram:
            self.floors[DRAM] = self.largest

    def _probes(self) -> Iterator[tuple[str, int]]:
        for level, floor in self.floors.items():
            sizes = [floor] if floor else [self.nearest * 3 // 4, self.nearest // 2]
            if floor and 4 * floor <= self.caches.get(level, 0):
                sizes.append(2 * floor)
            yield from ((level, size) for size in sizes if size <= self.largest)

    def roofs(self, is_repeat: bool) -> Iterator[Step]:
        settings, is_numpy = self.settings, self.settings.loop == "numpy"
        # A ufunc call costs as much as thousands of elements, so NumPy is fastest beyond L1.
        size = self.threads << 17 if is_numpy else self.nearest // 2
        for precision in settings.precisions:
            yield Step(
                Case("read", size, self.threads, precision, PEAK_OPERATIONS), 0.004, 7, is_repeat
            )
        patterns = ("read",) if settings.is_quick else settings.patterns
        for pattern, (level, size) in product(patterns, self._probes()):
            case = stream_case(pattern, size, self.threads, settings.precisions[-1], level)
            for method in [""] if is_numpy else _methods(pattern, level):
                yield Step(replace(case, method=method), 0.004, 7, is_repeat)

    def curves(self) -> Iterator[Step]:
        settings, least = self.settings, self.threads * 3072
        coarseness = 2 if self.threads > _MANY_THREADS else 1
        for pattern in settings.patterns:
            for size in sizes_between(least, self.largest, 2 ** (coarseness / 2)):
                level = level_of(size, self.floors)
                case = stream_case(pattern, size, self.threads, settings.precisions[-1], level)
                yield Step(case, 0.001, 5, is_optional=True)
        counts = settings.operation_counts(_DEFAULT_OPERATIONS)
        most = min(self.largest, 8 * max(self.caches.values(), default=32 << 20))
        for pattern, precision, count in product(settings.patterns, settings.precisions, counts):
            for size in sizes_between(2 * least, most, 4**coarseness):
                case = Case(pattern, size, self.threads, precision, count)
                yield Step(case, 0.001, 3, is_optional=True)


def _methods(pattern: str, level: str) -> list[str]:
    if level in ("L1", "L2"):
        return [""]
    if pattern == "copy" and level == DRAM:
        return ["", "non-temporal"]
    return ["", "2 streams", "4 streams"] if pattern == "read" else ["", "2 streams"]


def _smaller_teams(threads: int) -> list[int]:
    powers = [1 << power for power in range((threads - 1).bit_length())]
    return powers[:1] + powers[1:][-(_MOST_TEAMS - 2) :]


def cpu_plan(settings: Settings, host: Host, cpus: Sequence[int]) -> Plan:
    whole = _TeamPlan(settings, host, cpus)
    steps = [*whole.roofs(is_repeat=False)]
    # A neighbour can slow a core for seconds on end, so each roof is tried at several moments.
    again = [*whole.roofs(is_repeat=True)]
    in_cache = [step for step in again if step.case.level != DRAM]
    if settings.is_quick:
        steps += (in_cache + again) * 6
    else:
        curves = [*whole.curves()]
        plain = [step for step in curves if step.case.level]
        small = [step for step in plain if step.case.working_set < whole.largest // 16]
        steps += in_cache + plain + again
        for threads in [] if settings.threads else _smaller_teams(len(cpus)):
            of_team = [*_TeamPlan(settings, host, cpus[:threads]).roofs(is_repeat=True)]
            steps += [step for step in of_team if step.case.level != DRAM] + of_team
        # Where time is short, what is lost is from here on.
        steps += in_cache + curves[len(plain) :] + small + again
    notes = []
    if not whole.caches:
        notes.append("The system gives no cache sizes, so only L1 and DRAM are named.")
    if not whole.reaches_dram:
        size = spelled_bytes(whole.largest)
        notes.append(f"There is no DRAM roof: {size} is less than four times the last-level cache.")
    return Plan(steps, _QUICK_S if settings.is_quick else _FULL_S, whole.caches, tuple(notes))
