"""Directives: macros, and the branch of `#if` that each place lies in.

Only `#if 0` and `#if 1` are evaluated. Which other branches are live is for the compiler to say.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from tui.engine.cpp.literals import blanked, spaces

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\r?\n|[^\n])*)", re.MULTILINE)
_MACRO = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_GUARD = re.compile(r"\s*(?:#\s*pragma.*\s*)?#\s*ifndef\s+(\w+)\s*#\s*define\s+\1\b")
_CONSTANT = re.compile(r"#(?:el)?if ?\(?(?:(0|false)|1|true)\)?")
_CONTINUATION = re.compile(r"\\(?=\r?\n)")


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None  # None if it takes no parentheses
    body: str | None  # None for an `#undef`
    position: int

    def expanded(self, arguments: Sequence[str]) -> str:
        names = [name.removesuffix("...") or "__VA_ARGS__" for name in self.parameters or ()]
        last = max(len(names) - 1, 0)
        values = dict(zip(names, [*arguments[:last], ",".join(arguments[last:])], strict=False))
        text = re.sub(r"\w+", lambda word: values.get(word[0], word[0]), self.body or "")
        return re.sub(r"\s*##\s*", "", text)


class Branch(NamedTuple):
    conditional: int  # where its `#if` stands
    start: int
    condition: str  # empty for an include guard
    is_dead: bool
    ends_choice: bool  # it or an earlier branch is always taken


def are_exclusive(ours: Sequence[Branch], theirs: Sequence[Branch]) -> bool:
    """Tell whether two places lie in different branches of one `#if`."""
    return any(
        one.conditional == other.conditional and one.start != other.start
        for one, other in zip(ours, theirs, strict=False)
    )


class Preprocessed:
    """A file with spaces for its comments, strings, directives and `#if 0` blocks."""

    def __init__(self, text: str) -> None:
        code, parts, done = blanked(text), [], 0
        guard = _GUARD.match(code)
        self.macros: list[Macro] = []
        self._starts = [0]
        self._branches: list[tuple[Branch, ...]] = [()]
        self._ended: list[tuple[Branch, int]] = []
        for directive in _DIRECTIVE.finditer(code):
            is_dead = any(branch.is_dead for branch in self._branches[-1])
            between, done = code[done : directive.start()], directive.end()
            parts += [spaces(between) if is_dead else between, spaces(directive[0])]
            if directive[1] not in ("define", "undef"):
                self._follow(directive, bool(guard and directive.start() < guard.end()))
            elif not is_dead:
                self.macros += _macro(directive)
        self.code = _CONTINUATION.sub(" ", "".join(parts) + code[done:])

    def _follow(self, directive: re.Match[str], is_guard: bool) -> None:
        kind, opened = directive[1], self._branches[-1]
        text = " ".join(f"#{kind} {directive[2]}".replace("\\", "").split())
        constant = _CONSTANT.fullmatch(text)
        is_false, is_true = bool(constant and constant[1]), bool(constant and not constant[1])
        if kind.startswith("if"):
            condition = "" if is_guard else text
            opened += (Branch(directive.start(), directive.end(), condition, is_false, is_true),)
        elif opened and kind.startswith(("el", "endif")):
            last, opened = opened[-1], opened[:-1]
            self._ended.append((last, directive.start()))
            if kind != "endif":
                condition = f"#else of {last.condition}" if kind == "else" else text
                is_dead, ends_choice = is_false or last.ends_choice, is_true or last.ends_choice
                opened += (
                    Branch(last.conditional, directive.end(), condition, is_dead, ends_choice),
                )
        self._starts.append(directive.end())
        self._branches.append(opened)

    def branches_at(self, position: int) -> tuple[Branch, ...]:
        """List the branches around a place, outermost first."""
        return self._branches[bisect_right(self._starts, position) - 1]

    def has_branches(self, start: int, end: int) -> bool:
        """Tell whether an `#if` decides what stands between two places."""
        inside = self._branches[bisect_right(self._starts, start) : bisect_right(self._starts, end)]
        return any(branches != self.branches_at(start) for branches in inside)

    @cached_property
    def balanced(self) -> str:
        """The code with paired brackets: where branches each open one, only the first is kept."""
        code, seen = self.code, set()
        for branch, end in self._ended:
            text = code[branch.start : end]
            if text.count("{") != text.count("}") or text.count("(") != text.count(")"):
                if branch.conditional in seen:
                    code = code[: branch.start] + spaces(text) + code[end:]
                seen.add(branch.conditional)
        return code

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.code))]

    def line_at(self, position: int) -> int:
        return bisect_right(self._line_starts, position)

    def start_of(self, line: int) -> int:
        return (
            self._line_starts[max(line, 1) - 1]
            if line <= len(self._line_starts)
            else len(self.code)
        )


@lru_cache(maxsize=8)
def preprocessed(text: str) -> Preprocessed:
    return Preprocessed(text)


def _macro(directive: re.Match[str]) -> Iterator[Macro]:
    if match := _MACRO.match(_CONTINUATION.sub(" ", directive[2])):
        name, listed, body = match.groups()
        parameters = None if listed is None else tuple(re.findall(r"[\w.]+", listed))
        yield Macro(name, parameters, body if directive[1] == "define" else None, directive.start())


def past(code: str, start: int, pair: str = "()") -> int:
    """Find the end of the brackets that open at `start`, or else of the code."""
    depth = 1
    for bracket in re.compile(f"[{re.escape(pair)}]").finditer(code, start + 1):
        depth += 1 if bracket[0] == pair[0] else -1
        if not depth:
            return bracket.end()
    return len(code)


def arguments_at(code: str, position: int) -> tuple[list[str], int] | None:
    """Split the arguments of a macro whose name ends there, and find their end."""
    if not (opening := re.compile(r"\s*\(").match(code, position)):
        return None
    arguments, start, depth = [], opening.end(), 1
    for mark in re.compile("[(),]").finditer(code, start):
        depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
        if not depth or (depth == 1 and mark[0] == ","):
            arguments.append(code[start : mark.start()].strip())
            start = mark.end()
        if not depth:
            return arguments, start
    return None
