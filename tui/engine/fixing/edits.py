"""The change to the source that a remedy stands for. Lines keep their numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.files import read_text
from tui.engine.base.outputs import edit_input
from tui.engine.base.words import listed
from tui.engine.cpp.heads import Head, nearest_heads, parameters_in
from tui.engine.cpp.literals import blanked, double_literals, statement_at
from tui.engine.cpp.names import base_name
from tui.engine.cpp.preprocessor import Preprocessed, are_exclusive, preprocessed
from tui.engine.cpp.shared_arrays import declarations_of, uses_of
from tui.engine.cpp.sources import is_library_file, source_of_text
from tui.engine.cpp.syntax import Span
from tui.engine.model import Analysis, Finding, Location

_POW = re.compile(r"(?:\bstd::|(?<![\w.>:]))pow(?=\s*\()")
_BOUND = re.compile(r"__launch_bounds__\s*\(((?:[^()]|\([^()]*\))*)\)")


class Change(NamedTuple):
    start: int
    end: int
    text: str


_Changes = list[Change]


class _Place(NamedTuple):
    text: str  # the file, with its comments and strings blanked
    line: int
    kernel: str
    words: tuple[str, ...]

    @property
    def source(self) -> Preprocessed:
        return preprocessed(self.text)

    def heads(self) -> list[Head]:
        if heads := nearest_heads(self.text, self.kernel, self.line):
            return heads
        raise InputError(f"The definition of {self.kernel} was not found, or a macro makes it.")

    def bounds(self, head: Head) -> list[re.Match[str]]:
        """Find a head's `__launch_bounds__`, in each branch of an `#if` that may be live."""
        source = self.source
        known = (head.name, source.start_of(self.line))
        return [
            bound
            for bound in _BOUND.finditer(source.code, head.start, head.name)
            if not any(
                are_exclusive(source.branches_at(bound.start()), source.branches_at(position))
                for position in known
            )
        ]


@dataclass(frozen=True)
class Edit:
    title: str
    path: Path
    old: str  # bytes that are not UTF-8 are held as surrogates, so that they are written back
    new: str
    condition: str  # that the user must know to hold

    @property
    def lines(self) -> list[tuple[int, str, str]]:
        """The lines that differ: the number, the old text and the new text of each."""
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
    """Make the edit without compiling, which cannot choose among the branches of an `#if`."""
    edit, *others = edits_for(analysis, finding)
    if others:
        raise InputError(f"The place for this change depends on an #if in {edit.path.name}.")
    return edit


def edits_for(analysis: Analysis, finding: Finding) -> list[Edit]:
    """Make the edit once for each branch of an `#if` that the build may have taken."""
    if finding.remedy is None:
        raise InputError("This finding has no automatic fix.")
    kind, words, condition = finding.remedy
    title, alternatives, is_of_head = _REMEDIES[kind]
    heads = analysis.listing.first_locations[-1:] if analysis.listing else ()
    location = next(iter(heads), None) if is_of_head else finding.location
    path, old = _file_at(analysis, location)
    line = location.line if location else 1
    place = _Place(blanked(old), line, base_name(analysis.kernel.name), words)
    texts = [_changed(old, changes) for changes in alternatives(place) if changes]
    if not texts:
        raise InputError(f"The place for this change was not found in {path.name}.")
    title = title.format(*words, all=listed(words))
    return [Edit(title, path, old, new, condition) for new in dict.fromkeys(texts)]


def _changed(text: str, changes: _Changes) -> str:
    for start, end, new in sorted(changes, reverse=True):
        text = text[:start] + new + re.sub(r"[^\r\n]", "", text[start:end]) + text[end:]
    return text


