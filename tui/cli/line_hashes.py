"""The hash by which GitHub follows a SARIF result's line from one commit to the next.

Its upload action computes the same, and warns of each result that gives another.
"""

import re
from collections import Counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_WINDOW, _BASE, _END_MARK = 100, 37, "\uffff"


def line_hashes(text: str) -> list[str]:
    """Hash each line with what follows it: 100 UTF-16 units, leaving out spaces and tabs."""
    dense = re.sub("[ \t]", "", re.sub("\r\n?", "\n", text)) + _END_MARK + "\0" * _WINDOW
    units = np.frombuffer(dense.encode("utf-16-le"), "<u2")
    starts = [0, *(np.flatnonzero(units == ord("\n")) + 1)]
    weights = np.array([pow(_BASE, power, 1 << 64) for power in range(_WINDOW)][::-1], np.uint64)
    seen, hashes = Counter[int](), []
    for value in (sliding_window_view(units, _WINDOW)[starts] @ weights).tolist():
        seen[value] += 1
        hashes.append(f"{value:x}:{seen[value]}")
    return hashes
