"""Comments and literals: blanking them, and finding the doubles in a statement."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

_DIGITS = r"\d(?:'?\d)*"
_DOUBLE = (
    rf"(?<![\w.'])(?:(?:{_DIGITS}\.(?:{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?\d+)?"
    rf"|{_DIGITS}[eE][-+]?\d+|0[xX][\da-fA-F.]+[pP][-+]?\d+)(?![\w.'])"
)
_OF_MATH_H = (
    r"\b(?:M_(?:PI|PI_[24]|[12]_PI|2_SQRTPI|E|LOG2E|LOG10E|LN2|LN10|SQRT2|SQRT1_2)|CUDART_PI)\b"
)
_DEFINED = re.compile(rf"#\s*define\s+(\w+)[ \t]+\(?-?({_DOUBLE})\)?[ \t\r]*$", re.MULTILINE)
_NOT_CODE = re.compile(
    r"(?P<comment>//(?:\\\r?\n|[^\n])*|/\*.*?\*/|\A\ufeff)"
    r"""|(?P<character>(?<!\w)(?:u8|[uUL])?'(?:\\.|[^'\\\n]){1,10}')"""
    r'|\b(?:u8|[uUL])?R"(?P<mark>[^\s()\\"]{0,16})\(.*?\)(?P=mark)"|"(?:\\\r?.|[^"\\\n])*"',
    re.DOTALL,
)
_NOT_A_LINE_END = re.compile(r"(?!\\\r?\n)[^\r\n]")
_NARROWED = re.compile(r"(?:\(\s*float\s*\)|\bfloat\s*\(|_cast<float>\s*\()\s*-?\Z")
_ENDS_STATEMENT = re.compile(r"\s*(?:#.*|.*[;{}]|.*\b(?:else|do)|)\s*")
_CONTROL = re.compile(r"[\s}]*(?:else\s+)?(?:if|for|while)\b.*\)\s*")
_LONGEST_STATEMENT = 8  # lines each way
_LEAST_FLOAT, _MOST_FLOAT = 2.0**-126, 2.0**128


class Literal(NamedTuple):
    line: int
    column: int
    text: str
    is_macro: bool
    fits_a_float: bool


def spaces(text: str) -> str:
    """Replace every character with a space, except line ends and line continuations."""
    return _NOT_A_LINE_END.sub(" ", text)


@lru_cache(maxsize=8)
def blanked(text: str) -> str:
    """Replace comments with spaces and empty the strings, so that everything keeps its place."""

    def blank(match: re.Match[str]) -> str:
        empty = "" if match["comment"] else "' '" if match["character"] else '""'
        rest = spaces(match[0])
        return empty + rest[len(empty) :] if rest.startswith(" " * len(empty)) else rest

    return _NOT_CODE.sub(blank, text)


def without_comments(text: str) -> str:
    return _NOT_CODE.sub(lambda match: spaces(match[0]) if match["comment"] else match[0], text)


def statement_at(code: Sequence[str], number: int) -> range:
    """Find the lines of a statement in blanked code. The head of an `if` or a loop stands alone."""

    def goes_on(at: int) -> bool:
        if not 0 < at < len(code) or abs(at - number) >= _LONGEST_STATEMENT:
            return False
        line = code[at - 1]
        is_head = line.count("(") == line.count(")") and _CONTROL.fullmatch(line)
        return not (is_head or _ENDS_STATEMENT.fullmatch(line))

    first = last = number
    while goes_on(first - 1):
        first -= 1
    while goes_on(last):
        last += 1
    return range(max(first, 1), min(last, len(code)) + 1)


def double_literals(code: Sequence[str], statement: range) -> Iterator[Literal]:
    """Find the double literals, and the macros that stand for one."""
    above = "\n".join(line for line in code[: statement.start] if "define" in line)
    macros = dict(_DEFINED.findall(above))
    pattern = re.compile(f"({_DOUBLE})|{_OF_MATH_H}" + "".join(rf"|\b{e}\b" for e in macros))
    for number in statement:
        for match in pattern.finditer(line := code[number - 1]):
            if not _NARROWED.search(line, max(match.start() - 40, 0), match.start()):
                fits = _fits_a_float(match[1] or macros.get(match[0], "1"))
                yield Literal(number, match.start(), match[0], match[1] is None, fits)


def _fits_a_float(text: str) -> bool:
    try:
        value = float.fromhex(text) if "x" in text.lower() else float(text.replace("'", ""))
    except (ValueError, OverflowError):
        return False
    return not value or _LEAST_FLOAT <= value < _MOST_FLOAT
