"""Our times of the samples on a GPU, against those of `triton.testing.do_bench`."""

from collections.abc import Iterator

from benchmarks import gpu_baselines
from benchmarks.result import Result
from tui.demo import sample_folder
from tui.engine.model.architecture import Gpu
from tui.engine.project.options import Options
from tui.engine.runner.case_run import run_case
from tui.engine.runner.session import Session
from tui.engine.spec.files import read_spec, varied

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
                held += (is_long := theirs >= _SHORTEST_MS)
                most, least = (1.05, 0.95) if is_long else (None, 0)
                yield Result(case.name, ours.time_ms, "ms", theirs, "do_bench", most, None, least)
    if not held:
        yield "MISSED kernel times: none took 100 us"
