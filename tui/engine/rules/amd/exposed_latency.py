"""Independent loads that are each waited for before the next is issued."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tui.engine.dataflow.conditions import Crowd, crowd_at
from tui.engine.dataflow.flow import Loop
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.model.operation import Trait
from tui.engine.model.pipes import Order
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_FEWEST_IN_A_ROW = 3
_HIDDEN_BY = 24  # instructions between a load and its wait
_MOST_WORK = 64  # instructions per load. With more, other waves have enough to do meanwhile
_COST = (
    "So a wave has one load in flight, and pays the memory's whole latency for each. Only other "
    "waves can hide that."
)


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    loads = [
        place
        for place in program.accesses
        if place.access.is_plain("load", "global", "generic") and not place.access.is_volatile
    ]
    alone = _waited_for_alone(program, loads)
    # The remainder of an unrolled loop has the lines of loads that do overlap.
    overlapping = {subject.frames(place.index) for place in loads if place not in alone}
    exposed = [
        place
        for place in loads
        if place in alone
        and not (subject.has_lines and subject.frames(place.index) in overlapping)
        and not program.comes_from_memory(place.address)
        and not program.is_library(place.index)
        and crowd_at(program, place.index) is Crowd.MANY
    ]
    found: list[MemoryAccess] = []
    for loop, own in grouped(exposed, lambda place: program.loop_at(place.index)).items():
        in_rows = [place for row in _rows(program, own) for place in row]
        found += own if loop and not in_rows and _only_waits(program, loop, own) else in_rows
    # Unrolling the loop around one makes copies of it, which are one finding.
    by_loop = grouped(found, lambda place: program.loop_at(place.index)).values()
    for first, *copies in subject.by_line(by_loop, lambda places: places[0].index):
        others = [place.index for places in copies for place in places]
        seen = _observation(subject, first)
        yield replace(seen, indices=[*seen.indices, *others])


def _waited_for_alone(program: Program, loads: Sequence[MemoryAccess]) -> set[MemoryAccess]:
    """Find the loads that are issued with none in flight, and waited for before any other."""
    by_index, alone = {place.index: place for place in loads}, set()
    in_flight: list[MemoryAccess] = []
    for index in range(loads[0].index, len(program.instructions)) if loads else ():
        operation = program.operation(index)
        if index in by_index:
            in_flight.append(by_index[index])
        elif in_flight and operation.unit == "sync":
            wait = program.isa.load(operation)
            if wait.order is Order.AWAITS_LOADS and not wait.pending:
                if not in_flight[1:] and index - in_flight[0].index <= _HIDDEN_BY:
                    alone.add(in_flight[0])
                in_flight = []
    return alone


def _rows(program: Program, loads: Sequence[MemoryAccess]) -> list[list[MemoryAccess]]:
    """Group those that follow each other closely, with no barrier or fence between them."""
    rows: list[list[MemoryAccess]] = []
    for place in loads:
        last = rows[-1][-1].index if rows else -_MOST_WORK
        between = range(last, place.index)
        is_next = len(between) < _MOST_WORK and not any(
            Trait.ORDERS_MEMORY in program.operation(index).traits for index in between
        )
        if is_next and _follows(program, last, place.index):
            rows[-1].append(place)
        else:
            rows.append([place])
    return [row for row in rows if len(row) >= _FEWEST_IN_A_ROW]


def _follows(program: Program, earlier: int, later: int) -> bool:
    """Tell that a thread runs both, perhaps each under a test of bounds, and not just one."""
    graph, first = program.graph, program.block_at(earlier)
    above = graph.dominator.get(first)
    meeting = graph.meeting_point.get(above) if above else None
    starts = (first, meeting) if meeting and meeting.start > earlier else (first,)
    is_reached = any(graph.dominates(start, program.block_at(later)) for start in starts)
    return is_reached and not any(program.on_data.at(later) - program.on_data.at(earlier))


def _only_waits(program: Program, loop: Loop, loads: Sequence[MemoryAccess]) -> bool:
    """A loop that strides over the grid runs once or twice, and a search must see each value."""
    accesses = [place for place in program.accesses_in(loop) if place.access.space != "shared"]
    is_short = len(loop.indices) < _MOST_WORK * len(loads)
    if not is_short or loop in program.loops_having(Trait.ORDERS_MEMORY):
        return False
    if any(place.access.verb != "store" and place not in loads for place in accesses):
        return False
    tests = [test for block, _ in loop.exits for test, _ in program.values.branch_conditions(block)]
    if any(map(program.comes_from_memory, tests)):
        return False
    steps = [
        term
        for place in loads
        for term in program.polynomials.of(place.address)
        if program.polynomials.count_of(loop) in term
    ]
    names = {found.name for term in steps for v in term for found in program.semantics.history(v)}
    return bool(steps) and not any(name.startswith("NCTAID") for name in names)


def _observation(subject: Subject, places: Sequence[MemoryAccess]) -> Observation:
    program, name = subject.program, subject.buffers.names(places, "global memory")
    between = range(places[0].index, places[-1].index)
    loop = program.loop_at(places[0].index)
    has_stores = any(
        place.access.is_plain("store", "global", "generic")
        for index in (loop.indices if loop else between)
        for place in program.accesses_at.get(index, ())
    )
    advice = "Load several values into variables before using any of them."
    if has_stores:
        advice += (
            " A load cannot pass a store that may alias it: declare the pointers __restrict__."
        )
    if len(places) < _FEWEST_IN_A_ROW:
        message = f"Each iteration waits for its load of {name} at once"
        advice += " Unroll the loop, as with `#pragma unroll 4`."
    else:
        message = f"{len(places)} loads of {name} are waited for one by one"
    cause = f"A wait for all loads (s_waitcnt) comes straight after each of them. {_COST}"
    return Observation([place.index for place in places], message, cause, advice)


RULE = Rule("exposed-latency", check)
