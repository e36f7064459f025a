"""Compiling a kernel under a launch bound, to see the registers and spills that really result."""

from dataclasses import replace
from pathlib import Path

from tui.engine.analysis.inputs import open_path
from tui.engine.base.errors import InputError
from tui.engine.base.units import percent
from tui.engine.base.words import counted, or_dash
from tui.engine.gpu.vendors import any_capability
from tui.engine.model import Kernel
from tui.engine.model.architecture import is_amd
from tui.engine.occupancy import what_if
from tui.engine.occupancy.calculator import Occupancy, calculate
from tui.engine.occupancy.phrases import launch_bounds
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
    macros = (
        "__launch_bounds__(...)=",
        "__maxnreg__(...)=",
        f"__global__=__attribute__((global)) __attribute__((launch_bounds({threads}, {blocks})))",
    )
    if is_amd(arch):
        raise InputError("Launch bounds are tried only for NVIDIA's targets. Write it, and save.")
    report = open_path(
        Path(kernel.input),
        replace(options, arch=arch, flags=(*options.flags, *map(define_flag, macros))),
    )
    bounded = next((each for each in report.kernels if each.signature == kernel.signature), None)
    if bounded is None:
        raise InputError(f"{kernel.name} is not in the build for {arch}.")
    if bounded.resources.max_threads != threads:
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
    result = calculate(now.capability, replace(now.usage, registers=after.registers or 0))
    spills = "no spills"
    if after.spill_store_bytes != 0:
        spills = f"{or_dash(after.spill_store_bytes)} B spilled"
    if before.spill_store_bytes != after.spill_store_bytes:
        spills += f" (was {or_dash(before.spill_store_bytes)})"
    return (
        f"`{launch_bounds(now, blocks)}` on {arch}: {after.registers} registers "
        f"(was {before.registers}), {spills}, "
        f"{counted(result.blocks, 'block')} ({percent(result.share)})."
    )
