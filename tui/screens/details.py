"""What the Findings tab says about a finding or a kernel."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.causes import Cause
from tui.engine.analysis.launch_text import launch_lines
from tui.engine.base.words import counted, listed, or_dash
from tui.engine.model import MOST_REGISTERS, Analysis, Finding, Kernel
from tui.engine.model.estimate import COUNTS
from tui.state.workbench import Workbench
from tui.views.spans import SEVERITY_MARKS, Block, Paragraph, paragraph, with_code
from tui.views.time_rows import INDENT, unit_rows

_MOST_COMPANIONS, _MOST_UNITS = 4, 3


def explanation(finding: Finding, kernel: Kernel) -> Iterator[Block]:
    yield paragraph(finding.message, f"{SEVERITY_MARKS[finding.severity]} ", "strong")
    yield from (
        paragraph(text, label)
        for text, label in (
            (finding.cause, "Why  "),
            (finding.advice, "Try  "),
            (time_text.gain(finding), "Gain "),
        )
        if text
    )
    if finding.remedy:
        yield Paragraph(
            [("t", "info"), (" tries this fix on a copy and shows what changes.", "")], "     "
        )
    facts = [f"{finding.rule}, {finding.severity}, from {descriptions.ORIGINS[finding.origin]}"]
    if finding.loop_depth:
        facts.append(f"loop depth {finding.loop_depth}")
    if finding.samples is not None:
        facts.append(f"{finding.samples:,} of {counted(kernel.sample_count or 0, 'sample')}")
    facts += descriptions.folded_calls(finding.inlined_at)
    yield Paragraph([(" · ".join(facts), "dim")], "     ")


def companions(cause: Cause, instances: Sequence[Kernel]) -> Iterator[Block]:
    """List what else a row stands for."""
    if library := cause.lead.library:
        yield paragraph(f"This is inside {library}, as that line calls it.", "     ", "dim")
    others = cause.findings[1:]
    for number, finding in enumerate(others[:_MOST_COMPANIONS]):
        yield paragraph(f"{finding.location}: {finding.message}", "     " if number else "And  ")
    if others:
        more = f"{len(others) - _MOST_COMPANIONS} more. " if others[_MOST_COMPANIONS:] else ""
        yield Paragraph([(more, ""), ("x", "info"), (" gives each a row.", "")], "     ")
    if instances:
        kind, whole = ("variant", "function") if instances[0].triton else ("instance", "template")
        yield paragraph(f"in {counted(len(instances), f'other {kind}')} of this {whole}", "Also ")


def _time_blocks(analysis: Analysis) -> Iterator[Block]:
    if (estimate := analysis.estimate) is None:
        if analysis.instruction_count and analysis.why_no_estimate and analysis.kernel.arch:
            yield paragraph(f"- ({analysis.why_no_estimate})", "Time   ")
        return
    yield paragraph(time_text.headline(estimate), "Time   ")
    yield from unit_rows(estimate, _MOST_UNITS)
    if roof := time_text.at_roof(analysis):
        yield paragraph(roof, INDENT, "good")
    if wanted := time_text.wanted(estimate, as_options=False):
        key = [] if COUNTS in estimate.missing else [(" K", "info"), (" enters the launch.", "")]
        yield Paragraph([*with_code(wanted), *key], INDENT)
    yield Paragraph(
        [("E", "info"), (" shows its assumptions, loops and other GPUs.", "dim")], INDENT
    )


def kernel_summary(kernel: Kernel, bench: Workbench) -> Iterator[Block]:
    analysis, report = bench.analyses.get(kernel), bench.report_of(kernel)
    resources = analysis.resources if analysis else kernel.resources
    yield Paragraph([(kernel.signature, "strong")])
    if kernel.triton and kernel.triton.operators:
        yield paragraph(", ".join(kernel.triton.operators), "Fuses  ")
    if analysis:
        yield from _time_blocks(analysis)
    if resources.registers is None:
        yield paragraph("- (not recorded in this file)", "Uses   ")
    elif kernel.vendor == "amd":
        counts = ((resources.agprs, "AGPR"), (resources.sgprs, "SGPR"))
        more = "".join(f", {counted(count, name)}" for count, name in counts if count)
        lds, scratch = or_dash(kernel.compiled_shared_bytes), or_dash(resources.stack_bytes)
        yield paragraph(
            f"{resources.registers} VGPRs{more}, {lds} B LDS, {scratch} B scratch", "Uses   "
        )
    else:
        limit = resources.registers_allowed
        allowed = f" of {limit} allowed" if limit < MOST_REGISTERS else ""
        sizes = {
            "static shared": resources.shared_bytes,
            "stack": resources.stack_bytes,
            "spilled": resources.spill_store_bytes,
        }
        if kernel.triton and kernel.launch:  # all of whose shared memory is dynamic
            del sizes["static shared"]
            sizes = {"shared": kernel.launch.dynamic_shared_bytes, **sizes}
        uses = [f"{resources.registers} registers{allowed}"]
        uses += [f"{size:,} B {name}" for name, size in sizes.items() if size is not None]
        unknown = listed(name for name, size in sizes.items() if size is None)
        yield paragraph(
            ", ".join(uses) + (f"; {unknown} not recorded" if unknown else ""), "Uses   "
        )
    if estimate := bench.occupancy_of(kernel):
        from tui.engine.occupancy import phrases

        now = estimate.occupancy
        limits = phrases.limiters(now) if resources.is_amd else now.binding
        limit_text = "; ".join(now.broken) or f"limited by {listed(limits)}"
        fit = f"{estimate}: {counted(now.blocks, 'block')} per SM, {limit_text}"
        yield paragraph(phrases.worded(fit, now.capability), "Fits   ")
    if analysis and analysis.listing and analysis.instruction_count:
        mix = Counter(each.operation.unit for each in analysis.listing.instructions)
        total = counted(analysis.instruction_count, "instruction")
        yield paragraph(f"{total}: {descriptions.instruction_mix(mix)}", "Code   ")
    if analysis and (accesses := descriptions.unknown_accesses(analysis)):
        yield paragraph(accesses, "Memory ")
    if kernel.launches:
        from tui.screens.evidence import verdict

        yield verdict(kernel)
    if kernel.samples:
        reasons: Counter[str] = sum(map(Counter, kernel.samples.values()), Counter())
        total = counted(kernel.sample_count or 0, "sample")
        yield paragraph(f"{total}: {descriptions.stall_reasons(reasons)}", "Stalls ")
    for number, line in enumerate(launch_lines(kernel, analysis, with_settings=False)):
        yield Paragraph([(line, "")], "       " if number else "Launch ")
    yield Paragraph([(f"{kernel.input}{f' ({report.kind})' if report else ''}", "")], "From   ")
    if report and report.build:
        yield Paragraph([("; ".join(descriptions.build_lines(report.build)), "")], "Built  ")
    notes = [*(report.notes if report else ()), *kernel.link_notes]
    if analysis and not analysis.instruction_count:
        if not kernel.is_of_workload:
            notes.append(descriptions.why_no_code(kernel))
    elif analysis and not (analysis.has_lines or kernel.is_stale):
        notes.append(f"This code {descriptions.NO_LINES}")
    gaps = (*(report.unchecked if report else ()), *(analysis.unchecked if analysis else ()))
    notes += descriptions.unchecked_lines(
        [each for each in gaps if each.kind not in ("code", "target")]
    )
    for note in notes:
        yield Paragraph([(note, "warning")], "Note   ")
