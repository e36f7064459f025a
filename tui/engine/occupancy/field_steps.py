"""The value that an arrow key moves a field to."""

from collections.abc import Sequence

from tui.engine.base.errors import InputError
from tui.engine.gpu.amd import AmdTarget, amd_boards, amd_targets
from tui.engine.gpu.table import KIB, WARP, Capability, Device, capabilities, gpus, version_of
from tui.engine.occupancy.calculator import MOST_BARRIERS, MOST_BLOCKS, MOST_SGPRS
from tui.engine.occupancy.fields import parse_field


def stepped(name: str, text: str, steps: int, device: Device, blocks: int) -> str:
    """Step a field, from its start if it cannot be read. `blocks` is the blocks per SM now."""
    try:
        value = parse_field(name, text)
    except InputError:
        value = None
    capability = device.capability
    if name == "cc" and isinstance(capability, AmdTarget):
        names = [board.device.name for board in amd_boards()] if device.gpu else [*amd_targets()]
        return _along(names, names.index(device.name), steps)
    if name == "wave_size":
        return _along(("default", "32", "64"), (value or 0) // 32, steps)
    lanes = capability.lanes if isinstance(capability, AmdTarget) else WARP
    if name == "cc":
        names = [gpu.name for gpu in gpus()] if device in gpus() else list(capabilities())
        return _along(
            names, names.index(device.name if device in gpus() else capability.name), steps
        )
    if name == "cuda":
        return _cuda(value, steps)
    if name == "carveout":
        return _carveout(value, steps, capability)
    unit, least, most = {
        "threads": (lanes, lanes, capability.threads_per_block),
        "agprs": (1, 0, capability.registers_per_thread),
        "sgprs": (1, 0, MOST_SGPRS),
        "regs": (1, 0, capability.registers_per_thread),
        "barriers": (1, 0, MOST_BARRIERS),
        "virtual": (32, 0, capability.virtual_resources),
        "grid": (max((device.multiprocessors or 0) * blocks, 1), 1, MOST_BLOCKS),  # whole waves
    }.get(name, (KIB, 0, capability.shared_per_block))
    whole = (value or 0) // unit if steps > 0 else -(-(value or 0) // unit)
    number = max(min((whole + steps) * unit, most), least)
    return spelled_size(number) if "smem" in name else str(number)


def spelled_size(size: int) -> str:
    return f"{size // KIB}K" if size and size % KIB == 0 else str(size)


def _along(choices: Sequence[str], position: int, steps: int) -> str:
    return choices[max(min(position + steps, len(choices) - 1), 0)]


def _cuda(version: tuple[int, int] | None, steps: int) -> str:
    """Step through the versions that added or dropped a capability."""
    edges = {edge for cc in capabilities().values() for edge in (cc.first_cuda, cc.last_cuda)}
    known = sorted(version_of(edge) for edge in edges if edge and version_of(edge) >= (11, 0))
    versions = sorted({*known, *filter(None, [version])})
    choices = ["any", *(f"{major}.{minor}" for major, minor in versions)]
    return _along(choices, versions.index(version) + 1 if version else 0, steps)


def _carveout(percent: int | None, steps: int, capability: Capability) -> str:
    """Step through the sizes that the SM really has."""
    real = {size * 100 // capability.shared for size in capability.carveouts}
    percents = sorted(real if percent is None else {*real, percent})
    position = len(percents) if percent is None else percents.index(percent)
    return _along([*(f"{choice}%" for choice in percents), "default"], position, steps)
