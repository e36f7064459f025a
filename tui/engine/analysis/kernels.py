"""Runs the rules over kernels, and ranks what they find."""

import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from math import log
from pathlib import Path

from tui.engine.access_model.predictions import Key
from tui.engine.analysis.access_sites import access_sites, parameters_behind, unlisted_accesses
from tui.engine.analysis.api import found_by_plugins
from tui.engine.analysis.left_out import left_out_of
from tui.engine.analysis.shapes import conditional, merged
from tui.engine.analysis.times import CANNOT_LAUNCH, Times
from tui.engine.base.errors import Cancelled, InputError
from tui.engine.base.jobs import checkpoint
from tui.engine.cpp.ignore_comments import is_silenced
from tui.engine.cpp.sources import is_library_file, library_of, user_frames
from tui.engine.dataflow.parameters import Declared
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.spills import inferred_spills, marked_spills, spill_bytes
from tui.engine.gpu.amd import MOST_VGPRS
from tui.engine.model import Analysis, Finding, Kernel, Listing, Resources, Samples, Unchecked
from tui.engine.model.estimate import Estimate
from tui.engine.model.findings import MINOR_SHARE
from tui.engine.rules.languages import rules_for
from tui.engine.rules.subject import Observation, Rule, Subject

_UNPRICED = 0.75  # in steps of 2%: below every gain that shows, and above none
_NEARBY = "The compiler has merged or moved this code, so its own line may be one nearby."


class _Faults:
    """Errors in rules, which must neither hide other findings nor pass for a clean kernel."""

    def __init__(self) -> None:
        self._errors: dict[str, str] = {}

    @contextmanager
    def kept_from(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Cancelled, InputError):
            raise
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            self._errors[name] = f"{error!r} at {Path(last.filename).name}:{last.lineno}"

    def unchecked(self, kernel: Kernel) -> Iterator[Unchecked]:
        for name, error in self._errors.items():
            reason = f"gpulens failed on {kernel.name}: {error}."
            advice = "This is a bug in gpulens; please report it. Other findings are valid."
            yield Unchecked("rule", name, reason, advice, kernel.input)


def program_of(kernel: Kernel, listing: Listing | None = None) -> Program:
    listing = listing or next(kernel.code.listings([kernel.symbol]))
    block = kernel.launch.block if kernel.launch else None
    return Program(listing, kernel.arch, block, kernel.vendor)


def analyse(kernel: Kernel, program: Program, is_bulk: bool = False) -> Analysis:
    subject, faults, predictions = Subject(kernel, program), _Faults(), None
    parameters: Mapping[Key, Declared] = {}
    with faults.kept_from("the prediction"):
        predictions = subject.predictions
        parameters = parameters_behind(subject) if predictions else {}
    imported = [_with_depth(program, each) for each in kernel.imported_findings]
    findings = [*_findings_of_every_shape(subject, faults), *imported]
    if kernel.samples is not None:
        findings = [
            replace(each, samples=_samples(program, kernel.samples, each.offsets))
            if each.offsets or each.origin != "ncu"
            else each
            for each in findings
        ]
    resources = _with_exact_vgprs(kernel.resources, program)
    is_decoded = bool(program.instructions) and program.isa.decodes_operands
    if resources.spill_store_bytes is None and (
        kernel.marks_spills or kernel.triton or (subject.is_amd and is_decoded)
    ):
        # Triton's assembler for older GPUs marks none, and its kernels have no local arrays.
        spills = marked_spills(program) if kernel.marks_spills else inferred_spills(program)
        stored, loaded = spill_bytes(program, spills)
        resources = replace(resources, spill_store_bytes=stored, spill_load_bytes=loaded)
    estimate: Estimate | None = None
    why_no_estimate = None  # it was not tried
    if not is_bulk or kernel.executed or (kernel.launch and kernel.launch.grid):
        findings, estimate, why_no_estimate = _timed(subject, findings)
    ranked = tuple(sorted(findings, key=rank))
    analysis = Analysis(
        kernel,
        ranked,
        resources,
        len(program.instructions),
        subject.has_lines,
        tuple(access_sites(subject, predictions, parameters)),
        program.listing,
        arguments=subject.arguments.known if kernel.arguments else (),
        unlisted_accesses=unlisted_accesses(program),
        estimate=estimate,
        why_no_estimate=why_no_estimate,
    )
    every = (*ranked, *found_by_plugins(analysis))
    unchecked = [*faults.unchecked(kernel), *left_out_of(subject)]
    return replace(
        analysis,
        findings=tuple(each for each in every if not is_silenced(kernel, each)),
        unchecked=tuple(dict.fromkeys(unchecked)),
    )


def _with_exact_vgprs(resources: Resources, program: Program) -> Resources:
    """Beside AGPRs, a code object has the VGPRs rounded up to 4, or only the larger of the two."""
    if not (resources.agprs and resources.registers and program.instructions):
        return resources
    written = program.liveness.written_in(program.graph.blocks) & (1 << MOST_VGPRS) - 1
    used, stated = max(written.bit_length(), 1), resources.registers
    is_hidden = stated - 4 < used < stated or (
        program.arch == "gfx908" and stated == resources.agprs
    )
    return replace(resources, registers=used) if is_hidden else resources


