"""Compiling an edited copy of a source, and running it beside the original."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.times import machine_for, times_of
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, normalised, working_folder
from tui.engine.base.units import spelled_time
from tui.engine.base.words import capitalised
from tui.engine.cpp.names import name_key
from tui.engine.fixing.edits import Edit, edits_for
from tui.engine.model import Analysis, Finding, Report
from tui.engine.model.compile_errors import CompileError
from tui.engine.model.estimate import Estimate
from tui.engine.occupancy.of_kernel import estimate
from tui.engine.project.options import FlagLayer, Options
from tui.engine.readers.formats import read_built
from tui.engine.runner.case_run import run_case
from tui.engine.runner.checks import is_as_rounding
from tui.engine.runner.result import Result
from tui.engine.runner.session import Session
from tui.engine.spec.build_options import kernel_name
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import varied
from tui.engine.toolchain.flags import FOLDERS, PRE_INCLUDE, Setting
from tui.engine.toolchain.nvcc_flags import parse_flags
from tui.engine.toolchain.recipe import COMMAND_LINE

TIME = "Time"  # the label of the fact that leads
_CLEARLY_SLOWER = 1.2  # the model orders versions that are so far apart


class _Copy:
    """The source and the user's headers, laid out as they are, with the edit made."""

    def __init__(self, report: Report, analysis: Analysis, edit: Edit) -> None:
        self._scratch, kernel, build = Scratch(), analysis.kernel, report.build
        assert build
        used = [flag for flag in build.flags if not flag.ignored_because]
        # Each keeps its rank: a spec's flags hold over the project's, but not the command line's.
        typed = tuple(flag.text for flag in used if flag.origin == COMMAND_LINE)
        others = tuple(flag.text for flag in used if flag.origin != COMMAND_LINE)
        if build.virtual_arch:
            others += (f"-gencode=arch={build.virtual_arch},code={build.arch}",)
        templates = (kernel.name,) if "<" in kernel.name else ()
        arch = None if build.virtual_arch else kernel.arch
        layer = FlagLayer(others, "the build", working_folder())
        self.original = Options(arch, typed, templates, layers=(layer,))
        for path in report.sources:
            self.of(path).parent.mkdir(parents=True, exist_ok=True)
            self.of(path).write_bytes(
                edit.content if path.samefile(edit.path) else path.read_bytes()
            )
        # The copy's folders come before a spec's own, which hold the unedited headers.
        folders = (
            each.text for each in parse_flags(others, "", working_folder()) if each.name in FOLDERS
        )
        flags, layer = self._moved([*typed, *folders]), layer._replace(words=self._moved(others))
        self.options = replace(self.original, flags=flags, layers=(layer,))
        self.source = self.of(normalised(report.path.absolute()))

    def of(self, path: Path) -> Path:
        return self._scratch.path / os.path.relpath(path, "/")

    def _moved(self, flags: Sequence[str]) -> tuple[str, ...]:
        def moved(setting: Setting) -> Setting:
            is_path = setting.name in (*FOLDERS, PRE_INCLUDE)
            copy = self.of(Path(setting.value or "")) if is_path else None
            return replace(setting, value=str(copy)) if copy and copy.exists() else setting

        return tuple(moved(setting).text for setting in parse_flags(flags, "", working_folder()))


class Reason(Enum):
    """Why a fix does not help. Each value is its wording."""

    DOES_NOT_COMPILE = "it does not compile ({})"
    KERNEL_GONE = "{} is not in the new build"
    STILL_FOUND = "{} is still found"
    NEW_WARNING = "it adds a warning, {}"
    UNCHECKED = "{} could not be checked"
    CASE_FAILS = "{} no longer passes"
    OUTPUT_CHANGES = "it changes the output"
    SLOWER = "it is slower"
    MODELLED_SLOWER = "it is slower, as modelled"
    NO_FASTER = "it is no faster, within the spread of the times"


class Objection(NamedTuple):
    reason: Reason
    subject: str = ""  # the rule, kernel, case or compiler error

    def __str__(self) -> str:
        return self.reason.value.format(self.subject)


@dataclass(frozen=True)
class Trial:
    edit: Edit
    objections: Sequence[Objection]
    facts: Sequence[tuple[str, str]]  # labels and their texts
    runnable: tuple[Spec, Case, _Copy] | None = None  # what could compare the outputs, and has not

    @property
    def verdict(self) -> str:
        if self.objections:
            return f"It does not help: {'; '.join(map(str, self.objections))}."
        return (
            f"It helps, provided that {self.edit.condition}."
            if self.edit.condition
            else "It helps."
        )


