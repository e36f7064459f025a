"""Linking what is open: a report's exports with each other, and a profile with the code it ran."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import NamedTuple

from tui.engine.analysis.launch_sources import with_launches_elsewhere
from tui.engine.base.jobs import progress
from tui.engine.base.words import shortened
from tui.engine.cpp.names import base_name, best_named, name_key
from tui.engine.isa.sets import instruction_set
from tui.engine.model import Code, Kernel, Listing, Report, Resources
from tui.engine.model.architecture import arch_number, is_amd
from tui.engine.model.launch import LaunchFacts, Rank
from tui.engine.project.launch_order import own_facts, with_facts
from tui.engine.project.options import Options
from tui.engine.readers.launch_entries import with_asked

_MOST_ROUNDING = 24  # VGPRs


class Linked(NamedTuple):
    kernels: tuple[Kernel, ...]
    refusals: tuple[str, ...] = ()  # why a profile was not linked to code of its name
    doubts: tuple[str, ...] = ()  # on matches that rest on little

    @property
    def notes(self) -> tuple[str, ...]:
        return *self.refusals, *self.doubts


def link(reports: Iterable[Report], options: Options) -> Linked:
    files = [each for report in reports for each in report.files]
    built = [kernel for each in files if not each.exports for kernel in each.kernels]
    counted = [kernel for kernel in built if kernel.is_of_workload]
    built = [kernel for kernel in built if not kernel.is_of_workload]
    built = with_launches_elsewhere(built, files)
    profiled = [*_merged([each for each in files if each.exports], options), *counted]
    refusals, doubts = list[str](), list[str]()
    families: dict[str, list[Kernel]] = {}
    for kernel in (each for each in built if profiled and each.launches is None):
        families.setdefault(_family(kernel), []).append(kernel)
    named = {each: _named(each, families.get(_family(each), ())) for each in profiled}
    # A made-up or emulated time must not pass for a measurement of the code.
    profiled = [kernel for kernel in profiled if not (named[kernel] and _is_unreal(kernel))]
    listings = _listings(each for each in profiled if named[each])
    with_code = [each for each, listing in listings.items() if listing.instructions]
    listings |= _listings(e for k in with_code for e in named[k] if runs_on(e.arch, k.arch))
    linked: list[Kernel] = []
    notes: dict[Kernel, list[str]] = {}
    taken: set[Kernel] = set()
    traced: dict[Kernel, Kernel] = {}
    for kernel in profiled:
        match, note = _match(kernel, named[kernel], listings) if named[kernel] else (None, "")
        linked.append(_with_measurements(match, kernel) if match else kernel)
        taken |= {match} if match else set()
        if match is None and _is_traced(kernel):
            traced |= {code: kernel for code in named[kernel] if code not in traced}
        if note:
            (doubts if match else refusals).append(note)
            for concerned in (linked[-1], *named[kernel]):
                notes.setdefault(concerned, []).append(note)

    def finished(kernel: Kernel) -> Kernel:
        # Another build's time is not this one's, but the program launches both alike.
        own = _launched_as(kernel, traced[kernel]) if kernel in traced else kernel
        return replace(own, link_notes=tuple(notes[kernel])) if kernel in notes else own

    kernels = tuple(finished(kernel) for kernel in (*linked, *built) if kernel not in taken)
    return Linked(kernels, tuple(refusals), tuple(doubts))


def _is_traced(kernel: Kernel) -> bool:
    return bool(kernel.launches and kernel.launches.profile.trace)


def _is_unreal(kernel: Kernel) -> bool:
    trace = kernel.launches.profile.trace if kernel.launches else None
    return bool(trace and trace.label)


def _named(profiled: Kernel, family: Sequence[Kernel]) -> list[Kernel]:
    """Of one kernel's configurations, as an autotuner leaves, keep those that fit the launch."""
    own = [kernel for kernel in family if kernel.vendor == profiled.vendor]
    named = best_named(profiled.signature, own, lambda kernel: kernel.signature)
    if not (profiled.launch and profiled.launches and _is_traced(profiled)):
        return named
    block, shared = profiled.launch.block, profiled.launches.shared_bytes
    if len({kernel.symbol for kernel in named}) == 1:
        named = [k for k in named if k.launch and k.launch.block == block] or named
        named = [k for k in named if _shared_bytes(k) == shared] or named
    return named


def _shared_bytes(kernel: Kernel) -> int:
    dynamic = kernel.launch.dynamic_shared_bytes if kernel.launch else None
    return (kernel.resources.shared_bytes or 0) + (dynamic or 0)


def _launched_as(built: Kernel, profiled: Kernel) -> Kernel:
    """PyTorch's profiler gives only the sum of shared memory, which the code can split."""
    facts = own_facts(profiled)
    if profiled.launches and _is_traced(profiled) and profiled.launch:
        total, static = profiled.launches.shared_bytes, built.resources.shared_bytes
        facts = tuple(
            replace(own, dynamic_shared_bytes=max(int(total) - (static or 0), 0))
            if total is not None
            and own.dynamic_shared_bytes is None
            and own.block == profiled.launch.block
            else own
            for own in facts
        )
    return with_facts(built, facts)


def _family(kernel: Kernel) -> str:
    return base_name(name_key(kernel.signature))


def _merged(profiles: Sequence[Report], options: Options) -> list[Kernel]:
    traces = [file for file in profiles if (one := file.exports[0].profile) and one.trace]
    if len(profiles) < len(traces) + 2:  # a trace is all that there is of its run
        return [kernel for each in profiles for kernel in each.kernels]
    from tui.engine.readers.profile_kernels import by_report, kernels_of

    groups = by_report(
        [export for each in profiles if each not in traces for export in each.exports]
    )
    merged = (kernel for group in groups for kernel in kernels_of(group, options)[0])
    return [
        *(with_asked(kernel, options) for kernel in merged),
        *(k for t in traces for k in t.kernels),
    ]


