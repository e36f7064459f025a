"""The CPUs, caches and memory that this process may use."""

import os
import platform
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

_GLIBC_CACHE_SIZES = {"L1": 188, "L2": 191, "L3": 194}  # sysconf names that Python lacks


class Host:
    def __init__(self, root: Path = Path("/"), neighbours: Collection[int] = ()) -> None:
        """`neighbours` are CPUs that other ranks keep busy, and that take their part of a cache."""
        self._root, self._neighbours = root, neighbours

    def _read(self, path: str | Path) -> str:
        try:
            return (self._root / path).read_text().strip()
        except OSError:
            return ""

    @property
    def name(self) -> str:
        match = re.search(r"^model name\s*: (.+)", self._read("proc/cpuinfo"), re.MULTILINE)
        return " ".join(match[1].split()) if match else f"{platform.machine()} CPU"

    def cores(self, allowed: Collection[int]) -> list[list[int]]:
        cores: dict[str, list[int]] = {}
        for cpu in sorted(allowed):
            core = self._read(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
            cores.setdefault(core or str(cpu), []).append(cpu)
        return list(cores.values())

    def usable(self, allowed: Collection[int]) -> list[int]:
        """The CPUs within the quota. Each core's first thread comes before any second."""
        turns = zip_longest(*self.cores(allowed))
        return [cpu for turn in turns for cpu in turn if cpu is not None][: self.quota]

    @property
    def quota(self) -> int | None:
        """The cgroup's quota in whole CPUs. One more thread would get them all throttled."""
        quotas = []
        for group in self._groups("cpu"):
            old = (self._read(group / f"cpu.cfs_{part}_us") for part in ("quota", "period"))
            if match := re.fullmatch(
                r"(\d+) (\d+)", self._read(group / "cpu.max") or " ".join(old)
            ):
                quotas.append(max(int(match[1]) // int(match[2]), 1))
        return min(quotas, default=None)

    @property
    def free_bytes(self) -> int:
        match = re.search(r"MemAvailable: *(\d+) kB", self._read("proc/meminfo"))
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        free = [int(match[1]) * 1024 if match else installed // 2]
        for group in self._groups("memory"):
            limit = self._read(group / "memory.max") or self._read(group / "memory.limit_in_bytes")
            # Not all of its use, as the page cache gives way.
            used = re.search(r"^(?:anon|total_rss) (\d+)", self._read(group / "memory.stat"), re.M)
            free += [max(int(limit) - int(used[1] if used else 0), 0)] if limit.isdigit() else []
        return min(free)

    def _groups(self, controller: str) -> Iterator[Path]:
        """List this process's cgroup (v1 or v2) and its ancestors, whose limits hold too."""
        for line in self._read("proc/self/cgroup").splitlines():
            _, controllers, place = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(place.lstrip("/"))
                mount = Path("sys/fs/cgroup", controller if controllers else "")
                yield from (mount / each for each in (group, *group.parents))

    def caches(self, cpus: Sequence[int]) -> dict[str, int]:
        """Size each cache level for threads with equal slices: the least share decides."""
        instances: dict[str, Counter[tuple[str, int]]] = {}
        own = set()
        for cpu in {*cpus, *self._neighbours}:
            for cache in (self._root / f"sys/devices/system/cpu/cpu{cpu}/cache").glob("index*"):
                size = re.fullmatch(r"([1-9]\d*)K", self._read(cache / "size"))
                if size and self._read(cache / "type") != "Instruction":
                    instance = self._read(cache / "shared_cpu_list"), int(size[1]) * 1024
                    instances.setdefault(f"L{self._read(cache / 'level')}", Counter())[
                        instance
                    ] += 1
                    own |= {instance} if cpu in cpus else set()
        return {
            level: min(each[1] * len(cpus) // count for each, count in users.items() if each in own)
            for level, users in sorted(instances.items())
            if own & set(users)
        } or _caches_from_glibc(len(cpus))


def _caches_from_glibc(threads: int) -> dict[str, int]:
    """Ask glibc where sysfs lists no caches. Sharing is not reported, so all CPUs share L3."""
    sizes = {}
    if platform.libc_ver()[0] == "glibc":
        with suppress(OSError, ValueError):
            sizes = {level: os.sysconf(name) for level, name in _GLIBC_CACHE_SIZES.items()}
    return {
        level: size * (1 if level == "L3" else threads) for level, size in sizes.items() if size > 0
    }


def allowed_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))
