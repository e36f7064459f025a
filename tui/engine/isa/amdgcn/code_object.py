"""A code object: an ELF with AMD's machine code, its kernel descriptors and a note of metadata."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from tui.engine.isa.amdgcn.convention import DESCRIPTOR_BYTES, descriptor_fields
from tui.engine.isa.amdgcn.metadata import arch_in, entries_of

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

_AMDGPU = (224).to_bytes(2, "little")
_METADATA_NOTE, _FUNCTION = 32, 2
# By the low byte of e_flags, for version 3, whose note does not name its target.
_MACHINES = {0x2C: "gfx900", 0x2F: "gfx906", 0x30: "gfx908", 0x3F: "gfx90a", 0x36: "gfx1030"}
_RELOCATIONS = {3: ("<Q", False), 6: ("<I", False), 10: ("<I", True)}  # and whether it is relative


class Extent(NamedTuple):
    address: int
    start: int  # in the file
    size: int


def is_code_object(head: bytes) -> bool:
    return head.startswith(b"\x7fELF") and head[18:20] == _AMDGPU


class CodeObject:
    def __init__(self, image: bytes) -> None:
        """Raise ValueError, with the reason, for one that is damaged."""
        from elftools.common.exceptions import ELFError

        self.image = image
        try:
            self._read()
        except (
            ELFError,
            struct.error,
            IndexError,
            KeyError,
            OverflowError,
            msgspec.DecodeError,
        ) as error:
            raise ValueError("its tables cannot be read") from error

    def elf(self) -> "ELFFile":
        from elftools.elf.elffile import ELFFile

        return ELFFile(BytesIO(self.image))

    def _read(self) -> None:
        elf = self.elf()
        self._headers = [section.header for section in elf.iter_sections()]
        self.is_linked = elf["e_type"] != "ET_REL"
        self.has_lines = any(s.name == ".debug_line" for s in elf.iter_sections())
        notes = self._of_type("SHT_NOTE")
        records = [record for header in notes for record in _records(self._content(header))]
        if not records:
            raise ValueError("it has no metadata, or that of version 2, which ROCm 5 left behind")
        arch = arch_in(str(records[0].get("amdhsa.target", ""))) or _MACHINES.get(
            elf["e_flags"] & 255
        )
        if arch is None:
            raise ValueError("it does not name its target")
        self.arch = arch
        symbols = list(self._symbols())
        self.functions = {name: place for name, kind, place in symbols if kind == _FUNCTION}
        descriptors = {
            name[:-3]: descriptor_fields(self.image[place.start : place.start + DESCRIPTOR_BYTES])
            for name, _, place in symbols
            if name.endswith(".kd")
        }
        self.entries = [
            entry
            for record in records
            for entry in entries_of(record.get("amdhsa.kernels"), arch, descriptors)
        ]
        self._size_functions(symbols)
        if not self.is_linked:
            self._relocate([place for _, _, place in symbols])

    def _of_type(self, kind: str) -> list[Any]:
        return [header for header in self._headers if header.sh_type == kind]

    def _content(self, header: Any) -> bytes:
        if header.sh_offset + header.sh_size > len(self.image):
            raise ValueError("it is cut short")
        return self.image[header.sh_offset : header.sh_offset + header.sh_size]

    def _symbols(self) -> Iterator[tuple[str, int, Extent]]:
        """Unlinked code has no addresses, so its places in the file stand for them."""
        table = (self._of_type("SHT_SYMTAB") or self._of_type("SHT_DYNSYM"))[0]
        names = self._content(self._headers[table.sh_link])
        for name, info, _, number, value, size in struct.iter_unpack(
            "<IBBHQQ", self._content(table)
        ):
            text = names[name : names.find(b"\0", name)].decode(errors="replace")
            if not 0 < number < len(self._headers):
                yield text, 0, Extent(0, 0, 0)
                continue
            section = self._headers[number]
            start = value - section.sh_addr + section.sh_offset
            size = size or section.sh_offset + section.sh_size - start
            is_debug = not section.sh_flags & 2  # it is not loaded, and is known by its offsets
            yield (
                text,
                info & 15,
                Extent(value if self.is_linked or is_debug else start, start, size),
            )

    def _size_functions(self, symbols: list[tuple[str, int, Extent]]) -> None:
        """Hand-written code states no sizes, so each function ends where the next one starts."""
        named = {name: place for name, _, place in symbols}
        for entry in self.entries:
            place = self.functions.setdefault(entry.symbol, named[entry.symbol])
            if not 0 < place.start < place.start + place.size <= len(self.image):
                raise ValueError(f"it has no code for {entry.symbol[:80]}")
        end = len(self.image)
        for name, place in sorted(self.functions.items(), key=lambda item: -item[1].start):
            if place.start < end:
                limit, end = end, place.start
                self.functions[name] = place._replace(size=min(place.size, limit - place.start))

    def _relocate(self, symbols: list[Extent]) -> None:
        image = bytearray(self.image)
        for table in self._of_type("SHT_RELA"):
            start = self._headers[table.sh_info].sh_offset
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", self._content(table)):
                if kind in _RELOCATIONS and symbols[symbol].start:
                    form, is_relative = _RELOCATIONS[kind]
                    value = (
                        symbols[symbol].address + addend - (start + offset if is_relative else 0)
                    )
                    struct.pack_into(
                        form, image, start + offset, value % 256 ** struct.calcsize(form)
                    )
        self.image = bytes(image)


def _records(notes: bytes) -> Iterator[dict[str, Any]]:
    at = 0
    while at + 12 <= len(notes):
        name, size, kind = struct.unpack_from("<III", notes, at)
        at += 12 + name + -name % 4
        if kind == _METADATA_NOTE:
            yield msgspec.msgpack.decode(notes[at : at + size], type=dict[str, Any])
        at += size + -size % 4
