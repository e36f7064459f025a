"""Machine code whose jumps name addresses, as ncu and cuobjdump print it, given labels."""

import re
from collections.abc import Mapping, Sequence

from tui.engine.isa.sass.decode import decode
from tui.engine.isa.sass.encoding import schedule_at
from tui.engine.isa.sass.listing import without_padding
from tui.engine.model import Instruction, Location
from tui.engine.model.operation import Flow

UNLINKED_CALL = re.compile(r"CALL\.ABS\S* 0x0\b")  # the loader fills its target in
_JUMP = re.compile(r"(?:@!?U?P\w+ )?(BRA|BSSY|CALL|RET|JMP|SSY|PBK|PCNT|CAL|WARPSYNC)\b")
_MOVED = re.compile(r"(?:@\S+ )?(?:U?MOV|IMAD\.MOV)\S* .*, (0x[0-9a-f]+)")
_TARGET = re.compile(r"(?:`\(\S+\) )?0x([0-9a-f]+)$")


def labelled(
    offsets: Sequence[int],
    printed: Sequence[str],
    start: int,
    lines: Mapping[int, tuple[Location, ...]],
    code: bytes = b"",
) -> tuple[Instruction, ...]:
    """Decode it as nvdisasm would have printed it. `start` is the address of offset 0."""
    texts, known = [" ".join(text.rstrip(" ;").split()) for text in printed], set(offsets)
    targets = {}
    for index, text in enumerate(texts):
        match = _TARGET.search(text) if (jump := _JUMP.match(text)) else None
        if UNLINKED_CALL.search(text):
            continue
        if jump and match and (offset := int(match[1], 16) - start) in known:
            targets[index] = jump[1], offset
    targets |= {
        index: ("BRA", targets[index][1]) for index in _jumping_calls(offsets, texts, targets)
    }
    branched = sorted({offset for kind, offset in targets.values() if kind not in ("CALL", "RET")})
    labels = {offset: f".L_x_{number}" for number, offset in enumerate(branched)}
    # The text has no symbols. Nearly all such routines are the compiler's own, as for division.
    routines = {at: f"$__internal_at_{at:04x}" for kind, at in targets.values() if kind == "CALL"}
    for index, (kind, offset) in targets.items():
        name = "kernel" if kind == "RET" else routines[offset] if kind == "CALL" else labels[offset]
        text = _TARGET.sub(lambda _, name=name: f"`({name})", texts[index])  # type: ignore[misc]
        texts[index] = text.replace(", `(", " `(") if kind == "RET" else text
    cases = _cases(offsets, texts, {**labels, **routines})
    labels |= {offset: name for each in cases.values() for offset, name in each.items()}
    instructions = [
        Instruction(
            offset,
            decode(text, tuple(cases.get(offset, {}).values())),
            lines.get(offset, ()),
            tuple(each[offset] for each in (routines, labels) if offset in each),
            schedule=schedule_at(code, offset),
        )
        for offset, text in zip(offsets, texts, strict=True)
    ]
    return without_padding(instructions)


def _jumping_calls(
    offsets: Sequence[int], texts: Sequence[str], targets: Mapping[int, tuple[str, int]]
) -> list[int]:
    """Find the calls that are given no address to return to. ptxas leaves long loops by them."""
    calls = [
        index
        for index, (kind, _) in targets.items()
        if kind == "CALL" and ".REL" in texts[index] and index + 1 < len(texts)
    ]
    if not calls:
        return []
    # A return address counts from the start of the function, which each RET names.
    starts = {0} | {offset for kind, offset in targets.values() if kind == "RET"}
    moved = {int(match[1], 16) for match in map(_MOVED.fullmatch, texts) if match}
    return [
        index
        for index in calls
        if moved.isdisjoint(offsets[index + 1] - start for start in starts)
        and not any("LEPC" in text for text in texts[max(index - 2, 0) : index])
    ]


def _cases(
    offsets: Sequence[int], texts: Sequence[str], named: Mapping[int, str]
) -> dict[int, dict[int, str]]:
    """A switch's table is not printed. Code after it that nothing else reaches must be a case."""
    cases: dict[int, dict[int, str]] = {}
    current, falls_through = None, True
    for offset, text in zip(offsets, texts, strict=True):
        operation = decode(text)
        is_padding = operation.opcode == "NOP"
        if current is not None and not (falls_through or is_padding or offset in named):
            current[offset] = f".L_case_{offset:04x}"
        if operation.opcode in ("BRX", "BRXU"):
            current = cases[offset] = {}
        falls_through = operation.conditional or operation.flow in (Flow.NEXT, Flow.CALL)
    return cases
