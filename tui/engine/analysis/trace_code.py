"""From a launch in a trace to the kernel that is open, and to its code."""

import getpass
import glob
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path

from tui.engine.cpp.names import best_named, demangle
from tui.engine.model import Kernel
from tui.engine.model.trace import NONE, Event, Trace
from tui.engine.traces.links import Links


def traces_of(kernels: Iterable[Kernel]) -> list[Trace]:
    profiles = (part[0] for kernel in kernels if kernel.launches for part in kernel.launches.parts)
    return list(dict.fromkeys(profile.trace for profile in profiles if profile.trace))


def traced_name(kernel: Kernel) -> tuple[Trace, str] | None:
    """Give the trace that a kernel's launches are from, and its name there."""
    if kernel.launches is None:
        return None
    profile, rows = kernel.launches.parts[0]
    return (profile.trace, profile.dispatches[rows[0]].name) if profile.trace else None


def traced_kernel(launch: Event, kernels: Sequence[Kernel]) -> Kernel | None:
    """Find the kernel that has this launch's times, with its code if that is open and fits."""
    return next((k for k in kernels if traced_name(k) == (launch.trace, launch.name)), None)


def code_of(launch: Event, kernels: Sequence[Kernel], traces: Sequence[Trace]) -> Kernel | None:
    """Find its code: what the trace is linked to, or else any of that name."""
    inputs = {str(path) for trace in traces for path in trace.files}
    if (traced := traced_kernel(launch, kernels)) and traced.input not in inputs:
        return traced
    built = [k for k in kernels if k.input not in inputs and k.vendor == launch.trace.vendor]
    named = best_named(demangle(launch.name.removesuffix(".kd")), built, lambda k: k.signature)
    threads, registers = prod(launch.shape.block or ()), launch.shape.registers

    def fit(kernel: Kernel) -> tuple[bool, bool]:
        return kernel.resources.max_threads == threads, kernel.resources.registers == registers

    return max(named, key=fit, default=None)


def likely_places(links: Links, launch: Event) -> Iterator[tuple[Path, str]]:
    """List the places on this machine that hold a kernel of that name, and say what each is."""
    if (operator := int(links.operator[launch.row])) != NONE:
        inputs = int(links.host.inputs[operator])
        if inputs != NONE and os.path.isfile(file := launch.trace.inputs[inputs].kernel_file):
            yield Path(file), "named by the trace"
    if not (name := launch.name.removesuffix(".kd")).isidentifier():  # as Triton's are
        return
    for cache, entries, what in _caches():
        if next(glob.iglob(f"{entries}/{name}.json", root_dir=cache), None):  # noqa: PTH207
            yield Path(cache), what


def _caches() -> Iterator[tuple[str, str, str]]:
    with suppress(KeyError, OSError):
        usual = f"{tempfile.gettempdir()}/torchinductor_{getpass.getuser()}"
        yield os.environ.get("TORCHINDUCTOR_CACHE_DIR", usual), "triton/*/*", "Inductor's cache"
    usual = os.path.expanduser("~/.triton/cache")  # noqa: PTH111
    yield os.environ.get("TRITON_CACHE_DIR", usual), "*", "Triton's cache"
