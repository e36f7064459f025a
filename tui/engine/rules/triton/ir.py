"""A kernel's TTGIR and Python, joined to its machine code by their lines."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from tui.engine.access_model.costs import SECTOR
from tui.engine.base.words import listed, shortened
from tui.engine.cpp.sources import is_library_file, user_frames
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.dataflow.tiles import Steps, Tiles, buffer_of
from tui.engine.isa.ttgir.module import VERBS, Operation, Role, module_of
from tui.engine.model import Location, Severity, Source
from tui.engine.python.kernels import Function, function_at, functions_in
from tui.engine.rules.subject import Observation, Subject, grouped

Chain = tuple[Location, ...]


class Ir:
    def __init__(self, subject: Subject, assumed: Mapping[str, int] | None = None) -> None:
        assert subject.kernel.triton
        self.subject, self.variant = subject, subject.kernel.triton
        self.module = module_of(self.variant.ttgir)
        self.sector = memory.segment if (memory := subject.program.isa.memory) else SECTOR  # bytes
        given = subject.kernel.arguments
        self.arguments = {name: value for name, value, *_ in given if isinstance(value, int)}
        self.arguments |= assumed or {}

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.module.operations, self.arguments)

    @cached_property
    def accesses(self) -> list[Operation]:
        """The loads, stores and atomics that go through a tensor of pointers."""
        found = self.module.having(*VERBS)
        return [op for op in found if op.operands and op.tensors and op.tensors[0].is_of_pointers]

    def steps_of(self, access: Operation) -> Steps:
        return self.tiles.steps(access.operands[0], len(access.tensors[0].shape))

    def chain_of(self, operation: Operation) -> Chain:
        return user_frames(operation.locations) if self.subject.has_lines else ()

    @cached_property
    def _indices(self) -> dict[Chain, list[int]]:
        instructions = self.subject.program.instructions
        return grouped(range(len(instructions)), lambda at: user_frames(instructions[at].locations))

    def indices_of(self, operation: Operation) -> list[int]:
        """List the instructions of its line. With no lines, that is all of them."""
        return self._indices.get(self.chain_of(operation), [])

    def places_of(self, operation: Operation, space: str, verb: str) -> list[MemoryAccess]:
        own = set(self.indices_of(operation))
        return [
            place
            for place in self.subject.program.accesses
            if place.index in own and (place.access.space, place.access.verb) == (space, verb)
        ]

    def by_line(self, operations: Iterable[Operation]) -> Iterator[list[Operation]]:
        """Pipelining and unrolling copy an operation. The most deeply nested copy comes first."""
        ordered = sorted(operations, key=lambda operation: -operation.loop_depth)
        own = (op for op in ordered if not any(is_library_file(f) for f, _ in op.locations[-1:]))
        yield from grouped(own, lambda operation: user_frames(operation.locations)).values()

    def observation(
        self,
        operation: Operation,
        indices: Sequence[int],
        texts: tuple[str, str, str],
        severity: Severity = "info",
    ) -> Observation:
        """Place a message, a cause and advice on an operation's line."""
        indices = indices or self.indices_of(operation)[:1] or [0]
        chain, depth = self.chain_of(operation), operation.loop_depth
        return Observation(indices, *texts, severity, loop_depth=depth, locations=chain)

    def source(self, place: Location | None) -> Source | None:
        return self.subject.places.source(place)

    def statement_of(self, operation: Operation) -> ast.AST | None:
        """Find the innermost statement on its line, or the head of a loop."""
        place = next(iter(self.chain_of(operation)), None)
        source = self.source(place)
        function = function_at("\n".join(source.lines), place.line) if source and place else None
        around = [
            node
            for node in (ast.walk(function.node) if function and place else ())
            if isinstance(node, ast.stmt) and place
            if node.lineno <= place.line <= (node.end_lineno or 0)
        ]
        last = max(around, key=lambda node: node.lineno, default=None)
        return getattr(last, "iter", None) or getattr(last, "test", None) or last

    def mentions(self, operation: Operation, is_wanted: Callable[[str], bool]) -> bool:
        """Tell whether its statement, or a line that calls it, has such a text."""
        statement = self.statement_of(operation)
        callers = (self.subject.places.text(place) for place in self.chain_of(operation)[1:])
        return any(map(is_wanted, [ast.unparse(statement) if statement else "", *callers]))

    @cached_property
    def head(self) -> Location | None:
        return next(reversed(self.subject.program.listing.first_locations), None)

    @cached_property
    def functions(self) -> tuple[Function, Sequence[Function]] | None:
        """The kernel's own function, and all those of its file."""
        source = self.source(self.head)
        text = "\n".join(source.lines) if source else ""
        own = function_at(text, self.head.line) if self.head and text else None
        return (own, functions_in(text)) if own else None


@lru_cache(maxsize=2)
def ir_of(subject: Subject) -> Ir:
    return Ir(subject)


def buffers_of(accesses: Iterable[Operation], otherwise: str = "a tensor") -> str:
    names = (buffer_of(access.operands[0]) for access in accesses if access.operands)
    return listed(f"`{shortened(name, 30)}`" for name in dict.fromkeys(names) if name) or otherwise


def is_of_a_dot(operation: Operation) -> bool:
    return operation.role is Role.DOT or operation.name in ("tmem_load", "warp_group_dot_wait")
