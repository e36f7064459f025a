"""What no macro can do to CUDA source, done once it is preprocessed. Lines keep their numbers."""

import re
from collections.abc import Iterator

_MARKER = re.compile(r'^(# \d+ ".*"[ \d]*)$', re.MULTILINE)
_LITERAL = re.compile(
    r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""", re.DOTALL
)
_FOUND = re.compile(
    r"(?P<shared>\b__shared__\b)|(?P<launch><<<[^;]*?>>>)|(?<![(,])\b(?P<noinline>__noinline__)\b"
    r"|\b(?:asm|__asm|__asm__)\b(?:\s*(?:volatile|__volatile__))?\s*(?P<asm>\()"
)
_ATTRIBUTE = re.compile(r"\b(?:__attribute__|alignas)\s*\(")
Edit = tuple[int, int, str]


def rewritten(preprocessed: str) -> str:
    """The system's headers, which a 3 marks, have uses of `asm` that are the host's own."""
    first, *rest = _MARKER.split(preprocessed)
    parts = [first]
    for marker, text in zip(rest[::2], rest[1::2], strict=True):
        parts += [marker, text if " 3" in marker.rpartition('"')[2] else _edited(text)]
    return "".join(parts)


def _edited(text: str) -> str:
    code = _LITERAL.sub(lambda each: re.sub(r"\S", '"', each[0]), text)
    parts, done = [], 0
    for start, end, new in _edits(code):
        if start >= done:
            parts += [text[done:start], " ".join(new.split()), "\n" * text.count("\n", start, end)]
            done = end
    return "".join(parts) + text[done:]


def _edits(code: str) -> Iterator[Edit]:
    for match in _FOUND.finditer(code):
        if match["shared"]:
            yield _shared(code, match.start())
        elif match["asm"]:
            end = _past_brackets(code, match.start("asm"))
            is_empty = re.match(
                r'\(\s*""\s*[:)]', code[match.start("asm") : end]
            )  # a compiler's barrier
            yield match.start(), end, "" if is_empty else 'emulator::unsupported("inline PTX")'
        else:  # host code is compiled and never run, so a launch can be a plain call
            yield match.start(), match.end(), ""


def _past_brackets(code: str, start: int) -> int:
    depth = 0
    for position in range(start, len(code)):
        depth += (code[position] in "([{") - (code[position] in ")]}")
        if not depth:
            return position + 1
    return len(code)


def _outside_brackets(code: str, start: int) -> Iterator[int]:
    while start < len(code):
        yield start
        start = _past_brackets(code, start)


def _shared(code: str, keyword: int) -> Edit:
    """A declaration becomes a typedef, and each name a reference to the runtime's memory."""
    before = re.search(r"[^;{}#]*\Z", code[max(keyword - 200, 0) : keyword])
    start = keyword - len(before[0].lstrip() if before else "")
    if code[max(code.rfind("\n", 0, start), 0) : start].strip().endswith("#"):  # a #pragma's words
        start = code.index("\n", start) + 1
    end = next((at for at in _outside_brackets(code, keyword) if code[at] == ";"), len(code))
    words = code[start:end]
    is_dynamic = bool(re.search(r"\bextern\b", words))
    words = re.sub(r"\b(extern|static|__shared__)\b", "", words)
    while attribute := _ATTRIBUTE.search(words):  # every array starts a page, so is aligned
        words = words[: attribute.start()] + words[_past_brackets(words, attribute.end() - 1) :]
    outline = "".join(
        words[at] + " " * (_past_brackets(words, at) - at - 1) for at in _outside_brackets(words, 0)
    )
    while (plain := re.sub(r"<[^<>]*>", lambda each: " " * len(each[0]), outline)) != outline:
        outline = plain
    references = []
    for name in reversed([*re.finditer(r"(\w+)(?=[\s\[]*(?:,|$))", outline)]):
        alias = f"{name[1]}_as_shared"
        words = words[: name.start()] + alias + words[name.end() :]
        place = f'shared(&{alias}_key, sizeof({alias}), "`{name[1]}`")'
        place = "dynamic_shared()" if is_dynamic else place
        references.append(f"static char {alias}_key")
        references.append(f"static {alias} &{name[1]} = *({alias} *)emulator::{place}")
    return start, end, "; ".join([f"typedef {words}", *references])
