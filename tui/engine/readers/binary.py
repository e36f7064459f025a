"""Fatbins, objects, libraries and executables: containers of cubins and PTX."""

import mmap
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import Scratch, read_text, stamps_of
from tui.engine.base.jobs import checkpoint, progress
from tui.engine.cpp.names import told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.elf import MAGIC
from tui.engine.isa.ptx import PtxModule
from tui.engine.model import Kernel, PtxLine, Report, Unchecked
from tui.engine.model.architecture import arch_number
from tui.engine.project.options import Options
from tui.engine.readers.cubin import CubinCode, debug_build, once_each, too_old
from tui.engine.readers.each_target import chosen_targets, read_each_target
from tui.engine.readers.ptx_source import assembled
from tui.engine.toolchain.binutils import extract, list_architectures
from tui.engine.toolchain.targets import OLDEST_ARCH, is_readable, not_shown

_FATBIN, _ARCHIVE = b"\x50\xed\x55\xba", b"!<arch>\n"


def recognise(head: bytes, path: Path) -> bool:
    return head.startswith((MAGIC, _FATBIN, _ARCHIVE))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return may_hold_kernels(path)


def may_hold_kernels(path: Path) -> bool:
    """Far quicker than asking cuobjdump about every program in a folder."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(_FATBIN) >= 0


def read(path: Path, options: Options) -> Report:
    return read_each_target(_read_target, path, options)


def _read_target(path: Path, options: Options) -> Report:
    progress(f"Listing {path.name}")
    stamps, container = stamps_of([path]), _Container(path)
    if not container.machine_code and not container.ptx:
        if may_hold_kernels(path):
            raise InputError(
                f"{path} holds no machine code or PTX. If it was built with -dlto, "
                "open the linked program."
            )
        raise NoKernelsError(f"{path} holds no CUDA device code.")
    offered = [arch for arch in container.machine_code if is_readable(arch)]
    notes = []
    if chosen := chosen_targets(offered, options):
        found = [kernel for arch in chosen for kernel in container.kernels(arch)]
        if options.arch and arch_number(chosen[0]) != arch_number(options.arch):
            notes.append(f"{path}: {options.arch} runs its code for {chosen[0]}, which is shown.")
    else:
        found = list(container.kernels_from_ptx(options))
        notes.append(f"{path}: this code is assembled from its PTX, as a driver would do it.")
    if options.every_arch:
        found += container.kernels_only_in_ptx(found, options)
    kernels, differing = once_each(found)
    unchecked = (
        *(() if options.arch else _other_targets(path, container.machine_code, chosen)),
        *debug_build(path, found),
        *_other_copies(path, differing, found),
    )
    return Report(
        path,
        "binary",
        told_apart(kernels),
        tuple(offered),
        notes=tuple(notes),
        stamps=stamps,
        unchecked=unchecked,
    )


def _other_targets(path: Path, held: list[str], chosen: list[str]) -> Iterator[Unchecked]:
    for arch in (each for each in held if each not in chosen):
        if is_readable(arch):
            yield not_shown(arch, path)
        else:
            reason = f"CUDA 13's nvdisasm reads sm_{OLDEST_ARCH} and later."
            advice = "Choose the target with --arch, or set GPULENS_NVDISASM to CUDA 12's."
            yield Unchecked("target", arch, reason, advice, str(path))


def _other_copies(path: Path, differing: list[Kernel], found: list[Kernel]) -> Iterator[Unchecked]:
    for kernel in differing:
        copies = (k for k in found if (k.symbol, k.arch) == (kernel.symbol, kernel.arch))
        # A template is in every object file that uses it, and its addresses differ in each.
        if "<" not in kernel.name or any(k.resources != kernel.resources for k in copies):
            reason = f"Several object files have other code for it on {kernel.arch}."
            advice = "Only the first is shown. Open the object files themselves."
            yield Unchecked("kernel", kernel.name, reason, advice, str(path))


class _Container:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._scratch = Scratch()
        self._sources = SourceFiles(path)
        self.machine_code, self.ptx = (
            sorted(found, key=lambda arch: (arch_number(arch), arch))
            for found in list_architectures(path)
        )

    def kernels(self, arch: str) -> Iterator[Kernel]:
        for cubin in extract(self._path, "cubin", arch, self._scratch.path):
            checkpoint()
            code = CubinCode(
                cubin, str(self._path), self._sources, self._scratch, unlinked_ptx=self._ptx_of
            )
            yield from code.kernels()

    def kernels_from_ptx(self, options: Options) -> Iterator[Kernel]:
        wanted = arch_number(options.arch) or 1000
        usable = [arch for arch in self.ptx if arch_number(arch) <= wanted]
        if not usable:
            if options.arch is None or options.arch in self.machine_code:
                raise too_old(self._path, options.arch or self.machine_code[-1])
            held = ", ".join(dict.fromkeys(self.machine_code + self.ptx))
            raise InputError(f"{self._path} has no code for {options.arch}. It has {held}.")
        for file in extract(self._path, "ptx", usable[-1], self._scratch.path):
            text = read_text(file)
            if PtxModule(text).entries:
                yield from assembled(text, self._path, replace(options, instantiate=()))[0]

    def kernels_only_in_ptx(self, found: list[Kernel], options: Options) -> list[Kernel]:
        """Kernels that a driver would assemble, as they have no machine code for their target."""
        more: list[Kernel] = []
        wanted = arch_number(options.arch)
        for arch in (each for each in reversed(self.ptx) if arch_number(each) <= (wanted or 1000)):
            is_own_target = is_readable(arch) and not wanted
            for file in extract(self._path, "ptx", arch, self._scratch.path):
                known = {
                    kernel.symbol
                    for kernel in (*found, *more)
                    if not is_own_target or arch_number(kernel.arch) == arch_number(arch)
                }
                if missing := PtxModule(text := read_text(file)).entries.keys() - known:
                    built, _ = assembled(text, self._path, replace(options, instantiate=()))
                    more += [kernel for kernel in built if kernel.symbol in missing]
        return more

    @cached_property
    def _modules(self) -> list[PtxModule]:
        files = extract(self._path, "ptx", self.ptx[-1], self._scratch.path) if self.ptx else []
        return [PtxModule(read_text(file)) for file in files]

    def _ptx_of(self, symbol: str) -> tuple[PtxLine, ...]:
        return next((each.kernel(symbol) for each in self._modules if symbol in each.entries), ())
