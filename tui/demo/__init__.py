"""What `--demo` opens: a copy of the samples, a made-up trace of them, and a guide."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from tui.demo.trace import made_up_trace
from tui.engine.base.files import Scratch

if TYPE_CHECKING:
    from tui.screens.tab import Tab

_FIRST = "sgemm.cu"


def sample_folder() -> Path:
    """Find the samples: beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parents[1]
    inside = package / "sample_data"
    return inside if inside.is_dir() else package.parent / "sample_data"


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

    def furnish(self, name: str, tab: "Tab") -> None:
        """Fill a tab when it is first shown."""
        if name == "Compare" and tab.bench.baseline.state is None:
            named = {kernel.name: kernel for kernel in tab.bench.kernels}
            pairs = {new: named.get(new.name.replace("_fixed", "_slow")) for new in named.values()}
            tab.bench.baseline.pin({new: old for new, old in pairs.items() if old})
