from dataclasses import replace
from functools import cache

from tests.helpers import ROOT, opened
from tui.engine.analysis.kernels import analyse, program_of
from tui.engine.model import Launch
from tui.engine.model.estimate import GpuChoice
from tui.engine.model.launch import Argument

SOURCE = ROOT / "tests/kernels/timed/launches.cu"


@cache
def _programs():
    kernels = opened(SOURCE, arch="sm_86").kernels
    listings = kernels[0].code.listings([kernel.symbol for kernel in kernels])
    return {
        kernel.name: (kernel, listing) for kernel, listing in zip(kernels, listings, strict=True)
    }


def _shape(sizes):
    return (*(sizes if isinstance(sizes, tuple) else (sizes,)), 1, 1)[:3]


def analysis_of(name, grid, block=256, gpu="RTX 3090", clock=None, **arguments):
    kernel, listing = _programs()[name]
    values = tuple(Argument(key, value, "test") for key, value in arguments.items())
    launch = Launch(_shape(block), "test", 0, grid and _shape(grid), arguments=values)
    kernel = replace(kernel, launch=launch, gpu=GpuChoice(gpu, clock))
    analysis = analyse(kernel, program_of(kernel, listing))
    assert analysis.estimate, analysis.why_no_estimate
    return analysis


def estimate_of(*launch, **arguments):
    return analysis_of(*launch, **arguments).estimate


def executed(analysis, opcode):
    pairs = zip(analysis.listing.instructions, analysis.estimate.counts, strict=True)
    return sum(count for instruction, count in pairs if instruction.operation.opcode == opcode)
