"""A variable's value at one place, from the last statement before it that sets it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING

from tui.engine.cpp.host.index import Declared, declared_by
from tui.engine.cpp.host.initializers import initialized, of_scalar
from tui.engine.cpp.host.nodes import (
    LOOPS,
    STRUCTS,
    always_leaves,
    as_arguments,
    children,
    field,
    is_constant,
    last_name,
    text,
)
from tui.engine.cpp.host.scopes import Evaluation, Scope
from tui.engine.cpp.host.values import Named, Path, Value, applied, converted
from tui.engine.cpp.host.writes import place_of, writes
from tui.engine.cpp.layouts import scalar_named

if TYPE_CHECKING:
    from tree_sitter import Node


class Search(Enum):
    GOES_ON = auto()  # these statements leave the variable as it was


class Variable:
    """One member of a local variable or a parameter, followed backwards."""

    def __init__(self, run: Evaluation, scope: Scope, name: str, path: Path, kind: str) -> None:
        self._run, self._scope, self._name, self._path, self._kind = run, scope, name, path, kind

    def last_set(self, way_out: Sequence[tuple[Node, Node]], end: int) -> Value | Search:
        """Look in each node around the use, back to where the declaration ends."""
        for parent, child in way_out:
            if parent.type in (*LOOPS, "lambda_expression"):
                # A later iteration sees the writes of this one, and a lambda can run later.
                last = parent if parent.type in LOOPS else way_out[-1][0]
                if any(self._writes(max(parent.start_byte, end), last.end_byte)):
                    return None
            if (implied := self._implied(parent, child)) is not None:
                return implied
            is_case = child.type == "case_statement"
            if is_case and always_leaves(child.prev_named_sibling):
                continue  # it is only jumped to
            if parent.type in ("compound_statement", "case_statement") and not is_case:
                earlier = [
                    s for s in parent.named_children if end <= s.start_byte < child.start_byte
                ]
                if (found := self._after(earlier)) is not Search.GOES_ON:
                    return found
            elif parent.type != "if_statement" or field(parent, "condition") == child:
                if any(self._writes(max(parent.start_byte, end), child.start_byte)):
                    return None
            elif (test := field(parent, "condition")) and any(self._writes(*test.byte_range)):
                return None
        return Search.GOES_ON

    def _writes(self, start: int, end: int) -> Iterator[Node]:
        return writes(self._run.index, self._name, self._path, start, end)

    def _implied(self, parent: Node, child: Node) -> Value:
        """Take the value from `case 128:` or `if (threads == 128)`."""
        if self._path:
            return None
        scope = self._scope._replace(at=parent)
        if parent.type == "case_statement" and field(parent, "value") != child:
            switch, before = parent.parent and parent.parent.parent, parent.prev_named_sibling
            is_on_it = text(field(field(switch, "condition"), "value")) == self._name
            if is_on_it and (before is None or always_leaves(before)):
                return self._run.value(field(parent, "value"), scope)
        if parent.type == "if_statement" and field(parent, "consequence") == child:
            test = field(field(parent, "condition"), "value")
            if text(field(test, "operator")) == "==" and text(field(test, "left")) == self._name:
                return self._run.value(field(test, "right"), scope)
        return None

    def _after(self, statements: Sequence[Node]) -> Value | Search:
        if not (
            statements and any(self._writes(statements[0].start_byte, statements[-1].end_byte))
        ):
            return Search.GOES_ON
        for statement in reversed(statements):
            if uses := list(self._writes(*statement.byte_range)):
                is_hidden = any(
                    name == self._name for s in statements for name, _ in declared_by(s)
                )
                found = None if is_hidden else self._set_by(statement, uses)
                if found is not Search.GOES_ON:
                    return found
        return Search.GOES_ON

    def _set_by(self, statement: Node, uses: Sequence[Node]) -> Value | Search:
        scope = self._scope._replace(at=statement)
        if statement.type in ("compound_statement", "else_clause"):
            return self._after(statement.named_children)
        if statement.type == "if_statement":
            test = field(statement, "condition")
            if test is None or uses[0].start_byte < test.end_byte:
                return None
            sides = [field(statement, "alternative"), field(statement, "consequence")]
            staying = [side for side in sides if not always_leaves(side)]
            holds = self._run.truth(test, scope) if staying[1:] else sides[1] in staying
            if holds is None:
                return None
            return self._after([side]) if (side := sides[holds]) else Search.GOES_ON
        place, own = place_of(uses[0])
        assignment = place.parent
        is_plain = assignment and assignment.type == "assignment_expression" and not uses[1:]
        if not (assignment and is_plain) or assignment.parent != statement or "[" in text(place):
            return None
        if len(own) > len(self._path):
            return None
        operator, right = text(field(assignment, "operator")), field(assignment, "right")
        rest = self._path[len(own) :]
        if operator == "=":
            is_block = own[-1:] in (("gridDim",), ("blockDim",))
            kind = "dim3" if is_block else "" if own else self._kind
            return self._run.value(right, scope, rest, kind)
        operands = [self._run.value(side, scope) for side in (place, right)]
        return of_scalar(rest, lambda: applied(operator[:-1], operands))


def initial_value(run: Evaluation, found: Declared, scope: Scope, path: Path, kind: str) -> Value:
    """Work out what a declaration gives its name, which can be a type's."""
    declaration, declarator = found
    scope = scope._replace(at=declaration if declaration.type == "enumerator" else declarator)
    if declaration.type == "enumerator":
        return of_scalar(path, lambda: _enumerated(run, declaration, scope))
    if declaration.type in STRUCTS:
        return Named(last_name(field(declaration, "name")))
    if declaration.type in ("alias_declaration", "type_definition"):
        meant = field(declaration, "type")
        if meant and meant.type in STRUCTS and field(meant, "body"):
            return Named(last_name(declarator))
        is_plain = declarator.type in ("type_identifier", "primitive_type", "alias_declaration")
        return run.value(meant, scope) if is_plain else None
    if declarator.type == "function_declarator":
        arguments = as_arguments(text(field(declarator, "parameters"))[1:-1])
        return initialized(run, kind, arguments, scope, path) if arguments else None
    given = field(declarator, "value")
    if given is None and len(declaration.children_by_field_name("declarator")) == 1:
        given = field(declaration, "default_value")
    if given is None:
        is_made = kind == "dim3" or run.index.overloads(kind, 0)
        return initialized(run, kind, (), scope, path) if is_made else None
    if given.type == "argument_list":
        return initialized(run, kind, given.named_children, scope, path)
    return run.value(given, scope, path, kind)


def _enumerated(run: Evaluation, enumerator: Node, scope: Scope) -> Value:
    every = children(enumerator.parent)
    for steps, earlier in enumerate(reversed(every[: every.index(enumerator) + 1])):
        if given := field(earlier, "value"):
            return applied("+", [run.value(given, scope._replace(at=earlier)), steps])
    return every.index(enumerator)


def is_fixed(declaration: Node) -> bool:
    is_variable = declaration.type in ("declaration", "field_declaration", "for_range_loop")
    return is_constant(declaration) or not (is_variable or "parameter" in declaration.type)


def typed(kind: str, is_scalar: bool, path: Path, work_out: Callable[[Path], Value]) -> Value:
    """Give a value its declared type, if that is a number's."""
    if is_scalar and scalar_named(kind):
        return of_scalar(path, lambda: converted(work_out(()), kind))
    return work_out(path)
