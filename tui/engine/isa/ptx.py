"""PTX text: each kernel's lines, and the source line that each came from."""

import re
from collections.abc import Iterator
from functools import cached_property

from tui.engine.base.files import unescaped
from tui.engine.model import Location, PtxLine

_FILE = re.compile(r'^[ \t]*\.file\s+(\d+)\s+"([^"]*)"', re.MULTILINE)
_LOC = re.compile(r"\s*\.loc\s+(\d+)\s+(\d+)\s+(\d+)(?:.*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?")
_INLINED = re.compile(r"\.loc\s+(\d+)\s+(\d+)\s+(\d+)\s*,\s*function_name\s+([\w$]+)")
_STRING = re.compile(r"^([\w$]+):\s*((?:\.b8\s+[\d,]+\s*)+)", re.MULTILINE)
_ENTRY = re.compile(r"\s*(?:\.\w+\s+)*\.entry\s+([\w$]+)")
_DYNAMIC_SHARED = re.compile(r"\.extern\s+\.shared\b[^;\[]*?([\w$]+)\s*\[\s*\]")
_CALL = re.compile(r"\s*(?:@\S+\s+)?call\b")
_TARGET = re.compile(r"^[ \t]*\.target\s+(sm_\d+[af]?)", re.MULTILINE)


def split_modules(text: str) -> list["PtxModule"]:
    """cuobjdump prints one module after another, each numbering its files afresh."""
    starts = [match.start() for match in re.finditer(r"^\.version\s", text, re.MULTILINE)]
    return [PtxModule(text[a:b]) for a, b in zip(starts, [*starts[1:], len(text)], strict=False)]


class PtxModule:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = text.split("\n")

    @property
    def target(self) -> str | None:
        match = _TARGET.search(self._text)
        return match[1] if match else None

    @cached_property
    def entries(self) -> dict[str, int]:
        """The index of the line on which each kernel starts."""
        return {
            match[1]: index
            for index, line in enumerate(self._lines)
            if ".entry" in line and (match := _ENTRY.match(line))
        }

    @cached_property
    def _files(self) -> dict[str, str]:
        return {number: unescaped(path) for number, path in _FILE.findall(self._text)}

    def kernel(self, symbol: str) -> tuple[PtxLine, ...]:
        """Without blank lines and `.loc` directives, which the panes' links make needless."""
        return tuple(self._body(self.entries[symbol])) if symbol in self.entries else ()

    def head(self, symbol: str) -> Location | None:
        """The line on which the kernel is defined."""
        match = self._first(symbol, _LOC)
        return Location(self._files.get(match[1], "?"), int(match[2])) if match else None

    def inlined_in(self, symbol: str) -> dict[str, list[tuple[Location, int]]]:
        """The lines and columns of each function that is inlined in the kernel, by its symbol."""
        found: dict[str, list[tuple[Location, int]]] = {}
        for line in self._lines_of(symbol):
            match = _INLINED.search(line)
            if match and int(match[2]) and match[4] in self._strings:
                place = Location(self._files.get(match[1], "?"), int(match[2])), int(match[3])
                found.setdefault(self._strings[match[4]], []).append(place)
        return found

    @cached_property
    def _strings(self) -> dict[str, str]:
        """The debug strings by label, which PTX writes as lists of bytes."""
        start = max(self._text.rfind(".debug_str"), 0)
        return {
            label: bytes(int(byte) & 255 for byte in re.findall(r"\b\d+", listed))
            .partition(b"\0")[0]
            .decode(errors="replace")
            for label, listed in _STRING.findall(self._text, start)
        }

    def has_dynamic_shared(self, symbol: str) -> bool | None:
        """Tell if it is used, or give None where a function that the kernel calls may use it."""
        if self._dynamic_shared is None:
            return False
        if self._first(symbol, self._dynamic_shared):
            return True
        return None if self._first(symbol, _CALL) else False

    @cached_property
    def _dynamic_shared(self) -> re.Pattern[str] | None:
        names = "|".join(map(re.escape, _DYNAMIC_SHARED.findall(self._text)))
        return re.compile(rf".*(?<![\w$%])({names})(?![\w$])") if names else None

    def _first(self, symbol: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next(filter(None, map(pattern.match, self._lines_of(symbol))), None)

    def _lines_of(self, symbol: str) -> Iterator[str]:
        depth = 0
        for index in range(self.entries.get(symbol, len(self._lines)), len(self._lines)):
            yield (code := self._lines[index].partition("//")[0])
            depth += code.count("{") - code.count("}")
            if depth == 0 and "}" in code:
                return

    def locations_at(self, number: int) -> tuple[Location, ...]:
        start = max((index for index in self.entries.values() if index < number), default=0)
        return next((line.locations for line in self._body(start) if line.number == number), ())

    def _body(self, start: int) -> Iterator[PtxLine]:
        chains: dict[tuple[str, ...], tuple[Location, ...]] = {}
        chain: tuple[Location, ...] = ()
        depth = 0
        for index in range(start, len(self._lines)):
            text = self._lines[index].rstrip()
            if match := _LOC.match(text):
                place, caller = match.groups()[:3], match.groups()[3:]
                chain = (Location(self._files.get(place[0], "?"), int(place[1])),)
                if caller[0]:
                    plain = (Location(self._files.get(caller[0], "?"), int(caller[1])),)
                    chain += chains.get(caller, plain)
                chains[place] = chain
            elif text:
                code = text.partition("//")[0]
                is_instruction = code.strip() and not code.lstrip().startswith((".", "{", "}"))
                has_place = is_instruction and not code.endswith(":")
                yield PtxLine(index + 1, text, chain if has_place else ())
                depth += code.count("{") - code.count("}")
                if depth == 0 and code.strip() == "}":
                    return
