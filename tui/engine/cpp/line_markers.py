"""The preprocessor's output, whose line markers say where each part came from."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache

from tui.engine.model import Location

_MARKER = re.compile(r'^# (\d+) "(.*)"[ \d]*$', re.MULTILINE)


def _file_of(marker: re.Match[str]) -> str:
    return re.sub(r"\\(.)", r"\1", marker[2])


def users_part(preprocessed: str, is_own: Callable[[str], bool]) -> str:
    """Keep the text that came from the user's files, with its markers."""
    markers, is_kept = list(_MARKER.finditer(preprocessed)), cache(is_own)
    ends = [*(marker.start() for marker in markers[1:]), len(preprocessed)]
    return "".join(
        preprocessed[marker.start() : end]
        for marker, end in zip(markers, ends, strict=False)
        if is_kept(_file_of(marker))
    )


class LineMarkers:
    def __init__(self, preprocessed: str) -> None:
        self._text, self._markers = preprocessed, list(_MARKER.finditer(preprocessed))
        self._ends = [marker.end() for marker in self._markers]

    def location_at(self, position: int) -> Location | None:
        if not (before := bisect_right(self._ends, position)):
            return None
        marker = self._markers[before - 1]
        lines = self._text.count("\n", marker.end() + 1, position)
        return Location(_file_of(marker), int(marker[1]) + lines)
