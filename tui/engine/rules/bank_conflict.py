"""Shared accesses whose lanes want different words of one bank."""

from collections.abc import Iterator

from tui.engine.access_model.costs import BANK
from tui.engine.access_model.patterns import spacing
from tui.engine.cpp.shared_arrays import is_only_indexed
from tui.engine.model import Remedy
from tui.engine.rules.costly import costly
from tui.engine.rules.source_text import code_of
from tui.engine.rules.subject import Observation, Rule, Subject


def check(subject: Subject) -> Iterator[Observation]:
    for each in costly(subject, "shared", lambda prediction: prediction.excess >= 1.5):
        (cost, ideal), prediction = each.figures, each.prediction
        padding = max(each.places[0].access.size, BANK)
        array = each.subscript.name if each.subscript and each.subscript.indices[1:] else None
        source, location = (
            subject.source(each.places[0].index),
            subject.location(each.places[0].index),
        )
        remedy, pad = None, f"Pad each row{f' of `{array}`' if array else ''} by {padding} bytes"
        if array and source and location:
            if is_only_indexed("\n".join(code_of(source)), array, location.line):
                remedy = Remedy(
                    "pad", (array, str(padding)), "no index runs past the end of its row"
                )
            else:
                pad += " and change all that takes its address or size to match"
        advice = (
            f"{pad}, XOR the column with the row, or let neighbouring lanes take neighbouring "
            "elements."
        )
        yield Observation(
            [place.index for place in each.places],
            f"Bank conflict in a {each.verb}{f' of {each.name}' * bool(each.name)}: {cost} "
            f"wavefronts a request{prediction.condition}, {ideal} would do",
            f"{each.cause}, {spacing(prediction)[1]}. Addresses 128 bytes apart share a bank, "
            f"which serves one word a wavefront. Predicted for {subject.block}.",
            advice,
            # Any large pitch leaves global memory uncoalesced, but only some collide in banks.
            "info" if prediction.conditions else "warning",
            remedy=remedy,
            array=each.subscript.name if each.subscript else None,
        )


RULE = Rule("bank-conflict", check)