def _timed(
    subject: Subject, findings: list[Finding]
) -> tuple[list[Finding], Estimate | None, str | None]:
    """A fault in the time model leaves the findings whole, and fails no gate that needs no time."""
    times, faults = Times(subject), _Faults()
    with faults.kept_from("the time model"):
        if times.problem or not times.estimate:
            return findings, None, times.problem or CANNOT_LAUNCH
        return list(times.priced(findings)), times.estimate, None
    gap = next(faults.unchecked(subject.kernel))
    return findings, None, f"{gap.reason} {gap.advice}"


def rank(finding: Finding) -> tuple[object, ...]:
    """Faults of correctness come first, and then what gains most."""
    gain = round(log(finding.speedup) / MINOR_SHARE) if finding.speedup else _UNPRICED
    if finding.cost_ns is None and finding.samples is not None:
        gain = _UNPRICED  # samples overrule a gain that is only of an assumed launch
    return (
        finding.origin != "gpulens",
        not finding.is_of_correctness,
        finding.is_minor,
        -gain,
        -(finding.samples or 0),
        -round(finding.code_share, 1),
        -finding.loop_depth,
        finding.severity != "warning",
        finding.location or ("", 0),
        finding.rule,
        finding.message,
    )


def _findings_of_every_shape(subject: Subject, faults: _Faults) -> Iterable[Finding]:
    kernel, own = subject.kernel, _own_findings(subject, faults)
    if not (kernel.launch and kernel.other_launches and subject.program.isa.decodes_operands):
        return own
    by_block = {kernel.launch.block: list(own)}
    for launch in kernel.other_launches:
        other = Subject(replace(kernel, launch=launch), subject.program.for_block(launch.block))
        by_block[launch.block] = list(_own_findings(other, faults))
    return merged(by_block)


def _own_findings(subject: Subject, faults: _Faults) -> Iterator[Finding]:
    kernel = subject.kernel
    if kernel.launches and kernel.launches.workload:
        from tui.engine.counters.amd.guidance import findings_of

        yield from findings_of(kernel.launches)
    elif kernel.launches and not subject.program.instructions:  # else the rules say more
        from tui.engine.counters.vendors import sheet_of

        verdict = sheet_of(kernel.launches, samples=kernel.samples).verdict
        if verdict.bound and verdict.finding.rule not in kernel.ignored_rules:
            yield verdict.finding
    is_readable = subject.program.isa.decodes_operands and subject.program.instructions
    for rule in rules_for(subject) if is_readable else ():
        checkpoint()
        if rule.name in kernel.ignored_rules:
            continue
        with faults.kept_from(rule.name):
            for observation in rule.check(subject):
                checkpoint()
                if _is_refuted(subject, rule, observation):
                    continue
                finding = _finding(subject, rule, observation)
                # Advice on a library's own lines is nothing that the user can act on.
                is_librarys = finding.location and is_library_file(finding.location.file)
                if not is_librarys:
                    yield finding
                elif finding.severity == "warning":
                    yield replace(finding, location=kernel.called_at or finding.location)


def _is_refuted(subject: Subject, rule: Rule, found: Observation) -> bool:
    """Code that never ran cost nothing. A fault in it is still one for other data."""
    is_of_its_code = not found.is_of_kernel or found.severity == "warning"
    return is_of_its_code and not rule.is_of_correctness and subject.never_ran(found.indices)


def _finding(subject: Subject, rule: Rule, found: Observation) -> Finding:
    program = subject.program
    frames = user_frames(found.locations) or subject.frames(found.indices[0])
    deepest = max(map(program.depth_at, found.indices))
    inlined = found.locations or program.instructions[found.indices[0]].locations
    inside = takewhile(lambda place: is_library_file(place.file), inlined)
    is_placed = found.locations or found.is_of_kernel
    is_nearby = not is_placed and program.instructions[found.indices[0]].has_borrowed_line
    finding = Finding(
        rule.name,
        found.severity,
        found.message,
        f"{found.cause} {_NEARBY}" if is_nearby else found.cause,
        found.advice,
        tuple(sorted({program.instructions[index].offset for index in found.indices})),
        frames[0] if frames else None,
        frames[1:],
        loop_depth=deepest if found.loop_depth is None else found.loop_depth,
        remedy=found.remedy,
        is_of_kernel=found.is_of_kernel,
        array=found.array,
        is_of_correctness=rule.is_of_correctness,
        library=next(filter(None, (library_of(place.file) for place in inside)), ""),
    )
    return conditional(finding, found.needs) if found.needs else finding


def _with_depth(program: Program, finding: Finding) -> Finding:
    indices = program.indices_of(finding.offsets)
    return replace(finding, loop_depth=max(map(program.depth_at, indices), default=0))


def _samples(program: Program, samples: Samples, offsets: Sequence[int]) -> int:
    """A warp that waits for a result is sampled at the instruction that needs it."""
    indices = set(program.indices_of(offsets))
    waiting = {use for index in indices for use in program.values.uses(index)} - indices
    return sum(sum(samples.get(offset, {}).values()) for offset in offsets) + sum(
        count
        for index in waiting
        for reason, count in samples.get(program.instructions[index].offset, {}).items()
        if reason.endswith("scoreboard")
    )
