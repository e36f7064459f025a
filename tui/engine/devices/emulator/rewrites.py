"""What no macro can do to CUDA source, done once it is preprocessed. Lines keep their numbers."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tui.engine.cpp.syntax import variables_declared_by, without_attributes
from tui.engine.devices.emulator import defined_behaviour
from tui.engine.devices.emulator.defined_behaviour import Edit
from tui.engine.model import Location

_MARKER = re.compile(r'^(# \d+ ".*"[ \d]*)$', re.MULTILINE)
_LITERAL = re.compile(
    r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""", re.DOTALL
)
_FOUND = re.compile(
    r"(?P<shared>\b__shared__\b)|(?P<launch><<<[^;]*?>>>)|(?<![(,])\b(?P<noinline>__noinline__)\b"
    r"|\b(?:asm|__asm|__asm__)\b(?:\s*(?:volatile|__volatile__))?\s*(?P<asm>\()"
)
_BEFORE_BODY = re.compile(r"\)(?:\s|\b(?:const|noexcept|override|final)\b|->[^;{}()]*)*\Z")
_CUB = re.compile(r"/cub/\w+/")  # which g++ cannot compile
_OURS = f'"{Path(__file__).parent}/'
_SCOPES = r"\bnamespace\s+([\w:]*)\s*\{|\bextern\s*\"+\s*\{|[{}]"


class _Scopes:
    """Follows the user's code from one piece to the next, to tell what lies in no function."""

    def __init__(self) -> None:
        self._are_bodies: list[bool] = []
        self._tail = ""  # as a piece can end between `namespace a` and its brace
        self.names = itertools.count()

    def follow(self, code: str) -> None:
        code = self._tail + code
        for match in re.finditer(_SCOPES, code):
            if match[0] == "}":
                del self._are_bodies[-1:]
            else:
                self._are_bodies.append(match[0] == "{")
        self._tail = code[max(code.rfind(mark) for mark in "{};") + 1 :]

    @property
    def is_global(self) -> bool:
        return not any(self._are_bodies)


def rewritten(preprocessed: str) -> str:
    """The system's headers, which a 3 marks, have uses of `asm` that are the host's own."""
    first, *rest = _MARKER.split(preprocessed)
    parts, scopes = [first], _Scopes()
    for marker, text in zip(rest[::2], rest[1::2], strict=True):
        is_system = " 3" in marker.rpartition('"')[2]
        if is_system and _CUB.search(marker):
            text = "\nnamespace cub {}\n"  # so that only the functions that use it are skipped
        parts += [marker, text if is_system or _OURS in marker else _edited(text, scopes)]
    return "".join(parts)


def with_namespaces(name: str, preprocessed: str) -> str:
    """An `extern "C"` function's symbol does not tell them."""
    scopes: list[str | None] = []  # None for a body
    for match in re.finditer(rf"{_SCOPES}|\b{re.escape(name)}\s*\(", _masked(preprocessed)):
        if match[0] == "}":
            del scopes[-1:]
        elif match[0].endswith("{"):
            scopes.append(None if match[0] == "{" else match[1] or "")
        elif None not in scopes:
            return "::".join([*filter(None, scopes), name])
    return name


def without_bodies(preprocessed: str, wants: Mapping[Location, str]) -> str:
    """Make each function with one of those lines report what it needs, so the rest can run."""
    errors = dict(_offsets(preprocessed, wants))
    code = _masked(_MARKER.sub(lambda each: " " * len(each[0]), preprocessed))
    parts, done = [], 0
    for start, end in _bodies(code):
        own = (want for (first, last), want in errors.items() if first < end and last > start)
        if want := next(own, None):
            lines = preprocessed[start:end].split("\n")[1:]
            markers = "".join("\n" + (line if _MARKER.fullmatch(line) else "") for line in lines)
            call = f"emulator::unsupported({json.dumps(want)}); __builtin_trap();"
            parts += [preprocessed[done:start], "{", call, markers, "}"]
            done = end
    return "".join(parts) + preprocessed[done:]


