"""One plugin of each kind. `pyproject.toml` gives each its name."""

import lzma
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulens import Advice, Instruction, Kernel


def sleeps(kernel: Kernel, code: Sequence[Instruction]) -> Iterator[Advice]:
    """Finds calls of __nanosleep."""
    for each in code:
        if "NANOSLEEP" in each.text:
            yield Advice(f"{kernel.name} sleeps", "Wait on a barrier if you can.", (each.offset,))


def read_xz(path: Path) -> bytes | None:
    """Opens cubins and PTX that xz has packed."""
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else None


def permutation(values: NDArray[Any], before: Mapping[str, NDArray[Any]], of: str) -> str | None:
    """Checks that a buffer holds another's values, in any order."""
    if np.array_equal(np.sort(values, axis=None), np.sort(before[of], axis=None)):
        return None
    return f"It does not hold the values of `{of}`."
