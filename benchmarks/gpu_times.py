"""Our times of the samples on a GPU, against those of `triton.testing.do_bench`."""

from collections.abc import Iterator

from benchmarks import gpu_baselines
from benchmarks.result import Result
from tui.demo import sample_folder
from tui.engine.analysis.times import estimate_of
from tui.engine.model.architecture import Gpu
from tui.engine.model.launch import Rank
from tui.engine.project.options import Options
from tui.engine.runner.case_run import run_case
from tui.engine.runner.result import Result as RunResult
from tui.engine.runner.session import Session
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import read_spec, varied
from tui.engine.spec.launch_facts import facts_of_plan
from tui.engine.spec.plan import Plan

# So that they take from about 100 us to some milliseconds on a large GPU.
SIZES = {
    "sgemm": {"n": 2048},
    "stencil": {"width": 8192, "height": 8192},
    "transpose": {"width": 8192, "height": 8192},
}
_SHORTEST_MS = 0.1


def held_against_triton(gpu: Gpu) -> Iterator[Result | str]:
    held = 0
    with Session(gpu.address, Options()) as session:
        for name, sizes in SIZES.items():
            spec = read_spec(sample_folder() / f"{name}.toml")
            args = [{"name": key, "value": value} for key, value in sizes.items()]
            for case in (varied(each, {"args": args, "checks": []}) for each in spec.cases):
                ours = run_case(session, spec, case)
                if ours.time_ms is None:
                    yield f"MISSED {case.name}: {ours.message}"
                    continue
                theirs = session.worker_for(case).call(gpu_baselines.do_bench)
                if isinstance(theirs, str):
                    yield f"MISSED kernel times: {theirs}"
                    return
                yield _modelled(spec, case, ours)
                held += (is_long := theirs >= _SHORTEST_MS)
                most, least = (1.05, 0.95) if is_long else (None, 0)
                yield Result(case.name, ours.time_ms, "ms", theirs, "do_bench", most, None, least)
    if not held:
        yield "MISSED kernel times: none took 100 us"


def _modelled(spec: Spec, case: Case, ours: RunResult) -> Result | str:
    """The model takes the card's figures from the roofline run that came before."""
    assert ours.kernel and ours.time_ms
    estimate = estimate_of(ours.kernel, facts_of_plan(Plan(spec, case), Rank.SPEC))
    if not (estimate and estimate.time_ns):
        return f"MISSED {case.name} has no modelled time"
    name = f"{case.name}, modelled at {estimate.clock_mhz:.0f} MHz ({estimate.clock_origin})"
    return Result(name, estimate.time_ns / 1e6, "ms", ours.time_ms, "measured")
