"""Tables in constant memory that each lane reads at its own index."""

from collections.abc import Iterator

from tui.engine.model.estimate import Cure
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject

_FEWEST_ADDRESSES = 3  # two take no longer than a load from shared memory


def check(subject: Subject) -> Iterator[Observation]:
    lookups = subject.divergent_lookups
    found = [
        index
        for index, lookup in lookups.items()
        if lookup.addresses >= _FEWEST_ADDRESSES and not subject.is_in_library(index)
    ]
    for line in subject.by_line(found, lambda index: index):
        worst = max(lookups[index] for index in line)
        yield Observation(
            line,
            f"{_table(subject, line[0])} is read at {'up to ' if worst.is_on_data else ''}"
            f"{worst.addresses:.0f} addresses per request (ideal: 1)",
            "Constant memory, which also holds a kernel's arguments, broadcasts one address to a "
            "warp. Where the lanes' indices differ, it serves them one after another.",
            "Copy the table to shared memory at the start of the block, or keep it in global "
            "memory and read it through a const __restrict__ pointer.",
        )


def _table(subject: Subject, index: int) -> str:
    """Name the one array on the line that is not reached through a pointer argument."""
    source = subject.source(index)
    others = {parameter.name for parameter in subject.parameters if parameter.is_pointer}
    others |= source_text.shared_arrays(source) if source else set()
    subscripts = source_text.subscripts(subject.source_text(index))
    names = {subscript.name for subscript in subscripts if not subscript.is_written} - others
    return f"`{names.pop()}` in constant memory" if len(names) == 1 else "Constant memory"


RULE = Rule("divergent-constant", check, cure=Cure.ONE_ADDRESS)
