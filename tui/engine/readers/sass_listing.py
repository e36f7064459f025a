"""The text that `cuobjdump -sass` or `nvdisasm` prints, of any number of cubins."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import stamps_of
from tui.engine.base.jobs import progress
from tui.engine.base.user_files import Limit, text_in, unpacked_head
from tui.engine.cpp.names import told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.model import Kernel, Report, Unchecked
from tui.engine.model.architecture import arch_number
from tui.engine.project.options import Options
from tui.engine.readers.each_target import chosen_targets, read_each_target
from tui.engine.readers.sass_code import CuobjdumpCode, NvdisasmCode
from tui.engine.toolchain.targets import not_shown

LIMIT = Limit(512 << 20, "a SASS listing")
_CUBIN = re.compile(
    r"^[ \t]*(?:code for sm_(?P<listed>\d{2,3}[af]?)"
    r"|\.target[ \t]+sm_(?P<target>\d{2,3}[af]?)(?:\s+\.headerflags.*)?\s+\.elftype"
    r"|\.headerflags(?P<flags>.*EF_CUDA_SM\d.*)\s+\.elftype)",
    re.MULTILINE,
)
# What an excerpt starts with, and what comes before the first cubin of a binary.
_FUNCTION = re.compile(r"^[ \t]*Function : .*\s+\.headerflags(.*EF_CUDA_SM\d.*)", re.MULTILINE)
_FATBIN = re.compile(r"^Fatbin (?:elf|ptx) code:\n=+\narch = sm_", re.MULTILINE)
_MAY_QUOTE_ONE = (".cu", ".cuh", ".cpp", ".cc", ".h", ".hpp", ".py", ".md", ".rst")


def recognise(head: bytes, path: Path) -> bool:
    head = unpacked_head(head)
    if b"\0" in head or not (b"sm_" in head or b"EF_CUDA_SM" in head):
        return False
    text = re.sub(r"\r\n?", "\n", head.decode("utf-8-sig", "replace")).lstrip()
    find = re.Pattern.match if path.suffix.lower() in _MAY_QUOTE_ONE else re.Pattern.search
    return any(find(pattern, text) for pattern in (_CUBIN, _FUNCTION, _FATBIN))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    """Logs quote listings too, so there one counts only if the file starts with it."""
    return recognise(head, path.with_suffix(".cu")) or path.suffix.lower() == ".sass"


def read(path: Path, options: Options) -> Report:
    progress(f"Reading {path.name}")
    stamps, codes = stamps_of([path]), list(_codes(path, text_in(path, LIMIT)))
    first: dict[tuple[str, str | None], tuple[Kernel, str]] = {}
    differing: dict[Kernel, None] = {}
    for code in codes:
        for kernel in code.kernels():
            body = code.bodies[kernel.symbol]
            kept, kept_body = first.setdefault((kernel.symbol, kernel.arch), (kernel, body))
            # A template is in every object file that uses it, and its addresses differ in each.
            if kept_body != body and "<" not in kernel.name:
                differing[kept] = None
    if not first:
        raise NoKernelsError(
            f"{path} lists no kernel's machine code. Make it with cuobjdump -sass or nvdisasm."
        )
    kernels = [kernel for kernel, _ in first.values()]
    whole = Report(path, "SASS listing", tuple(kernels), stamps=stamps)
    return read_each_target(partial(_of_target, whole, list(differing)), path, options)


def _codes(path: Path, text: str) -> Iterator[CuobjdumpCode | NvdisasmCode]:
    sources, starts = SourceFiles(path), list(_CUBIN.finditer(text))
    bounds = [*(start.start() for start in starts), len(text)]
    above = text[: bounds[0]]
    if excerpt := _FUNCTION.search(above):
        yield CuobjdumpCode(path, _arch_in(excerpt[1]), sources, above, "")
    for start, end in zip(starts, bounds[1:], strict=True):
        part = text[start.start() : end]
        if start["listed"]:
            yield CuobjdumpCode(path, f"sm_{start['listed']}", sources, part, above)
        else:
            arch = f"sm_{start['target']}" if start["target"] else _arch_in(start["flags"])
            yield NvdisasmCode(path, arch, sources, part)
        above = part


def _arch_in(flags: str) -> str:
    number = re.findall(r"EF_CUDA_SM(\d{1,3})", flags)[0]
    return f"sm_{number}a" if "EF_CUDA_ACCELERATORS" in flags else f"sm_{number}"


def _of_target(whole: Report, differing: list[Kernel], path: Path, options: Options) -> Report:
    held = {kernel.arch or "" for kernel in whole.kernels}
    offered = sorted(held, key=lambda arch: (arch_number(arch), arch))
    if not (chosen := chosen_targets(offered, options)):
        raise InputError(f"{path} has no code for {options.arch}. It has {', '.join(offered)}.")
    notes = []
    if options.arch and arch_number(chosen[0]) != arch_number(options.arch):
        notes.append(f"{path}: {options.arch} runs its code for {chosen[0]}, which is shown.")
    kernels = [kernel for arch in chosen for kernel in whole.kernels if kernel.arch == arch]
    if any(kernel.resources.registers is None for kernel in kernels):
        notes.append(
            f"{path.name} states no registers, so occupancy is unknown. Add -res-usage to "
            "cuobjdump, or leave -c out of nvdisasm."
        )
    unchecked = [not_shown(arch, path) for arch in offered if not (options.arch or arch in chosen)]
    for kernel in (kernel for kernel in differing if kernel.arch in chosen):
        reason = f"The listing has other code of that name for {kernel.arch}."
        advice = "Only the first is shown. List the object files one by one."
        unchecked.append(Unchecked("kernel", kernel.name, reason, advice, str(path)))
    return Report(
        path,
        whole.kind,
        told_apart(kernels),
        tuple(offered),
        notes=tuple(notes),
        stamps=whole.stamps,
        unchecked=tuple(unchecked),
    )
