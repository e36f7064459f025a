"""What is known of a compiled source, in the protocol's terms."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from lsprotocol import types

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.configurations import tables_of
from tui.engine.analysis.coverage import unchecked_in
from tui.engine.analysis.inputs import open_all
from tui.engine.analysis.ir_map import IrMap
from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import Stamps, real_path, stamps_of
from tui.engine.base.units import percent
from tui.engine.base.user_files import text_in
from tui.engine.base.words import counted
from tui.engine.fixing.edits import edit_for
from tui.engine.model import Analysis, Finding, Kernel, Location, Unchecked
from tui.engine.model.compile_errors import CompileError
from tui.engine.occupancy.of_kernel import estimate
from tui.engine.project.options import Options
from tui.engine.readers.cuda_source import LIMIT

_MOST_SHOWN = 24  # instructions of a line
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


def _lines(first: int, last: int) -> types.Range:
    return types.Range(types.Position(max(first - 1, 0), 0), types.Position(max(last - 1, 0), 0))


def _diagnostic(
    line: int, severity: str, message: str, rule: str | None = None
) -> types.Diagnostic:
    """The server gives it columns, from the editor's own text."""
    span = _lines(line, line)
    return types.Diagnostic(span, message, _SEVERITIES[severity], rule, source="gpulens")


def _normalised(file: Path | str) -> Path:
    return Path(os.path.normpath(file))


def _path(place: Location) -> Path:
    return _normalised(place.file)


def _head(analysis: Analysis) -> Location | None:
    return next(iter(analysis.listing.first_locations[-1:]), None) if analysis.listing else None


