"""A buffer against what it should hold: which elements differ, and that in words."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Array
from tui.engine.spec.cases import Check
from tui.engine.spec.element_types import DType, is_float, widened

# A few of the type's roundings, for a check that names no tolerance.
_USUAL_RTOL = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}
_RELATIONS = {"above": np.greater, "below": np.less}


class Tolerance(NamedTuple):
    """An element passes within atol + rtol * |expected|, or within so many steps of its type."""

    rtol: float = 0
    atol: float = 0
    ulp: int | None = None

    @staticmethod
    def of(check: Check, kind: DType) -> "Tolerance":
        if (check.rtol, check.atol, check.ulp) == (None,) * 3:
            return Tolerance(_USUAL_RTOL.get(kind.name, 0))
        return Tolerance(check.rtol or 0, check.atol or 0, check.ulp)

    @staticmethod
    def loose(values: Array) -> "Tolerance":
        """The tolerance of an unchecked buffer: far more than adding floats in another order
        changes.
        """
        if not is_float(values.dtype):
            return Tolerance()
        share = min(100 * _USUAL_RTOL[values.dtype.name], 0.1)
        return Tolerance(share, share * _largest(values))

    def __str__(self) -> str:
        parts = [f"{name} {each:g}" for name, each in self._asdict().items() if each]
        return ", ".join(parts) or "exact"


def _largest(values: Array) -> float:
    sizes = np.abs(values.astype(np.float64))
    return float(sizes.max(initial=0, where=np.isfinite(sizes)))


def same_bits(one: Array, other: Array) -> NDArray[np.bool_]:
    bits = f"u{one.dtype.itemsize}"
    return np.asarray(one.view(bits) == other.view(bits))


def shaped_like(got: Array, values: Array) -> Array:
    if values.size == got.size and 1 in (values.ndim, got.ndim, got.size):
        values = values.reshape(got.shape)
    return np.broadcast_to(values, got.shape)


def spelled_index(flat: int, shape: tuple[int, ...]) -> str:
    return f"[{', '.join(map(str, np.unravel_index(flat, shape)))}]" if shape else ""


def spelled(value: np.generic, kind: DType) -> str:
    """Format it with the digits that tell two of that type apart."""
    digits = {8: 17, 4: 9}.get(kind.itemsize, 5) if is_float(kind) else 17
    return f"{float(value):.{digits}g}" if is_float(value.dtype) else str(int(value))


@dataclass(frozen=True, eq=False)
class Comparison:
    label: str
    got: Array
    expected: Array  # in the same shape
    tolerance: Tolerance
    relation: str = "equal"
    rounding: Array | None = None  # what each element may be off by, besides the tolerance

    @staticmethod
    def of(
        label: str, got: Array, expected: Array, tolerance: Tolerance, relation: str = "equal"
    ) -> "Comparison":
        try:
            return Comparison(label, got, shaped_like(got, expected), tolerance, relation)
        except ValueError as error:
            shapes = f"{list(got.shape)}, and what is expected of it {list(expected.shape)}"
            raise InputError(f"`{label}` has the shape {shapes}.") from error

    @cached_property
    def _held(self) -> Array:
        """What is expected, as the type holds it: integers wrap, and floats are rounded."""
        if is_float(self.expected.dtype) and not is_float(self.got.dtype):
            return self.expected
        with np.errstate(all="ignore"):
            return self.expected.astype(self.got.dtype)

    @cached_property
    def errors(self) -> NDArray[np.float64]:
        """Infinite where only one of the two is a NaN."""
        got, held = widened(self.got), widened(self._held)
        with np.errstate(all="ignore"):
            if is_float(held.dtype):
                apart = np.abs(got - self.expected.astype(np.float64))
            else:
                got, held = (
                    each.astype(np.uint8) if each.dtype == bool else each for each in (got, held)
                )
                apart = (
                    (np.maximum(got, held) - np.minimum(got, held)).astype(np.uint64).astype(float)
                )
        is_same = (got == held) | (np.isnan(got) & np.isnan(held))
        return np.where(is_same, 0, np.where(np.isnan(apart), np.inf, apart))

    @cached_property
    def wrong(self) -> NDArray[np.bool_]:
        if self.relation in _RELATIONS:
            return np.asarray(~_RELATIONS[self.relation](widened(self.got), widened(self.expected)))
        rtol, atol, ulp = self.tolerance
        with np.errstate(all="ignore"):
            sizes = np.nan_to_num(np.abs(self.expected.astype(np.float64)), posinf=0)
            is_near = self.errors <= atol + rtol * sizes + (
                0 if self.rounding is None else self.rounding
            )
        if ulp:
            is_near |= self._steps <= ulp
        return np.asarray(is_near if self.relation == "unequal" else ~is_near)

    @property
    def _steps(self) -> NDArray[np.float64]:
        kind = self.got.dtype
        if not is_float(kind):
            return self.errors

        def place(values: Array) -> NDArray[np.int64]:
            bits = np.array(values, order="C").view(f"i{kind.itemsize}").astype(np.int64)
            return np.where(bits < 0, -(bits & (1 << 8 * kind.itemsize - 1) - 1), bits)

        one, other = place(self.got), place(self._held)
        apart = (np.maximum(one, other) - np.minimum(one, other)).astype(np.uint64).astype(float)
        return np.where(np.isinf(self.errors), np.inf, apart)

    @property
    def _likely_rounding(self) -> float:
        """The rounding to allow.

        Where terms cancel, a sum is only as exact as the largest of them.
        """
        return _USUAL_RTOL.get(self.got.dtype.name, 0) * _largest(self.expected)

    def element(self, flat: int, other: str = "expected") -> str:
        got, expected = (
            spelled(each.flat[flat], self.got.dtype) for each in (self.got, self._held)
        )
        wanted = f"{other} {self.relation} " if self.relation != "equal" else f"{other} "
        name = self.label + spelled_index(flat, self.got.shape)
        return f"{name} is {got}, {wanted.replace('unequal', 'other than')}{expected}"

    def complaint(self, before: Array | None = None) -> str:
        """Empty if it passes. With `before`, it tells of the elements that were left alone."""
        places = np.flatnonzero(self.wrong)
        if not places.size:
            return ""
        if self.got.size == 1:
            return f"{self.element(0)} ({self.tolerance})."
        worst = places[np.argmax(self.errors.flat[places])]
        count = f"{places.size:,} of {self.got.size:,} elements"
        text = f"`{self.label}` is wrong in {count} ({self.tolerance}). "
        first = (
            "First and worst" if worst == places[0] else f"First: {self.element(places[0])}. Worst"
        )
        text += f"{first}: {self.element(worst)}"
        error = self.errors.flat[worst]
        text += f", off by {error:.3g}." if 0 < error < np.inf else "."
        if (
            self.relation == "equal"
            and self.rounding is None
            and 0 < error <= self._likely_rounding
        ):
            text += f" That may be rounding, which atol = {2 * error:.0e} would allow."
        if nans := np.count_nonzero(np.isnan(widened(self.got).flat[places])):
            text += f" {nans:,} of them {'is' if nans == 1 else 'are'} NaN."
        if before is not None and same_bits(self.got, before).flat[places].all():
            text += " They are as before the launch, so may never have been written."
        return text
