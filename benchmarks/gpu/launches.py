"""Each way of loading and launching a kernel, through the commands that users run."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import gpulens
from benchmarks.gpu.bundle import ROOT
from benchmarks.gpu.part import Done, Part, Verdicts, verdict
from benchmarks.result import Result
from tui.demo import sample_folder
from tui.engine.toolchain.tools import header_folders

SPEC = Path(__file__).with_name("launches.toml")
SOURCE = SPEC.with_suffix(".cu")


def passes(done: Done, label: str = "") -> Iterator[str]:
    if not done.cases:
        yield done.verdict
    for name, case in done.cases.items():
        is_met = case["outcome"] == "pass"
        yield verdict(is_met, f"{label}{name}: {case['message']} {' '.join(case['notes'])}")


def samples(part: Part) -> Verdicts:
    yield from passes(part.on_gpu("test", sample_folder()))


def features(part: Part) -> Verdicts:
    yield from passes(part.on_gpu("test", ROOT / "tests" / "kernels" / "running" / "features.toml"))


def cooperative(part: Part) -> Verdicts:
    yield from passes(part.on_gpu("test", SPEC, "--case=meet"))


def shared_memory(part: Part) -> Verdicts:
    yield from passes(part.on_gpu("test", SPEC, "--case=reverse"))


def green_context(part: Part) -> Verdicts:
    yield from passes(done := part.on_gpu("test", SPEC, "--case=whole", "--case=confined"))
    if done.status == 0:
        whole, confined = done.cases["whole"], done.cases["confined"]
        used, all_sms = confined["timing"]["sms"], whole["timing"]["sms"]
        yield verdict(used < all_sms, f"it was confined to {used} of {all_sms} SMs")
        expected, name = whole["time_ms"] * all_sms / used, "the time in proportion"
        yield Result("on fewer SMs", confined["time_ms"], "ms", expected, name, 1.25, None, 0.75)


def compiled(part: Part) -> Verdicts:
    """A cubin and PTX as a user's build makes them, with no line information."""
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(SOURCE.read_bytes(), SOURCE.name.encode(), 0, [], [])
    options = [f"-arch={part.gpu.arch}", *(f"-I{folder}" for folder in header_folders())]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(str.encode, options)])
    if status:
        yield f"MISSED NVRTC could not build {SOURCE.name}: {status.name}"
        return
    for kind in ("CUBIN", "PTX"):
        content = b" " * getattr(nvrtc, f"nvrtcGet{kind}Size")(program)[1]
        getattr(nvrtc, f"nvrtcGet{kind}")(program, content)
        file = part.raw / f"launches.{kind.lower()}"
        file.write_bytes(content.rstrip(b"\0") if kind == "PTX" else content)
        done = part.on_gpu("test", SPEC, "--source", file, "--case=count", "--case=meet")
        yield from passes(done, f"from {file.name}, ")


def tune(part: Part) -> Verdicts:
    done = part.on_gpu("tune", sample_folder() / "reduction.toml", "--case=*fixed", "--fresh")
    yield done.verdict
    for name, case in done.cases.items():
        yield verdict(case["timed"] and case["best"], f"{name} is fastest with {case['best']}")


def faults(part: Part) -> Verdicts:
    expected = {"overrun": "offset 128", "stray": "ILLEGAL_ADDRESS", "hang": "timed out"}
    chosen = (f"--case={name}" for name in (*expected, "afterwards"))
    yield (done := part.on_gpu("test", SPEC, *chosen, status=1)).verdict
    for name, case in done.cases.items():
        has_failed = case["outcome"] == "fail" and expected.get(name, "") in case["message"]
        is_met = has_failed if name in expected else case["outcome"] == "pass"
        yield verdict(is_met, f"{name}: {case['outcome']}. {case['message']}")


def python(part: Part) -> Verdicts:
    values = np.arange(32, dtype=np.int32)
    device = gpulens.launch(SOURCE, "count", values, grid=1, block=32)
    yield verdict((values == np.arange(1, 33)).all(), f"gpulens.launch with NumPy, on {device}")
    if find_spec("torch") is None:
        yield "unheld gpulens.launch with a CUDA tensor: PyTorch is not installed"
        return
    import torch

    tensor = torch.arange(40, dtype=torch.int32, device="cuda")
    gpulens.launch(SOURCE, "count", tensor[8:], grid=1, block=32)
    is_right = tensor.tolist() == [*range(8), *range(9, 41)]
    yield verdict(is_right, "gpulens.launch with a view of a CUDA tensor")
