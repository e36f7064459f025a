"""The kernels of an AMD code object or of assembly text, and where their listings come from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import Limit, json_in
from tui.engine.cpp.names import demangle, short_name
from tui.engine.cpp.sources import SourceFiles, is_library_file
from tui.engine.isa.amdgcn.accesses import memory_of
from tui.engine.isa.amdgcn.assembly import Assembly
from tui.engine.isa.amdgcn.code_object import CodeObject
from tui.engine.isa.amdgcn.lines import Lines
from tui.engine.isa.amdgcn.listing import Function, listing_of
from tui.engine.isa.amdgcn.metadata import Entry
from tui.engine.model import Kernel, Launch, Listing, Location, PtxLine, Source, Unchecked
from tui.engine.toolchain.amd_disassembler import disassemble

_METADATA = Limit(1 << 20, "Triton's metadata")


class _Code:
    def __init__(self, arch: str, entries: Sequence[Entry], label: str, sources: SourceFiles):
        self.arch, self._label, self._sources = arch, label, sources
        self.entries = {entry.symbol: entry for entry in entries}
        self.marks_spills = False

    def kernels(self) -> list[Kernel]:
        return [self._kernel(entry) for entry in self.entries.values()]

    def _kernel(self, entry: Entry) -> Kernel:
        signature, block = demangle(entry.symbol), entry.required_block
        return Kernel(
            self._label,
            entry.symbol,
            short_name(signature),
            signature,
            self.arch,
            self,
            "amd",
            entry.resources,
            entry.parameters,
            Launch(block, "required by the kernel") if block else None,
            marks_spills=self.marks_spills,
        )

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        raise NotImplementedError

    def head(self, symbol: str) -> Location | None:
        """Find a line of the kernel's own body."""
        return None

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        return ()

    def source(self, file: str) -> Source | None:
        return self._sources.get(file)


class AssemblyCode(_Code):
    def __init__(self, text: str, label: str, sources: SourceFiles) -> None:
        try:
            self._assembly = Assembly(text)
        except ValueError as error:
            raise InputError(f"{label} is damaged or cut-off AMD assembly: {error}.") from error
        super().__init__(self._assembly.arch, self._assembly.entries, label, sources)
        self.marks_spills = self._assembly.has_comments

    def _kernel(self, entry: Entry) -> Kernel:
        kernel = super()._kernel(entry)
        if (line := self._assembly.unexpanded(entry.symbol)) is None:
            return kernel
        reason = f"It has lines that only an assembler can expand, such as `{line[:40]}`."
        gap = Unchecked("code", kernel.name, reason, "Open its code object.", self._label)
        return replace(kernel, unchecked=(gap,))

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        for symbol in symbols:
            convention = self.entries[symbol].convention
            memory = memory_of(self.arch, convention.lanes)
            yield listing_of(symbol, convention, memory, self._function, lambda *_: None)

    def head(self, symbol: str) -> Location | None:
        return self._assembly.head(symbol)

    def _function(self, symbol: str) -> Function | None:
        """Older assembly names only a header's line. The user's line before it is its caller."""
        if (function := self._assembly.function(symbol)) is None:
            return None
        chains, caller = [], tuple[Location, ...]()
        for chain in function.locations:
            is_users = bool(chain) and not is_library_file(chain[-1].file)
            caller = chain[-1:] if is_users else caller
            chains.append((*chain, *caller) if chain and not is_users else chain)
        return function._replace(locations=chains)


class ObjectCode(_Code):
    def __init__(self, image: bytes, label: str, sources: SourceFiles) -> None:
        try:
            self._object = CodeObject(image)
        except ValueError as error:
            raise InputError(f"{label} has a damaged or cut-off code object: {error}.") from error
        super().__init__(self._object.arch, self._object.entries, label, sources)
        self._names = {place.address: name for name, place in self._object.functions.items()}

    @property
    def image(self) -> bytes:
        return self._object.image

    def machine_code(self, symbol: str) -> bytes:
        _, start, size = self._object.functions[symbol]
        return self.image[start : start + size]

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        callable_ = [name for name in self._object.functions if name not in self.entries]
        functions: dict[tuple[str, int], Function] = {}
        for lanes in {self.entries[symbol].convention.lanes for symbol in symbols}:
            own = [symbol for symbol in symbols if self.entries[symbol].convention.lanes == lanes]
            found = disassemble(self._object, [*own, *callable_], lanes, self._label)
            functions.update(
                zip(((name, lanes) for name in (*own, *callable_)), found, strict=True)
            )
        return (self._listing(symbol, functions) for symbol in symbols)

    def _listing(self, symbol: str, functions: dict[tuple[str, int], Function]) -> Listing:
        convention, places = self.entries[symbol].convention, self._object.functions

        def find(name: str) -> Function | None:
            function = functions.get((name, convention.lanes))
            if function is None or self._lines is None:
                return function
            return function._replace(
                locations=self._lines.at(places[name].address, function.offsets)
            )

        def name_at(name: str, offset: int) -> str | None:
            return self._names.get(places[name].address + offset)

        return listing_of(symbol, convention, memory_of(self.arch, convention.lanes), find, name_at)

    def head(self, symbol: str) -> Location | None:
        chains = self._lines.at(self._object.functions[symbol].address, [0]) if self._lines else []
        return chains[0][-1] if chains and chains[0] else None

    @cached_property
    def _lines(self) -> Lines | None:
        try:
            return Lines(self._object) if self._object.has_lines else None
        except ValueError as error:
            raise InputError(f"{self._label}: {error}.") from error


def given_at_entry(kernel: Kernel) -> list[str]:
    """Name the indices and pointers that it starts with, which needs no disassembly."""
    entries = kernel.code.entries if isinstance(kernel.code, _Code) else {}
    given = entries[kernel.symbol].convention.entry.values() if kernel.symbol in entries else ()
    return [operand.name for operand in given]


def is_understood(arch: str) -> bool:
    """Tell whether the decoder knows its ways: earlier and later ones address memory otherwise."""
    return bool(re.fullmatch(r"gfx(9\w\w|1[01]\d\d|120\d|(9|1[012])(-\d)?-generic)", arch))


def not_understood(arch: str, path: Path) -> Unchecked:
    reason = "gpulens reads code for gfx9 to gfx120x."
    return Unchecked("target", arch, reason, "Choose the target with --arch.", str(path))


def with_triton_launch(kernels: Sequence[Kernel], metadata: Path) -> list[Kernel]:
    try:
        facts = json_in(metadata, _METADATA)
        warps, shared = int(facts["num_warps"]), int(facts["shared"])
    except (InputError, ValueError, KeyError, TypeError, OverflowError):
        return list(kernels)  # some other file that happens to share the name
    return [
        replace(kernel, launch=Launch((threads, 1, 1), "Triton", shared))
        if 0 < (threads := warps * (kernel.resources.lanes or 0)) <= 1024 and shared >= 0
        else kernel
        for kernel in kernels
    ]
