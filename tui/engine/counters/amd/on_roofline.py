"""A workload's kernels on the roofline, one precision at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tui.engine.base.units import is_plausible
from tui.engine.base.words import listed
from tui.engine.counters.amd.sheet import AmdSheet
from tui.engine.counters.filters import Timed
from tui.engine.model import Kernel
from tui.engine.model.roofline import Ceiling, Roofline
from tui.engine.roofline.placement import Placed

HBM = "HBM"
USUAL_POINTS = 10
# For each level: its bytes, its column of roofline.csv, and its nominal peak.
LEVELS = {
    HBM: ("hbm_bytes", "hbmbw", "hbm_peak"),
    "L2": ("l1_l2_bytes", "l2bw", "l2_peak"),
    "L1": ("l1_bytes", "l1bw", "l1_peak"),
    "LDS": ("lds_bytes", "ldsbw", "lds_peak"),
}
# The same three for each precision's vector operations, and for its matrix operations.
PRECISIONS = {
    "fp64": (
        ("valu_f64", "fp64flops", "valu_peak"),
        ("mfma_f64", "mfmaf64flops", "mfma_f64_peak"),
    ),
    "fp32": (
        ("valu_f32", "fp32flops", "valu_peak"),
        ("mfma_f32", "mfmaf32flops", "mfma_wide_peak"),
    ),
    "fp16": (("valu_f16", "fp16flops", "valu_peak"), ("mfma_f16", "mfmaf16flops", "mfma_f16_peak")),
    "bf16": (None, ("mfma_bf16", "mfmabf16flops", "mfma_bf16_peak")),
    "fp8": (None, ("mfma_f8", "mfmaf8flops", "mfma_i8_peak")),
    "f6f4": (None, ("mfma_f6f4", "mfmaf6f4flops", "mfma_f6f4_peak")),
    "int8": (None, ("mfma_i8", "mfmai8ops", "mfma_i8_peak")),
    "int": (("valu_int", "i32ops", "valu_peak"), None),
}


class Point(NamedTuple):
    """A kernel's work in one precision, over all its bytes."""

    rank: int  # by time, from 1
    kernel: Kernel
    precision: str
    is_matrix: bool  # for the most part
    placed: dict[str, Placed]  # by level; one that moved nothing, or was not counted, is left out
    gflops: float

    @property
    def roof_name(self) -> str:
        return _roof_name(self.precision, self.is_matrix)


def _roof_name(precision: str, is_matrix: bool) -> str:
    return f"MFMA {precision}" if is_matrix else precision


def _operations(precision: str) -> str:
    return f"total({', '.join(each[0] for each in PRECISIONS[precision] if each)})"


def precisions_of(sheet: AmdSheet) -> list[str]:
    """List the precisions in use, the busiest first. Integers come last, as most are indices."""
    work = {precision: sheet.value(_operations(precision)) or 0 for precision in PRECISIONS}
    return sorted(filter(work.__getitem__, work), key=lambda name: (name == "int", -work[name]))


def point_of(rank: int, timed: Timed, precision: str) -> Point | None:
    sheet, operations = AmdSheet(timed.launches), _operations(precision)
    trusted = sheet.trusted_value
    if not sheet.value(operations) or not (gflops := trusted(f"{operations} / T")):
        return None
    matrix = PRECISIONS[precision][1]
    is_matrix = bool(matrix and (trusted(f"{matrix[0]} / {operations}") or 0) > 0.5)
    placed = {
        level: Placed(
            f"at {level}", 1, 1 / intensity, 1e-9 / gflops, _roof_name(precision, is_matrix), level
        )
        for level, (moved, _, _) in LEVELS.items()
        if (intensity := trusted(f"{operations} / {moved}")) and is_plausible(intensity, gflops)
    }
    return Point(rank, timed.kernel, precision, is_matrix, placed, gflops)


def points_of(ranked: Iterable[Timed], precision: str, most: int | None) -> Iterator[Point]:
    """Place the kernels with the most time, among those with work in that precision."""
    points = (point_of(rank, timed, precision) for rank, timed in enumerate(ranked, 1))
    return islice(filter(None, points), most or USUAL_POINTS)


def why_unplaced(sheet: AmdSheet) -> str:
    work = "valu_f32 / T"
    if not sheet.catalogue.is_known:
        return f"there are no formulas for {sheet.catalogue.arch or 'this GPU'}"
    if not sheet.metrics["VALU FLOPs"].is_counted:
        return f"{sheet.catalogue.arch} does not count operations"
    if sheet.doubt_on(f"{work} / hbm_bytes"):
        return "its counters are implausible"
    if sheet.value(work) is None:
        return sheet.why_unknown(work)
    return sheet.why_unknown("1 / hbm_bytes") if precisions_of(sheet) else "it does no arithmetic"


def roofs_of(sheet: AmdSheet, precisions: Iterable[str]) -> Roofline:
    """Take the ceilings from roofline.csv, with the nominal peak where it has none."""
    wanted = [("memory", level, each) for level, each in LEVELS.items()] + [
        ("compute", _roof_name(precision, bool(is_matrix)), each)
        for precision in precisions
        for is_matrix, each in enumerate(PRECISIONS[precision])
        if each
    ]
    ceilings = []
    for kind, name, (_, column, nominal) in wanted:
        measured = sheet.workload.roofs.get(column)
        if (value := measured or sheet.value(nominal)) and is_plausible(value):
            method = "measured" if measured else "nominal"
            ceilings.append(
                Ceiling("memory" if kind == "memory" else "compute", name, value, method=method)
            )
    names = [each.name for each in ceilings if each.method == "nominal"]
    note = "The roofs are nominal peaks, as there is no roofline.csv."
    if len(names) < len(ceilings):
        others = f", but nominal for {listed(names)}" if names else ""
        note = f"The roofs are those of roofline.csv{others}."
    return Roofline(sheet.workload.model, "gpu", "file", tuple(ceilings), notes=(note,))
