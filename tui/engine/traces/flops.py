"""The arithmetic and the least memory traffic of an operator, from its recorded shapes."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

from tui.engine.model.trace import Inputs

Dims = Sequence[int]
_TYPES = {
    "double": ("fp64", 8),
    "float": ("fp32", 4),
    "c10::Half": ("fp16", 2),
    "c10::BFloat16": ("bf16", 2),
    "signed char": ("int8", 1),
}
_MOST_FLOPS = 1e24


class Cost(NamedTuple):
    flops: int
    elements: int  # of its inputs and outputs, each moved once
    shape: str


class Arithmetic(NamedTuple):
    flops: int
    bytes: int | None  # None where the types are not recorded
    precision: str | None
    shape: str


def spelled_dims(dims: Dims) -> str:
    return "x".join(map(str, dims))


def _product(left: Dims, right: Dims, bias: Dims | None = None) -> Cost:
    *batch, rows, inner = left
    *_, same, columns = right
    if inner != same:
        raise ValueError
    outputs = prod(batch) * rows * columns
    flops = 2 * outputs * inner + (0 if bias is None else outputs)
    elements = prod(left) + prod(right) + outputs + (0 if bias is None else prod(bias))
    batches = f"B={prod(batch)} " if batch else ""
    return Cost(flops, elements, f"{batches}M={rows} N={columns} K={inner}")


def _matmul(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
    return _product(dims[0], dims[1])


def _biased_matmul(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
    return _product(dims[1], dims[2], dims[0])


def _convolved(
    source: Dims,
    weight: Dims,
    stride: Dims,
    padding: Dims,
    dilation: Dims,
    more: Dims | None = None,
) -> Cost:
    """`more` is the output padding of a transposed convolution, and then its groups."""
    count = len(source) - 2
    steps = [
        list(given) * count if len(given) == 1 else given for given in (stride, padding, dilation)
    ]
    sides = list(zip(source[2:], weight[2:], *steps, strict=True))
    if more is None:
        sizes = (
            (size + 2 * pad - gap * (k - 1) - 1) // step + 1 for size, k, step, pad, gap in sides
        )
        outputs = source[0] * weight[0] * prod(sizes)
        flops = 2 * outputs * prod(weight[1:])
    else:
        *extra, groups = more
        sizes = (
            (size - 1) * step - 2 * pad + gap * (k - 1) + 1 + extra[axis % len(extra)]
            for axis, (size, k, step, pad, gap) in enumerate(sides)
        )
        outputs = source[0] * weight[1] * groups * prod(sizes)
        flops = 2 * prod(source) * prod(weight[1:])
    shape = f"{spelled_dims(source)} * {spelled_dims(weight)}"
    if max(stride) > 1:
        shape += f" stride {max(stride)}"
    return Cost(flops, prod(source) + prod(weight) + outputs, shape)


def _convolution(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
    stride, padding, dilation, is_transposed, extra, groups = scalars[3:9]
    more = [*extra, groups] if is_transposed else None
    return _convolved(dims[0], dims[1], stride, padding, dilation, more)


def _cudnn_convolution(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
    return _convolved(dims[0], dims[1], scalars[3], scalars[2], scalars[4])


def _miopen_convolution(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
    return _convolved(dims[0], dims[1], scalars[4], scalars[3], scalars[5])


def _convolution_backward(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
    gradient, source, weight = dims[:3]
    is_transposed, mask = scalars[7], scalars[10]
    passes = sum(map(bool, mask[:2]))
    flops = 2 * prod(source if is_transposed else gradient) * prod(weight[1:]) * passes
    elements = prod(gradient) + (prod(source) + prod(weight)) * passes
    return Cost(flops, elements, f"{spelled_dims(source)} * {spelled_dims(weight)}")


Formula = Callable[[Sequence[Dims], Sequence[Any]], Cost]


def _attention(causal_at: int, is_backward: bool = False, heads_first: bool = True) -> Formula:
    def formula(dims: Sequence[Dims], scalars: Sequence[Any]) -> Cost:
        tensors = dims[is_backward : is_backward + 3]
        query, key, value = (t if heads_first else [t[0], t[2], t[1], *t[3:]] for t in tensors)
        batch, heads, queries, depth = query
        keys, width, is_causal = key[2], value[3], scalars[causal_at]
        if is_causal is None:
            raise ValueError
        flops = 2 * batch * heads * queries * keys * (depth + width)
        flops //= 2 if is_causal and queries == keys else 1
        elements = prod(query) + prod(key) + prod(value) + batch * heads * queries * width
        shape = f"B={batch} H={heads} Sq={queries} Sk={keys} D={depth}"
        shape += " causal" if is_causal else ""
        return (
            Cost(flops * 5 // 2, 2 * elements, shape)
            if is_backward
            else Cost(flops, elements, shape)
        )

    return formula


_DOT = "aten::_scaled_dot_product"
FORMULAS: dict[str, Formula] = {
    **dict.fromkeys(("aten::mm", "aten::bmm", "aten::_scaled_mm", "aten::_int_mm"), _matmul),
    **dict.fromkeys(("aten::addmm", "aten::baddbmm", "aten::_addmm_activation"), _biased_matmul),
    **dict.fromkeys(("aten::addmm_", "aten::baddbmm_"), _biased_matmul),
    **dict.fromkeys(("aten::convolution", "aten::_convolution"), _convolution),
    "aten::cudnn_convolution": _cudnn_convolution,
    "aten::miopen_convolution": _miopen_convolution,
    "aten::convolution_backward": _convolution_backward,
    f"{_DOT}_flash_attention": _attention(4),
    f"{_DOT}_flash_attention_backward": _attention(11, is_backward=True),
    f"{_DOT}_efficient_attention": _attention(6),
    f"{_DOT}_efficient_attention_backward": _attention(11, is_backward=True),
    f"{_DOT}_cudnn_attention": _attention(6),
    f"{_DOT}_cudnn_attention_backward": _attention(14, is_backward=True),
    "aten::_flash_attention_forward": _attention(8, heads_first=False),
    "aten::_flash_attention_backward": _attention(11, is_backward=True, heads_first=False),
}


def listed(text: bytes) -> list[Any]:
    with suppress(ValueError, RecursionError):
        found = json.loads(text, strict=False, parse_float=_whole_if_so)
        return found if isinstance(found, list) else []
    return []


def _whole_if_so(text: str) -> int | float:
    """Some tools that rewrite JSON turn a size of 64 into 64.0."""
    return int(number) if (number := float(text)).is_integer() else number


def _scalar(text: object) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(str(text).lower())
    return None


def _is_numeric(value: object) -> bool:
    """Python would take a product of text or lists for a repetition."""
    values = value if isinstance(value, list) else [value]
    return all(isinstance(number, int) and 0 <= number < 2**40 for number in values)


def arithmetic_of(name: str, inputs: Inputs) -> Arithmetic | None:
    """Give None if the operator has no formula, or the trace lacks what that needs."""
    dims = [d if isinstance(d, list) and _is_numeric(d) else None for d in listed(inputs.dims)]
    scalars = [s if _is_numeric(s) else None for s in map(_scalar, listed(inputs.scalars))]
    try:
        cost = FORMULAS[name](dims, scalars)  # type: ignore[arg-type]
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return None
    if not (0 < cost.flops < _MOST_FLOPS and cost.elements > 0):
        return None
    kind = next(map(str, listed(inputs.types)[1:]), "")  # the first may be a bias
    precision, size = ("fp8", 1) if re.match(r"c10::Float8", kind) else _TYPES.get(kind, (None, 0))
    return Arithmetic(cost.flops, cost.elements * size or None, precision, cost.shape)
