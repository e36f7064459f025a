"""What a script's expressions stand for: plain data, or one of these where that is not known."""

import ast
from dataclasses import dataclass
from typing import Any

Value = Any  # text, a number, None, a Path, a list or a dict of values, or a class below


@dataclass(frozen=True)
class Unknown:
    code: str  # the expression that could not be read
    prefix: str = ""  # if it is text, as much of its start as is known


@dataclass(frozen=True)
class Doubtful:
    """An item that a list has only under a condition that could not be read."""

    item: Value
    condition: str


@dataclass(frozen=True)
class Imported:
    name: str  # dotted, as `os.path.join`


@dataclass(frozen=True)
class Function:
    node: ast.FunctionDef

    def __deepcopy__(self, memo: object) -> "Function":
        return self


def is_known(value: Value) -> bool:
    if isinstance(value, list):
        return all(map(is_known, value))
    return not isinstance(value, Unknown | Doubtful | Imported | Function)


def truth_of(value: Value) -> bool | None:
    if isinstance(value, list) and not all(isinstance(item, Doubtful | Unknown) for item in value):
        return True
    return bool(value) if is_known(value) else None


def doubted(item: Value, condition: str) -> Value:
    return item if isinstance(item, Doubtful) else Doubtful(item, condition)


def either(one: Value, other: Value, condition: str) -> Value:
    """Merge what two branches made of one value. A list keeps the items of both."""
    if one == other:
        return one
    if isinstance(one, list) and isinstance(other, list):
        pairs = enumerate(zip(one, other, strict=False))
        same = next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
        rest = [*one[same:], *other[same:]]
        return one[:same] + [
            item if item in one and item in other else doubted(item, condition) for item in rest
        ]
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: either(one.get(key, []), other.get(key, []), condition) for key in one | other}
    if isinstance(one, list | dict) and other is None:
        return either(one, type(one)(), condition)
    if isinstance(other, list | dict) and one is None:
        return either(other, one, condition)
    return Unknown(condition)
