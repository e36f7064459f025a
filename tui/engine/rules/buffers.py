"""The buffers that a kernel's arguments point to, and which of them it only reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from tui.engine.base.words import listed
from tui.engine.dataflow.arguments import Arguments
from tui.engine.dataflow.expressions import Node, Sum
from tui.engine.dataflow.parameters import Declared
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Value
from tui.engine.model.operation import Flow, Kind, Trait
from tui.engine.rules.captures import captured_names
from tui.engine.rules.places import Places


def _is_struct(parameter: Declared) -> bool:
    return parameter.is_pointer is False or parameter.place.size > 8


class Buffers:
    def __init__(self, program: Program, arguments: Arguments, places: Places) -> None:
        self._program, self._arguments, self._places = program, arguments, places
        self._parameters = arguments.parameters
        self._members: dict[int, dict[int, str]] = {}  # their names, by position and offset
        self._by_index: dict[tuple[int, str], frozenset[Value]] = {}
        self.declared = cache(self._declared)

    def is_argument(self, value: Value) -> bool:
        bank, offset = self._program.semantics.constants.get(value, (-1, 0))
        abi = self._program.isa.abi
        return bank == abi.parameter_bank and offset >= abi.first_parameter

    def _declared(self, value: Value) -> Declared | None:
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
        if (key := (place.index, place.access.space)) not in self._by_index:
            bases = self._program.bases(place)
            pointers = (base for base in bases if not self._is_number(base))
            self._by_index[key] = bases if len(bases) < 2 else frozenset(pointers)
        return self._by_index[key]

    def _is_number(self, value: Value) -> bool:
        declared = self.declared(value)
        return declared is not None and declared.is_pointer is False and declared.place.size <= 8

    def label(self, base: Value) -> str | None:
        declared = self.declared(base)
        if declared is None or not _is_struct(declared):
            return declared.label if declared else None
        name = self.member_name(base)
        return f"`{name}`" if name else f"a pointer in {declared.label}"

    def scalar_label(self, value: Value) -> str | None:
        """Name the argument, or the member of one, that this word is."""
        return self._arguments.label_at(self._offset(value)) if self.is_argument(value) else None

    def member_name(self, base: Value) -> str | None:
        """Name a pointer inside a struct or a lambda, as the code that indexes it does."""
        declared = self.declared(base)
        if declared is None or not _is_struct(declared):
            return None
        if declared.position not in self._members:
            pointers = defaultdict(list)
            for place in self._program.accesses:
                bases = self.of(place) if place.access.space in ("global", "generic") else ()
                for pointer in bases:
                    if self.declared(pointer) is declared:
                        pointers[self._offset(pointer)].append(place)
            names = captured_names(self._places, pointers, declared.is_lambda)
            self._members[declared.position] = names
        offset = self._offset(base)
        path = self._arguments.name_at(offset) if declared.name else None
        is_member = path is not None and path != declared.name
        return path if is_member else self._members[declared.position].get(offset)

    def _offset(self, base: Value) -> int:
        return self._program.semantics.constants[base][1]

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
