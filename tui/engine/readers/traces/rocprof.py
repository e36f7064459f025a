"""What the three formats of rocprofv3 have in common."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tui.engine.model.trace import Shape
from tui.engine.readers.traces.builder import copy_name, dim3, in_blocks

ORIGIN = "rocprofv3"
FACTS = {"origin": ORIGIN, "vendor": "amd", "how_to_record": "Give rocprofv3 --runtime-trace."}
_DIRECTION = re.compile(r"(HOST|DEVICE)_TO_(HOST|DEVICE)", re.IGNORECASE)


@lru_cache(maxsize=1 << 12)
def shape_of(grid: Sequence[int | None], block: Sequence[int | None], lds: int | None) -> Shape:
    return Shape(in_blocks(dim3(grid), dim3(block)), dim3(block), None, lds)


def copy_of(direction: str, source: int, destination: int) -> tuple[str, int]:
    """Name a copy, and choose the agent at its GPU end."""
    if (ends := _DIRECTION.search(direction)) is None:
        return copy_name(""), max(source, destination)  # CPUs are numbered first
    start, end = (side[0].upper() for side in ends.groups())
    return copy_name(f"{start}to{end}"), source if start == "D" else destination


def is_range(domain: str) -> bool:
    return domain.upper().startswith(("MARKER", "ROCTX"))