def _file_at(analysis: Analysis, location: Location | None) -> tuple[Path, str]:
    source = analysis.kernel.code.source(location.file) if location else None
    if not (source and source.path) or is_library_file(str(source.path)):
        raise InputError("The source to change is in a library, or was not found.")
    try:
        if source.is_stale or source_of_text(read_text(source.path)).lines != source.lines:
            raise InputError(f"{source.path.name} has been edited since it was compiled.")
        return source.path, _exact_text(source.path)
    except OSError as error:
        raise InputError(f"{source.path}: {error.strerror}.") from error


def _restricted(place: _Place) -> Iterator[_Changes]:
    for head in place.heads():
        yield [
            Change(parameter.position, parameter.position, "__restrict__ ")
            for parameter in parameters_in(place.source.code, head.parameter_list) or ()
            if parameter.name in place.words
            and re.search(rf"\*\s*(?:const\s+)?{parameter.name}\s*(?:=|\Z)", parameter.text)
        ]


def _floats(place: _Place) -> Iterator[_Changes]:
    lines, start_of = place.text.split("\n"), place.source.start_of
    statement, changes = statement_at(lines, place.line), []
    for literal in double_literals(lines, statement):
        start = start_of(literal.line) + literal.column
        text = f"float({literal.text})" if literal.is_macro else f"{literal.text}f"
        changes.append(Change(start, start + len(literal.text), text))
    calls = _POW.finditer(place.text, start_of(statement.start), start_of(statement.stop))
    yield changes + [Change(*call.span(), "powf") for call in calls]


def _padded(place: _Place) -> Iterator[_Changes]:
    name, count = place.words
    for array in declarations_of(place.text, name, place.line):
        extent = array.variable.extents[-1]
        if re.fullmatch(r"[\w\s*/+.:-]+", place.text[slice(*extent)]):
            yield [Change(extent.end, extent.end, f" + {count}")]
        else:
            opening = Change(extent.start, extent.start, "(")
            yield [opening, Change(extent.end, extent.end, f") + {count}")]


def _reindexed(place: _Place) -> Iterator[_Changes]:
    """Rewrite the last index of every use, and the last extent, by their formulas."""
    name, formula, extent_formula = place.words

    def rewritten(spans: Sequence[Span], pattern: str) -> Change:
        texts = [" ".join(place.text[slice(*span)].split()) for span in (spans[0], spans[-1])]
        row, index = (text if re.fullmatch(r"[\w.]+", text) else f"({text})" for text in texts)
        return Change(*spans[-1], pattern.format(row=row, index=index))

    changes = [rewritten(use, formula) for use in uses_of(place.text, name, place.line) or ()]
    if extent_formula != "{index}":
        arrays = declarations_of(place.text, name, place.line) if changes else []
        changes += [rewritten(array.variable.extents, extent_formula) for array in arrays]
    yield changes


def _bounded(place: _Place) -> Iterator[_Changes]:
    source, new = place.source, place.words[0]
    for head in place.heads():
        bounds = place.bounds(head)
        yield from ([Change(*bound.span(), new)] for bound in bounds)
        own = source.branches_at(head.name)
        if all(source.branches_at(bound.start()) != own for bound in bounds):
            yield [Change(head.name, head.name, f"{new} ")]


def _unbounded(place: _Place) -> Iterator[_Changes]:
    for head in place.heads():
        for bound in place.bounds(head):
            if blocks := re.search(r",[^,]*$", bound[1]):
                yield [Change(bound.start(1) + blocks.start(), bound.end(1), "")]


# The title, the alternative changes, and whether they are to the kernel's head.
_REMEDIES: dict[str, tuple[str, Callable[[_Place], Iterator[_Changes]], bool]] = {
    "restrict": ("Declare {all} __restrict__", _restricted, True),
    "float": ("Use float literals", _floats, False),
    "pad": ("Pad the rows of {0}", _padded, False),
    "reindex": ("Change the layout of {0}", _reindexed, False),
    "bound": ("Set {0}", _bounded, True),
    "unbound": ("Remove the minimum blocks per SM from __launch_bounds__", _unbounded, True),
}
