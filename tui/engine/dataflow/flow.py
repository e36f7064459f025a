"""Control flow: basic blocks, routines, dominators and loops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from tui.engine.model import Instruction
from tui.engine.model.operation import Flow


@dataclass(eq=False)
class Block:
    start: int
    end: int  # one past the last instruction
    routine: str  # empty for the kernel itself
    successors: list["Block"] = field(default_factory=list, repr=False)
    predecessors: list["Block"] = field(default_factory=list, repr=False)
    loop: "Loop | None" = field(default=None, repr=False)  # the innermost

    @property
    def indices(self) -> range:
        return range(self.start, self.end)


@dataclass(eq=False)
class Loop:
    header: Block
    blocks: set[Block]
    parent: "Loop | None" = None
    depth: int = 1

    @cached_property
    def indices(self) -> list[int]:
        return sorted(index for block in self.blocks for index in block.indices)

    @cached_property
    def exits(self) -> list[tuple[Block, Block]]:
        return [
            (block, successor)
            for block in sorted(self.blocks, key=lambda block: block.start)
            for successor in block.successors
            if successor not in self.blocks
        ]


Neighbours = Callable[[Block], Iterable[Block]]


class FlowGraph:
    """Each routine is a graph of its own: a call is an ordinary instruction of its caller."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.instructions = instructions
        self.labels = {
            label: index for index, each in enumerate(instructions) for label in each.labels
        }
        self.entries: dict[str, Block] = {}
        self.blocks = self._split()
        self.block_of = [block for block in self.blocks for _ in block.indices]
        self._link()
        self.order = _reverse_postorder(self.entries.values(), lambda block: block.successors)
        self.dominator = _dominators(
            self.order, set(self.entries.values()), lambda block: block.predecessors
        )
        self.loops = self._find_loops()

    def _split(self) -> list[Block]:
        starts = {0, len(self.instructions)}
        names = {index: name for name, index in self.labels.items() if _names_routine(name)}
        starts.update(names)
        for index, instruction in enumerate(self.instructions):
            operation = instruction.operation
            if operation.flow not in (Flow.NEXT, Flow.CALL):
                starts.add(index + 1)
            if operation.flow is Flow.BRANCH:
                starts.update(self.labels[t] for t in operation.targets if t in self.labels)
        blocks, routine = [], ""
        for start, end in pairwise(sorted(starts)):
            routine = names.get(start, routine) if start else ""
            blocks.append(Block(start, end, routine))
            self.entries.setdefault(routine, blocks[-1])
        return blocks

    def _link(self) -> None:
        for block in self.blocks:
            last = self.instructions[block.end - 1].operation
            targets = [self.labels[t] for t in last.targets if t in self.labels]
            indices = targets if last.flow is Flow.BRANCH else []
            is_blind_branch = last.flow is Flow.BRANCH and not targets
            if last.conditional or is_blind_branch or last.flow in (Flow.NEXT, Flow.CALL):
                indices.append(block.end)
            for index in dict.fromkeys(indices):
                if index < len(self.block_of) and self.block_of[index].routine == block.routine:
                    block.successors.append(self.block_of[index])
                    self.block_of[index].predecessors.append(block)

    def dominates(self, upper: Block, lower: Block | None) -> bool:
        if lower not in self._subtrees or upper not in self._subtrees:
            return lower is upper
        return self._subtrees[lower].start in self._subtrees[upper]

    @cached_property
    def _subtrees(self) -> dict[Block | None, range]:
        """Number the dominator tree so that each block's range holds all that it dominates."""
        sizes = dict.fromkeys(self.order, 1)
        for block in reversed(self.order):
            if above := self.dominator[block]:
                sizes[above] += sizes[block]
        ranges: dict[Block | None, range] = {}
        free: dict[Block | None, int] = {None: 0}
        for block in self.order:
            start = free[self.dominator[block]]
            ranges[block] = range(start, start + sizes[block])
            free[self.dominator[block]], free[block] = start + sizes[block], start + 1
        return ranges

    @cached_property
    def meeting_point(self) -> dict[Block, Block | None]:
        """Immediate post-dominators. A guarded EXIT is no way out: its lanes never come back."""
        ends = [block for block in self.blocks if not block.successors]
        order = _reverse_postorder(ends, lambda block: block.predecessors)
        return _dominators(order, set(ends), lambda block: block.successors)

    def callee(self, index: int) -> Block | None:
        operation = self.instructions[index].operation
        if operation.flow is Flow.CALL and operation.targets:
            return self.entries.get(operation.targets[0])
        return None

    def _find_loops(self) -> list[Loop]:
        rank = {block: position for position, block in enumerate(self.order)}
        loops = []
        for header in self.order:  # outer loops come first
            latches = [
                block
                for block in header.predecessors
                if rank.get(block, -1) >= rank[header] and self.dominates(header, block)
            ]
            if not latches:
                continue
            body = reachable(latches, lambda b: (p for p in b.predecessors if p in rank), {header})
            parent = header.loop
            loop = Loop(header, body | {header}, parent, parent.depth + 1 if parent else 1)
            for block in loop.blocks:
                block.loop = loop
            loops.append(loop)
        return sorted(loops, key=lambda loop: loop.header.start)


def reachable(
    starts: Iterable[Block], neighbours: Neighbours, stop: Iterable[Block | None] = ()
) -> set[Block]:
    """The blocks met from `starts` without entering any of `stop`."""
    barred = set(stop)
    seen = set(starts) - barred
    pending = list(seen)
    while pending:
        for block in neighbours(pending.pop()):
            if block not in seen and block not in barred:
                seen.add(block)
                pending.append(block)
    return seen


def _names_routine(label: str) -> bool:
    return not label.startswith(".L")


def _reverse_postorder(roots: Iterable[Block], neighbours: Neighbours) -> list[Block]:
    order: list[Block] = []
    seen: set[Block] = set()
    for root in reversed(list(roots)):
        seen.add(root)
        stack = [(root, iter(neighbours(root)))]
        while stack:
            block, remaining = stack[-1]
            following = next((each for each in remaining if each not in seen), None)
            if following is None:
                order.append(block)
                stack.pop()
            else:
                seen.add(following)
                stack.append((following, iter(neighbours(following))))
    return order[::-1]


def _dominators(
    order: Sequence[Block], roots: set[Block], incoming: Neighbours
) -> dict[Block, Block | None]:
    """Cooper, Harvey and Kennedy's iteration, under one imagined root that is ranked -1."""
    rank = {block: position for position, block in enumerate(order)}
    parent = {rank[root]: -1 for root in roots}
    changed = True
    while changed:
        changed = False
        for position, block in enumerate(order):
            if block in roots:
                continue
            common, *others = (rank[each] for each in incoming(block) if rank.get(each) in parent)
            for other in others:
                while common != other:
                    if common > other:
                        common = parent[common]
                    else:
                        other = parent[other]
            if parent.get(position) != common:
                parent[position] = common
                changed = True
    return {order[child]: order[up] if up >= 0 else None for child, up in parent.items()}
