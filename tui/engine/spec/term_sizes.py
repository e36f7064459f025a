"""How large the terms are that make each element of an expression.

Where terms cancel, a result is only as exact as they are, and not as its own size suggests.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tui.engine.devices.launch import Array
from tui.engine.spec import functions
from tui.engine.spec.expressions import call_parts, parsed, value_of

# Each is linear in its floats, and so is applied to their sizes.
_SUMS = "sum mean cumsum dot vdot inner tensordot einsum matmul trace convolve correlate bincount"
_MOVES = """transpose swapaxes moveaxis reshape ravel flatten squeeze expand_dims flip roll
concatenate stack take take_along_axis tril triu diagonal tile repeat pad broadcast_to outer array
astype float float16 bfloat16 float32 float64 abs fabs"""
_CHOICES = "min max minimum maximum fmin fmax clip"
_SMOOTH = """sqrt rsqrt cbrt square exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos
arctan sinh cosh tanh erf hypot power pow logaddexp"""
_NUDGE = 1e-7


def term_sizes(text: str, names: Mapping[str, Any], power: int) -> Array:
    """The terms of a long sum add up as their `power`: 1 for the worst case, 2 for the likely."""
    with np.errstate(all="ignore"):
        sizes = np.asarray(_Sizes(names, power).of(parsed(text)), np.float64)
    return np.nan_to_num(sizes, posinf=0)


def _is_float(value: Any) -> bool:
    return np.asarray(value).dtype.kind == "f"


@dataclass(frozen=True)
class _Sizes:
    names: Mapping[str, Any]
    power: int

    def value(self, node: ast.expr) -> Any:
        return value_of(node, self.names)

    def of(self, node: ast.expr) -> Any:
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return self.of(left) + self.of(right)
            case ast.BinOp(left, ast.Mult(), right):
                # Each side's error is scaled by the other's value, and not by its terms.
                one, other = np.abs(self.value(left)), np.abs(self.value(right))
                return np.maximum(self.of(left) * other, one * self.of(right))
            case ast.BinOp(left, ast.Div(), right):
                return self.of(left) / np.abs(self.value(right))
            case ast.BinOp(left, ast.MatMult(), right):
                terms = (self.of(side) ** self.power for side in (left, right))
                return functions.applied(node.op, *terms) ** (1 / self.power)
            case ast.BinOp(left, ast.Pow(), right):
                return self._through(np.float_power, [left, right])
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self.of(operand)
            case ast.Attribute(owner, "T"):
                return np.transpose(self.of(owner))
            case ast.Subscript(owner, index):
                return np.asarray(self.of(owner))[self.value(index)]
            case ast.Tuple(items) | ast.List(items):
                return [self.of(item) for item in items]
            case ast.Call():
                return self._of_call(node)
        return np.abs(np.asarray(self.value(node), np.float64))

    def _of_call(self, node: ast.Call) -> Any:
        name, arguments = call_parts(node)
        named = {keyword.arg: self.value(keyword.value) for keyword in node.keywords}
        is_bare, result = isinstance(node.func, ast.Name), self.value(node)

        def call(*values: Any) -> Any:
            return functions.called(name, values, named, is_bare)

        def sized(argument: ast.expr, power: int) -> Any:
            value = self.value(argument)
            if isinstance(value, list | tuple) and all(np.ndim(part) for part in value):
                return self.of(argument)
            return self.of(argument) ** power if _is_float(value) else value

        if not _is_float(result):
            return np.abs(np.asarray(result, np.float64))
        if name in _SUMS.split():
            if "weights" in named:
                named["weights"] = np.abs(named["weights"]) ** self.power
            total = np.abs(call(*(sized(argument, self.power) for argument in arguments)))
            count = np.size(self.value(arguments[0])) / total.size if name == "mean" else 1
            return (total / count ** (self.power - 1)) ** (1 / self.power)
        if name in _MOVES.split():
            return np.abs(call(*(sized(argument, 1) for argument in arguments)))
        if name == "where":
            return np.where(self.value(arguments[0]), *map(self.of, arguments[1:]))
        if name in (*_SMOOTH.split(), *_CHOICES.split()):
            return self._through(call, arguments)
        return np.abs(result)

    def _through(self, function: Callable[..., Any], arguments: list[ast.expr]) -> Any:
        """The result's size, or more where the errors of its arguments move it further."""
        values = [self.value(argument) for argument in arguments]
        result = function(*values)
        size = np.abs(result)
        for at, argument in enumerate(arguments):
            if _is_float(values[at]) and not isinstance(argument, ast.Constant):
                nudged = [*values[:at], values[at] + _NUDGE * self.of(argument), *values[at + 1 :]]
                size = np.fmax(size, np.abs(function(*nudged) - result) / _NUDGE)
        return size
