"""A known launch whose blocks leave much of their warps empty."""

from collections.abc import Iterator
from math import prod

from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject

_LEAST_IDLE = 1 / 4  # of a block's lanes


def check(subject: Subject) -> Iterator[Observation]:
    launch, program = subject.kernel.launch, subject.program
    # One block with no loop does a moment's work, such as resetting a counter.
    if launch is None or (launch.blocks == 1 and not program.graph.loops):
        return
    threads, width = prod(launch.block), program.isa.lanes
    idle = -threads % width
    if idle < _LEAST_IDLE * (threads + idle):
        return
    yield Observation(
        [0],
        f"{idle} of each block's {threads + idle} lanes are idle",
        f"An SM schedules and allocates whole warps of {width} threads, and never fills one from "
        f"another block. With {subject.block}, {idle / (threads + idle):.0%} of the issued lanes "
        "and of the registers do no work.",
        f"Launch a multiple of {width} threads per block, such as 128 or 256, in fewer blocks. "
        "Let one block take several rows or items if one has too little work.",
        loop_depth=0,
        is_of_kernel=True,
    )


RULE = Rule("idle-lanes", check, cure=Cure.FULL_WARPS)
