"""What an instruction does where it stands, which its text does not tell.

A load through the kernarg pointer reads an argument, and a buffer access through the scratch
descriptor is to private memory. Between a change of EXEC and a branch on it, EXEC is a guard.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tui.engine.isa.amdgcn.convention import (
    ARGUMENTS,
    PACKET,
    PACKET_WORDS,
    SCRATCH,
    argument_at,
    special,
)
from tui.engine.isa.amdgcn.decode import DUAL, changed, halves_of, is_vector
from tui.engine.isa.amdgcn.operands import EXEC, EXEC_MASK, SPILL_LANES, TRUE
from tui.engine.model import Instruction, Listing
from tui.engine.model.operation import SCALAR, Flow, Kind, Memory, Operand, Operation, Trait

_MOST_PASSES = 8
_OWN_FRAME = 1 << 20  # where the slots of a called function are numbered, apart from the kernel's
_FRAME_POINTERS = (SCALAR + 32, SCALAR + 33)
_ADDITIONS = ("s_add_u32", "s_add_i32", "s_add_co_u32", "s_add_co_i32", "s_add_nc_u64")


class _Known(NamedTuple):
    """A register holds this much past an address. With no address, it is a plain number."""

    base: str
    offset: int = 0


_State = dict[int, _Known]
# EXEC itself is in a state wherever every lane that came this way is active.
_ALL_ACTIVE, _SOME_LANES = _Known("", -1), _Known("lanes saved while some were off")


def in_context(listing: Listing, memory: Memory) -> tuple[Instruction, ...]:
    if listing.convention is None:
        return listing.instructions
    return _Reading(listing, memory).settled()


class _Reading:
    def __init__(self, listing: Listing, memory: Memory) -> None:
        assert listing.convention
        self._instructions, self._memory = listing.instructions, memory
        self._hidden = listing.convention.hidden
        self._entry: _State = {EXEC: _ALL_ACTIVE} | {
            register: _Known(operand.name)
            for register, operand in listing.convention.entry.items()
            if operand.name in (ARGUMENTS, PACKET, SCRATCH)
        }
        self._at: dict[str, _State] = {}  # by label, what all branches there agree on
        self._passed: set[str] = set()
        self._is_stale = self._is_indexing = False
        written = (
            (operation.results[0].register, operation.sources[1].text)
            for instruction in listing.instructions
            if (operation := instruction.operation).opcode == "v_writelane_b32"
            and len(operation.sources) == 3
            and operation.sources[1].kind is Kind.INTEGER
        )
        self._lanes = {lane: n for n, lane in enumerate(dict.fromkeys(written), SPILL_LANES)}

    def settled(self) -> tuple[Instruction, ...]:
        """Read it again until no branch back to a loop's head takes away what was known there."""
        for _ in range(_MOST_PASSES):
            self._passed, self._is_stale = set(), False
            operations = self._pass()
            if not self._is_stale:
                break
        return tuple(
            old
            if new is old.operation
            else Instruction(
                old.offset,
                new,
                old.locations,
                old.labels,
                old.is_spill,
                None,
                old.has_borrowed_line,
            )
            for old, new in zip(self._instructions, operations, strict=True)
        )

    def _pass(self) -> list[Operation]:
        state: _State | None = dict(self._entry)
        operations = []
        for instruction in self._instructions:
            for label in instruction.labels:
                state = self._arriving(label, state)
            if state is None:  # only a later branch leads here, or nothing does
                operations.append(instruction.operation)
                continue
            operation = self._step(instruction.operation, state)
            operations.append(operation)
            if operation.flow is Flow.BRANCH:
                self._branch(operation, state)
            if operation.flow not in (Flow.NEXT, Flow.CALL) and not operation.conditional:
                state = None
        return operations

    def _arriving(self, label: str, state: _State | None) -> _State | None:
        if not label.startswith(".L"):
            frame = dict.fromkeys(_FRAME_POINTERS, _Known("", _OWN_FRAME))
            descriptor = dict.fromkeys(range(SCALAR, SCALAR + 4), _Known(SCRATCH))
            return {EXEC: _ALL_ACTIVE, **frame, **(descriptor if SCALAR + 3 in self._entry else {})}
        if state is not None:
            self._meet(label, state)
        self._passed.add(label)
        return dict(self._at[label]) if label in self._at else None

    def _meet(self, label: str, state: _State) -> None:
        old = self._at.get(label)
        new = dict(state if old is None else old.items() & state.items())
        if old is None or len(new) < len(old):
            self._at[label] = new
            self._is_stale |= label in self._passed

    def _branch(self, operation: Operation, state: _State) -> None:
        test = operation.sources[-1] if operation.sources else TRUE
        is_on_exec = test.register == EXEC
        for label in operation.targets:
            is_active = is_on_exec and not test.negated
            self._meet(label, {**state, EXEC: _ALL_ACTIVE} if is_active else state)
        if is_on_exec and test.negated:
            state[EXEC] = _ALL_ACTIVE

    def _step(self, operation: Operation, state: _State) -> Operation:
        name, is_whole = operation.opcode, EXEC in state
        if operation.accesses:
            operation = self._placed(operation, state)
        elif name in ("v_writelane_b32", "v_readlane_b32"):
            operation = self._spilled(operation)
        elif name.startswith("s_set_gpr_idx_o"):
            self._is_indexing = name.endswith("on")
        elif self._is_indexing and is_vector(operation):
            operation = _indexed(operation)
        learnt = self._learnt(operation, state)
        if EXEC in operation.writes:
            operation = _of_exec(operation, state, learnt)
        elif is_whole and EXEC in operation.reads:
            operation = _with_all_active(operation)
        elif not is_whole and is_vector(operation):
            operation = _guarded(operation)
        for register in operation.writes:
            if register in state and not (
                register in _FRAME_POINTERS and state[register].offset == _OWN_FRAME
            ):
                del state[register]
        if operation.flow is Flow.CALL:  # the registers that a function need not keep
            for register in [known for known in state if known < EXEC or 4 <= known - SCALAR < 30]:
                del state[register]
        if learnt and not operation.guard:
            state.update(learnt)
        return operation

    def _learnt(self, operation: Operation, state: _State) -> _State:
        name, sources = operation.opcode, operation.sources
        if name == "v_dual" and DUAL in operation.text:
            first, second = halves_of(operation.text, self._memory)
            return self._learnt(first, state) | self._learnt(second, state)
        if not (sources and operation.writes):
            return {}
        result, target = operation.results[0], operation.writes[0]
        if Trait.MOVE in operation.traits and sources[0].register == EXEC:
            return {target: _ALL_ACTIVE if EXEC in state else _SOME_LANES}
        if Trait.MOVE in operation.traits and "pk_" not in name and "_dpp" not in operation.text:
            words = ((at, _word(sources[0], state, at)) for at in range(result.width))
            return {target + at: word for at, word in words if word and target != EXEC}
        if name in _ADDITIONS and len(sources) == 2:
            one, other = (_word(source, state) for source in sources)
            if one and other and not (one.base and other.base):
                return {target: _Known(one.base or other.base, one.offset + other.offset)}
        elif name == "s_cselect_b32" and sources[0].number + 6 == sources[1].number in (18, 20, 22):
            return {target: _Known("", sources[0].number)}  # the group's size, or the last one's
        elif name.startswith("s_xor_b") and _SOME_LANES in (_word(s, state) for s in sources):
            return {} if target == EXEC else {target: _SOME_LANES}  # the lanes of the `else`
        return {}

    def _spilled(self, operation: Operation) -> Operation:
        if len(operation.sources) < 2 or not operation.results:
            return operation
        is_write = operation.opcode == "v_writelane_b32"
        vector = operation.results[0] if is_write else operation.sources[0]
        lane = self._lanes.get((vector.register, operation.sources[1].text))
        return operation if lane is None else _as_lane_move(operation, lane)

    def _placed(self, operation: Operation, state: _State) -> Operation:
        access = operation.accesses[0]
        address, descriptor = access.address, operation.sources[1:2]
        is_scratch = operation.opcode.startswith("buffer_") and any(
            _word(operand, state, 3) == _Known(SCRATCH) for operand in descriptor
        )
        parts = [part for part in address.parts if not (is_scratch and part.width == 2)]
        known = [state.get(part.register) for part in parts]
        if is_scratch or access.space == "local":
            slot: int | None = address.number
            for part, word in zip(parts, known, strict=True):
                if word is None or word.base or slot is None:
                    slot = None
                else:  # in a buffer, a scalar offset counts the bytes of all lanes
                    is_of_wave = is_scratch and part.register >= SCALAR and word.offset < _OWN_FRAME
                    slot += word.offset // (self._memory.lanes if is_of_wave else 1)
            return _in_scratch(operation, replace(address, parts=tuple(parts)), slot)
        words = list(filter(None, known))
        bases = [word.base for word in words if word.base]
        if access.verb != "load" or len(words) < len(known) or bases not in ([ARGUMENTS], [PACKET]):
            return operation
        start = address.number + sum(word.offset for word in words)
        names = self._hidden if bases == [ARGUMENTS] else PACKET_WORDS
        places = range(start - start % 4, start + access.size, 4)
        sources = [
            special(names.get(at, f"({bases[0]} + {at})"))
            if at in names or bases == [PACKET]
            else argument_at(at)
            for at in places
        ]
        return _as_constant_load(operation, sources, start % 4, access.size)