def try_remedy(
    report: Report, analysis: Analysis, finding: Finding, specs: Sequence[Spec] = ()
) -> Trial:
    """Compile the change, and run nothing."""
    edits, kernel = edits_for(analysis, finding), analysis.kernel
    if report.kind != "source":
        raise InputError(f"Trying a fix needs a compile. Open the source of {report.path.name}.")
    # Where each branch of an #if has an edit, the compiler tells which is live: the others change
    # nothing.
    for edit in edits:
        try:
            copy = _Copy(report, analysis, edit)
            kernels = read_built(copy.source, copy.options).kernels
        except OSError as error:
            raise InputError(f"The source could not be copied: {error.strerror}.") from error
        except CompileError as error:
            why = error.diagnostics[0].message if error.diagnostics else str(error)
            return Trial(edit, [Objection(Reason.DOES_NOT_COMPILE, why)], [])
        changed = next((built for built in kernels if built.name == kernel.name), None)
        if changed is None:
            return Trial(edit, [Objection(Reason.KERNEL_GONE, kernel.name)], [])
        if not edits[1:] or changed.resources != kernel.resources:
            break
    else:
        raise InputError(f"The change has no effect in any branch of the #if in {edit.path.name}.")
    changed = replace(
        changed,
        launch=kernel.launch,
        other_launches=kernel.other_launches,
        partial_launch=kernel.partial_launch,
        gpu=kernel.gpu,
        ignored_rules=kernel.ignored_rules,
    )
    (after,) = analyse_all([changed])
    old, new = _modelled(analysis, after)
    objections = list(_objections(analysis, after, finding))
    if (
        old
        and new
        and new.modelled_ns > old.modelled_ns * _CLEARLY_SLOWER
        and not finding.is_of_correctness
    ):
        objections.append(Objection(Reason.MODELLED_SLOWER))
    facts = list(_facts(analysis, after))
    if new and (change := time_text.time_change(old, new, is_same_launch=True)):
        facts.insert(
            0, (TIME, f"{capitalised(change.removeprefix('time '))}, as modelled on {new.gpu}.")
        )
    own = (
        (spec, case) for spec in specs for case in spec.cases if _runs(spec, case, report, analysis)
    )
    if chosen := next(own, None):
        return Trial(edit, objections, facts, (*chosen, copy))
    facts.append(("Output", "Not compared: no spec launches this kernel. Tab 6 drafts one."))
    return Trial(edit, objections, facts)


def _modelled(before: Analysis, after: Analysis) -> tuple[Estimate | None, Estimate | None]:
    """Model both from their code, on the first one's GPU: the changed one has no profile."""
    if not before.kernel.launches:
        return before.estimate, after.estimate
    machine = machine_for(before.kernel)[0]
    bare = replace(before.kernel, launches=None, executed=None, profiled_code=None)
    sides = times_of(bare, before.listing), times_of(after.kernel, after.listing)
    old, new = (times.estimate_on(machine) if machine else None for times in sides)
    return old, new


def with_outputs_compared(trial: Trial) -> Trial:
    """Runs the spec on both versions, so the user must have agreed to that."""
    if trial.runnable is None:
        return trial
    old, new = _both(*trial.runnable)
    is_timed = old.timing and new.timing
    kept = (o for o in trial.objections if not (is_timed and o.reason is Reason.MODELLED_SLOWER))
    objections = [*kept, *_run_objections(old, new)]
    return Trial(trial.edit, objections, [*trial.facts, *_run_facts(old, new)])


def _runs(spec: Spec, case: Case, report: Report, analysis: Analysis) -> bool:
    is_same = name_key(kernel_name(case)) == name_key(analysis.kernel.name)
    is_run = case.is_launched and not case.skip
    return is_same and is_run and spec.beside(case.source).resolve() == report.path.resolve()


