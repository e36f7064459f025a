"""A result in words, the same on screen, in print and in a report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod

from tui.engine.analysis import descriptions
from tui.engine.base.errors import InputError
from tui.engine.base.units import figure, percent, rate, spelled_bytes, spelled_time
from tui.engine.base.words import counted
from tui.engine.devices.nvml import Reading
from tui.engine.roofline import phrases as roof_words
from tui.engine.roofline.placement import Roof, roof_of
from tui.engine.runner.result import EMULATOR, Result, Timing

TIME = "Time"  # the fact that the Run tab draws the samples under
EMULATED = "emulator: on the CPU, for correctness only; nothing is timed"
_READINGS = {
    "sm_mhz": "SM {} MHz",
    "memory_mhz": "memory {} MHz",
    "watts": "{} W",
    "celsius": "{} °C",
    "fan_percent": "fan {}%",
    "state": "P{}",
    "load_percent": "load {}%",
    "memory_load_percent": "memory load {}%",
}


def device(result: Result) -> str:
    return EMULATED if result.device == EMULATOR else f"{result.device}, {result.device_name}"


def tally(results: Iterable[Result]) -> str:
    counts = Counter[str](each.outcome for each in results)
    words = {"pass": "passed", "fail": "failed", "skip": "skipped", "error": "could not run"}
    return (
        ", ".join(f"{counts[key]} {word}" for key, word in words.items() if counts[key])
        or "none ran"
    )


def facts(result: Result) -> Iterator[tuple[str, str]]:
    """Labels, and their texts."""
    if kernel := result.kernel:
        parts = [kernel.arch or "", *descriptions.resource_facts(kernel, None)]
        parts += [f"{percent(result.occupancy.share)} occupancy"] if result.occupancy else []
        yield "Kernel", f"{kernel.label}: {', '.join(parts)}"
    if shape := result.shape:
        grid, block = (
            " x ".join(map(str, e)).removesuffix(" x 1").removesuffix(" x 1")
            for e in (shape.grid, shape.block)
        )
        shared = f", {shape.shared_bytes:,} B dynamic shared" if shape.shared_bytes else ""
        size = spelled_bytes(result.buffer_bytes)
        yield (
            "Launch",
            f"{grid} {'block' if grid == '1' else 'blocks'} of {block}, "
            f"{counted(prod(shape.grid + shape.block), 'thread')}{shared}, {size} of buffers",
        )
    if result.timing:
        yield from _timing(result, result.timing)


def _timing(result: Result, timing: Timing) -> Iterator[tuple[str, str]]:
    seconds, spread = (
        timing.median_s,
        "" if timing.spread is None else f" ± {timing.spread / 2:.1%}",
    )
    ends = " to ".join(spelled_time(pick(timing.seconds)) for pick in (min, max))
    count = counted(len(timing.seconds), "launch", "launches")
    if timing.launches_per_sample > 1:
        count = f"{counted(len(timing.seconds), 'graph')} of {timing.launches_per_sample} launches"
    yield (
        TIME,
        f"{spelled_time(seconds)}{spread}, the median of {count} ({ends}), "
        f"with a {timing.cache} L2",
    )
    if timing.floor_s is not None:
        yield "Floor", f"{spelled_time(timing.floor_s)} for an empty kernel, timed in the same way"
    amounts = ((result.flops, "GFLOP/s"), (result.bytes, "GB/s"))
    rates = [
        f"{rate(each / seconds / 1e9, unit)} as declared"
        for each, unit in amounts
        if each and seconds
    ]
    yield (
        "Rates",
        ", ".join([*rates, f"{figure(1 / seconds)} launches per second" if seconds else "-"]),
    )
    if (roof := _roof(result)) and result.placed and result.roofs:
        yield (
            "Roof",
            f"{roof_words.verdict(result.placed, roof)} The roofs are {result.roofs.source}.",
        )
    if (imitate := result.case.imitate).sms or imitate.blocks_per_sm:
        limits = f"{counted(timing.sms, 'SM')} with {counted(timing.blocks_per_sm, 'block')} each"
        yield "Limits", f"Measured on {limits}. L2 and memory are the whole GPU's."
    if imitate.clock or imitate.bandwidth:
        yield "Slower", _projection(result, seconds, imitate.clock or 1, imitate.bandwidth or 1)
    if moved := timing.transfers:
        up, down = (rate(each / 1e9, "GB/s") for each in (moved.to_device, moved.to_host))
        yield (
            "Copies",
            f"{up} to the GPU and {down} back, for {spelled_bytes(moved.bytes)} of pageable memory",
        )
    yield "GPU", _readings(timing.readings) or "- (NVML gave nothing)"
    yield (
        "Host",
        f"{spelled_time(timing.host_cpu_s)} of CPU time and "
        f"{spelled_bytes(timing.host_bytes)} at most, in the launching process",
    )


def _roof(result: Result) -> Roof | None:
    with suppress(InputError):
        return roof_of(result.roofs, result.case.precision) if result.roofs else None
    return None


def _projection(result: Result, seconds: float, clock: float, bandwidth: float) -> str:
    shares = f"{clock:.0%} of the clock and {bandwidth:.0%} of the bandwidth"
    start = f"A projection, not measured: at {shares},"
    if (roof := _roof(result)) and (placed := result.placed):
        lower = Roof(
            *(
                replace(e, value=e.value * by)
                for e, by in zip(roof, (clock, bandwidth), strict=True)
            )
        )
        slower = roof.at(placed.intensity) / lower.at(placed.intensity)
        return f"{start} {spelled_time(seconds * slower)}, if it keeps its share of the roof."
    ends = dict.fromkeys(
        spelled_time(seconds / by) for by in sorted((clock, bandwidth), reverse=True)
    )
    return f"{start} {' to '.join(ends)}, by which of them limits it."


def _readings(readings: Sequence[Reading]) -> str:
    parts = []
    for key, form in _READINGS.items():
        if values := [round(e) for e in (getattr(each, key) for each in readings) if e is not None]:
            parts.append(form.format("-".join(dict.fromkeys(map(str, (min(values), max(values)))))))
    return ", ".join(parts)


def change(old: Result, new: Result) -> str:
    parts = [f"{old.outcome} -> {new.outcome}"] if old.outcome != new.outcome else []
    if old.timing and new.timing and old.timing.median_s:
        before, after = old.timing.median_s, new.timing.median_s
        noise = max(old.timing.spread or 0, new.timing.spread or 0)
        within = ", within the spread" if abs(after / before - 1) <= noise else ""
        parts.append(
            f"{spelled_time(before)} -> {spelled_time(after)} ({after / before - 1:+.1%}{within})"
        )
    if old.kernel and new.kernel:
        parts += descriptions.resource_changes(old.kernel.resources, new.kernel.resources)
    changed = [
        name
        for name, values in new.after.items()
        if name in old.after and values.tobytes() != old.after[name].tobytes()
    ]
    return (
        "; ".join(parts + ([f"new values in {', '.join(changed)}"] if changed else []))
        or "nothing changed"
    )
