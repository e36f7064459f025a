"""A trace of a program that runs the samples, in the format of PyTorch's profiler.

No GPU recorded it, and it says so. The kernels' times are about those that the time model gives.
"""

import json
from typing import NamedTuple

LABEL = "Made up for the demo: no GPU recorded this"
_H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132, "computeMajor": 9}
_STEPS = 3
_CALL_US = 6
_PREPARING_US = 1500  # on the CPU, at the start of each step


class _Launch(NamedTuple):
    operator: str
    kernel: str
    microseconds: int
    grid: tuple[int, int]
    block: tuple[int, int]
    line: int


_STENCIL = _Launch("smooth", "stencil_slow", 210, (256, 1024), (32, 8), 21)
_STEP = (
    *(_STENCIL,) * 12,
    _Launch("transpose", "transpose_slow", 1100, (256, 1024), (32, 8), 22),
    _Launch("matmul", "sgemm_cramped", 23_000, (32, 32), (256, 1), 23),
    _Launch("histogram", "histogram_slow", 550, (1024, 1), (256, 1), 24),
    _Launch("sum", "reduction_fixed", 91, (1024, 1), (256, 1), 25),
)


class _Recorder:
    def __init__(self) -> None:
        self.events: list[dict[str, object]] = []
        self.now = self._gpu_free = 1000

    def host(self, category: str, name: str, start: int, **arguments: object) -> None:
        """Record what began at `start`, and ends now."""
        self._add(category, name, start, self.now - start, arguments)

    def enqueue(self, call: str, category: str, name: str, length: int, **more: object) -> None:
        start, link = self.now, len(self.events) + 1
        self.now += _CALL_US
        self.host("cuda_runtime", call, start, correlation=link)
        begins = max(self.now, self._gpu_free)
        self._add(
            category, name, begins, length, dict(device=0, stream=7, correlation=link, **more)
        )
        self._gpu_free = begins + length

    def wait(self) -> None:
        start, self.now = self.now, self._gpu_free + _CALL_US
        self.host("cuda_runtime", "cudaStreamSynchronize", start, correlation=len(self.events) + 1)

    def _add(self, category: str, name: str, start: int, length: int, arguments: object) -> None:
        place = {"ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": length}
        self.events.append({**place, "cat": category, "name": name, "args": arguments})

    def launch(self, launch: _Launch) -> None:
        start, shape = self.now, {"grid": [*launch.grid, 1], "block": [*launch.block, 1]}
        self.now += _CALL_US
        self.enqueue("cudaLaunchKernel", "kernel", launch.kernel, launch.microseconds, **shape)
        self.leave(f"samples::{launch.operator}", launch.line, start)

    def leave(self, operator: str, line: int, start: int) -> None:
        self.now += 1
        self.host("cpu_op", operator, start + 1)
        self.now += 1
        self.host("python_function", f"solver.py({line}): step", start)

    def read_result(self) -> None:
        start = self.now
        self.now += _CALL_US
        self.enqueue("cudaMemcpyAsync", "gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 3, bytes=4)
        self.wait()
        self.leave("aten::item", 26, start)


def made_up_trace() -> str:
    recorder = _Recorder()
    for step in range(_STEPS):
        start = recorder.now
        recorder.now += _PREPARING_US
        for launch in _STEP:
            recorder.launch(launch)
        recorder.read_result()
        recorder.now += 1
        recorder.host("user_annotation", f"ProfilerStep#{step}", start)
    header = {"gpulens_label": LABEL, "deviceProperties": [{**_H100, "computeMinor": 0}]}
    return json.dumps({**header, "traceEvents": recorder.events})
