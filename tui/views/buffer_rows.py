"""A buffer on screen: its values, a heat map, a histogram, or where it is wrong."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tui.engine.devices.launch import Array
from tui.engine.runner.buffer_comparison import Comparison, spelled_index
from tui.engine.runner.buffer_files import as_plane
from tui.engine.spec.element_types import is_float
from tui.views.panel_rows import Entry, Listed
from tui.views.spans import Row, Span, bar, plain

_VALUES, _HEAT_MAP, _HISTOGRAM = "values", "heat map", "histogram"
FORMS = (_VALUES, _HEAT_MAP, _HISTOGRAM, "error map")
_SHADES = (("·", "dim"), ("░", "info"), ("▒", "good"), ("▓", "warning"), ("█", "error"))
_LABEL = 8  # columns


def brief(value: np.generic) -> str:
    return f"{float(value):.6g}" if is_float(value.dtype) else str(int(value))


def buffer_entries(
    form: str, values: Array, compared: Comparison | None, width: int, height: int
) -> Sequence[Entry]:
    if form == _VALUES:
        return _values(values, compared, width)
    if form == _HISTOGRAM:
        return [*map(Entry, _histogram(values, width, height))]
    if form == _HEAT_MAP:
        return [*map(Entry, _heat_map(values, width, height))]
    return [*map(Entry, _error_map(compared, width, height))]


def _values(values: Array, compared: Comparison | None, width: int) -> Listed:
    """A row of the screen never runs over the end of one of the array's."""
    flat, last = values.reshape(-1), values.shape[-1] if values.ndim else 1
    label = len(spelled_index(values.size - 1, values.shape))
    cell = (
        13 if is_float(values.dtype) else max(len(brief(e)) for e in (flat.min(), flat.max())) + 1
    )
    across = min(1 << max((width - label) // cell, 1).bit_length() - 1, last)
    lines = -(-last // across)

    def entry(row: int) -> Entry:
        start = row // lines * last + row % lines * across
        spans: list[Span] = []
        for at in range(start, min(start + across, (row // lines + 1) * last)):
            is_wrong = compared is not None and compared.wrong.flat[at]
            spans.append(
                (
                    f"{('✗' if is_wrong else '') + brief(flat[at]):>{cell}}",
                    "error" if is_wrong else "",
                )
            )
        return Entry(Row(spans, [(spelled_index(start, values.shape).ljust(label), "dim")]))

    return Listed((), values.size // last * lines, entry)


def _reduced(
    values: Array, width: int, height: int, join: np.ufunc
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """No more cells than there is room for, and the index at which each row starts."""
    if values.ndim < 2:
        step = -(-values.size // (width * height))
        cells = join.reduceat(values.astype(np.float64), np.arange(0, values.size, step))
        width = (
            min(1 << width.bit_length() - 1, cells.size)
            if cells.size <= width * height // 2
            else width
        )
        rows = np.ma.array(np.zeros(-(-cells.size // width) * width), mask=True)
        rows[: cells.size] = cells
        return rows.reshape(-1, width), np.arange(0, cells.size, width) * step
    plane = as_plane(values)
    rows_at, columns_at = (
        np.arange(0, size, -(-size // most))
        for size, most in zip(plane.shape, (height, width), strict=True)
    )
    return join.reduceat(join.reduceat(plane, rows_at, axis=0), columns_at, axis=1), rows_at


def _map_rows(
    cells: NDArray[np.float64], starts: NDArray[np.intp], width: int, span: Callable[[float], Span]
) -> Iterator[Row]:
    size = min(max(width // cells.shape[1], 1), 2)
    for start, row in zip(starts, cells.tolist(), strict=True):
        spans = [(text * size, role) for text, role in (span(e) for e in row if e is not None)]
        yield Row(spans, [(f"{start:>{_LABEL - 1}} ", "dim")])


def _heat_map(values: Array, width: int, height: int) -> Iterator[Row]:
    room = max(width - _LABEL, 8), max(height - 1, 2)
    with np.errstate(all="ignore"):
        sums, starts = _reduced(values, *room, np.add)
        counts = _reduced(np.ones(values.shape, np.int8), *room, np.add)[0]
        means = np.ma.array(np.ma.getdata(sums) / np.ma.filled(counts, 1), mask=np.ma.getmask(sums))
    finite = np.ma.masked_invalid(means).compressed()
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)

    def span(mean: float) -> Span:
        if not np.isfinite(mean):
            return "N" if np.isnan(mean) else "∞", "match"
        return _SHADES[
            min(int((mean - low) / ((high - low) or 1) * len(_SHADES)), len(_SHADES) - 1)
        ]

    yield from _map_rows(means, starts, room[0], span)
    each = f" A cell is the mean of {counts.max():,.0f}." if counts.max() > 1 else ""
    yield Row([(f"{low:.4g} ", "dim"), *_SHADES, (f" {high:.4g}; N has a NaN.{each}", "dim")])


def _error_map(compared: Comparison | None, width: int, height: int) -> Iterator[Row]:
    if compared is None:
        yield plain(
            "An error map needs a check of this whole buffer, and its values after the launch.",
            "dim",
        )
        return
    room = max(width - _LABEL, 8), max(height - 1, 2)
    grades = (compared.errors > 0).astype(np.int8) + compared.wrong
    grades[compared.wrong] = np.where(np.isinf(compared.errors[compared.wrong]), 3, 2)
    marks = (("·", "dim"), ("░", "good"), ("█", "error"), ("N", "match"))
    yield from _map_rows(*_reduced(grades, *room, np.maximum), room[0], lambda e: marks[int(e)])
    worst = compared.errors.max(initial=0, where=np.isfinite(compared.errors))
    legend = f"· exact  ░ in tolerance  █ wrong ({compared.wrong.sum():,})  N NaN."
    yield plain(f"{legend} Most off by {worst:.3g}.", "dim")


def _histogram(values: Array, width: int, height: int) -> Iterator[Row]:
    numbers = values.astype(np.float64).ravel()
    finite = numbers[np.isfinite(numbers)]
    if not finite.size:
        yield plain("It has no finite value.", "dim")
        return
    low, high = finite.min(), finite.max()
    bins = 1 if low == high else min(max(height, 4), 32)
    if not is_float(values.dtype):  # each bin then has as many whole numbers as the others
        step = np.ceil((high - low + 1) / bins)
        bins, high = int((high - low) // step) + 1, low + step * ((high - low) // step + 1)
    size = (high / bins - low / bins) or 1
    counts = np.bincount(
        np.clip(finite / size - low / size + 1e-9, 0, bins - 1).astype(int), minlength=bins
    )
    for at, count in enumerate(counts):
        drawn = bar(count / counts.max(), max(width - 26, 4))
        yield Row([(f"{low + at * size:>11.4g} ", "dim"), (drawn, "info"), (f" {count:,}", "")])
