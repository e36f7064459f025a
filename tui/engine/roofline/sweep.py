"""Following a plan: timing its steps in a worker, and keeping the best of each."""

import platform
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from tui.engine.base.words import counted
from tui.engine.base.worker import Worker
from tui.engine.devices.ranks import own_rank
from tui.engine.model.roofline import (
    DRAM,
    ELEMENT_BYTES,
    PATTERNS,
    Case,
    Ceiling,
    Point,
    Roofline,
    Update,
)
from tui.engine.roofline import phrases, timer
from tui.engine.roofline.plan import Plan, Step

_SLOWEST_OPTIONAL_S = 0.1  # for one trial


def begun(device: str, kind: str, address: str) -> Roofline:
    rank = own_rank()
    return Roofline(
        device,
        kind,
        "measured",
        host=platform.node(),
        address=address,
        rank=rank.number if rank else None,
        ranks=rank.total if rank else None,
        time=datetime.now(UTC).isoformat(timespec="milliseconds"),
        is_complete=False,
    )


def ceilings_of(points: Iterable[Point], by_threads: bool) -> tuple[Ceiling, ...]:
    """Take for each ceiling the highest median among the points that measure it."""
    best: dict[object, Ceiling] = {}
    for point in points:
        case = point.case
        candidates = []
        if case.precision and point.flops_a_trial:
            candidates.append(Ceiling("compute", case.precision, point.gflops))
        if case.level:
            candidates.append(Ceiling("memory", case.level, point.gbytes, case.pattern))
        for each in candidates:
            key = (each.kind, each.name, each.pattern, by_threads and case.threads)
            if key not in best or each.value > best[key].value:
                best[key] = replace(
                    each,
                    spread=point.spread,
                    threads=case.threads or None,
                    blocks=case.blocks,
                    working_set=case.working_set or None,
                    method=case.method,
                    clock_mhz=point.clock_mhz,
                    flags=point.flags,
                )

    def place(ceiling: Ceiling) -> tuple[int, str, int]:
        """Sort by team, kind and pattern. Ties stay as measured: the nearest level first."""
        team = -(ceiling.threads or 0) if by_threads else 0
        return team, ceiling.kind, PATTERNS.index(ceiling.pattern or "read")

    return tuple(sorted(best.values(), key=place))


class _Forecast:
    """How long steps will take, from the roofs so far and from how long others took."""

    def __init__(self, is_gpu: bool) -> None:
        self._is_gpu = is_gpu
        self._expected_s = self._taken_s = 1.0
        self._rates: dict[str | None, float] = {}

    def learn(self, step: Step, point: Point, taken_s: float) -> None:
        case = point.case
        if case.level == DRAM:
            self._rates[DRAM] = point.gbytes * 1e9
        if case.precision and case.precision not in self._rates:  # its peak comes first
            self._rates[case.precision] = point.gflops * 1e9
        self._expected_s += self._bare_s(step)
        self._taken_s += min(taken_s, 3 * self._bare_s(step))  # touching new pages happens once

    def trial_s(self, case: Case) -> float:
        moved = case.working_set * (2 if case.pattern == "update" else 1)
        flops = case.working_set / ELEMENT_BYTES.get(case.precision or "", 8) * case.operations
        return max(
            moved / self._rates.get(DRAM, 2e10), flops / self._rates.get(case.precision, 1e11)
        )

    def _bare_s(self, step: Step) -> float:
        waking_s = 0.004 if self._is_gpu else 0.003 + 0.0007 * step.case.threads
        return max(step.sample_s * 1.4 * (step.samples + 2), 7 * self.trial_s(step.case)) + waking_s

    def seconds(self, steps: Iterable[Step]) -> float:
        return sum(map(self._bare_s, steps)) * self._taken_s / self._expected_s

    def is_worthwhile(self, step: Step) -> bool:
        is_slow = self.trial_s(step.case) > _SLOWEST_OPTIONAL_S and step.case.level is None
        return not (step.is_optional and is_slow)


def follow(plan: Plan, bench: Worker[Any], result: Roofline, began: float) -> Iterator[Update]:
    """Time the plan's steps. `began` is when the user asked, by the monotonic clock."""
    result = replace(result, caches=plan.caches, notes=result.notes + plan.notes)
    points: dict[Case, Point] = {}
    failures: dict[Case, str] = {}
    forecast, missed = _Forecast(result.kind == "gpu"), set()
    for number, step in enumerate(plan.steps):
        started = time.monotonic()
        room_s = began + plan.budget_s - started
        if step.case in failures or not forecast.is_worthwhile(step):
            continue
        if step.is_optional and forecast.seconds([step]) > room_s:
            missed.add(step.case)
            continue
        ahead = [*filter(forecast.is_worthwhile, plan.steps[number:])]
        needed_s = forecast.seconds(each for each in ahead if not each.is_optional)
        left_s = max(min(forecast.seconds(ahead), room_s), needed_s, 1)
        yield Update(result, f"{left_s:.0f} s left: {phrases.about_case(step.case)}")
        started = time.monotonic()
        try:
            point = bench.call(timer.measure, step.case, step.sample_s, step.samples)
        except timer.WrongOutputError as error:
            failures[step.case] = f"{phrases.about_case(step.case)} is left out: {error}."
            points.pop(step.case, None)
        else:
            forecast.learn(step, point, time.monotonic() - started)
            points[step.case] = min(points.get(step.case, point), point, key=lambda p: p.trial_s)
        result = replace(
            result,
            points=tuple(points.values()),
            ceilings=ceilings_of(points.values(), by_threads=result.kind == "cpu"),
            failures=tuple(failures.values()),
        )
    if never := len(missed - set(points)):
        result = replace(
            result, notes=(*result.notes, f"Time ran out before {counted(never, 'point')}.")
        )
    yield Update(replace(result, is_complete=True), "")
