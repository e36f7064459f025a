"""The words of a compiler's command, with its option files read in their place."""

import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Glob, Stamp, stamp_of
from tui.engine.base.user_files import Limit, reading, text_in
from tui.engine.toolchain.flags import Setting

_LIMIT = Limit(4 << 20, "an option file")
_MOST_FILES = 64  # as one can name itself
_FLAG_NAME = re.compile(r"--?[A-Za-z][\w+-]{0,40}")


class _FromFile(str):
    """A project can name any file as an option file, so what is in one may be private."""


class Words(Iterator[str]):
    def __init__(self, words: Iterable[str], origin: str, folder: Path) -> None:
        self.origin, self.folder = origin, folder
        self.stamps: dict[Path | Glob, Stamp] = {}
        self._pending = deque(words)
        self._files_read = 0
        self.is_from_file = False  # of the last word

    def __next__(self) -> str:
        if not self._pending:
            raise StopIteration
        word = self._pending.popleft()
        self.is_from_file = isinstance(word, _FromFile)
        return word

    def passed_on(self, words: Iterable[str]) -> "Words":
        """The words that the last word holds for another program."""
        inner = Words(
            map(_FromFile, words) if self.is_from_file else words, self.origin, self.folder
        )
        inner.stamps, inner._files_read = self.stamps, self._files_read
        return inner

    def read_files(self, names: Iterable[str]) -> Iterator[Setting]:
        """Queue the words of option files. Yields a setting for each that cannot be read."""
        found: list[str] = []
        for name in names:
            try:
                # The empty word keeps a flag at the end of one file from taking the next's first.
                found += [*self._words_in(self.folder / name), ""]
            except InputError as error:
                shown = "an option file" if self.is_from_file else f"--options-file {name}"
                reason = "it cannot be read" if self.is_from_file else str(error).rstrip(".")
                yield Setting(shown, None, self.origin).lost(reason)
        self._pending.extendleft(map(_FromFile, reversed(found)))

    def _words_in(self, path: Path) -> list[str]:
        self._files_read += 1
        if self._files_read > _MOST_FILES or "\0" in str(path):
            raise InputError(f"it is one of over {_MOST_FILES} option files, or is no path")
        self.stamps[path] = stamp_of(path)
        try:
            with reading(path):
                return shlex.split(text_in(path, _LIMIT).replace("\0", " "))
        except ValueError as error:
            raise InputError(f"{path} has a quote that is not closed") from error

    def ignored(self, flag: str, reason: str, is_lost: bool = False) -> Iterator[Setting]:
        """Mark a word as ignored. From an option file, only a flag's name is shown."""
        if self.is_from_file:
            name = _FLAG_NAME.match(flag)
            if name is None:
                return
            flag = name[0]
        yield Setting(flag, None, self.origin, reason, is_lost)
