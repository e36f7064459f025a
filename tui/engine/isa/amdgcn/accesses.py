"""The operands of an instruction that accesses memory, and the accesses that it makes."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from tui.engine.model.operation import Access, Kind, Memory, Operand, Part

SEGMENT = 64  # bytes
_SPACES = {"flat": "generic", "scratch": "local", "ds": "shared"}
_SMALL = {"byte": 1, "short": 2}
_VOLATILE = ("glc", "dlc", "sc0", "sc1", "scope")
_UNREAD = Operand(Kind.OTHER, "[?]")


class Decoded(NamedTuple):
    results: tuple[Operand, ...]
    sources: tuple[Operand, ...]  # the address first, and the data last
    accesses: tuple[Access, ...]


class _Form(NamedTuple):
    family: str
    verb: str
    size: int
    update: Literal["compare-and-swap", "exchange", "or"] | None
    step: int  # bytes for each unit of offset0 and offset1, where it makes two accesses


def memory_of(arch: str | None, lanes: int) -> Memory:
    is_rdna = bool(re.fullmatch(r"gfx1\d\w\w", arch or ""))
    return Memory(lanes, SEGMENT, 64 if arch == "gfx950" else 32, not is_rdna)


@lru_cache(maxsize=1 << 10)
def _form(name: str) -> _Form:
    family, _, rest = name.removeprefix("t").replace("s_buffer", "s").partition("_")
    is_load, is_store = rest.startswith(("load", "read")), rest.startswith(("store", "write"))
    size = _size(rest)
    updates: dict[str, Literal["compare-and-swap", "exchange", "or"]] = {
        "cmp": "compare-and-swap",
        "swap|xchg": "exchange",
        "(^|_)or": "or",
    }
    is_pair = family == "ds" and re.match(r"(read|write)2|\w+_2addr", rest)
    return _Form(
        family,
        "load" if is_load else "store" if is_store else "atomic",
        size,
        next((update for sign, update in updates.items() if re.search(sign, rest)), None),
        size * (64 if re.search("st64|stride64", rest) else 1) if is_pair else 0,
    )


def _size(name: str) -> int:
    if words := re.search(r"dwordx(\d+)|_x(2)$", name):
        return 4 * int(words[1] or words[2])
    if small := re.search("byte|short", name):
        return _SMALL[small[0]]
    bits = re.search(r"_[biuf](\d+)", name) if "_pk_" not in f"_{name}" else None
    return max(int(bits[1]) // 8, 1) if bits else 4


def decode_access(
    name: str, operands: Sequence[Operand], modifiers: Mapping[str, str], memory: Memory
) -> Decoded:
    form = _form(name)
    is_copy = "lds" in modifiers or "_lds_" in name
    if form.family == "buffer":
        data, places = operands[:-3], operands[-3:]
        is_returned = (
            "glc" in modifiers or "sc0" in modifiers or "RETURN" in modifiers.get("th", "")
        )
        results = data if form.verb == "load" or (form.verb == "atomic" and is_returned) else ()
        data = () if form.verb == "load" else data
    else:
        usual = 2 if form.family == "flat" else 3
        has_result = "_rtn_" in name if form.family == "ds" else len(operands) > usual
        count = int((form.verb == "load" and not is_copy) or (form.verb == "atomic" and has_result))
        results, rest = operands[:count], operands[count:]
        if form.verb == "load":
            places, data = rest, ()
        elif form.family == "ds":
            places, data = rest[:1], rest[1:]
        else:
            places, data = (*rest[:1], *rest[2:]), rest[1:2]
    offsets = [_number(modifiers.get("offset"))]
    if form.step:
        offsets = [form.step * _number(modifiers.get(key)) for key in ("offset0", "offset1")]
    addresses = [_address(places, offset) for offset in offsets]
    # An index is scaled by a stride that only the descriptor has.
    is_unread = "idxen" in modifiers or "addtid" in name or not places
    space = _SPACES.get(form.family, "global")
    accesses = tuple(
        Access(
            space,
            form.verb,
            form.size,
            _UNREAD if is_unread else address,
            memory.lanes,
            "copy" if is_copy else "scalar" if form.family == "s" else "plain",
            form.update,
            stack_slot=address.number if space == "local" and not address.parts else None,
            is_volatile=form.verb != "atomic" and any(map(modifiers.__contains__, _VOLATILE)),
            has_cache_hint="nt" in modifiers or "slc" in modifiers or "th" in modifiers,
            memory=memory,
        )
        for address in addresses
    )
    descriptor = places[1:2] if form.family == "buffer" else ()
    return Decoded(tuple(results), (addresses[0], *descriptor, *data), accesses)


def _number(text: str | None) -> int:
    return int(text, 0) if text and re.fullmatch(r"-?(0x[0-9a-f]+|0|[1-9]\d*)", text) else 0


def _address(places: Sequence[Operand], offset: int) -> Operand:
    """Add them up. A descriptor's first two words are the address of its buffer."""
    parts = []
    for place in places:
        if place.register is not None:
            parts.append(Part(place.register, min(place.width, 2)))
        offset += place.number
    text = ", ".join([place.text for place in places])
    return Operand(Kind.ADDRESS, text, number=offset, parts=tuple(parts))
