"""The tables of a cubin: its kernels and their resources, without disassembling anything.

pyelftools reads the file's header. The section and symbol tables have thousands of rows in a
library, where it is slow, so `struct` reads those in bulk.
"""

import io
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from tui.engine.model import Dim3, Parameter, Resources

MAGIC = b"\x7fELF"
_CUDA_MACHINE = 190
_ENTRY_POINT = 0x10  # in st_other
RESERVED_SHARED = 1024
_EXECUTABLE = 2  # in e_type
_OBJECT = 1  # in st_info
_SECTION_ROW = struct.Struct("<IIQQQQII16x")
_SYMBOL_ROW = struct.Struct("<IBB18x")
Record = tuple[int, bytes]  # an attribute, and its payload


class _Attribute(IntEnum):
    MAX_THREADS = 0x05
    PARAMETER_BANK = 0x0A
    REQUIRED_THREADS = 0x10
    STACK_SIZE = 0x12
    PARAMETER = 0x17
    REGISTER_LIMIT = 0x1B
    REGISTERS = 0x2F
    CUDA_VERSION = 0x37
    LARGE_PARAMETER = 0x45
    VIRTUAL_RESOURCES = 0x4A
    BARRIERS = 0x4C


_SPECIFIC_TARGET = 0x09  # in .nv.compat


class _Header(NamedTuple):
    table_start: int
    row_size: int
    section_count: int
    names_index: int
    flags: int
    abi_version: int

    @property
    def table_end(self) -> int:
        return self.table_start + self.row_size * self.section_count


def _header_of(file: IO[bytes]) -> _Header | None:
    """Read an ELF header. None if the file ends before it does, or it is damaged."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(file)
        return _Header(
            elf["e_shoff"],
            elf["e_shentsize"],
            elf.num_sections(),
            elf.get_shstrndx(),
            elf["e_flags"],
            elf["e_ident"]["EI_ABIVERSION"],
        )
    except ELFError:
        return None


class _Section(NamedTuple):
    name_at: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


@dataclass(frozen=True)
class Entry:
    symbol: str
    index: int
    resources: Resources
    parameters: tuple[Parameter, ...]
    required_block: Dim3 | None
    cuda_version: int  # 135 for 13.5
    code: bytes = field(repr=False)

    @property
    def code_hash(self) -> int:
        return hash(self.code)


def is_cubin(head: bytes) -> bool:
    return head.startswith(MAGIC) and int.from_bytes(head[18:20], "little") == _CUDA_MACHINE


def is_cut_short(path: Path) -> bool:
    """A linker puts the section table last, and without it a file seems to hold no device code."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            return False
        header = _header_of(file)
    return header is None or path.stat().st_size < header.table_end


class Cubin:
    """Raises ValueError for a file that is cut short or damaged."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        if (header := _header_of(io.BytesIO(data))) is None:
            raise ValueError("its header is incomplete")
        try:
            self._sections = self._read_sections(header)
            self.arch = self._read_arch(header)
            self.entries = list(self._read_entries())
        except (struct.error, IndexError, KeyError) as error:
            raise ValueError("its tables are incomplete") from error

    def section(self, name: str) -> bytes:
        section = self._sections.get(name)
        return self._bytes(section) if section else b""

    @property
    def functions(self) -> set[str]:
        """The device functions with code of their own, as -rdc makes them."""
        names = (name for name in self._sections if name.startswith(".text."))
        return {name.removeprefix(".text.") for name in names} - {e.symbol for e in self.entries}

    @property
    def variables(self) -> list[str]:
        """The symbols of its data objects."""
        names, rows = self.section(".strtab"), _SYMBOL_ROW.iter_unpack(self.section(".symtab"))
        return [_text_at(names, name_at) for name_at, info, _ in rows if info & 0xF == _OBJECT]

    def _bytes(self, section: _Section) -> bytes:
        return self._data[section.offset : section.offset + section.size]

    def _read_sections(self, header: _Header) -> dict[str, _Section]:
        if header.row_size < _SECTION_ROW.size or header.table_end > len(self._data):
            raise ValueError("its section table is missing or incomplete")
        starts = range(header.table_start, header.table_end, header.row_size)
        rows = [_Section(*_SECTION_ROW.unpack_from(self._data, start)) for start in starts]
        names = self._bytes(rows[header.names_index])
        sections = {_text_at(names, row.name_at): row for row in rows[1:]}
        for name, section in sections.items():
            if name.startswith(".text.") and section.offset + section.size > len(self._data):
                raise ValueError("its code is incomplete")
        return sections

    def _read_arch(self, header: _Header) -> str:
        flags = header.flags
        if header.abi_version < 8:  # CUDA 12 and earlier
            return f"sm_{flags & 0xFF}{'a' if flags & 0x800 else ''}"
        is_specific = dict(_attributes(self.section(".nv.compat"))).get(_SPECIFIC_TARGET, b"")
        return f"sm_{flags >> 8 & 0xFF}{'a' if _number(is_specific) else ''}"

    def _read_entries(self) -> Iterator[Entry]:
        names = self.section(".strtab")
        by_symbol = values_by_symbol(_attributes(self.section(".nv.info")))
        symbols = _SYMBOL_ROW.iter_unpack(self.section(".symtab"))
        for index, (name_at, _, other) in enumerate(symbols):
            symbol = _text_at(names, name_at) if other & _ENTRY_POINT else ""
            if f".text.{symbol}" in self._sections:
                yield self._entry(symbol, index, by_symbol)

    def _entry(self, symbol: str, index: int, by_symbol: dict[tuple[int, int], int]) -> Entry:
        code = self._sections[f".text.{symbol}"]
        from_section = Resources(
            registers=code.info >> 24 or None,
            shared_bytes=self._shared_bytes(symbol),
            barriers=code.flags >> 20 & 0x1F,
        )
        records = list(_attributes(self.section(f".nv.info.{symbol}")))
        return entry_of(symbol, index, by_symbol, records, from_section, self._bytes(code))

    def _shared_bytes(self, symbol: str) -> int:
        section = self._sections.get(f".nv.shared.{symbol}")
        return max(section.size - self._reserved_shared, 0) if section else 0

    @cached_property
    def _reserved_shared(self) -> int:
        """What each kernel's section holds for the system. nvlink adds it with no section."""
        is_linked = _number(self._data[16:18]) == _EXECUTABLE
        is_added = is_linked and b".nv.reservedSmem.offset0\0" in self.section(".strtab")
        return RESERVED_SHARED if is_added or ".nv.shared.reserved.0" in self._sections else 0


