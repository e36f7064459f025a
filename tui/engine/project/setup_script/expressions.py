"""The value of a script's expression, as far as its text tells."""

import ast
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

from tui.engine.project.setup_script import library
from tui.engine.project.setup_script.library import items_of, joined
from tui.engine.project.setup_script.values import (
    Doubtful,
    Function,
    Imported,
    Unknown,
    Value,
    doubted,
    either,
    is_known,
    truth_of,
)

_MOST_STEPS = 200_000
_MISUSES = (TypeError, ValueError, LookupError, AttributeError, OverflowError)


class TooLongError(Exception):
    """The script takes more steps than any that only lists flags."""


class Expressions(ABC):
    def __init__(self, script: Path, has_defaults: bool) -> None:
        self.folder = script.parent
        self.names: ChainMap[str, Value] = ChainMap(
            {"__file__": str(script), "__name__": "__main__"}
        )
        self._functions = library.functions(self.folder, has_defaults)
        self._steps = 0

    @abstractmethod
    def call(
        self, callee: Function | Imported, given: list[Value], named: dict[str, Value]
    ) -> Value:
        """Follow a call of the script's own function, or of one that the library lacks."""

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooLongError

    def value(self, node: ast.expr) -> Value:
        try:
            found = self._value(node)
        except _MISUSES:
            found = NotImplemented
        self.spend(1 + (len(found) // 20 if isinstance(found, list | str) else 0))
        return Unknown(ast.unparse(node)) if found is NotImplemented else found

    def truth(self, node: ast.expr) -> bool | None:
        value = self.value(node)
        return True if _is_always_set(value) else truth_of(value)

    def bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.names[name] = value
            case ast.Tuple(targets) | ast.List(targets):
                fits = isinstance(value, list) and len(value) == len(targets)
                for at, inner in enumerate(targets):
                    self.bind(inner, value[at] if fits else Unknown(ast.unparse(inner)))
            case ast.Subscript(owner, key):
                table, name = self.value(owner), self.value(key)
                if isinstance(table, dict) and isinstance(name, str):
                    table[name] = value
                elif isinstance(table, list):
                    table.append(Unknown(ast.unparse(target)))

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self.names.get(name, Imported(name))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return list(self._items(items))
            case ast.Dict(keys, values):
                table: dict[Value, Value] = {}
                for key, item in zip(keys, map(self.value, values), strict=True):
                    table |= {self.value(key): item} if key else item
                return table
            case ast.JoinedStr(parts):
                return joined(list(map(self.value, parts)), ast.unparse(node))
            case ast.FormattedValue(inner, -1, None):
                return self.value(inner)
            case ast.Attribute(owner, name):
                return _attribute(self.value(owner), name)
            case ast.Subscript(owner, ast.Slice(first, last, None)):
                return self.value(owner)[first and self.value(first) : last and self.value(last)]
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as number)):
                return -number
            case ast.Subscript(owner, key):
                return self.value(owner)[self.value(key)]
            case ast.BinOp(left, operation, right):
                return combined(self.value(left), operation, self.value(right), ast.unparse(node))
            case ast.IfExp(test, first, second):
                if (holds := self.truth(test)) is None:
                    return either(self.value(first), self.value(second), ast.unparse(test))
                return self.value(first if holds else second)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return list(self._comprehended(item, loop))
            case ast.Call():
                return self._called(node)
        return self._condition(node)

    def _condition(self, node: ast.expr) -> Value:
        match node:
            case ast.UnaryOp(ast.Not(), operand) if (holds := self.truth(operand)) is not None:
                return not holds
            case ast.BoolOp(operation, operands):
                deciding, is_sure = isinstance(operation, ast.Or), True
                for operand in operands:
                    value = self.value(operand)
                    holds = True if _is_always_set(value) else truth_of(value)
                    if holds is deciding:
                        return value if is_sure or isinstance(value, bool) else NotImplemented
                    is_sure &= holds is not None
                return value if is_sure else NotImplemented
            case ast.Compare(first, [comparison], [second]):
                left, right = self.value(first), self.value(second)
                if _is_always_set(left) and right is None:
                    left = True
                if is_known(left) and is_known(right):
                    return library.COMPARISONS[type(comparison).__name__](left, right)
        return NotImplemented

    def _items(self, nodes: list[ast.expr]) -> Iterator[Value]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from items_of(self.value(node.value), ast.unparse(node.value))
            else:
                yield self.value(node)

    def _comprehended(self, result: ast.expr, loop: ast.comprehension) -> Iterator[Value]:
        for item in items_of(self.value(loop.iter), ast.unparse(loop.iter)):
            self.bind(loop.target, item.item if isinstance(item, Doubtful) else item)
            tests = {ast.unparse(test): self.truth(test) for test in loop.ifs}
            if False not in tests.values():
                doubts = [test for test, holds in tests.items() if holds is None]
                doubts += [item.condition] if isinstance(item, Doubtful) else []
                yield doubted(self.value(result), doubts[0]) if doubts else self.value(result)

    def _called(self, node: ast.Call) -> Value:
        given, named = list(self._items(node.args)), dict[str, Value]()
        for keyword in node.keywords:
            value = self.value(keyword.value)
            spread = value if isinstance(value, dict) else {"**": value}
            named |= {keyword.arg: value} if keyword.arg else spread
        if isinstance(node.func, ast.Attribute):
            owner, name = self.value(node.func.value), node.func.attr
            if method := library.method_of(owner, name, self.folder, ast.unparse(node)):
                return method(*given, **named)
            callee = _attribute(owner, name)
        else:
            callee = self.value(node.func)
        if not isinstance(callee, Function | Imported):
            return NotImplemented
        if isinstance(callee, Imported):
            if callee.name in ("list", "tuple", "sorted", "set"):
                return items_of(given[0], ast.unparse(node)) if given else []
            if callee.name == "dict":
                return dict(*given, **named)
            if function := self._functions.get(callee.name):
                return function(*given, **named) if is_known(given) else NotImplemented
        return self.call(callee, given, named)


def _is_always_set(value: Value) -> bool:
    return isinstance(value, Imported) and value.name in library.ALWAYS_SET


def _attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, Imported):
        return imported(f"{owner.name}.{name}")
    if isinstance(owner, Path) and name in ("parent", "parents", "name", "stem"):
        return list(owner.parents) if name == "parents" else getattr(owner, name)
    return NotImplemented


def imported(name: str) -> Value:
    return library.CONSTANTS.get(name, Imported(name))


def combined(left: Value, operation: ast.operator, right: Value, code: str) -> Value:
    if isinstance(operation, ast.Add):
        if isinstance(left, list) or isinstance(right, list):
            return [*items_of(left, code), *items_of(right, code)]
        if isinstance(left, str | Unknown) and isinstance(right, str | Unknown | Imported):
            return joined([left, right], code)
    elif isinstance(operation, ast.Mod) and isinstance(left, str):
        values = right if isinstance(right, list) else [right]
        return library.filled(left.replace("%d", "%s"), "%s", values, code)
    elif (
        isinstance(operation, ast.Div) and isinstance(left, Path) and isinstance(right, str | Path)
    ):
        return left / right
    return Unknown(code)
