"""The two long tables of a DWARF unit: its lines, and its inlined calls.

pyelftools reads their headers. It would take longer over their rows than all the decoding does.
"""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from tui.engine.base.jobs import checkpoint

_LEB, _BLOCK, _TEXT, _IMPLICIT = -1, -2, -3, -4
_SIZES = {
    f"DW_FORM_{form}": size
    for size, forms in {
        0: "flag_present",
        1: "data1 ref1 flag strx1 addrx1",
        2: "data2 ref2 strx2 addrx2",
        3: "strx3 addrx3",
        4: "data4 ref4 strx4 addrx4 strp line_strp sec_offset ref_addr",
        8: "data8 ref8 ref_sig8 addr",
        16: "data16",
        _LEB: "udata sdata ref_udata strx addrx rnglistx loclistx",
        _BLOCK: "exprloc block",
        _TEXT: "string",
        _IMPLICIT: "implicit_const",
    }.items()
    for form in forms.split()
}
_COUNTED_BLOCKS = {"DW_FORM_block1": 1, "DW_FORM_block2": 2, "DW_FORM_block4": 4}
_NO_ADDRESS = (1 << 64) - 1
_Facts = dict[str, tuple[int, str]]  # a value and its form, by attribute


class Call(NamedTuple):
    depth: int  # how many calls it is inside
    file: int
    line: int
    ranges: list[tuple[int, int]]


def _leb(data: bytes, at: int, is_signed: bool = False) -> tuple[int, int]:
    """Give a LEB128 number, and where it ends."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        value, at = value | (byte & 127) << shift, at + 1
        if byte < 128:
            return (value - (128 << shift) if is_signed and byte & 64 else value), at
    raise ValueError("a number is too long")


def _content(section: Any) -> bytes:
    return section.stream.getvalue() if section else b""


def line_rows(dwarf: Any, program: Any) -> Iterator[tuple[int, int, int]]:
    """Yield the address, the file's number and the line of each row that starts some code."""
    data, header = _content(dwarf.debug_line_sec), program.header
    first, step = header.opcode_base, header.minimum_instruction_length
    lowest, span = header.line_base, header.line_range
    at, end, address, file, line = program.program_start_offset, program.program_end_offset, 0, 1, 1
    while at < end:
        opcode, at = data[at], at + 1
        if opcode >= first:
            address += (opcode - first) // span * step
            line += lowest + (opcode - first) % span
            yield address, file, line
        elif opcode == 0:  # extended
            size, at = _leb(data, at)
            if data[at] == 1:  # end_sequence
                checkpoint()
                address, file, line = 0, 1, 1
            elif data[at] == 2:  # set_address
                address = int.from_bytes(data[at + 1 : at + size], "little")
            at += size
        elif opcode == 1:  # copy
            yield address, file, line
        elif opcode == 8:  # const_add_pc
            address += (255 - first) // span * step
        elif opcode == 9:  # fixed_advance_pc
            address, at = address + data[at] + (data[at + 1] << 8), at + 2
        else:
            for _ in range(header.standard_opcode_lengths[opcode - 1]):
                value, at = _leb(data, at, opcode == 3)
                if opcode == 2:  # advance_pc
                    address += value * step
                elif opcode == 3:  # advance_line
                    line += value
                elif opcode == 4:  # set_file
                    file = value


