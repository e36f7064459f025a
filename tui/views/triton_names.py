"""The labels of Triton's variants in little room, where their settings tell them apart."""

from tui.engine.base.words import shortened
from tui.engine.model import Kernel

_LEAST_FUNCTION = 6  # characters


def fitted_label(kernel: Kernel, width: int) -> str:
    """Give up spaces, then the function's end, and then whole settings. Never half a number."""
    label = kernel.label
    function, _, listed = label.partition("<")
    if len(label) <= width or not (listed and kernel.triton):
        return shortened(label, width)
    settings, rest = listed.rpartition(">")[0].split(", "), listed.rpartition(">")[2]
    for count in range(len(settings), 0, -1):
        tail = f"<{','.join([*settings[:count], *(['…'] if settings[count:] else [])])}>{rest}"
        if (room := width - len(tail)) >= min(len(function), _LEAST_FUNCTION):
            return f"{shortened(function, room)}{tail}"
    return shortened(function, width)
