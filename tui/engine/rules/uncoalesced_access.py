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
    for each in costly(subject, "global", _is_costly):
        (cost, ideal), prediction = each.figures, each.prediction
        step, words = spacing(prediction)
        advice = (
            "Let threadIdx.x move along the index that is next in memory: swap its role with the "
            "row's, or stage the data through shared memory."
        )
        if step and step <= _WIDEST_STRUCT:
            advice = (
                "Keep each field in an array of its own, or give a lane every 32nd element and not "
                "a run of them. If a lane needs all its bytes, move them as one aligned vector."
            )
        yield Observation(
            [place.index for place in each.places],
            f"Uncoalesced {each.verb}{f' of {each.name}' * bool(each.name)}: {cost} sectors a "
            f"request{prediction.condition}, {ideal} would do",
            f"{each.cause}, {words}, so {1 / prediction.excess:.0%} of the bytes that a request "
            f"moves are used by it. Predicted for {subject.block}.",
            advice,
            "warning",
        )


RULE = Rule("uncoalesced-access", check)
