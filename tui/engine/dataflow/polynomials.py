"""Addresses as polynomials in thread indices, arguments and loop counts."""

from collections.abc import Iterator, Mapping

from tui.engine.dataflow.ancestry import Marks
from tui.engine.dataflow.expressions import Choice, Clamp, Node, Or, Product, Sum, leaves
from tui.engine.dataflow.flow import FlowGraph, Loop
from tui.engine.dataflow.semantics import Semantics
from tui.engine.dataflow.values import Origin, Value
from tui.engine.dataflow.variation import Variation

Term = tuple[Value, ...]
"""A product of values that are not looked into. The empty one is the constant term."""
Polynomial = Mapping[Term, int]

_MOST_TERMS = 48  # past this a value is left whole, so that hashing code cannot blow up
_DEEPEST = 40
_MOST_CHOICES = 2  # one inside another
_ITERATION = "iteration@"


def is_loop_count(value: Value) -> bool:
    return value.name.startswith(_ITERATION)


def add(a: Polynomial, b: Polynomial, scale: int = 1) -> Polynomial:
    total = dict(a)
    for term, coefficient in b.items():
        total[term] = _signed(total.get(term, 0) + coefficient * scale)
        if not total[term]:
            del total[term]
    return total


def multiply(a: Polynomial, b: Polynomial) -> Polynomial:
    total: Polynomial = {}
    for left, scale in a.items():
        row = {_sorted(left + right): each for right, each in b.items()} if left else b
        total = add(total, row, scale)
    return total


def split_constant(polynomial: Polynomial) -> tuple[frozenset[tuple[Term, int]], int]:
    return frozenset(item for item in polynomial.items() if item[0]), polynomial.get((), 0)


def _signed(number: int) -> int:
    return (number + (1 << 31)) % (1 << 32) - (1 << 31)


def _sorted(term: Term) -> Term:
    return tuple(sorted(term, key=lambda value: value.serial))


