"""Giving shifts and casts a GPU's results, through `include/defined.h`.

Text that could be something else is left alone, and the runtime reports it if that matters.
"""

import re
from collections.abc import Iterator

from tui.engine.devices.emulator.source_text import Edit

_SIGNS = re.compile(
    r"<<<[^;]*?>>>|\.\.\.\s*<<|\boperator\s*[-<>=]+|->|[<>]{1,2}=|<<|>>|[<>()\[\]{};]"
)
_NOT_A_COUNT = re.compile(r"\s*(?:\.\.\.|\d\w*\s*[^-+*/%\w\s])")  # a fold, or only a literal
_WORD = r"(?:int|unsigned|long|u?int(?:32|64)_t|uint|size_t)"
_WHOLE = rf"(?:unsigned\s+)?(?:long\s+)?{_WORD}"
_QUALIFIER = r"(?:const|volatile|noexcept|override|final|requires|__attribute__)\b|->"
_BEFORE_OPERAND = r"(?:(?<=[-=+*/%&|^?(\[{,])|(?<=\breturn))\s*"
_STATIC_CAST = re.compile(rf"\bstatic_cast(?=\s*<\s*{_WHOLE}\s*>)")
_C_CAST = re.compile(rf"{_BEFORE_OPERAND}\(\s*({_WHOLE})\s*\)(?!\s*(?:{_QUALIFIER}))(?=\s*[-\w(.])")
_CALL = re.compile(rf"{_BEFORE_OPERAND}\b({_WORD})\((?!\s*(?:[*&)]|const\b))")
_ALIAS = re.compile(
    r"(?:\busing\b|\btypedef\b|\bfunction\s*<)[^;]*\Z"
)  # int(float) is a type there


def edits(code: str) -> Iterator[Edit]:
    yield from _shifts(code)
    yield from _casts(code)


def _shifts(code: str) -> Iterator[Edit]:
    """A `>>` can close two lists of template arguments, so is taken only where none is open."""
    angles = [len(code)]  # that may be open in each bracket; the text can start in a statement
    for match in _SIGNS.finditer(code):
        sign, end = match[0], match.end()
        if sign in "([{":
            angles.append(0)
        elif sign in ")]}":
            angles = angles[:-1] or [len(code)]
        elif sign == ";":
            angles[-1] = 0
        elif sign == "<":
            angles[-1] += 1
        elif sign in (">", ">>") and angles[-1]:
            angles[-1] = max(angles[-1] - len(sign), 0)
        elif sign in ("<<", ">>") and not _NOT_A_COUNT.match(code, end):
            yield end, end, f"emulator::Shift() {sign}"


def _casts(code: str) -> Iterator[Edit]:
    for match in _STATIC_CAST.finditer(code):
        yield *match.span(), "emulator::fitted"
    for match in _C_CAST.finditer(code):
        yield match.end(), match.end(), f"(emulator::Fitted<{match[1]}>)"
    for match in _CALL.finditer(code):
        if not _ALIAS.search(code, max(match.start() - 200, 0), match.end()):
            yield *match.span(1), f"emulator::fitted<{match[1]}>"
