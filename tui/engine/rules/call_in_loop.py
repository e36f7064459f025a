"""Calls of a small function that a loop repeats."""

from collections.abc import Iterator

from tui.engine.base.words import counted, listed
from tui.engine.cpp.names import base_name, demangle, is_runtime_function, short_name
from tui.engine.cpp.sources import is_library_file
from tui.engine.dataflow.flow import Block, reachable
from tui.engine.dataflow.program import Program
from tui.engine.model.estimate import Cure
from tui.engine.rules.repetition import unrolled
from tui.engine.rules.subject import Observation, Rule, Subject

_LARGEST_CALLEE = 200  # instructions. Beside a larger function, the call itself costs little


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    calls = [call for call in program.liveness.calls if _is_avoidable(subject, call)]
    copies = unrolled(subject, calls)
    repeated = [call for call in calls if program.loop_at(call) or call in copies]
    for line in subject.by_line(repeated, lambda call: call):
        names = dict.fromkeys(
            f"`{base_name(short_name(demangle(_symbol(program, call))))}`" for call in line
        )
        callee = program.graph.callee(line[0])
        size = f" of {counted(len(_body(callee)), 'instruction')}" if callee else ""
        yield Observation(
            line,
            f"{listed(names)} {'are' if len(names) > 1 else 'is'} called in a loop, not inlined",
            f"Each iteration calls a function{size}. The compiler cannot overlap its work with "
            "the loop's, move loads across the call, or take its invariant parts out of the loop.",
            "Inline it: remove __noinline__, or declare it __forceinline__. If it is defined in "
            "another file, move it to a header, or use link-time optimization (-dlto).",
            loop_depth=max(1, *map(program.depth_at, line)),
        )


def _symbol(program: Program, call: int) -> str:
    """A kernel's copy of a function is `$kernel$function`, and a clone ends in `$1`."""
    parts = "".join(program.operation(call).targets[:1]).split("$")
    return next((part for part in reversed(parts) if not part.isdigit()), "")


def _body(entry: Block) -> list[int]:
    blocks = reachable([entry], lambda block: block.successors)
    return [index for block in blocks for index in block.indices]


def _is_avoidable(subject: Subject, call: int) -> bool:
    """Leave out the compiler's own routines, calls through a pointer, and recursion."""
    program = subject.program
    symbol, callee = _symbol(program, call), program.graph.callee(call)
    is_named = symbol[:1].isalpha() or symbol.startswith("_")
    if not is_named or symbol == subject.kernel.symbol or is_runtime_function(symbol):
        return False
    if callee is None:
        return not subject.is_in_library(call)
    body = _body(callee)
    is_recursive = any(program.graph.callee(index) is callee for index in body)
    locations = program.instructions[callee.start].locations
    is_librarys = bool(locations) and is_library_file(locations[-1].file)
    return len(body) <= _LARGEST_CALLEE and not is_recursive and not is_librarys


RULE = Rule("call-in-loop", check, cure=Cure.INLINED)
