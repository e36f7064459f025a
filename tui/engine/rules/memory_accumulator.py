"""A running total that is stored in every iteration of its loop."""

from collections.abc import Hashable, Iterator

from tui.engine.dataflow.conditions import conditions_at
from tui.engine.dataflow.expressions import Node
from tui.engine.dataflow.flow import Loop
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Origin
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Trait
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_FEWEST_UNROLLED = 4


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    stores = [
        place
        for place in program.accesses
        if place.access.is_plain("store", "global", "generic") and not place.access.is_volatile
    ]
    found = [
        e for e in stores if (loop := program.loop_at(e.index)) and _is_total(program, e, loop)
    ]
    for block in grouped(stores, lambda place: program.block_at(place.index)).values():
        if len(block) >= _FEWEST_UNROLLED and not program.loop_at(block[0].index):
            found += _unrolled(subject, block)
    for line in subject.by_line(found, lambda place: place.index):
        targets = (
            e for e in source_text.subscripts(subject.source_text(line[0].index)) if e.is_written
        )
        name = next((f"`{each}`" for each in targets), subject.buffers.names(line, "A total"))
        yield Observation(
            [place.index for place in line],
            f"{name} is stored in every loop iteration",
            "The address is loop-invariant, but the compiler must assume that another pointer "
            "aliases it, so it cannot keep the total in a register.",
            "Accumulate in a local variable, and store it once after the loop.",
        )


def _stored(program: Program, place: MemoryAccess) -> Node:
    return program.semantics.word(place.index, place.operation.sources[-1])


def _is_total(program: Program, place: MemoryAccess, loop: Loop) -> bool:
    def is_inside(index: int) -> bool:
        return program.block_at(index) in loop.blocks

    if program.polynomials.changes_in(place.address, loop) or any(
        is_inside(each) and program.operation(each).accesses
        for each in program.producers(place.address)
    ):
        return False
    if any(map(is_inside, program.having(Trait.ORDERS_MEMORY))):
        return False
    tests = (test for test, _ in conditions_at(program, place.index))
    if any(is_inside(each.index) and program.comes_from_memory(each) for each in tests):
        return False  # only some iterations store it, as in a search for the best
    history = list(program.semantics.history(_stored(program, place), through_loads=False))
    made = {
        each.index for each in history if each.origin is Origin.RESULT and is_inside(each.index)
    }
    loads = [each for each in program.accesses if each.index in made]
    address = program.polynomials.of(place.address)
    if any(program.polynomials.of(each.address) == address for each in loads):
        return True
    # A counter is carried by the loop too, but takes nothing from what is stored.
    return any(
        each.origin is Origin.MERGE
        and each.index == loop.header.start
        and any(
            program.operation(index).unit in ("fma", "fp64") or any(e.index == index for e in loads)
            for again in each.inputs
            if is_inside(again.index)
            for index in program.producers(again)
            if is_inside(index)
        )
        for each in history
    )


def _unrolled(subject: Subject, stores: list[MemoryAccess]) -> Iterator[MemoryAccess]:
    program = subject.program

    def target(place: MemoryAccess) -> Hashable:
        address = frozenset(program.polynomials.of(place.address).items())
        return address, program.values.guard(place.index)

    for same in grouped(stores, target).values():
        if len(same) < _FEWEST_UNROLLED:
            continue
        between = range(same[0].index, same[-1].index)
        is_told = any(index in between for index in program.having(Trait.ORDERS_MEMORY))
        is_one_line = len({subject.location(each.index) for each in same}) == 1
        if is_one_line and not is_told:
            yield from same


RULE = Rule("memory-accumulator", check, cure=Cure.REMOVED)
