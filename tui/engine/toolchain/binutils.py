"""nvdisasm and cuobjdump."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from tui.engine.base import cache
from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import has_changed, stamps_of
from tui.engine.base.jobs import run_tool
from tui.engine.base.user_files import reading
from tui.engine.isa.elf import is_cut_short
from tui.engine.toolchain import tools

_LISTING = "listing"


def disassemble(cubin: Path, label: str, lines: str, symbol_indices: Sequence[int] = ()) -> str:
    """`lines` is -gi for source lines with their inlining, or -gp for PTX lines."""
    chosen = ["-fun", ",".join(map(str, symbol_indices))] if symbol_indices else []
    nvdisasm, options = tools.require("nvdisasm"), ["-c", lines, *chosen]
    before = stamps_of([cubin, nvdisasm])
    with reading(cubin), cubin.open("rb") as file:
        key = repr((hashlib.file_digest(file, "sha256").digest(), options, before[nvdisasm]))
    if _LISTING in (saved := cache.load("listing.zip", key) or {}):
        return saved[_LISTING].decode()
    outcome = run_tool([nvdisasm, *options, cubin.absolute()])
    if outcome.status:
        reason = _reason(outcome.errors) or f"it ended with status {outcome.status}"
        raise InputError(f"{label}: nvdisasm cannot read it: {reason}")
    if not has_changed(before):
        cache.save("listing.zip", key, {_LISTING: outcome.output.encode()})
    return outcome.output


def list_architectures(binary: Path) -> tuple[list[str], list[str]]:
    """The targets with machine code, and those with PTX."""
    listing = _cuobjdump(binary, ["-lelf", "-lptx"])
    found = dict.fromkeys(re.findall(r"\.(sm_\d+[af]?)\.(cubin|ptx)$", listing, re.MULTILINE))
    return (
        [arch for arch, kind in found if kind == "cubin"],
        [arch for arch, kind in found if kind == "ptx"],
    )


def extract(binary: Path, kind: str, arch: str, folder: Path) -> list[Path]:
    """Writes the `cubin` or `ptx` files of one architecture into the folder, and lists them."""
    folder = Path(mkdtemp(dir=folder))  # asking for sm_90 writes sm_90a's files again
    option = "-xelf" if kind == "cubin" else "-xptx"
    listing = _cuobjdump(binary, ["-arch", arch, option, "all"], folder)
    names = re.findall(r"^Extracting .*? \d+: (.+?\.(?:cubin|ptx))(?: |$)", listing, re.MULTILINE)
    return [folder / name for name in dict.fromkeys(names) if name.endswith(f".{arch}.{kind}")]


def _cuobjdump(binary: Path, options: Sequence[str], folder: Path | None = None) -> str:
    outcome = run_tool([tools.require("cuobjdump"), *options, binary.absolute()], folder=folder)
    if "does not contain device code" in outcome.errors and not outcome.output.strip():
        if is_cut_short(binary):
            raise InputError(f"{binary} is cut short.")
        raise NoKernelsError(f"{binary} holds no CUDA device code.")
    if outcome.status and not outcome.output.strip():
        raise InputError(f"{binary} is damaged or cut short: {_reason(outcome.errors)}")
    return outcome.output


def _reason(errors: str) -> str:
    return errors.strip().rpartition("\n")[2].partition(":")[2].strip()
