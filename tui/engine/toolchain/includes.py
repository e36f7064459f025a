"""The user's files that a source includes. Conditions are not evaluated, so this errs to more."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tui.engine.files import Stamp, read_text, stamp_of
from tui.engine.jobs import checkpoint
from tui.engine.names import base_name
from tui.engine.toolchain.flags import FOLDERS
from tui.engine.toolchain.recipe import Recipe

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n\0]+)', re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class Unit:
    """A source file and its headers, as they were just before the compiler read them."""

    def __init__(self, recipe: Recipe) -> None:
        self.texts: dict[Path, str] = {}
        self.stamps: dict[Path, Stamp] = {path: stamp_of(path) for path in recipe.read_from}
        folders = [Path(each.value or "") for each in recipe.used(*FOLDERS)]
        pending = [Path(each.value or "") for each in recipe.used("--pre-include")]
        pending.append(recipe.source)
        while pending:
            checkpoint()
            path = Path(os.path.normpath(pending.pop()))
            if path in self.stamps:
                continue
            self.stamps[path] = stamp_of(path)
            try:
                self.texts[path] = read_text(path)
            except OSError:
                continue  # the compiler will say so, at the line that includes it
            for bracket, name in _INCLUDE.findall(self.texts[path]):
                places = [each / name for each in [path.parent] * (bracket == '"') + folders]
                if found := next(filter(os.path.isfile, places), None):
                    pending.append(found)
                elif bracket == '"':
                    self.stamps.setdefault(places[0], None)  # so that creating it is noticed

    def templates_among(self, expressions: Iterable[str]) -> tuple[str, ...]:
        """One list of instantiations serves every file of a project."""
        return tuple(e for e in expressions if self.search(rf"\b{re.escape(base_name(e))}\b"))

    def search(self, pattern: str) -> str | None:
        """The first match outside comments."""
        for text in self.texts.values():
            if re.search(pattern, text) and (match := re.search(pattern, without_comments(text))):
                return match[0]
        return None


def without_comments(text: str) -> str:
    return _COMMENT.sub(" ", text)
