"""Arguments that each thread copies from the parameter bank to its stack."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui.engine.dataflow.parameters import Declared
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Origin, Value

_LARGEST_SCALAR = 8  # bytes
_COPIED_SHARE = 0.75  # padding is not copied


class ArgumentCopy(NamedTuple):
    parameter: Declared
    stores: list[MemoryAccess]


def argument_copies(program: Program, parameters: Sequence[Declared]) -> Iterator[ArgumentCopy]:
    structs = [parameter for parameter in parameters if parameter.place.size > _LARGEST_SCALAR]
    stores = [
        place
        for place in (program.accesses if structs else ())
        if place.access.is_plain("store", "local")
        and not program.instructions[place.index].is_spill
    ]
    origins = {place: _origin(program, place) for place in stores}
    for parameter in structs:
        start, size = parameter.place.offset, parameter.place.size
        # A copy keeps its layout, so all its words move by the same distance.
        by_distance: dict[int | None, list[MemoryAccess]] = defaultdict(list)
        for place, origin in origins.items():
            if origin is not None and 0 <= origin - start < size:
                slot = place.access.stack_slot
                by_distance[None if slot is None else origin - slot].append(place)
        for distance, places in by_distance.items():
            is_looped = distance is None and all(program.loop_at(p.index) for p in places)
            if is_looped or sum(place.access.size for place in places) >= _COPIED_SHARE * size:
                yield ArgumentCopy(parameter, places)
                break


def _origin(program: Program, store: MemoryAccess) -> int | None:
    """Find the offset in the parameter bank that the stored word is read from."""
    node = program.semantics.word(store.index, store.operation.sources[-1])
    bank = program.isa.abi.user_banks[0]
    if isinstance(node, Value) and node.origin is Origin.RESULT:
        lookup = program.operation(node.index).table_lookup
        if lookup and lookup.address.bank == bank:
            return lookup.address.number
    meaning = program.resolve(node)
    place = program.semantics.constants.get(meaning) if isinstance(meaning, Value) else None
    return place[1] if place and place[0] == bank else None