def values_by_symbol(records: Iterable[Record]) -> dict[tuple[int, int], int]:
    """Key the values of .nv.info by their attribute and their symbol's index."""
    return {
        (attribute, _number(payload[:4])): _number(payload[4:8]) for attribute, payload in records
    }


def entry_of(
    symbol: str,
    index: int,
    by_symbol: dict[tuple[int, int], int],
    records: list[Record],
    from_section: Resources,
    code: bytes,
) -> Entry:
    """Describe a kernel by its attributes, which overrule what its sections' headers say."""
    facts = dict(records)
    required = _shape(facts.get(_Attribute.REQUIRED_THREADS))
    bound = _shape(facts.get(_Attribute.MAX_THREADS)) or required
    stack = by_symbol.get((_Attribute.STACK_SIZE, index))
    resources = replace(
        from_section,
        registers=by_symbol.get((_Attribute.REGISTERS, index), from_section.registers),
        stack_bytes=None if stack == 0xFFFF_FFFF else stack,  # recursion has no bound
        barriers=_number(facts.get(_Attribute.BARRIERS, b"")) or from_section.barriers,
        register_limit=_number(facts.get(_Attribute.REGISTER_LIMIT, b"")) or None,
        max_threads=bound[0] * bound[1] * bound[2] if bound else None,
        virtual_resources=_number(facts.get(_Attribute.VIRTUAL_RESOURCES, b"")),
    )
    base = _number(facts.get(_Attribute.PARAMETER_BANK, b"")[4:6])
    parameters = tuple(sorted(_parameters(records, base)))
    version = _number(facts.get(_Attribute.CUDA_VERSION, b""))
    return Entry(symbol, index, resources, parameters, required, version, code)


def _attributes(data: bytes) -> Iterator[Record]:
    position = 0
    while position + 4 <= len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, position)
        end = position + 4 + (size if form == 4 else 0)  # the other forms hold a value, not a size
        yield attribute, data[position + (4 if form == 4 else 2) : end]
        position = end


def _parameters(records: list[Record], base: int) -> Iterator[Parameter]:
    for attribute, payload in records:
        if attribute in (_Attribute.PARAMETER, _Attribute.LARGE_PARAMETER):
            offset, packed = struct.unpack_from("<HI", payload, 6)
            size = packed >> 18 if attribute == _Attribute.PARAMETER else packed & 0xFFFF
            yield Parameter(base + offset, size)


def _shape(payload: bytes | None) -> Dim3 | None:
    return struct.unpack_from("<III", payload) if payload else None


def _number(payload: bytes) -> int:
    return int.from_bytes(payload, "little")


def _text_at(table: bytes, start: int) -> str:
    return table[start : table.index(b"\0", start)].decode(errors="replace")
