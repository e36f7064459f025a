"""The user's own words for what a rule has found, read from the source without parsing it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tui.engine.base.words import shortened
from tui.engine.cpp.literals import blanked
from tui.engine.model import Source

# A name, alone or at the end of a cast.
_NAMED = re.compile(r"((?:[A-Za-z_]\w*(?:\.|->))*[A-Za-z_]\w*)\s*\[|[()]\s*([A-Za-z_]\w*)\s*\)\[")
_ASSIGNED = re.compile(r"(?<![\w.>\]])([A-Za-z_]\w*)\s*\+?=(?!=)\s*([^;,{}]+)")
_SHARED = re.compile(r"__shared__[^;=]*")
_LOOKED_BACK = 150  # lines


class Subscript(NamedTuple):
    name: str
    indices: tuple[str, ...]
    is_written: bool
    is_read: bool

    def __str__(self) -> str:
        return self.name + "".join(f"[{each}]" for each in self.indices)


def names_in(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_][\w.]*", text))


def _closing(text: str, opening: int) -> int:
    depth = 0
    for at in range(opening, len(text)):
        depth += (text[at] == "[") - (text[at] == "]")
        if not depth:
            return at
    return len(text)


def subscripts(line: str) -> Iterator[Subscript]:
    for match in _NAMED.finditer(line):
        indices, at = [], match.end() - 1
        while line[at : at + 1] == "[":
            indices.append(line[at + 1 : (at := _closing(line, at))].strip())
            at += 1
        sign = re.match(r"(?:\.\w+|\s|\))*([-+*/|&^]?)=(?!=)", line[at:])
        yield Subscript(match[1] or match[2], tuple(indices), bool(sign), not sign or bool(sign[1]))


@lru_cache(maxsize=8)
def code_of(source: Source) -> list[str]:
    """Its lines, with comments and strings blanked."""
    return blanked("\n".join(source.lines)).split("\n")


@lru_cache(maxsize=8)
def shared_arrays(source: Source) -> set[str]:
    declared = _SHARED.findall("\n".join(code_of(source)))
    return {name for each in declared for name in re.findall(r"(\w+)\s*\[", each)}


def _function_up_to(source: Source, line: int) -> list[str]:
    above = code_of(source)[max(line - _LOOKED_BACK, 0) : line]
    heads = [at for at, each in enumerate(above) if "__global__" in each or "__device__" in each]
    return above[heads[-1] if heads else 0 :]


def declared_as(source: Source, line: int, types: Iterable[str]) -> set[str]:
    """The variables of those types, or of their vectors, in the function around that line."""
    function = "\n".join(_function_up_to(source, line))
    lists = re.findall(rf"\b(?:{'|'.join(types)})\d?\b([^;(){{}}]*)", function)
    return {name for each in lists for name in re.findall(r"(?:^|,)[\s*&]*(\w+)", each)}


@lru_cache(maxsize=256)
def definitions(source: Source, line: int) -> dict[str, str]:
    """What each variable was last set to, in the function around that line."""
    found: dict[str, str] = {}
    for each in _function_up_to(source, line):
        for match in _ASSIGNED.finditer(each):
            if "+=" not in match[0].partition(match[2])[0] or match[1] not in found:
                found[match[1]] = match[2].strip()
    return found


def of_lanes(defined: dict[str, str]) -> set[str]:
    """The names that are worked out from threadIdx.x."""
    names = {"threadIdx.x"}
    for _ in range(4):
        names |= {name for name, text in defined.items() if names_in(text) & names}
    return names


def likeliest(choices: Sequence[Subscript], defined: dict[str, str]) -> Subscript | None:
    """The one whose lanes look farthest apart: by a row, or by a factor."""
    lanes = of_lanes(defined)

    def apartness(choice: Subscript) -> int:
        texts = [*choice.indices, *(defined.get(e, "") for e in names_in(choice.indices[-1]))]
        factors = re.findall(r"([\w.]+)\)?\s*(?:\*|<<)|\*\s*\(?([\w.]+)", " ".join(texts))
        is_scaled = any(name in lanes for pair in factors for name in pair)
        is_row = any(names_in(each) & lanes for each in choice.indices[:-1])
        return 2 * (is_row or is_scaled) + any(names_in(each) & lanes for each in choice.indices)

    ranked = sorted({str(each): each for each in choices}.values(), key=apartness, reverse=True)
    firsts = {each.name for each in ranked if apartness(each) == apartness(ranked[0])}
    return ranked[0] if len(firsts) == 1 else None


def explained(subscript: Subscript, defined: dict[str, str]) -> str:
    """With what the variables that differ by lane stand for."""
    names = sorted(names_in(" ".join(subscript.indices)) & of_lanes(defined) & defined.keys())
    parts = [f"`{name} = {shortened(defined[name], 60)}`" for name in names[:2]]
    return f"`{shortened(str(subscript), 80)}`" + f", with {' and '.join(parts)}" * bool(parts)