class Entries:
    def __init__(self, dwarf: Any, unit: Any) -> None:
        self._unit, self._data = unit, _content(dwarf.debug_info_sec)
        self._is_old = unit["version"] < 5
        self._addresses = _content(dwarf.debug_addr_sec)
        self._lists = _content(dwarf.debug_ranges_sec if self._is_old else dwarf.debug_rnglists_sec)
        top = unit.get_top_DIE().attributes
        self._start, self._first_address, self._first_list = (
            top[name].value if name in top else 0
            for name in ("DW_AT_low_pc", "DW_AT_addr_base", "DW_AT_rnglists_base")
        )

    def inlined_calls(self) -> Iterator[Call]:
        """Yield an outer call before those inside it."""
        data, unit, depth, layout_of = self._data, self._unit, 0, cache(self._layout)
        at, end, around = unit.cu_die_offset, unit.cu_offset + unit.size, list[int]()
        while at < end:
            code, at = _leb(data, at)
            if not code:
                depth -= 1
                if around and around[-1] == depth:
                    around.pop()
                continue
            is_call, has_children, size, fields = layout_of(code)
            facts: _Facts = {}
            at = at + size if size is not None and not is_call else self._read(at, fields, facts)
            if is_call and "DW_AT_call_line" in facts:
                checkpoint()
                file, line = facts["DW_AT_call_file"][0], facts["DW_AT_call_line"][0]
                yield Call(len(around), file, line, list(self._ranges(facts)))
                around += [depth] if has_children else []
            depth += has_children

    def _layout(self, code: int) -> tuple[bool, bool, int | None, list[Any]]:
        """Tell if such entries are calls, and have children; their size if fixed; their fields."""
        kind = self._unit.get_abbrev_table().get_abbrev(code)
        fields = [
            (field.name, field.form, _SIZES.get(field.form), field.value)
            for field in kind["attr_spec"]
        ]
        sizes = [0 if size == _IMPLICIT else size for _, _, size, _ in fields]
        fixed = [size for size in sizes if size is not None and size >= 0]
        is_call = kind["tag"] == "DW_TAG_inlined_subroutine"
        return is_call, kind.has_children(), sum(fixed) if fixed == sizes else None, fields

    def _read(self, at: int, fields: list[Any], facts: _Facts) -> int:
        data = self._data
        for name, form, size, value in fields:
            if size is None:
                width = _COUNTED_BLOCKS[form]
                at += width + int.from_bytes(data[at : at + width], "little")
            elif size >= 0:
                value, at = int.from_bytes(data[at : at + size], "little"), at + size
            elif size == _TEXT:
                at = data.index(0, at) + 1
            elif size != _IMPLICIT:
                value, at = _leb(data, at)
                at += value if size == _BLOCK else 0
            facts[name] = value, form
        return at

    def _address(self, value: int, form: str = "DW_FORM_addrx") -> int:
        if not form.startswith("DW_FORM_addrx"):
            return value
        return int(struct.unpack_from("<Q", self._addresses, self._first_address + 8 * value)[0])

    def _ranges(self, facts: _Facts) -> Iterator[tuple[int, int]]:
        if "DW_AT_high_pc" in facts:
            low, (high, form) = self._address(*facts["DW_AT_low_pc"]), facts["DW_AT_high_pc"]
            yield low, self._address(high, form) if "addr" in form else low + high
        elif "DW_AT_ranges" in facts:
            at, form = facts["DW_AT_ranges"]
            if form == "DW_FORM_rnglistx":
                first = self._first_list
                at = first + struct.unpack_from("<I", self._lists, first + 4 * at)[0]
            yield from self._old_list(at) if self._is_old else self._list(at)

    def _old_list(self, at: int) -> Iterator[tuple[int, int]]:
        base = self._start
        while any(pair := struct.unpack_from("<QQ", self._lists, at)):
            if pair[0] == _NO_ADDRESS:
                base = pair[1]
            else:
                yield base + pair[0], base + pair[1]
            at += 16

    def _list(self, at: int) -> Iterator[tuple[int, int]]:
        """Kinds 1 to 3 index the table of addresses, 4 has offsets, and 5 to 7 addresses."""
        data, base = self._lists, self._start

        def place(kind: int, at: int) -> tuple[int, int]:
            if kind > 4:
                return struct.unpack_from("<Q", data, at)[0], at + 8
            value, at = _leb(data, at)
            return base + value if kind == 4 else self._address(value), at

        while kind := data[at]:
            low, at = place(kind, at + 1)
            if kind in (1, 5):
                base = low
            elif kind in (3, 7):
                length, at = _leb(data, at)
                yield low, low + length
            else:
                high, at = place(kind, at)
                yield low, high
