"""What ptxas has said of the kernel's speed, explained."""

from collections.abc import Iterator
from typing import NamedTuple

from tui.engine.model import Severity
from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject


class _Explanation(NamedTuple):
    cause: str
    advice: str
    severity: Severity = "warning"
    shown_at: Trait | None = None  # the instructions that it is about


_SERIAL = "The wgmma instructions are serialized: each waits for the one before it."
# By words in ptxas's message. The first that it has counts.
_EXPLAINED = {
    "insufficient register": _Explanation(
        _SERIAL, "Use a smaller tile, or allow more registers.", shown_at=Trait.ASYNC_MATRIX
    ),
    " call": _Explanation(
        "ptxas cannot see what a call does to registers, so it gives up the asynchronous form.",
        "Inline every function that it calls, and remove printf and assert.",
        shown_at=Trait.ASYNC_MATRIX,
    ),
    "divergent": _Explanation(
        _SERIAL,
        "Make the branches around it uniform across the warpgroup.",
        shown_at=Trait.ASYNC_MATRIX,
    ),
    "wgmma": _Explanation(
        _SERIAL,
        "Touch no accumulator or input register between wgmma.fence and wgmma.wait_group, and "
        "keep the fence, the commit and the wait in one function.",
        shown_at=Trait.ASYNC_MATRIX,
    ),
    "setmaxnreg": _Explanation(
        "Every warp keeps the registers that it started with, so those that wanted more may spill.",
        "Give the kernel __launch_bounds__(threads, 1), and build it without -G or -rdc.",
    ),
    "out of range": _Explanation(
        "The bound asks for more than an SM has, so it is ignored.",
        "Lower the minimum blocks per SM, the second argument of __launch_bounds__.",
        "info",
    ),
    "statically determined": _Explanation(
        "Recursive calls keep their values in local memory, and the stack can overflow.",
        "Turn the recursion into a loop.",
        "info",
    ),
    "": _Explanation(
        "The code runs, but more slowly than it could.", "Use the form that ptxas names.", "info"
    ),
}


def check(subject: Subject) -> Iterator[Observation]:
    for message in subject.kernel.assembler_warnings:
        known = next(known for words, known in _EXPLAINED.items() if words in message)
        found = subject.program.having(known.shown_at) if known.shown_at else []
        is_dropped = "setmaxnreg" in message
        lines = subject.kernel.code.ptx(subject.program.listing) if is_dropped else ()
        places = [each.locations for each in lines if "setmaxnreg" in each.text]
        if places or not is_dropped:  # that message does not name its kernel
            yield Observation(
                found or [0],
                f"ptxas: {message}",
                known.cause,
                known.advice,
                known.severity,
                locations=next(iter(places), ()),
                is_of_kernel=True,
            )


RULE = Rule("ptxas-warning", check)
