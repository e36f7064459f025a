"""What a wave's request costs on an AMD GPU. None of this has been held against hardware.

Global memory is counted in 64-byte segments. LDS has banks of 4 bytes, and serves a wave in phases
of as many lanes as its banks can feed; only the lanes of one phase can conflict.
"""

import numpy as np
from numpy.typing import NDArray

from tui.engine.model.operation import Memory

Rows = NDArray[np.int64]
_WORD, _LONGEST_PHASE = 4, 32
# A 16-byte read takes lanes 0-3 with 20-23, and so on: the first lane of each four, in turn.
_INTERLEAVED = (0, 20, 12, 24, 4, 16, 8, 28)


def firsts(ordered: Rows) -> NDArray[np.bool_]:
    is_first = ordered >= 0
    is_first[..., 1:] &= ordered[..., 1:] != ordered[..., :-1]
    return is_first


def _units(addresses: Rows, size: int, unit: int) -> Rows:
    """List each lane's units, since a wide access need only be aligned to a word."""
    units = addresses[..., None] // unit + np.arange(max(size // unit, 1))
    return np.where(addresses[..., None] < 0, -1, units)


def segments(addresses: Rows, size: int, memory: Memory) -> tuple[Rows, Rows]:
    unit = min(size, _WORD)
    ordered = np.sort(_units(addresses, size, unit).reshape(*addresses.shape[:-1], -1))
    wanted = firsts(ordered).sum(-1) * unit
    return firsts(ordered * unit // memory.segment).sum(-1), -(-wanted // memory.segment)


def phases(size: int, is_read: bool, memory: Memory) -> Rows:
    """List the lanes of each phase."""
    lanes = np.arange(memory.lanes)
    if is_read and size == 16 and memory.interleaves_reads:
        lanes = lanes // 32 * 32 + np.array(_INTERLEAVED)[lanes % 32 // 4] + lanes % 4
    together = memory.banks * _WORD // (1 << (size - 1).bit_length())
    return lanes.reshape(-1, min(together, _LONGEST_PHASE))


def lds_cycles(addresses: Rows, size: int, is_read: bool, memory: Memory) -> tuple[Rows, Rows]:
    words = _units(addresses[..., phases(size, is_read, memory)], size, _WORD)
    groups = np.sort(words.reshape(-1, words.shape[-2] * words.shape[-1]))
    places = np.arange(len(groups))[:, None] * memory.banks + groups % memory.banks
    depths = np.bincount(places[firsts(groups)], minlength=len(groups) * memory.banks)
    deepest = depths.reshape(*addresses.shape[:-1], -1, memory.banks).max(-1)
    return deepest.sum(-1), (deepest > 0).sum(-1)
