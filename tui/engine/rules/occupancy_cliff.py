"""A kernel that just misses one more resident block."""

from collections.abc import Iterator

from tui.engine.base.units import percent
from tui.engine.base.words import counted, listed
from tui.engine.model import Remedy
from tui.engine.model.estimate import Cure
from tui.engine.occupancy.of_kernel import estimate
from tui.engine.occupancy.phrases import launch_bounds
from tui.engine.occupancy.what_if import next_step
from tui.engine.rules.subject import Observation, Rule, Subject

_LEAST_GAIN = 1.125  # times the warps
_MOST_GIVEN_UP = {"registers": 1 / 8, "shared": 1 / 12}


def check(subject: Subject) -> Iterator[Observation]:
    kernel, program = subject.kernel, subject.program
    uses_shared = any(place.access.space == "shared" for place in program.accesses)
    has_dynamic = kernel.resources.has_dynamic_shared or (
        uses_shared and not kernel.resources.shared_bytes
    )
    is_told = kernel.launch and kernel.launch.dynamic_shared_bytes
    found = estimate(kernel, None, {}) if is_told or not has_dynamic else None
    step = next_step(found.occupancy) if found and found.occupancy.blocks else None
    if not (found and step) or step.result.warps < _LEAST_GAIN * found.occupancy.warps:
        return
    now, registers, shared = (
        found.occupancy,
        step.savings.get("registers"),
        step.savings.get("shared"),
    )
    used = {"registers": now.usage.registers, "shared": now.usage.shared}
    if any(
        each > _MOST_GIVEN_UP.get(name, 0) * used.get(name, 0)
        for name, each in step.savings.items()
    ):
        return
    if registers and kernel.resources.spill_store_bytes:
        return
    savings = [counted(registers, "VGPR" if subject.is_amd else "register")] if registers else []
    if shared:
        savings.append(f"{counted(shared, 'byte')} of shared memory")
    live, bound = (
        program.liveness.general_counts,
        launch_bounds(now, step.result.blocks),
    )
    advice = [f"`{bound}` caps the registers; check for spills."] if registers else []
    if shared:
        advice.append("Shrink a tile or its padding, or let two arrays share memory.")
    yield Observation(
        [max(range(len(live)), key=live.__getitem__) if registers else 0],
        f"Saving {listed(savings)} would raise occupancy from {percent(now.share)} to "
        f"{percent(step.result.share)}",
        f"With {now.usage.registers} registers per thread and {now.usage.shared:,} bytes of shared "
        f"memory per block, {kernel.arch} fits {counted(now.blocks, 'block')} per SM: {found}. "
        "Higher occupancy helps only a latency-bound kernel.",
        " ".join(advice),
        loop_depth=0,
        remedy=Remedy.bound(bound, now.usage.threads) if registers and not shared else None,
        is_of_kernel=True,
    )


RULE = Rule("occupancy-cliff", check, cure=Cure.ONE_MORE_BLOCK)
