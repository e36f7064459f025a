"""A cubin, on its own or as what every other kind of code becomes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, stamp_of, stamps_of
from tui.engine.base.user_files import Limit, head_of, json_in
from tui.engine.cpp.names import demangle, is_runtime_function, short_name, told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.elf import Cubin, Entry, is_cubin
from tui.engine.isa.ptx import PtxModule
from tui.engine.isa.sass.listing import parse_kernel, split_sections
from tui.engine.isa.sass.separate_functions import with_callees
from tui.engine.model import Kernel, Launch, Listing, PtxLine, Report, Source, Unchecked
from tui.engine.model.architecture import arch_number
from tui.engine.project.options import Options
from tui.engine.readers import cupy_cache
from tui.engine.readers.lambda_bodies import lambda_body
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.binutils import disassemble
from tui.engine.toolchain.targets import OLDEST_ARCH, is_readable

LIMIT = Limit(1 << 30, "a cubin")
_METADATA = Limit(1 << 20, "Triton's metadata")
_FIRST_TO_MARK_SPILLS = 130
# Bytes. nvdisasm takes longer to start than to list so few, and one cached listing serves them all.
_LISTED_WHOLE = 256 << 10


class CubinCode:
    def __init__(
        self,
        path: Path,
        label: str,
        sources: SourceFiles,
        scratch: Scratch | None = None,
        ptx: str | None = None,
        unlinked_ptx: Callable[[str], tuple[PtxLine, ...]] = lambda symbol: (),
    ) -> None:
        """`ptx` is the text that was assembled. Without it, line information embeds a copy."""
        self._path, self._label, self._sources = path, label, sources
        self._scratch = scratch  # the file lasts as long as someone holds this
        self._stamp = stamp_of(path)
        self._given_ptx, self._unlinked_ptx = ptx, unlinked_ptx
        cubin = self._tables()
        self.arch = cubin.arch
        self.is_debug_build = bool(cubin.section(".nv_debug_info_reg_sass"))
        own = (symbol for symbol in cubin.functions if not is_runtime_function(symbol))
        self._functions = {symbol: cubin.section(f".text.{symbol}") for symbol in own}
        self.entries = {entry.symbol: entry for entry in cubin.entries}

    @property
    def image(self) -> bytes:
        return self._path.read_bytes()

    def kernels(self, attempt: Attempt | None = None) -> list[Kernel]:
        """List the kernels in source order. `attempt` has ptxas's report, where there is one."""
        entries = sorted(self.entries.values(), key=lambda entry: -entry.index)
        spills = attempt.spills if attempt else {}
        kernels = [self._kernel(entry, spills.get(entry.symbol)) for entry in entries]
        if attempt and attempt.has_warnings:
            return [replace(e, assembler_warnings=attempt.warnings_for(e.symbol)) for e in kernels]
        return kernels

    def _kernel(self, entry: Entry, spills: tuple[int, int] | None) -> Kernel:
        resources, signature = entry.resources, demangle(entry.symbol)
        if spills := spills or ((0, 0) if resources.stack_bytes == 0 else None):
            resources = replace(resources, spill_store_bytes=spills[0], spill_load_bytes=spills[1])
        if self._given_ptx is not None:
            dynamic = self.module.has_dynamic_shared(entry.symbol)
            resources = replace(resources, has_dynamic_shared=dynamic)
        block, name = entry.required_block, short_name(signature)
        return Kernel(
            self._label,
            entry.symbol,
            name,
            signature,
            self.arch,
            self,
            resources=resources,
            parameters=entry.parameters,
            launch=Launch(block, "required by the kernel") if block else None,
            marks_spills=entry.cuda_version >= _FIRST_TO_MARK_SPILLS,
            has_separate_functions=bool(self._functions),
            body=lambda_body(name, entry, lambda: self.module, self.source),
        )

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]:
        bodies = self._disassembled("-gi", symbols)  # at once, where parsing waits to be asked
        return (self._listing(symbol, bodies) for symbol in symbols)

    def _listing(self, symbol: str, bodies: dict[str, str]) -> Listing:
        def function(name: str) -> Listing:
            return parse_kernel(name, bodies[name], self._functions[name])

        listing = parse_kernel(symbol, bodies.pop(symbol), self.entries[symbol].code)
        if listing.instructions and not listing.instructions[0].locations:
            listing = self._with_first_line(listing)
        if not self._functions:
            return listing
        from tui.engine.dataflow.address_spaces import with_known_spaces

        linked = with_callees(listing, self._functions.keys() & bodies.keys(), function)
        return with_known_spaces(linked, self.arch) if linked.separate_from else listing

    def _with_first_line(self, listing: Listing) -> Listing:
        """nvdisasm names no line that the kernel before ended on, as a one-line template's does."""
        head = self.module.head(listing.symbol)
        if head is None:
            return listing
        unplaced = list(takewhile(lambda found: not found.locations, listing.instructions))
        placed = (replace(instruction, locations=(head,)) for instruction in unplaced)
        return replace(listing, instructions=(*placed, *listing.instructions[len(unplaced) :]))

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]:
        lines = self.module.kernel(listing.symbol)
        if not lines:
            return self._unlinked_ptx(listing.symbol)
        body = self._disassembled("-gp", [listing.symbol])[listing.symbol]
        offsets = defaultdict(list)
        for instruction in parse_kernel(listing.symbol, body).instructions:
            if instruction.locations:
                offsets[instruction.locations[0].line].append(instruction.offset)
        origins = {each.offset: each.locations for each in listing.instructions}
        return tuple(
            replace(line, offsets=tuple(made), locations=line.locations or origins.get(made[0], ()))
            if (made := offsets.get(line.number))
            else line
            for line in lines
        )

    def source(self, file: str) -> Source | None:
        return self._sources.get(file)

    @cached_property
    def module(self) -> PtxModule:
        if self._given_ptx is not None:
            return PtxModule(self._given_ptx)
        embedded = self._tables().section(".nv_debug_ptx_txt")
        return PtxModule(embedded.decode(errors="replace").replace("\0", "\n"))

    def _tables(self) -> Cubin:
        try:
            return Cubin(self._path.read_bytes())
        except ValueError as error:
            raise InputError(f"{self._label} is a damaged or cut-off cubin: {error}.") from error
        except OSError as error:
            raise InputError(f"{self._label}: {error.strerror}.") from error

    def _disassembled(self, lines: str, symbols: Sequence[str]) -> dict[str, str]:
        if stamp_of(self._path) != self._stamp:
            raise InputError(f"{self._label} has changed since it was opened. Reload it.")
        is_small = self._stamp is not None and self._stamp[1] <= _LISTED_WHOLE
        is_whole = (
            is_small or len(symbols) == len(self.entries) or (self._functions and lines == "-gi")
        )
        indices = [] if is_whole else [self.entries[symbol].index for symbol in symbols]
        bodies = split_sections(disassemble(self._path, self._label, lines, indices))
        if missing := next((symbol for symbol in symbols if symbol not in bodies), None):
            raise InputError(f"{self._label} is damaged: nvdisasm finds no code for {missing}.")
        return bodies


