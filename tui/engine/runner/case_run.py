"""Running a case: compile, launch, check, look for races, and time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tui.engine.base.errors import InputError, MissingToolError, describe_os_error
from tui.engine.base.files import stamps_of
from tui.engine.base.units import parse_size, spelled_bytes, spelled_time
from tui.engine.base.words import counted
from tui.engine.devices.emulator import NotEmulatedError
from tui.engine.devices.gpu_choice import why_no_gpu
from tui.engine.devices.launch import Buffers, Sighting, ThreadOrder
from tui.engine.model import Unchecked
from tui.engine.model.compile_errors import CompileError
from tui.engine.occupancy.triton_limits import excess_of
from tui.engine.runner.buffer_comparison import Comparison, Tolerance, same_bits, spelled_index
from tui.engine.runner.builds import broken_budgets, why_it_cannot_launch
from tui.engine.runner.checks import Checker, is_as_rounding
from tui.engine.runner.doubts import doubt_that_counts
from tui.engine.runner.journal import LEVELS
from tui.engine.runner.launches import Failure, Launches
from tui.engine.runner.result import Result
from tui.engine.runner.session import Session
from tui.engine.runner.signatures import check_arguments
from tui.engine.runner.timer import roofs_for, timed
from tui.engine.runner.triton.launches import TritonLaunches
from tui.engine.spec.build_options import as_asked
from tui.engine.spec.cases import Case, Check, Level, Spec, Stage
from tui.engine.spec.files import varied
from tui.engine.spec.fills import unwritten
from tui.engine.spec.plan import Plan
from tui.engine.spec.sources import with_kernels_source_first

# The orders of blocks and threads that the emulator tries after the plain one.
_OTHER_ORDERS: tuple[tuple[str, ThreadOrder, str], ...] = (
    ("reverse", "reverse", "with threads and blocks in reverse order"),
    ("random", "interleaved", "with threads and blocks interleaved"),
)
_LINEAR = "with blocks in linear order"
_WAITS = (
    "Its blocks wait for those with lower indices, so it was checked in that order alone. GPUs "
    "start blocks so, but CUDA does not promise it."
)
_MOST_SAID = 3  # hazards, or failed checks, in one message
_REPEATS = 3  # on a GPU, for a case that must be deterministic
_ROUNDING = " The change is small: if it is the rounding of float atomics, widen the tolerance."
_AT = {
    "load": "The kernel is loaded",
    "upload": "The buffers are uploaded",
    "launch": "It is about to be launched",
    "download": "The buffers are downloaded",
}


def run_case(session: Session, spec: Spec, case: Case) -> Result:
    """Whatever the case does comes back as its outcome. Only a missing tool is raised."""
    run, began_s = _Run(session, Plan(spec, as_asked(case, session.options))), session.journal.now_s
    result, mark = run.result, session.journal.mark
    try:
        with session.journal.span(case.name):
            run.go()
    except MissingToolError:
        raise
    except Failure as failure:
        result.outcome, result.message, result.location = "fail", str(failure), failure.location
    except NotEmulatedError as error:
        result.location = error.location
        result.end_unchecked("skip", str(error), "Run it on a GPU, or give the case a `skip`.")
    except (InputError, MemoryError, OSError) as error:
        session.end_worker()
        if isinstance(error, CompileError) and error.diagnostics:
            result.location = error.diagnostics[0].location
        result.stamps = {**result.stamps, **getattr(error, "stamps", {})}
        reason = describe_os_error(error) if isinstance(error, OSError) else str(error)
        result.end_unchecked("error", reason or "The host is out of memory.")
    if result.outcome == "pass" and result.unchecked:
        gaps = (f"{each.reason} {each.advice}" for each in result.unchecked)
        result.outcome, result.message = "skip", " ".join([result.message, *gaps])
    result.wall_s = session.journal.now_s - began_s
    run.say("error" if result.is_bad else "info", f"{result.outcome}: {result.message}")
    result.journal = session.journal.since(mark)
    return result


def _first_few(sentences: list[str], noun: str) -> str:
    rest = len(sentences) - _MOST_SAID
    more = [f"And {counted(rest, f'more {noun}')}."] if rest > 0 else []
    return " ".join([*sentences[:_MOST_SAID], *more])


def _volatile_conflicts(launches: Launches) -> list[Sighting]:
    """They are how flags are read, and so are races only where another order changes the result."""
    return [doubt for doubt in launches.doubts if doubt.kind == "early-read"][:1]


class _Run:
    def __init__(self, session: Session, plan: Plan) -> None:
        self._session, self._plan, self._case = session, plan, plan.case
        self.result = session.blank_result(plan.spec, plan.case)
        self.result.stamps = stamps_of(plan.spec.files_of(plan.case))

    def _leave_unchecked(self, reason: str, advice: str) -> None:
        gap = Unchecked("check", self._case.name, reason, advice, str(self._plan.spec.path))
        self.result.unchecked.append(gap)

    def say(self, level: Level, text: str) -> None:
        self._session.journal.say(level, f"{self._case.name}: {text}")
        if level == "warning" and text not in self.result.notes:
            self.result.notes.append(text)
        least = self._case.debug.break_on
        if least and LEVELS.index(level) <= LEVELS.index(least):
            self._session.pause("message", text, self.result)

    def _at(self, stage: Stage, after: Buffers) -> None:
        self.result.after, debug = after, self._case.debug
        if debug.step or stage in debug.break_at:
            self._session.pause(stage, _AT[stage], self.result)

    def _prepared(self, case: Case) -> Launches:
        case = self._session.sized(self._plan.spec, case)  # Triton compiles for the values
        with self._session.journal.span("compile"):
            built = self._session.compiled(self._plan.spec, case)
        plan = self._session.planned(self._plan.spec, case)
        result, build = self.result, built.report.build
        result.stamps = {**built.report.stamps, **result.stamps}
        for flag in build.flags if build else ():
            if flag.ignored_because and flag.origin == plan.spec.path.name:
                self.say("warning", f"The flag {flag.text} is ignored, as {flag.ignored_because}.")
        # Other targets are for `every_target` to check.
        gaps = (each for each in built.report.unchecked if each.kind in ("flag", "function"))
        result.unchecked += [each for each in gaps if each not in result.unchecked]
        if case.is_of_triton:  # which is compiled for its arguments, in several configurations
            result.unchecked += (gap for gap in built.report.unchecked if gap.kind == "kernel")
            return TritonLaunches(self._session, plan, built)
        for doubt in check_arguments(built, plan.arguments) if plan.case.is_launched else ():
            self.say("warning", doubt)
        return Launches(self._session, plan, built)

    def go(self) -> None:
        case, result = self._case, self.result
        if case.skip:
            result.outcome, result.message = (
                "skip",
                "The spec skips it." if case.skip is True else case.skip,
            )
            return
        launches = self._prepared(case)
        self._plan = plan = launches.plan
        self._checker = Checker(plan, self._run_other)
        result.kernel, result.occupancy = launches.built.kernel, launches.built.occupancy(plan)
        if broken := [*broken_budgets(launches.built, plan), *self._memory_budgets()]:
            raise Failure(" ".join(broken))
        if not case.is_launched:
            result.message = "It is within its budgets. Nothing was launched."
            return
        if why := excess_of(result.kernel) or why_it_cannot_launch(launches.built, plan):
            raise InputError(f"It cannot be launched on {result.kernel.arch}: {why}.")
        result.shape, result.before = plan.shape, plan.before
        result.flops, result.bytes = plan.amount(case.flops), plan.amount(case.bytes)
        self.say(
            "info",
            f"{result.kernel.name} on {result.device}, grid {plan.shape.grid}, block {plan.block}",
        )
        for each in plan.arguments:
            self.say(
                "debug",
                f"{each.name}: {each.binding}, {each.values.dtype} {list(each.values.shape)}",
            )
        after = self._checked_launch(launches)
        if case.name in plan.spec.with_inert_checks:
            reason = "Its expected_outputs are not compared, here or by gpumkat."
            self._leave_unchecked(reason, "Write them as assertions.")
        result.message = (
            f"{counted(len(case.checks), 'check')} passed."
            if case.checks
            else "It ran, with no checks."
        )
        if not self._session.gpu:
            self._note_what_needs_a_gpu()
        elif self._session.is_timed:
            self._time(launches, after)

    def _checked_launch(self, launches: Launches) -> Buffers:
        """A hazard fails the case, however the launch then ends."""
        effects = []
        try:
            after = self._judged_launch(launches)
        except (Failure, InputError) as error:
            if not launches.has_hazards:
                raise
            effects = [str(error)] if isinstance(error, Failure) else []
        finally:
            self.result.hazards = launches.hazards
            for warning in (found for found in launches.hazards if found.severity == "warning"):
                self.say("warning", warning.message)
        if errors := [found for found in launches.hazards if found.severity == "error"]:
            said = _first_few([found.message for found in errors], "hazard")
            raise Failure(" ".join([said, *effects]), errors[0].location)
        return after

    def _judged_launch(self, launches: Launches) -> Buffers:
        try:
            try:
                after = launches.run(self._case.order, at=self._at)
            finally:
                self.result.printed = launches.printed
            if launches.seconds * 1000 > self._case.debug.long_launch_ms and self._session.gpu:
                self.say("warning", f"The launch was long: {launches.seconds:.3g} s.")
            with self._session.journal.span("check"):
                self._judge(launches, after)
        except Failure as failure:
            if launches.undefined:
                doubt = f"The emulator cannot judge this. {launches.undefined} Here: {failure}"
                raise NotEmulatedError(doubt) from failure
            raise
        if launches.undefined:
            advice = "Write the cast out, or run it on a GPU."
            self._leave_unchecked(launches.undefined, advice)
        return after

    def _memory_budgets(self) -> Iterator[str]:
        case, limit = self._case, self._case.imitate.memory
        used = self.result.buffer_bytes = sum(each.nbytes for each in self._plan.before.values())
        for most, what in (
            (case.max_memory_mb and case.max_memory_mb * 2**20, "its budget"),
            (
                parse_size(limit) if isinstance(limit, str) else limit,
                "the imitated GPU's",
            ),
        ):
            if most and used > most:
                yield f"Its buffers take {spelled_bytes(used)}, over {what} {spelled_bytes(most)}."

    def _run_other(self, check: Check) -> Buffers:
        own = (
            {"kernel": check.kernel} if isinstance(check.kernel, str) else dict(check.kernel or {})
        )
        plain: dict[str, object] = {"template": []} if "kernel" in own else {}
        case = varied(self._case, {**plain, "checks": [], "order": "linear", **own})
        case = with_kernels_source_first(case, self._plan.spec.path.parent)
        try:
            return self._prepared(case).run()
        except Failure as failure:
            raise InputError(f"The reference, {case.kernel}, failed: {failure}") from failure

    def _judge(self, launches: Launches, after: Buffers) -> None:
        self._atomic_order = launches.atomic_order
        compared = (each for _, each in self._checker.comparisons(after))
        self.result.comparisons = {each.label: each for each in compared if each.label in after}
        complaints, limit_s = self._checker.complaints(after), launches.limit_for_more_s
        if not launches.has_hazards:
            is_wrong = partial(self._is_worse, launches, after, bool(complaints))
            launches.add_hazards([*filter(None, [doubt_that_counts(launches, after, is_wrong)])])
        if not launches.has_hazards:
            complaints = [*self._never_written(launches, after), *complaints]
            if race := next(self._races(launches, after, bool(complaints), limit_s), ""):
                complaints = [race, *complaints[:1]]
        if complaints:
            raise Failure(
                _first_few(complaints[:1] if launches.has_hazards else complaints, "failed check")
            )

    def _is_worse(
        self, launches: Launches, after: Buffers, has_failed: bool, other: Buffers
    ) -> bool:
        """Only the order of atomics can fairly change a buffer that the checks leave out."""
        pins_values = self._checker.pins_values
        if pins_values and not has_failed and self._checker.complaints(other):
            return True
        may_differ = pins_values and launches.atomic_order != self._atomic_order
        return not may_differ and bool(self._checker.difference(after, other, False))

    def _never_written(self, launches: Launches, after: Buffers) -> Iterator[str]:
        """A value may happen to be the one that an output starts as, but not in two launches."""
        plan = self._plan
        left = {name: same_bits(after[name], plan.before[name]) for name in plan.outputs}
        if not any(each.any() for each in left.values()):
            return
        second = {name: unwritten(after[name].dtype, after[name].shape, 1) for name in left}
        again = launches.run(
            arguments=[e._replace(values=second.get(e.name, e.values)) for e in plan.arguments]
        )
        for name, is_left in left.items():
            if (places := np.flatnonzero(is_left & same_bits(again[name], second[name]))).size:
                first = name + spelled_index(places[0], is_left.shape)
                yield (
                    f"{places.size:,} of the {is_left.size:,} elements of `{name}` were never "
                    f"written, the first being {first}. If that is meant, give it a fill."
                )

    def _other_runs(self, launches: Launches, limit_s: float) -> Iterator[tuple[str, Buffers]]:
        case = self._case
        if case.order != "linear":
            yield _LINEAR, launches.run()
        if self._session.gpu:
            for _ in range(_REPEATS * case.deterministic):
                yield "when it is launched again", launches.run(case.order)
            return
        waits_for_blocks = False
        for blocks, threads, how in _OTHER_ORDERS if case.races or case.deterministic else ():
            try:
                try:
                    other = launches.run("linear" if waits_for_blocks else blocks, threads, limit_s)
                except Failure as failure:
                    if waits_for_blocks or not failure.is_timeout:
                        raise
                    other, waits_for_blocks = launches.run("linear", threads, limit_s), True
                    self.say("warning", _WAITS)
            except Failure as failure:
                raise Failure(f"A race: only {how}. {failure}", failure.location) from failure
            if launches.has_hazards:
                return
            yield how, other

    def _races(
        self, launches: Launches, after: Buffers, has_failed: bool, limit_s: float
    ) -> Iterator[str]:
        """Launches that all pass their checks agree well enough, however they differ."""
        difference = partial(self._checker.difference, after)
        for how, other in self._other_runs(launches, limit_s):
            if all(same_bits(after[name], other[name]).all() for name in after):
                continue
            complaints = self._checker.complaints(other)
            hint = _ROUNDING if complaints and is_as_rounding(after, other) else ""
            start = f"{'The' if hint else 'A race: the'} result changes {how}."
            if not hint and self._is_worse(launches, after, False, other):
                launches.add_hazards(_volatile_conflicts(launches))
            if (has_failed or complaints) and (found := difference(other, True)):
                yield f"{start} {found}.{hint}"
            elif complaints and not has_failed:
                yield f"It passes, but fails {how}. {complaints[0]}{hint}"
            elif (found := difference(other, False)) and (self._session.gpu or how == _LINEAR):
                yield f"{start} {found}."
            elif found and not (self._checker.pins_values or launches.has_hazards):
                self.say(
                    "warning", f"The order of its atomics shows in the result: {how}, {found}."
                )
            if self._case.deterministic:
                name = next(e for e in after if not same_bits(after[e], other[e]).all())
                place = int(np.argmin(same_bits(after[name], other[name])))
                found = Comparison(name, after[name], other[name], Tolerance()).element(
                    place, "and then"
                )
                yield f"It is not deterministic: {how}, {found}."

    def _time(self, launches: Launches, after: Buffers) -> None:
        result, session, plan = self.result, self._session, self._plan
        if (
            any(each.kernel is not None for each in self._case.checks)
            or self._case.order != "linear"
        ):
            launches.run(self._case.order)  # the worker was left with another
        changed = [
            name for name, each in after.items() if not same_bits(each, plan.before[name]).all()
        ]
        result.timing = timed(launches, [name for name in changed if name not in plan.outputs])
        result.roofs = roofs_for(result.device_name) if result.placed else None
        if result.timing.is_near_floor:
            floor = f"an empty kernel takes {spelled_time(result.timing.floor_s or 0)}"
            self.say("warning", f"Its time is near the floor: {floor}. Give it more work.")
        if any(leaf.gpu_value is not None for leaf in plan.case.leaves):
            self.say("warning", "It ran without its gpu_value, whose buffers are too large here.")
        if session.use and session.use.is_busy:
            self.say("warning", f"The GPU was {session.use}, which may have slowed it.")
        if limits := dict.fromkeys(name for each in result.timing.readings for name in each.limits):
            self.say("warning", f"Its clock was held back by {', '.join(limits)}.")
        self.say("info", f"median {result.time_ms:.4g} ms of {len(result.timing.seconds)} launches")
        if (most := self._case.max_time_ms) and (result.time_ms or 0) > most:
            raise Failure(f"It takes {result.time_ms:.4g} ms, over its budget of {most:g} ms.")

    def _note_what_needs_a_gpu(self) -> None:
        case, imitate = self._case, self._case.imitate
        if case.max_time_ms and not self._session.waives_time:
            advice = "Run it on a GPU, or waive time limits with --device emulator."
            self._leave_unchecked(f"Its time limit needs a GPU. {why_no_gpu()}", advice)
        elif case.max_time_ms and not (case.checks or case.has_budgets or case.deterministic):
            self.result.outcome = "skip"
            self.result.message = "Its only check is of time, which the emulator does not measure."
        elif case.max_time_ms:
            self.say("warning", "Its time limit was not checked, as the emulator measures no time.")
        if imitate.sms or imitate.blocks_per_sm or imitate.clock or imitate.bandwidth:
            self.say(
                "warning", "The imitated GPU's speed needs a real one. Only its memory holds here."
            )
