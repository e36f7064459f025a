"""Arrays and arguments that are kept in local memory, as registers cannot be indexed."""

from collections.abc import Iterator, Sequence

from tui.engine.dataflow.argument_copies import ArgumentCopy, argument_copies
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.model.estimate import Cure
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject

_PADDING = 16  # bytes, to which the stack is aligned
_REDUCTION_LENGTH = 150  # instructions


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    copies = [
        copy
        for copy in argument_copies(program, subject.parameters)
        if not subject.is_generated and not _fills_own_array(subject, copy)
    ]
    yield from (_copied(copy, subject.is_amd) for copy in copies)
    indexed = [
        place.index
        for place in program.accesses
        if place.access.space == "local"
        and place.access.stack_slot is None
        and not program.instructions[place.index].is_spill
        and not program.is_library(place.index)
        and not _is_of_trigonometry(subject, place.index)
        and not (copies and _is_in_copies(subject, place, copies))
    ]
    for line in subject.by_line(indexed, lambda index: index):
        source, text = subject.source(line[0]), subject.source_text(line[0])
        others = {e.name for e in subject.parameters} | (
            source_text.shared_arrays(source) if source else set()
        )
        names = [each for each in source_text.subscripts(text) if each.name not in others]
        name = f"`{names[0]}`" if len({each.name for each in names}) == 1 else "An array"
        size = subject.kernel.resources.stack_bytes
        yield Observation(
            line,
            f"{name} is dynamically indexed, so it is in local memory",
            "Registers cannot be indexed, so each use is a load or store through the caches."
            + (f" The stack frame is {size:,} bytes per thread." if size else ""),
            "Unroll the loops over it to make every index constant. For a data-dependent index, "
            "select among the elements in an unrolled loop, or keep the array in shared memory.",
        )


def _copied(copy: ArgumentCopy, is_amd: bool) -> Observation:
    parameter = copy.parameter
    name = parameter.label if parameter.name else parameter.label.capitalize()
    return Observation(
        [place.index for place in copy.stores],
        f"{name} is copied to local memory: {parameter.place.size:,} bytes per thread",
        "The kernel takes the address of this by-value argument, passes it by reference or writes "
        "to it, so every thread makes its own copy first.",
        "Only read the parameter, index it by constants, or pass a pointer to it."
        if is_amd
        else "Declare the parameter `const __grid_constant__`, so that it is read in place. If the "
        "kernel writes to it, copy only the members that change.",
    )


def _fills_own_array(subject: Subject, copy: ArgumentCopy) -> bool:
    """`float a[4] = {v.x, v.y, v.z, v.w}` is the same machine code as a copy of `v`."""
    texts = {subject.source_text(place.index) for place in copy.stores}
    return any("[" in text and "=" in text and "__global__" not in text for text in texts)


def _is_in_copies(subject: Subject, place: MemoryAccess, copies: Sequence[ArgumentCopy]) -> bool:
    stack_bytes = subject.kernel.resources.stack_bytes
    if stack_bytes and stack_bytes < sum(copy.parameter.place.size + _PADDING for copy in copies):
        return True

    def start(access: MemoryAccess) -> int:
        return subject.program.polynomials.of(access.address).get((), 0)

    return any(
        0 <= start(place) - min(map(start, copy.stores)) < copy.parameter.place.size
        for copy in copies
    )


def _is_of_trigonometry(subject: Subject, index: int) -> bool:
    """sinf and its kin reduce a large argument in an array of their own."""
    program = subject.program
    after = range(index, min(index + _REDUCTION_LENGTH, len(program.instructions)))
    place = program.instructions[index].locations
    return any(
        program.idioms.is_long_reduction(e) and program.instructions[e].locations == place
        for e in after
    )


RULE = Rule("local-array", check, cure=Cure.REGISTERS)