def too_old(label: str | Path, arch: str) -> InputError:
    return InputError(
        f"{label} is built for {arch}, and CUDA 13's nvdisasm reads sm_{OLDEST_ARCH} and later. "
        "Set GPULENS_NVDISASM to the nvdisasm of a CUDA 12 toolkit."
    )


def debug_build(path: Path, kernels: Sequence[Kernel]) -> Iterator[Unchecked]:
    if any(isinstance(k.code, CubinCode) and k.code.is_debug_build for k in kernels):
        reason = "It is a debug build (-G), whose findings say nothing about speed."
        yield Unchecked("input", str(path), reason, "Build it without -G.", str(path))


def once_each(kernels: Iterable[Kernel]) -> tuple[list[Kernel], list[Kernel]]:
    """The first of each symbol and architecture, and those whose other copies differ."""
    first: dict[tuple[str, str | None], Kernel] = {}
    differing: dict[Kernel, None] = {}
    for kernel in kernels:
        kept = first.setdefault((kernel.symbol, kernel.arch), kernel)
        if kept is not kernel and _fingerprint(kept) != _fingerprint(kernel):
            differing[kept] = None
    return list(first.values()), list(differing)


def _fingerprint(kernel: Kernel) -> object:
    if not isinstance(kernel.code, CubinCode):
        return kernel.resources
    entry = kernel.code.entries[kernel.symbol]
    return entry.resources, entry.code_hash


def recognise(head: bytes, path: Path) -> bool:
    return is_cubin(head) or cupy_cache.recognise(head)


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return True


def read(path: Path, options: Options) -> Report:
    LIMIT.check(path)
    stamps, place, scratch = stamps_of([path, path.with_suffix(".json")]), path, None
    if cupy_cache.recognise(head_of(path)):
        scratch = Scratch()
        place = scratch.path / "kernel.cubin"
        place.write_bytes(cupy_cache.cubin_in(path))
    code = CubinCode(place, str(path), SourceFiles(path), scratch)
    if not is_readable(code.arch):
        raise too_old(path, code.arch)
    kernels = code.kernels()
    if scratch:
        kernels = [replace(k, is_of_cupy=cupy_cache.is_generated(path, k.name)) for k in kernels]
    if launch := _triton_launch(path.with_suffix(".json")):
        kernels = [replace(kernel, launch=launch) for kernel in kernels]
    notes = []
    for arch in options.archs:
        if arch_number(arch) != arch_number(code.arch):
            notes.append(f"{path} is built for {code.arch}, so {arch} does not apply to it.")
    unchecked = tuple(debug_build(path, kernels))
    return Report(
        path, "cubin", told_apart(kernels), notes=tuple(notes), stamps=stamps, unchecked=unchecked
    )


def _triton_launch(metadata: Path) -> Launch | None:
    try:
        facts = json_in(metadata, _METADATA)
        warps, shared = int(facts["num_warps"]), int(facts["shared"])
    except (InputError, ValueError, KeyError, TypeError, OverflowError):
        return None  # some other file that happens to share the cubin's name
    return Launch((32 * warps, 1, 1), "Triton", shared) if 0 < warps <= 32 and shared >= 0 else None
