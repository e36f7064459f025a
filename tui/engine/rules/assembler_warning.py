"""What ptxas has said of the kernel's speed, explained."""

import re
from collections.abc import Iterator

from tui.engine.rules.subject import Observation, Rule, Subject

_SERIAL = "Each wgmma then waits for the one before it, so that none overlap."
# By words in the message: the opcode or PTX that it is about, what follows from it, and advice.
_EXPLAINED = {
    "insufficient register": ("GMMA", _SERIAL, "Use a smaller tile, or allow more registers."),
    " call": (
        "GMMA|setmaxnreg",
        "ptxas cannot see what a call does to registers, so it gives up the asynchronous form.",
        "Inline every function that it calls, and remove printf and assert.",
    ),
    "divergent": ("GMMA", _SERIAL, "Make the branches around it the same for a whole warp group."),
    "wgmma": (
        "GMMA",
        _SERIAL,
        "Touch no accumulator or input register between wgmma.fence and wgmma.wait_group, and "
        "keep the fence, the commit and the wait in one function.",
    ),
    "setmaxnreg": (
        "setmaxnreg",
        "Every warp keeps the registers that it started with, so those that wanted more may spill.",
        "Give the kernel __launch_bounds__(threads, 1), and build it without -G or -rdc.",
    ),
    "out of range": (
        "",
        "The bound asks for more than an SM has, so it does not limit the registers.",
        "Lower the second number of __launch_bounds__.",
    ),
    "statically determined": (
        "",
        "It recurses, so its calls keep their values in local memory, and the stack can overflow.",
        "Turn the recursion into a loop.",
    ),
    "": ("", "The code runs, but more slowly than it could.", "Use the form that ptxas names."),
}


def check(subject: Subject) -> Iterator[Observation]:
    instructions = subject.program.instructions
    for message in subject.kernel.assembler_warnings:
        pattern, cause, advice = next(each for key, each in _EXPLAINED.items() if key in message)
        found = [at for at, e in enumerate(instructions) if re.search(pattern, e.operation.opcode)]
        is_dropped = "setmaxnreg" in message
        lines = subject.kernel.code.ptx(subject.program.listing) if is_dropped else ()
        places = [each.locations for each in lines if "setmaxnreg" in each.text]
        if places or not is_dropped:  # that message does not name its kernel
            yield Observation(
                found if pattern and found else [0],
                f"ptxas: {message}",
                cause,
                advice,
                "warning" if pattern else "info",
                locations=next(iter(places), ()),
                is_of_kernel=True,
            )


RULE = Rule("ptxas-warning", check)
