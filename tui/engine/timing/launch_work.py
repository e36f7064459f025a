"""One launch's work on any GPU: the profile's figures where it has them, and else derived ones."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from tui.engine.dataflow.arguments import Arguments
from tui.engine.dataflow.flow import Loop
from tui.engine.gpu.machine import Figure, Machine
from tui.engine.model import Dim3, Executed, Resources
from tui.engine.model.estimate import Traffic
from tui.engine.model.operation import GENERAL_MASK
from tui.engine.occupancy.calculator import Occupancy, Usage, calculate
from tui.engine.timing.code import TimedCode
from tui.engine.timing.derived import Derived, Room
from tui.engine.timing.profiled import (
    by_hit_rates,
    counted_work,
    executed_in_all,
    longest_block,
    measured_traffic,
    without_polling,
)
from tui.engine.timing.work import Counts, Work, weighted_sum

_LARGE_GRIDS = ((65536,), (256, 256), (64, 32, 32))  # by how many axes the code reads
_LIMITS = ("blocks", "registers", "shared_mem", "warps")


class Given(NamedTuple):
    """What is known of a launch, besides its arguments."""

    block: Dim3
    is_block_known: bool
    grid: Dim3 | None
    resources: Resources
    dynamic_shared_bytes: int | None = None
    configured_shared_bytes: int | None = None
    figure: Figure = lambda name: None
    counts: Mapping[int, Executed] | None = None
    has_all_counts: bool = False  # whether they are of several launches together


class LaunchWork:
    def __init__(self, code: TimedCode, arguments: Arguments, given: Given) -> None:
        self.code, self.arguments, self.given = code, arguments, given
        self._warps = -(-prod(given.block) // code.program.isa.lanes)
        first = (given.counts or {}).get(code.program.instructions[0].offset)
        self._counted_warps = first.warps if first else 0
        self.grid = given.grid or self._assumed_grid()

    @property
    def is_counted(self) -> bool:
        return self._counted_warps > 0

    def _assumed_grid(self) -> Dim3:
        if self.is_counted:
            return max(self._counted_warps // self._warps, 1), 1, 1
        names = set[str]().union(*self.code.program.specials.values())
        axes = [axis for axis in "XYZ" if f"CTAID.{axis}" in names] or ["X"]
        sizes = dict(zip(axes, _LARGE_GRIDS[len(axes) - 1], strict=True))
        return sizes.get("X", 1), sizes.get("Y", 1), sizes.get("Z", 1)

    @cached_property
    def derived(self) -> Derived:
        return Derived(self.code, self.arguments, self.given.block, self.grid)

    @cached_property
    def unknown_sizes(self) -> list[tuple[int, int] | str]:
        """The arguments that were not given, and that decide how long a loop runs.

        If half of the code is never reached, those of any other test may be the cause.
        """
        if self.is_counted:
            return []
        counter, own = (
            self.derived.counter,
            (b for b in self.code.program.graph.order if not b.routine),
        )
        reached = self.derived.work.reached[[index for block in own for index in block.indices]]
        others = counter.in_other_tests if np.count_nonzero(reached) < len(reached) / 2 else 0
        return self.derived.samples.arguments_among(counter.in_loop_tests | others)

    def is_length_known(self, loop: Loop) -> bool:
        if self.is_counted:
            return True
        counter = self.derived.counter
        return not (
            loop in counter.guessed_loops
            or loop in counter.cut_loops
            or loop in counter.unsized_loops
        )

    @property
    def total(self) -> float | None:
        return executed_in_all(self.given.figure)

    @cached_property
    def counts(self) -> Work:
        """With no traffic, and for no GPU in particular."""
        if not self.is_counted:
            return self._fitted(self.derived.work)
        assert self.given.counts
        code = self.code
        work = counted_work(code, self.given.counts, prod(self.grid), self._warps)
        if self.given.has_all_counts:
            work = work.scaled(
                self.total / work.executed.sum() if self.total else work.warps / self._counted_warps
            )
        work = without_polling(code, work)
        work = replace(work, longest_block=longest_block(code, work))
        if (code.memory.atomics * code.memory.through_l1 * work.lanes).any():
            sample = self.derived.work
            work = replace(work, queued=work.lanes * sample.queued / np.maximum(sample.lanes, 1))
        return work

    @cached_property
    def _of_unknown_length(self) -> Counts:
        loops = (loop for loop in self.code.program.graph.loops if not self.is_length_known(loop))
        return self.code.mask(index for loop in loops for index in loop.indices)

    @property
    def is_fitted(self) -> bool:
        """Whether loops are stretched until the kernel runs as much as the profile saw in all."""
        return bool(
            not self.is_counted
            and self.total
            and weighted_sum(self.derived.work.executed, self._of_unknown_length)
        )

    def _fitted(self, work: Work) -> Work:
        if not (self.is_fitted and self.total):
            return work
        looped = weighted_sum(work.executed, self._of_unknown_length)
        factor = max(self.total - work.executed.sum() + looped, 0) / looped
        return work.scaled(1 + self._of_unknown_length * (factor - 1))

    def occupancy(self, machine: Machine) -> Occupancy:
        given, resources, capability = self.given, self.given.resources, machine.capability
        written = 0
        for operation in self.code.operations if resources.registers is None else ():
            written |= operation.write_mask & GENERAL_MASK
        usage = Usage(
            prod(given.block),
            resources.registers or min(written.bit_length() + 2, capability.registers_per_thread),
            resources.shared_bytes or 0,
            given.dynamic_shared_bytes or 0,
            virtual_resources=resources.virtual_resources,
            agprs=resources.agprs or 0,
            sgprs=resources.sgprs or 0,
            lanes=self.code.program.isa.lanes,
        )
        return calculate(capability, usage)

    def on(self, machine: Machine, is_as_profiled: bool) -> Work | None:
        """Give None if it cannot be launched there."""
        given, fit = self.given, self.occupancy(machine)
        limits = (given.figure(f"launch__occupancy_limit_{name}") for name in _LIMITS)
        allowed = (
            [round(limit) for limit in limits if limit and limit >= 1] if is_as_profiled else []
        )
        resident = min(allowed) if len(allowed) == len(_LIMITS) else fit.blocks
        if not resident:
            return None
        capability, work = machine.capability, replace(self.counts, resident=resident)
        measured = measured_traffic(given.figure)
        if None not in measured and (is_as_profiled or self.is_counted):
            return replace(work, traffic=Traffic(*(size or 0 for size in measured)))
        needed = resident * fit.shared_allocated
        shared = next((size for size in capability.carveouts if size >= needed), capability.shared)
        if is_as_profiled and given.configured_shared_bytes:
            shared = min(given.configured_shared_bytes, capability.shared)
        room = Room(
            resident,
            machine.pipes.l1_kib * 1024 - shared,
            given.resources.stack_bytes or self.code.stack_bytes,
        )
        derived = self.derived.traffic(work, machine, room)
        if self.derived.is_led_by_data(work):
            derived = by_hit_rates(
                self.code, work, given.figure, derived, bool(self.derived.scattered)
            )
        sizes = (
            float(own) if size is None else size
            for size, own in zip(measured, derived, strict=True)
        )
        return replace(work, traffic=Traffic(*sizes))
