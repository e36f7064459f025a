"""Consecutive elements that a thread moves one at a time."""

from collections.abc import Iterator

from tui.engine.base.words import counted
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.isa.ttgir.module import VERBS, Operation, Role
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject, grouped
from tui.engine.rules.triton.alignment import is_doubtful, obstacle_to, possible_bytes
from tui.engine.rules.triton.ir import Ir, buffers_of, ir_of


def check(subject: Subject) -> Iterator[Observation]:
    ir = ir_of(subject)
    narrow = {access: places for access in ir.accesses if (places := narrow_places(ir, access))}
    for line in ir.by_line(narrow):
        for verb, own in grouped(line, lambda access: VERBS[access.role]).items():
            first, obstacle = own[0], obstacle_to(ir, own[0])
            size = counted(first.tensors[0].element_bytes, "byte")
            texts = (
                f"Narrow {verb} of {buffers_of(own)}: {size} per instruction "
                f"(possible: {possible_bytes(ir, first)})",
                f"The elements are consecutive, and each is moved alone. {obstacle.cause}",
                obstacle.advice,
            )
            indices = sorted({place.index for access in own for place in narrow[access]})
            yield ir.observation(first, indices, texts)


def narrow_places(ir: Ir, access: Operation) -> list[MemoryAccess]:
    size = access.tensors[0].element_bytes
    if access.role is Role.ATOMIC or possible_bytes(ir, access) <= size:
        return []
    places = ir.places_of(access, "global", VERBS[access.role])
    # A line can have another access, which is the narrow one.
    is_alone = not any(place.access.size > size for place in places)
    if not (is_alone or is_doubtful(ir, access)):
        return []
    return [place for place in places if place.access.size == size]


RULE = Rule("narrow-access", check, cure=Cure.VECTOR_ACCESSES)
