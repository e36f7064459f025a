"""Arrays that are kept in local memory, as registers cannot be indexed."""

from collections.abc import Iterator

from tui.engine.model.estimate import Cure
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject

_REDUCTION_LENGTH = 150  # instructions


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    indexed = [
        place.index
        for place in program.accesses
        if place.access.space == "local"
        and place.access.stack_slot is None
        and not program.instructions[place.index].is_spill
        and not program.is_library(place.index)
        and not _is_of_trigonometry(subject, place.index)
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
