"""The change to the source that a remedy stands for. Lines keep their numbers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.files import read_text
from tui.engine.base.outputs import edit_input
from tui.engine.base.words import listed
from tui.engine.cpp.literals import blanked, double_literals, statement_at
from tui.engine.cpp.names import base_name
from tui.engine.cpp.shared_arrays import declarations_of
from tui.engine.cpp.sources import is_library_file, source_of_text
from tui.engine.model import Analysis, Finding, Location
from tui.engine.spec.element_types import cuda_type

_POW = re.compile(r"(?:\bstd::|(?<![\w.>:]))pow(?=\s*\()")
_BOUND = re.compile(r"__launch_bounds__\s*\(((?:[^()]|\([^()]*\))*)\)")


class Change(NamedTuple):
    start: int
    end: int
    text: str


class _Place(NamedTuple):
    code: str  # the file, with its comments and strings blanked
    line: int
    kernel: str
    words: tuple[str, ...]

    def start_of(self, line: int) -> int:
        return sum(len(each) + 1 for each in self.code.split("\n")[: line - 1])

    @property
    def line_start(self) -> int:
        return self.start_of(self.line)

    def head(self) -> tuple[int, int, int]:
        """Where the kernel's definition starts, its name stands, and its parameters end."""
        pattern = rf"__global__\b[^;{{}}]*?\b({re.escape(self.kernel)})\s*\([^;{{}}]*\{{"
        heads = list(re.finditer(pattern, self.code))
        if not heads:
            raise InputError(
                f"The definition of {self.kernel} is not there to edit, or is a macro's."
            )
        start = self.line_start
        head = min(heads, key=lambda each: max(each.start() - start, start - each.end()))
        first = max(self.code.rfind(each, 0, head.start()) for each in ";{}") + 1
        return first, head.start(1), head.end()


@dataclass(frozen=True)
class Edit:
    title: str
    path: Path
    old: str  # bytes that are not UTF-8 are held as surrogates, so that they are written back
    new: str
    condition: str  # that the user must know to hold

    @property
    def lines(self) -> list[tuple[int, str, str]]:
        """Each that differs: its number, and it before and after."""
        pairs = enumerate(zip(self.old.split("\n"), self.new.split("\n"), strict=True), 1)
        return [(number, old, new) for number, (old, new) in pairs if old != new]

    @property
    def content(self) -> bytes:
        return self.new.encode(errors="surrogateescape")

    def apply(self) -> None:
        edit_input(self.path, self.old.encode(errors="surrogateescape"), self.content)


def _exact_text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def edit_for(analysis: Analysis, finding: Finding) -> Edit:
    if finding.remedy is None:
        raise InputError("This finding has no change that can be made mechanically.")
    kind, words, condition = finding.remedy
    title, changes, is_of_head = _REMEDIES[kind]
    heads = analysis.listing.first_locations[-1:] if analysis.listing else ()
    location = next(iter(heads), None) if is_of_head else finding.location
    path, old = _file_at(analysis, location)
    line = location.line if location else 1
    place = _Place(blanked(old), line, base_name(analysis.kernel.name), words)
    new = old
    for start, end, text in sorted(changes(place), reverse=True):
        new = new[:start] + text + re.sub(r"[^\r\n]", "", new[start:end]) + new[end:]
    if new == old:
        raise InputError(f"The place for this change was not found in {path.name}.")
    return Edit(title.format(*words, all=listed(words)), path, old, new, condition)


def _file_at(analysis: Analysis, location: Location | None) -> tuple[Path, str]:
    source = analysis.kernel.code.source(location.file) if location else None
    if not (source and source.path) or is_library_file(str(source.path)):
        raise InputError("The change is to source that is not yours, or is not here.")
    try:
        if source.is_stale or source_of_text(read_text(source.path)).lines != source.lines:
            raise InputError(f"{source.path.name} has been edited since it was compiled.")
        return source.path, _exact_text(source.path)
    except OSError as error:
        raise InputError(f"{source.path}: {error.strerror}.") from error


def _restricted(place: _Place) -> Iterator[Change]:
    _, name, end = place.head()
    for each in place.words:
        pointer = re.compile(rf"\*\s*(?:const\b\s*)?()\b{each}\b\s*[,)=]")
        if match := pointer.search(place.code, name, end):
            yield Change(match.start(1), match.start(1), "__restrict__ ")


def _floats(place: _Place) -> Iterator[Change]:
    lines = place.code.split("\n")
    statement = statement_at(lines, place.line)
    for each in double_literals(lines, statement):
        start = place.start_of(each.line) + each.column
        text = f"float({each.text})" if each.is_macro else f"{each.text}f"
        yield Change(start, start + len(each.text), text)
    for match in _POW.finditer(place.code, *map(place.start_of, (statement.start, statement.stop))):
        yield Change(*match.span(), "powf")


def _padded(place: _Place) -> Iterator[Change]:
    name, size = place.words
    for array in declarations_of(place.code, name, place.line)[-1:]:
        known, extent = cuda_type(array.variable.type), array.variable.extents[-1]
        count = max(int(size) // (known[0].itemsize * known[1]), 1) if known else 1
        length = place.code[slice(*extent)]
        is_plain = re.fullmatch(r"[\w\s*/+.:-]+", length)
        yield Change(*extent, f"{length if is_plain else f'({length})'} + {count}")


def _bounded(place: _Place) -> Iterator[Change]:
    start, name, _ = place.head()
    bound = _BOUND.search(place.code, start, name)
    yield (
        Change(*bound.span(), place.words[0]) if bound else Change(name, name, f"{place.words[0]} ")
    )


def _unbounded(place: _Place) -> Iterator[Change]:
    start, name, _ = place.head()
    if (bound := _BOUND.search(place.code, start, name)) and (
        blocks := re.search(r",[^,]*$", bound[1])
    ):
        yield Change(bound.start(1) + blocks.start(), bound.end(1), "")


# The title, the changes, and whether they are to the kernel's head and not the finding's file.
_REMEDIES: dict[str, tuple[str, Callable[[_Place], Iterator[Change]], bool]] = {
    "restrict": ("Declare {all} __restrict__", _restricted, True),
    "float": ("Make the literals floats", _floats, False),
    "pad": ("Pad the rows of {0}", _padded, False),
    "bound": ("Set {0}", _bounded, True),
    "unbound": ("Drop the count of blocks from __launch_bounds__", _unbounded, True),
}
