"""`python -m benchmarks.gpu.program [TRACE]`: launches every sample, for a profiler to measure.

Given a file's name, it records some steps there with PyTorch's profiler.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from tui.demo import sample_folder
from tui.engine.devices.driver import call
from tui.engine.devices.gpu_launcher import GpuLauncher
from tui.engine.project.options import Options
from tui.engine.runner.session import Session
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import is_meant_as_spec, read_spec

_STEPS = 3


def sample_cases() -> Iterator[tuple[Spec, Case]]:
    for spec in map(read_spec, filter(is_meant_as_spec, sorted(sample_folder().iterdir()))):
        yield from ((spec, case) for case in spec.cases)


def _launched() -> dict[str, Callable[[], None]]:
    """Launch each once, in this process. Returns what launches it again."""
    session, launches = Session("cuda", Options()), {}
    assert session.gpu
    for spec, case in sample_cases():
        plan, built = session.planned(spec, case), session.compiled(spec, case)
        launcher = GpuLauncher(session.gpu, is_guarded=False)
        launcher.load(built.image_for(session.gpu), built.kernel.symbol)
        launcher.upload(plan.arguments)
        if fault := launcher.launch(plan.shape, None, "forward", case.timeout_s).fault:
            raise SystemExit(f"{case.name}: {fault}")
        launches[case.name] = launcher.enqueue
    return launches


def _record(trace: Path) -> None:
    import torch

    torch.zeros(1, device="cuda")  # so that its profiler starts in our context
    launches, profiler = _launched(), torch.profiler
    with profiler.profile(
        activities=[profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.CUDA],
        schedule=profiler.schedule(wait=0, warmup=1, active=_STEPS, repeat=1),
        on_trace_ready=lambda recorded: recorded.export_chrome_trace(str(trace)),
    ) as recording:
        for _ in range(_STEPS + 1):
            for name, enqueue in launches.items():
                with profiler.record_function(name):
                    enqueue()
            call("cuCtxSynchronize")
            recording.step()


if __name__ == "__main__":
    if sys.argv[1:]:
        _record(Path(sys.argv[1]))
    else:
        _launched()