def runs_on(code: str | None, gpu: str | None) -> bool:
    if not (code and gpu):
        return True
    if is_amd(code) or is_amd(gpu):
        return code == gpu or (code.endswith("-generic") and gpu.startswith(code.split("-")[0]))
    return arch_number(gpu) // 10 * 10 <= arch_number(code) <= arch_number(gpu)


def _listings(kernels: Iterable[Kernel]) -> dict[Kernel, Listing]:
    """Read one file's listings together: each run of the disassembler takes half a second."""
    by_code: dict[Code, list[Kernel]] = {}
    for kernel in dict.fromkeys(kernels):
        by_code.setdefault(kernel.code, []).append(kernel)
    found: dict[Kernel, Listing] = {}
    for code, some in by_code.items():
        progress(f"Matching {shortened(some[0].label, 40)} to its code")
        found.update(zip(some, code.listings([each.symbol for each in some]), strict=True))
    return found


def _match(
    profiled: Kernel, candidates: Sequence[Kernel], listings: Mapping[Kernel, Listing]
) -> tuple[Kernel | None, str]:
    newest_first = sorted(
        candidates,
        key=lambda each: (not runs_on(each.arch, profiled.arch), -arch_number(each.arch)),
    )
    reasons = {each: next(_differences(profiled, each, listings), None) for each in newest_first}
    fitting = [each for each, reason in reasons.items() if reason is None]
    name, file = shortened(profiled.label, 60), Path(newest_first[0].input).name
    if not fitting:
        why = f"{reasons[newest_first[0]]}. It has changed since, or was built with other flags"
        return None, f"The profile of {name} is not of the code in {file}: {why}."
    if listings[profiled].instructions:
        return fitting[0], ""
    start = f"The profile of {name} has no code"
    if len({each.signature for each in fitting}) > 1:
        return None, f"{start}, and its name fits several kernels of {file}."
    return fitting[0], f"{start}, so it is matched to {file} by name and registers only."


def _differences(
    profiled: Kernel, built: Kernel, listings: Mapping[Kernel, Listing]
) -> Iterator[str]:
    if not runs_on(built.arch, profiled.arch):
        yield f"it ran on {profiled.arch}, and that is for {built.arch}"
        return
    ran = listings[profiled]
    registers = profiled.resources.registers, built.resources.registers
    if built.vendor == "amd":
        yield from _other_resources(profiled.resources, built.resources)
        return
    if not ran.instructions:
        # A thread is given 16 registers at the least, which is what some profilers report.
        if registers[0] and registers[1] and max(registers[0], 16) != max(registers[1], 16):
            yield f"it ran with {registers[0]} registers, and that has {registers[1]}"
        return
    isa = instruction_set(built.vendor, built.arch)
    # A profile's page has the kernel's own code, and not that of functions compiled apart.
    end = listings[built].separate_from or inf
    own = {each.offset: each for each in listings[built].instructions if each.offset < end}
    for each in ran.instructions:
        if each.offset not in own or not isa.is_same_once_loaded(
            each.operation, own[each.offset].operation
        ):
            yield f"they differ at {each.offset:04x}"
    if ran.instructions[-1].offset != max(own, default=0):
        yield "they differ in length"


def _with_workgroup(built: Kernel, profiled: Kernel) -> Kernel:
    """A workload has only the totals, which are the shape where the code reads x alone."""
    from tui.engine.readers.amd_code import given_at_entry

    threads, launches = profiled.resources.max_threads, profiled.launches
    names = given_at_entry(built)
    if not (threads and launches and launches.workload) or "TID.X" not in names or "TID.Y" in names:
        return built
    [(_, [row])] = launches.longest.parts
    sizes = launches.workload.counters.get("Grid_Size")
    total = float(sizes[row, 0]) if sizes is not None else 0
    is_flat = total > 0 and not any(name.startswith(("CTAID.Y", "CTAID.Z")) for name in names)
    dynamic = (profiled.resources.shared_bytes or 0) - (built.resources.shared_bytes or 0)
    grid = (-(-int(total) // threads), 1, 1) if is_flat else None
    facts = LaunchFacts(Rank.PROFILE, "the profile", (threads, 1, 1), grid, max(dynamic, 0))
    return with_facts(built, [facts])


def _other_resources(ran: Resources, built: Resources) -> Iterator[str]:
    """AMD's profilers round them up, each in its own way, and add dynamic LDS."""
    if ran.stack_bytes is not None and bool(ran.stack_bytes) != bool(built.stack_bytes):
        yield f"it ran with {ran.stack_bytes} B of scratch, and that has {built.stack_bytes}"
    if ran.shared_bytes is not None and ran.shared_bytes < (built.shared_bytes or 0):
        yield f"it ran with {ran.shared_bytes:,} B of LDS, and that has {built.shared_bytes:,}"
    used = (built.registers or 0) + (built.agprs or 0)
    if ran.registers and ran.registers > used + _MOST_ROUNDING and not built.max_threads:
        yield f"it ran with {ran.registers} VGPRs, and that has {used}"


def _with_measurements(built: Kernel, profiled: Kernel) -> Kernel:
    if profiled.is_of_workload:
        built = _with_workgroup(built, profiled)
    return replace(
        _launched_as(built, profiled),
        launches=profiled.launches,
        samples=profiled.samples,
        executed=profiled.executed,
        profiled_code=profiled.profiled_code,
        imported_findings=(*built.imported_findings, *profiled.imported_findings),
    )
