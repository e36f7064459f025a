"""Finished builds, kept by the flags, the compiler and the content of every file that it read."""

import functools
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tui.engine.base import cache
from tui.engine.base.files import Stamp, Stamps, has_changed, stamp_of, stamps_of
from tui.engine.toolchain import tools
from tui.engine.toolchain.attempt import CUBIN, HOST_CODE, PTX, Attempt
from tui.engine.toolchain.recipe import Recipe

_ENTRY, _MANIFEST = "build.zip", "manifest"
_OUTPUTS = (CUBIN, PTX, HOST_CODE)
# They choose the compilers, or where those look for headers.
_VARIABLES = (
    *("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"),
    *("NVCC_CCBIN", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH"),
)
_CLOCK_MACROS = ("__DATE__", "__TIME__", "__TIMESTAMP__")


@dataclass(frozen=True)
class _Manifest:
    arch: str
    arch_origin: str
    attempt: Attempt
    digests: dict[str, str]  # of the files read
    programs: dict[str, Stamp]
    candidates: list[str]  # the files that an #include of one of those names could find


class BuildCache:
    """The entry for one build. Make it before the compiler starts."""

    def __init__(self, recipe: Recipe, texts: Mapping[Path, str], stamps: Stamps) -> None:
        """`texts` are the user's files as far as they can be foreseen, read at those `stamps`."""
        self._recipe, self._stamps, self._began_ns = recipe, dict(stamps), time.time_ns()
        self._reads_the_clock = any(m in text for text in texts.values() for m in _CLOCK_MACROS)
        flags = [(setting.name, setting.value) for setting in recipe.used()]
        target = recipe.arch, recipe.arch_origin, recipe.virtual_arch
        self._key = repr((recipe.source, target, flags, recipe.instantiate, texts, _toolchain()))

    def restore(self, scratch: Path) -> tuple[Recipe, Attempt] | None:
        """Put the outputs in `scratch`, if nothing that they were made from has changed."""
        members = cache.load(_ENTRY, self._key) or {}
        if not members.keys() >= {_MANIFEST, CUBIN}:
            return None
        with suppress(OSError):
            saved = msgspec.msgpack.decode(members[_MANIFEST], type=_Manifest)
            followed = replace(self._recipe, arch=saved.arch, arch_origin=saved.arch_origin)
            if saved == self._manifest(followed, saved.attempt):
                for name in members.keys() & _OUTPUTS:
                    (scratch / name).write_bytes(members[name])
                return followed, saved.attempt
        return None

    def save(self, followed: Recipe, attempt: Attempt, scratch: Path) -> None:
        if not self._recipe.is_worth_caching:
            return
        with suppress(OSError, UnicodeError):  # a file is gone, or its name is no UTF-8
            manifest = self._manifest(followed, attempt)
            if not self._reads_the_clock and not self._changed_meanwhile(manifest):
                outputs = (scratch / name for name in _OUTPUTS)
                members = {path.name: path.read_bytes() for path in outputs if path.exists()}
                members[_MANIFEST] = msgspec.msgpack.encode(manifest)
                cache.save(_ENTRY, self._key, members)

    def _manifest(self, followed: Recipe, attempt: Attempt) -> _Manifest:
        files = [Path(file) for file in attempt.files_read]
        own = (file.parent for file in files if not tools.is_system_header(file))
        absent = (Path("/", header) for header in attempt.absent_headers)
        return _Manifest(
            followed.arch,
            followed.arch_origin,
            attempt,
            {str(file): hashlib.sha256(file.read_bytes()).hexdigest() for file in files},
            {program: stamp_of(Path(program)) for program in attempt.programs},
            _candidates(
                [*files, *absent], dict.fromkeys([*followed.folders, *own, *_searched_by_default()])
            ),
        )

    def _changed_meanwhile(self, manifest: _Manifest) -> bool:
        """The digests are taken afterwards, so they may not be of what the compiler read."""
        files = map(Path, (*manifest.digests, *manifest.candidates))
        is_late = any(not stamp or stamp[2] > self._began_ns for stamp in map(stamp_of, files))
        return is_late or has_changed(self._stamps)


def _toolchain() -> object:
    """What decides which compiler runs and how, as far as is known before it does."""
    compilers = [tools.find("nvcc"), *tools.installed("nvcc"), *map(shutil.which, ("gcc", "g++"))]
    # A folder's stamp changes when a library's headers are installed, as __has_include would see.
    places = [*compilers, *tools.header_folders(), "/usr/include", *_searched_by_default()]
    stamps = stamps_of(map(Path, filter(None, places)))
    return sys.prefix, _own_code(), stamps, [os.environ.get(name) for name in _VARIABLES]


@functools.cache
def _own_code() -> str:
    """A digest of this package, which adds flags of its own and defines the manifest."""
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(module.read_bytes() for module in modules)).hexdigest()


def _searched_by_default() -> list[Path]:
    lists = (os.environ.get(name, "") for name in ("CPATH", "CPLUS_INCLUDE_PATH"))
    folders = (folder for listed in lists for folder in listed.split(os.pathsep))
    return [Path(folder) for folder in (*folders, "/usr/local/include") if folder]


def _candidates(files: Sequence[Path], folders: Iterable[Path]) -> list[str]:
    """A new one could shadow a header that was read, though no file that was read has changed."""
    names: dict[str, set[tuple[str, ...]]] = {}
    for parts in (file.parts for file in files):
        for start in range(1, len(parts)):
            names.setdefault(parts[start], set()).add(parts[start:])
    found: set[str] = set()
    for folder in folders:
        with suppress(OSError):
            for entry in names.keys() & os.listdir(folder):  # noqa: PTH208
                places = (str(folder.joinpath(*name)) for name in names[entry])
                found.update(filter(os.path.isfile, places))
    return sorted(found)
