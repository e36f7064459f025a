"""Timing a kernel that has just run correctly on a GPU."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from statistics import median

import tui.kernels
from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.devices.cuda import installed_driver
from tui.engine.devices.gpu_launcher import Batch, host_use
from tui.engine.model.roofline import Roofline
from tui.engine.roofline.datasheets import find_datasheet
from tui.engine.roofline.result_files import open_kept
from tui.engine.runner import journal
from tui.engine.runner.launches import Failure, Launches
from tui.engine.runner.result import Timing
from tui.engine.toolchain.runnable import cubin_for

_WARMUP_S, _MEASURED_S = 0.05, 0.3
_FEWEST, _MOST, _BATCH = 10, 1000, 50  # samples
_SHORT_S = 50e-6  # a launch between two events costs some microseconds, which shows below this
_TRACKED = {"sm_mhz": "SM MHz", "memory_mhz": "memory MHz", "watts": "W", "celsius": "°C"}


def timed(launches: Launches, restored: Collection[str]) -> Timing:
    case, log = launches.plan.case, launches.session.journal
    is_cold, per_sample = case.cache == "cold", 1

    def batch(count: int, name: str) -> Batch:
        began_s, limit_s = log.now_s, case.timeout_s * (count + 1) + 5
        try:
            found: Batch = launches.call("time", count, is_cold, restored, within_s=limit_s)
        except InputError as error:
            launches.session.end_worker()
            raise Failure(
                f"The kernel ran once, and failed when launched again: {error}"
            ) from error
        label = name if per_sample == 1 else f"{name} x {per_sample}"
        for start_s, seconds in zip(found.starts_s, found.seconds, strict=True):
            is_long, whole_s = seconds * 1000 > case.debug.long_launch_ms, seconds * per_sample
            log.spans.append(journal.Span(label, journal.GPU, began_s + start_s, whole_s, is_long))
        figures = {label: getattr(found.reading, key) for key, label in _TRACKED.items()}
        log.readings.append((began_s, {label: e for label, e in figures.items() if e is not None}))
        return found

    with log.span("time"):
        warmups = batch(1, "warm-up").seconds
        if more := min(int(_WARMUP_S / max(warmups[0], 1e-6)), 4 * _BATCH):
            warmups += batch(more, "warm-up").seconds
        if is_short := median(warmups) < _SHORT_S:
            per_sample = launches.call("use_graph", is_cold, restored)
            batch(1, "warm-up")  # a graph's first launch uploads it
        each_s = max(median(warmups), 1e-6) * per_sample
        fewest = _FEWEST if each_s < _MEASURED_S else 3
        count = case.samples or min(max(int(_MEASURED_S / each_s), fewest), _MOST)
        step, batches = min(max(int(_MEASURED_S / each_s / 4), 1), _BATCH), []
        for done in range(0, count, step):
            progress(f"{launches.session.stage}Timing {case.name}, {done:,} of {count:,} samples")
            batches.append(batch(min(step, count - done), launches.built.kernel.name))
        floor_s = _floor_s(launches, per_sample) if is_short else None
    with log.span("time transfers"):
        transfers = launches.call("transfers")
    return Timing(
        tuple(seconds for each in batches for seconds in each.seconds),
        len(warmups),
        case.cache,
        [each.reading for each in batches],
        transfers,
        *launches.session.worker_for(case).call(host_use),
        launches.call("sms"),
        launches.call("blocks_on_an_sm", launches.shape),
        per_sample,
        floor_s,
    )


def _floor_s(launches: Launches, per_sample: int) -> float:
    """Time an empty kernel in the same way."""
    assert launches.session.gpu
    source = Path(tui.kernels.__file__).with_name("empty.cu")
    image = cubin_for(source, launches.session.gpu.arch, installed_driver().cuda_version or "")
    batch: Batch = launches.call("time_empty", image, _FEWEST + 1, per_sample)
    return median(batch.seconds)


def roofs_for(name: str) -> Roofline | None:
    """Find the roofs last measured on this GPU, or else those of its datasheet."""
    for result in open_kept().results:
        if (result.device, result.kind, result.source) == (name, "gpu", "measured"):
            return result
    with suppress(InputError):
        return find_datasheet(name)
    return None
