"""What g++'s hooks cannot see, written into device functions through `include/locals.h`.

That is indices into local arrays, variables that are never set, and which barrier or return a
thread has come to.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from tui.engine.cpp.syntax import Syntax, Variable, descendants, enclosing
from tui.engine.devices.emulator.source_text import Edit, masked, past_brackets

if TYPE_CHECKING:
    from tree_sitter import Node

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_FUNCTIONS = ("function_definition", "lambda_expression")
_SCOPES = ("compound_statement", "case_statement", "for_statement")
_BARRIER = re.compile(r"\b__syncthreads(_count|_and|_or)?\s*\(")
_NOT_AUTOMATIC = re.compile(r"\b(?:static|extern|constexpr|typedef|thread_local|register)\b")
_NAME = re.compile(r"[A-Za-z_][\w:]*(?:(?:\.|->)\w+)*")
_ARRAYS = ("identifier", "qualified_identifier", "field_expression")


def edits(text: str, line_at: Callable[[int], int]) -> Iterator[Edit]:
    """`text` is the user's code, without directives."""
    syntax, code = Syntax(text), masked(text)
    yield from _barrier_sites(syntax, code)
    yield from _returns(syntax, code, line_at)
    for body in _device_bodies(syntax, code):
        yield from _indices(syntax, body)
        for declaration in descendants(body, "declaration"):
            yield from _declared(syntax, declaration, body)


def _device_bodies(syntax: Syntax, code: str) -> Iterator[Node]:
    done = 0
    for keyword in re.finditer(r"\b__(?:device|global)__\b", code):
        if keyword.start() < done or not (end := re.compile("[{;]").search(code, keyword.end())):
            continue
        brace = syntax.root.descendant_for_byte_range(*end.span())
        function = enclosing(brace, "function_definition")
        body = function.child_by_field_name("body") if function else None
        if function and body and body.start_byte >= end.start():
            done = body.end_byte
            head = code[min(function.start_byte, keyword.start()) : body.start_byte]
            if not re.search(r"\bconst(?:expr|eval)\b", head):
                yield body


def _barrier_sites(syntax: Syntax, code: str) -> Iterator[Edit]:
    counted: dict[int, Node] = {}
    for call in _BARRIER.finditer(code):
        end = past_brackets(code, call.end() - 1) - 1
        if call[1] or not code[call.end() : end].strip():
            own_round = "0"
            for loop in _loops_around(syntax.root.descendant_for_byte_range(*call.span())):
                counted[loop.start_byte] = loop
                own_round = f"({own_round}) * 65599 + emulator_round_{loop.start_byte}"
            yield end, end, f"{', ' if call[1] else ''}{call.start() + 1}, {own_round}"
    for start, loop in sorted(counted.items()):
        if body := loop.child_by_field_name("body"):
            yield start, start, f"{{ unsigned emulator_round_{start} = 0; "
            yield body.start_byte, body.start_byte, f" if (++emulator_round_{start}, 0) {{}} else "
            yield loop.end_byte, loop.end_byte, "}"


def _loops_around(node: Node | None) -> Iterator[Node]:
    while node and (node := node.parent) and node.type not in _FUNCTIONS:
        if node.type in _LOOPS and not node.has_error:
            yield node


def _returns(syntax: Syntax, code: str, line_at: Callable[[int], int]) -> Iterator[Edit]:
    """A return excuses a thread from the barriers after it, and from those in a loop around it."""
    for match in re.finditer(r"\breturn\b(?P<bare>(?=\s*;))?", code):
        token = syntax.root.descendant_for_byte_range(*match.span())
        statement, function = enclosing(token, "return_statement"), enclosing(token, *_FUNCTIONS)
        start = end = match.start()
        if statement and function:
            if statement.parent == function.child_by_field_name("body") and match["bare"] == "":
                continue  # the function's own end
            start, node = function.start_byte, statement
            while (parent := node.parent) and parent != function:
                if parent.type in _LOOPS or _is_instead_of_a_call(node, parent):
                    end = parent.start_byte
                node = parent
        mark = f"::emulator::returned({start}, {end}, {line_at(start)}, {line_at(end)})"
        if match["bare"] is not None:
            yield match.end(), match.end(), f" {mark}"
        elif statement and function and _is_void(syntax, function) and not statement.has_error:
            yield statement.end_byte - 1, statement.end_byte - 1, f", {mark}"


def _is_instead_of_a_call(branch: Node, statement: Node) -> bool:
    """Tell whether it is an `else`, or a case, in place of a branch that may have a barrier."""
    if branch.type == "else_clause":
        other = statement.child_by_field_name("consequence")
        return bool(other and any(descendants(other, "call_expression")))
    return branch.type == "case_statement"


def _is_void(syntax: Syntax, function: Node) -> bool:
    declarator = function.child_by_field_name("declarator")
    is_plain = declarator is not None and declarator.type == "function_declarator"
    return is_plain and syntax.text(function.child_by_field_name("type")) == "void"


