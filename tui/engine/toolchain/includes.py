"""The files that a build depends on: foreseen from its `#include` lines, then as the compiler
lists them. Reloading, the language server and resumed sweeps all go by this one list."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from tui.engine.base.files import OUTDATED, normalised, read_text, stamp_of
from tui.engine.base.jobs import checkpoint
from tui.engine.cpp.literals import without_comments
from tui.engine.cpp.names import base_name
from tui.engine.toolchain.flags import PRE_INCLUDE
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.tools import is_system_header

_INCLUDE = re.compile(
    r'(?:^[ \t]*#[ \t]*include(?:_next)?|\b__has_include[ \t]*\()[ \t]*([<"])([^>"\n\0]+)',
    re.MULTILINE,
)
_MISREAD = re.compile(rb"\A\xef\xbb\xbf|\r(?!\n)")
_COMPUTED_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]+\w", re.MULTILINE)


class Unit:
    """A source file and its headers, as they were when the compiler read them."""

    def __init__(self, recipe: Recipe) -> None:
        self._folders, self._began_ns = recipe.folders, time.time_ns()
        self._settings = recipe.read_from
        self._pre_included = [each.value or "" for each in recipe.used(PRE_INCLUDE)]
        self._source = normalised(recipe.source)
        self.stamps = dict(self._settings)
        self.texts: dict[Path, str] = {}  # of the user's own files
        # Conditions and macros are not evaluated, so this only chooses how to compile.
        pending = [*self._pre_includes(), self._source]
        while pending:
            checkpoint()
            if (path := pending.pop()) not in self.texts and self._read(path):
                pending += self._included_by(path)

    def take(self, files_read: Sequence[str], is_complete: bool) -> None:
        """The compiler's list, which a failure leaves incomplete."""
        files = dict.fromkeys([self._source, *(normalised(Path(file)) for file in files_read)])
        earlier = self.stamps
        self.stamps = dict(self._settings if is_complete else earlier)
        if is_complete:
            self.texts = {path: text for path, text in self.texts.items() if path in files}
        for path in files:
            if path not in self.texts:
                self._read(path)
        list(self._pre_includes())
        for path in [path for path in self.texts if path in files]:
            self._note_rivals(path, files)
        self.stamps |= {path: earlier[path] for path in (*files, *self.stamps) if path in earlier}

    def expect(self, *names: str) -> None:
        """Watch for headers that were not found, wherever they may be put."""
        for name, folder in product(names, {path.parent for path in self.texts}):
            self._find(name, folder)

    def _read(self, path: Path) -> bool:
        self._stamp(path)
        try:
            if (path == self._source or not is_system_header(path)) and os.path.isfile(path):
                self.texts[path] = read_text(path)
        except OSError:
            pass  # the compiler will say so, at the line that includes it
        return path in self.texts

    def _stamp(self, path: Path) -> None:
        """Stamp a file. One that changed after the compile began may have been read before that."""
        stamp = stamp_of(path)
        is_late = stamp and self._began_ns < stamp[2] <= time.time_ns()
        self.stamps.setdefault(path, OUTDATED if is_late else stamp)

    def _find(self, name: str, beside: Path | None) -> Path | None:
        """Find a header, and stamp each place tried first: a file there would shadow it."""
        for folder in (*([beside] if beside else ()), *self._folders):
            self._stamp(place := normalised(folder / name))
            if os.path.isfile(place):
                return place
        return None

    def _pre_includes(self) -> Iterator[Path]:
        return filter(None, (self._find(name, Path("/")) for name in self._pre_included))

    def _included_by(self, path: Path) -> list[Path]:
        directives = _INCLUDE.findall(self.texts[path])
        found = (
            self._find(name, path.parent if mark == '"' else None) for mark, name in directives
        )
        return list(filter(None, found))

    def _note_rivals(self, path: Path, files: Iterable[Path]) -> None:
        """The places where a new header would shadow one that this file includes."""
        self._included_by(path)
        for file in files if _COMPUTED_INCLUDE.search(self.texts[path]) else ():
            for folder in (each for each in self._folders if file.is_relative_to(each)):
                self._find(str(file.relative_to(folder)), path.parent)

    def in_plain_text(self) -> dict[str, str]:
        """Give the files with a byte order mark or CR line ends, which NVRTC misreads, without.

        Each goes by its path, and by every name that an `#include` has for it alone.
        """
        odd = {path for path in self.texts if _MISREAD.search(path.read_bytes())}
        meant: dict[str, set[Path | None]] = defaultdict(set)
        for path, text in self.texts.items() if odd else ():
            for mark, name in _INCLUDE.findall(text):
                meant[name].add(self._find(name, path.parent if mark == '"' else None))
        names = {name: paths.pop() for name, paths in meant.items() if len(paths) == 1}
        forwards = {name: f'#include "{path}"\n' for name, path in names.items() if path in odd}
        return forwards | {str(path): self.texts[path] for path in odd}

    def templates_among(self, expressions: Iterable[str]) -> tuple[str, ...]:
        """Keep those that this unit names: one list serves every file of a project."""
        return tuple(e for e in expressions if self.search(rf"\b{re.escape(base_name(e))}\b"))

    def search(self, pattern: str) -> str | None:
        """The first match outside comments."""
        for text in self.texts.values():
            if re.search(pattern, text) and (match := re.search(pattern, without_comments(text))):
                return match[0]
        return None
