"""The literals of a line of source that are doubles."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_DOUBLE = r"(?<![\w.])(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.])"
_OF_MATH_H = (
    r"\b(?:M_(?:PI|PI_[24]|[12]_PI|2_SQRTPI|E|LOG2E|LOG10E|LN2|LN10|SQRT2|SQRT1_2)|CUDART_PI)\b"
)
_DEFINED = re.compile(rf"[\s\ufeff]*#\s*define\s+(\w+)\s+\(?-?{_DOUBLE}\)?\s*(?://.*)?", re.DOTALL)
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"|//.*|/\*.*?\*/')
_NARROWED = re.compile(r"(?:\(\s*float\s*\)|\bfloat\s*\(|_cast<float>\s*\()\s*-?\Z")


class Literal(NamedTuple):
    column: int
    text: str
    is_macro: bool


def double_literals(lines: Sequence[str], number: int) -> Iterator[Literal]:
    """With the macros that stand for one."""
    line = _NOT_CODE.sub(lambda each: " " * len(each[0]), lines[number - 1])
    defined = (_DEFINED.fullmatch(each) for each in lines[:number] if "define" in each)
    macros = "".join(rf"|\b{each[1]}\b" for each in defined if each)
    for match in re.finditer(f"({_DOUBLE})|{_OF_MATH_H}{macros}", line):
        if not _NARROWED.search(line, 0, match.start()):
            yield Literal(match.start(), match[0], match[1] is None)
