"""Each launch's arithmetic, added up from the source page and kept beside its counters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tui.engine.base.formulas import Column
from tui.engine.isa.sass.abi import LANES
from tui.engine.isa.sass.flops import Flops, flops_in
from tui.engine.model.exports import FROM_SOURCE, THREADS, WARPS, ProfiledCode
from tui.engine.model.launches import Launches, Profile
from tui.engine.readers.ncu_sass import is_disassembled

Weights = dict[Flops, list[int]]
"""The instructions, by index, that do each kind of arithmetic."""
Paired = tuple[str, Launches | None, ProfiledCode | None]
"""A kernel's name, its launches and its code."""
_TENSOR = "tensor"  # all precisions together


def weights_of(texts: Sequence[str]) -> Weights:
    weights: Weights = defaultdict(list)
    for index, text in enumerate(texts):
        if flops := flops_in(text):
            weights[flops].append(index)
    return weights


def flops_of(launch: ProfiledCode, weights: Weights) -> dict[str, float]:
    """Count one launch's operations. What its page has no column for is left out."""
    warps, threads = launch.figures.get(WARPS), launch.figures.get(THREADS)
    totals = {} if threads is None else {"fp32": 0.0, "fp64": 0.0}
    totals |= {} if warps is None else {_TENSOR: 0.0}
    for flops, indices in weights.items():
        counts = warps if flops.is_per_warp else threads
        if flops.is_per_warp and flops.is_predicated and threads is not None:
            counts = threads / LANES
        if counts is not None and (executed := float(counts[indices].sum())):
            for name in {flops.precision, _TENSOR} if flops.is_per_warp else {flops.precision}:
                totals[name] = totals.get(name, 0) + flops.operations * executed
    return totals


def with_flops(profile: Profile | None, kernels: Sequence[Paired]) -> Sequence[Paired]:
    """Give the launches their counts, where the source page has each of them once."""
    columns: dict[str, Column] = {}
    counted = np.zeros(len(profile.dispatches) if profile else 0, bool)
    for _, launches, code in kernels:
        if not (launches and code and len(code.flops) == len(launches)):
            continue
        if not is_disassembled(code):
            continue
        for row, totals in zip(launches.parts[0][1], code.flops, strict=True):
            counted[row] = _TENSOR in totals
            for precision, count in totals.items():
                name = FROM_SOURCE + precision.replace("-", "_")
                if name not in columns:
                    columns[name] = np.full(len(counted), np.nan)
                columns[name][row] = count
    if not (profile and columns):
        return kernels
    for name, column in columns.items():
        if name.startswith(f"{FROM_SOURCE}{_TENSOR}_"):
            column[counted & np.isnan(column)] = 0  # another launch's precision
    fuller = replace(
        profile,
        units={**profile.units, **dict.fromkeys(columns, "FLOP")},
        values=np.column_stack([profile.values, *columns.values()]),
    )
    return [
        (name, launches and Launches(((fuller, launches.parts[0][1]),)), code)
        for name, launches, code in kernels
    ]
