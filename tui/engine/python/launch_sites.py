"""What the launches in a kernel's own file say of its arguments and its grid."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tui.engine.model import Dim3
from tui.engine.model.triton import OPTIONS
from tui.engine.python.arithmetic import UnknownError, grid_from, value_of
from tui.engine.python.kernels import Function, launched_name
from tui.engine.python.syntax import tree_of

_Bindings = Mapping[str, Sequence[ast.AST]]  # by name: its values, or whatever else sets it
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEEPEST = 12  # names that are set from other names


class Site:
    """One `kernel[grid](...)`. A host variable that is passed on has that parameter's value."""

    def __init__(self, call: ast.Call, function: Function, scopes: Sequence[_Bindings]) -> None:
        assert isinstance(call.func, ast.Subscript)
        self.line, self._grid, self._scopes = call.lineno, call.func.slice, scopes
        self._passed = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        for name, argument in zip(function.parameters, call.args, strict=False):
            if isinstance(argument, ast.Starred):
                break
            self._passed[name] = argument
        self._passed = {
            name: node
            for name, node in self._passed.items()
            if name in (*function.parameters, *OPTIONS)
        }

    def arguments(self, known: Mapping[str, Any]) -> dict[str, Any]:
        found = {}
        for name, node in self._passed.items():
            with suppress(UnknownError):
                if not isinstance(value := self._value(node, known, {}), tuple):
                    found[name] = value
        return found

    def grid(self, known: Mapping[str, Any]) -> Dim3 | None:
        node: ast.AST = self._grid
        with suppress(UnknownError):
            if isinstance(node, ast.Name):
                node = self._only_value(node.id)
            own = {}
            if isinstance(node, ast.Lambda | ast.FunctionDef) and node.args.args:
                own = {node.args.args[0].arg: known}
                node = node.body[-1] if isinstance(node.body, list) else node.body
                node = node.value if isinstance(node, ast.Return) and node.value else node
            if isinstance(node, ast.expr):
                return grid_from(self._value(node, known, own))
        return None

    def _only_value(self, name: str) -> ast.AST:
        values = next((scope[name] for scope in self._scopes if name in scope), ())
        if len(values) != 1:
            raise UnknownError(name)
        return values[0]

    def _value(
        self, node: ast.expr, known: Mapping[str, Any], own: Mapping[str, Any], depth: int = 0
    ) -> Any:
        def look_up(name: str) -> Any:
            if name in own:
                return own[name]
            for parameter, passed in self._passed.items():
                if getattr(passed, "id", None) == name and parameter in known:
                    if isinstance(known[parameter], dict):
                        raise UnknownError(name)
                    return known[parameter]
            if depth > _DEEPEST or not isinstance(value := self._only_value(name), ast.expr):
                raise UnknownError(name)
            return self._value(value, known, {}, depth + 1)

        return value_of(node, look_up)


def sites_of(function: Function, text: str) -> list[Site]:
    def visit(scope: ast.AST, around: Sequence[_Bindings]) -> Iterator[Site]:
        nodes = [*_own_nodes(scope)]
        scopes = (_bindings(nodes), *around)
        for node in nodes:
            if isinstance(node, _FUNCTIONS):
                yield from visit(node, scopes)
            elif isinstance(node, ast.Call) and launched_name(node) == function.name:
                yield Site(node, function, scopes)

    return list(visit(tree_of(text), ()))


def agreed_arguments(sites: Sequence[Site], known: Mapping[str, Any]) -> dict[str, Any]:
    first, *others = [site.arguments(known) for site in sites] or [{}]
    return {
        name: value
        for name, value in first.items()
        if all(name in other and other[name] == value for other in others)
    }


def agreed_grid(sites: Sequence[Site], known: Mapping[str, Any]) -> Dim3 | None:
    grids = {site.grid(known) for site in sites} - {None}
    return grids.pop() if len(grids) == 1 else None


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    pending = [*ast.iter_child_nodes(scope)]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*_FUNCTIONS, ast.Lambda)):
            pending += ast.iter_child_nodes(node)


def _bindings(nodes: Sequence[ast.AST]) -> _Bindings:
    values: dict[ast.AST, ast.AST] = {}
    for assignment in (node for node in nodes if isinstance(node, ast.Assign)):
        for target in assignment.targets:
            values[target] = value = assignment.value
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                values.update(zip(target.elts, value.elts, strict=False))
    found = defaultdict(list)
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found[node.id].append(values.get(node, ast.Pass()))
        elif isinstance(node, (ast.arg, *_FUNCTIONS)):
            found[node.arg if isinstance(node, ast.arg) else node.name].append(node)
    return dict(found)
