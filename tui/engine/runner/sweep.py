"""Trying every combination of a case's block sizes, defines and template arguments."""

from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import inf, prod
from typing import NamedTuple

import msgspec

from tui import __version__
from tui.engine.analysis.times import estimate_of
from tui.engine.base.errors import InputError, MissingToolError
from tui.engine.base.files import Stamps
from tui.engine.base.jobs import checkpoint, in_parallel, progress
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model import Kernel, Unchecked
from tui.engine.model.compile_errors import CompileError
from tui.engine.model.estimate import Estimate
from tui.engine.model.launch import Rank
from tui.engine.occupancy.triton_limits import excess_of
from tui.engine.project.options import Options
from tui.engine.runner.buffer_comparison import Tolerance
from tui.engine.runner.builds import why_it_cannot_launch
from tui.engine.runner.case_run import run_case
from tui.engine.runner.result import Result
from tui.engine.runner.session import Session
from tui.engine.runner.trials import Progress, Settings, Status, Trial
from tui.engine.runner.triton import sweeps as triton_sweeps
from tui.engine.spec.build_options import as_asked, options_for
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.expressions import evaluate
from tui.engine.spec.files import varied
from tui.engine.spec.launch_facts import facts_of_plan, with_values
from tui.engine.spec.plan import Plan, defines_of
from tui.engine.toolchain.recipe import recipe_for
from tui.engine.toolchain.triton.pythons import pythons_for

MOST_COMBINATIONS = 100_000
MOST_TRIALS = 10_000  # that the constraints leave
_MOST_LISTED = 20  # of those that are dropped for one reason before they are compiled


class Sweep(NamedTuple):
    trials: list[Trial]  # the best first
    resumed: int  # of them, from a sweep that was cut short or run before
    stamps: Stamps


def _combinations(case: Case, listed: Sequence[Settings]) -> Iterator[tuple[str, Settings]]:
    """`listed` are the configurations of a Triton kernel's own autotune list."""
    tune = case.tune
    axes = [("block", "", tune.block)] if tune.block else []
    axes += [
        (key, name, e) for key in ("defines", "template") for name, e in getattr(tune, key).items()
    ]
    count = prod(len(values) for _, _, values in axes) * max(len(listed), 1)
    if not (axes or listed) or not count:
        raise InputError(
            f"{case.name} has nothing to tune. Add [tune], as with block = [128, 256]."
        )
    if count > MOST_COMBINATIONS:
        raise InputError(
            f"{case.name} has {count:,} combinations, over the limit of {MOST_COMBINATIONS:,}."
        )
    own = case.template if isinstance(case.template, dict) else {}
    is_named = case.template and not case.is_of_triton
    if unknown := [name for name in tune.template if is_named and name not in own]:
        raise InputError(f"To tune {unknown[0]}, name it in template = {{ {unknown[0]} = ... }}.")
    for config, values in product(listed or [{}], product(*(values for _, _, values in axes))):
        settings: Settings = {"template": config} if config else {}
        words = [f"{name}={value}" for name, value in config.items()]
        for (key, name, _), value in zip(axes, values, strict=True):
            settings[key] = {**settings.get(key, {}), name: value} if name else value
            shown = "x".join(map(str, value)) if isinstance(value, list) else value
            words.append(f"{name or key}={shown}")
        yield " ".join(words), settings


def _with_settings(case: Case, label: str, settings: Settings) -> Case:
    template = case.template
    if "template" in settings:
        template = {**(template if isinstance(template, dict) else {}), **settings["template"]}
    if case.is_of_triton:
        case = triton_sweeps.with_constexprs(case, settings)
        template = case.template
    return msgspec.structs.replace(
        case,
        name=label,
        block=settings.get("block", case.block),
        defines={**defines_of(case), **settings.get("defines", {})},
        template=template,
    )


