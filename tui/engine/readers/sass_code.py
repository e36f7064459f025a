"""One cubin's part of a listing, as nvdisasm or cuobjdump prints it."""

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint
from tui.engine.cpp.names import demangle, is_runtime_function, short_name
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.elf import RESERVED_SHARED
from tui.engine.isa.sass.addressed import UNLINKED_CALL, labelled
from tui.engine.isa.sass.listing import parse_kernel, split_sections
from tui.engine.isa.sass.printed_tables import PrintedTables
from tui.engine.isa.sass.separate_functions import with_callees
from tui.engine.model import Kernel, Launch, Listing, PtxLine, Resources, Source, Unchecked
from tui.engine.model.architecture import arch_number

_INSTRUCTION = re.compile(r"^[ \t]*/\*([0-9a-f]{4,8})\*/\s+\{?\s*([@A-Z][^;}\n]*)", re.MULTILINE)
_ENCODING = re.compile(r"/\* 0x([0-9a-f]{16}) \*/")
_ENDS_CODE = re.compile(r"(NOP|BRA)\b")
_FUNCTION = re.compile(r"^[ \t]*Function : (.*\S)", re.MULTILINE)
_USAGE = re.compile(r"Function (.+):\s+REG:(\d{1,3}) STACK:(\d{1,9}|UNKNOWN) SHARED:(\d{1,9})")
# The columns that -plr adds, and the lines of PTX that -gp names in place of source lines.
_ASIDES = re.compile(r'//(?: [|+]|## File "\.nv_debug_ptx).*')
_WIDE = 16  # bytes per instruction, from sm_70
_FIRST_TO_COUNT_THE_RESERVE = 90


class _PrintedCode(ABC):
    def __init__(self, path: Path, arch: str, sources: SourceFiles) -> None:
        self._path, self._arch, self._sources = path, arch, sources
        self.bodies: Mapping[str, str] = {}

    @abstractmethod
    def kernels(self) -> Iterator[Kernel]: ...

    @abstractmethod
    def _listing(self, symbol: str) -> Listing: ...

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        return map(self._listing, symbols)

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        return ()

    def source(self, file: str) -> Source | None:
        return self._sources.get(file)

    def _kernel(self, symbol: str, resources: Resources) -> Kernel:
        checkpoint()
        if resources.stack_bytes == 0:
            resources = replace(resources, spill_store_bytes=0, spill_load_bytes=0)
        signature = demangle(symbol)
        name = short_name(signature)
        kernel = Kernel(str(self._path), symbol, name, signature, self._arch, self)
        return replace(kernel, resources=resources)

    def _check_whole(self, symbol: str) -> None:
        """Code ends in a branch to itself or in padding, and has no gaps."""
        found = _INSTRUCTION.findall(self.bodies[symbol])
        is_wide = arch_number(self._arch) >= 70
        if not (found and _ENDS_CODE.match(found[-1][1])) or (
            is_wide and int(found[-1][0], 16) != _WIDE * (len(found) - 1)
        ):
            name = short_name(demangle(symbol))
            raise InputError(f"{self._path} has only part of {name}: it is cut short or edited.")

    def _encodings(self, symbol: str) -> bytes:
        """Give the code's bytes, for their control bits, where all of them are printed."""
        body = self.bodies[symbol]
        words = _ENCODING.findall(body)
        if len(words) != 2 * len(_INSTRUCTION.findall(body)) or arch_number(self._arch) < 70:
            return b""
        return b"".join(bytes.fromhex(word)[::-1] for word in words)


class NvdisasmCode(_PrintedCode):
    def __init__(self, path: Path, arch: str, sources: SourceFiles, text: str) -> None:
        super().__init__(path, arch, sources)
        self.bodies = split_sections(_ASIDES.sub("", text))
        self._tables = PrintedTables(text, demangle)
        self._entries = [name for name, body in self.bodies.items() if "STO_CUDA_ENTRY" in body]
        others = self.bodies.keys() - self._entries
        self._functions = {name for name in others if not is_runtime_function(name)}
        self._marks_spills = "SpillRefill" in text

    def kernels(self) -> Iterator[Kernel]:
        for symbol in self._functions:
            self._check_whole(symbol)
        for symbol in reversed(self._entries):  # in the source's order
            self._check_whole(symbol)
            try:
                entry = self._tables.entry(symbol, self.bodies[symbol])
            except struct.error as error:
                raise InputError(f"{self._path}: the tables of {symbol} are damaged.") from error
            block = entry.required_block
            yield replace(
                self._kernel(symbol, entry.resources),
                parameters=entry.parameters if self._tables.describes(symbol) else None,
                launch=Launch(block, "required by the kernel") if block else None,
                marks_spills=self._marks_spills,
                has_separate_functions=bool(self._functions),
            )

    def _listing(self, symbol: str) -> Listing:
        from tui.engine.dataflow.address_spaces import with_known_spaces

        def parsed(name: str) -> Listing:
            return parse_kernel(name, self.bodies[name], self._encodings(name))

        linked = with_callees(parsed(symbol), self._functions, parsed)
        return with_known_spaces(linked, self._arch) if linked.separate_from else linked


class CuobjdumpCode(_PrintedCode):
    def __init__(
        self, path: Path, arch: str, sources: SourceFiles, text: str, text_above: str
    ) -> None:
        """`text_above` ends with the resources, where -res-usage was given too."""
        super().__init__(path, arch, sources)
        pieces = _FUNCTION.split(text)
        bodies = (body.partition("..........")[0] for body in pieces[2::2])
        self.bodies = dict(zip(pieces[1::2], bodies, strict=True))
        usage = _USAGE.findall(text_above.rpartition("..........")[2])
        self._resources = {name: self._usage(*figures) for name, *figures in usage}

    def _usage(self, registers: str, stack: str, shared: str) -> Resources:
        reserved = RESERVED_SHARED if arch_number(self._arch) >= _FIRST_TO_COUNT_THE_RESERVE else 0
        own_shared = int(shared) - reserved if int(shared) >= reserved else int(shared)
        return Resources(int(registers), own_shared, int(stack) if stack.isdecimal() else None)

    def kernels(self) -> Iterator[Kernel]:
        for symbol, body in reversed([*self.bodies.items()]):
            self._check_whole(symbol)
            if "RET.ABS" in body or (" RET" in body and " EXIT" not in body):
                continue  # a device function
            kernel = self._kernel(symbol, self._resources.get(symbol, Resources()))
            if UNLINKED_CALL.search(body):
                reason = "It calls code compiled apart (-rdc), which cuobjdump does not name."
                advice = "Open the binary, or nvdisasm's listing of it."
                gap = Unchecked("kernel", kernel.name, reason, advice, kernel.input)
                kernel = replace(kernel, unchecked=(gap,))
            yield kernel

    def _listing(self, symbol: str) -> Listing:
        found = _INSTRUCTION.findall(self.bodies[symbol])
        offsets, texts = [int(offset, 16) for offset, _ in found], [text for _, text in found]
        return Listing(symbol, labelled(offsets, texts, 0, {}, self._encodings(symbol)))