def _word(operand: Operand, state: _State, position: int = 0) -> _Known | None:
    if operand.kind is Kind.INTEGER:
        return None if position else _Known("", operand.number)
    if operand.kind is not Kind.REGISTER or operand.register is None:
        return None
    return state.get(operand.register + position)


def _of_exec(operation: Operation, state: _State, learnt: _State) -> Operation:
    """Read a change of EXEC, and add to `learnt` what then holds."""
    name, is_whole = operation.opcode, EXEC in state
    masks = [_word(source, state) for source in operation.sources if source is not EXEC_MASK]
    saves = "saveexec" in name and operation.writes[0] != EXEC
    is_else = saves and name.startswith(("s_or_", "s_andn2_")) and masks != [_ALL_ACTIVE]
    if saves and (_SOME_LANES in masks if is_else else not is_whole):
        learnt[operation.writes[0]] = _SOME_LANES
    elif saves and not is_else:
        learnt[operation.writes[0]] = _ALL_ACTIVE
    # Lanes are only ever switched back on at the end of a region, and then all of them are.
    restores = name.startswith(("s_or_", "s_mov_")) and _SOME_LANES not in masks
    if name.startswith("s_mov_") and masks != [_ALL_ACTIVE]:
        restores = False
    if restores:
        learnt[EXEC] = _ALL_ACTIVE
        return _restoring(operation, is_whole)
    return _with_all_active(operation) if is_whole else operation


