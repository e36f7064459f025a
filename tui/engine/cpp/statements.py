"""What a function's statements do: their subscripts, assignments and local variables."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from tui.engine.cpp.preprocessor import Branch, are_exclusive, preprocessed
from tui.engine.cpp.syntax import Syntax, Variable, descendants, enclosing, syntax_of

if TYPE_CHECKING:
    from tree_sitter import Node

Item = TypeVar("Item")
_Placed = tuple["Node", Item]
_PATH = re.compile(r"(?:[A-Za-z_]\w*(?:\.|->))*[A-Za-z_]\w*\Z")
_DECLARATIONS = ("declaration", "parameter_declaration", "optional_parameter_declaration")
_INDEXING_OPERATOR = re.compile(r"\boperator\s*(?:\(\s*\)|\[\s*\])")
_ELEMENTS = ("subscript_expression", "pointer_expression", "call_expression")
_LONGEST_LINE = 2000
_MISSING = "__missing_operand"


class Subscript(NamedTuple):
    name: str
    indices: tuple[str, ...]
    is_written: bool
    is_read: bool
    is_call: bool = False  # as views of arrays are indexed: `flux(j, i)`

    def __str__(self) -> str:
        if self.is_call:
            return f"{self.name}({', '.join(self.indices)})"
        return self.name + "".join(f"[{index}]" for index in self.indices)


class Assignment(NamedTuple):
    name: str
    value: str
    is_increment: bool


@lru_cache(maxsize=1024)
def subscripts(line: str) -> tuple[Subscript, ...]:
    """Find those of named arrays in one line of blanked code, which may be part of a statement."""
    if "[" not in line or len(line) > _LONGEST_LINE:
        return ()
    syntax = Syntax(f"void f() {{ {_completed(line)} }}")
    nodes = descendants(syntax.root, "subscript_expression")
    return tuple(filter(None, (_subscript(syntax, node) for node in nodes)))


@lru_cache(maxsize=1024)
def calls(line: str) -> tuple[Subscript, ...]:
    """Find the calls in one line that can stand for an element, as their result is used."""
    if "(" not in line or len(line) > _LONGEST_LINE:
        return ()
    syntax, found = Syntax(f"void f() {{ x; {_completed(line)} }}"), []
    for node in descendants(syntax.root, "call_expression"):
        name, arguments = syntax.text(node.children[0]), node.children[-1].named_children
        is_statement = node.parent is not None and node.parent.type == "expression_statement"
        if _PATH.match(name) and arguments and not is_statement:
            sign = _assigning_sign(syntax, node)
            indices = tuple(syntax.text(index).replace(_MISSING, "...") for index in arguments)
            found.append(Subscript(name, indices, bool(sign), sign != "=", is_call=True))
    return tuple(found)


def is_in_accessor(text: str, line: int) -> bool:
    """Tell whether a line is where an `operator()` or `operator[]` returns an element."""
    source, syntax = preprocessed(text), syntax_of(text)
    for keyword in syntax.uses("return", source.start_of(line), source.start_of(line + 1)):
        statement = enclosing(keyword, "return_statement")
        function = enclosing(statement, "function_definition", "lambda_expression")
        head = syntax.text(function.child_by_field_name("declarator")) if function else ""
        results = statement.named_children if statement else []
        if _INDEXING_OPERATOR.search(head) and results and results[0].type in _ELEMENTS:
            return True
    return False


def _completed(line: str) -> str:
    """Add the operands and brackets that the lines around it hold."""
    text = re.sub(r"^(?:[\s}]|else\b|#\s*define\s+\w+(?:\([^)]*\))?)*", "", line).rstrip(" \t\r\\")
    opened: list[str] = []
    start = "x " if re.match(r"[-+/%|^?:,.=<>]|[*&]\s|&&", text) else ""
    if re.match(r"\w+\s*[*&]\s*\w+\s*\[", text):  # `beta * c[i];` would be a declaration
        start = "x + "
    for bracket in re.findall(r"[()\[\]{}]", text):
        if bracket in "([{":
            opened.append({"(": ")", "[": "]", "{": "}"}[bracket])
        elif opened:
            opened.pop()
        elif bracket != "}":
            start = {")": "f(", "]": "0["}[bracket] + start
    operand = f" {_MISSING}" if re.search(r"[-+*/%&|^?:,=<>]\Z", text) else ""
    return f"{start}{text}{operand}{''.join(reversed(opened))};"


def _subscript(syntax: Syntax, outermost: Node) -> Subscript | None:
    if outermost.parent and outermost.parent.type == "subscript_expression":
        return None
    array, indices = outermost, list[str]()
    while array.type == "subscript_expression":
        index = syntax.text(array.child_by_field_name("indices"))[1:-1].strip()
        indices.insert(0, index.replace(_MISSING, "..."))
        array = array.children[0]
    text = syntax.text(array)
    # The name can end a cast, as in `((float4 *)x)[i]` and `reinterpret_cast<float4 *>(x)[i]`.
    name = re.search(r"[()]\s*([A-Za-z_]\w*)\s*\)\Z", text) or _PATH.search(text)
    if name is None:
        return None
    sign = _assigning_sign(syntax, outermost)
    is_written, is_read = bool(sign), sign != "="
    return Subscript(name[name.lastindex or 0], tuple(indices), is_written, is_read)


def _assigning_sign(syntax: Syntax, element: Node) -> str:
    """Find the operator that writes an element, its member, or a cast of its address."""
    user = enclosing(element, "assignment_expression", "subscript_argument_list")
    if user is None or user.type != "assignment_expression":
        return ""
    sign = user.children[1]
    is_addressed = syntax.code[: element.start_byte].rstrip("( ").endswith("&")
    is_itself = re.fullmatch(r"(?:\.\w+|[\s)])*", syntax.code[element.end_byte : sign.start_byte])
    return sign.type if element.end_byte <= sign.start_byte and (is_addressed or is_itself) else ""


class _Entry(NamedTuple, Generic[Item]):
    start: int
    branches: Sequence[Branch]
    item: Item


def _up_to(
    text: str, line: int, read: Callable[[Syntax, Node], Iterable[_Placed[Item]]]
) -> list[Item]:
    """Find what the function around a line has up to there, in its branches of `#if`."""
    source, root = preprocessed(text), syntax_of(text).root
    start, end = source.start_of(line), source.start_of(line + 1)
    last = start + max(len(source.code[start:end].rstrip()) - 1, 0)
    node, function = root.descendant_for_byte_range(last, last + 1), None
    while node and node != root:
        # Where it does not parse as a function, the widest node stands in.
        if function is None or function.type != "function_definition":
            function = node
        node = node.parent
    entries: list[_Entry[Item]] = _entries(text, function, read) if function else []
    earlier = entries[: bisect_left(entries, end, key=lambda entry: entry.start)]
    if not (here := source.branches_at(start)):
        return [entry.item for entry in earlier]
    return [entry.item for entry in earlier if not are_exclusive(entry.branches, here)]


@lru_cache(maxsize=16)
def _entries(
    text: str, function: Node, read: Callable[[Syntax, Node], Iterable[_Placed[Any]]]
) -> list[_Entry[Any]]:
    source = preprocessed(text)
    return [
        _Entry(node.start_byte, source.branches_at(node.start_byte), item)
        for node, item in read(syntax_of(text), function)
    ]


def variables_up_to(text: str, line: int) -> list[Variable]:
    """List the parameters and local variables of the function around a line."""
    return _up_to(text, line, _variables)


def _variables(syntax: Syntax, function: Node) -> Iterator[_Placed[Variable]]:
    for node in descendants(function, *_DECLARATIONS):
        yield from ((node, variable) for variable in syntax.variables(node))


def assignments_up_to(text: str, line: int) -> list[Assignment]:
    """Find what the function around a line has set its plain variables to."""
    return _up_to(text, line, _assignments)


def _assignments(syntax: Syntax, function: Node) -> Iterator[_Placed[Assignment]]:
    for node in descendants(function, "assignment_expression", "init_declarator"):
        if node.has_error or node.child_count != 3:
            continue
        target, sign, value = node.children
        name = re.fullmatch(r"(?:[*&\s]|const\b|__restrict\w*)*(\w+)", syntax.text(target))
        if name and sign.type in ("=", "+=") and value.type != "initializer_list":
            yield node, Assignment(name[1], syntax.text(value), sign.type == "+=")
