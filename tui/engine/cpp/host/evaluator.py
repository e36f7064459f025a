"""Works out one member of an expression's value, on one way through the host code."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING

from tui.engine.cpp.host import nodes
from tui.engine.cpp.host.choices import Choices, Freedom, InfeasibleError
from tui.engine.cpp.host.index import Index
from tui.engine.cpp.host.initializers import initialized, is_vector, of_scalar
from tui.engine.cpp.host.lookup import Lookup
from tui.engine.cpp.host.nodes import always_leaves, ancestors, children, field, last_name, text
from tui.engine.cpp.host.scopes import Call, Scope
from tui.engine.cpp.host.values import Free, Named, Path, Value, applied, number_in, operator_named
from tui.engine.cpp.host.variables import typed
from tui.engine.cpp.host.writes import writes
from tui.engine.cpp.layouts import scalar_named, size_of
from tui.engine.cpp.syntax import descendants, enclosing

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST, _MOST_STEPS = 48, 1_500
_MOST_GUESSED_RETURNS = 3
_PASS_THROUGH = ("forward", "move")


class Evaluator:
    def __init__(self, index: Index, choices: Choices, settled: Mapping[Hashable, Value]) -> None:
        self.index, self.choices, self.lookup = index, choices, Lookup(self, settled)
        self.has_guessed = False  # at a condition, so that this way may never be taken
        self._depth = self._steps = 0

    def ask(self, node: Node | None, scope: Scope, path: Path = (), kind: str = "") -> Value:
        """Work out a value, within a number of steps of its own."""
        self._steps = 0
        return self.value(node, scope, path, kind)

    def value(self, node: Node | None, scope: Scope, path: Path = (), kind: str = "") -> Value:
        """`kind` is the type that a list in braces would make."""
        self._steps += 1
        self.index.steps += 1
        if node is None or node.has_error or self._depth > _DEEPEST or self._steps > _MOST_STEPS:
            return None
        self._depth += 1
        try:
            return self._value(node, scope, path, kind)
        finally:
            self._depth -= 1

    def _value(self, node: Node, scope: Scope, path: Path, kind: str) -> Value:
        inner = field(node, "argument")
        match node.type:
            case "number_literal" | "true" | "false":
                number = {"true": 1, "false": 0}.get(node.type, number_in(text(node)))
                return of_scalar(path, lambda: number)
            case "identifier" | "type_identifier" | "namespace_identifier":
                return self.lookup.value_of(text(node), scope, path)
            case "primitive_type" | "sized_type_specifier":
                return Named(text(node))
            case "type_descriptor":
                if field(node, "declarator") is None:
                    return self.value(field(node, "type"), scope, path)
                expression = nodes.as_arguments(text(node))
                return self.value(expression[0], scope, path) if expression else None
            case "qualified_identifier" | "template_function" | "template_type":
                return self._qualified(node, scope, path)
            case "parenthesized_expression" | "condition_clause":
                return self.value(node.named_children[-1], scope, path, kind)
            case "unary_expression" | "binary_expression":
                return of_scalar(path, lambda: self._operation(node, scope))
            case "sizeof_expression":
                return of_scalar(path, lambda: self._size(node.named_children[0], scope))
            case "conditional_expression":
                holds = self.truth(field(node, "condition"), scope)
                if holds is None:
                    sides = (field(node, side) for side in ("consequence", "alternative"))
                    values = {self.value(side, scope, path, kind) for side in sides}
                    return values.pop() if len(values) == 1 else None
                side = field(node, "consequence" if holds else "alternative")
                return self.value(side, scope, path, kind)
            case "pointer_expression":
                return None if self._changes_later(node) else self.value(inner, scope, path)
            case "field_expression":
                member = text(field(node, "field"))
                if member in ("x", "y", "z") and path:  # a dimension of one block makes another
                    return of_scalar(path, lambda: self.value(inner, scope, (member,)))
                return self.value(inner, scope, (member, *path))
            case "subscript_expression":
                at = self.value(next(iter(children(field(node, "indices"))), None), scope)
                if isinstance(at, int):
                    return self.value(inner, scope, (at, *path)) if at >= 0 else None
                return self.lookup.any_element(inner, scope, path)
            case "cast_expression" | "compound_literal_expression":
                return self._cast(field(node, "type"), field(node, "value"), scope, path)
            case "initializer_list":
                return initialized(self, kind, node.named_children, scope, path)
            case "call_expression":
                return self._call(node, scope, path)
        return None

    def type_name(self, node: Node | None, scope: Scope) -> str:
        if node is None or field(node, "declarator"):
            return ""
        # A variable's type is no reason to tell the callers apart.
        freedom = self.choices.freedom
        self.choices.freedom = Freedom.NONE
        try:
            meant = self.value(node, scope)
        finally:
            self.choices.freedom = freedom
        return meant.name if isinstance(meant, Named) else ""

    def _changes_later(self, pointer: Node) -> bool:
        """Tell whether what it points to is written afterwards, which a reader would then see."""
        function = enclosing(pointer, "function_definition") or pointer
        names = map(text, descendants(pointer, "identifier"))
        span = pointer.end_byte, function.end_byte
        return any(any(writes(self.index, name, (), *span)) for name in names)

    def _qualified(self, node: Node, scope: Scope, path: Path) -> Value:
        written: tuple[str, ...] = ()
        while node.type == "qualified_identifier" and (rest := field(node, "name")):
            outer = field(node, "scope")
            owner = self._simple(outer, scope, (), written) if outer else Named("")
            if not isinstance(owner, Named):
                return None
            if owner.arguments or self.index.struct_named(owner.name):
                struct, name = self.index.struct_named(owner.name), text(rest)
                is_function = last_name(rest) in self.index.functions
                if not is_function:
                    return struct and self.lookup.member_of(struct, owner.arguments, name, path)
            written, node = (*written, owner.name) if owner.name else written, rest
        return self._simple(node, scope, path, written)

    def _simple(self, node: Node, scope: Scope, path: Path, written: tuple[str, ...]) -> Value:
        if node.type.startswith("template_"):
            name = last_name(node)
            is_variable = any(
                found.declaration.type not in nodes.STRUCTS
                for found in self.index.globals.get(name, ())
            )
            if path or is_variable:
                return None
            given = tuple(
                self.value(argument, scope) for argument in nodes.template_arguments(node)
            )
            return Named(name, written, (*given, *self._defaults(name, len(given))))
        return self.lookup.value_of(text(node), scope, path, written)

    def _defaults(self, name: str, start: int) -> Iterator[Value]:
        """Give the numbers that a function template's other parameters have by default."""
        definitions = self.index.functions.get(name, [])
        for parameter in (
            nodes.template_parameters(definitions[0])[start:] if len(definitions) == 1 else ()
        ):
            default = field(parameter, "default_value")
            value = self.value(default, Scope(definitions[0]))
            yield value if isinstance(value, int) else None

    def _operation(self, node: Node, scope: Scope) -> Value:
        operator = text(field(node, "operator"))
        operands = [self.value(operand, scope) for operand in node.named_children]
        if operator not in ("&&", "||"):
            return applied(operator, operands)
        truths = [bool(value) if isinstance(value, int | float) else None for value in operands]
        decisive = operator == "||"
        if decisive in truths:
            return int(decisive)
        return None if None in truths else int(not decisive)

    def _size(self, operand: Node, scope: Scope) -> int | None:
        if operand.type == "type_descriptor" and text(operand).endswith("*"):
            return size_of("*")
        meant = self.value(operand, scope)
        return size_of(meant.name) if isinstance(meant, Named) else None

    def _cast(self, target: Node | None, operand: Node | None, scope: Scope, path: Path) -> Value:
        kind = self.type_name(target, scope)
        return typed(kind, True, path, lambda wanted: self.value(operand, scope, wanted, kind))

    def _call(self, node: Node, scope: Scope, path: Path) -> Value:
        callee, arguments = field(node, "function"), children(field(node, "arguments"))
        name = text(callee) if callee and callee.type == "primitive_type" else last_name(callee)
        given = nodes.template_arguments(callee)
        if callee is None or callee.type == "field_expression":
            return None
        if len(arguments) == 1 and (name in _PASS_THROUGH or (name.endswith("_cast") and given)):
            return self._cast(
                given[0] if name.endswith("_cast") else None, arguments[0], scope, path
            )
        overloads = self.index.overloads(name, len(arguments))
        if operator_named(name, len(arguments)) and not overloads:
            return of_scalar(path, lambda: applied(name, [self.value(a, scope) for a in arguments]))
        kind = self.type_name(callee, scope).removeprefix("make_")
        if (
            scalar_named(kind)
            or is_vector(kind)
            or (kind == name and self.index.struct_named(kind))
        ):
            return initialized(self, kind, arguments, scope, path)
        call = Call(arguments, given, scope)
        results = {self._result(function, call, node, path) for function in overloads}
        return results.pop() if len(results) == 1 else None

    def _result(self, function: Node, call: Call, site: Node, path: Path) -> Value:
        inside = Scope(field(function, "body") or function, (*call.scope.trail, site.id), call)
        kind = self.type_name(field(function, "type"), inside)

        def work_out(wanted: Path) -> Value:
            returns = self.index.returns(inside.at)
            for statement in returns:
                if enclosing(statement, "lambda_expression", "function_definition") != function:
                    continue
                if enclosing(statement, *nodes.LOOPS):
                    return None
                scope = inside._replace(at=statement)
                for holds, _, _ in self._conditions(
                    scope, len(returns) <= _MOST_GUESSED_RETURNS, False
                ):
                    if holds is None:
                        return None
                    if not holds:
                        break
                else:
                    return self.value(
                        next(iter(statement.named_children), None), scope, wanted, kind
                    )
            return None

        return typed(kind, True, path, work_out)

    def truth(self, condition: Node | None, scope: Scope) -> bool | None:
        """Tell whether it holds. If that is unknown, each side is a way of its own."""
        value = self.value(condition, scope)
        if isinstance(value, int | float):
            return bool(value)
        chosen = self.choices.choose(_question(condition, scope), 2)
        self.has_guessed |= chosen is not None
        return None if chosen is None else bool(chosen)

    def require_reached(self, scope: Scope) -> None:
        """Raise if the choices made lead past this place."""
        for holds, question, answer in self._conditions(scope, may_guess=False, with_returns=True):
            if holds is False:
                raise InfeasibleError
            if holds is None and question:
                self.choices.require(question, answer)

    def _conditions(
        self, scope: Scope, may_guess: bool, with_returns: bool
    ) -> Iterator[tuple[bool | None, Hashable, bool]]:
        """Yield if each condition on the way is met, with its question and the answer needed."""
        for parent, child in ancestors(scope.at):
            tests: list[tuple[Node, bool]] = []
            if parent.type == "if_statement" and child != field(parent, "condition"):
                tests.append((parent, child == field(parent, "consequence")))
            elif parent.type == "compound_statement" and with_returns:
                tests += (
                    (earlier, False)
                    for earlier in parent.named_children
                    if earlier.start_byte < child.start_byte and earlier.type == "if_statement"
                    if always_leaves(field(earlier, "consequence"))
                )
            elif parent.type == "case_statement":
                yield self._is_entered(parent, scope), None, True
            for statement, wanted in tests:
                test, there = field(statement, "condition"), scope._replace(at=statement)
                if with_returns:  # each condition on the way to a launch has its own steps
                    self._steps = _MOST_STEPS * 4 // 5
                value = self.truth(test, there) if may_guess else self.value(test, there)
                holds = bool(value) == wanted if isinstance(value, int | float) else None
                yield holds, _question(test, there), wanted

    def _is_entered(self, case: Node, scope: Scope) -> bool | None:
        if (body := case.parent) is None or (switch := body.parent) is None:
            return None
        there = scope._replace(at=switch)
        if not isinstance(chosen := self.value(field(switch, "condition"), there), int):
            return None
        cases = [child for child in body.named_children if child.type == "case_statement"]
        labels = [
            self.value(label, there) if (label := field(c, "value")) else "default" for c in cases
        ]
        if any(label is None or isinstance(label, Free | Named) for label in labels):
            return None
        target = chosen if chosen in labels else "default"
        start, end = labels.index(target) if target in labels else len(cases), cases.index(case)
        return start <= end and not any(map(always_leaves, cases[start:end]))


def _question(condition: Node | None, scope: Scope) -> Hashable:
    """The same words get the same answer, so that two tests of one flag agree."""
    return scope.trail, re.sub(r"[\s()]", "", text(condition))
