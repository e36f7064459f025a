"""AMD's code objects: alone, in an offload bundle, or in an object, a library or an executable."""

import mmap
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import stamps_of
from tui.engine.base.jobs import checkpoint, progress
from tui.engine.base.user_files import Limit
from tui.engine.cpp.names import told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.amdgcn.bundles import COMPRESSED, MAGIC, Member, members_in
from tui.engine.isa.amdgcn.code_object import is_code_object
from tui.engine.model import Kernel, Report, Unchecked
from tui.engine.project.options import Options

LIMIT = Limit(16 << 30, "a binary")
_ARCHIVE, _ELF = b"!<arch>\n", b"\x7fELF"
_SECTIONS = (b".hip_fatbin\0", MAGIC + b"hip")  # the second has the bitcode of -fgpu-rdc


def recognise(head: bytes, path: Path) -> bool:
    if is_code_object(head) or head.startswith((MAGIC, COMPRESSED)):
        return True
    if not head.startswith((_ELF, _ARCHIVE)):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(_regions(data))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    """Triton keeps the assembly too, which marks its spills and needs no tool."""
    return not path.with_suffix(".amdgcn").exists()


def _regions(data: mmap.mmap) -> Iterator[tuple[int, int]]:
    """Yield the extent of each section of device code, in an ELF or in those of an archive."""
    if data[:8] != _ARCHIVE:
        yield from _section(data, 0) if data[:4] == _ELF else [(0, len(data))]
        return
    at = len(_ARCHIVE)
    while (size := data[at + 48 : at + 58].strip()).isdigit():
        yield from _section(data, at + 60) if data[at + 60 : at + 64] == _ELF else ()
        at += 60 + int(size) + int(size) % 2


def _section(data: mmap.mmap, start: int) -> list[tuple[int, int]]:
    """This is asked of every program in a folder, so it reads no more than it must."""
    try:
        table, count, names = struct.unpack_from("<Q12xHH", data, start + 40)
        rows = [struct.unpack_from("<I20xQQ", data, start + table + 64 * n) for n in range(count)]
        first = start + rows[names][1]
    except (struct.error, IndexError, OverflowError):  # it is cut short, and reading it says so
        return [(start, len(data) + 1)] if data.find(b"hipv4-amdgcn-", start) >= 0 else []
    return [
        (start + offset, start + offset + size)
        for name, offset, size in rows
        if data[first + name : first + name + 32].startswith(_SECTIONS)
    ]


def read(path: Path, options: Options) -> Report:
    from tui.engine.isa.amdgcn.metadata import arch_in
    from tui.engine.readers.amd_code import (
        ObjectCode,
        is_understood,
        not_understood,
        with_triton_launch,
    )
    from tui.engine.toolchain.hip_targets import chosen_amd_targets
    from tui.engine.toolchain.targets import not_shown

    LIMIT.check(path)
    progress(f"Listing {path.name}")
    metadata, sources = path.with_suffix(".json"), SourceFiles(path)
    stamps, notes = stamps_of([path, metadata]), tuple[str, ...]()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if is_code_object(data[:64]):
            codes = [ObjectCode(data[:], str(path), sources)]
            held = chosen = [codes[0].arch]
            notes = other_targets_noted(path, held, options)
        else:
            members = _members(data, path)
            held = list(dict.fromkeys(arch_in(m.target) or m.target for m in members))
            chosen = chosen_amd_targets([*filter(is_understood, held)], options, path)
            codes = []
            for member in _one_variant([m for m in members if arch_in(m.target) in chosen]):
                checkpoint()
                codes.append(ObjectCode(member.content, str(path), sources))
    if not any(map(is_understood, chosen)):
        raise InputError(f"{path} is for {', '.join(held)}. {not_understood('', path).reason}")
    wanted = [arch for arch in held if arch in options.archs or not options.archs]
    gaps = [
        not_shown(arch, path) if is_understood(arch) else not_understood(arch, path)
        for arch in wanted
        if arch not in chosen
    ]
    if codes[1:] or not notes:
        advice = "Build it for that target, or leave that --arch out."
        lacking = (arch for arch in options.archs if arch not in held)
        gaps += (Unchecked("target", a, "It has no such code.", advice, str(path)) for a in lacking)
    kernels, differing = _once_each(
        [(kernel, code.machine_code(kernel.symbol)) for code in codes for kernel in code.kernels()]
    )
    for kernel in differing:
        reason = f"Several object files have other code for it on {kernel.arch}."
        advice = "Only the first is shown. Open the object files themselves."
        gaps.append(Unchecked("kernel", kernel.name, reason, advice, str(path)))
    return Report(
        path,
        "AMD binary",
        told_apart(with_triton_launch(kernels, metadata)),
        tuple(filter(is_understood, held)) if held[1:] else (),
        notes=notes,
        stamps=stamps,
        unchecked=tuple(gaps),
    )


def _members(data: mmap.mmap, path: Path) -> list[Member]:
    try:
        regions = list(_regions(data))
        if any(end > len(data) for _, end in regions):
            raise ValueError("it is cut short")
        members = [member for region in regions for member in members_in(data, *region)]
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    members = [member for member in members if member.size]
    starts = [data[start : start + 2] for start, _ in regions]
    if b"BC" in (*starts, *(member.data[member.start : member.start + 2] for member in members)):
        raise InputError(f"{path} holds LLVM bitcode, as with -fgpu-rdc. Open the linked program.")
    if not members and data[:4] in (MAGIC[:4], COMPRESSED):
        raise InputError(f"{path} is a bundle that is cut short, or has no device code.")
    if not members:
        raise NoKernelsError(f"{path} holds no HIP device code.")
    return members


def _one_variant(members: Sequence[Member]) -> list[Member]:
    """Of code built with and without XNACK, take that without, which is what runs by default."""
    targets = {member.target for member in members}
    return [
        member
        for member in members
        if "xnack+" not in member.target or member.target.replace("xnack+", "xnack-") not in targets
    ]


def _once_each(copies: Sequence[tuple[Kernel, bytes]]) -> tuple[list[Kernel], list[Kernel]]:
    first: dict[tuple[str, str | None], tuple[Kernel, bytes]] = {}
    differing: dict[Kernel, None] = {}
    for kernel, code in copies:
        kept, kept_code = first.setdefault((kernel.symbol, kernel.arch), (kernel, code))
        # A template is in every object file that uses it, and its addresses differ in each.
        is_same = len(code) == len(kept_code) if "<" in kernel.name else code == kept_code
        if kept.resources != kernel.resources or not is_same:
            differing[kept] = None
    return [kernel for kernel, _ in first.values()], list(differing)


def other_targets_noted(path: Path, held: Sequence[str], options: Options) -> tuple[str, ...]:
    others = (arch for arch in options.archs if arch not in held)
    return tuple(f"{path} is built for {held[0]}, so {a} does not apply to it." for a in others)
