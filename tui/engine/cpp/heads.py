"""The head of a function: its template parameters, its name and its parameters.

Each list is parsed alone, so that unknown macros or broken code nearby do not hide it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tui.engine.cpp.preprocessor import are_exclusive, past, preprocessed
from tui.engine.cpp.syntax import Span, Syntax, descendants

_TEMPLATE = re.compile(r"\btemplate\s*<")
_UNKNOWN_PARAMETERS = ("...",)
_LONGEST_HEAD = 80  # lines
_AFTER_PARAMETERS = re.compile(r"\s*(?:;|(?![,.=)?:])[^;{}]*\{)")
_NOT_A_TYPE = re.compile(r"(?:[^\w\s)\]]|\b(?:return|else|do))\s*\Z")


class WrittenParameter(NamedTuple):
    name: str | None
    position: int  # of the name
    text: str  # as it is written
    type: str  # the same without its name and default, and with a star for an array


class Head(NamedTuple):
    start: int
    name: int  # where it stands
    parameter_list: Span
    end: int  # past its `{` or `;`
    is_definition: bool


def heads_named(text: str, name: str, start: int = 0, end: int | None = None) -> Iterator[Head]:
    """Find where a kernel is defined or declared, in every branch that may be live."""
    code = preprocessed(text).code
    pattern = re.compile(rf"\b{re.escape(name)}\s*(?:<(?!<)[^;{{}}()]*>\s*)?\(")
    for match in pattern.finditer(code, start, len(code) if end is None else end):
        first, last = statement_start(code, match.start()), past(code, match.end() - 1)
        before = re.sub(r"(?:\w+::)+\Z", "", code[first : match.start()][-200:])
        after = _AFTER_PARAMETERS.match(code, last)
        if after and before.strip() and not _NOT_A_TYPE.search(before):
            parameter_list = Span(match.end() - 1, last)
            first = match.start() - len(code[first : match.start()].lstrip())
            yield Head(first, match.start(), parameter_list, after.end(), after[0].endswith("{"))


def nearest_heads(text: str, name: str, line: int) -> list[Head]:
    """Find the definition whose head the compiler puts at a line. An `#if` can give it several."""
    source = preprocessed(text)
    start, end = source.start_of(line), source.start_of(line + 1)
    near = source.start_of(line - _LONGEST_HEAD), source.start_of(line + _LONGEST_HEAD)
    here = source.branches_at(start)
    heads = [
        head
        for head in heads_named(text, name, *near)
        if head.is_definition
        and head.start < end
        and not are_exclusive(source.branches_at(head.name), here)
    ]
    around = [head for head in heads if head.end > start]
    return around or heads[-1:]


def statement_start(code: str, position: int, earliest: int = 0) -> int:
    """Find the end of the statement or brace before a place."""
    start = earliest
    for mark in ";{}":
        start = max(start, code.rfind(mark, start, position) + 1)
    # The braces of `template <int N = Size{}>` end nothing.
    if start > earliest and code[start - 1] == "}" and re.match(r"\s*[>,).]", code[start:position]):
        return statement_start(code, max(code.rfind("{", earliest, start), earliest), earliest)
    return start


def parameters_in(code: str, parameter_list: Span) -> list[WrittenParameter] | None:
    """Parse a list with its parentheses. None if it does not parse."""
    prefix = "void f"
    syntax = Syntax(f"{prefix}{code[slice(*parameter_list)]} {{}}")
    listed = next(descendants(syntax.root, "parameter_list"), None)
    is_whole = listed and listed.end_byte - len(prefix) == parameter_list.end - parameter_list.start
    if not (listed and is_whole) or (variables := syntax.parameters(listed)) is None:
        return None
    marks = [child.start_byte for child in listed.children if child.type in ("(", ",", ")")]
    found = []
    for variable, node, (start, end) in zip(
        variables, listed.named_children, pairwise(marks), strict=False
    ):
        default = next((child.start_byte for child in node.children if child.type == "="), end)
        after = syntax.code[variable.position + len(variable.name) : default]
        type_text = syntax.code[start + 1 : variable.position] + after
        found.append(
            WrittenParameter(
                variable.name or None,
                variable.position - len(prefix) + parameter_list.start,
                syntax.text(Span(start + 1, end)),
                re.sub(r"\s*\[.*", " *", " ".join(type_text.split())),
            )
        )
    return found


def template_parameters(before_name: str) -> tuple[str, ...] | None:
    """Name a template's parameters, given the start of its head. None if it is no template."""
    if (match := _TEMPLATE.search(before_name)) is None:
        return None
    # Any `>` could be the one that closes the list.
    for closing in re.compile(">").finditer(before_name, match.end()):
        syntax = Syntax(f"{before_name[match.start() : closing.end()]} void f();")
        listed = next(descendants(syntax.root, "template_parameter_list"), None)
        if listed and not syntax.root.has_error:
            texts = (syntax.text(node).partition("=")[0] for node in listed.named_children)
            return tuple(word for text in texts for word in re.findall(r"\w+", text)[-1:]) or None
    return _UNKNOWN_PARAMETERS
