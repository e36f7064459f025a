"""Opening a Triton file again, and a capture and a cache at ten times their usual size."""

import json
import os
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.analysis import timed_with_children, use_empty_cache
from benchmarks.result import MOST_GROWTH, Result
from benchmarks.terminal import GPULENS
from tui.engine.toolchain.triton.bundle import MANIFEST

_CAPTURE = Path(__file__).parents[1] / "tests" / "stored" / "launches-1.capture"
_VARIANTS = 20

_MATMUL = """import triton
import triton.language as tl

sides = [(m, n, k) for m in (64, 128) for n in (64, 128) for k in (32, 64)]

@triton.autotune([triton.Config(dict(zip(("M", "N", "K"), own))) for own in sides], key=["n"])
@triton.jit
def matmul(a, b, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns = tl.program_id(0) * M + tl.arange(0, M), tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, n, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows[:, None] * n + inner[None, :])
        total = tl.dot(left, tl.load(b + inner[:, None] * n + columns[None, :]), total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))
"""
_ARGUMENTS = [f"--arg={text}" for text in ("a=*fp16", "b=*fp16", "c=*fp16", "n=4096")]


def measure(scratch: Path) -> Iterator[Result]:
    def timed(*words: str | Path) -> tuple[float, float]:
        return timed_with_children([GPULENS, "analyze", *words], scratch / "output")

    os.environ.setdefault("GPULENS_PYTHON", sys.executable)
    (source := scratch / "matmul.py").write_text(_MATMUL)
    first, *later = (timed(source, *_ARGUMENTS, "--grid", "n // M, n // N")[0] for _ in range(6))
    name = "a Triton file of 8 configurations, again"
    yield Result(name, median(later), "s", first, "at first", most=1)
    for kind, grown in (("capture", _capture), ("cache", _cache)):
        figures = []
        for count in (_VARIANTS, 10 * _VARIANTS):
            use_empty_cache(scratch)
            figures.append(timed(grown(scratch / f"{kind}{count}", count)))
        (short, least), (long, most) = figures
        name = f"a {kind} of {10 * _VARIANTS} variants"
        yield Result(name, long, "s", short, "a tenth of them", most_times=MOST_GROWTH)
        yield Result("its memory", most, "MB", least, "a tenth's", most_times=10)


def _forms(number: int) -> Iterator[tuple[str, bytes]]:
    """Pad the cubin, so that gpulens's cache does not take one variant for another."""
    with zipfile.ZipFile(_CAPTURE) as stored:
        for form in ("cubin", "ttgir", "ptx", "json"):
            yield form, stored.read(f"0.{form}") + bytes(8 * number if form == "cubin" else 0)


def _capture(path: Path, count: int) -> Path:
    with zipfile.ZipFile(_CAPTURE) as stored, zipfile.ZipFile(path, "w") as grown:
        manifest = json.loads(stored.read(MANIFEST))
        grown.writestr(MANIFEST, json.dumps({**manifest, "entries": manifest["entries"] * count}))
        for number in range(count):
            for form, content in _forms(number):
                grown.writestr(f"{number}.{form}", content)
    return path


def _cache(folder: Path, count: int) -> Path:
    for number in range(count):
        (entry := folder / str(number)).mkdir(parents=True)
        for form, content in _forms(number):
            (entry / f"fill.{form}").write_bytes(content)
    return folder
