"""The register file of some blocks of one launch, where each lane follows its own path.

Data from memory is made up: a load gives a number that looks random, and is the same for the same
address. What is computed from one is marked DATA. It can serve as an index, but decides no branch.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Value
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.samples import Samples
from tui.engine.interpreter.words import ACTIVE, DATA, Bits, UnmodelledError, Word, everywhere
from tui.engine.model.operation import Kind, Operand, Operation, is_predicate, is_uniform

INDEX_BITS, COMPUTED_BITS = 18, 8  # of a loaded number, and of one that cannot be followed
_STACK = 1 << 12  # where the words of the stack are numbered, among the registers
_ZERO, _TRUE = Word(everywhere(0)), Word(everywhere(True, bool))


class _Cell(NamedTuple):
    word: Word
    made_up: Bits | None = None  # the lanes that hold data, where only some do


def _scrambled(bits: Bits, width: int) -> Word:
    mixed = bits * np.uint32(0x9E3779B1)
    return Word((mixed ^ mixed >> 15) * np.uint32(0x85EBCA6B) >> 32 - width, DATA)


def floats_in_indices(program: Program) -> set[int]:
    """List the float instructions that make an integer from what no lane loads for itself."""
    found: set[int] = set()
    for index in (i for i, conversion in program.conversions.items() if conversion.to_integer):
        steps, pending = {index}, [index]
        while pending and len(steps) < 40:
            operation = program.operation(at := pending.pop())
            sources = program.values.inputs[at].values()
            if operation.accesses and any(map(program.lanes.varies, sources)):
                break
            if operation.unit in ("fma", "special", "other") or at == index:
                fresh = {i for value in sources for i in program.values.definitions(value)} - steps
                steps |= fresh
                pending += fresh
        else:
            found |= set() if pending else steps
    return found


class Registers:
    """Only the instructions in `needs` are to be run. The others write nothing that those read."""

    def __init__(self, program: Program, needs: Needs, samples: Samples) -> None:
        self._program, self._needs, self._samples = program, needs, samples
        self._cells: dict[int, _Cell] = {}
        self._by_value: dict[Value, Word] = {}
        self._names = program.isa.abi.launch_names
        self._pointers = {base for place in program.accesses for base in program.bases(place)}
        self.alive = self._running = samples.present
        for value, word in needs.at_entry(self.read).items():
            self._write(value.register, word)

    def read(self, operand: Operand | Value, position: int = 0) -> Word:
        if isinstance(operand, Value):
            return self._by_value.get(operand) or self._register(operand.register)
        if operand.kind is Kind.REGISTER or operand.kind is Kind.PREDICATE:
            if operand.register is None:
                return _ZERO if operand.kind is Kind.REGISTER else _TRUE
            return self._register(operand.register + position)
        if operand.kind is Kind.CONSTANT:
            place = self.base(operand)
            if place.unknowns or place.bits.size > 1:
                return _scrambled(place.bits, COMPUTED_BITS)
            name = operand.bank, operand.number + int(place.bits.item()) + 4 * position
            return self._samples.named(self._names.get(name, name))
        if operand.kind is Kind.INTEGER:
            return Word(everywhere(operand.number >> 32 * position & 0xFFFF_FFFF))
        if operand is ACTIVE:
            return Word(self._running)
        return self._samples.named(operand.name or f"({operand.text})")

    def _register(self, register: int) -> Word:
        if (cell := self._cells.get(register)) is None:
            return _TRUE if is_predicate(register) else _ZERO
        if cell.made_up is not None and (cell.made_up & self._running).any():
            return cell.word._replace(unknowns=cell.word.unknowns | DATA)
        return cell.word

    def base(self, operand: Operand) -> Word:
        """Give the lower word of an address, without its offset."""
        total = _ZERO
        for part in operand.parts:
            word = self._register(part.register)
            bits = word.bits * part.scale if part.scale > 1 else word.bits
            is_alone = total is _ZERO and part.scale == 1
            total = word if is_alone else Word(total.bits + bits, total.unknowns | word.unknowns)
        return total

    def test(self, predicate: Operand, active: Bits) -> Word | None:
        """Give a predicate with its sign, or None if it depends on data."""
        self._running = active
        word = self.read(predicate)
        if word.unknowns & DATA:
            return None
        return word._replace(bits=~word.bits) if predicate.negated else word

    def enter(self, operation: Operation, active: Bits) -> tuple[Bits, bool]:
        """Give the lanes that run an instruction, and whether that is sure."""
        test = self.test(operation.guard, active) if operation.guard else _TRUE
        is_everyone = test is None or test is _TRUE or test.bits.all()
        self._running = active if test is None or is_everyone else active & test.bits
        return self._running, test is not None

    def step(self, index: int, is_sure: bool) -> None:
        """Run the instruction that was entered."""
        operation, outputs = self._program.operation(index), self._program.values.outputs[index]
        if operation.is_plain("store", "local") and (slot := operation.stack_slot) is not None:
            for position in range(operation.accesses[0].size // 4):
                self._write(
                    _STACK + slot + 4 * position, self.read(operation.sources[-1], position)
                )
        elif not self._needs.values.isdisjoint(outputs):
            results: Sequence[Word | str | None]
            try:
                results = self._results(index, operation)
            except UnmodelledError:
                results = [None] * len(outputs)
            for value, result in zip(outputs, results, strict=False):
                word = result if isinstance(result, Word) else self._made_up(value)
                if not is_sure:
                    word = word._replace(unknowns=word.unknowns | DATA)
                self._write(value.register, word)
                self._by_value[value] = word

    def _made_up(self, value: Value) -> Word:
        if is_predicate(value.register):
            return _TRUE._replace(unknowns=DATA)
        threads = self._samples.named("TID.X").bits + (self._samples.named("TID.Y").bits << 10)
        seed = self._samples.named("CTAID.X").bits << 20 | np.uint32(value.index + 1) << 8
        varies = not is_uniform(value.register) and self._program.lanes.varies(value)
        return _scrambled(seed + threads if varies else seed, COMPUTED_BITS)

    def _results(self, index: int, operation: Operation) -> Sequence[Word | str | None]:
        if callable(meaning := self._needs.meanings.get(index)):
            return meaning(self.read)
        outputs = self._program.values.outputs[index]
        if operation.is_plain("load", "local") and (slot := operation.stack_slot) is not None:
            places = (_STACK + slot + 4 * word for word in range(len(outputs)))
            return [self._register(at) if at in self._cells else None for at in places]
        if not operation.is_plain("load", "global", "shared", "generic"):
            raise UnmodelledError
        access = operation.accesses[0]
        address = self.base(access.address).bits + np.uint32(access.address.number % 2**32)
        width = min(8 * access.size, INDEX_BITS)
        words = [_scrambled(address + 4 * at, width) for at in range(len(outputs))]
        return [
            None
            if is_predicate(value.register)
            else word._replace(bits=word.bits << 12)
            if value in self._pointers  # it is aligned
            else word
            for value, word in zip(outputs, words, strict=True)
        ]

    def _write(self, register: int, word: Word) -> None:
        lanes, old = self._running, self._cells.get(register)
        if old is None or lanes is self.alive:
            self._cells[register] = _Cell(word)
            return
        if register < _STACK and is_uniform(register):
            lanes = np.asarray(lanes.any(-1, keepdims=True))
        # What the other lanes hold seldom matters, and must not mark all that follows as data.
        made_up = (
            ~lanes
            if old.word.unknowns & DATA
            else None
            if old.made_up is None
            else old.made_up & ~lanes
        )
        if word.unknowns & DATA:
            made_up = lanes if made_up is None else made_up | lanes
        bits = np.where(lanes, word.bits, old.word.bits)
        self._cells[register] = _Cell(Word(bits, word.unknowns & ~DATA), made_up)

    def snapshot(self, registers: Sequence[int]) -> dict[int, Bits]:
        """Give those that have been written, with the stack."""
        wanted = (*registers, *(place for place in self._cells if place >= _STACK))
        cells = ((register, self._cells.get(register)) for register in wanted)
        return {register: cell.word.bits for register, cell in cells if cell}

    def advance(self, steps: Mapping[int, Bits], times: Bits) -> None:
        """Add to registers what so many iterations of a loop would."""
        for register, step in steps.items():
            cell, is_shared = self._cells[register], register < _STACK and is_uniform(register)
            own = times.max(-1, keepdims=True) if is_shared else times
            bits = cell.word.bits + step * own.astype(np.uint32)
            self._cells[register] = cell._replace(word=cell.word._replace(bits=bits))
