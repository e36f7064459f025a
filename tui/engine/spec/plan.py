"""A case with its expressions worked out: its shape and its arguments."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Argument, Buffers, Shape
from tui.engine.model import Dim3
from tui.engine.project.options import parse_block
from tui.engine.spec.arguments import arguments_of
from tui.engine.spec.cases import Amounts, Case, Setting, Spec
from tui.engine.spec.expressions import evaluate, whole_number
from tui.engine.spec.fills import scalar_of, sizes

_MOST_GRID = (2**31 - 1, 65535, 65535)


def defines_of(case: Case) -> dict[str, Setting]:
    if isinstance(case.defines, dict):
        return case.defines
    pairs = (each.partition("=") for each in case.defines)
    return {name: text if equals else 1 for name, equals, text in pairs}


def _number(setting: Setting) -> Setting:
    """Read a decimal literal as C++ does."""
    if not isinstance(setting, str):
        return setting
    if whole := re.fullmatch(r"(-?\d{1,18})[uUlL]*", setting):
        return int(whole[1])
    real = re.fullmatch(r"(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fF]?", setting)
    return float(real[1]) if real else setting


def _dim3(amounts: Amounts, names: Mapping[str, Any], what: str) -> Dim3:
    found = sizes(amounts, names, what)
    if len(found) > 3:
        raise InputError(f"{what} has {len(found)} sizes, but can have at most three.")
    x, y, z = [*found, 1, 1][:3]
    return x, y, z


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    case: Case

    @cached_property
    def _settings(self) -> dict[str, Any]:
        template = self.case.template if isinstance(self.case.template, dict) else {}
        return {name: _number(each) for name, each in (defines_of(self.case) | template).items()}

    @cached_property
    def _early_names(self) -> dict[str, Any]:
        plain = (e for e in self.case.leaves if isinstance(e.value, int | float))
        return self._with_scalars({**self._settings, **{each.name: each.value for each in plain}})

    def _with_scalars(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Add the scalars written as expressions. A bad one is reported with the arguments."""
        names = dict(given)
        for arg in (each for each in self.case.leaves if isinstance(each.value, str)):
            with suppress(InputError):
                names.setdefault(arg.name, scalar_of(arg, names))
        return names

    @cached_property
    def block(self) -> Dim3:
        block = _dim3(self.case.block or 0, self._early_names, "block")
        return parse_block(",".join(map(str, block)))

    @cached_property
    def constants(self) -> dict[str, Any]:
        """The names that need no buffer made."""
        if self.case.block is None:
            return self._early_names
        block = {f"block_{axis}": size for axis, size in zip("xyz", self.block, strict=True)}
        return self._with_scalars(block | self._early_names)

    @cached_property
    def arguments(self) -> list[Argument]:
        return arguments_of(self.spec, self.case.args or (), self.constants)

    @cached_property
    def names(self) -> dict[str, Any]:
        return {**self.constants, **{each.name: each.values for each in self.arguments}}

    @cached_property
    def before(self) -> Buffers:
        return {each.name: each.values for each in self.arguments if each.binding != "value"}

    @property
    def outputs(self) -> list[str]:
        return [each.name for each in self.case.leaves if each.is_buffer and each.fill is None]

    @cached_property
    def shared_bytes(self) -> int:
        size = whole_number(self.case.shared_bytes, self.constants, "shared_bytes")
        if size < 0:
            raise InputError(f"shared_bytes is {size}, which is negative.")
        return size

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.grid_from(self.names), self.block, self.shared_bytes)

    def grid_from(self, names: Mapping[str, Any]) -> Dim3:
        if self.case.threads is None:
            grid = _dim3(self.case.grid or 0, names, "grid")
        else:
            threads = zip(_dim3(self.case.threads, names, "threads"), self.block, strict=True)
            x, y, z = (-(-count // size) for count, size in threads)
            grid = x, y, z
        if any(size > most for size, most in zip(grid, _MOST_GRID, strict=True)):
            raise InputError(f"A grid of {list(grid)} cannot run. The limit is {list(_MOST_GRID)}.")
        return grid

    def amount(self, given: float | str | None) -> float | None:
        """Evaluate a count of FLOPs or bytes."""
        value = evaluate(given, self.names) if isinstance(given, str) else np.asarray(given or 0)
        if value.size != 1 or not 0 <= value < 1e24:
            raise InputError(f"'{given}' is not one number, of 0 or more.")
        return float(value.item()) or None
