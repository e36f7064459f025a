"""A case's checks, held against the buffers that a launch left."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tui.engine.base import plugins
from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Array, Buffers
from tui.engine.runner.buffer_comparison import (
    Comparison,
    Tolerance,
    same_bits,
    shaped_like,
    spelled_index,
)
from tui.engine.spec.array_files import read_array
from tui.engine.spec.cases import Check
from tui.engine.spec.element_types import DType, widened
from tui.engine.spec.expressions import evaluate, names_in
from tui.engine.spec.fills import unwritten
from tui.engine.spec.plan import Plan
from tui.engine.spec.term_sizes import term_sizes

# The share of its terms by which an element may be off, the power at which they add up, and the
# step between the type's subnormals, which have fewer digits.
# Narrow types are mostly summed in float32, and their worst case would hide a lost term.
_TERM_ROUNDING = {
    "float64": (2e-15, 1, 2.0**-1074),
    "float32": (1e-6, 1, 2.0**-149),
    "float16": (1e-3, 2, 2.0**-24),
    "bfloat16": (8e-3, 2, 2.0**-133),
}


@dataclass(eq=False)
class Checker:
    plan: Plan
    run_other: Callable[[Check], Buffers]  # launches the second kernel that a check names
    _expected: dict[int, Array] = field(default_factory=dict)
    _roundings: dict[int, Array] = field(default_factory=dict)

    def _subject(self, check: Check, after: Buffers) -> tuple[str, Array]:
        label, names = check.buffer, {**self.plan.names, **after}
        values = after[label] if label in after else evaluate(label, names)
        if not values.size:
            raise InputError(f"`{label}` has no elements, so its check would pass whatever ran.")
        if check.index is None:
            return label, values
        return f"{label}{check.index if isinstance(check.index, list) else [check.index]}", _at(
            values, check
        )

    def expected(self, number: int) -> Array:
        if number not in self._expected:
            check = self.plan.case.checks[number]
            if check.kernel is not None:
                values = self._subject(check, self.run_other(check))[1]
            elif check.file:
                values = read_array(self.plan.spec.beside(check.file))
            elif isinstance(check.expect, str):
                values = self._worked_out(check.expect)
            else:
                values = _literal(check)
            if self._expects_only_nans(check, values):
                raise InputError(
                    f"Every value expected of `{check.buffer}` is NaN, as a wrong kernel's may be "
                    "too. Choose inputs for which the result is a number."
                )
            is_whole = check.index is not None and values.size > 1 and check.kernel is None
            self._expected[number] = _at(values, check) if is_whole else values
        return self._expected[number]

    def _expects_only_nans(self, check: Check, values: Array) -> bool:
        """Other than by saying so, as `expect = nan` does."""
        names = names_in(check.expect) if isinstance(check.expect, str) else ()
        is_literal = check.expect is not None and self.plan.before.keys().isdisjoint(names)
        return not is_literal and values.size > 0 and bool(np.isnan(widened(values)).all())

    def _worked_out(self, text: str) -> Array:
        """An output starts as NaNs, and any wrong kernel that read them would agree with these."""
        names = self.plan.names
        values: Array = evaluate(text, names)
        for name in (each for each in self.plan.outputs if each in names_in(text)):
            other = unwritten(names[name].dtype, names[name].shape, 1)
            if not np.array_equal(values, evaluate(text, {**names, name: other}), equal_nan=True):
                raise InputError(
                    f"'{text}' reads `{name}` as it was before the launch, and it has no fill."
                )
        return values

    def comparisons(self, after: Buffers) -> Iterator[tuple[Check, Comparison]]:
        for number, check in enumerate(self.plan.case.checks):
            if check.is_comparison:
                label, got = self._subject(check, after)
                kind, expected = self._kind(check, got), self.expected(number)
                tolerance = Tolerance.of(check, kind)
                comparison = Comparison.of(label, got, expected, tolerance, check.relation)
                if _scales_to_terms(check, kind) and comparison.wrong.any():
                    allowed = shaped_like(got, self._rounding_of_terms(number, kind))
                    comparison = replace(comparison, rounding=allowed)
                yield check, comparison

    def _rounding_of_terms(self, number: int, kind: DType) -> Array:
        if number not in self._roundings:
            check, (share, power, step) = self.plan.case.checks[number], _TERM_ROUNDING[kind.name]
            sizes = term_sizes(str(check.expect), self.plan.names, power)
            is_whole = check.index is not None and sizes.size > 1
            self._roundings[number] = share * (_at(sizes, check) if is_whole else sizes) + 2 * step
        return self._roundings[number]

    def _kind(self, check: Check, got: Array) -> np.dtype[np.generic]:
        """An expression is worked out in doubles, but is only as exact as its buffers are."""
        kinds = [e.dtype for name, e in self.plan.before.items() if name in names_in(check.buffer)]
        return (
            min(kinds, key=lambda each: each.itemsize)
            if got.dtype == np.float64 and kinds
            else got.dtype
        )

    def complaints(self, after: Buffers) -> list[str]:
        found = []
        for check, comparison in self.comparisons(after):
            is_filled = comparison.label not in self.plan.outputs  # those get a surer test
            before = self.plan.before.get(comparison.label) if is_filled else None
            found.append((check, comparison.complaint(before)))
        for check in self.plan.case.checks:
            label, got = self._subject(check, after)
            if check.finite and (bad := np.flatnonzero(~np.isfinite(widened(got)))).size:
                first = label + spelled_index(bad[0], got.shape)
                found.append(
                    (check, f"`{label}` has {bad.size:,} NaN or infinite, the first at {first}.")
                )
            if check.plugin:
                found.append(
                    (check, plugins.run_check(check.plugin, got, self.plan.before, check.options))
                )
        return [
            (f"{check.description}: " if check.description else "") + text
            for check, text in found
            if text
        ]

    @cached_property
    def _unchecked(self) -> list[str]:
        """The buffers whose values no check pins down, as a bound or one element does not."""
        named = {
            word
            for check in self.plan.case.checks
            if check.plugin or (check.is_comparison and check.relation == "equal")
            if check.index is None and not re.search(r"\[[\d\s,-]+\]", check.buffer)
            for word in names_in(check.buffer)
        }
        return [name for name in self.plan.before if name not in named]

    @property
    def pins_values(self) -> bool:
        return len(self._unchecked) < len(self.plan.before)

    def difference(self, one: Buffers, other: Buffers, of_checked: bool) -> str:
        """The first between two launches that is past a check's tolerance, or else a loose one."""
        pairs = [
            (name, one[name], other[name], Tolerance.loose(one[name])) for name in self._unchecked
        ]
        if of_checked:
            pairs = []
            for check in self.plan.case.checks:
                (label, first), (_, second) = (self._subject(check, each) for each in (one, other))
                tolerance = (
                    Tolerance.of(check, self._kind(check, first))
                    if check.is_comparison
                    else Tolerance.loose(first)
                )
                pairs.append((label, first, second, tolerance))
        for label, first, second, tolerance in pairs:
            if first.shape != second.shape:
                return f"`{label}` changes its shape"
            if not same_bits(first, second).all():
                comparison = Comparison(label, first, second, tolerance)
                if (places := np.flatnonzero(comparison.wrong)).size:
                    count = (
                        f" ({places.size:,} of {first.size:,} elements differ)"
                        if first.size > 1
                        else ""
                    )
                    return comparison.element(places[0], "and then") + count
        return ""


def _scales_to_terms(check: Check, kind: DType) -> bool:
    is_plain = (check.rtol, check.atol, check.ulp, check.relation) == (None, None, None, "equal")
    return is_plain and isinstance(check.expect, str) and kind.name in _TERM_ROUNDING


def is_as_rounding(one: Buffers, other: Buffers) -> bool:
    """Whether adding floats in another order could account for all that differs."""
    return not any(
        Comparison(name, each, other[name], Tolerance.loose(each)).wrong.any()
        for name, each in one.items()
    )


def _literal(check: Check) -> Array:
    try:
        values = np.asarray(check.expect)
    except ValueError:
        values = np.asarray(None)
    if values.dtype.kind not in "fiub":
        raise InputError(f"What `{check.buffer}` expects must be numbers, in rows of one length.")
    return values


def _at(values: Array, check: Check) -> Array:
    try:
        return np.asarray(
            values[tuple(check.index)]
            if isinstance(check.index, list)
            else values.flat[check.index or 0]
        )
    except (IndexError, OverflowError) as error:
        raise InputError(
            f"`{check.buffer}` has the shape {list(values.shape)}, and no index {check.index}."
        ) from error
