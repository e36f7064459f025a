"""A known launch that the driver would refuse."""

from collections.abc import Iterator
from math import prod

from tui.engine.base.words import capitalised
from tui.engine.model import Remedy
from tui.engine.occupancy.of_kernel import estimate
from tui.engine.project.options import MOST_THREADS
from tui.engine.rules.subject import Observation, Rule, Subject

_MOST_IN_Z = 64


def check(subject: Subject) -> Iterator[Observation]:
    kernel, launch = subject.kernel, subject.kernel.launch
    if launch is None or kernel.launches or kernel.samples:  # what was profiled has run
        return
    threads, bound = prod(launch.block), kernel.resources.max_threads
    found, remedy = estimate(kernel, None, {}), None
    if threads > MOST_THREADS or launch.block[2] > _MOST_IN_Z:
        cause = f"A block can have {MOST_THREADS:,} threads, and {_MOST_IN_Z} in z"
        advice = "Use smaller blocks, and more of them."
    elif bound and threads > bound:
        cause = f"Its __launch_bounds__ allow {bound:,} threads per block"
        advice = f"Launch at most {bound:,}, or raise the bound."
    elif found and found.occupancy.broken:
        occupancy = found.occupancy
        cause, advice = capitalised("; ".join(occupancy.broken)), "Use smaller blocks."
        if occupancy.limits["shared"] == 0:
            advice = "Use smaller tiles, or fewer pipeline stages."
        elif occupancy.limits["registers"] == 0:
            text = f"__launch_bounds__({threads})"
            cause = f"At {occupancy.usage.registers} registers per thread, {occupancy.broken[0]}"
            advice = f"`{text}` caps the registers, which can cause spills. Or use smaller blocks."
            remedy = Remedy.bound(text, threads)
    else:
        return
    yield Observation(
        [0],
        f"Cannot be launched with {threads:,} threads per block on {kernel.arch}",
        f"{cause}. The launch ({launch.origin}) fails, and the kernel does not run.",
        advice,
        "warning",
        loop_depth=0,
        remedy=remedy,
        is_of_kernel=True,
    )


RULE = Rule("cannot-launch", check, is_of_correctness=True)