@dataclass(frozen=True)
class Compiled:
    path: Path
    stamps: Stamps
    sources: tuple[Path, ...]
    analyses: tuple[Analysis, ...] = ()
    unchecked: Sequence[Unchecked] = ()
    error: InputError | None = None
    earlier: Mapping[tuple[str, str, str | None], Analysis] = field(
        default_factory=dict
    )  # by kernel, before the save
    texts: Mapping[Path, str] = field(default_factory=dict)  # of the files that results are in

    @staticmethod
    def of(path: Path, options: Options) -> "Compiled":
        stamps = stamps_of([path])
        if not os.path.lexists(path):  # a new buffer, which is compiled once it is saved
            return Compiled(path, stamps, ())
        compiled = Compiled._built(path, options)
        texts = {}
        for file in {path, *map(_normalised, compiled.sources), *compiled.diagnostics()}:
            with suppress(InputError):
                texts[file] = text_in(file, LIMIT)
        if not texts.get(path, "unreadable").strip():
            return Compiled(path, stamps, ())
        return replace(compiled, texts=texts)

    @staticmethod
    def _built(path: Path, options: Options) -> "Compiled":
        report = open_all([path], options)[path]
        compiled = Compiled(path, report.stamps, report.sources, error=report.error)
        if report.error:
            return compiled
        try:
            analyses = tuple(analyse_all(report.kernels))
        except InputError as error:
            return replace(compiled, error=error)
        unchecked = [each for each in unchecked_in([report], analyses) if each.kind != "target"]
        return replace(compiled, analyses=analyses, unchecked=unchecked)

    def after(self, last: "Compiled | None") -> "Compiled":
        """Remember the times of the last build that worked."""
        own = {a.kernel.key: a for a in last.analyses if a.estimate} if last else {}
        return replace(self, earlier=own or (last.earlier if last else {}))

    def includes(self, path: Path) -> bool:
        return path != self.path and real_path(path) in map(real_path, self.sources)

    def _findings(self) -> Iterator[tuple[Analysis, Finding, Location]]:
        for analysis in self.analyses:
            for each in analysis.findings:
                yield (
                    analysis,
                    each,
                    each.location or _head(analysis) or Location(str(self.path), 1),
                )

    def diagnostics(self) -> dict[Path, list[types.Diagnostic]]:
        found: dict[Path, list[types.Diagnostic]] = defaultdict(list)
        error = self.error
        errors = error.diagnostics if isinstance(error, CompileError) else ()
        for each in errors:
            found[_path(each.location)].append(
                _diagnostic(each.location.line, "error", each.message)
            )
        for gap in self.unchecked:
            place = gap.location or Location(str(self.path), 1)
            path = self.path if _path(place) == real_path(self.path) else _path(place)
            severity = "warning" if gap.kind == "function" else "info"
            (text,) = descriptions.unchecked_lines([gap])
            found[path].append(_diagnostic(place.line, severity, text, rule="unchecked"))
        if error and (self.path not in found or "\n" in str(error)):
            severity = "info" if isinstance(error, NoKernelsError) else "error"
            found[self.path].append(_diagnostic(1, severity, str(error)))
        for finding, place, scope in self._distinct_findings():
            parts = finding.message, finding.cause, finding.advice, scope
            message = "\n".join(filter(None, parts))
            new = _diagnostic(place.line, finding.severity, message, finding.rule)
            if new not in found[_path(place)]:
                found[_path(place)].append(new)
        return found

    def _distinct_findings(self) -> Iterator[tuple[Finding, Location, str]]:
        """Give a fault of a Triton function's variants once, and say which of them have it."""
        variants = Counter(_function_of(analysis) for analysis in self.analyses)
        faults: dict[tuple[object, ...], list[tuple[Analysis, Finding, Location]]] = {}
        for analysis, finding, place in self._findings():
            if analysis.kernel.triton and variants[_function_of(analysis)] > 1:
                key = _function_of(analysis), finding.rule, finding.severity, place
                faults.setdefault(key, []).append((analysis, finding, place))
            else:
                yield finding, place, ""
        for (first, finding, place), *others in faults.values():
            count = len({first.kernel, *(analysis.kernel for analysis, *_ in others)})
            share = f"{count} of {variants[_function_of(first)]} variants"
            yield (
                finding,
                place,
                f"In {share}, {'such as ' if count > 1 else ''}{first.kernel.label}.",
            )

    @cached_property
    def _shown(self) -> list[tuple[Analysis, str]]:
        """Let the best configuration stand for its list, with a note on the others."""
        notes: dict[Kernel, str | None] = {}
        for table in tables_of(self.analyses):
            rows = table.configurations
            unfit = sum(bool(row.why_unfit) for row in rows)
            notes |= dict.fromkeys((row.analysis.kernel for row in rows), None)
            rank = "fastest" if rows[0].time_ns and not rows[0].why_unfit else "first"
            tail = f", of which {unfit} cannot launch" if unfit else ""
            notes[table.kernel] = f" ({rank} of {len(rows)} configurations{tail})"
        found = ((analysis, notes.get(analysis.kernel, "")) for analysis in self.analyses)
        return [(analysis, note) for analysis, note in found if note is not None]

    def lenses(self, path: Path) -> Iterator[types.CodeLens]:
        for analysis, note in self._shown:
            if (head := _head(analysis)) and _path(head) == path:
                command = types.Command(f"{_summary(analysis)}{note}", "")
                yield types.CodeLens(_lines(head.line, head.line), command)

    def hovers(self, path: Path, line: int) -> Iterator[str]:
        """Markdown, for each kernel with code from that line."""
        for analysis, _ in self._shown:
            own = [
                each
                for each in (analysis.listing.instructions if analysis.listing else ())
                if any(place.line == line and _path(place) == path for place in each.locations)
            ]
            if not own:
                continue
            mix = descriptions.instruction_mix(Counter(each.operation.unit for each in own))
            offsets = {each.offset for each in own}
            costs = (descriptions.prediction(e) for e in analysis.accesses if e.offset in offsets)
            code = [f"{each.offset:04x}  {each.operation.text}" for each in own[:_MOST_SHOWN]]
            if len(own) > _MOST_SHOWN:
                code.append(f"and {len(own) - _MOST_SHOWN:,} more")
            parts = [
                *self._time_notes(analysis, offsets, path, line),
                f"`{_summary(analysis)}`",
                f"{counted(len(own), 'instruction')}: {mix}",
                *_layout_at(analysis.kernel, path, line),
            ]
            yield "\n\n".join([*parts, *dict.fromkeys(costs), "\n".join(["````", *code, "````"])])

    def _time_notes(
        self, analysis: Analysis, offsets: set[int], path: Path, line: int
    ) -> Iterator[str]:
        if (now := analysis.estimate) is None:
            return
        earlier = self.earlier.get(analysis.kernel.key)
        if earlier and (change := time_text.change_by_edit(earlier, analysis)):
            yield f"Since the last save: {change}."
        for finding in analysis.findings:
            is_here = finding.location and (_path(finding.location), finding.location.line) == (
                path,
                line,
            )
            if is_here and not finding.is_minor and (gain := time_text.gain(finding)):
                yield f"{finding.rule}: {gain}"
        share = sum(
            share
            for offset, share in zip(now.offsets, now.shares, strict=True)
            if offset in offsets
        )
        yield f"This line takes about {percent(share)} of the time: {time_text.headline(now)}."

    def actions(
        self, path: Path, first: int, last: int
    ) -> Iterator[tuple[str, Path, str, list[types.TextEdit]]]:
        """Each title, and the file that it changes, with that file's text and the changes."""
        for analysis, finding, place in self._findings():
            if finding.remedy and _path(place) == path and first <= place.line <= last:
                with suppress(InputError):
                    edit = edit_for(analysis, finding)
                    changes = [
                        types.TextEdit(
                            _lines(at, at + 1),
                            _as_shown(new) + ("\n" if at <= edit.old.count("\n") else ""),
                        )
                        for at, _, new in edit.lines
                    ]
                    title = f"{edit.title}, if {edit.condition}" if edit.condition else edit.title
                    yield title, edit.path, _as_shown(edit.old), changes


def _function_of(analysis: Analysis) -> tuple[str, str | None]:
    kernel = analysis.kernel
    return kernel.triton.function if kernel.triton else kernel.name, kernel.arch


def _layout_at(kernel: Kernel, path: Path, line: int) -> list[str]:
    if kernel.triton is None:
        return []
    ir = IrMap(kernel)
    place = next((own for own in ir.rows_at if (_path(own), own.line) == (path, line)), None)
    row = ir.main_row(place) if place else None
    return [] if row is None else [*ir.layouts(row)][:1]


def _as_shown(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("utf-8-sig", "replace")


def _summary(analysis: Analysis) -> str:
    kernel = analysis.kernel
    facts = [
        *filter(None, [time_text.brief_time(analysis.estimate)]),
        *descriptions.resource_facts(kernel, analysis),
    ]
    facts += [str(found)] if (found := estimate(kernel, analysis, {})) else []
    return f"{kernel.label} on {kernel.arch}: {', '.join(facts)}"
