"""Shared accesses whose lanes want different words of one bank."""

from collections.abc import Iterator

from tui.engine.access_model.costs import BANK
from tui.engine.access_model.patterns import spacing_of
from tui.engine.cpp.shared_arrays import is_only_indexed
from tui.engine.model import Remedy
from tui.engine.rules.costly import costly
from tui.engine.rules.source_text import code_of
from tui.engine.rules.subject import Observation, Rule, Subject


def check(subject: Subject) -> Iterator[Observation]:
    for conflict in costly(subject, "shared", lambda prediction: prediction.excess >= 1.5):
        prediction = conflict.prediction
        padding = max(conflict.places[0].access.size, BANK)
        array = (
            conflict.subscript.name
            if conflict.subscript and conflict.subscript.indices[1:]
            else None
        )
        source, location = (
            subject.source(conflict.places[0].index),
            subject.location(conflict.places[0].index),
        )
        remedy, pad = None, f"Pad each row{f' of `{array}`' if array else ''} by {padding} bytes"
        if array and source and location:
            if is_only_indexed("\n".join(code_of(source)), array, location.line):
                remedy = Remedy(
                    "pad", (array, str(padding)), "no index runs past the end of its row"
                )
            else:
                pad += " and update any code that takes its address or size"
        advice = (
            f"{pad}, swizzle the index (XOR the column with the row), or make consecutive threads "
            "access consecutive elements."
        )
        yield Observation(
            [place.index for place in conflict.places],
            f"Bank conflict in a {conflict.summary('wavefronts')}",
            f"{conflict.cause}, {spacing_of(prediction)}. Addresses 128 bytes apart are in the "
            f"same bank, which serves one word per wavefront. Predicted for {conflict.basis}.",
            advice,
            # Any large pitch leaves global memory uncoalesced, but only some collide in banks.
            "info" if prediction.conditions else "warning",
            remedy=remedy,
            needs=conflict.needs,
            array=conflict.subscript.name if conflict.subscript else None,
        )


RULE = Rule("bank-conflict", check)
