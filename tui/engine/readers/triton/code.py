"""A Triton kernel's machine code, with its lines put right.

Triton 3.8 and 3.9 count lines up through inline assembly, and earlier ones leave out the calls
that a line is inlined at. TTGIR has both right, so instructions are placed through their PTX.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tui.engine.base.files import Scratch
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.sass.listing import parse_kernel
from tui.engine.isa.ttgir.module import Role, module_of
from tui.engine.model import Instruction, Listing, Location, PtxLine
from tui.engine.readers.amd_code import AssemblyCode
from tui.engine.readers.cubin import CubinCode

Chain = tuple[Location, ...]
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_PLACE = re.compile(r"^[ \t]*\.loc\s.*", re.MULTILINE)


class TritonCode(CubinCode):
    def __init__(
        self,
        path: Path,
        label: str,
        sources: SourceFiles,
        forms: tuple[str, str],
        scratch: Scratch | None = None,
        is_stale: bool = False,
    ) -> None:
        """`forms` are the PTX and the TTGIR. Stale code has no lines, as they may have moved."""
        ptx, self._ttgir = forms
        mended = _INLINE_ASSEMBLY.sub(lambda block: _PLACE.sub("", block[0]), ptx)
        super().__init__(path, label, sources, scratch, mended)
        self._is_stale = is_stale

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        bodies = self._disassembled("-gp", symbols)
        return (self._placed(symbol, bodies[symbol]) for symbol in symbols)

    def _placed(self, symbol: str, body: str) -> Listing:
        listing = parse_kernel(symbol, body, self.entries[symbol].code)
        chains = dict(self._lines(symbol))
        head = None if self._is_stale else self.module.head(symbol)
        placed: list[Instruction] = []
        for instruction in listing.instructions:
            number = instruction.locations[0].line if instruction.locations else None
            chain = chains.get(number, ()) if number else ()
            if not chain and head and (number or not placed):
                chain = (head,)
            if chain and instruction.operation.unit == "tensor":
                chain = _nearest(self._dots, chain) or chain  # ptxas gives it a neighbour's line
            placed.append(replace(instruction, locations=chain))
        if placed and head:
            placed[0] = replace(placed[0], locations=(head,))
        return replace(listing, instructions=tuple(placed))

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        chains = dict(self._lines(listing.symbol))
        lines = super().ptx(listing)
        return tuple(replace(line, locations=chains.get(line.number, ())) for line in lines)

    def _lines(self, symbol: str) -> Iterator[tuple[int, Chain]]:
        """Give each PTX line its chain, by number."""
        last: Chain = ()
        own: Chain | None = None
        for line in self.module.kernel(symbol) if not self._is_stale else ():
            if line.locations and line.locations is not own:
                own = line.locations
                known = self._chains.get(own[0], ()) if len(own) == 1 else ()
                last = _nearest(known, last) or own
            yield line.number, last if line.locations else ()

    @cached_property
    def _chains(self) -> dict[Location, list[Chain]]:
        found = defaultdict[Location, dict[Chain, None]](dict)
        for operation in module_of(self._ttgir).operations:
            if chain := operation.locations:
                found[chain[0]][chain] = None
        return {place: list(chains) for place, chains in found.items()}

    @cached_property
    def _dots(self) -> list[Chain]:
        chains = (dot.locations for dot in module_of(self._ttgir).having(Role.DOT))
        return [chain for chain in dict.fromkeys(chains) if chain]


def code_of(
    binary: Path,
    label: str,
    sources: SourceFiles,
    forms: tuple[str, str],
    scratch: Scratch | None = None,
    is_stale: bool = False,
) -> TritonCode | AssemblyCode:
    """For AMD the first form is assembly, which has all that the code object has."""
    if ".amdgcn_target" not in forms[0]:
        return TritonCode(binary, label, sources, forms, scratch, is_stale)
    return AssemblyCode(_PLACE.sub("", forms[0]) if is_stale else forms[0], label, sources)


def _nearest(chains: Sequence[Chain], near: Chain) -> Chain | None:
    """Choose the one that agrees longest from the kernel's own line inward, or comes soon after."""

    def distance(chain: Chain) -> list[tuple[bool, bool, int]]:
        return [
            (own.file != other.file, own.line < other.line, abs(own.line - other.line))
            for own, other in zip(chain[::-1], near[::-1], strict=False)
        ]

    return min(chains, key=distance, default=None)
