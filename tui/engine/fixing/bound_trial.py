"""Compiling a kernel under a launch bound, to see the registers and spills that really result."""

from dataclasses import replace
from pathlib import Path

from tui.engine.analysis.inputs import open_path
from tui.engine.base.errors import InputError
from tui.engine.base.units import percent
from tui.engine.base.words import counted, or_dash
from tui.engine.gpu.amd import SIMDS, amd_target
from tui.engine.gpu.vendors import any_capability
from tui.engine.model import Kernel, Resources
from tui.engine.occupancy import what_if
from tui.engine.occupancy.calculator import Occupancy, calculate
from tui.engine.occupancy.phrases import launch_bounds, worded
from tui.engine.project.options import Options, define_flag


def blocks_to_try(now: Occupancy, kernel: Kernel) -> int:
    """Take the form's blocks per SM if the user has lowered its registers, else the next step."""
    if now.blocks and now.usage.registers < (kernel.resources.registers or 0):
        return now.blocks
    step = what_if.next_step(now)
    return step.result.blocks if step and "registers" in step.savings else max(now.blocks, 1)


def compile_bounded(
    kernel: Kernel, options: Options, arch: str, threads: int, blocks: int
) -> Kernel:
    # Macros put the bound on every kernel in place of its own, and leave the user's files alone.
    bound = f"launch_bounds({threads}, {blocks})"
    if target := amd_target(arch):
        waves = -(-blocks * -(-threads // (kernel.resources.lanes or target.lanes)) // SIMDS)
        bound = f"amdgpu_flat_work_group_size(1, {threads}), amdgpu_waves_per_eu({waves})"
    macros = (
        "__launch_bounds__(...)=",
        "__maxnreg__(...)=",
        f"__global__=__attribute__((global)) __attribute__(({bound}))",
    )
    report = open_path(
        Path(kernel.input),
        replace(options, arch=arch, flags=(*options.flags, *map(define_flag, macros))),
    )
    bounded = next((each for each in report.kernels if each.signature == kernel.signature), None)
    if bounded is None:
        raise InputError(f"{kernel.name} is not in the build for {arch}.")
    if (bounded.resources.max_threads or (1024 if target else None)) != threads:
        raise InputError(f"The launch bound had no effect: {kernel.name} sets its own another way.")
    return bounded


def report_on_bound(kernel: Kernel, options: Options, now: Occupancy) -> str:
    threads, blocks = now.usage.threads, blocks_to_try(now, kernel)
    is_same = any_capability(kernel.arch) is now.capability
    arch = kernel.arch if kernel.arch and is_same else now.capability.arch
    before, after = (
        kernel.resources,
        compile_bounded(kernel, options, arch, threads, blocks).resources,
    )
    usage = replace(now.usage, registers=after.registers or 0)
    if after.is_amd:
        usage = replace(usage, agprs=after.agprs or 0, sgprs=after.sgprs or 0)
    result = calculate(now.capability, usage)
    return worded(
        f"`{launch_bounds(now, blocks)}` on {arch}: {after.registers} "
        f"{'VGPRs' if after.is_amd else 'registers'} (was {before.registers}), "
        f"{_spills(before, after)}, {counted(result.blocks, 'block')} ({percent(result.share)}).",
        now.capability,
    )


def _spills(before: Resources, after: Resources) -> str:
    """AMD's metadata counts no spilled bytes, so its scratch stands for them."""
    old, new, noun = before.spill_store_bytes, after.spill_store_bytes, "spilled"
    if after.is_amd and None in (old, new):
        old, new, noun = before.stack_bytes, after.stack_bytes, "of scratch"
    text = "no spills" if new == 0 else f"{or_dash(new)} B {noun}"
    return text if old == new else f"{text} (was {or_dash(old)})"
