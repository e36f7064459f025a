"""What a name means at one place: a variable, a parameter, a template's parameter or a type."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from tui.engine.cpp.host import nodes
from tui.engine.cpp.host.index import Declared, Local, OfTemplate, declared_by
from tui.engine.cpp.host.nodes import STRUCTS, children, field, text
from tui.engine.cpp.host.scopes import Call, Evaluation, Scope
from tui.engine.cpp.host.values import Free, Named, Path, Value
from tui.engine.cpp.host.variables import Search, Variable, initial_value, is_fixed, typed
from tui.engine.cpp.host.writes import writes

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_CALLERS_UP = 8
_MOST_ELEMENTS = 16


class Lookup:
    def __init__(self, run: Evaluation, settled: Mapping[Hashable, Value]) -> None:
        self._run, self._settled = run, settled
        self.followed: list[Scope] = []  # the calls that were chosen
        self.callers: dict[Hashable, int] = {}  # and the answers that chose them
        self.entered: dict[Hashable, Value] = {}  # the user's values, by `variable`

    def variable(self, name: str, scope: Scope) -> Hashable:
        meaning = self._run.index.meaning(name, scope.at)
        return meaning.found.declarator.id if isinstance(meaning, Local) else name

    def value_of(self, name: str, scope: Scope, path: Path, written: tuple[str, ...] = ()) -> Value:
        """`written` are the namespaces that stand before it."""
        if (
            self.entered
            and not path
            and (value := self.entered.get(self.variable(name, scope))) is not None
        ):
            return value
        match None if written else self._run.index.meaning(name, scope.at):
            case Local(found, way_out):
                return self._local(name, found, way_out, scope, path)
            case OfTemplate(owner, position):
                return self._of_template(owner, position, scope, path)
        return self._global(name, scope, path, written)

    def _local(
        self,
        name: str,
        found: Declared,
        way_out: Sequence[tuple[Node, Node]],
        scope: Scope,
        path: Path,
    ) -> Value:
        declaration, owner = found.declaration, way_out[-1][0]
        kind = self._kind(found, scope)
        if owner.type == "field_declaration_list" and not _is_static(declaration):
            return typed(kind, _is_plain(found), path, lambda _: None)

        def work_out(wanted: Path) -> Value:
            variable = Variable(self._run, scope, name, wanted, kind)
            is_parameter = "parameter" in declaration.type
            if is_parameter or not is_fixed(declaration):
                value = variable.last_set(way_out, found.declarator.end_byte)
                if value is not Search.GOES_ON:
                    return value
            if is_parameter:
                return self._argument(owner, declaration, scope, wanted, kind)
            if declaration.type == "for_range_loop":
                return self.any_element(field(owner, "right"), scope._replace(at=owner), wanted)
            if not is_fixed(declaration) and _is_static(declaration):  # it outlives a call
                return None
            return initial_value(self._run, found, scope, wanted, kind)

        return typed(kind, _is_plain(found), path, work_out)

    def _kind(self, found: Declared, scope: Scope) -> str:
        if found.declaration.type in ("alias_declaration", "type_definition"):
            return ""
        own = scope._replace(at=found.declaration)
        return self._run.type_name(field(found.declaration, "type"), own)

    def _global(self, name: str, scope: Scope, path: Path, written: tuple[str, ...]) -> Value:
        index = self._run.index
        choices = index.globals.get(name, [])
        if choices[1:]:
            here = nodes.namespaces_around(scope.at)
            for depth in range(len(here), -1, -1):
                wanted = (*here[:depth], *written)
                if own := [c for c in choices if nodes.namespaces_around(c.declaration) == wanted]:
                    choices = own
                    break
        if not choices or all(found.declaration.type in STRUCTS for found in choices):
            return None if path else Named(name, written)
        if choices[1:] or nodes.template_parameters(choices[0].declaration):
            return None
        found, outside = choices[0], Scope(choices[0].declaration)
        is_unchanged = is_fixed(found.declaration) or not any(
            writes(index, name, path, 0, len(index.syntax.code))
        )
        kind = self._kind(found, outside)
        return typed(
            kind,
            _is_plain(found),
            path,
            lambda wanted: (
                initial_value(self._run, found, outside, wanted, kind) if is_unchanged else None
            ),
        )

    def member_of(self, struct: Node, bound: tuple[Value, ...], name: str, path: Path) -> Value:
        """Work out a static member or a nested type, as in `Traits<128>::threads`."""
        last = next(reversed(children(field(struct, "body"))), None)
        own = {own for member in children(field(struct, "body")) for own, _ in declared_by(member)}
        if last is None or name not in own:
            return None
        return self.value_of(name, Scope(last, (struct.id, hash(bound)), bound=bound), path)

    def call_of(self, function: Node, scope: Scope) -> Call | None:
        if scope.call or function.type != "function_definition":
            return scope.call if function.type == "function_definition" else None
        callers = self._run.index.callers(function) if len(scope.trail) < _MOST_CALLERS_UP else []
        question = scope.trail, function.id
        if (chosen := self._run.choices.choose(question, len(callers))) is None:
            return None
        self.callers[question] = chosen
        if (call := callers[chosen]) is None:
            return None
        outer = Scope(call, (*scope.trail, call.id))
        if outer not in self.followed:
            self.followed.append(outer)
        callee = field(call, "function")
        return Call(children(field(call, "arguments")), nodes.template_arguments(callee), outer)

    def _argument(
        self, function: Node, parameter: Node, scope: Scope, path: Path, kind: str
    ) -> Value:
        if (call := self.call_of(function, scope)) is None:
            return None
        position = nodes.parameters(function).index(parameter)
        if any(
            given.type == "parameter_pack_expansion" for given in call.arguments[: position + 1]
        ):
            return None
        if position < len(call.arguments):
            return self._run.value(call.arguments[position], call.scope, path, kind)
        default = field(parameter, "default_value")
        return self._run.value(default, scope._replace(at=function), path, kind)

    def _of_template(self, owner: Node, position: int, scope: Scope, path: Path) -> Value:
        parameter = nodes.template_parameters(owner)[position]
        default = field(parameter, "default_value") or field(parameter, "default_type")
        inside = scope._replace(at=field(owner, "body") or owner)

        def work_out(wanted: Path) -> Value:
            key = (scope.trail, parameter.id)
            if key in self._settled:
                return self._settled[key]
            if owner.type in STRUCTS:
                if scope.bound is None:
                    return Free(key)
                is_given = position < len(scope.bound)
                return scope.bound[position] if is_given else self._run.value(default, inside)
            call = self.call_of(owner, scope)
            if call and position < len(call.template_arguments):
                return self._run.value(call.template_arguments[position], call.scope)
            # A type that is left out may be deduced, which outranks its default.
            is_value = "type_parameter" not in parameter.type
            return self._run.value(default, inside) if call and default and is_value else Free(key)

        if "variadic" in parameter.type:
            return None
        return (
            typed("long" if field(parameter, "type") else "", True, path, work_out)
            if path
            else work_out(())
        )

    def any_element(self, array: Node | None, scope: Scope, path: Path) -> Value:
        """Choose one, as a loop over block sizes takes each in turn."""
        count = 0
        while count <= _MOST_ELEMENTS and self._run.value(array, scope, (count, *path)) is not None:
            count += 1
        options = count if count <= _MOST_ELEMENTS else 0
        chosen = self._run.choices.choose((scope.trail, text(array)), options)
        return None if chosen is None else self._run.value(array, scope, (chosen, *path))


def _is_static(declaration: Node) -> bool:
    is_data = declaration.type in ("declaration", "field_declaration")
    return not is_data or any(text(child) == "static" for child in declaration.children)


def _is_plain(found: Declared) -> bool:
    """Tell that it is no array and no pointer."""
    declarator = found.declarator
    if declarator.type == "init_declarator" or "parameter" in declarator.type:
        declarator = field(declarator, "declarator") or declarator
    return "array" not in declarator.type and "pointer" not in declarator.type
