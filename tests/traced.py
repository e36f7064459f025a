"""A made-up program, traced as PyTorch's profiler would. Times are microseconds."""

import json
from contextlib import contextmanager

from tui.engine.analysis.traces import open_recording

A100 = {"id": 0, "name": "NVIDIA A100-SXM4-80GB", "numSms": 108, "computeMajor": 8}
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


class Program:
    """One thread, whose work queues up on the GPU's streams."""

    def __init__(self, **header):
        self.header, self.events = {"deviceProperties": [A100], **header}, []
        self.now, self.free, self.thread = 1000.0, {}, 1

    def _add(self, category, name, start, length, **arguments):
        event = {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": self.thread}
        self.events.append({**event, "ts": start, "dur": length, "args": arguments})

    def work(self, length):
        self.now += length

    def call(self, name, length=5):
        self._add("cuda_runtime", name, self.now, length, correlation=len(self.events) + 1)
        self.now += length
        return len(self.events)

    def run(self, name, length, call, stream=7, category="kernel", **arguments):
        start = max(self.now, self.free.get(stream, 0))
        self._add(
            category, name, start, length, device=0, stream=stream, correlation=call, **arguments
        )
        self.free[stream] = start + length

    def launch(self, name="work(float*)", length=500, grid=1080, block=256, **arguments):
        shape = {"grid": [grid, 1, 1], "block": [block, 1, 1]}
        self.run(name, length, self.call("cudaLaunchKernel"), **shape, **arguments)

    def copy(self, memories, size, length, **arguments):
        call = self.call("cudaMemcpyAsync")
        self.run(f"Memcpy {memories}", length, call, category="gpu_memcpy", bytes=size, **arguments)

    def wait(self):
        self.call("cudaStreamSynchronize", max([self.now, *self.free.values()]) - self.now + 2)

    @contextmanager
    def inside(self, name, category="cpu_op", **arguments):
        start = self.now
        self.work(1)
        yield
        self.work(1)
        self._add(category, name, start, self.now - start, **arguments)

    def steps(self, count=3):
        for number in range(count):
            with self.inside(f"ProfilerStep#{number}", "user_annotation"):
                yield number

    def save(self, path):
        path.write_text(json.dumps({**self.header, "traceEvents": self.events}))
        return path


def training(step=lambda program: None, length=500, steps=3, **header):
    """Make a healthy program, with `step` at the end of each step."""
    program = Program(**header)
    for _ in program.steps(steps):
        for _ in range(10):
            with program.inside("aten::add"):
                program.launch(length=length)
        step(program)
    return program


def summary_of(folder, *programs):
    paths = [program.save(folder / f"rank-{n}.json") for n, program in enumerate(programs)]
    return open_recording(paths).summary()
