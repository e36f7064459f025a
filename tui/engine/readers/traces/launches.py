"""A trace's kernel launches as a profile, which is how they reach the other tabs."""

from math import nan, prod

import numpy as np

from tui.engine.model.launches import DURATION, SHARED_BYTES, Dispatch, Profile
from tui.engine.model.trace import Shape, Trace, Work

_UNITS = {
    DURATION: "ns",
    "launch__registers_per_thread": "register/thread",
    "launch__shared_mem_per_block_static": "byte/block",
    "launch__shared_mem_per_block_dynamic": "byte/block",
    SHARED_BYTES: "byte/block",
    "launch__grid_size": "",
    "launch__block_size": "",
}


def _figures(shape: Shape) -> list[float]:
    static, shared = shape.static_shared_bytes, shape.shared_bytes
    dynamic = None if static is None or shared is None else shared - static
    sizes = (prod(sides) if sides else None for sides in (shape.grid, shape.block))
    figures = (shape.registers, static, dynamic, shared, *sizes)
    return [nan if figure is None else float(figure) for figure in figures]


def profile_of(trace: Trace) -> Profile:
    work, shapes = trace.activities, [*trace.shapes, Shape()]  # NONE picks the last
    rows = np.flatnonzero(work.kind == Work.KERNEL)
    archs = {number: gpu.arch for number, gpu in trace.gpus.items()}
    columns = (column[rows].tolist() for column in (work.name, work.device, work.shape))
    dispatches = [
        Dispatch(number, trace.names[name], gpu, archs.get(gpu), shapes[at].block, shapes[at].grid)
        for number, (name, gpu, at) in enumerate(zip(*columns, strict=True))
    ]
    figures = np.array([*map(_figures, shapes)])[work.shape[rows]]
    label = f"{trace.label}. " if trace.label else ""
    return Profile(
        trace.origin,
        dispatches,
        _UNITS,
        np.column_stack([work.end[rows] - work.start[rows], figures]),
        devices={number: gpu.name for number, gpu in trace.gpus.items() if gpu.name},
        caveat=f"{label}{trace.origin} gives times and launch shapes, and no counters.",
        trace=trace,
    )
