"""Trying every combination of a case's block sizes, defines and template arguments."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import inf, prod
from pathlib import Path
from typing import Any, Literal

import msgspec
from platformdirs import user_state_path

from tui import __version__
from tui.engine.errors import InputError, MissingToolError
from tui.engine.files import stamp_of, write_atomically
from tui.engine.jobs import in_parallel, progress
from tui.engine.runner.comparing import Tolerance
from tui.engine.runner.compiling import options_for, why_it_cannot_launch
from tui.engine.runner.expressions import evaluate
from tui.engine.runner.planning import Plan, defines_of
from tui.engine.runner.running import run_case
from tui.engine.runner.session import Session
from tui.engine.runner.spec import Case, Spec
from tui.engine.runner.spec_files import varied
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import recipe_for

VERSION = 1
MOST_TRIALS = 10_000
_MOST_KEPT = 200  # sweeps that can be resumed
_UNPAUSED = {"debug": {"step": False, "break_at": []}}
Status = Literal["pass", "unchecked", "fail", "dropped"]
Settings = dict[str, Any]


class Trial(msgspec.Struct, frozen=True):
    label: str
    settings: Settings
    status: Status
    message: str = ""
    time_ms: float | None = None
    spread: float | None = None
    registers: int | None = None
    spill_bytes: int | None = None
    occupancy: float | None = None

    @property
    def rank(self) -> tuple[int, float, int, float, int]:
        """With no times: fewest spills, then most occupancy, then fewest registers."""
        state = ("pass", "unchecked", "fail", "dropped").index(self.status)
        time = inf if self.time_ms is None else self.time_ms
        return state, time, self.spill_bytes or 0, -(self.occupancy or 0), self.registers or 0


class _Progress(msgspec.Struct):
    version: int
    trials: list[Trial]


def _combinations(case: Case) -> Iterator[tuple[str, Settings]]:
    tune = case.tune
    axes = [("block", "", tune.block)] * bool(tune.block)
    axes += [
        (key, name, e) for key in ("defines", "template") for name, e in getattr(tune, key).items()
    ]
    if not axes or not (count := prod(len(values) for _, _, values in axes)):
        raise InputError(
            f"{case.name} has nothing to tune. Add [tune], as with block = [128, 256]."
        )
    if count > MOST_TRIALS:
        raise InputError(
            f"{case.name} has {count:,} combinations, over the limit of {MOST_TRIALS:,}."
        )
    own = case.template if isinstance(case.template, dict) else {}
    if unknown := [name for name in tune.template if case.template and name not in own]:
        raise InputError(f"To tune {unknown[0]}, name it in template = {{ {unknown[0]} = ... }}.")
    for values in product(*(values for _, _, values in axes)):
        settings: Settings = {}
        words = []
        for (key, name, _), value in zip(axes, values, strict=True):
            settings[key] = {**settings.get(key, {}), name: value} if name else value
            shown = "x".join(map(str, value)) if isinstance(value, list) else value
            words.append(f"{name or key}={shown}")
        yield " ".join(words), settings


def _with_checks(session: Session, spec: Spec, case: Case) -> Case:
    """With none of its own, each result must be near that of the case as it is written."""
    case = msgspec.structs.replace(case, defines=defines_of(case))
    if case.checks or not case.args:
        return case
    # As a list, since a table would be merged with the trial's own defines.
    defines = [f"{k}={int(e) if isinstance(e, bool) else e}" for k, e in defines_of(case).items()]
    written = {"block": case.block, "defines": defines, "template": case.template}
    # Its results set the scale, or small ones would all lie within the tolerance.
    first = run_case(session, spec, varied(case, {"samples": 1, "races": False, **_UNPAUSED}))
    checks = []
    for name, values in (first.after or Plan(spec, case).before).items():
        rtol, atol, _ = Tolerance.loose(values)
        checks.append({"buffer": name, "kernel": written, "rtol": rtol, "atol": atol})
    return varied(case, {"checks": checks})


def _progress_file(session: Session, spec: Spec, case: Case) -> Path:
    """Named for all that the results rest on, so that a change to any starts afresh."""
    options, source = (
        options_for(spec, case, session.options, session.gpu),
        spec.beside(case.source),
    )
    names = [
        e
        for e in (*(a.fill for a in case.args or ()), *(c.file for c in case.checks))
        if isinstance(e, str)
    ]
    stamps = Unit(recipe := recipe_for(source, options)).stamps
    facts = (
        *(__version__, session.gpu, recipe, msgspec.json.encode(case), sorted(stamps.items())),
        [stamp_of(spec.beside(each[:200])) for each in names],
    )
    key = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    return user_state_path("gpulens") / "tuning" / f"{key}.json"


def _earlier(path: Path) -> list[Trial]:
    with suppress(OSError, msgspec.DecodeError):
        stored = msgspec.json.decode(path.read_bytes(), type=_Progress)
        return stored.trials if stored.version == VERSION else []
    return []


def tune(
    session: Session,
    spec: Spec,
    case: Case,
    is_fresh: bool = False,
    on_trial: Callable[[Sequence[Trial]], object] = lambda trials: None,
) -> tuple[list[Trial], int]:
    """The best first, and how many were taken from a sweep that was cut short or run before."""
    path, wanted = _progress_file(session, spec, case), dict(_combinations(case))
    done = {
        each.label: each for each in ([] if is_fresh else _earlier(path)) if each.label in wanted
    }
    resumed, pending = len(done), [each for each in wanted.items() if each[0] not in done]
    base = _with_checks(session, spec, case) if pending else case

    def prepare(combination: tuple[str, Settings]) -> Case | Trial:
        label, settings = combination
        own = varied(base, {**settings, "name": label, **_UNPAUSED})
        try:
            names = Plan(spec, own).constants
        except InputError as error:
            return Trial(label, settings, "dropped", str(error))
        if broken := next((e for e in case.tune.constraints if not evaluate(e, names).all()), None):
            return Trial(label, settings, "dropped", f"It breaks the constraint {broken}.")
        try:
            why = why_it_cannot_launch(session.compiled(spec, own), Plan(spec, own))
        except MissingToolError:
            raise
        except InputError as error:
            return Trial(label, settings, "dropped", str(error).partition("\n")[0])
        return Trial(label, settings, "dropped", f"It cannot be launched: {why}.") if why else own

    prepared = []
    for each in in_parallel(prepare, pending):
        prepared.append(each)
        progress(f"Compiled {len(prepared):,} of {len(pending):,}")
    for (label, settings), each in zip(pending, prepared, strict=True):
        session.stage = f"{len(done) + 1:,} of {len(wanted):,}: "
        done[label] = each if isinstance(each, Trial) else _tried(session, spec, each, settings)
        with suppress(OSError):  # a read-only home costs only the resuming
            write_atomically(path, msgspec.json.encode(_Progress(VERSION, [*done.values()])))
        on_trial(sorted(done.values(), key=lambda trial: trial.rank))
    with suppress(OSError):
        for old in sorted(path.parent.glob("*.json"), key=lambda e: stamp_of(e) or (0, 0))[
            :-_MOST_KEPT
        ]:
            old.unlink()
    return sorted(done.values(), key=lambda trial: trial.rank), resumed


def _tried(session: Session, spec: Spec, case: Case, settings: Settings) -> Trial:
    result = run_case(session, spec, case)
    resources = result.kernel.resources if result.kernel else None
    status: Status = (
        "fail" if result.is_bad else "unchecked" if result.outcome == "skip" else "pass"
    )
    return Trial(
        case.name,
        settings,
        status,
        "" if status == "pass" else result.message,
        result.time_ms,
        result.timing.spread if result.timing else None,
        resources.registers if resources else None,
        resources.spill_store_bytes if resources else None,
        result.occupancy.share if result.occupancy else None,
    )
