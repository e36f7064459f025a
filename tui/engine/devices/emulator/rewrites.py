"""What no macro can do to CUDA source, done once it is preprocessed. Lines keep their numbers."""

import itertools
import re
from bisect import bisect_right
from collections.abc import Iterator, Set
from pathlib import Path

from tui.engine.cpp.syntax import variables_declared_by, without_attributes
from tui.engine.devices.emulator import defined_behaviour, inline_ptx, local_checks
from tui.engine.devices.emulator.source_text import (
    MARKER,
    Edit,
    edited,
    masked,
    outside_brackets,
    past_brackets,
)

_FOUND = re.compile(
    r"(?P<shared>\b__shared__\b)|(?P<launch><<<[^;]*?>>>)|(?<![(,])\b(?P<noinline>__noinline__)\b"
    r"|\b(?:asm|__asm|__asm__)\b(?:\s*(?:volatile|__volatile__))?\s*(?P<asm>\()"
)
_CUB = re.compile(r"/cub/")
_UNROLL = re.compile(r"^#pragma GCC unroll .*", re.MULTILINE)  # g++ takes no template's count there
_SPACES = re.compile(r'"(?:\\.|[^"\\\n])*"|\b__(device|global)__\b')
# As nvcc inlines all, and so that a fault in a library's function is put on the kernel's line.
_FOR_SPACES = {"device": "", "global": "__attribute__((flatten))"}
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
    first, *rest = MARKER.split(preprocessed)
    markers, texts, scopes = rest[::2], rest[1::2], _Scopes()
    own = []
    for at, marker in enumerate(markers):
        is_system = " 3" in marker.rpartition('"')[2]
        if _OURS in marker or (is_system and not _CUB.search(marker)):
            continue
        if not is_system:
            own.append(at)
            texts[at] = edited(texts[at], defined_behaviour.edits(masked(texts[at])))
        texts[at] = edited(texts[at], _edits(texts[at], _Scopes() if is_system else scopes))
    first_lines = [int(markers[at].split()[1]) for at in own]
    for at, text in zip(own, _checked([texts[at] for at in own], first_lines), strict=True):
        texts[at] = text
    whole = first + "".join(itertools.chain(*zip(markers, texts, strict=True)))
    return _SPACES.sub(lambda match: _FOR_SPACES.get(match[1], match[0]), _UNROLL.sub("", whole))


def _checked(pieces: list[str], first_lines: list[int]) -> Iterator[str]:
    """The pieces are parsed as one, since a marker can come in the middle of a function."""
    starts = [0, *itertools.accumulate(map(len, pieces))]
    code = re.sub(r"(?m)^\s*?#.*", lambda match: re.sub(r"\S", " ", match[0]), "".join(pieces))
    line_starts = [match.end() for match in re.finditer("\n", code)]

    def piece_at(position: int) -> int:
        return bisect_right(starts, position, hi=len(pieces)) - 1

    def line_at(position: int) -> int:
        at = piece_at(position)
        passed = bisect_right(line_starts, position) - bisect_right(line_starts, starts[at] + 1)
        return first_lines[at] + max(passed, 0)

    edits: list[list[Edit]] = [[] for _ in pieces]
    for start, end, new in local_checks.edits(code, line_at):
        at = piece_at(start)
        edits[at].append((start - starts[at], end - starts[at], new))
    return map(edited, pieces, edits)


def with_plain_kernels_renamed(preprocessed: str, names: Set[str]) -> str:
    """An `extern "C"` kernel may have the name of a C library's function, or any other's.

    Its symbol does not tell its namespaces either, so they are put in its entry here.
    """
    if not names:
        return preprocessed
    scopes: list[str | None] = []  # None for a body
    full_names, edits, is_in_head = dict[str, str](), list[Edit](), False
    head, name = re.escape(_FOR_SPACES["global"]), "|".join(map(re.escape, names))
    words = rf"(?P<head>{head})|(?P<entry>\benter<)?\b(?P<name>{name})(?=\s*[(>])"
    for match in re.finditer(rf"{_SCOPES}|;|{words}", masked(preprocessed)):
        if name := match["name"]:
            if is_in_head:
                full_names[name] = "::".join(["", *filter(None, scopes), f"{name}_as_kernel"])
                edits.append((match.end(), match.end(), "_as_kernel"))
            elif match["entry"] and name in full_names:
                edits.append((*match.span("name"), full_names[name]))
        elif match[0] == "}":
            del scopes[-1:]
        elif match[0].endswith("{"):
            scopes.append(None if match[0] == "{" else match[1] or "")
        is_in_head = bool(match["head"])
    return edited(preprocessed, edits)


def _edits(text: str, scopes: _Scopes) -> Iterator[Edit]:
    code, followed = masked(text), 0
    for match in _FOUND.finditer(code):
        if match["shared"]:
            scopes.follow(code[followed : (followed := match.start())])
            yield _shared(code, match.start(), scopes)
        elif match["asm"]:
            end = past_brackets(code, match.start("asm"))
            inside = text[match.end() : end - 1]
            is_empty = re.match(r'\s*""\s*(?::|\Z)', inside)  # a barrier for the compiler alone
            yield match.start(), end, "" if is_empty else inline_ptx.as_cpp(inside)
        else:  # host code is compiled and never run, so a launch can be a plain call
            yield match.start(), match.end(), ""
    scopes.follow(code[followed:])


def _shared(code: str, keyword: int, scopes: _Scopes) -> Edit:
    """A declaration becomes a typedef, and each name a reference to the runtime's memory."""
    before = re.search(r"[^;{}#]*\Z", code[max(keyword - 200, 0) : keyword])
    start = keyword - len(before[0].lstrip() if before else "")
    if code[max(code.rfind("\n", 0, start), 0) : start].strip().endswith("#"):  # a #pragma's words
        start = code.index("\n", start) + 1
    end = next((at for at in outside_brackets(code, keyword) if code[at] == ";"), len(code))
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
        f'extern {alias} &{name} asm("{own}"); '
        f'static void *{own}_at asm("{own}") __attribute__((used)); '
        f"__attribute__((no_sanitize_thread)) static void {own}_set() "
        f"{{ {own}_at = emulator::{place}; }} "
        f'static void (*{own}_entry)() __attribute__((used, section("emulator_shared")))'
        f" = {own}_set"
    )
