"""Where the lines of a compiled file are in a buffer that has been edited since."""

import re
from difflib import SequenceMatcher
from functools import lru_cache


def lines_of(text: str) -> list[str]:
    """Split as the protocol and the compilers do: a form feed ends no line."""
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


def _count_alike(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((at for at in range(shorter) if old[at] != new[at]), shorter)


@lru_cache(maxsize=16)
def shown_lines(compiled: str, shown: str) -> dict[int, int]:
    """Map each line that is unchanged, but for its indentation, to its place. Both count from 0."""
    old, new = ([line.strip() for line in lines_of(text)] for text in (compiled, shown))
    head = _count_alike(old, new)
    tail = _count_alike(old[head:][::-1], new[head:][::-1])
    between = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    runs = [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
    runs += ((head + was, head + now, size) for was, now, size in between.get_matching_blocks())
    return {was + step: now + step for was, now, size in runs for step in range(size)}
