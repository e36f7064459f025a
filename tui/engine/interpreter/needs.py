"""The part of a kernel that its addresses and branches rest on, which is all that is run."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from tui.engine.dataflow.flow import Block, Loop
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import UNDEFINED, Origin, Value
from tui.engine.interpreter.amdgcn import meanings as amdgcn
from tui.engine.interpreter.sass import meanings as sass
from tui.engine.interpreter.words import Meaning, Read, Word
from tui.engine.model.operation import Flow


class Needs:
    def __init__(
        self,
        program: Program,
        accesses: Iterable[int],
        more: Iterable[Value] = (),
        floats: Container[int] = (),
    ) -> None:
        """`accesses` are the instructions whose addresses are wanted, and `more` other values.

        `floats` are run although they read floats that are not made from integers.
        """
        self._floats = floats
        self._program = program
        self.accesses = set(accesses)
        self.values: set[Value] = set()
        self.merges: dict[Block, list[Value]] = defaultdict(list)
        self.guarded: dict[int, list[Value]] = defaultdict(list)
        self.meanings: dict[int, Meaning | str] = {}
        self._changes: dict[tuple[Value, Loop], bool] = {}
        self._run = set(self.accesses)
        self._stores = self._stack_stores()
        graph, values = program.graph, program.values
        pending = [each for index in self.accesses for each in self._of_address(index)]
        pending += [each for block in graph.order for each, _ in values.branch_conditions(block)]
        pending += more
        entered = {program.block_at(index).routine for index in self.accesses}
        for index in reversed(program.liveness.calls):  # callers come before what they call
            if (callee := graph.callee(index)) and callee.routine in entered:
                entered.add(program.block_at(index).routine)
                self._run.add(index)
        while pending:
            if (value := pending.pop()) not in self.values:
                self.values.add(value)
                pending += self._sources(value)
        self.steps: dict[Block, list[int]] = defaultdict(list)
        for index in sorted(self._run):
            self.steps[program.block_at(index)].append(index)

    def at_entry(self, read: Read) -> dict[Value, Word]:
        """Work out the registers that the kernel starts with, where they are needed."""
        entry, lanes = self._program.values.entry, self._program.isa.lanes
        return {v: amdgcn.entry_word(entry[v], read, lanes) for v in entry if v in self.values}

    def changes_in(self, value: Value, loop: Loop) -> bool:
        if (value, loop) not in self._changes:
            self._changes[value, loop] = self._program.polynomials.changes_in(value, loop)
        return self._changes[value, loop]

    def _stack_stores(self) -> dict[int, list[int]]:
        """Find the stores to each word. Beside an indexed store, only marked spills are sure."""
        program, found = self._program, defaultdict[int, list[int]](list)
        stores = [
            index
            for index, instruction in enumerate(program.instructions)
            if instruction.operation.is_plain("store", "local")
        ]
        is_plain = all(program.operation(index).stack_slot is not None for index in stores)
        for index in stores:
            slot, operation = program.operation(index).stack_slot, program.operation(index)
            is_trusted = is_plain or program.instructions[index].is_spill
            if slot is not None and is_trusted and not program.block_at(index).routine:
                for word in range(operation.accesses[0].size // 4):
                    found[slot + 4 * word].append(index)
        return found

    def _of_address(self, index: int) -> Iterator[Value]:
        inputs, operation = self._program.values.inputs[index], self._program.operation(index)
        if guard := self._program.values.guard(index):
            yield guard[0]
        for access in operation.addressed:
            yield from (inputs.get(part.register, UNDEFINED) for part in access.address.parts)

    def _sources(self, value: Value) -> Iterable[Value]:
        program, index = self._program, value.index
        if value.origin is Origin.MERGE:
            self.merges[program.block_at(index)].append(value)
            return value.inputs
        if value.origin is Origin.GUARDED:
            self._run.add(index)
            self.guarded[index].append(value)
            guard = program.values.guard(index)
            return [*value.inputs, *(guard[:1] if guard else ())]
        if value.origin is not Origin.RESULT:
            return ()
        self._run.add(index)
        operation = program.operation(index)
        if operation.flow is Flow.CALL:
            callee = program.graph.callee(index)
            ends = program.values.at_returns.get(callee.routine, {}).values() if callee else ()
            return [each[value.register] for each in ends if value.register in each]
        if operation.is_plain("load", "local") and (slot := operation.stack_slot) is not None:
            stores = self._stores.get(slot + 4 * (value.register - operation.writes[0]), [])
            self._run.update(stores)
            return [each for at in stores for each in program.values.inputs[at].values()]
        if operation.accesses:
            return self._of_address(index)
        if index not in self.meanings:
            self.meanings[index] = (
                sass.meaning_of(program, index, index in self._floats)
                if program.isa.name == "sass"
                else amdgcn.meaning_of(program, index, self.values)
            )
        return (
            () if isinstance(self.meanings[index], str) else program.values.inputs[index].values()
        )
