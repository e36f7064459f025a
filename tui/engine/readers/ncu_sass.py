"""A profile's machine code."""

from collections.abc import Iterator, Mapping, Sequence

from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.sass.addressed import labelled
from tui.engine.model import Listing, PtxLine, Source
from tui.engine.model.exports import ProfiledCode


def is_disassembled(code: ProfiledCode) -> bool:
    """A recent ncu prints ??? for the instructions of a GPU that it has dropped."""
    return not any("???" in each for each in code.texts[:4])


def listing_of(code: ProfiledCode, symbol: str) -> Listing:
    if not is_disassembled(code):
        return Listing(symbol, ())
    return Listing(symbol, labelled(code.offsets, code.texts, code.start, code.lines))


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