def _subscripts(name: Node) -> list[Node]:
    """List `a[i]` and `a[i][j]`, given `a`."""
    found = [name]
    while (parent := found[-1].parent) and parent.type == "subscript_expression":
        if parent.child_by_field_name("argument") != found[-1]:
            break
        found.append(parent)
    return found[1:]


def _is_addressed(syntax: Syntax, element: Node) -> bool:
    """Tell whether its address is taken, or it is taken for something of another size."""
    parent = element.parent
    while parent and parent.type in ("parenthesized_expression", "argument_list"):
        parent = parent.parent
    if parent is None:
        return False
    before = syntax.code[parent.start_byte : element.start_byte]
    if parent.type == "pointer_expression":
        return before.startswith("&")
    return bool(re.search(r"&\s*[>)][\s(]*\Z|\b(?:sizeof|decltype)[\s(]*\Z", before))


def _indices(syntax: Syntax, body: Node) -> Iterator[Edit]:
    for first in descendants(body, "subscript_expression"):
        array = first.child_by_field_name("argument")
        if array is None or array.type not in _ARRAYS or re.search(r"[{\"']", syntax.text(array)):
            continue
        name, member = syntax.text(array), array.child_by_field_name("field")
        subscripts = _subscripts(array)
        if subscripts[-1].has_error or _is_addressed(syntax, subscripts[-1]):
            continue
        for axis, subscript in enumerate(subscripts):
            if (brackets := subscript.child_by_field_name("indices")) is None:
                break
            index = syntax.text(brackets)[1:-1].strip()
            if not index or index.startswith("{") or (index == "0" and subscripts[axis + 1 :]):
                break  # a[0][i] is a way to go through all of `a`
            label = (
                name if _NAME.fullmatch(name) else syntax.text(member or array)
            ) + "[...]" * axis
            kind = f"decltype({name}), {axis}, {int(member is not None)}"
            start, end = brackets.start_byte + 1, brackets.end_byte - 1
            yield start, start, f' ::emulator::within<{kind}>("{label}", ('
            yield end, end, "))"


def _declared(syntax: Syntax, declaration: Node, body: Node) -> Iterator[Edit]:
    scope = declaration.parent
    if scope is None or scope.type not in _SCOPES:
        return
    if declaration.has_error or _NOT_AUTOMATIC.search(syntax.text(declaration)):
        return
    declarators = declaration.children_by_field_name("declarator")
    set_ones = [node.byte_range for node in declarators if node.type == "init_declarator"]
    can_guard = scope.type == "compound_statement" and not re.search(r"\bgoto\b", syntax.text(body))
    for variable in syntax.variables(declaration):
        name, end = variable.name, declaration.end_byte
        if variable.is_function or variable.is_reference or not name.isidentifier():
            continue
        is_set = any(first <= variable.position < last for first, last in set_ones)
        if scope.type == "for_statement":
            if not (is_set or variable.extents):
                end = variable.position + len(name)
                yield end, end, f' = ::emulator::unset<decltype({name})>("{name}")'
            continue
        is_guarded = can_guard and _needs_guard(syntax, variable, declaration, scope)
        own = f"{name}_as_declared" if is_guarded else name
        if not is_set:
            yield end, end, f' ::emulator::leave_unset({own}, "{name}");'
        if is_guarded:
            yield variable.position, variable.position + len(name), own
            guard = f'::emulator::Guarded<decltype({own})> {name}_guard({own}, "{name}");'
            yield end, end, f" {guard} auto &{name} = {name}_guard.array();"


def _is_taken_for_an_array(syntax: Syntax, name: Node) -> bool:
    """Tell `&v.x` and `(float *)&v` from the `&v` that only passes a variable."""
    is_member = syntax.code.startswith(".", name.end_byte)
    whole = name.parent if is_member and name.parent else name
    before = syntax.code[max(whole.start_byte - 80, 0) : whole.start_byte]
    is_cast = re.search(r"\*\s*[>)][\s(]*&[\s(]*\Z", before)
    return _is_addressed(syntax, whole) and bool(is_member or is_cast)


def _needs_guard(syntax: Syntax, array: Variable, declaration: Node, scope: Node) -> bool:
    """An array that is only ever indexed stays in registers, where it is much faster."""
    if not (array.extents or re.search(rf"&[\s(]*{array.name}\b", syntax.text(scope))):
        return False
    uses = syntax.uses(array.name, array.position + 1, scope.end_byte)
    names = [use for use in uses if use.type == "identifier"]
    if any(use.start_byte < declaration.end_byte for use in names):
        return False
    if re.search(rf"\bdecltype\s*\(\s*{array.name}\s*\)", syntax.text(scope)):
        return False
    if not array.extents:
        return any(_is_taken_for_an_array(syntax, use) for use in names)
    chains = map(_subscripts, names)
    return any(
        len(chain) < len(array.extents) or _is_addressed(syntax, chain[-1]) for chain in chains
    )
