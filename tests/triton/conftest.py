import os
import sys
from importlib.util import find_spec

import pytest

from tests.helpers import KERNELS, write

TRITON = KERNELS / "triton"
PYTHON = os.environ.get("GPULENS_PYTHON", sys.executable)  # to try another version
HEAD = "import triton\nimport triton.language as tl\n"
FILL = """
@triton.jit
def fill(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 1, mask=i < n)
"""
LEAVES_A_MARK = "open({!r}, 'w')\n"
TUNED = """import absent_package
from . import helpers
from .helpers import SIZES
import torch

configs = []
for size in SIZES:
    warps = torch.cuda.get_device_capability()[0] // 2
    configs.append(triton.Config({"BLOCK": size}, num_warps=warps))
@triton.autotune(configs, key=["n"])
@triton.heuristics({"IS_EVEN": lambda given: given["n"] % given["BLOCK"] == 0})
@triton.jit
def double(x, n, step, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr, TIMES: tl.constexpr):
    tl.static_assert(BLOCK > 16, "too small")
    i = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * step
    tl.store(x + i, helpers.times(tl.load(x + i), TIMES))

def launch(x, count):
    double[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](x, count, 1, TIMES=2)

configs = launch(torch.zeros(8), 8)
"""
HELPERS = """
SIZES = [16, 32, 1024]
@triton.jit
def times(value, factor):
    return value * factor
"""
ARGUMENTS = ("--arg", "0=*fp16", "--arg", "n=16777216")


@pytest.fixture
def package(tmp_path):
    """Each of its files would leave a mark if it were run whole."""
    mark = LEAVES_A_MARK.format(str(tmp_path / "mark"))
    write(tmp_path / "ops" / "__init__.py", mark)
    write(tmp_path / "ops" / "helpers.py", HEAD + mark + HELPERS)
    yield write(tmp_path / "ops" / "tuned.py", HEAD + mark + TUNED)
    assert sorted(path.name for path in tmp_path.rglob("*")) == sorted(
        ["ops", "__init__.py", "helpers.py", "tuned.py"]
    )


@pytest.fixture(autouse=True)
def own_triton(monkeypatch):
    if find_spec("triton") is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Triton is not installed")
    monkeypatch.setenv("GPULENS_PYTHON", PYTHON)


@pytest.fixture
def no_python(monkeypatch):
    """From when it is called, starting the user's Python fails the test."""

    def forbid():
        monkeypatch.setattr(
            "tui.engine.toolchain.triton.pythons.run_tool", lambda *_, **__: pytest.fail("it ran")
        )

    return forbid
