"""Global accesses whose lanes lie in more sectors than their bytes need."""

from collections.abc import Iterator

from tui.engine.access_model.patterns import spacing
from tui.engine.access_model.predictions import Prediction
from tui.engine.rules.costly import costly
from tui.engine.rules.subject import Observation, Rule, Subject

_LEAST_WASTED = 3.5  # sectors: a warp over two rows of a narrow block wastes fewer, and harmlessly
_WIDEST_STRUCT = 64  # bytes


def _is_costly(prediction: Prediction) -> bool:
    wasted = (prediction.cost or 0) - (prediction.ideal or 0)
    return prediction.excess >= 1.9 and wasted >= _LEAST_WASTED


def check(subject: Subject) -> Iterator[Observation]:
    for access in costly(subject, "global", _is_costly):
        step, pattern = spacing(access.prediction)
        advice = (
            "Make consecutive threads access consecutive addresses: use threadIdx.x for the "
            "innermost index, or stage the data through shared memory."
        )
        if step and step <= _WIDEST_STRUCT:
            advice = (
                "Use a structure of arrays, or interleave the threads' elements instead of giving "
                "each a contiguous chunk. If a thread needs all these bytes, use one aligned "
                "vectorized access."
            )
        yield Observation(
            [place.index for place in access.places],
            f"Uncoalesced {access.summary('sectors')}",
            f"{access.cause}, {pattern}, so a request uses {1 / access.prediction.excess:.0%} "
            f"of the bytes that it transfers. Predicted for {subject.block}.",
            advice,
            "warning",
        )


RULE = Rule("uncoalesced-access", check)
