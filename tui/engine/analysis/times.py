"""A kernel's modelled time: on which GPU, for which launches, and what each finding costs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint
from tui.engine.dataflow.program import Program
from tui.engine.gpu.amd import AmdTarget
from tui.engine.gpu.machine import (
    Machine,
    amd_machines,
    machine_named,
    machines,
    profiled_machine,
    usual_machine,
)
from tui.engine.gpu.table import Device
from tui.engine.model import Executed, Finding, Kernel, Launch, Listing
from tui.engine.model.architecture import arch_number, usual_lanes
from tui.engine.model.estimate import Estimate
from tui.engine.model.findings import MINOR_SHARE
from tui.engine.model.launch import LaunchFacts
from tui.engine.model.launches import Launches
from tui.engine.model.pipes import Load, Order, Pipe
from tui.engine.occupancy import what_if
from tui.engine.occupancy.calculator import Occupancy
from tui.engine.project.launch_order import with_facts
from tui.engine.readers.profile_kernels import launch_of
from tui.engine.rules.languages import rules_for
from tui.engine.rules.subject import Subject, grouped
from tui.engine.timing.amd_bounds import AmdBounds
from tui.engine.timing.cards import installed_machine, with_measurements
from tui.engine.timing.code import TimedCode
from tui.engine.timing.estimates import Modelled
from tui.engine.timing.launch_work import Given, LaunchWork

CANNOT_LAUNCH = "It cannot be launched so on this GPU."
_MOST_PRICED_ALONE = 40  # findings of one kernel


def machine_for(kernel: Kernel, row: Launches | None = None) -> tuple[Machine | None, bool]:
    """Choose the GPU asked for, profiled or installed, or else the architecture's usual one.

    Also tell whether it is the profiled one.
    """
    row = row or (kernel.launches.longest if kernel.launches else None)
    own = profiled_machine(row.device, kernel.arch, row.first) if row else None
    machine, choice = own, kernel.gpu
    if choice.name:
        machine = machine_named(choice.name)
        machine = own if own and _is_same_board(own, machine) else with_measurements(machine)
    elif machine is None and (usual := usual_machine(kernel.arch)):
        machine = (installed_machine(kernel.arch) if kernel.vendor == "nvidia" else None) or usual
    is_profiled = machine is own
    if machine and choice.clock_mhz:
        machine = machine.at(choice.clock_mhz, "given")
    return machine, is_profiled


def _is_same_board(profiled: Machine, named: Machine) -> bool:
    like = profiled.capability, profiled.multiprocessors, profiled.l2_bytes
    is_as_fast = abs(profiled.dram_gbytes / named.dram_gbytes - 1) < 0.1
    return is_as_fast and like == (named.capability, named.multiprocessors, named.l2_bytes)


def why_no_time(kernel: Kernel, has_code: bool) -> str | None:
    machine = machine_for(kernel)[0]
    if machine and isinstance(machine.capability, AmdTarget) != (kernel.vendor == "amd"):
        return f"{machine.name} cannot run code for {kernel.arch}."
    if kernel.vendor == "amd":
        if not (has_code and kernel.arch):
            return "Its bounds need its code. Open its source or its binary with it."
        return None if machine else f"The table of GPUs has none for {kernel.arch}."
    if not has_code:
        return "The time model needs its SASS. Open the source page, or the binary, with it."
    if machine is None:
        if kernel.arch:
            return f"The time model is for sm_75 and later, and this is {kernel.arch}."
        return "Its GPU is unknown. Name one with --gpu."
    return None


class Times:
    """Models one kernel. Its counts are worked out once for each launch, whatever the GPU."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._kernel = subject, subject.kernel
        self._row = self._kernel.launches.longest if self._kernel.launches else None
        self.machine, self._is_as_profiled = machine_for(self._kernel)
        self.problem = why_no_time(self._kernel, bool(subject.program.instructions))

    @cached_property
    def _code(self) -> TimedCode:
        lookups = self._subject.divergent_lookups.items()
        loads = {index: Load(Pipe.CONSTANT, lookup.addresses) for index, lookup in lookups}
        return TimedCode(self._subject.program).with_loads(loads)

    @cached_property
    def _main(self) -> LaunchWork:
        return self._work(self._kernel.launch, self._row)

    @cached_property
    def modelled(self) -> Modelled | AmdBounds | None:
        """Its longest or its first launch."""
        return self._modelled(self._main, self.machine, self._is_as_profiled)

    @cached_property
    def estimate(self) -> Estimate | None:
        return self._with_measurement(self.modelled, self._row) if self.modelled else None

    def on(self, machine: Machine) -> Modelled | AmdBounds | None:
        return self._modelled(self._main, machine, False)

    def estimate_on(self, machine: Machine) -> Estimate | None:
        return modelled.estimate if (modelled := self.on(machine)) else None

    def on_other_gpus(self) -> Iterator[tuple[Machine, Estimate | None]]:
        """Leave out those that lack its matrix or copy instructions."""
        if self._kernel.vendor == "amd":
            lanes = self._subject.program.isa.lanes
            alike = (m for m in amd_machines() if usual_lanes(m.capability.arch) == lanes)
            yield from ((machine, self.estimate_on(machine)) for machine in alike)
            return
        code, built = self._code, arch_number(self._kernel.arch)
        is_bound = any(load.order is Order.STARTS_MATRIX for load in code.loads)
        is_recent = (
            code.on(Pipe.TENSOR).any()
            or code.bulk_copies.any()
            or any(load.order is Order.COMMITS_COPIES for load in code.loads)
        )
        for machine in machines(only_compared=True):
            own = arch_number(machine.capability.arch)
            if not (
                (is_bound and own // 10 != built // 10) or (is_recent and own // 10 < built // 10)
            ):
                yield machine, self.estimate_on(with_measurements(machine))

    def for_launch(self, launch: Launch) -> Estimate | None:
        """Derive it from the code alone."""
        modelled = self._modelled(self._work(launch, None), self.machine, False)
        return modelled.estimate if modelled else None

    def of_each_launch(self) -> Iterator[Estimate | None]:
        kernel = self._kernel
        if not kernel.launches or len(kernel.launches) == 1:
            yield self.estimate
            yield from map(self.for_launch, kernel.other_launches)
            return
        known: dict[object, Modelled | AmdBounds | None] = {}
        for number, row in enumerate(kernel.launches.each()):
            launch = launch_of(row)
            if launch and kernel.launch and launch.block == kernel.launch.block:
                launch = replace(launch, arguments=kernel.arguments)
            machine, is_profiled = machine_for(kernel, row)
            # A trace has thousands of launches, and no counts to tell those of one shape apart.
            key = (launch, machine) if len(row.units) < 32 and not kernel.executed else number
            if key not in known:
                known[key] = self._modelled(self._work(launch, row), machine, is_profiled)
            yield self._with_measurement(found, row) if (found := known[key]) else None

    def priced(self, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Gains are scaled to the measured time, where there is one."""
        estimate, speedups = self.estimate, self._speedups(findings)
        if estimate and estimate.is_bound:
            shares = dict(zip(estimate.offsets, estimate.shares, strict=True))
            for finding in findings:
                yield replace(finding, code_share=sum(shares.get(at, 0) for at in finding.offsets))
            return
        for number, finding in enumerate(findings):
            if not (estimate and (speedup := speedups.get(number))):
                yield finding
                continue
            cost = estimate.best_ns and estimate.best_ns * (1 - 1 / speedup)
            # A test's tiny launch says nothing of what the code costs in a real one.
            is_minor = cost is not None and 1 - 1 / speedup < MINOR_SHARE and not estimate.is_tiny
            yield replace(finding, speedup=speedup, cost_ns=cost, is_minor=is_minor)

    def _speedups(self, findings: Sequence[Finding]) -> dict[int, float]:
        """Time the launch again for each of those that run most, and once a rule for the rest."""
        modelled, estimate, program = self.modelled, self.estimate, self._subject.program
        if not (isinstance(modelled, Modelled) and estimate):
            return {}
        of_rule = {rule.name: rule.cure for rule in rules_for(self._subject)}
        cures = {
            number: cure
            for number, finding in enumerate(findings)
            if finding.origin == "gpulens" and (cure := of_rule.get(finding.rule))
            if not finding.blocks or estimate.block in finding.blocks
        }
        indices = {number: program.indices_of(findings[number].offsets) for number in cures}
        ordered = sorted(cures, key=lambda number: -modelled.executed(indices[number]))
        groups = [[number] for number in ordered[:_MOST_PRICED_ALONE]]
        groups += grouped(ordered[_MOST_PRICED_ALONE:], lambda n: findings[n].rule).values()
        found: dict[int, float] = {}
        for group in groups:
            checkpoint()
            speedups = modelled.speedups(cures[group[0]], [indices[number] for number in group])
            found |= zip(group, speedups, strict=True)
        return found

    def _work(self, launch: Launch | None, row: Launches | None) -> LaunchWork:
        subject, kernel = self._subject, self._kernel
        if launch is not kernel.launch:
            subject = Subject(replace(kernel, launch=launch), subject.program)
        known = launch or kernel.partial_launch
        given = Given(
            subject.block.shape,
            launch is not None,
            known.grid if known else None,
            kernel.resources,
            known.dynamic_shared_bytes if known else None,
            known.configured_shared_bytes if known else None,
        )
        if row or (not kernel.launches and launch is kernel.launch):
            own = self._own_counts(row)
            counts = own or kernel.executed
            given = given._replace(counts=counts, has_all_counts=counts is not None and not own)
        return LaunchWork(
            self._code, subject.arguments, given._replace(figure=row.first) if row else given
        )

    def _own_counts(self, row: Launches | None) -> Mapping[int, Executed] | None:
        launches, page = self._kernel.launches, self._kernel.profiled_code
        if page is None or page.launches == 1 == len(launches or [row]):
            return self._kernel.executed
        if not (launches and row) or page.launches != len(launches):
            return None
        own = page.of_launch(launches.dispatches.index(row.dispatches[0]))
        return own.executed if own else None

    def _modelled(
        self, launch: LaunchWork, machine: Machine | None, is_profiled: bool
    ) -> Modelled | AmdBounds | None:
        if machine and isinstance(target := machine.capability, AmdTarget) and not self.problem:
            return AmdBounds(launch, machine, target) if launch.occupancy(machine).blocks else None
        work = launch.on(machine, is_profiled) if machine and not self.problem else None
        return Modelled(launch, work, machine, is_profiled) if machine and work else None

    def _with_measurement(self, modelled: Modelled | AmdBounds, row: Launches | None) -> Estimate:
        if row is None:
            return modelled.estimate
        is_comparable = machine_for(self._kernel, row)[1] and not self._kernel.gpu.clock_mhz
        measured = row.total_ns if is_comparable else None
        return replace(modelled.estimate, measured_ns=measured, launch_id=row.dispatches[0].id)


def times_of(kernel: Kernel, listing: Listing | None = None) -> Times:
    listing = listing or next(kernel.code.listings([kernel.symbol]))
    block = kernel.launch.block if kernel.launch else None
    return Times(Subject(kernel, Program(listing, kernel.arch, block, kernel.vendor)))


def by_block_size(times: Times, device: Device, now: Occupancy) -> dict[int, float]:
    """Model the same threads in blocks of each size, with the resources that `now` has."""
    machine = times.machine
    if any(isinstance(gpu.capability, AmdTarget) for gpu in (machine, device) if gpu):
        return {}
    if (
        machine is None
        or machine.capability is not device.capability
        or (device.multiprocessors and device.multiprocessors != machine.multiprocessors)
    ):
        try:
            machine = with_measurements(machine_named(device.name))
        except InputError:
            return {}
    modelled = times.modelled if machine is times.machine else times.on(machine)
    if not isinstance(modelled, Modelled):
        return {}
    fits = what_if.by_block_size(now).items()
    return {size: modelled.regrouped(size, fit.blocks) for size, fit in fits if fit.blocks}


def estimate_of(kernel: Kernel, *facts: LaunchFacts) -> Estimate | None:
    """Model it in just this launch, whatever else is known of its launches."""
    alone = replace(kernel, launch=None, other_launches=(), launch_facts=())
    return times_of(with_facts(alone, facts)).estimate