def _offsets(text: str, wants: Mapping[Location, str]) -> Iterator[tuple[tuple[int, int], str]]:
    """Find where each of those lines starts and ends."""
    file, number, offset = "", 0, 0
    for line in text.split("\n"):
        if _MARKER.fullmatch(line):
            file, number = line.split('"')[1], int(line.split()[1]) - 1
        elif want := wants.get(Location(file, number := number + 1)):
            yield (offset, offset + len(line)), want
        offset += len(line) + 1


def _bodies(code: str) -> Iterator[tuple[int, int]]:
    """Find the bodies of the outermost functions, with their braces."""
    start = depth = 0
    for brace in re.finditer("[{}]", code):
        if depth:
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                yield start, brace.end()
        elif brace[0] == "{" and _BEFORE_BODY.search(
            code, max(brace.start() - 300, 0), brace.start()
        ):
            start, depth = brace.start(), 1


def _masked(text: str) -> str:
    return _LITERAL.sub(lambda each: re.sub(r"\S", '"', each[0]), text)


def _edited(text: str, scopes: _Scopes) -> str:
    code = _masked(text)
    parts, done = [], 0
    for start, end, new in sorted([*_edits(code, scopes), *defined_behaviour.edits(code)]):
        if start >= done:
            parts += [text[done:start], " ".join(new.split()), "\n" * text.count("\n", start, end)]
            done = end
    return "".join(parts) + text[done:]


def _edits(code: str, scopes: _Scopes) -> Iterator[Edit]:
    followed = 0
    for match in _FOUND.finditer(code):
        if match["shared"]:
            scopes.follow(code[followed : (followed := match.start())])
            yield _shared(code, match.start(), scopes)
        elif match["asm"]:
            end = _past_brackets(code, match.start("asm"))
            is_empty = re.match(
                r'\(\s*""\s*[:)]', code[match.start("asm") : end]
            )  # a compiler's barrier
            yield match.start(), end, "" if is_empty else 'emulator::unsupported("inline PTX")'
        else:  # host code is compiled and never run, so a launch can be a plain call
            yield match.start(), match.end(), ""
    scopes.follow(code[followed:])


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


def _shared(code: str, keyword: int, scopes: _Scopes) -> Edit:
    """A declaration becomes a typedef, and each name a reference to the runtime's memory."""
    before = re.search(r"[^;{}#]*\Z", code[max(keyword - 200, 0) : keyword])
    start = keyword - len(before[0].lstrip() if before else "")
    if code[max(code.rfind("\n", 0, start), 0) : start].strip().endswith("#"):  # a #pragma's words
        start = code.index("\n", start) + 1
    end = next((at for at in _outside_brackets(code, keyword) if code[at] == ";"), len(code))
    words = code[start:end]
    is_dynamic = bool(re.search(r"\bextern\b", words))
    words = re.sub(r"\b(extern|static|__shared__)\b", "", words)
    words = without_attributes(words)  # every array starts a page, so is aligned
    references = []
    for variable in reversed(variables_declared_by(words)):
        name = variable.name
        alias = f"{name}_as_shared"
        words = words[: variable.position] + alias + words[variable.position + len(name) :]
        place = f'shared(&{alias}_key, sizeof({alias}), "`{name}`")'
        place = "dynamic_shared()" if is_dynamic else place
        references.append(f"static char {alias}_key")
        if scopes.is_global:
            references.append(_global_reference(name, alias, place, next(scopes.names)))
        else:
            references.append(f"static {alias} &{name} = *({alias} *)emulator::{place}")
    if not references:
        return start, end, 'static_assert(false, "this __shared__ declaration could not be parsed")'
    return start, end, "; ".join([f"typedef {words}", *references])


def _global_reference(name: str, alias: str, place: str, number: int) -> str:
    """The file's initialisers never run, so the runtime sets this, as the pointer that it is."""
    own = f"emulator_shared_{number}"
    return (
        f'extern {alias} &{name} asm("{own}"); void *{own}_at asm("{own}") __attribute__((used)); '
        f"__attribute__((no_sanitize_thread)) static void {own}_set() "
        f"{{ {own}_at = emulator::{place}; }} "
        f'static void (*{own}_entry)() __attribute__((used, section("emulator_shared")))'
        f" = {own}_set"
    )
