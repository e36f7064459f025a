"""Whether a result depends on values that a GPU does not define.

A kernel may shuffle from an absent lane, or copy an unset variable, and then drop the value. So the
emulator launches it again with other values there, and bisects to find the one that counts.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from tui.engine.devices.launch import STALE, Buffers, Probe, Sighting
from tui.engine.runner.buffer_comparison import same_bits
from tui.engine.runner.launches import Failure, Launches

# In place of zeros. In every type they are large, large and negative, and NaN or -1.
_FILLERS = (0x7B, 0xFB, 0xFF)


def doubt_that_counts(
    launches: Launches, after: Buffers, is_wrong: Callable[[Buffers], bool]
) -> Sighting | None:
    """A stale value can fairly change the order of events, so `is_wrong` judges those launches."""
    doubts, printed = launches.doubts, launches.printed
    kinds = {doubt.kind for doubt in doubts}

    def has_effect(filler: int, count: int) -> bool:
        is_watched = filler == STALE or "partly-written" in kinds
        probe = Probe("everything" if is_watched else "addresses", count, filler)
        try:
            other = launches.run(launches.plan.case.order, timeout_s=limit_s, probe=probe)
        except Failure:
            return True
        if filler == STALE:
            return is_wrong(other)
        is_same = all(same_bits(after[name], other[name]).all() for name in after)
        return not is_same or launches.printed != printed

    limit_s = launches.limit_for_more_s
    fillers = [*_FILLERS] if kinds - {"stale-read", "early-read"} else []
    for filler in [*fillers, STALE] if "stale-read" in kinds else fillers:
        if has_effect(filler, len(doubts)):
            return doubts[bisect_left(range(1, len(doubts)), True, key=partial(has_effect, filler))]
    return None