def _objections(before: Analysis, after: Analysis, finding: Finding) -> Iterator[Objection]:
    def tally(analysis: Analysis) -> Counter[tuple[str, int | None]]:
        own = (each for each in analysis.findings if each.origin == "gpulens")
        return Counter((e.rule, e.location.line if e.location else None) for e in own)

    line = finding.location.line if finding.location else None
    old, new = tally(before), tally(after)
    if finding.is_of_kernel:
        is_left = any(rule == finding.rule for rule, _ in new)
    elif finding.rule == "bank-conflict" and _is_cheaper(before, after):
        is_left = False  # a layout that keeps vectors aligned may only lessen the conflict
    else:
        is_left = new[finding.rule, line] >= old[finding.rule, line]
    if is_left:
        yield Objection(Reason.STILL_FOUND, finding.rule)
    counts = [
        Counter(e.rule for e in each.findings if e.severity == "warning")
        for each in (before, after)
    ]
    # Spilling is the price of being able to launch at all.
    price = {"register-spill"} if finding.rule == "cannot-launch" else set()
    yield from (
        Objection(Reason.NEW_WARNING, rule) for rule in counts[1] - counts[0] if rule not in price
    )
    yield from (
        Objection(Reason.UNCHECKED, item.name) for item in after.unchecked if item.kind == "rule"
    )


def _is_cheaper(before: Analysis, after: Analysis) -> bool:
    """Compare the wavefronts of all shared accesses. One that is no longer predicted is no gain."""
    old, new = (
        [site.predicted for site in analysis.accesses if site.space == "shared"]
        for analysis in (before, after)
    )
    is_known = new.count(None) <= old.count(None)
    return is_known and sum(filter(None, new)) < sum(filter(None, old))


def _facts(before: Analysis, after: Analysis) -> Iterator[tuple[str, str]]:
    yield (
        "Change",
        ", ".join(descriptions.changes(before, after)) or "None in resources or findings.",
    )
    yield "Then", ", ".join(descriptions.resource_facts(after.kernel, after))
    shares = [found.brief for e in (before, after) if (found := estimate(e.kernel, e, {}))]
    if len(set(shares)) > 1:
        yield "Fits", f"occupancy {' -> '.join(shares)}"
    worst = [
        max((e.predicted or 0 for e in each.accesses if e.space == "shared"), default=0)
        for each in (before, after)
    ]
    if worst[0] != worst[1]:
        unit = "LDS cycles" if after.kernel.vendor == "amd" else "wavefronts"
        yield "Banks", f"at worst {worst[0]:.3g} -> {worst[1]:.3g} {unit} per request, predicted"


def _both(spec: Spec, case: Case, copy: _Copy) -> tuple[Result, Result]:
    plain = {"debug": {"step": False, "break_at": []}}
    with Session(None, copy.original) as session:
        old = run_case(session, spec, varied(case, plain))
    with Session(None, copy.options) as session:
        return old, run_case(session, spec, varied(case, {**plain, "source": str(copy.source)}))


def _run_facts(old: Result, new: Result) -> Iterator[tuple[str, str]]:
    where = f"{old.spec.path.name}, on {old.device_name or 'the emulator'}"
    if not (old.after and new.after):
        yield "Output", f"Not compared ({where}): {(new if old.after else old).message}"
        return
    changed = [
        name for name, each in new.after.items() if each.tobytes() != old.after[name].tobytes()
    ]
    with np.errstate(all="ignore"):
        apart = (
            np.abs(new.after[e].astype(float) - old.after[e].astype(float)).max() for e in changed
        )
        parts = [
            f"`{name}` differs by up to {most:.3g}"
            for name, most in zip(changed, apart, strict=True)
        ]
    yield "Output", f"{', '.join(parts) or 'The same, to the bit'} ({where}). {new.message}"
    if old.timing and new.timing and old.timing.median_s:
        before, after = old.timing.median_s, new.timing.median_s
        yield (
            "Timed",
            f"{spelled_time(before)} -> {spelled_time(after)} ({after / before - 1:+.1%})",
        )
    else:
        yield "Timed", "Not measured: timing needs a GPU."


def _run_objections(old: Result, new: Result) -> Iterator[Objection]:
    if new.is_bad and not old.is_bad:
        yield Objection(Reason.CASE_FAILS, new.case.name or "the case")
    elif old.after and new.after and not is_as_rounding(old.after, new.after):
        yield Objection(Reason.OUTPUT_CHANGES)
    elif old.timing and new.timing:
        noise = max(old.timing.spread or 0, new.timing.spread or 0)
        if new.timing.median_s >= old.timing.median_s * (1 - noise):
            is_slower = new.timing.median_s > old.timing.median_s * (1 + noise)
            yield Objection(Reason.SLOWER if is_slower else Reason.NO_FASTER)
