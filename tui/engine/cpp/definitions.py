"""The `__global__` functions that source defines, so that those with no code can be told of.

Only `#if 0` is evaluated. Any other branch may be one that the project ships.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tui.engine.base.files import real_path
from tui.engine.cpp.literals import blanked
from tui.engine.cpp.names import base_name
from tui.engine.model import Definition, Location

_KEYWORD = "__global__"
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\r?\n|[^\n])*)", re.MULTILINE)
_MACRO = re.compile(r"\s*(\w+)(.*)", re.DOTALL)
_SCOPE = re.compile(r"\bnamespace\s+([\w:]+)\s*\{|[{}]")
_TEMPLATE = re.compile(r"\btemplate\s*<")
_CALLED = re.compile(r"([\w:]+)\s*(?:<[^()]*>\s*)?\Z")
_NOT_A_NAME = re.compile(r"__\w+__|alignas|noexcept|requires|decltype|void")
Macros = Mapping[str, bool]
"""Those that expand to `__global__`, and whether to a whole definition."""


def kernel_macros(texts: Iterable[str]) -> Macros:
    bodies = [
        macro.groups()
        for text in texts
        if "define" in text
        for kind, rest in _DIRECTIVE.findall(text)
        if kind == "define" and (macro := _MACRO.match(rest))
    ]
    macros, count = {_KEYWORD: False}, 0
    while count != (count := len(macros)):
        pattern = _any_of(macros)
        for name, body in (each for each in bodies if each[0] not in macros):
            if pattern.search(body) and (used := pattern.findall(code := blanked(body))):
                macros[name] = "{" in code or any(macros[each] for each in used)
    return macros


def definitions_in(path: Path, text: str, macros: Macros) -> list[Definition]:
    pattern = _any_of(macros)
    if not pattern.search(text):
        return []
    code, conditions = _without_directives(blanked(text))
    line_starts = [0, *(match.end() for match in re.finditer("\n", code))]
    file, found, done = str(real_path(path)), [], 0
    scopes: list[str] = []
    for match in pattern.finditer(code):
        head = _head_after(code, match, macros[match[0]]) if match.start() >= done else None
        if head is None:
            continue
        name, end = head
        for scope in _SCOPE.finditer(code, done, match.start()):
            scopes = scopes[:-1] if scope[0] == "}" else [*scopes, scope[1] or ""]
        start = max(done, *(code.rfind(mark, done, match.start()) + 1 for mark in ";{}"))
        before = code[start : match.start()]
        first = bisect_right(line_starts, match.start() - len(before.lstrip()))
        condition = conditions[bisect_right(conditions, match.start(), key=lambda e: e[0]) - 1][1]
        found.append(
            Definition(
                "::".join([*filter(None, scopes), name]),
                Location(
                    file, bisect_right(line_starts, match.start()) if macros[match[0]] else first
                ),
                bisect_right(line_starts, end - 1),
                _template_parameters(before),
                condition,
            )
        )
        done = match.end()  # the other branch of an #if can hold another head for this body
    return found


def built_among(
    definitions: Sequence[Definition], heads: Mapping[str, Location | None]
) -> dict[Definition, bool]:
    """`heads` has the line of each compiled kernel, by its signature."""
    built: set[Definition] = set()
    files = {head.file: str(real_path(head.file)) for head in heads.values() if head}
    for signature, head in heads.items():
        around = [
            each
            for each in definitions
            if head
            and each.location.file == files[head.file]
            and each.location.line <= head.line <= each.last_line
        ]
        name = base_name(signature.removeprefix("void "))
        # Several can share a line, and after #line the compiler's places are not ours.
        named = [each for each in around or definitions if base_name(each.name) == name]
        built.update(named or around)
    variants = {(each.name, each.location.file): each.condition for each in built}
    return {
        each: each in built
        or variants.get((each.name, each.location.file), each.condition) != each.condition
        for each in definitions
    }


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(names)})\b")


def _without_directives(code: str) -> tuple[str, list[tuple[int, str | None]]]:
    """With spaces for them and for `#if 0`, and where each branch starts, with its condition."""
    parts, done = [], 0
    opened: list[str] = []
    conditions: list[tuple[int, str | None]] = [(0, None)]
    guard = re.match(r"\s*(?:#\s*pragma.*\s*)?#\s*ifndef\s+(\w+)\s*#\s*define\s+\1\b", code)
    for match in _DIRECTIVE.finditer(code):
        is_dead = any(re.fullmatch(r"#(el)?if \(?(0|false)\)?|#else of #if 1", e) for e in opened)
        between, done = code[done : match.start()], match.end()
        parts += [_spaces(between) if is_dead else between, _spaces(match[0])]
        kind, text = match[1], " ".join(f"#{match[1]} {match[2]}".replace("\\", "").split())
        if kind.startswith("if"):
            opened.append("" if guard and match.start() < guard.end() else text)
        elif kind.startswith("el") and opened:
            opened[-1] = f"#else of {opened[-1]}" if kind == "else" else text
        elif kind == "endif":
            del opened[-1:]
        conditions.append((done, next(filter(None, reversed(opened)), None)))
    return "".join(parts) + code[done:], conditions


def _spaces(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _head_after(code: str, keyword: re.Match[str], is_whole: bool) -> tuple[str, int] | None:
    """The name and the end of a definition. None for a declaration."""
    if is_whole:
        opening = re.compile(r"\s*\(").match(code, keyword.end())
        end = _past(code, opening.end() - 1, "()") if opening else keyword.end()
        return " ".join(code[keyword.start() : end].split()), end
    name, position = "", keyword.end()
    while mark := re.compile(r"[(;{}]").search(code, position):
        if mark[0] != "(":
            return (name, _past(code, mark.start(), "{}")) if mark[0] == "{" and name else None
        called = _CALLED.search(code, max(position, mark.start() - 400), mark.start())
        before, position = code[position : mark.start()], _past(code, mark.start(), "()")
        if called and not _NOT_A_NAME.fullmatch(called[1]):
            name = called[1]
        elif not before.strip() and not name:
            name = " ".join(code[mark.start() : position].split())
    return None


def _past(code: str, start: int, pair: str) -> int:
    depth = 0
    for match in re.compile(f"[{re.escape(pair)}]").finditer(code, start):
        depth += 1 if match[0] == pair[0] else -1
        if not depth:
            return match.end()
    return len(code)


def _template_parameters(before: str) -> tuple[str, ...] | None:
    if (match := _TEMPLATE.search(before)) is None:
        return None
    inside = before[match.end() : _past(before, match.end() - 1, "<>") - 1]
    return tuple(_parameter_names(inside)) or None


def _parameter_names(inside: str) -> Iterator[str]:
    while (plain := re.sub(r"<[^<>]*>|\([^()]*\)", "", inside)) != inside:
        inside = plain
    for part in inside.split(","):
        yield from re.findall(r"\w+", part.partition("=")[0])[-1:]
