"""A running total that is stored in every iteration of its loop."""

from collections.abc import Hashable, Iterator

from tui.engine.dataflow.ancestry import Marks
from tui.engine.dataflow.conditions import Inherited
from tui.engine.dataflow.expressions import Node
from tui.engine.dataflow.flow import Loop
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Condition, Origin, Value
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Trait
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_FEWEST_UNROLLED = 4
_LOADED, _FLOAT, _FIRST_ADDRESS = 1, 2, 4  # marks. Each address that is loaded gets a further bit


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    stores = [
        place
        for place in program.accesses
        if place.access.is_plain("store", "global", "generic") and not place.access.is_volatile
    ]
    found: list[MemoryAccess] = []
    for loop, own in grouped(stores, lambda place: program.loop_at(place.index)).items():
        if loop and loop not in program.loops_having(Trait.ORDERS_MEMORY):
            found += filter(_Totals(program, loop).includes, own)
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


class _Totals:
    """Follows values inside one loop, marking the loads and the floats that they are made from."""

    def __init__(self, program: Program, loop: Loop) -> None:
        self._program, self._loop = program, loop
        self._address_bits: dict[Hashable, int] = {}
        self._made_from = Marks(program.semantics, self._mark, is_followed=self._is_inside)
        self._carried = Marks(program.semantics, self._carries_work, is_followed=self._is_inside)
        self._on_data = Inherited(program, self._is_test_on_data, below=loop.header)
        volatile = (place for place in program.accesses_in(loop) if place.access.is_volatile)
        self._volatile = set(map(self._bit_of, volatile))

    def includes(self, store: MemoryAccess) -> bool:
        program = self._program
        if program.polynomials.changes_in(store.address, self._loop):
            return False
        if self._made_from.of(store.address) & _LOADED:
            return False
        if any(self._on_data.at(store.index)):
            return False  # only some iterations store it, as in a search for the best
        if self._bit_of(store) in self._volatile:
            return False  # some GPUs mark only a volatile's loads
        value = _stored(program, store)
        return bool(self._made_from.of(value) & self._bit_of(store) or self._carried.of(value))

    def _is_inside(self, value: Value) -> bool:
        return self._program.polynomials.is_inside(value, self._loop)

    def _is_test_on_data(self, condition: Condition) -> set[bool]:
        return {self._is_inside(condition[0]) and self._program.comes_from_memory(condition[0])}

    def _bit_of(self, place: MemoryAccess) -> int:
        address = frozenset(self._program.polynomials.of(place.address).items())
        return self._address_bits.setdefault(address, _FIRST_ADDRESS << len(self._address_bits))

    def _mark(self, value: Value) -> int:
        if value.origin is not Origin.RESULT or not self._is_inside(value):
            return 0
        if places := self._program.accesses_at.get(value.index):
            return _LOADED | self._bit_of(places[0])
        return _FLOAT if self._program.operation(value.index).unit in ("fma", "fp64") else 0

    def _carries_work(self, value: Value) -> int:
        """A counter is carried by the loop too, but takes nothing from loads or floats."""
        is_carried = value.origin is Origin.MERGE and value.index == self._loop.header.start
        return int(is_carried and any(map(self._made_from.of, value.inputs)))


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
