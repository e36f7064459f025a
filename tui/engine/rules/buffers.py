"""The buffers that a kernel's arguments point to, and which of them it only reads."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tui.engine.base.words import listed
from tui.engine.dataflow.expressions import Node, Sum
from tui.engine.dataflow.parameters import Declared
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Value
from tui.engine.model.operation import Flow, Kind, Trait


class Buffers:
    def __init__(self, program: Program, parameters: Sequence[Declared]) -> None:
        self._program = program
        self._parameters = parameters

    def is_argument(self, value: Value) -> bool:
        bank, offset = self._program.semantics.constants.get(value, (-1, 0))
        abi = self._program.isa.abi
        return bank == abi.parameter_bank and offset >= abi.first_parameter

    def declared(self, value: Value) -> Declared | None:
        """The parameter that holds this word."""
        if not self.is_argument(value):
            return None
        offset = self._program.semantics.constants[value][1]
        return next(
            (
                each
                for each in self._parameters
                if 0 <= offset - each.place.offset < each.place.size
            ),
            None,
        )

    def of(self, place: MemoryAccess) -> frozenset[Value]:
        """Find the buffer. Only its type tells a size_t offset from a second pointer."""
        bases = self._program.bases(place)
        return bases if len(bases) < 2 else frozenset(e for e in bases if not self._is_number(e))

    def _is_number(self, value: Value) -> bool:
        declared = self.declared(value)
        return declared is not None and declared.is_pointer is False and declared.place.size <= 8

    def label(self, base: Value) -> str | None:
        declared = self.declared(base)
        if declared is None:
            return None
        is_member = declared.is_pointer is False or declared.place.size > 8
        return f"a pointer in {declared.label}" if is_member else declared.label

    def _ordered(self, places: Iterable[MemoryAccess]) -> list[Value]:
        bases = {base for place in places for base in self.of(place)}
        return sorted(bases, key=lambda base: self._program.semantics.constants.get(base, ()))

    def parameters(self, places: Iterable[MemoryAccess]) -> list[Declared]:
        """List the parameters that the accesses go through, in the kernel's order."""
        found = filter(None, map(self.declared, self._ordered(places)))
        return list({parameter.position: parameter for parameter in found}.values())

    def names(self, places: Iterable[MemoryAccess], otherwise: str) -> str:
        labels = filter(None, map(self.label, self._ordered(places)))
        return listed(dict.fromkeys(labels)) or otherwise

    @cached_property
    def read_only_loads(self) -> list[MemoryAccess]:
        """Plain global loads through arguments that nothing here writes through."""
        program = self._program
        loads = [
            place
            for place in program.accesses
            if place.access.is_plain("load", "global")
            and not place.access.is_volatile
            and not program.is_library(place.index)
        ]
        return [
            place
            for place in loads
            if (bases := self.of(place))
            and all(map(self.is_argument, bases))
            and not bases & self._written
        ]

    @cached_property
    def _written(self) -> set[Value]:
        program = self._program
        written: set[Value] = set()
        for place in program.accesses:
            if place.access.verb != "load" and place.access.space in ("global", "generic"):
                written |= self.of(place) or set(program.semantics.history(place.address, False))
        for node in self._given_away():
            written |= program.pointers.of(node)
        return written

    def _given_away(self) -> Iterator[Node]:
        """Values that go where they cannot be followed, so that anything may write through them."""
        program = self._program
        for index, instruction in enumerate(program.instructions):
            operation = instruction.operation
            leaves_listing = operation.flow is Flow.CALL and not program.graph.callee(index)
            if leaves_listing or Trait.BULK_WRITE in operation.traits:
                yield Sum(tuple(program.values.inputs[index].values()))
            elif operation.accesses and operation.accesses[0].verb != "load":
                data = operation.sources[-1]
                is_pair = data.kind is Kind.REGISTER and operation.accesses[0].size >= 8
                if is_pair and not instruction.is_spill and not self._stores_floats(index):
                    words = range(0, operation.accesses[0].size // 4, 2)
                    yield Sum(tuple(program.semantics.word(index, data, word) for word in words))

    def _stores_floats(self, index: int) -> bool:
        units = self._program.mix(self._program.feeders(index))
        return bool(units["fma"] or units["fp64"])
