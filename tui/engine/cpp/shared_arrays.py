"""A shared array in the source: its declaration, and whether its layout can be changed."""

import re
from collections.abc import Iterator

_BRACKET = re.compile(r"[\[\]]")
_NEXT_INDEX = re.compile(r"\s*\[")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define\b(?:\\\r?\n|[^\n])*", re.MULTILINE)
# `&tile[y][x]` and `&(tile[y][x])`; a reference, as `float &first = ` and `(float4 &)` make one.
_ADDRESS_TAKEN = re.compile(r"(?:(?<!&)&|&\s*\w+\s*[={(]|&\s*[)>]|\baddressof)[\s(]*\Z")
_AS_OPERAND = re.compile(r"[\w\]]\s*(?<!return)&\s*\Z")  # `mask & tile[y][x]`
_ARGUMENT = re.compile(r"\b(\w+)\s*(?:<[^();]*>\s*)?\((?:[^();]*,)?[\s(]*\Z")
_LOOKED_BACK = 200  # characters


def declaration_of(code: str, name: str, line: int) -> re.Match[str] | None:
    """The one in scope at that line of blanked code. Its groups are the type and the last size."""
    pattern = rf"__shared__([^;{{}}]*?)\b{name}\s*(?:\[[^\]]*\]\s*)+\[([^\]]+)\]"
    position = sum(len(text) + 1 for text in code.split("\n")[:line])
    in_scope = [
        match
        for match in re.finditer(pattern, code)
        if match.start() < position and position - 1 <= _end_of_line(code, _scope_end(code, match))
    ]
    return in_scope[-1] if in_scope else None


def is_only_indexed(code: str, name: str, line: int) -> bool:
    """Whether every use names one element by value, so that longer rows change no result."""
    declaration = declaration_of(code, name, line)
    if declaration is None or re.search(r"\bextern\s*\Z", code[: declaration.start()][-20:]):
        return False
    rank = len(_indices(code, declaration.end(1) + len(name)))
    texts = [code[declaration.end() : _scope_end(code, declaration)], *_DEFINE.findall(code)]
    macros = {match[1] for match in re.finditer(r"#\s*define\s+(\w+)\(.*[&*]\s*[>)]", code)}
    return all(is_safe for text in texts for is_safe in _uses(text, name, rank, macros))


def _uses(code: str, name: str, rank: int, casting_macros: set[str]) -> Iterator[bool]:
    for use in re.finditer(rf"(?<![\w.])(?<!->){name}\b", code):
        indices, before = _indices(code, use.end()), code[: use.start()][-_LOOKED_BACK:]
        # `tile[0][t]` is the usual way to treat all of it as one row.
        is_flat = indices[:1] == ["0"] and not indices[-1].isdigit()
        is_addressed = _ADDRESS_TAKEN.search(before) and not _AS_OPERAND.search(before)
        callee = _ARGUMENT.search(before)
        is_cast = callee and (callee[1] in casting_macros or callee[1].isupper())
        yield len(indices) == rank and not (is_flat or is_addressed or is_cast)


def _indices(code: str, position: int) -> list[str]:
    indices = []
    while opening := _NEXT_INDEX.match(code, position):
        depth, position = 1, len(code)
        for bracket in _BRACKET.finditer(code, opening.end()):
            if not (depth := depth + (1 if bracket[0] == "[" else -1)):
                position = bracket.end()
                break
        indices.append(code[opening.end() : position - 1].strip())
    return indices


def _scope_end(code: str, declaration: re.Match[str]) -> int:
    depth = 0
    for brace in re.compile("[{}]").finditer(code, declaration.end()):
        if (depth := depth + (1 if brace[0] == "{" else -1)) < 0:
            return brace.start()
    return len(code)


def _end_of_line(code: str, position: int) -> int:
    return end if (end := code.find("\n", position)) >= 0 else len(code)
