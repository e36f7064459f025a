"""The line of host code that runs one of CUB's or Thrust's own kernels."""

import re
from functools import lru_cache

from tui.engine.cpp.line_markers import LineMarkers
from tui.engine.cpp.literals import blanked
from tui.engine.model import Location

_CALL = re.compile(r"\bcub::Device(\w+)::\w+|\bthrust::(\w+)\s*\(")
_OF_A_LIBRARY = re.compile(r"(?:void )?(?:cub|thrust)::")
_NO_ALGORITHM = re.compile(r"make_|raw_|get$|device_")


@lru_cache(maxsize=2)
def _calls_in(host_code: str) -> list[tuple[list[str], Location | None]]:
    """List the words of each algorithm's name, with its line."""
    markers = LineMarkers(host_code)
    return [
        (re.findall("[A-Z]?[a-z]{3,}", name), markers.location_at(call.start()))
        for call in _CALL.finditer(blanked(host_code))
        if not _NO_ALGORITHM.match(name := call[1] or call[2])
    ]


def caller_of(signature: str, host_code: str) -> Location | None:
    """Find the first call whose algorithm the kernel is named after, or else the only call."""
    if not _OF_A_LIBRARY.match(signature) or not (calls := _calls_in(host_code)):
        return None
    name = signature.lower()

    def likeness(words: list[str]) -> int:
        return sum(len(word) for word in words if word.lower() in name)

    words, place = max(calls, key=lambda call: likeness(call[0]))
    return place if likeness(words) or len({line for _, line in calls}) == 1 else None
