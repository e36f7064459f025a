"""A case with its expressions worked out: its shape, its arguments and its blocks' order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui.engine.devices.launching import Argument, Buffers, Shape
from tui.engine.errors import InputError
from tui.engine.files import read_text
from tui.engine.model import Dim3
from tui.engine.options import parse_block
from tui.engine.runner.arguments import arguments_of, sizes
from tui.engine.runner.expressions import evaluate, whole_number
from tui.engine.runner.spec import ORDERS, Amounts, Case, Setting, Spec

_MOST_GRID = (2**31 - 1, 65535, 65535)
_MOST_ORDERED = 1 << 26  # blocks


def defines_of(case: Case) -> dict[str, Setting]:
    if isinstance(case.defines, dict):
        return case.defines
    pairs = (each.partition("=") for each in case.defines)
    return {name: text if equals else 1 for name, equals, text in pairs}


def _dim3(amounts: Amounts, names: Mapping[str, Any], what: str) -> Dim3:
    found = sizes(amounts, names, what)
    if len(found) > 3:
        raise InputError(f"{what} has {len(found)} sizes, and can have three.")
    x, y, z = [*found, 1, 1][:3]
    return x, y, z


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    case: Case

    @cached_property
    def _settings(self) -> dict[str, Any]:
        template = self.case.template if isinstance(self.case.template, dict) else {}
        return {
            name: int(each) if isinstance(each, str) and re.fullmatch(r"-?\d{1,18}", each) else each
            for name, each in (defines_of(self.case) | template).items()
        }

    @cached_property
    def _early_names(self) -> dict[str, Any]:
        plain = (e for e in self.case.args or () if isinstance(e.value, int | float))
        return {**self._settings, **{each.name: each.value for each in plain}}

    @cached_property
    def block(self) -> Dim3:
        block = _dim3(self.case.block or 0, self._early_names, "block")
        return parse_block(",".join(map(str, block)))

    @cached_property
    def constants(self) -> dict[str, Any]:
        """The names that need no buffer made."""
        if self.case.block is None:
            return self._early_names
        return {f"block_{a}": n for a, n in zip("xyz", self.block, strict=True)} | self._early_names

    @cached_property
    def arguments(self) -> list[Argument]:
        return list(arguments_of(self.spec, self.case.args or (), self.constants))

    @cached_property
    def names(self) -> dict[str, Any]:
        return {**self.constants, **{each.name: each.values for each in self.arguments}}

    @cached_property
    def before(self) -> Buffers:
        return {each.name: each.values for each in self.arguments if each.binding != "value"}

    @property
    def outputs(self) -> list[str]:
        return [each.name for each in self.case.args or () if each.is_buffer and each.fill is None]

    @cached_property
    def shared_bytes(self) -> int:
        size = whole_number(self.case.shared_bytes, self.constants, "shared_bytes")
        if size < 0:
            raise InputError(f"shared_bytes is {size}, which is negative.")
        return size

    @cached_property
    def shape(self) -> Shape:
        if self.case.threads is None:
            grid = _dim3(self.case.grid or 0, self.names, "grid")
        else:
            threads = zip(_dim3(self.case.threads, self.names, "threads"), self.block, strict=True)
            x, y, z = (-(-count // size) for count, size in threads)
            grid = x, y, z
        if any(size > most for size, most in zip(grid, _MOST_GRID, strict=True)):
            raise InputError(f"A grid of {list(grid)} cannot run. The most is {list(_MOST_GRID)}.")
        return Shape(grid, self.block, self.shared_bytes)

    def amount(self, given: float | str | None) -> float | None:
        """Of FLOPs or bytes."""
        value = evaluate(given, self.names) if isinstance(given, str) else np.asarray(given or 0)
        if value.size != 1 or not 0 <= value < 1e24:
            raise InputError(f"'{given}' is not one number, of 0 or more.")
        return float(value.item()) or None

    def blocks_in(self, order: str | list[int | list[int]]) -> NDArray[np.uint32] | None:
        """Their linear numbers, or None for the linear order. Those not listed come last."""
        word, count = order.lower() if isinstance(order, str) else "", prod(self.shape.grid)
        if word == "linear":
            return None
        if count > _MOST_ORDERED:
            raise InputError(f"At most {_MOST_ORDERED:,} blocks can be put in another order.")
        every = np.arange(count, dtype=np.uint32)
        if word == "random":
            return np.random.default_rng(count).permutation(every)
        if word in ORDERS:
            return (
                every[::-1].copy()
                if word == "reverse"
                else np.concatenate([every[::2], every[1::2]])
            )
        listed = self._listed(self._from_file(order) if isinstance(order, str) else order)
        return np.concatenate([listed, np.setdiff1d(every, listed)])

    def _from_file(self, name: str) -> list[int | list[int]]:
        """A line has a block's number, or its x, y and z, and then perhaps a count of them."""
        if not (path := self.spec.beside(name)).is_file():
            raise InputError(
                f"order is '{name}', which is no file, nor one of {', '.join(ORDERS)}."
            )
        entries: list[int | list[int]] = []
        for number, line in enumerate(read_text(path).splitlines(), 1):
            words = re.findall(r"[^\s,;]+", line.partition("#")[0])
            if all(re.fullmatch(r"[0-9]{1,10}", each) for each in words):
                entries += [[*map(int, words)]] * bool(words)
            elif entries:  # words above the first numbers are a heading
                raise InputError(f"{path}:{number}: '{line[:40]}' is not a block.")
        if not entries:
            raise InputError(f"{path} lists no blocks.")
        return entries

    def _listed(self, entries: list[int | list[int]]) -> NDArray[np.uint32]:
        (width, height, depth), numbers = self.shape.grid, list[int]()
        for entry in ([each] if isinstance(each, int) else each for each in entries):
            x, y, z, count = [*entry, *[0, 0, 0, 1][len(entry) :]][:4]
            first = (z * height + y) * width + x
            is_inside = not entry[1:] or (x < width and y < height)
            if not (
                is_inside
                and 0 < len(entry) < 5
                and min(entry) >= 0
                and first + count <= width * height * depth
            ):
                raise InputError(
                    f"order has {entry}, which is not in a grid of {list(self.shape.grid)}."
                )
            numbers += range(first, first + count)
        if len(set(numbers)) < len(numbers):
            raise InputError("order lists a block twice.")
        return np.array(numbers, np.uint32)
