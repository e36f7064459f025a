"""A shared array's element and row sizes, which machine code does not have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from tui.engine.cpp.constants import Constants
from tui.engine.cpp.heads import nearest_heads, template_parameters
from tui.engine.cpp.names import base_name, parameter_types, short_name
from tui.engine.cpp.shared_arrays import SharedArray, declarations_of
from tui.engine.cpp.sources import text_of
from tui.engine.model import Source
from tui.engine.rules import source_text
from tui.engine.rules.subject import Subject

_LARGEST_GUESS = 512
_CAST = re.compile(r"\([^()]*\)(?=-?\d)")


class DeclaredArray(NamedTuple):
    rank: int
    is_dynamic: bool
    element: int | None  # these two are in bytes
    row: int | None  # None if it has one dimension, or its extents are not understood


def constants_at(subject: Subject, index: int, more: Mapping[str, str] | None = None) -> Constants:
    source, location = subject.source(index), subject.location(index)
    local = source_text.definitions(source, location.line) if source and location else {}
    known = {**_template_arguments(subject), **local, **(more or {})}
    return Constants(known, subject.arguments.texts)


def _template_arguments(subject: Subject) -> dict[str, str]:
    head = next(reversed(subject.program.listing.first_locations), None)
    name, source = short_name(subject.kernel.signature), subject.places.source(head)
    if not (head and source and name.endswith(">")):
        return {}
    text, values = text_of(source), parameter_types(f"f({name.partition('<')[2][:-1]})")
    for found in nearest_heads(text, base_name(name), head.line):
        names = template_parameters(text[found.start : found.name]) or ()
        return {name: _CAST.sub("", value) for name, value in zip(names, values, strict=False)}
    return {}


def declared_array(subject: Subject, index: int, name: str) -> DeclaredArray | None:
    """Describe the array of that name that an access's line has in scope."""
    source, location = subject.source(index), subject.location(index)
    arrays = declarations_of(text_of(source), name, location.line) if source and location else []
    if not source or len({len(array.variable.extents) for array in arrays}) != 1:
        return None
    first, constants = arrays[0], constants_at(subject, index)
    element = 8 if first.variable.stars else constants.size(first.variable.type)
    rank = len(first.variable.extents)
    if rank < 2 or element is None:
        return DeclaredArray(rank, first.is_dynamic, element, None)
    lengths = {constants.value(_extents(source, array)[-1]) for array in arrays}
    # A flag can override a macro, or choose among declarations. The compiler's total tells.
    is_open = constants.macros or None in lengths or len(lengths) > 1
    if is_open and (total := _compiled_size(subject, name)):
        extents = [_extents(source, array) for array in arrays]
        lengths = set(_fitting_lengths(subject, index, extents, total // element))
    length = lengths.pop() if len(lengths) == 1 else None
    return DeclaredArray(rank, first.is_dynamic, element, length * element if length else None)


def _extents(source: Source, array: SharedArray) -> list[str]:
    return [text_of(source)[slice(*extent)] for extent in array.variable.extents]


def _compiled_size(subject: Subject, name: str) -> int | None:
    declaration = re.compile(rf"\.shared\b.*{len(name)}{re.escape(name)}(?:_+\d+_?)?\[(\d+)\]")
    lines = subject.kernel.code.ptx(subject.program.listing)
    sizes = {int(match[1]) for line in lines if (match := declaration.search(line.text))}
    return sizes.pop() if len(sizes) == 1 else None


def _fitting_lengths(
    subject: Subject, index: int, choices: Sequence[Sequence[str]], elements: int
) -> Iterator[int]:
    """Yield the row lengths that give so many elements: as written, or with one name changed."""
    constants = constants_at(subject, index)
    values = [[constants.value(extent) or 0 for extent in extents] for extents in choices]
    if fitting := [sizes[-1] for sizes in values if prod(sizes) == elements]:
        yield from fitting
        return
    for extents, sizes in zip(choices, values, strict=True):
        if all(sizes[:-1]) and not _is_overridable(subject, index, extents[:-1]):
            yield elements // prod(sizes[:-1])
        elif sizes[-1] and not _is_overridable(subject, index, extents[-1:]):
            yield sizes[-1]
        else:
            yield from _solved(subject, index, extents, elements)


def _is_overridable(subject: Subject, index: int, extents: Sequence[str]) -> bool:
    constants = constants_at(subject, index)
    return None in [constants.value(extent) for extent in extents] or bool(constants.macros)


def _solved(subject: Subject, index: int, extents: Sequence[str], elements: int) -> Iterator[int]:
    """Try the values of a name that several extents share, as in `[TILE][TILE + 1]`."""
    for name in source_text.names_in(extents[0]):
        for guess in range(1, min(elements, _LARGEST_GUESS) + 1):
            if elements % guess == 0:
                constants = constants_at(subject, index, {name: str(guess)})
                sizes = [constants.value(extent) or 0 for extent in extents]
                if prod(sizes) == elements:
                    yield sizes[-1]
