"""Makes a kernel's listing from its functions: labels for its jumps, and the code that it calls."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from tui.engine.isa.amdgcn.decode import decode
from tui.engine.model import Instruction, Listing, Location
from tui.engine.model.code import Convention
from tui.engine.model.operation import Flow, Memory, Operation, Trait

_PADDING = ("s_nop 0", "s_code_end", "v_illegal", "v_cndmask_b32_e32 v0, s0, v0, vcc")
_STUB_BYTES = 256  # which the GPU skips where it preloads the arguments
_LOOK_BACK = 4000  # instructions, for the address that a call goes to
_NEAR = 64  # instructions
_NAMED = re.compile(r"(?<![\w.$])([\w.$]+)@(?:gotpc)?rel32@lo|\(([\w.$]+)-\.Lpost_getpc")


class Function(NamedTuple):
    """Its instructions, by their offsets from its start."""

    offsets: Sequence[int]
    texts: Sequence[str]
    locations: Sequence[tuple[Location, ...]] = ()  # for each, or for none. Some are empty
    labels: Mapping[int, tuple[str, ...]] = {}  # only where its text names them
    spills: frozenset[int] = frozenset()


Find = Callable[[str], Function | None]
NameAt = Callable[[str, int], str | None]
"""Names the function that starts at an offset from another's start."""


def listing_of(
    symbol: str, convention: Convention | None, memory: Memory, find: Find, name_at: NameAt
) -> Listing:
    instructions: list[Instruction] = []
    names, seen, separate_from = [symbol], {symbol}, None
    for number, name in enumerate(names):
        if (function := find(name)) is None:
            continue
        start = instructions[-1].offset + 16 & -16 if instructions else 0
        own = _Builder(function, memory, f".L{number}_" if number else ".L", start)
        own.link(lambda offset, name=name: name_at(name, offset))  # type: ignore[misc]
        if number:
            separate_from = separate_from or start
            own.labels[0] = (name, *own.labels.get(0, ()))
        names += [callee for callee in own.callees if callee not in seen]
        seen.update(own.callees)
        instructions += own.instructions()
    if convention and convention.is_preloaded and instructions[1:]:
        rest = [found for found in instructions if found.offset >= _STUB_BYTES]
        instructions = rest or instructions
    return Listing(symbol, tuple(instructions), separate_from, convention)


