"""The rows of the kernel list and of the list of findings."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.causes import Cause
from tui.engine.base.units import spelled_time
from tui.engine.base.words import counted, or_dash, shortened
from tui.engine.model import Analysis, Kernel
from tui.engine.model.findings import MINOR_SHARE
from tui.views.spans import Row, Span, finding_mark, with_code
from tui.views.triton_names import fitted_label

if TYPE_CHECKING:
    from tui.engine.occupancy.of_kernel import Estimate

_MARGIN = 2  # columns, for the cursor and the scroll bar
_ROOM_FOR_TRITONS_SHARED = 100  # columns; with fewer, its settings need them more


class KernelRows:
    """A column that would be empty throughout is left out, which leaves room for the names."""

    def __init__(
        self,
        kernels: Sequence[Kernel],
        analyses: Mapping[Kernel, Analysis],
        occupancy_of: Callable[[Kernel], "Estimate | None"],
        is_outdated: Callable[[Kernel], bool],
        width: int = 0,
    ) -> None:
        self._is_outdated, self._row_width = is_outdated, width
        self._kernels, self._analyses, self._occupancy_of = kernels, analyses, occupancy_of
        resources = [(analyses.get(each) or each).resources for each in kernels]
        self._width = max((len(own.names.registers) for own in resources), default=0)
        self._has_spills = any(each.spill_store_bytes for each in resources)
        self._has_shared = any(each.shared_bytes for each in resources)
        if width >= _ROOM_FOR_TRITONS_SHARED:
            self._has_shared |= any(
                kernel.triton and kernel.compiled_shared_bytes for kernel in kernels
            )
        self._has_occupancy = any(map(_has_occupancy, kernels))
        self._has_imported = any(each.imported_findings for each in kernels)
        self._has_samples = any(each.samples for each in kernels)
        self._has_times = any(each.time_ns for each in kernels)
        self._has_estimates = any(
            analysis.estimate.time_ns for analysis in analyses.values() if analysis.estimate
        )
        self._has_origins = len({(each.input, each.arch) for each in kernels}) > 1

    def draw(self, row: int) -> Row:
        kernel = self._kernels[row]
        analysis = self._analyses.get(kernel)
        resources = (analysis or kernel).resources
        cells: list[Span] = [(f"{'·':>8}", "dim")]  # not analysed yet
        if analysis:
            warnings, others = analysis.count("warning"), analysis.count("info")
            cells = [(_count(warnings, "▲"), "warning"), (_count(others, "●"), "info")]
        if self._has_imported:
            cells.append((_count(len(kernel.imported_findings), "△"), "dim"))
        cells.append(
            (f" {or_dash(resources.registers):>3} {resources.names.registers:<{self._width}}", "")
        )
        if self._has_occupancy:
            estimate = self._occupancy_of(kernel)
            cells.append((f" {estimate.brief if estimate else '-':>5} occ", ""))
        if self._has_spills:
            cells.append((_size(resources.spill_store_bytes, "spill"), "warning"))
        if self._has_shared:
            size = kernel.compiled_shared_bytes if kernel.triton else resources.shared_bytes
            cells.append((_size(size, "LDS " if resources.is_amd else "smem"), ""))
        if self._has_times or (self._has_estimates and not self._has_samples):
            modelled = time_text.brief_time(analysis.estimate if analysis else None) or "-"
            time = spelled_time(kernel.time_ns / 1e9) if kernel.time_ns else modelled
            cells.append((f" {time:>8}", ""))
        elif self._has_samples:
            cells.append((f" {or_dash(kernel.sample_count):>7} samples", ""))
        origin = f"  {Path(kernel.input).name}" if self._has_origins else ""
        room = self._row_width - _MARGIN - sum(len(text) for text, _ in cells)
        label = fitted_label(kernel, room) if kernel.triton and room > 0 else kernel.label
        name = (label, "strong" if analysis and analysis.findings else "")
        if self._is_outdated(kernel):
            origin, cells = f"{origin}  outdated", [(text, "dim") for text, _ in cells]
        return Row([name, (origin, "dim")], tail=cells)


def finding_row(cause: Cause, kernel: Kernel | None, shows_rule: bool, has_shares: bool) -> Row:
    finding = cause.lead
    share = time_text.share_text(cause.findings) or (
        descriptions.share_of(finding, kernel) if kernel else ""
    )
    body = with_code(finding.message)
    if finding.origin != "gpulens":
        body = [(f"{descriptions.ORIGINS[finding.origin]}: {finding.message}", "dim")]
    place = str(finding.location or (f"{finding.offsets[0]:04x}" if finding.offsets else ""))
    if (
        finding.location
        and kernel
        and len(place) > 18
        and place.startswith(Path(kernel.input).name)
    ):
        place = f"line {finding.location.line}"  # the top bar names the file
    gutter = [
        finding_mark([finding]),
        (f"{share:>5} " if has_shares else " ", ""),
        (f"{shortened(finding.rule, 18):<18} " if shows_rule else "", "dim"),
    ]
    tail = [
        (f" in {finding.library}" if finding.library else "", "dim"),
        (f" +{len(cause.findings) - 1}" if cause.findings[1:] else "", "strong"),
        (f" {place}" if len(place) <= 22 else f" …{place[-21:]}", "dim"),
    ]
    return Row(body, gutter, tail)


def folded_row(causes: Sequence[Cause]) -> Row:
    count = counted(sum(len(cause.findings) for cause in causes), "more finding")
    text = f"{count}, under {MINOR_SHARE:.0%} of the time. "
    return Row([(text, "dim"), ("f", "info"), (" unfolds.", "dim")], [("  ", "")])


def _count(count: int, mark: str) -> str:
    return (f"{count}{mark}" if count else "").rjust(4)


def _size(size: int | None, label: str) -> str:
    number = "-" if size is None else f"{size}B" if size < 1000 else f"{size / 1024:.3g}K"
    return f" {number:>5} {label}" if size != 0 else " " * (7 + len(label))


def _has_occupancy(kernel: Kernel) -> bool:
    from tui.engine.gpu.amd import amd_target  # not for the first frame, which has no kernels

    is_known = kernel.vendor == "nvidia" or amd_target(kernel.arch) is not None
    return is_known and kernel.resources.registers is not None
