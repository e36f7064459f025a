"""Device functions with a section of their own, as -rdc makes them, listed after their caller."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace

from tui.engine.model import Listing
from tui.engine.model.operation import Flow

_ALIGNMENT = 128  # of a section of code


def with_callees(
    kernel: Listing, functions: Container[str], parse: Callable[[str], Listing]
) -> Listing:
    """Append the functions that it calls, directly or not. Their offsets go on from its own."""
    parsed: dict[str, Listing] = {}

    def after_their_callees(caller: Listing) -> Iterator[Listing]:
        for instruction in reversed(caller.instructions):
            operation = instruction.operation
            for symbol in operation.targets if operation.flow is Flow.CALL else ():
                if symbol in functions and symbol not in parsed:
                    callee = parsed[symbol] = parse(symbol)
                    yield from after_their_callees(callee)
                    yield callee

    instructions, separate_from = list(kernel.instructions), None
    for callee in reversed(list(after_their_callees(kernel))):
        start = (instructions[-1].offset // _ALIGNMENT + 1) * _ALIGNMENT
        separate_from = separate_from or start
        for instruction in callee.instructions:
            labels = (
                instruction.labels if instruction.offset else (callee.symbol, *instruction.labels)
            )
            instructions.append(
                replace(instruction, offset=start + instruction.offset, labels=labels)
            )
    return replace(kernel, instructions=tuple(instructions), separate_from=separate_from)