class _Builder:
    def __init__(self, function: Function, memory: Memory, prefix: str, start: int) -> None:
        self._function, self._memory, self._prefix, self._start = function, memory, prefix, start
        count = len(function.texts)
        while count > 1 and function.texts[count - 1] in _PADDING:
            count -= 1
        self._operations = [decode(text, memory) for text in function.texts[:count]]
        self.labels = dict(function.labels)
        self.callees: dict[str, None] = {}

    def link(self, name_at: Callable[[int], str | None]) -> None:
        offsets, operations = self._function.offsets, self._operations
        jumps: dict[int, int] = {}
        for index in [at for at, found in enumerate(operations) if found.flow is not Flow.NEXT]:
            operation = operations[index]
            if (
                operation.flow is Flow.BRANCH
                and operation.targets[0:1]
                and operation.targets[0].isdigit()
            ):
                words = (int(operation.targets[0]) + 0x8000) % 0x10000 - 0x8000
                jumps[index] = offsets[index] + 4 + 4 * words
            elif operation.flow in (Flow.CALL, Flow.RETURN):
                target = self._computed_target(index)
                name = name_at(target) if isinstance(target, int) else target
                if name and not name.startswith(".L"):
                    self.callees[name] = None
                    operations[index] = replace(operation, flow=Flow.CALL, targets=(name,))
                elif operation.flow is Flow.RETURN and name:
                    operations[index] = replace(operation, flow=Flow.BRANCH, targets=(name,))
                elif operation.flow is Flow.RETURN and isinstance(target, int):
                    jumps[index] = target
        names = {at: f"{self._prefix}{n}" for n, at in enumerate(sorted(set(jumps.values())))}
        self.labels.update((at, (*self.labels.get(at, ()), name)) for at, name in names.items())
        for index, target in jumps.items():
            operations[index] = self._jumping(operations[index], names[target])

    def _jumping(self, operation: Operation, label: str) -> Operation:
        if operation.flow is Flow.RETURN:
            return replace(operation, flow=Flow.BRANCH, targets=(label,))
        return decode(f"{operation.text.rpartition(' ')[0]} {label}", self._memory)

    def _computed_target(self, jump: int) -> int | str | None:
        """Follow its register back to the program counter, plus a distance or a symbol."""
        operations, offsets = self._operations, self._function.offsets
        register, added = next(iter(operations[jump].reads), None), None
        for index in range(jump - 1, max(jump - _LOOK_BACK, -1), -1):
            operation = operations[index]
            if register not in operation.writes:
                continue
            if operation.opcode == "s_getpc_b64" and added:
                if match := _NAMED.search(added.text):
                    return match[1] or match[2]
                distance = (added.sources[-1].number + (1 << 31)) % (1 << 32) - (1 << 31)
                return offsets[index] + 4 + distance
            if not operation.reads or not operation.opcode.startswith(("s_add", "s_mov", "s_load")):
                return None
            added = operation if operation.opcode.startswith("s_add") else added
            register = operation.reads[0]
        return None

    def _placed(self) -> list[tuple[Location, ...]]:
        """Give an instruction with no line that of the one before it.

        For a load, that is most often its address's. It is never a barrier's, so there the load
        takes the line that uses its value. A store takes that of what it stores.
        """
        own, operations = self._function.locations, self._operations
        chains = list(own[: len(operations)])
        barriers = {  # with the wait that follows each
            chains[own_at]
            for at, operation in enumerate(operations[:-1])
            if Trait.BARRIER in operation.traits
            for own_at in (at, at + 1)
            if operations[own_at].unit == "sync"
        }
        for index in [at for at, chain in enumerate(chains) if at and not chain]:
            chains[index], accesses = chains[index - 1], operations[index].accesses
            if accesses and accesses[0].verb == "store":
                chains[index] = self._of_stored(index) or chains[index]
            elif accesses and chains[index] in barriers:
                chains[index] = self._of_user(index) or chains[index]
        return chains

    def _of_user(self, index: int) -> tuple[Location, ...]:
        holders = set(self._operations[index].writes)
        for at, operation in enumerate(self._operations[index + 1 : index + _NEAR], index + 1):
            if holders.isdisjoint(operation.reads):
                holders.difference_update(operation.writes)
            elif self._function.locations[at]:
                return self._function.locations[at]
            else:
                holders.update(operation.writes)
        return ()

    def _of_stored(self, index: int) -> tuple[Location, ...]:
        """A store that ends both sides of a branch has a value from each."""
        own, operations = self._function.locations, self._operations
        data, earlier = operations[index].sources[-1].register, self._leading_to(index)
        writers = (own[at] for at in earlier if own[at] and data in operations[at].writes)
        return min(islice(writers, 2), key=len, default=())

    def _leading_to(self, index: int) -> Iterator[int]:
        """Yield the instructions that can run shortly before it, the nearest first."""
        found, offsets = [index], self._function.offsets
        for at in islice(found, _NEAR):
            yield at
            before = [
                jump for label in self.labels.get(offsets[at], ()) for jump in self._to[label]
            ]
            if at and ((last := self._operations[at - 1]).flow is Flow.NEXT or last.conditional):
                before.append(at - 1)
            found += [other for other in before if other not in found]

    @cached_property
    def _to(self) -> Mapping[str, list[int]]:
        """The jumps to each label."""
        jumps = defaultdict[str, list[int]](list)
        for index, operation in enumerate(self._operations):
            for label in operation.targets:
                jumps[label].append(index)
        return jumps

    def instructions(self) -> list[Instruction]:
        function, start, labels = self._function, self._start, self.labels
        locations = self._placed() if function.locations else [()] * len(self._operations)
        rows = function.offsets, self._operations, locations, function.locations or locations
        spills = function.spills
        return [
            Instruction(
                start + at, operation, chain, labels.get(at, ()), at in spills, None, chain != own
            )
            for at, operation, chain, own in zip(*rows, strict=False)
        ]
