"""AMD's targets and GPUs, in the shapes that NVIDIA's have."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import tomli

from tui.engine.base.units import BadValueError, Fault
from tui.engine.gpu.table import KIB, Board, Capability, Device

SIMDS = 4  # of a CU, or of a WGP
MOST_VGPRS = 256  # that an instruction can name, and as many AGPRs
_IS_AMDS = re.compile(r"gfx|amd|instinct|radeon|\b(mi|rx)[ _-]?\d", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class AmdTarget(Capability):
    """A CU, or on RDNA the WGP of two CUs that a workgroup is placed on, stands for an SM."""

    lanes: int
    vgprs_per_lane: int  # of a SIMD
    agprs: Literal["none", "apart", "shared"]
    fp32_lanes: int
    fp64_lanes: int
    matrix_products: int  # dense FP16 multiply-adds per clock

    @property
    def arch(self) -> str:
        return self.name

    @property
    def virtual_resources(self) -> int:
        return 0

    @property
    def waves_per_simd(self) -> int:
        return self.warps // SIMDS

    @property
    def is_rdna(self) -> bool:
        return self.agprs == "none"

    @property
    def unit(self) -> str:
        return "WGP" if self.is_rdna else "CU"


@cache
def _table() -> dict[str, Any]:
    return tomli.loads(files(__package__).joinpath("amd.toml").read_text(encoding="utf-8"))


@cache
def amd_targets() -> dict[str, AmdTarget]:
    rows = (dict(zip(_table()["columns"], row, strict=True)) for row in _table()["targets"])
    return {row["name"]: _target(row) for row in rows}


def _target(row: Mapping[str, Any]) -> AmdTarget:
    registers = SIMDS * row["lanes"] * row["vgprs"]
    return AmdTarget(
        name=row["name"],
        warps=SIMDS * row["waves"],
        blocks=row["groups"],
        threads_per_block=1024,
        registers=registers,
        registers_per_block=registers,
        registers_per_thread=MOST_VGPRS,
        register_unit=row["unit"],
        warp_unit=SIMDS,
        shared=row["lds"] * KIB,
        shared_per_block=row["per_group"] * KIB,
        shared_unit=1,
        shared_reserve=0,
        barriers=0,
        first_cuda="",
        last_cuda="",
        carveouts=(),
        lanes=row["lanes"],
        vgprs_per_lane=row["vgprs"],
        agprs=row["agprs"],
        fp32_lanes=row["fp32"],
        fp64_lanes=row["fp64"],
        matrix_products=row["matrix"],
    )


def amd_target(arch: str | None) -> AmdTarget | None:
    """Look up gfx942, with or without features such as `:xnack-`."""
    name = (arch or "").partition(":")[0]
    return amd_targets().get(_table()["aliases"].get(name, name))


@cache
def amd_boards() -> tuple[Board, ...]:
    return tuple(map(_board, _table()["gpus"]))


def _board(row: Mapping[str, Any]) -> Board:
    target = amd_targets()[row["target"]]
    plain = {precision: row[precision] for precision in ("fp64", "fp32") if precision in row}
    tensor = {f"tensor-{precision}": peak for precision, peak in row["tensor"].items()}
    return Board(
        Device(target, row["name"], row["cus"] // 2 if target.is_rdna else row["cus"]),
        f"{row['name']} {row.get('variant', '')}".strip(),
        (),
        row.get("compared", False),
        row["clock_mhz"],
        row["dram"],
        {**plain, **tensor},
    )


def is_amd_name(text: str) -> bool:
    return bool(_IS_AMDS.search(text))


def find_amd_board(text: str) -> Board | None:
    """Look up MI300X, or a name as ROCm prints it: AMD Instinct MI250X/MI250."""
    match = re.search(r"mi[ _-]?\d{3}[a-z]?\b|\d{4} ?xtx?\b", text.lower().replace("_", " "))
    wanted = re.sub(r"[ -]", "", match[0]) if match else None
    named = {b.device.name.lower().removeprefix("rx").replace(" ", ""): b for b in amd_boards()}
    return named.get(wanted or "")


def find_amd_device(text: str) -> Device:
    if target := amd_target(text.strip().lower()):
        return Device(target)
    if board := find_amd_board(text):
        return board.device
    names = ", ".join([*amd_targets(), *(board.device.name for board in amd_boards())])
    raise BadValueError(text, Fault.UNKNOWN_GPU, f"AMD's are {names}.")
