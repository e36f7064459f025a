"""A cubin's tables, read back from the directives in which nvdisasm prints them."""

import re
from collections.abc import Callable, Iterator

from tui.engine.isa.elf import RESERVED_SHARED, Entry, Record, entry_of, values_by_symbol
from tui.engine.isa.sass.listing import listed_registers
from tui.engine.model import Resources

_SECTION = re.compile(r'^[ \t]*\.section\s+(\.nv\.(?:info|shared).*?),"', re.MULTILINE)
_ANY_SECTION = re.compile(r"^[ \t]*\.section\s", re.MULTILINE)
_DATA = re.compile(r"^[ \t]*(?:/\*\w+\*/\s*)?\.(byte|short|word|zero)\s+(.*?)\s*$", re.MULTILINE)
_NUMBER = re.compile(r"0x[0-9a-f]{1,8}")
_SYMBOL = re.compile(r"index@\((.*)\)")
_BARRIERS = re.compile(r"SHF_BARRIERS=(\d{1,2})")
_WIDTHS = {"byte": 1, "short": 2, "word": 4}
_SIZED = 4  # the form of a record whose payload follows its size


class PrintedTables:
    """With `nvdisasm -c` there are none, and only what the code's own header says is known."""

    def __init__(self, text: str, spelling: Callable[[str], str]) -> None:
        """`spelling` makes a symbol's names alike: c++filt leaves those of sections mangled."""
        self._spelling = spelling
        self._sections: dict[str, str] = {}
        for match in _SECTION.finditer(text):
            end = _ANY_SECTION.search(text, match.end())
            self._sections[match[1]] = text[match.end() : end.start() if end else None]
        self._indices: dict[str, int] = {}
        self._by_symbol = values_by_symbol(self._records(".nv.info"))
        is_linked = '"ET_EXEC"' in text and ".nv.reservedSmem.offset0" in text
        has_reserve = is_linked or ".nv.shared.reserved.0" in self._sections
        self._reserved = RESERVED_SHARED if has_reserve else 0

    def describes(self, symbol: str) -> bool:
        return f".nv.info.{symbol}" in self._sections

    def entry(self, symbol: str, body: str) -> Entry:
        """Raises struct.error where a record is incomplete."""
        unstated = 0 if self.describes(symbol) else None
        shared, barriers = self._shared_bytes(symbol), _BARRIERS.search(body)
        from_section = Resources(
            registers=listed_registers(body),
            shared_bytes=unstated if shared is None else shared,
            barriers=int(barriers[1]) if barriers else unstated,
        )
        records = list(self._records(f".nv.info.{symbol}"))
        return entry_of(symbol, self._index(symbol), self._by_symbol, records, from_section, b"")

    def _index(self, symbol: str) -> int:
        return self._indices.setdefault(self._spelling(symbol), len(self._indices))

    def _shared_bytes(self, symbol: str) -> int | None:
        if (section := self._sections.get(f".nv.shared.{symbol}")) is None:
            return None
        sizes = re.findall(r"\.zero\s+(\d{1,9})", section)
        return max(sum(map(int, sizes)) - self._reserved, 0)

    def _records(self, section: str) -> Iterator[Record]:
        for text in self._sections.get(section, "").split("//----- nvinfo")[1:]:
            data = b"".join(self._bytes(kind, values) for kind, values in _DATA.findall(text))
            if len(data) >= 2:
                yield data[1], data[4 if data[0] == _SIZED else 2 :]

    def _bytes(self, kind: str, values: str) -> bytes:
        """Assemble one directive. Labels, which give only sizes and offsets, count as 0."""
        if kind == "zero":
            return b""  # padding
        if symbol := _SYMBOL.fullmatch(values):
            numbers = [self._index(symbol[1])]
        else:
            numbers = [int(number, 16) for number in _NUMBER.findall(values)] or [0]
        width = _WIDTHS[kind]
        return b"".join((number % 256**width).to_bytes(width, "little") for number in numbers)
