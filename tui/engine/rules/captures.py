"""The names of the arrays that a lambda captures, or that a struct argument holds.

Machine code only has their offsets in the argument. Each is matched to the arrays that are indexed
on the lines where it is accessed.
"""

import re
from collections.abc import Mapping, Sequence

from tui.engine.cpp.literals import statement_at
from tui.engine.cpp.preprocessor import past, preprocessed
from tui.engine.cpp.sources import text_of
from tui.engine.cpp.statements import Subscript, calls, subscripts
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.model import Location
from tui.engine.rules import source_text
from tui.engine.rules.places import Places

# Its captures, or a macro that stands for them, up to the brace of its body.
_LAMBDA_HEAD = re.compile(
    r"(?:\[[\w\s=&*,]*\][\w\s]*|\b[A-Z][A-Z\d_]*\s*)\([^(){};]*\)[\w\s:<>-]*\{"
)


def elements(places: Places, access: MemoryAccess) -> list[Subscript]:
    """List the subscripts and calls on an access's line that read or write as it does."""
    location, verb = places.location(access.index), access.access.verb
    if not (location and (source := places.source(location))):
        return []
    text = places.text(location)
    # A call's load can carry any line of its statement.
    code = source_text.code_of(source)
    statement = " ".join(code[line - 1] for line in statement_at(code, location.line))
    return [
        element
        for element in (*subscripts(text), *calls(statement))
        if (element.is_read if verb == "load" else element.is_written or verb == "atomic")
    ]


def captured_names(
    places: Places, pointers: Mapping[int, Sequence[MemoryAccess]], is_lambda: bool
) -> dict[int, str]:
    """Name one argument's pointers, which are given by offset with their accesses."""
    choices = {offset: _choices(places, accesses) for offset, accesses in pointers.items()}
    names: dict[int, str] = {}
    while settled := {
        offset: left.pop()
        for offset in choices.keys() - names.keys()
        if len(left := choices[offset] - set(names.values())) == 1
    }:
        names |= settled
    undecided = sorted(offset for offset in choices.keys() - names.keys() if choices[offset])
    left = set[str]().union(*(choices[offset] for offset in undecided)) - set(names.values())
    if is_lambda and len(left) == len(undecided) > 0 and all(map(str.isidentifier, left)):
        lines = (places.location(access.index) for at in undecided for access in pointers[at])
        ordered = _in_capture_order(places, min(filter(None, lines)), left)
        pairs = dict(zip(undecided, ordered, strict=False))
        if len(ordered) == len(undecided) and all(pairs[at] in choices[at] for at in pairs):
            names |= pairs
    # Two pointers under one name are parts of it, or one of them was matched by chance.
    return {at: name for at, name in names.items() if list(names.values()).count(name) == 1}


def _choices(places: Places, accesses: Sequence[MemoryAccess]) -> set[str]:
    """Find the names that every line of a pointer's accesses has."""
    lines = {(places.location(access.index), access.access.verb): access for access in accesses}
    found = [names for access in lines.values() if (names := _arrays(places, access))]
    return set.intersection(*found) if found else set()


def _arrays(places: Places, access: MemoryAccess) -> set[str]:
    """A call is of an array if it is assigned to, or if its name is that of a variable."""
    location = places.location(access.index)
    if not (location and (source := places.source(location))):
        return set()
    variables = source_text.variables(source, location.line)
    return {
        element.name
        for element in elements(places, access)
        if not element.is_call or element.is_written or _root(element.name) in variables
    } - source_text.shared_arrays_at(source, location.line)


def _root(path: str) -> str:
    return re.split(r"\W", path)[0]


def _in_capture_order(places: Places, first_use: Location, names: set[str]) -> list[str]:
    """A closure holds its captures in order of first mention. Empty if that is not known."""
    source = places.source(first_use)
    text = text_of(source) if source else ""
    here = preprocessed(text)
    start, end = here.start_of(first_use.line), here.start_of(first_use.line + 1)
    heads = (
        head
        for head in _LAMBDA_HEAD.finditer(text, 0, end)
        if past(text, head.end() - 1, "{}") > start
    )
    if (head := max(heads, key=lambda head: head.start(), default=None)) is None:
        return []
    mentions = re.compile(r"(?<![\w.])\w+").findall(
        text, head.start(), past(text, head.end() - 1, "{}")
    )
    return [name for name in dict.fromkeys(mentions) if name in names]
