"""One kernel's code with every analysis of it, each made when first asked for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from tui.engine.dataflow import variation
from tui.engine.dataflow.amdgcn.idioms import AmdgcnIdioms
from tui.engine.dataflow.ancestry import Ingredient, Marks, ingredients_of
from tui.engine.dataflow.conditions import Crowd, Inherited, crowds_of
from tui.engine.dataflow.expressions import Node
from tui.engine.dataflow.flow import Block, FlowGraph, Loop
from tui.engine.dataflow.idioms import Idioms
from tui.engine.dataflow.liveness import Liveness
from tui.engine.dataflow.pointers import Pointers
from tui.engine.dataflow.polynomials import Polynomials
from tui.engine.dataflow.sass.idioms import SassIdioms
from tui.engine.dataflow.semantics import Semantics
from tui.engine.dataflow.values import Origin, Value, Values
from tui.engine.dataflow.variation import Variation
from tui.engine.isa.sass.abi import arch_of_same_layout
from tui.engine.isa.sets import instruction_set
from tui.engine.model import Dim3, Listing
from tui.engine.model.operation import Access, Conversion, Operation, Trait

_IDIOMS: Mapping[str, type[Idioms]] = {"sass": SassIdioms, "amdgcn": AmdgcnIdioms}
_NEAREST_VALUES = 32


@dataclass(frozen=True, eq=False)
class MemoryAccess:
    """An access at one place in the program."""

    index: int
    operation: Operation
    access: Access
    address: Node
    registers: tuple[Value | None, ...]  # of its address, which unrolled copies mostly share

    @property
    def is_swap(self) -> bool:
        """An atomic of the kinds that locks and retry loops are made of."""
        return self.access.update is not None


class Program:
    def __init__(
        self, listing: Listing, arch: str | None, block: Dim3 | None = None, vendor: str = "nvidia"
    ) -> None:
        self.listing = listing
        self.arch = arch
        self._vendor, convention = vendor, listing.convention
        known = arch or (arch_of_same_layout(listing) if vendor == "nvidia" else None)
        self.isa = instruction_set(vendor, known, convention.lanes if convention else None)
        self.instructions = self.isa.in_context(listing)
        self.entry = convention.entry if convention else {}
        self.block = block
        self._variations: dict[frozenset[tuple[str, int]], Variation] = {}
        self._loops_by_trait: dict[Trait, set[Loop]] = {}
        self._bases: dict[tuple[Value | None, ...], frozenset[Value]] = {}

    def for_block(self, block: Dim3) -> "Program":
        """Give the same code for another block, with the analyses that do not depend on one."""
        other = Program(self.listing, self.arch, block, self._vendor)
        other.graph, other.liveness = self.graph, self.liveness
        other.values, other.idioms, other.semantics = self.values, self.idioms, self.semantics
        return other

    def operation(self, index: int) -> Operation:
        return self.instructions[index].operation

    def having(self, trait: Trait) -> list[int]:
        return self._by_trait.get(trait, [])

    @cached_property
    def _by_trait(self) -> dict[Trait, list[int]]:
        found = defaultdict(list)
        for index, instruction in enumerate(self.instructions):
            for trait in instruction.operation.traits:
                found[trait].append(index)
        return found

    @cached_property
    def specials(self) -> dict[int, set[str]]:
        """The special registers that each instruction reads. The first has those it starts with."""
        found = {0: self.idioms.specials_given()} if self.entry else {}
        for index in self.having(Trait.READS_SPECIAL):
            found[index] = {source.name for source in self.operation(index).sources}
        return found

    @cached_property
    def lookups(self) -> list[int]:
        loads = self.having(Trait.LOADS_CONSTANT)
        return [index for index in loads if self.operation(index).table_lookup]

    @cached_property
    def conversions(self) -> dict[int, Conversion]:
        return {
            index: conversion
            for index, instruction in enumerate(self.instructions)
            if (conversion := instruction.operation.conversion)
        }

    @cached_property
    def idioms(self) -> Idioms:
        return _IDIOMS.get(self.isa.name, Idioms)(self)

    @cached_property
    def index_of(self) -> dict[int, int]:
        return {instruction.offset: index for index, instruction in enumerate(self.instructions)}

    def indices_of(self, offsets: Iterable[int]) -> list[int]:
        return [self.index_of[each] for each in offsets if each in self.index_of]

    @cached_property
    def graph(self) -> FlowGraph:
        return FlowGraph(self.instructions)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.graph, self.isa.abi)

    @cached_property
    def values(self) -> Values:
        return Values(self.graph, self.liveness, self.entry)

    @cached_property
    def semantics(self) -> Semantics:
        return Semantics(self.graph, self.values, self.isa, self.idioms)

    @cached_property
    def lanes(self) -> Variation:
        """What differs between the lanes of one warp."""
        axis = variation.lanes_axis(self.block, self.isa.lanes)
        return Variation(self.semantics, axis, self.block, within_warp=True)

    @cached_property
    def threads(self) -> Variation:
        """What differs between any threads of one block."""
        return self.along(variation.THREADS)

    def along(self, axis: Mapping[str, int]) -> Variation:
        key = frozenset(axis.items())
        if key not in self._variations:
            self._variations[key] = Variation(self.semantics, axis, self.block)
        return self._variations[key]

    @cached_property
    def crowds(self) -> Inherited[Crowd]:
        return Inherited(self, partial(crowds_of, self))

    @cached_property
    def on_data(self) -> Inherited[bool]:
        """Whether each test that leads to an instruction is of loaded data."""
        return Inherited(self, lambda condition: {self.comes_from_memory(condition[0])})

    @cached_property
    def pointers(self) -> Pointers:
        return Pointers(self.semantics)

    @cached_property
    def polynomials(self) -> Polynomials:
        return Polynomials(self.graph, self.semantics, self.threads)

    @cached_property
    def accesses(self) -> list[MemoryAccess]:
        """Every access that can run, in program order."""
        return [
            self._place(index, each.operation, access)
            for index, each in enumerate(self.instructions)
            for access in each.operation.accesses
            if self.graph.block_of[index] in self.graph.dominator
        ]

    def accesses_in(self, loop: Loop) -> list[MemoryAccess]:
        return [place for index in loop.indices for place in self.accesses_at.get(index, ())]

    @cached_property
    def accesses_at(self) -> Mapping[int, list[MemoryAccess]]:
        found = defaultdict(list)
        for place in self.accesses:
            found[place.index].append(place)
        return dict(found)

    def _place(self, index: int, operation: Operation, access: Access) -> MemoryAccess:
        inputs, parts = self.values.inputs[index], access.address.parts
        registers = [inputs.get(e.register + word) for e in parts for word in range(e.width)]
        address = self.semantics.address(index, access.address)
        return MemoryAccess(index, operation, access, address, tuple(registers))

    def bases(self, place: MemoryAccess) -> frozenset[Value]:
        if place.registers not in self._bases:
            self._bases[place.registers] = self.pointers.bases(place.index, place.access.address)
        return self._bases[place.registers]

    def resolve(self, node: Node) -> Node:
        """The node's meaning, looking through copies."""
        while isinstance(node, Value) and (meaning := self.semantics.meaning(node)) is not node:
            node = meaning
        return node

    def producers(self, node: Node) -> Iterator[int]:
        """The instructions that the node is computed by, back to the loads that feed them."""
        history = self.semantics.history(node, through_loads=False)
        return (value.index for value in history if value.origin is Origin.RESULT)

    def ingredients(self, node: Node) -> Ingredient:
        return Ingredient(self._ingredients.of(node))

    @cached_property
    def _ingredients(self) -> Marks:
        def mark(value: Value) -> int:
            is_result = value.origin is Origin.RESULT
            return ingredients_of(self.operation(value.index)) if is_result else 0

        return Marks(self.semantics, mark)

    def comes_from_floats(self, node: Node) -> bool:
        """The nearest values mostly settle it, and following all of a float's history is slow."""
        near = islice(self.semantics.history(node, through_loads=False), _NEAREST_VALUES)
        results = (value.index for value in near if value.origin is Origin.RESULT)
        if any(ingredients_of(self.operation(index)) & Ingredient.FLOATS for index in results):
            return True
        return Ingredient.FLOATS in self.ingredients(node)

    def comes_from_memory(self, node: Node) -> bool:
        return bool(self.ingredients(node) & Ingredient.MEMORY)

    def loops_having(self, trait: Trait) -> set[Loop]:
        if trait not in self._loops_by_trait:
            found = self._loops_by_trait[trait] = set()
            for loop in map(self.loop_at, self.having(trait)):
                while loop and loop not in found:
                    found.add(loop)
                    loop = loop.parent
        return self._loops_by_trait[trait]

    def has_barrier(self, loop: Loop) -> bool:
        return loop in self.loops_having(Trait.BARRIER)

    def feeders(self, index: int) -> list[int]:
        """The instructions that can have written this one's operands."""
        guard = self.values.guard(index)
        inputs = [e for e in self.values.inputs[index].values() if not guard or e is not guard[0]]
        return [found for value in inputs for found in self.values.definitions(value)]

    def block_at(self, index: int) -> Block:
        return self.graph.block_of[index]

    def loop_at(self, index: int) -> Loop | None:
        return self.graph.block_of[index].loop

    def depth_at(self, index: int) -> int:
        """Counting the loops around the calls that lead here."""
        block = self.graph.block_of[index]
        return (block.loop.depth if block.loop else 0) + self._call_depths.get(block.routine, 0)

    @cached_property
    def _call_depths(self) -> dict[str, int]:
        depths: dict[str, int] = {}
        for index in self.liveness.calls:  # callers are listed before what they call
            block, callee = self.block_at(index), self.graph.callee(index)
            if callee and callee.start > index:
                depth = (block.loop.depth if block.loop else 0) + depths.get(block.routine, 0)
                depths[callee.routine] = max(depth, depths.get(callee.routine, 0))
        return depths

    def is_library(self, index: int) -> bool:
        """Whether the instruction is in a routine that the compiler supplies, such as division."""
        name = self.block_at(index).routine.rpartition("$")[2]
        return name.startswith(self.isa.abi.library_prefixes)

    def mix(self, indices: Iterable[int]) -> Counter[str]:
        return Counter(self.operation(index).unit for index in indices)
