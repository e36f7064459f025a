"""Generic accesses that can only be global, because the kernel passed its own argument down."""

from dataclasses import replace

from tui.engine.dataflow.expressions import Choice, Node, leaves
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Value
from tui.engine.model import Listing


def with_known_spaces(listing: Listing, arch: str) -> Listing:
    """A function that is compiled apart cannot know what its pointers are. Its callers can."""
    operations = (instruction.operation for instruction in listing.instructions)
    if all(access.space != "generic" for operation in operations for access in operation.accesses):
        return listing
    program = Program(listing, arch)
    places = [
        place
        for place in program.accesses
        if place.access.space == "generic"
        and program.block_at(place.index).routine
        and _is_through_an_argument(program, place)
    ]
    instructions = list(program.instructions)
    for place in places:
        operation = replace(place.operation, accesses=(replace(place.access, space="global"),))
        instructions[place.index] = replace(instructions[place.index], operation=operation)
    return replace(listing, instructions=tuple(instructions))


def _is_through_an_argument(program: Program, place: MemoryAccess) -> bool:
    abi, semantics = program.isa.abi, program.semantics
    places = [semantics.constants.get(base, (-1, 0)) for base in program.bases(place)]
    if not places or any(
        bank != abi.parameter_bank or at < abi.first_parameter for bank, at in places
    ):
        return False
    # A pointer to shared or local memory has no base, so every choice on the way needs one.
    upper = semantics.upper_address(place.index, place.access.address)
    pending, seen = list[Node]([upper]), set[Value]()
    while pending:
        node = pending.pop()
        if isinstance(node, Choice):
            options = node.operands[: node.options]
            if not all(map(program.pointers.of, options)):
                return False
            pending += options
        else:
            carrying = {value for value in leaves(node) if program.pointers.of(value)} - seen
            seen |= carrying
            pending += map(semantics.meaning, carrying)
    return True
