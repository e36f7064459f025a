"""Running single instructions for every lane of the sample warps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice

import numpy as np

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import UNDEFINED, Value
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.samples import Samples
from tui.engine.interpreter.words import (
    ACTIVE,
    DATA,
    ON_DATA,
    UNSURE,
    Bits,
    Fact,
    Partly,
    UnmodelledError,
    WarpWideError,
    Word,
    agrees_within_warps,
    everywhere,
    picked,
)
from tui.engine.model.operation import Kind, Operand, Operation, is_predicate, is_uniform

UNSET = "it depends on a register that is never set"
_UNFOLLOWED = "the path to it is not followed"
_LONGEST_INDEX = 24  # values that it is computed from
_ZERO, _TRUE = Word(everywhere(0)), Word(everywhere(True, bool))


class Machine:
    def __init__(self, program: Program, needs: Needs, samples: Samples) -> None:
        self._program, self._needs, self._samples = program, needs, samples
        self._values = program.values
        self.facts: dict[Value, Fact] = {}
        self._stack: dict[int, Fact] = {}
        self.active = samples.present  # the lanes in the block that is being run
        self._shared_indices: dict[Value, bool] = {}
        self._shapes = program.isa.abi.launch_names
        self.facts.update(needs.at_entry(partial(self._read, 0)))

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Forget afterwards what is run inside."""
        facts, stack = dict(self.facts), dict(self._stack)
        yield
        self.facts, self._stack = facts, stack

    def fact(self, value: Value) -> Fact:
        return UNSET if value is UNDEFINED else self.facts.get(value, _UNFOLLOWED)

    def test(self, value: Value, truth: bool) -> Fact:
        fact = self.fact(value)
        return fact if truth or isinstance(fact, str) else fact._replace(bits=~fact.bits)

    def _register(self, index: int, register: int) -> Word:
        fact = self.fact(self._values.inputs[index].get(register, UNDEFINED))
        if fact is UNSET:  # the compiler reads bits that it does not care about
            return _TRUE if is_predicate(register) else _ZERO
        return self._known(index, fact) if isinstance(fact, str) else fact

    def _known(self, index: int, fact: Fact) -> Word:
        if isinstance(fact, Partly) and not (self._running(index)[:1] & ~fact.lanes).any():
            return fact.word
        if isinstance(fact, str):
            raise UnmodelledError(fact)
        return fact

    def _running(self, index: int) -> Bits:
        """The lanes that can be running the instruction."""
        guard = self._values.guard(index)
        test = self.test(*guard) if guard else ""
        return self.active if isinstance(test, str) else self.active & test.bits

    def _read(self, index: int, operand: Operand | Value, position: int) -> Word:
        if isinstance(operand, Value):
            return self._known(index, self.fact(operand))
        if operand.kind is Kind.REGISTER or operand.kind is Kind.PREDICATE:
            if operand.register is None:
                return _ZERO if operand.kind is Kind.REGISTER else _TRUE
            return self._register(index, operand.register + position)
        if operand.kind is Kind.CONSTANT:
            offset = operand.number
            if operand.parts:
                place = self.base(index, operand)
                if place.unknowns or place.bits.size > 1:
                    return self._loaded(place, index)
                offset += int(place.bits.item())
            name = operand.bank, offset + 4 * position
            return self._samples.named(self._shapes.get(name, name))
        if operand.kind is Kind.SPECIAL:
            return self._samples.named(operand.name)
        if operand is ACTIVE:
            return Word(self._running(index))
        return self._samples.named(f"({operand.text})")

    def base(self, index: int, operand: Operand) -> Word:
        """An address without its offset. Its lower word is all that sectors and banks rest on."""
        if operand.kind is Kind.OTHER:
            raise UnmodelledError("its address is written in a form that gpulens cannot read")
        total = _ZERO
        for part in operand.parts:
            word = self._register(index, part.register)
            word = word._replace(bits=word.bits * part.scale) if part.scale > 1 else word
            total = (
                word
                if total is _ZERO
                else Word(
                    total.bits + word.bits,
                    total.unknowns | word.unknowns,
                    total.spread | word.spread,
                )
            )
        return total

    def _loaded(self, address: Word, salt: int) -> Word:
        if not agrees_within_warps(address.bits):
            raise UnmodelledError(ON_DATA)
        return self._samples.unknown(DATA, salt)

    @cached_property
    def _pointers(self) -> set[Value]:
        return {base for place in self._program.accesses for base in self._program.bases(place)}

    def step(self, index: int) -> None:
        """Run any instruction but a call."""
        operation, outputs = self._program.operation(index), self._values.outputs[index]
        if operation.is_plain("store", "local"):
            self._spill(index, operation)
        elif not self._needs.values.isdisjoint(outputs):
            results: Sequence[Fact]
            try:
                results = self._results(index, operation)
            except UnmodelledError as error:
                results = [self._unknown(value, error) for value in outputs]
            self.facts.update(zip(outputs, results, strict=False))

    def _unknown(self, value: Value, error: UnmodelledError) -> Fact:
        """A number that all lanes agree on can be sampled, however it was made."""
        if is_predicate(value.register):
            return str(error)
        is_shared = is_uniform(value.register) or isinstance(error, WarpWideError)
        if not is_shared and value not in self._shared_indices:
            self._shared_indices[value] = self._is_shared_index(value)
        if is_shared or self._shared_indices[value]:
            return self._samples.unknown(DATA, value.index)
        return str(error)

    def _is_shared_index(self, value: Value) -> bool:
        """Tell whether it is a float of arguments and the warp's place, made an integer."""
        program = self._program
        conversion = program.operation(value.index).conversion
        if not (conversion and conversion.to_integer):
            return False
        # Following the long sums of loaded floats would cost much, and nearly never succeed.
        nearest = list(islice(program.semantics.history(value), _LONGEST_INDEX + 1))
        if len(nearest) > _LONGEST_INDEX:
            return False
        has_whole_rows = self._samples.block[0] % program.isa.lanes == 0
        return not (program.lanes if has_whole_rows else program.threads).varies(value)

    def _results(self, index: int, operation: Operation) -> Sequence[Fact]:
        outputs = self._values.outputs[index]
        meaning = self._needs.meanings.get(index, _UNFOLLOWED)
        if not isinstance(meaning, str):
            results = meaning(partial(self._read, index))
        elif operation.is_plain("load", "local") and (slot := operation.stack_slot) is not None:
            results = [self._stack.get(slot + 4 * at, ON_DATA) for at in range(len(outputs))]
        elif operation.accesses:
            access = operation.accesses[0]
            if access.verb != "load" or access.space == "local" or access.form == "matrix":
                raise UnmodelledError(ON_DATA)
            word = self._loaded(self.base(index, access.address), index)
            results = [ON_DATA if is_predicate(each.register) else word for each in outputs]
        else:
            raise UnmodelledError(meaning)
        if len(outputs) > 1 and isinstance(results[0], Word) and results[0].unknowns == DATA:
            # A pointer from memory is taken to be aligned, as one from the arguments is.
            pointer = self._samples.unknown(UNSURE, index)
            pairs = zip(outputs, results, strict=True)
            return [pointer if value in self._pointers else fact for value, fact in pairs]
        return results

    def settle_guard(self, index: int) -> None:
        """Lanes whose guard did not hold keep what they had."""
        guard = self._values.guard(index)
        for value in self._needs.guarded.get(index, ()) if guard else ():
            assert guard
            (new, old), test = map(self.fact, value.inputs), self.test(*guard)
            if old is UNSET:
                self.facts[value] = new
            elif isinstance(test, Word) and not test.unknowns and test.bits.size == 1:
                self.facts[value] = new if test.bits.item() else old
            elif isinstance(test, Word) and isinstance(new, Word) and isinstance(old, Word):
                self.facts[value] = picked(test, new, old)
            else:
                self.facts[value] = _partly(test, new, old)

    def _spill(self, index: int, operation: Operation) -> None:
        active = self.active
        slot, data = operation.stack_slot or 0, operation.sources[-1]
        guard = self._values.guard(index)
        test = self.test(*guard) if guard else _TRUE
        for position in range(operation.accesses[0].size // 4):
            old = self._stack.get(place := slot + 4 * position)
            try:
                new: Fact = self._read(index, data, position)
            except UnmodelledError as error:
                new = str(error)
            is_partial = guard is not None or active is not self._samples.present
            if old is not None and is_partial and isinstance(new, Word):
                if isinstance(old, Word) and isinstance(test, Word):
                    new = picked(test._replace(bits=np.logical_and(test.bits, active)), new, old)
                else:
                    new = ON_DATA
            self._stack[place] = new


def _partly(test: Fact, new: Fact, old: Fact) -> str:
    """The compiler often writes a register under one predicate and reads it under an equal one."""
    why = str(next(fact for fact in (new, old, test) if isinstance(fact, str)))
    if isinstance(test, Word) and not test.unknowns & DATA:
        if isinstance(new, Word) and isinstance(old, Partly):
            return Partly(why, picked(test, new, old.word), test.bits[:1] | old.lanes)
        if isinstance(new, Word):
            return Partly(why, new, test.bits[:1])
        if isinstance(old, Word):
            return Partly(why, old, ~test.bits[:1])
    return why