class Polynomials:
    def __init__(
        self,
        graph: FlowGraph,
        semantics: Semantics,
        threads: Variation,
        through_clamps: bool = False,
    ) -> None:
        """`through_clamps` reads `min(x, n)` as `x`, which it is away from the edges."""
        self._graph = graph
        self._semantics = semantics
        self._threads = threads
        self._through_clamps = through_clamps
        self._plain: dict[Value, Polynomial] = {}
        self._whole: dict[Node, Polynomial] = {}
        self._inductions: dict[Value, Polynomial] = {}
        self._loop_bits = {loop.header.start: 1 << bit for bit, loop in enumerate(graph.loops)}
        self._carried = Marks(semantics, self._carried_by, through_loads=True)

    def count_of(self, loop: Loop) -> Value:
        return self._semantics.symbol(f"{_ITERATION}{loop.header.start}")

    def of(self, node: Node) -> Polynomial:
        """Expand a value, with each loop variable as its start plus its step times the count."""
        if node not in self._whole:
            match node:
                case Sum((Value() as base, int(offset))):  # unrolled addresses share a base
                    self._whole[node] = add(self.of(base), {(): offset})
                case _:
                    self._whole[node] = self._expand(self._unexpanded(node), 0)
        return self._whole[node]

    def alternatives(self, node: Node, depth: int = _MOST_CHOICES) -> Iterator[Polynomial]:
        """Yield it, then what it is on each side of a condition that chooses one of its terms."""
        whole = self.of(node)
        yield whole
        for term, scale in whole.items() if depth else ():
            choice = self._semantics.meaning(term[0]) if len(term) == 1 else None
            for option in choice.operands[: choice.options] if isinstance(choice, Choice) else ():
                rest = add(whole, {term: scale}, -1)
                yield from (add(rest, part, scale) for part in self.alternatives(option, depth - 1))

    def _unexpanded(self, node: Node) -> Polynomial:
        pending = leaves(node)  # no recursion: unrolling makes chains thousands long
        while pending:
            value = pending[-1]
            if value in self._plain:
                pending.pop()
                continue
            meaning = self._transparent(value)
            missing = (
                [] if meaning is None else [e for e in leaves(meaning) if e not in self._plain]
            )
            if missing:
                pending += missing
                continue
            result = None if meaning is None else self._combine(meaning)
            is_usable = result is not None and len(result) <= _MOST_TERMS
            self._plain[value] = result if result is not None and is_usable else {(value,): 1}
        return self._combine(node) or {}

    def _transparent(self, value: Value) -> Node | None:
        """The value's meaning, if that is arithmetic on earlier values."""
        meaning = self._semantics.meaning(value)
        if isinstance(meaning, Choice):
            is_loop_result = value.origin is Origin.MERGE and meaning.options == 1
            is_earlier = is_loop_result and value.inputs[0].serial < value.serial
            return value.inputs[0] if is_earlier else None
        if isinstance(meaning, Clamp) and self._through_clamps:
            moving = [each for each in meaning.operands if self._threads.varies(each)]
            return moving[0] if len(moving) == 1 else None
        is_arithmetic = isinstance(meaning, Sum | Product | Or | Value | int)
        return meaning if is_arithmetic and meaning is not value else None

    def _combine(self, node: Node) -> Polynomial | None:
        if isinstance(node, Value):
            return self._plain[node]
        if isinstance(node, int):
            return {(): _signed(node)} if node else {}
        if not isinstance(node, Sum | Product) and not self._is_disjoint_or(node):
            return None
        total: Polynomial = {(): 1} if isinstance(node, Product) else {}
        for operand in node.operands:
            part = self._combine(operand)
            if part is None:
                return None
            total = multiply(total, part) if isinstance(node, Product) else add(total, part)
        return total

    def _is_disjoint_or(self, node: Node) -> bool:
        """The compiler adds with OR where it knows that no bits overlap."""
        if not isinstance(node, Or):
            return False
        masks = [self._threads.of(operand).possible for operand in node.operands]
        return sum(masks) == self._threads.of(node).possible

    def _expand(self, polynomial: Polynomial, depth: int) -> Polynomial:
        if all(value.origin is not Origin.MERGE for term in polynomial for value in term):
            return polynomial
        total: Polynomial = {}
        for term, coefficient in polynomial.items():
            product: Polynomial = {(): coefficient}
            for value in term:
                product = multiply(product, self._induction(value, depth))
                if len(product) > _MOST_TERMS:
                    return polynomial
            total = add(total, product)
        return total

    def _induction(self, value: Value, depth: int) -> Polynomial:
        if value not in self._inductions:
            itself = self._inductions[value] = {(value,): 1}
            block = self._graph.block_of[value.index] if value.origin is Origin.MERGE else None
            loop = block.loop if block else None
            if loop and loop.header is block and len(value.inputs) == 2 and depth < _DEEPEST:
                start, again = sorted(value.inputs, key=lambda each: self.is_inside(each, loop))
                step = add(self._unexpanded(again), itself, -1)
                moving = [start, *(each for term in step for each in term)]
                if not any(self.is_inside(each, loop) for each in moving):
                    steps = multiply(self._expand(step, depth + 1), {(self.count_of(loop),): 1})
                    first = self._expand(self._unexpanded(start), depth + 1)
                    self._inductions[value] = add(first, steps)
        return self._inductions[value]

    def is_inside(self, value: Value, loop: Loop) -> bool:
        return value.index >= 0 and self._graph.block_of[value.index] in loop.blocks

    def changes_in(self, node: Node, loop: Loop) -> bool:
        """Whether the node can differ from one iteration of the loop to the next."""
        return bool(self._carried.of(node) & self._loop_bits[loop.header.start])

    def _carried_by(self, value: Value) -> int:
        is_carried = value.origin is Origin.MERGE and len(value.inputs) > 1
        return self._loop_bits.get(value.index, 0) if is_carried else 0
