"""The peaks in the table of GPUs as rooflines, for GPUs that are not at hand."""

import re
from contextlib import suppress

from tui.engine.base.errors import InputError
from tui.engine.gpu.amd import amd_boards
from tui.engine.gpu.table import Board, boards, find_device, version_of
from tui.engine.gpu.vendors import any_board
from tui.engine.model.roofline import DRAM, Ceiling, Roofline
from tui.engine.model.trace import Gpu

_NOTE = "These are the vendor's figures, not measurements. Real kernels reach less."


class NoDatasheetError(InputError):
    """The name is of a known GPU or capability, but the table has no peaks for it."""


def _roofline(board: Board) -> Roofline | None:
    if not (board.tflops and board.dram_gbytes):
        return None
    ceilings = [
        Ceiling("compute", precision, round(peak * 1e3, 1), clock_mhz=board.clock_mhz)
        for precision, peak in board.tflops.items()
    ]
    ceilings.append(Ceiling("memory", DRAM, float(board.dram_gbytes)))
    return Roofline(board.name, "gpu", "datasheet", tuple(ceilings), notes=(_NOTE,))


def datasheets() -> list[Roofline]:
    """List the rooflines of all GPUs with known peaks, by vendor, the newest architecture first."""
    ordered = sorted(
        boards(), key=lambda board: version_of(board.device.capability.name), reverse=True
    )
    return [sheet for board in (*ordered, *reversed(amd_boards())) if (sheet := _roofline(board))]


def find_datasheet(text: str) -> Roofline:
    known = f"Datasheets: {', '.join(sheet.device for sheet in datasheets())}."
    try:
        board = any_board(text)
    except InputError as error:
        raise InputError(f"'{text}' is not a known GPU. {known}") from error
    if board is None or (sheet := _roofline(board)) is None:
        raise NoDatasheetError(f"The peaks of '{text}' are not in the table of GPUs. {known}")
    return sheet


def datasheet_of(gpu: Gpu) -> Roofline | None:
    """Find a traced GPU's peaks. A board with its own name goes by its chip, SMs and memory."""
    names = [gpu.name]
    if chip := re.search(r"\b[A-Z]{1,2}\d{2,3}\b", gpu.name):
        gibibytes = (gpu.memory_bytes or 0) / 2**30
        size = next((size for size in (16, 32, 40, 80) if 0.95 < gibibytes / size <= 1), None)
        with suppress(InputError):
            if size and find_device(chip[0]).multiprocessors == gpu.multiprocessors:
                names.append(f"{chip[0]} {size}GB")
    for name in filter(None, names):
        with suppress(InputError):
            return find_datasheet(name)
    return None
