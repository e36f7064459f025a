"""Syntax colour a line at a time. A whole-file lexer takes seconds on a long listing."""

import re
from bisect import bisect_right
from functools import lru_cache

from tui.engine.model import Source
from tui.views.spans import Span

_LONGEST_LINE = 2000  # characters that are shown
_NUMBER = r"(?P<number>(?<![\w.])\.?\d[\w.]*(?:(?<=[eE])[-+]\d+\w*)?)"
_STRING = r"""(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_CPP = re.compile(
    rf"(?P<comment>//.*|/\*.*?(?:\*/|$))|{_STRING}|{_NUMBER}"
    r"|(?P<keyword>^\s*#\s*\w+|\b(?:__\w+__|if|else|for|while|do|switch|case|default|break|continue"
    r"|return|goto|template|typename|struct|class|enum|union|namespace|using|typedef|const|constexpr"
    r"|static|extern|inline|volatile|asm|sizeof|\w+_cast|true|false|nullptr)\b)"
    r"|(?P<name>\b(?:void|bool|auto|unsigned|signed|size_t|u?int\d+_t|dim3|half2?"
    r"|u?(?:char|short|int|long|float|double)[1-4]?)\b)"
    r"|(?P<memory>\b(?:threadIdx|blockIdx|blockDim|gridDim|warpSize|atomic[A-Z]\w*|__[a-z]\w+)\b)"
)
_PYTHON = re.compile(
    rf"(?P<comment>#.*)|{_STRING}|{_NUMBER}|(?P<name>^\s*@[\w.]+)|(?P<memory>\btl\.\w+)"
    r"|(?P<keyword>\b(?:def|class|if|elif|else|for|while|in|is|not|and|or|return|import|from|as|with"
    r"|lambda|pass|break|continue|assert|None|True|False)\b)"
)
_PTX = re.compile(
    r"(?P<comment>//.*)|(?P<warning>@!?%?\w+)|(?P<name>%[\w.]+)|(?P<string>\$[\w$]+)"
    r"|(?P<dim>(?<!\S)\.\w+)|(?P<memory>\b(?:ld|st|atom|red|cp|tex)\.[\w.:]+)"
    rf"|(?P<keyword>(?:^\s*|(?<=\d\s))[a-z][\w.:]*)|{_NUMBER}"
)
_IR = re.compile(
    r"(?P<name>%[\w.#$-]+)|(?P<string>#[\w.]+)|(?P<dim> : .*)"
    r"|(?P<memory>\b\w+\.(?:load|store|atomic_\w+|async_\w*copy\w*|convert_layout)\b)"
    r"|(?P<keyword>\b[a-z]+\.[a-z][\w.]*)"
)
_OPERANDS = re.compile(
    r"(?P<dim>g?desc\[UR\d+\]|\.reuse)|(?P<string>`\(.*?\)|\bL\d+\b)"
    rf"|(?P<name>\b(?:U?[RP](?:\d+|[ZT])|SR_[\w.]+|[vsa]\d+|vcc|exec)\b|\b[vsa]\[\d+:\d+\])|{_NUMBER}"
)
_INSTRUCTION = re.compile(r"(@\S+ )?(\S*)(.*)", re.DOTALL)
_BLOCK_COMMENT = re.compile(r'//[^\n]*|"(?:[^"\\\n]|\\.)*"|(/\*.*?(?:\*/|\Z))', re.DOTALL)
_MEMORY_UNITS = ("global", "shared", "local", "texture")


def _coloured(pattern: re.Pattern[str], text: str) -> list[Span]:
    spans: list[Span] = []
    position = 0
    for match in pattern.finditer(text):
        spans += [(text[position : match.start()], ""), (match[0], match.lastgroup or "")]
        position = match.end()
    return [*spans, (text[position:], "")]


def ptx_spans(text: str) -> list[Span]:
    return _coloured(_PTX, re.sub(r"[ \t]*\t", "  ", text[:_LONGEST_LINE]))


def ir_spans(text: str) -> list[Span]:
    return _coloured(_IR, text[:_LONGEST_LINE])


@lru_cache(maxsize=2048)
def instruction_spans(text: str, unit: str) -> list[Span]:
    match = _INSTRUCTION.match(text)
    guard, mnemonic, operands = match.groups("") if match else ("", "", text)
    role = "memory" if unit in _MEMORY_UNITS else "keyword"
    return [(guard, "warning"), (mnemonic, role), *_coloured(_OPERANDS, operands)]


class SourceColours:
    def __init__(self, source: Source, file: str) -> None:
        self._source = source
        self._pattern = _PYTHON if file.endswith(".py") else _CPP
        self._comments: list[tuple[int, int]] = []  # the lines that a block comment runs on to
        text, line, position = "\n".join(source.lines), 1, 0
        for match in (
            _BLOCK_COMMENT.finditer(text) if self._pattern is _CPP and "/*" in text else ()
        ):
            if match[1] and "\n" in match[1]:
                line += text.count("\n", position, match.start())
                position = match.start()
                self._comments.append((line + 1, line + match[1].count("\n")))

    def spans(self, number: int) -> list[Span]:
        text = self._source.line(number)[:_LONGEST_LINE].expandtabs(4)
        nearest = bisect_right(self._comments, number, key=lambda lines: lines[0])
        if nearest and number <= self._comments[nearest - 1][1]:
            inside, end, rest = text.partition("*/")
            return [(inside + end, "comment"), *_coloured(self._pattern, rest)]
        return _coloured(self._pattern, text)


@lru_cache(maxsize=16)
def colours_of(source: Source, file: str) -> SourceColours:
    return SourceColours(source, file)
