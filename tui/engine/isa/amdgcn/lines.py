"""The source line of each address in a code object, with the calls that it was inlined at."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from tui.engine.base.jobs import checkpoint
from tui.engine.isa.amdgcn.code_object import CodeObject
from tui.engine.model import Location

Chain = tuple[Location, ...]


class Lines:
    def __init__(self, code: CodeObject) -> None:
        rows: dict[int, Location] = {}
        self._calls: list[tuple[int, int, Chain]] = []  # an outer one comes before its inner ones
        try:
            dwarf = code.elf().get_dwarf_info(relocate_dwarf_sections=False)
            for unit in dwarf.iter_CUs():
                if program := dwarf.line_program_for_CU(unit):
                    files = _files(unit, program)
                    states = (entry.state for entry in program.get_entries() if entry.state)
                    rows.update(
                        (state.address, Location(files[state.file], state.line))
                        for state in states
                        if state.line and not state.end_sequence
                    )
                    self._calls += _inlined(dwarf, unit.get_top_DIE(), files, ())
        except Exception as error:  # pyelftools raises whatever a damaged table leads it into
            checkpoint()
            raise ValueError("its line information is damaged") from error
        self._addresses = sorted(rows)
        self._places = [rows[address] for address in self._addresses]

    def at(self, start: int, offsets: Sequence[int]) -> list[Chain]:
        """An instruction with no line of its own keeps the chain of the one before it."""
        end = start + (offsets[-1] + 1 if offsets else 0)
        first, last = (bisect_right(self._addresses, limit - 1) for limit in (start, end))
        addresses, callers = self._addresses[first:last], list[Chain]([()] * (last - first))
        for low, high, chain in self._calls:
            if low < end and high > start:
                inside = range(*(bisect_right(addresses, limit - 1) for limit in (low, high)))
                callers[inside.start : inside.stop] = [chain] * len(inside)
        chains = [
            (place, *chain) for place, chain in zip(self._places[first:last], callers, strict=True)
        ]
        found = (max(bisect_right(addresses, start + offset) - 1, 0) for offset in offsets)
        return [chains[row] for row in found] if chains else []


def _files(unit: Any, program: Any) -> list[str]:
    """Before DWARF 5, files and folders count from 1."""
    root = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    base, is_old = os.fsdecode(root.value) if root else "", program.header.version < 5
    folders = [*([""] if is_old else []), *map(os.fsdecode, program.header.include_directory)]
    paths = (
        os.path.join(base, folders[file.dir_index], os.fsdecode(file.name))  # noqa: PTH118
        for file in program.header.file_entry
    )
    return [*([""] if is_old else []), *map(os.path.normpath, paths)]


def _inlined(
    dwarf: Any, entry: Any, files: list[str], outer: Chain
) -> Iterator[tuple[int, int, Chain]]:
    checkpoint()
    for child in entry.iter_children():
        chain, facts = outer, child.attributes
        if child.tag == "DW_TAG_inlined_subroutine" and "DW_AT_call_line" in facts:
            file = files[facts["DW_AT_call_file"].value]
            chain = (Location(file, facts["DW_AT_call_line"].value), *outer)
            yield from ((low, high, chain) for low, high in _ranges(dwarf, child))
        if child.has_children and not child.tag.endswith("_type"):
            yield from _inlined(dwarf, child, files, chain)


def _ranges(dwarf: Any, entry: Any) -> Iterator[tuple[int, int]]:
    facts = entry.attributes
    if "DW_AT_high_pc" in facts:
        low, high = facts["DW_AT_low_pc"].value, facts["DW_AT_high_pc"]
        yield low, high.value + (0 if high.form.startswith("DW_FORM_addr") else low)
    elif "DW_AT_ranges" in facts:
        start = entry.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
        base = start.value if start else 0
        for part in dwarf.range_lists().get_range_list_at_offset(
            facts["DW_AT_ranges"].value, entry.cu
        ):
            if hasattr(part, "base_address"):
                base = part.base_address
            else:
                shift = 0 if part.is_absolute else base
                yield part.begin_offset + shift, part.end_offset + shift
