"""The source line of each address in a code object, with the calls that it was inlined at."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from tui.engine.base.jobs import checkpoint
from tui.engine.isa.amdgcn.code_object import CodeObject
from tui.engine.isa.amdgcn.dwarf import Entries, line_rows
from tui.engine.model import Location

Chain = tuple[Location, ...]
_DEEPEST = 256  # inlined calls


class Lines:
    def __init__(self, code: CodeObject) -> None:
        rows: dict[int, Location] = {}
        calls: list[tuple[int, int, Chain]] = []  # an outer one comes before its inner ones
        located = cache(Location)
        try:
            dwarf = code.elf().get_dwarf_info(relocate_dwarf_sections=False)
            for unit in dwarf.iter_CUs():
                if program := dwarf.line_program_for_CU(unit):
                    files = _files(unit, program)
                    rows.update(
                        (address, located(files[file], line))
                        for address, file, line in line_rows(dwarf, program)
                    )
                    calls += _inlined(Entries(dwarf, unit), files)
        except Exception as error:  # pyelftools raises whatever a damaged table leads it into
            checkpoint()
            raise ValueError("its line information is damaged") from error
        self._addresses = addresses = sorted(rows)
        self._places = [rows[address] for address in addresses]
        self._callers = list[Chain]([()] * len(addresses))
        for low, high, chain in calls:
            first, last = bisect_left(addresses, low), bisect_left(addresses, high)
            self._callers[first:last] = [chain] * (last - first)

    def at(self, start: int, offsets: Sequence[int]) -> list[Chain]:
        """Where the compiler has merged several lines' instructions, the chain is empty."""
        end = start + (offsets[-1] + 1 if offsets else 0)
        own = slice(*(bisect_left(self._addresses, limit) for limit in (start, end)))
        pairs = zip(self._places[own], self._callers[own], strict=True)
        addresses = self._addresses[own]
        chains = [(place, *chain) if place.line else () for place, chain in pairs]
        if not chains:
            return []
        return [chains[bisect_right(addresses, start + offset, 1) - 1] for offset in offsets]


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


def _inlined(entries: Entries, files: list[str]) -> Iterator[tuple[int, int, Chain]]:
    chains: list[Chain] = [()]  # by depth
    for depth, file, line, ranges in entries.inlined_calls():
        chain = (Location(files[file], line), *chains[depth][:_DEEPEST])
        chains[depth + 1 :] = [chain]
        yield from ((low, high, chain) for low, high in ranges)
