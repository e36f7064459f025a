"""A profile's machine code, turned into what the disassembler would have printed."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.sass.decode import decode
from tui.engine.isa.sass.listing import without_padding
from tui.engine.model import Instruction, Listing, PtxLine, Source
from tui.engine.model.exports import ProfiledCode
from tui.engine.model.operation import Flow

_JUMP = re.compile(r"(?:@!?U?P\w+ )?(BRA|BSSY|CALL|RET|JMP|SSY|PBK|PCNT|CAL|WARPSYNC)\b")
_MOVED = re.compile(r"(?:@\S+ )?(?:U?MOV|IMAD\.MOV)\S* .*, (0x[0-9a-f]+)")
_TARGET = re.compile(r"(?:`\(\S+\) )?0x([0-9a-f]+)$")


def is_disassembled(code: ProfiledCode) -> bool:
    """A recent ncu prints ??? for the instructions of a GPU that it has dropped."""
    return not any("???" in each for each in code.texts[:4])


def listing_of(code: ProfiledCode, symbol: str) -> Listing:
    if not is_disassembled(code):
        return Listing(symbol, ())
    texts, known = [" ".join(each.rstrip(" ;").split()) for each in code.texts], set(code.offsets)
    targets = {}
    for index, text in enumerate(texts):
        match = _TARGET.search(text) if (jump := _JUMP.match(text)) else None
        if jump and match and (offset := int(match[1], 16) - code.start) in known:
            targets[index] = jump[1], offset
    targets |= {index: ("BRA", targets[index][1]) for index in _jumping_calls(code, texts, targets)}
    branched = sorted({offset for kind, offset in targets.values() if kind not in ("CALL", "RET")})
    labels = {offset: f".L_x_{number}" for number, offset in enumerate(branched)}
    # The export has no symbols. Nearly all such routines are the compiler's own, as for division.
    routines = {at: f"$__internal_at_{at:04x}" for kind, at in targets.values() if kind == "CALL"}
    for index, (kind, offset) in targets.items():
        name = "kernel" if kind == "RET" else routines[offset] if kind == "CALL" else labels[offset]
        text = _TARGET.sub(lambda _, name=name: f"`({name})", texts[index])  # type: ignore[misc]
        texts[index] = text.replace(", `(", " `(") if kind == "RET" else text
    cases = _cases(code.offsets, texts, {**labels, **routines})
    labels |= {offset: name for each in cases.values() for offset, name in each.items()}
    instructions = [
        Instruction(
            offset,
            decode(text, tuple(cases.get(offset, {}).values())),
            code.lines.get(offset, ()),
            tuple(each[offset] for each in (routines, labels) if offset in each),
        )
        for offset, text in zip(code.offsets, texts, strict=True)
    ]
    return Listing(symbol, without_padding(instructions))


def _jumping_calls(
    code: ProfiledCode, texts: Sequence[str], targets: Mapping[int, tuple[str, int]]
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
        if moved.isdisjoint(code.offsets[index + 1] - start for start in starts)
        and not any("LEPC" in text for text in texts[max(index - 2, 0) : index])
    ]


def _cases(
    offsets: Sequence[int], texts: Sequence[str], labelled: Mapping[int, str]
) -> dict[int, dict[int, str]]:
    """A switch's table is not exported. Code after it that nothing else reaches must be a case."""
    cases: dict[int, dict[int, str]] = {}
    current, falls_through = None, True
    for offset, text in zip(offsets, texts, strict=True):
        operation = decode(text)
        is_padding = operation.opcode == "NOP"
        if current is not None and not (falls_through or is_padding or offset in labelled):
            current[offset] = f".L_case_{offset:04x}"
        if operation.opcode in ("BRX", "BRXU"):
            current = cases[offset] = {}
        falls_through = operation.conditional or operation.flow in (Flow.NEXT, Flow.CALL)
    return cases


class ProfileCode:
    def __init__(self, kernels: Mapping[str, ProfiledCode], sources: SourceFiles) -> None:
        self._kernels, self._sources = kernels, sources

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        for symbol in symbols:
            code = self._kernels.get(symbol)
            yield listing_of(code, symbol) if code else Listing(symbol, ())

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        return ()

    def source(self, file: str) -> Source | None:
        return self._sources.get(file)
