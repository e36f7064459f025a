"""An estimate in JSON, for every command that prints one."""

from tui.engine.model.estimate import Estimate, LoopCost


def estimate_json(estimate: Estimate) -> dict[str, object]:
    is_sized = estimate.time_ns is not None
    return {
        "gpu": estimate.gpu,
        "clock_mhz": estimate.clock_mhz,
        "held_against_measurements": estimate.is_held,
        "launch": estimate.launch_id,
        "block": None if "block" in estimate.missing else estimate.block,
        "grid": estimate.grid,
        "time_ns": estimate.time_ns,
        "low_ns": estimate.low_ns,
        "high_ns": estimate.high_ns,
        "measured_ns": estimate.measured_ns,
        "limiter": estimate.limiter,
        "bounds": estimate.bounds,
        "bytes": estimate.traffic._asdict() if is_sized else None,
        "flops": estimate.flops if is_sized else None,
        "counts_from": estimate.counts_from,
        "missing": estimate.missing,
        "assumptions": estimate.assumptions,
        "loops": [*map(_loop_json, estimate.loops)],
    }


def _loop_json(loop: LoopCost) -> dict[str, object]:
    return {
        "offset": loop.offset,
        "file": loop.location.file if loop.location else None,
        "line": loop.location.line if loop.location else None,
        "iterations": loop.iterations,
        "share": loop.share,
        "cycles": loop.cycles,
        "bounds": loop.bounds,
    }


def instructions_json(estimate: Estimate) -> list[dict[str, object]]:
    is_counted = estimate.counts_from == "profile" or not estimate.missing
    return [
        {"offset": offset, "count": round(count) if is_counted else None, "share": share}
        for offset, count, share in zip(
            estimate.offsets, estimate.counts, estimate.shares, strict=True
        )
    ]
