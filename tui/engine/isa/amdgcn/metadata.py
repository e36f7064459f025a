"""What the compiler records of each kernel, in a code object's note or at the end of assembly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from tui.engine.isa.amdgcn.convention import convention_of
from tui.engine.model import Dim3, Parameter, Resources
from tui.engine.model.architecture import usual_lanes
from tui.engine.model.code import Convention

_UNBOUNDED = 1024  # threads, which is what a kernel with no launch bounds is built for
_FILES_APART = "gfx908"


class _Argument(msgspec.Struct, rename=lambda name: f".{name}"):
    offset: int
    size: int
    value_kind: str = ""


class _Kernel(msgspec.Struct, rename=lambda name: f".{name}"):
    name: str
    vgpr_count: int
    sgpr_count: int
    group_segment_fixed_size: int
    private_segment_fixed_size: int
    symbol: str = ""
    args: list[_Argument] = []
    agpr_count: int = 0
    vgpr_spill_count: int | None = None
    max_flat_workgroup_size: int = _UNBOUNDED
    reqd_workgroup_size: tuple[int, int, int] | None = None
    wavefront_size: int = 0


@dataclass(frozen=True)
class Entry:
    symbol: str
    resources: Resources
    parameters: tuple[Parameter, ...]
    required_block: Dim3 | None
    convention: Convention


def entries_of(
    records: object, arch: str, descriptors: Mapping[str, Mapping[str, int]]
) -> list[Entry]:
    """Read `amdhsa.kernels`. `descriptors` has each kernel's fields, by its symbol."""
    try:
        kernels = msgspec.convert(records or [], list[_Kernel], strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"its metadata is not as the compiler writes it ({error})") from error
    return [_entry(kernel, arch, descriptors) for kernel in kernels]


def _entry(kernel: _Kernel, arch: str, descriptors: Mapping[str, Mapping[str, int]]) -> Entry:
    symbol, bound = kernel.symbol.removesuffix(".kd") or kernel.name, kernel.max_flat_workgroup_size
    if symbol not in descriptors:
        raise ValueError(f"{symbol[:80]} has no kernel descriptor")
    lanes = kernel.wavefront_size or usual_lanes(arch)
    block = kernel.reqd_workgroup_size
    if lanes not in (32, 64) or not 0 < bound <= _UNBOUNDED or (block and min(block) < 1):
        raise ValueError(f"{symbol[:80]} has a wave or a workgroup of an impossible size")
    # Scratch that is not there holds no spill: the values went to AGPRs.
    has_no_spills = kernel.vgpr_spill_count == 0 or not kernel.private_segment_fixed_size
    resources = Resources(
        max(kernel.vgpr_count - (0 if arch == _FILES_APART else kernel.agpr_count), 0),
        kernel.group_segment_fixed_size,
        kernel.private_segment_fixed_size,
        spill_store_bytes=0 if has_no_spills else None,
        spill_load_bytes=0 if has_no_spills else None,
        max_threads=None if bound == _UNBOUNDED else bound,
        agprs=kernel.agpr_count,
        sgprs=kernel.sgpr_count,
        lanes=lanes,
    )
    own = (argument for argument in kernel.args if not argument.value_kind.startswith("hidden_"))
    places = ((argument.value_kind, argument.offset) for argument in kernel.args)
    return Entry(
        symbol,
        resources,
        tuple(Parameter(argument.offset, argument.size) for argument in own),
        block,
        convention_of(arch, lanes, descriptors[symbol], places),
    )


def arch_in(target: str) -> str | None:
    """Take gfx90a out of `amdgcn-amd-amdhsa--gfx90a:xnack-`."""
    match = re.search(r"gfx\d+(-\d)?-generic|gfx[0-9a-f]+", target)
    return match[0] if match else None


def records_in_yaml(text: str) -> list[dict[str, Any]]:
    """Read the kernels from the block style that LLVM writes, which needs no YAML library."""
    kernels: list[dict[str, Any]] = []
    depth, key = None, ""
    for indent, dash, name, value in re.findall(
        r"^([ \t]*)(- +)?(?:(\.\w+):)?(.*)", text, re.MULTILINE
    ):
        column, value = len(indent) + len(dash), value.strip(" \t\r'\"")
        if depth is None and dash and name:
            depth = column
        if not name:
            if dash and kernels and key == ".reqd_workgroup_size":
                kernels[-1][key].append(value)
            elif value and not indent:
                key = ""
        elif column == depth:
            kernels += [{}] if dash else []
            is_list = name in (".args", ".reqd_workgroup_size")
            kernels[-1][key := name] = re.findall(r"\d+", value) if is_list else value
        elif kernels and key == ".args":
            kernels[-1][key] += [{}] if dash or not kernels[-1][key] else []
            if isinstance(argument := kernels[-1][key][-1], dict):
                argument[name] = value
    return kernels