def _why_dropped(spec: Spec, case: Case) -> str:
    try:
        names = Plan(spec, case).constants
    except InputError as error:
        return str(error)
    for constraint in case.tune.constraints:
        try:
            is_met = evaluate(constraint, names).all()
        except InputError as error:
            if not isinstance(error.__cause__, ZeroDivisionError):
                raise
            is_met = False
        if not is_met:
            return f"It breaks the constraint {constraint}."
    return ""


def _sifted(
    spec: Spec, case: Case, listed: Sequence[Settings]
) -> tuple[dict[str, Settings], list[Trial]]:
    """The combinations to try, and rows for those that need no compiling to be dropped."""
    wanted, dropped, counts = {}, [], Counter[str]()
    for label, settings in _combinations(case, listed):
        checkpoint()
        if why := _why_dropped(spec, _with_settings(case, label, settings)):
            counts[why] += 1
            if counts[why] <= _MOST_LISTED:
                dropped.append(Trial(label, settings, "dropped", why))
        else:
            wanted[label] = settings
        if len(wanted) > MOST_TRIALS:
            raise InputError(
                f"{case.name} has over {MOST_TRIALS:,} combinations to try. Add constraints."
            )
    more = ((why, count - _MOST_LISTED) for why, count in counts.items() if count > _MOST_LISTED)
    return wanted, dropped + [Trial(f"{n:,} more", {}, "dropped", why) for why, n in more]


def _with_checks(session: Session, spec: Spec, case: Case) -> Case:
    """Give a case with no checks one: each result must be near that of the case as written."""
    case = varied(case, {"debug": {"step": False, "break_at": []}})
    if case.checks or not case.args:
        return case
    # As a list, since a table would be merged with the trial's own defines.
    defines = [f"{k}={int(e) if isinstance(e, bool) else e}" for k, e in defines_of(case).items()]
    written = {"block": case.block, "defines": defines, "template": case.template}
    if case.is_of_triton:
        written = triton_sweeps.as_written(session, spec, case)
    # Its results set the scale, or small ones would all lie within the tolerance.
    first = run_case(session, spec, varied(case, {**written, "samples": 1, "races": False}))
    checks = []
    for name, values in (first.after or Plan(spec, case).before).items():
        rtol, atol, _ = Tolerance.loose(values)
        checks.append({"buffer": name, "kernel": written, "rtol": rtol, "atol": atol})
    return varied(case, {"checks": checks})


def _progress_of(session: Session, spec: Spec, case: Case) -> Progress:
    """Named for what the results rest on. Each trial adds the files that its compiler read."""
    options = options_for(spec, case, session.options, session.gpu)
    recipe = recipe_for(spec.beside(case.source), options, installed_gpu)
    return Progress.of(
        (
            __version__,
            session.gpu,
            session.waives_time,
            recipe,
            repr(case),
            options.gpu,
            options.sizes,
            pythons_for(options.triton.python) if case.is_of_triton else None,
        )
    )


class _Built(NamedTuple):
    case: Case
    why_dropped: str = ""
    stamps: Stamps = {}
    estimate: Estimate | None = None

    @property
    def promise(self) -> float:
        return (self.estimate and self.estimate.time_ns) or inf


def _built(session: Session, spec: Spec, case: Case) -> _Built:
    """Any trouble that is not its own is left for its run to meet."""
    try:
        built = session.compiled(spec, case)
        plan = session.planned(spec, case) if case.is_of_triton else Plan(spec, case)
        if why := excess_of(built.kernel) or why_it_cannot_launch(built, plan):
            return _Built(case, f"It cannot be launched: {why}.", built.report.stamps)
        return _Built(case, estimate=_estimate(session, spec, case, built.kernel))
    except MissingToolError:
        raise
    except CompileError as error:
        return _Built(case, str(error).partition("\n")[0], error.stamps)
    except InputError:
        return _Built(case)


