"""Looking up a GPU of either vendor."""

from tui.engine.gpu.amd import amd_boards, amd_target, find_amd_board, find_amd_device, is_amd_name
from tui.engine.gpu.table import (
    Board,
    Capability,
    Device,
    capability_of,
    find_board,
    find_device,
    gpus,
)


def any_capability(arch: str | None) -> Capability | None:
    return amd_target(arch) or capability_of(arch)


def any_device(text: str) -> Device:
    return find_amd_device(text) if is_amd_name(text) else find_device(text)


def any_board(text: str) -> Board | None:
    """Look up a GPU's variant. None is an architecture, or a variant that the table lacks."""
    if not is_amd_name(text):
        return find_board(text)
    return find_amd_board(text) if find_amd_device(text).gpu else None


def every_gpu() -> tuple[Device, ...]:
    return (*(board.device for board in amd_boards()), *gpus())
