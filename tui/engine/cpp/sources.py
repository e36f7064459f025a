"""Finding the source files that line information names, and telling the user's from libraries'."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from tui.engine.base.files import read_text, stamp_of
from tui.engine.cpp.literals import blanked
from tui.engine.model import Location, Source
from tui.engine.python.syntax import as_cpp_sees_it

_LARGEST_SOURCE = 64 << 20
_LIBRARY = re.compile(
    r"/(nvidia/[^/]+|cuda(-[\d.]+)?|targets/[^/]+|rocm[^/]*|clang/\d+|usr|cupy/_core|torch)/include/"
    r"|/include/(cccl|cutlass|cute|cub|thrust|cuda|crt|hip|c\+\+|cooperative_groups)/"
    r"|/(triton/(experimental/gluon/)?language|torch/_inductor/runtime)/"
    r"|(^|/)(__nv_\w+\.h|sm_\d+_\w+\.(h|hpp)|cuda_(fp\d+|bf16)\.(h|hpp)|device_\w*functions\.hpp)$"
    r"|(^|/)(hiprtc_runtime|__clang_hip_\w+|amd_(hip|device|warp)_\w+)\.h$"
)
_LIBRARY_NAMES = {
    **{"cub": "CUB", "thrust": "Thrust", "cutlass": "CUTLASS", "cute": "CuTe"},
    **{"cooperative_groups": "cooperative groups", "ATen/native": "ATen"},
}
_OF_ALGORITHMS = re.compile(rf"/(?:include|cccl)/({'|'.join(_LIBRARY_NAMES)})/")


@lru_cache(maxsize=4096)
def is_library_file(file: str) -> bool:
    return bool(_LIBRARY.search(os.path.normpath(file)))


def library_of(file: str) -> str:
    """Name the library of algorithms that a header is part of. An intrinsic's header has none."""
    found = _OF_ALGORITHMS.search(os.path.normpath(file)) if is_library_file(file) else None
    return _LIBRARY_NAMES[found[1]] if found else ""


def user_frames(locations: Sequence[Location]) -> tuple[Location, ...]:
    """The inlining chain from the innermost line that the user wrote; whole if there is none."""
    known = tuple(each for each in locations if each.line)
    for position, location in enumerate(known):
        if not is_library_file(location.file):
            return known[position:]
    return known


def source_of_text(text: str, path: Path | None = None, is_stale: bool = False) -> Source:
    # Compilers count only line feeds, where str.splitlines would also split at a form feed.
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return Source(tuple(lines), path, is_stale)


@lru_cache(maxsize=8)
def text_of(source: Source) -> str:
    """Give its text with comments and strings blanked, as one object that later caches know."""
    is_python = source.path is not None and source.path.suffix == ".py"
    return (as_cpp_sees_it if is_python else blanked)("\n".join(source.lines))


class SourceFiles:
    """Source files, each read once, so that the text shown is what the findings are about."""

    def __init__(self, built: Path, embedded: Mapping[str, str] | None = None) -> None:
        self._near = built.resolve().parent
        self._built = stamp_of(built) or (0, 0)
        self._embedded = embedded or {}
        self._read: dict[str, Source | None] = {}

    def pin(self, path: Path, text: str) -> None:
        """Records the text that was compiled."""
        self._read[str(path)] = source_of_text(text, path)

    def get(self, file: str) -> Source | None:
        if file not in self._read:
            self._read[file] = self._read.get(os.path.normpath(file)) or self._load(file)
        return self._read[file]

    def _load(self, file: str) -> Source | None:
        path = self._locate(file)
        if self._embedded.get(file, "").strip():
            return source_of_text(self._embedded[file], path)
        stamp = stamp_of(path) if path else None
        if path is None or stamp is None or stamp[1] > _LARGEST_SOURCE:
            return None
        try:
            is_stale = stamp[0] > self._built[0] and not is_library_file(file)
            return source_of_text(read_text(path), path, is_stale)
        except OSError:
            return None

    def _locate(self, file: str) -> Path | None:
        """Find a file where it was compiled or, if its tree has moved, by its path's tail."""
        parts = Path(os.path.normpath(file)).parts
        tails = [Path(*parts[start:]) for start in range(len(parts))]
        places = (folder / tail for tail in tails for folder in (self._near, self._near.parent))
        return next((place for place in places if os.path.isfile(place)), None)
