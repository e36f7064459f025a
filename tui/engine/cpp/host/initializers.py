"""One member of an object, from the arguments that it is made with."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tui.engine.cpp.host.index import declared_by
from tui.engine.cpp.host.nodes import children, field, last_name, text
from tui.engine.cpp.host.scopes import Call, Evaluation, Scope
from tui.engine.cpp.host.values import Path, Value, converted
from tui.engine.cpp.host.writes import writes
from tui.engine.cpp.layouts import scalar_named

if TYPE_CHECKING:
    from tree_sitter import Node

_AXES = ("x", "y", "z", "w")
_LAUNCH_CONFIG = [("gridDim", "dim3"), ("blockDim", "dim3"), ("dynamicSmemBytes", "size_t")]


def of_scalar(path: Path, work_out: Callable[[], Value]) -> Value:
    """A number that is used as a dim3 is its x, and leaves y and z at 1, even if it is unknown."""
    if path in ((), ("x",)):
        return work_out()
    return 1 if path in (("y",), ("z",)) else None


def is_vector(kind: str) -> bool:
    return bool(re.fullmatch(r"dim3|u?(int|long|longlong|short|char)[2-4]", kind))


def initialized(
    run: Evaluation, kind: str, arguments: Sequence[Node], scope: Scope, path: Path
) -> Value:
    if path and isinstance(path[0], int):
        element = arguments[path[0] :][:1]
        return run.value(element[0], scope, path[1:], kind) if element else None
    if scalar_named(kind):
        return of_scalar(
            path, lambda: converted(run.value(arguments[0], scope) if arguments else 0, kind)
        )
    if not path:
        return None
    if is_vector(kind) and path[0] in _AXES:
        if len(arguments) == 1:
            return converted(run.value(arguments[0], scope, path, kind), "long")
        given = arguments[_AXES.index(path[0]) :][:1]
        return converted(run.value(given[0], scope), "long") if given else int(kind == "dim3")
    if kind == "cudaLaunchConfig_t":
        return _aggregate(
            run, [(*member, None) for member in _LAUNCH_CONFIG], arguments, scope, path
        )
    if (struct := run.index.struct_named(kind)) is None:
        return None
    if run.index.functions.get(kind) or run.index.prototypes.get(kind):
        return _constructed(run, kind, struct, arguments, scope, path)
    if any(child.type == "base_class_clause" for child in struct.children):
        return None
    if len(arguments) == 1 and arguments[0].type == "identifier":  # it may be a copy
        return run.value(arguments[0], scope, path) if path[0] not in _AXES else None
    return _aggregate(run, _members(run, struct), arguments, scope, path)


def _members(run: Evaluation, struct: Node) -> list[tuple[str, str, Node | None]]:
    """List each member's name, type and default."""
    members = []
    for statement in children(field(struct, "body")):
        for name, (declaration, declarator) in declared_by(statement):
            is_data = declaration.type == "field_declaration" and "(" not in text(declarator)
            if is_data and not re.match(r"(\w+ )*static\b", text(declaration)):
                is_plain = declarator.type == "field_identifier"
                kind = (
                    run.type_name(field(declaration, "type"), Scope(declaration))
                    if is_plain
                    else ""
                )
                is_alone = len(declaration.children_by_field_name("declarator")) == 1
                default = field(declaration, "default_value")
                members.append((name, kind, default if is_alone or not default else declarator))
    return members


def _aggregate(
    run: Evaluation,
    members: Sequence[tuple[str, str, Node | None]],
    arguments: Sequence[Node],
    scope: Scope,
    path: Path,
) -> Value:
    names = [name for name, _, _ in members]
    if path[0] not in names:
        return None
    position = names.index(str(path[0]))
    _, kind, default = members[position]
    named = {
        text(field(pair, "designator")).lstrip("."): field(pair, "value")
        for pair in arguments
        if pair.type == "initializer_pair"
    }
    if named:
        given = named.get(names[position])
    else:
        given = arguments[position] if position < len(arguments) else None
        for (name, earlier, _), argument in zip(members[:position], arguments, strict=False):
            # Without its braces, a struct or an array takes several of the arguments.
            is_one = scalar_named(earlier) or earlier == "dim3" or argument.type != "number_literal"
            if not is_one and name:
                return None
    if given is None and default is None:
        return initialized(run, kind, (), scope, path[1:]) if kind else None
    own = scope if given else Scope(default or scope.at)
    return converted(run.value(given or default, own, path[1:], kind), kind)


def _constructed(
    run: Evaluation, kind: str, struct: Node, arguments: Sequence[Node], scope: Scope, path: Path
) -> Value:
    """Follow every constructor that takes so many arguments. They must agree."""
    kinds, results = {name: kind for name, kind, _ in _members(run, struct)}, set[Value]()
    for constructor in run.index.overloads(kind, len(arguments)):
        body = field(constructor, "body")
        lists = (child for child in constructor.children if child.type == "field_initializer_list")
        given = {
            last_name(item.named_children[0]): item.named_children[-1]
            for listed in lists
            for item in children(listed)
        }
        name = str(path[0])
        if body is None or name not in given or name not in kinds or "this" in text(body):
            return None
        if any(writes(run.index, name, path[1:], *body.byte_range)):
            return None
        inside = Scope(given[name], (*scope.trail, scope.at.id), Call(arguments, (), scope))
        results.add(initialized(run, kinds[name], children(given[name]), inside, path[1:]))
    return results.pop() if len(results) == 1 else None
