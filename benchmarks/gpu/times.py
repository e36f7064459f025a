"""Our times of the samples, against `triton.testing.do_bench` and against the time model."""

import json
from dataclasses import asdict
from statistics import median
from typing import Any

from msgspec.structs import replace

from benchmarks.gpu import baselines
from benchmarks.gpu.launches import SPEC, passes
from benchmarks.gpu.part import Part, Verdicts, verdict
from benchmarks.gpu.program import sample_cases
from benchmarks.result import Result
from tui.engine.analysis.times import estimate_of
from tui.engine.model.launch import Rank
from tui.engine.project.options import Options
from tui.engine.runner.case_run import run_case
from tui.engine.runner.session import Session
from tui.engine.spec.launch_facts import facts_of_plan
from tui.engine.timing.cards import installed_machine

_SHORTEST_MS = 0.1  # that two timers are held to agree on
_CALIBRATION_VERSION = 1


def model(part: Part) -> Verdicts:
    """The model takes the card's figures from the part `roofline`, if that came before."""
    card, rows = installed_machine(part.gpu.arch), list[dict[str, Any]]()
    yield verdict(card and card.measured_on, "the model has this card's measured figures")
    kept = {"version": _CALIBRATION_VERSION, "card": card and asdict(card), "launches": rows}
    with Session(part.gpu.address, Options()) as session:
        for spec, case in sample_cases():
            ours = run_case(session, spec, case := replace(case, checks=[], deterministic=False))
            if not (ours.time_ms and ours.kernel and ours.shape):
                yield f"MISSED {case.name}: {ours.message}"
                continue
            theirs = session.worker_for(case).call(baselines.do_bench)
            if isinstance(theirs, str):
                yield f"unheld {case.name}: {ours.time_ms:.4g} ms. {theirs}"
            else:
                most, least = (1.05, 0.95) if theirs >= _SHORTEST_MS else (None, 0)
                yield Result(case.name, ours.time_ms, "ms", theirs, "do_bench", most, None, least)
            facts = facts_of_plan(session.planned(spec, case), Rank.SPEC)
            if not ((estimate := estimate_of(ours.kernel, facts)) and estimate.time_ns):
                yield f"MISSED {case.name} has no modelled time"
                continue
            modelled_ms = estimate.time_ns / 1e6
            yield Result(f"{case.name}, modelled", modelled_ms, "ms", ours.time_ms, "measured")
            row = {"name": case.name, **asdict(ours.shape), "clock_mhz": estimate.clock_mhz}
            rows.append(row | {"measured_ms": ours.time_ms, "modelled_ms": modelled_ms})
            (part.raw / "calibration.json").write_text(json.dumps(kept, indent=1, default=str))
    if errors := [abs(row["modelled_ms"] / row["measured_ms"] - 1) for row in rows]:
        spread = f"{median(errors):.0%} at the median and {max(errors):.0%} at most"
        yield f"The model's error on {len(errors)} samples is {spread}."


def short_kernel(part: Part) -> Verdicts:
    for cache in ("cold", "warm"):
        yield from passes(done := part.on_gpu("run", SPEC, "--case=count", f"--cache={cache}"))
        if done.status == 0:
            timing, time_ms = done.cases["count"]["timing"], done.cases["count"]["time_ms"]
            count, floor_ms = timing["launches_per_sample"], timing["floor_ms"]
            yield verdict(count > 1, f"one warp, {cache}, is timed {count} at a time")
            yield verdict(timing["near_floor"], "its time is flagged as near the floor")
            if floor_ms:
                yield Result("its time", 1e3 * time_ms, "us", 1e3 * floor_ms, "the floor", most=4)