@lru_cache(maxsize=1 << 12)
def _restoring(operation: Operation, was_whole: bool) -> Operation:
    sources = (TRUE, TRUE if was_whole else EXEC_MASK)
    return changed(operation, sources=sources if "saveexec" in operation.opcode else (TRUE, TRUE))


@lru_cache(maxsize=1 << 12)
def _with_all_active(operation: Operation) -> Operation:
    if operation.flow is Flow.BRANCH:  # the compiler leaves these where it knows the outcome
        if operation.sources[-1].negated:
            return changed(operation, sources=(), flow=Flow.NEXT, conditional=False, targets=())
        return changed(operation, sources=operation.sources[:-1], conditional=False)
    sources = tuple(TRUE if source is EXEC_MASK else source for source in operation.sources)
    return changed(operation, sources=sources)


@lru_cache(maxsize=1 << 14)
def _guarded(operation: Operation) -> Operation:
    if operation.opcode.startswith("v_cmp"):  # which gives a lane that is off 0
        return changed(operation, sources=(*operation.sources, EXEC_MASK))
    return changed(operation, guard=EXEC_MASK)


@lru_cache(maxsize=1 << 10)
def _indexed(operation: Operation) -> Operation:
    """Its registers are only where an array starts, so nothing can be said of its result."""
    sources = (*operation.sources, *operation.results)
    return changed(operation, opcode="v_movrel_b32", sources=sources, traits=frozenset())


@lru_cache(maxsize=1 << 12)
def _as_lane_move(operation: Operation, lane: int) -> Operation:
    place = (Operand(Kind.REGISTER, "", lane),)
    is_write = operation.opcode == "v_writelane_b32"
    return changed(
        operation,
        opcode="s_mov_b32",
        results=place if is_write else operation.results,
        sources=operation.sources[:1] if is_write else place,
        traits=frozenset((Trait.MOVE,)),
    )


@lru_cache(maxsize=1 << 12)
def _in_scratch(operation: Operation, address: Operand, slot: int | None) -> Operation:
    access = replace(operation.accesses[0], space="local", address=address, stack_slot=slot)
    sources = (address, *operation.sources[1:])
    return changed(operation, sources=sources, accesses=(access,), unit="local")


def _as_constant_load(
    operation: Operation, words: Sequence[Operand], byte: int, size: int
) -> Operation:
    name, traits = "s_load_words", frozenset((Trait.LOADS_CONSTANT,))
    if size < 4:
        is_signed = any(kind in operation.opcode for kind in ("_sbyte", "_sshort", "_i8", "_i16"))
        name = "v_bfe_i32" if is_signed else "v_bfe_u32"
        words = [words[0], *(Operand(Kind.INTEGER, "", number=8 * n) for n in (byte, size))]
    elif byte:
        return operation
    return changed(
        operation, opcode=name, sources=tuple(words), accesses=(), traits=traits, unit="other"
    )
