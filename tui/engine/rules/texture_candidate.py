"""Read-only data that is gathered, or read in 2-D neighbourhoods."""

from collections.abc import Iterator

from tui.engine.dataflow.expressions import Load
from tui.engine.dataflow.polynomials import Polynomial, Polynomials, add, is_loop_count
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.model.operation import Operation, Trait
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_NEAR = 8  # elements: an offset past this is a row, not a neighbour


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    loads = [p for p in subject.buffers.read_only_loads if program.lanes.varies(p.address)]
    if not loads:
        return
    unclamped = program.polynomials
    if program.having(Trait.CLAMPS):
        unclamped = Polynomials(program.graph, program.semantics, program.threads, True)
    addresses = {place: unclamped.of(place.address) for place in loads}
    gathers = [place for place in loads if _is_gather(program, place, addresses[place])]
    for places in subject.by_line(gathers, lambda place: place.index):
        yield Observation(
            [place.index for place in places],
            f"Read-only gather from {subject.buffers.names(places, 'global memory')}",
            "The address is data-dependent, so each thread of a warp can touch a different sector.",
            "Sort the indices if you can. A texture object helps when nearby threads read nearby "
            "2-D locations, and interpolates and clamps in hardware. Measure it: "
            "textures and plain loads share one cache.",
        )
    patches = [
        sorted(places, key=lambda place: subject.location(place.index) or ())
        for places in grouped(loads, subject.buffers.of).values()
        if _is_neighbourhood(subject, places[0].access.size, [addresses[p] for p in places])
    ]
    for group in subject.by_line(patches, lambda places: places[0].index):
        places = [place for patch in group for place in patch]
        yield Observation(
            [place.index for place in places],
            f"Read-only 2-D neighbourhood of {subject.buffers.names(places, 'global memory')}",
            "Each thread reads elements beside, above and below its own, so each is read several "
            "times, from rows that lie far apart in memory.",
            "A texture over a CUDA array keeps 2-D neighbours together and clamps in hardware. "
            "Or use a tile in shared memory. Measure both: L1 may already serve these loads.",
        )


def _is_gather(program: Program, place: MemoryAccess, address: Polynomial) -> bool:
    """A start that comes from data, with unit steps from there, is a row and not a gather."""
    from_data = {
        term
        for term in address
        if any(program.lanes.varies(value) and _is_from_data(program, value) for value in term)
    }
    steps = [
        term
        for term, coefficient in address.items()
        if term not in from_data
        and len(term) == 1
        and (
            any(map(is_loop_count, term))
            or (program.lanes.varies(term[0]) and coefficient <= place.access.size)
        )
    ]
    return bool(from_data) and not steps


def _yields_data(operation: Operation) -> bool:
    if operation.conversion:
        return operation.conversion.to_integer and operation.conversion.is_slow
    is_load = operation.is_plain("load", "global", "shared", "generic")
    return is_load or Trait.FETCHES_TEXEL in operation.traits


def _is_from_data(program: Program, value: Value) -> bool:
    pending, seen = [value], {value}
    while pending:
        each = pending.pop()
        if each.origin is Origin.RESULT and _yields_data(program.operation(each.index)):
            if program.lanes.varies(each) and not program.idioms.is_inside_division(each.index):
                return True
            continue
        earlier = program.semantics.parts(each)
        if each.origin is Origin.MERGE:  # a cursor that only starts from data is no index
            earlier = [one for one in earlier if isinstance(program.resolve(one), Load)]
            earlier = [one for one in earlier if one.serial > each.serial]
        pending += [one for one in earlier if one not in seen]
        seen.update(earlier)
    return False


def _is_neighbourhood(subject: Subject, size: int, addresses: list[Polynomial]) -> bool:
    """Threads side by side read elements side by side, and each reads along and across rows."""
    program = subject.program
    column = (program.semantics.symbol("TID.X"),)
    addresses = [each for each in addresses if each.get(column) == size]
    moves = [add(each, addresses[0], -1) for each in addresses]
    moves += [
        {tuple(value for value in term if not is_loop_count(value)): coefficient}
        for each in addresses[:1]
        for term, coefficient in each.items()
        if any(map(is_loop_count, term))
    ]
    is_along = any(0 < abs(move.get((), 0)) <= _NEAR * size for move in moves)
    # A constant offset is a row only if a step in y adds as much. Else it may be another plane.
    pitch = addresses[0].get((program.semantics.symbol("TID.Y"),), 0) if addresses else 0
    is_across = any(
        all(map(subject.buffers.is_argument, term))
        if term
        else pitch > 4 * _NEAR * size and abs(offset) > pitch // 2
        for move in moves
        for term, offset in move.items()
    )
    return is_along and is_across


RULE = Rule("texture-candidate", check)
