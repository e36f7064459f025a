"""What `--demo` opens: a copy of the samples, a made-up trace of them, and a guide."""

import os
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tui.demo.trace import made_up_trace
from tui.engine.base.files import Scratch
from tui.engine.project.options import Options

if TYPE_CHECKING:
    from tui.screens.tab import Tab

_FIRST = "sgemm.cu"
_TRITON_ARGUMENTS = """[kernels.softmax_triton.args]
x = "*fp16"
y = "*fp16"
rows = 32768
columns = 1000  # try 1008
"""


def sample_folder() -> Path:
    """Find the samples: beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parents[1]
    inside = package / "sample_data"
    return inside if inside.is_dir() else package.parent / "sample_data"


def _has_triton(options: Options) -> bool:
    """Look for its folder, as asking a Python would hold up the first frame."""
    if options.triton.python or os.environ.get("GPULENS_PYTHON") or find_spec("triton"):
        return True
    homes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    return any(any(Path(home).glob("lib/python*/site-packages/triton")) for home in homes)


class Demo:
    """A copy of the samples, which can be edited and fixed without harm."""

    def __init__(self) -> None:
        self._scratch = Scratch()
        for file in sample_folder().iterdir():
            if file.is_file():
                shutil.copyfile(file, self._scratch.path / file.name)
        sources = self._scratch.path.glob("*.cu")
        self.paths = sorted(sources, key=lambda path: (path.name != _FIRST, path.name))
        (trace := self._scratch.path / "made-up-trace.json").write_text(made_up_trace())
        self.paths.append(trace)

    def with_triton(self, options: Options) -> Options:
        """Add a Triton kernel where Triton is installed, and give the options that load it."""
        if not _has_triton(options):
            return options
        (folder := self._scratch.path / "python").mkdir()
        (folder / "gpulens.toml").write_text(_TRITON_ARGUMENTS)
        shutil.copyfile(Path(__file__).with_name("softmax.py.txt"), file := folder / "softmax.py")
        self.paths.insert(-1, file)
        return replace(options, triton=options.triton.allowing(file))

    def furnish(self, name: str, tab: "Tab") -> None:
        """Fill a tab when it is first shown."""
        if name == "Compare" and tab.bench.baseline.state is None:
            named = {kernel.name: kernel for kernel in tab.bench.kernels}
            pairs = {new: named.get(new.name.replace("_fixed", "_slow")) for new in named.values()}
            tab.bench.baseline.pin({new: old for new, old in pairs.items() if old})
