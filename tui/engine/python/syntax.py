"""Syntax trees, and the small questions that are asked of them."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

_NOT_CODE = re.compile(
    r'(?P<comment>#[^\n]*)|"""(?:\\.|[^\\])*?"""'
    r"|'''(?:\\.|[^\\])*?'''" r'|"(?:\\.|[^"\\\n])*"' r"|'(?:\\.|[^'\\\n])*'",
    re.DOTALL,
)  # fmt: skip


@lru_cache(maxsize=16)
def parsed(text: str) -> ast.Module:
    """Parse it, or raise a SyntaxError."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes in the user's strings
            return ast.parse(text)
    except (RecursionError, MemoryError, ValueError) as error:
        raise SyntaxError("it is nested too deeply, or has a NUL") from error


def tree_of(text: str) -> ast.Module:
    """Parse it. What is no Python has no statements."""
    try:
        return parsed(text)
    except SyntaxError:
        return ast.Module([], [])


def last_name(node: ast.expr) -> str:
    """Give `arange` for `tl.arange`, and for a call of it."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def calls_in(node: ast.AST, *names: str) -> Iterator[ast.Call]:
    for inner in ast.walk(node):
        if isinstance(inner, ast.Call) and last_name(inner.func) in names:
            yield inner


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def keyword_of(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    given = next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
    is_placed = position is not None and position < len(call.args)
    return given or (call.args[position or 0] if is_placed else None)


def as_cpp_sees_it(text: str) -> str:
    """Blank comments and strings, and write `//` as a division, with everything in its place."""

    def blank(match: re.Match[str]) -> str:
        empty = "" if match["comment"] else '""'
        return empty + re.sub(r"[^\n]", " ", match[0][len(empty) :])

    return _NOT_CODE.sub(blank, text).replace("//", "/ ")
