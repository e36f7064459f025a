"""Calls of printf."""

from collections.abc import Iterator

from tui.engine.rules.subject import Observation, Rule, Subject


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    calls = filter(program.idioms.is_printf, program.liveness.calls)
    for line in subject.by_line(calls, lambda index: index):
        yield Observation(
            line,
            "printf is called" + (" in a loop" if program.loop_at(line[0]) else ""),
            "Even where it never runs, the call adds a stack frame, takes registers, and keeps "
            "the compiler from moving loads and stores across it.",
            "Remove it, or put it under a macro that release builds leave out.",
        )


RULE = Rule("leftover-printf", check)
