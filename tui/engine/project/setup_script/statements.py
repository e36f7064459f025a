"""Following a script's statements to the extensions that it declares.

Where a condition cannot be read, both ways are followed, and what differs is doubtful.
"""

import ast
from collections import ChainMap
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tui.engine.project.setup_script.expressions import Expressions, combined, imported
from tui.engine.project.setup_script.library import items_of
from tui.engine.project.setup_script.values import (
    Doubtful,
    Function,
    Imported,
    Unknown,
    Value,
    either,
)

_DEEPEST_CALL = 8
_EXITS = ("exit", "quit", "sys.exit")


class _Return(NamedTuple):
    value: Value
    condition: str | None = None  # if only some ways through the block return


_RAISED, _SKIPPED = _Return(Unknown("raise")), _Return(Unknown("continue"))
_Ending = _Return | None


def extensions_in(tree: ast.Module, script: Path) -> list[dict[str, Value]]:
    """Give the arguments of each `CUDAExtension`, by name."""
    for has_defaults in (True, False):  # a script may build none until a variable is set
        reader = _Statements(script, has_defaults)
        reader.run(tree.body)
        if reader.extensions:
            break
    return reader.extensions


class _Statements(Expressions):
    def __init__(self, script: Path, has_defaults: bool) -> None:
        super().__init__(script, has_defaults)
        self.extensions: list[dict[str, Value]] = []
        self._depth = 0

    def call(
        self, callee: Function | Imported, given: list[Value], named: dict[str, Value]
    ) -> Value:
        if isinstance(callee, Imported):
            if callee.name.rpartition(".")[2] == "CUDAExtension":
                positional = zip(("name", "sources", "include_dirs"), given, strict=False)
                self.extensions.append(deepcopy({**dict(positional), **named}))
            return NotImplemented
        if self._depth == _DEEPEST_CALL:
            return NotImplemented
        parameters = callee.node.args
        names = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        defaults = [
            *zip(reversed(names), reversed(parameters.defaults), strict=False),
            *zip((p.arg for p in parameters.kwonlyargs), parameters.kw_defaults, strict=True),
        ]
        own = {name: self.value(default) for name, default in defaults if default}
        own |= {**dict(zip(names, given, strict=False)), **named}
        if parameters.kwarg:
            own[parameters.kwarg.arg] = {key: named[key] for key in named.keys() - names}
        self.names, self._depth = self.names.new_child(own), self._depth + 1
        try:
            ending = self.run(callee.node.body)
        finally:
            self.names, self._depth = self.names.parents, self._depth - 1
        if ending is None:
            return None
        return NotImplemented if isinstance(ending.value, Unknown) else ending.value

    def run(self, body: Sequence[ast.stmt]) -> _Ending:
        for at, statement in enumerate(body):
            ending = self._step(statement)
            if ending and ending.condition:
                rest = self._both(partial(self.run, body[at + 1 :]), None, ending.condition)
                if ending.value is _SKIPPED.value:
                    return None
                return _Return(either(ending.value, rest and rest.value, ending.condition))
            if ending:
                return ending
        return None

    def _step(self, statement: ast.stmt) -> _Ending:
        match statement:
            case ast.Import(aliases):
                self.names |= {a.asname: Imported(a.name) for a in aliases if a.asname}
            case ast.ImportFrom(module, aliases):
                for alias in aliases:
                    self.names[alias.asname or alias.name] = imported(f"{module}.{alias.name}")
            case ast.FunctionDef(name):
                self.names[name] = Function(statement)
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self.bind(target, value)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self.bind(target, self.value(source))
            case ast.AugAssign(target, operation, source):
                old, code = self.value(target), ast.unparse(source)
                new = combined(old, operation, self.value(source), code)
                if isinstance(old, list):
                    old[:] = items_of(new, code)
                else:
                    self.bind(target, new)
            case ast.Expr(ast.Call(function)) if ast.unparse(function) in _EXITS:
                return _RAISED
            case ast.Expr(expression):
                self.value(expression)
            case ast.Return(result):
                return _Return(self.value(result) if result else None)
            case ast.Raise():
                return _RAISED
            case ast.Continue() | ast.Break():
                return _SKIPPED
            case ast.If(test, first, second):
                if (holds := self.truth(test)) is not None:
                    return self.run(first if holds else second)
                return self._both(
                    lambda: self.run(first), lambda: self.run(second), ast.unparse(test)
                )
            case ast.For():
                return self._loop(statement)
            case ast.While(test, body):
                self._both(lambda: self.run(body), None, ast.unparse(test))
            case ast.With(_, body):
                return self.run(body)
            case ast.Try(body, _, otherwise, final):
                return self.run([*body, *otherwise, *final])
        return None

    def _loop(self, loop: ast.For) -> _Ending:
        code = ast.unparse(loop.iter)
        for item in items_of(self.value(loop.iter), code):
            self.bind(loop.target, item.item if isinstance(item, Doubtful) else item)
            if isinstance(item, Doubtful | Unknown):
                condition = item.condition if isinstance(item, Doubtful) else code
                ending = self._both(lambda: self.run(loop.body), None, condition)
            else:
                ending = self.run(loop.body)
            if ending and ending.value is not _SKIPPED.value:
                return ending
        return None

    def _both(
        self, first: Callable[[], _Ending], second: Callable[[], _Ending] | None, condition: str
    ) -> _Ending:
        """Follow the first way on the names themselves, and the second on a copy."""
        self.spend(sum(map(len, self.names.maps)))
        own, copy = self.names, ChainMap(*deepcopy(self.names.maps))
        one = first()
        self.names = copy
        try:
            other = second() if second else None
        finally:
            self.names = own
        if other is _RAISED:  # so the build goes the first way
            return one
        merged = [
            (ours, name, value)
            if one is _RAISED or name not in ours
            else (ours, name, either(ours[name], value, condition))
            for ours, theirs in zip(own.maps, copy.maps, strict=True)
            for name, value in theirs.items()
        ]
        for scope, name, value in merged:
            scope[name] = _in_place(scope.get(name), value)
        if one is _RAISED:
            return other
        if one and other:
            return _Return(
                either(one.value, other.value, condition), one.condition or other.condition
            )
        ending = one or other
        return ending._replace(condition=condition) if ending else None


def _in_place(old: Value, new: Value) -> Value:
    """Keep a list the same object, as other names may share it."""
    if isinstance(old, list) and isinstance(new, list):
        old[:] = new
        return old
    if isinstance(old, dict) and isinstance(new, dict):
        old.update({key: _in_place(old.get(key), value) for key, value in new.items()})
        return old
    return new
