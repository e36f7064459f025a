"""How a request's lanes lie, in words."""

from collections import Counter
from itertools import pairwise

from tui.engine.access_model.predictions import Prediction

_LONGEST_STATED = 4096  # bytes. More than this comes of an argument's sample value


def spacing(prediction: Prediction) -> tuple[int | None, str]:
    """The bytes from one lane to the next, if they are alike, and that in words."""
    lanes = [
        each for each in (prediction.worst.lanes if prediction.worst else ()) if each is not None
    ]
    steps = Counter(abs((b - a + 2**31) % 2**32 - 2**31) for a, b in pairwise(lanes))
    step, count = next(iter(steps.most_common(1)), (0, 0))
    size = prediction.shape.size if prediction.shape else 0
    if count < len(lanes) / 2:
        return None, "consecutive threads access scattered addresses"
    if step <= size:
        runs = len(lanes) - sum(n for each, n in steps.items() if each <= size)
        return None, f"a warp accesses {runs} separate segments"
    if prediction.conditions or step > _LONGEST_STATED:
        return None, "consecutive threads are a whole row apart"
    return step, f"consecutive threads are {step:,} bytes apart"
