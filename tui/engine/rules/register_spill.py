"""Values that do not fit in registers and go through local memory."""

from collections.abc import Iterator
from math import prod

from tui.engine.base.words import counted
from tui.engine.dataflow.spills import inferred_spills, marked_spills
from tui.engine.model import MOST_REGISTERS, Remedy, Resources
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject

_FEWER = "fewer values live at once: smaller tiles per thread, or less unrolling."
_SLIGHT = 64  # bytes
_REGISTERS_PER_BLOCK = 65536


def check(subject: Subject) -> Iterator[Observation]:
    program, resources = subject.program, subject.kernel.resources
    spills = [
        index
        for index in _spills(subject)
        # Outside its loops, what a called function spills is the caller's registers, by convention.
        if not program.block_at(index).routine
        or (program.loop_at(index) and not program.is_library(index))
    ]
    if not spills:
        return
    live = program.liveness.general_counts
    peak = max(range(len(live)), key=live.__getitem__)
    deepest = max(map(program.depth_at, spills))
    lines = subject.by_line(spills, lambda index: index)
    lines.sort(key=lambda line: -sum(program.depth_at(index) == deepest for index in line))
    spills = [index for line in lines for index in line]
    stores = [index for index in spills if program.operation(index).is_plain("store", "local")]
    stored = sum(program.operation(index).accesses[0].size for index in stores)
    if subject.kernel.triton and stored <= _SLIGHT and _has_registers_left(subject):
        return  # ptxas chose that, for occupancy, and Triton gives no say in it
    in_loops = sum(program.loop_at(index) is not None for index in spills)
    where = f" at {place}" if (place := subject.location(peak)) else ""
    guess = " This listing does not mark spills, so they are inferred from stack accesses."
    yield Observation(
        spills,
        f"Spills {stored:,} bytes{' in a loop' if in_loops else ''}; "
        f"{live[peak]} registers live at the peak",
        f"More values are live than registers can hold; the peak is {live[peak]}{where}. "
        f"{counted(len(stores), 'store')} and {counted(len(spills) - len(stores), 'reload')} go "
        f"through local memory, {in_loops or 'none'} of them inside loops."
        + ("" if subject.kernel.marks_spills else guess),
        _advice_for_amd(resources) if subject.is_amd else _advice(resources),
        "warning",
        remedy=Remedy("unbound")
        if resources.max_threads
        and resources.registers_allowed < MOST_REGISTERS
        and not subject.is_amd
        else None,
        is_of_kernel=True,
    )


def _has_registers_left(subject: Subject) -> bool:
    resources, launch = subject.kernel.resources, subject.kernel.launch
    if subject.is_amd or launch is None or resources.registers is None:
        return False
    most = min(resources.registers_allowed, _REGISTERS_PER_BLOCK // prod(launch.block))
    return resources.registers < most


def _spills(subject: Subject) -> list[int]:
    if subject.kernel.marks_spills:
        return marked_spills(subject.program)
    has_none = subject.kernel.resources.spill_store_bytes == 0
    return [] if has_none else inferred_spills(subject.program)


def _advice_for_amd(resources: Resources) -> str:
    if (resources.registers or 0) > MOST_REGISTERS:
        return f"Keep {_FEWER}"
    if resources.max_threads:
        return f"__launch_bounds__ cap the VGPRs. Ask for fewer threads or waves, or keep {_FEWER}"
    return (
        "With no launch bounds, the VGPRs are capped so that 1,024 threads fit. State the real "
        f"size, as in `__launch_bounds__(256)`, or keep {_FEWER}"
    )


def _advice(resources: Resources) -> str:
    limit = resources.registers_allowed
    if limit >= MOST_REGISTERS:
        return f"Keep {_FEWER}"
    cap = "__launch_bounds__" if resources.max_threads else "-maxrregcount or __maxnreg__"
    return f"{cap} allows {limit} registers. Relax it, at some cost in occupancy, or keep {_FEWER}"


RULE = Rule("register-spill", check, cure=Cure.REMOVED)
