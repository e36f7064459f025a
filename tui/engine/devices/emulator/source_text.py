"""Finding one's way in preprocessed C++, whose lines must keep their numbers."""

import re
from collections.abc import Iterable, Iterator

Edit = tuple[int, int, str]
MARKER = re.compile(r'^(# \d+ ".*"[ \d]*)$', re.MULTILINE)
_LITERAL = re.compile(
    r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""", re.DOTALL
)


def masked(text: str) -> str:
    """Turn all that is in a literal into quotes."""
    return _LITERAL.sub(lambda literal: re.sub(r"\S", '"', literal[0]), text)


def past_brackets(code: str, start: int) -> int:
    depth = 0
    for position in range(start, len(code)):
        depth += (code[position] in "([{") - (code[position] in ")]}")
        if not depth:
            return position + 1
    return len(code)


def outside_brackets(code: str, start: int) -> Iterator[int]:
    while start < len(code):
        yield start
        start = past_brackets(code, start)


def split_outside_brackets(text: str, separator: str) -> list[str]:
    code = masked(text)
    cuts = [at for at in outside_brackets(code, 0) if code[at] == separator]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Make the edits, leaving out any that starts inside an earlier one."""
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        if start >= done:
            parts += [text[done:start], new.replace("\n", " "), "\n" * text.count("\n", start, end)]
            done = end
    return "".join(parts) + text[done:]
