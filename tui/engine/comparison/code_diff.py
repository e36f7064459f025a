"""A diff of machine code that ignores addresses and the naming of registers, and nothing else.

Instructions are lined up with their registers and labels blanked. Two that line up are the same
only if each operand comes from instructions that line up too, and each branch goes to such. So
swapping two operands is a change, while giving every register another name is not.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from tui.engine.dataflow.program import Program
from tui.engine.model.operation import Flow


class Step(NamedTuple):
    """A row of the diff, with the instruction's index on each side."""

    kind: Literal["same", "removed", "added", "rewired"]
    old: int | None
    new: int | None


class _Code:
    def __init__(self, program: Program, is_traced: bool) -> None:
        self.program, self._is_traced = program, is_traced
        instructions = program.instructions
        returns = {call.offset + 16 for call in instructions if call.operation.flow is Flow.CALL}
        # A place in this code is checked by where it leads. Another's name is all there is.
        local_labels = {*program.graph.labels, program.listing.symbol, "kernel"}
        self.returns_to: dict[int, int] = {}
        self.shapes = []
        for index, instruction in enumerate(instructions):
            operation = instruction.operation
            shape = program.isa.shape(operation, local_labels) if is_traced else operation.text
            # A call's return address is loaded as a plain number, just before it.
            to = program.isa.code_address(operation)
            if to is not None and to in returns and 0 < to - instruction.offset <= 1024:
                shape, self.returns_to[index] = (
                    shape.rpartition(" ")[0],
                    program.index_of.get(to, index),
                )
            self.shapes.append(shape)

    def sources(self, index: int) -> Iterator[list[tuple[int, int]]]:
        """The instructions that can have written each operand, and as which result."""
        if not self._is_traced:
            return
        program = self.program
        operation, inputs = program.operation(index), program.values.inputs[index]
        # In the order of the text too, as the list of reads has each register only once.
        for register in (*program.isa.named_registers(operation), *operation.reads):
            writers = program.values.definitions(inputs[register]) if register in inputs else []
            yield [
                (each, (*program.operation(each).writes, register).index(register))
                for each in writers
            ]
        labels = program.graph.labels
        yield [(labels[each], 0) for each in operation.targets if each in labels]
        yield [(self.returns_to[index], 0)] if index in self.returns_to else []


def diff_code(old: Program, new: Program, is_traced: bool = True) -> list[Step]:
    """`is_traced` is false for code whose registers gpulens cannot follow."""
    if [(e.operation.text, e.labels) for e in old.instructions] == [
        (e.operation.text, e.labels) for e in new.instructions
    ]:
        return [Step("same", index, index) for index in range(len(old.instructions))]
    before, after = _Code(old, is_traced), _Code(new, is_traced)
    numbers: dict[str, int] = {}
    coded = (
        [numbers.setdefault(each, len(numbers)) for each in side.shapes] for side in (before, after)
    )
    steps = []
    for edit in Levenshtein.opcodes(next(coded), next(coded)):
        olds, news = range(edit.src_start, edit.src_end), range(edit.dest_start, edit.dest_end)
        if edit.tag == "equal":
            steps += [Step("same", *pair) for pair in zip(olds, news, strict=True)]
        else:
            steps += [Step("removed", each, None) for each in olds] + [
                Step("added", None, each) for each in news
            ]
    becomes = {step.old: step.new for step in steps if step.kind == "same"}
    kept = set(becomes.values())

    def is_alike(step: Step) -> bool:
        # What was written by a changed instruction on both sides is that change, and no other.
        theirs = [
            {(becomes[at], n) if at in becomes else None for at, n in e}
            for e in before.sources(step.old or 0)
        ]
        ours = [
            {(at, n) if at in kept else None for at, n in each}
            for each in after.sources(step.new or 0)
        ]
        return theirs == ours

    return [
        e._replace(kind="rewired") if e.kind == "same" and not is_alike(e) else e for e in steps
    ]


def hunks(steps: Sequence[Step], context: int = 3) -> list[list[Step]]:
    changed = (number for number, step in enumerate(steps) if step.kind != "same")
    shown = sorted(
        {
            n
            for at in changed
            for n in range(max(at - context, 0), min(at + context + 1, len(steps)))
        }
    )
    groups: list[list[Step]] = []
    for place, number in enumerate(shown):
        if not place or number != shown[place - 1] + 1:
            groups.append([])
        groups[-1].append(steps[number])
    return groups
