"""PyTorch extensions, against an imitation of PyTorch's layout."""

import pytest

from tests.helpers import write
from tui.engine.project.options import Options
from tui.engine.toolchain import pytorch
from tui.engine.toolchain.recipe import recipes_for

IMITATION = {
    "include/c10/macros/Macros.h": "",
    "include/c10/util/Half.h": """#if __cplusplus < 202002L || !defined(__CUDA_NO_HALF_OPERATORS__)
#error built without the flags of cpp_extension
#endif
namespace c10 { using Half = short; }
""",
    "include/c10/cuda/CUDAException.h": """#ifndef C10_CUDA_NO_CMAKE_CONFIGURE_FILE
#include "c10/cuda/impl/cuda_cmake_macros.h"
#endif
""",
    "utils/cpp_extension.py": """COMMON_NVCC_FLAGS = [
    '-D__CUDA_NO_HALF_OPERATORS__',
    '--expt-relaxed-constexpr'
]
flags = ['-std=c++20']
""",
    "__init__.py": "raise SystemExit('imported')",
}
HEAD = """import os, sys, glob, torch
import os.path as osp
from pathlib import Path
from torch.utils.cpp_extension import CUDAExtension, CUDA_HOME
sources, flags, more = ["src/k.cu"], [], {}
"""
TAIL = (
    '\nCUDAExtension("k", sources, extra_compile_args={"cxx": ["-DHOST"], "nvcc": flags}, **more)'
)


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    package = tmp_path / ".venv/lib/python3.12/site-packages/torch"
    for name, text in IMITATION.items():
        write(package / name, text)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / ".venv"))
    monkeypatch.setenv("TOKEN", "private")
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
    return package


def recipes_of(folder, script, **options):
    write(folder / "setup.py", HEAD + script + TAIL)
    return recipes_for(write(folder / "src/k.cu", ""), Options(**options), lambda: None)


def test_an_extension_opens_with_no_flag(data, as_json):
    found = as_json("analyze", data / "projects/torchext")
    flags = {flag["text"]: flag["origin"] for flag in found["inputs"][0]["build"]["flags"]}
    assert (flags["--use_fast_math"], flags["--expt-relaxed-constexpr"]) == ("setup.py", "PyTorch")
    assert ([kernel["name"] for kernel in found["kernels"]], found["unchecked"]) == (["scale"], [])


def test_the_python_on_the_path_has_its_pytorch(tmp_path, environment, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    write(tmp_path / ".venv/bin/python", "").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / ".venv/bin"))
    assert pytorch.find_package() == environment


@pytest.mark.parametrize(
    ("script", "used", "lost"),
    [
        ('base = ["-DA"]\nflags = base + [f"-DB={2}", "-DC=%s" % "x"]', "-DA -DB=2 -DC=x", 0),
        ('flags += "-DA -DB".split()\nflags.remove("-DA")', "-DB", 0),
        ('flags = ["-I" + osp.join(osp.dirname(osp.abspath(__file__)), "x")]', "-I@/x", 0),
        ('more["include_dirs"] = [Path(__file__).resolve().parent / "y"]', "-I@/y", 0),
        ('more = dict(define_macros=[("A", None), ("B", "1")])', "-DA -DB=1", 0),
        ('def more_of(f, n="4"): return f + ["--threads", n]\nflags = more_of(["-DA"])', "-DA", 0),
        ('for n in (1, 2): flags.append("-DN{}".format(n))', "-DN1 -DN2", 0),
        ('sources = glob.glob("**/*.cu", recursive=True)\nflags = ["-DA"]', "-DA", 0),
        ('sources = ["src/other.cu"]\nflags = ["-DA"]', "", 0),
        ('flags = ["-DHIP"] if torch.version.hip else ["-DCUDA"]', "-DCUDA", 0),
        ('if os.getenv("UNSET_HERE", "0") == "1": flags.append("-DA")', "", 0),
        ('if CUDA_HOME is not None and sys.platform != "win32": flags.append("-DA")', "-DA", 0),
        ('if probe(): raise SystemExit\nelse: flags.append("-DA")', "-DA", 0),
        ('if probe(): flags = ["-DA", "-O3"]\nelse: flags = ["-O2", "-DA"]', "-DA", 0),
        ('flags = ["-DA", "--threads", probe(), "-I" + probe()]', "-DA", 0),
        ('if probe(): flags.append("--use_fast_math")', "", 1),
        ('flags = ["-DA", *probe(), f"-DB={probe()}"]', "-DA", 2),
        ("flags = [f\"-DKEY={os.environ.get('TOKEN')}\"]", "", 1),
        ("def f(x): return f(x + x) + f(x)\nflags = f(['-DA'])", "", 1),
        ("text = 'x'\nfor a in [1, 2]:\n  while a: text += text\ndef broken(", "", 1),
    ],
)
def test_a_script_is_read_as_far_as_its_text_tells(tmp_path, script, used, lost):
    recipe, _, unchecked = recipes_of(tmp_path, script)
    own = [setting.text for setting in recipe.used() if setting.origin == "setup.py"]
    assert (" ".join(own).replace(str(tmp_path), "@"), len(unchecked)) == (used, lost)
    assert "private" not in repr((recipe, unchecked))


def test_a_script_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    recipes_of(tmp_path, f"open('{mark}', 'w')\nPath('{mark}').touch()\nos.system('touch {mark}')")
    assert not mark.exists()


def test_targets_under_a_condition_are_unchecked_but_for_the_likeliest(tmp_path):
    script = """flags = ["-gencode", "arch=compute_80,code=sm_80", "-U__CUDA_NO_HALF_OPERATORS__"]
for number in (90, 120):
    if version() >= number: flags += ["-gencode", f"arch=compute_{number},code=sm_{number}"]"""
    recipe, every, unchecked = recipes_of(tmp_path, script)
    assert ([r.arch for r in every], [gap.name for gap in unchecked]) == (
        ["sm_80", "sm_90"],
        ["sm_120"],
    )
    assert "-D__CUDA_NO_HALF_OPERATORS__" not in [setting.text for setting in recipe.settings]
    assert recipes_of(tmp_path, script, arch="sm_120").unchecked == []
