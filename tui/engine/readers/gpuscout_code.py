"""The listings embedded in a GPUscout result."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tui.engine.cpp.sources import SourceFiles, is_library_file
from tui.engine.isa.amdgcn import objdump
from tui.engine.isa.ptx import PtxModule, split_modules
from tui.engine.isa.sass.listing import listed_arch, parse_kernel, split_kernels
from tui.engine.model import Listing, Location, PtxLine, Source
from tui.engine.model.architecture import arch_number

_PLACE = re.compile(r'//## File "(.*?)", line (\d+)|/\*([0-9a-f]+)\*/')


class NvidiaCode:
    def __init__(self, files: Mapping[str, str], sources: SourceFiles) -> None:
        text = files["sass"] or ""
        self._sources = sources
        self._ptx_text = str(files.get("ptx") or "")
        self.bodies = dict(reversed(split_kernels(text).items()))
        self.arch = listed_arch(text)
        self.marks_spills = "SpillRefill" in text

    def start_of(self, symbol: str) -> int:
        return 0

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        for symbol in symbols:
            listing, chains = parse_kernel(symbol, self.bodies[symbol]), self._chains(symbol)
            instructions = tuple(
                replace(each, locations=chain)
                if each.locations and (chain := chains.get(each.locations[0]))
                else each
                for each in listing.instructions
            )
            yield Listing(symbol, instructions)

    def places(self, symbol: str) -> dict[int, tuple[Location, ...]]:
        """Each offset's source line, without the cost of decoding the instructions."""
        chains, places = self._chains(symbol), {}
        current: tuple[Location, ...] = ()
        for file, line, offset in _PLACE.findall(self.bodies[symbol]):
            if offset:
                places[int(offset, 16)] = current
            else:
                location = Location(file, int(line))
                current = chains.get(location, (location,))
        return places

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        return self._ptx_of(listing.symbol)

    def source(self, file: str) -> Source | None:
        return self._sources.get(file)

    def _ptx_of(self, symbol: str) -> tuple[PtxLine, ...]:
        return next((each.kernel(symbol) for each in self._modules if symbol in each.entries), ())

    @cached_property
    def _modules(self) -> list[PtxModule]:
        wanted = arch_number(self.arch)
        modules = split_modules(self._ptx_text)
        return sorted(modules, key=lambda each: abs(arch_number(each.target) - wanted))

    def _chains(self, symbol: str) -> dict[Location, tuple[Location, ...]]:
        """The listing names the innermost line only. The PTX says who called it, if one did."""
        if not any(map(is_library_file, set(re.findall(r'File "(.*?)"', self.bodies[symbol])))):
            return {}
        callers: dict[Location, set[tuple[Location, ...]]] = defaultdict(set)
        for line in self._ptx_of(symbol):
            if line.locations:
                callers[line.locations[0]].add(line.locations)
        return {place: chains.pop() for place, chains in callers.items() if len(chains) == 1}


class AmdCode:
    arch = None  # the listing does not say
    marks_spills = False

    def __init__(self, files: Mapping[str, str], sources: SourceFiles) -> None:
        self._sources = sources
        self.bodies = objdump.split_kernels(files["assembly"] or "")

    def start_of(self, symbol: str) -> int:
        return objdump.start_of(self.bodies[symbol])

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        return (objdump.parse_kernel(symbol, self.bodies[symbol]) for symbol in symbols)

    def places(self, symbol: str) -> dict[int, tuple[Location, ...]]:
        return {each.offset: each.locations for each in next(self.listings([symbol])).instructions}

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        return ()

    def source(self, file: str) -> Source | None:
        return self._sources.get(file)
