"""One GPU at one clock, with all that the time model needs of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tui.engine.base.errors import InputError
from tui.engine.gpu.amd import amd_boards, amd_target, find_amd_board, find_amd_device, is_amd_name
from tui.engine.gpu.table import (
    Board,
    Capability,
    Pipes,
    boards,
    capability_of,
    find_board,
    find_device,
    pipes_of,
    version_of,
)
from tui.engine.model.architecture import is_amd
from tui.engine.model.estimate import ClockOrigin

_GEFORCE = re.compile(r"(?i)geforce|^[RG]TX [1-5]\d\d0\b|GB10")
_CLOCKS = (100, 5000)  # MHz
Figure = Callable[[str], float | None]
"""Looks a metric up in a profile."""


@dataclass(frozen=True)
class Machine:
    name: str
    capability: Capability
    pipes: Pipes
    multiprocessors: int
    clock_mhz: float
    clock_origin: ClockOrigin
    dram_gbytes: float  # per second, at the peak
    l2_bytes: int
    l2_slices: int
    dram_share: float = 0.95  # of the peak, which the best streaming kernels reach
    l2_share: float = 0.8
    measured_on: str | None = None  # the day of the roofline run that gave its figures

    @property
    def halves_fp32_sums(self) -> bool:
        return bool(_GEFORCE.search(self.name))

    def at(self, clock_mhz: float, origin: ClockOrigin) -> "Machine":
        return replace(self, clock_mhz=clock_mhz, clock_origin=origin)


def parse_clock(text: str) -> float:
    """Read MHz, or GHz where that is written."""
    match = re.fullmatch(r"(\d+(?:,\d{3})?(?:\.\d+)?)\s*([mg]hz)?", text.strip().lower())
    clock = float(match[1].replace(",", "")) * (1000 if match[2] == "ghz" else 1) if match else 0
    if not _CLOCKS[0] <= clock <= _CLOCKS[1]:
        raise InputError(
            f"'{text}' is not a clock. Give MHz, from {_CLOCKS[0]} to {_CLOCKS[1]:,}, as in 1410."
        )
    return clock


def _of_board(board: Board) -> Machine | None:
    capability, count = board.device.capability, board.device.multiprocessors
    pipes, clock, dram = pipes_of(capability), board.clock_mhz, board.dram_gbytes
    if not (pipes and count and clock and dram and board.l2_bytes and board.l2_slices):
        return None
    sizes = dram, board.l2_bytes, board.l2_slices
    return Machine(board.name, capability, pipes, count, clock, "boost", *sizes)


def _of_amd_board(board: Board) -> Machine:
    """Only its peaks are known, so it has no latencies and no caches."""
    target, count = board.device.capability, board.device.multiprocessors or 1
    pipes = Pipes._make([target.name, *[0] * (len(Pipes._fields) - 2), False])
    clock, dram = board.clock_mhz or 1, board.dram_gbytes or 1
    return Machine(board.name, target, pipes, count, clock, "boost", dram, 0, 0)


def amd_machines(arch: str | None = None) -> list[Machine]:
    """List the best-known GPUs of a target, or of them all."""
    chosen = (b for b in amd_boards() if arch is None or b.device.capability is amd_target(arch))
    return [_of_amd_board(board) for board in chosen if board.is_compared]


def machines(only_compared: bool = False) -> list[Machine]:
    chosen = (board for board in boards() if board.is_compared or not only_compared)
    return list(filter(None, map(_of_board, chosen)))


def machine_named(text: str) -> Machine:
    """Look up a GPU, or the usual one of a capability."""
    if is_amd_name(text):
        board = find_amd_board(text)
        return _of_amd_board(board) if board else amd_machines(find_amd_device(text).name)[0]
    device = find_device(text)
    board = find_board(text) or next((b for b in boards() if b.device == device), None)
    if found := _of_board(board) if board else usual_machine(device.capability.arch):
        return found
    raise InputError(f"The time model is for sm_75 and later, and has no figures for '{text}'.")


def usual_machine(arch: str | None) -> Machine | None:
    """Choose the best-known GPU of an architecture, or of the nearest one before it."""
    if is_amd(arch):
        return next(iter(amd_machines(arch)), None)
    if (capability := capability_of(arch)) is None:
        return None
    wanted = version_of(capability.name)
    earlier = [m for m in (*machines(True), *machines()) if version_of(m.capability.name) <= wanted]
    return max(earlier, key=lambda m: version_of(m.capability.name), default=None)


def profiled_machine(name: str | None, arch: str | None, figure: Figure) -> Machine | None:
    """Take the device's own attributes and clocks. The table fills in those that are missing."""
    try:
        like = machine_named(name) if name else None
    except InputError:
        like = None
    if is_amd(arch):  # whose profilers record neither
        return like if like and like.capability is amd_target(arch) else None
    capability = capability_of(arch) or (like.capability if like else None)
    if like is None or like.capability is not capability:
        like = usual_machine(arch)
    if not (like and capability and (pipes := pipes_of(capability))):
        return None

    def attribute(key: str) -> float | None:
        return figure(f"device__attribute_{key}") or None

    dram, memory_khz, bus = (
        like.dram_gbytes,
        attribute("memory_clock_rate"),
        attribute("global_memory_bus_width"),
    )
    if memory_khz and bus:
        running = (figure("dram__cycles_elapsed.avg.per_second") or 0) / 1e3
        # A chip that shares the host's memory states its transfer rate, and others half of it.
        is_shared = attribute("integrated") and memory_khz > 4e6
        dram = (
            (running if 0.3 < running / memory_khz < 1.05 else memory_khz)
            * bus
            / (8e6 if is_shared else 4e6)
        )
    machine = Machine(
        (name or like.name).removeprefix("NVIDIA "),
        capability,
        pipes,
        round(attribute("multiprocessor_count") or like.multiprocessors),
        (attribute("clock_rate") or like.clock_mhz * 1e3) / 1e3,
        "boost",
        dram,
        round(attribute("l2_cache_size") or like.l2_bytes),
        round(attribute("l2s_count") or like.l2_slices),
    )
    clocks = (figure(f"{unit}__cycles_elapsed.avg.per_second") for unit in ("gpc", "sm", "smsp"))
    hertz = next(filter(None, clocks), 0)
    return (
        machine.at(hertz / 1e6, "profile") if _CLOCKS[0] <= hertz / 1e6 <= _CLOCKS[1] else machine
    )