def _estimate(session: Session, spec: Spec, case: Case, kernel: Kernel) -> Estimate | None:
    """Sizes from the command line change only this, so a case can stay small enough to emulate."""
    sizes = session.options.sizes
    values = {name: value for name, value, *_ in reversed(sizes.arguments)} if sizes else {}
    if case.is_of_triton:
        return triton_sweeps.estimate(session, spec, with_values(case, values))
    facts = facts_of_plan(Plan(spec, with_values(case, values)), Rank.SPEC)
    return estimate_of(kernel, facts, *filter(None, [sizes]))


def _require_scalars(case: Case, options: Options) -> None:
    names = {leaf.name for leaf in case.leaves if not leaf.is_buffer}
    for name, *_ in options.sizes.arguments if options.sizes else ():
        if name not in names and not name[0].isdigit():
            raise InputError(f"--arg {name}: {case.name} has no scalar of that name.")


def tune(
    session: Session,
    spec: Spec,
    case: Case,
    is_fresh: bool = False,
    on_trial: Callable[[Sequence[Trial]], object] = lambda trials: None,
) -> Sweep:
    case = as_asked(case, session.options)
    _require_scalars(case, session.options)
    listed = triton_sweeps.autotune_list(session, spec, case) if case.is_of_triton else []
    (wanted, dropped), kept = _sifted(spec, case, listed), _progress_of(session, spec, case)
    if is_fresh:
        kept.forget()
    earlier = [each for each in kept.read().values() if each.label in wanted]
    ranked = sorted([*earlier, *dropped], key=lambda each: each.rank)
    resumed, done = len(ranked) if earlier else 0, {each.label for each in earlier}
    base = _with_checks(session, spec, case) if len(done) < len(wanted) else case
    pending = [_with_settings(base, *each) for each in wanted.items() if each[0] not in done]
    built = []
    for one in in_parallel(lambda each: _built(session, spec, each), pending):
        built.append(one)
        progress(f"Compiled {len(built):,} of {len(pending):,}")
    built.sort(key=lambda one: one.promise)  # so that a sweep that is cut short has tried the best
    for number, (each, why_dropped, stamps, estimate) in enumerate(built, len(done) + 1):
        session.stage, settings = f"{number:,} of {len(wanted):,}: ", wanted[each.name]
        if why_dropped:
            trial = Trial(each.name, settings, "dropped", why_dropped)
        else:
            result = run_case(session, spec, each)
            trial, stamps = _trial(result, settings, estimate), result.stamps
        if trial.status != "unchecked":  # as on a GPU that others have filled
            kept.add(trial, stamps)
        insort(ranked, trial, key=lambda each: each.rank)
        on_trial(ranked.copy())
    kept.drop_oldest()
    return Sweep(ranked, resumed, kept.stamps)


def _trial(result: Result, settings: Settings, estimate: Estimate | None) -> Trial:
    resources = result.kernel.resources if result.kernel else None
    status: Status = "fail" if result.outcome == "fail" else "unchecked"
    if result.outcome == "pass":
        status = "pass"
    return Trial(
        result.case.name,
        settings,
        status,
        "" if status == "pass" else result.message,
        result.time_ms,
        result.timing.spread if result.timing else None,
        resources.registers if resources else None,
        resources.spill_store_bytes if resources else None,
        result.occupancy.share if result.occupancy else None,
        *(
            (estimate.time_ns / 1e6, str(estimate.limiter), estimate.gpu)
            if estimate and estimate.time_ns
            else ()
        ),
    )


def best_of(trials: Sequence[Trial]) -> Trial | None:
    return next((trial for trial in trials if trial.status == "pass"), None)


def unchecked_trials(spec: Spec, case: Case, trials: Sequence[Trial]) -> list[Unchecked]:
    """One that is dropped is a gap only if they all are."""
    gaps = [trial for trial in trials if trial.status == "unchecked"]
    if all(trial.status == "dropped" for trial in trials):
        gaps = list(trials)
    return [
        Unchecked("case", f"{case.name} {e.label}", e.message, "", str(spec.path)) for e in gaps
    ]
