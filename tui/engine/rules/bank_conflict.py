"""Shared accesses whose lanes want different words of one bank."""

import re
from collections.abc import Iterator

from tui.engine.access_model.costs import BANK
from tui.engine.access_model.layouts import ALL_BANKS, Padding
from tui.engine.access_model.patterns import spacing_of
from tui.engine.base.words import counted
from tui.engine.cpp.shared_arrays import can_be_reindexed, is_only_indexed
from tui.engine.cpp.sources import is_library_file, text_of
from tui.engine.model import Remedy
from tui.engine.model.estimate import Cure
from tui.engine.rules.costly import CostlyAccess, costly
from tui.engine.rules.layout_search import Found, LayoutSearch
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.vector_runs import WIDTHS

_MOST_SEARCHES = 32  # lines, as each search goes over every access to the array
_REORDER = "make consecutive threads access consecutive elements"
_IN_ITS_ROW = "no index runs past the end of its row"


def check(subject: Subject) -> Iterator[Observation]:
    conflicts = list(costly(subject, "shared", lambda prediction: prediction.excess >= 1.5))
    search = LayoutSearch(subject, conflicts) if conflicts else None
    for number, conflict in enumerate(conflicts):
        prediction, is_searched = conflict.prediction, number < _MOST_SEARCHES
        is_open = not (prediction.conditions or _is_librarys(subject, conflict))
        found = search.best_for(conflict) if search and is_open and is_searched else None
        remedy = _remedy(subject, conflict, found) if found else None
        memory = conflict.places[0].access.memory
        apart = memory.banks * BANK if memory else ALL_BANKS
        yield Observation(
            [place.index for place in conflict.places],
            f"Bank conflict in a {conflict.summary('wavefronts')}",
            f"{conflict.cause}, {spacing_of(prediction)}. Addresses {apart} bytes apart are in "
            f"the same bank, which serves one word per wavefront. Predicted for {conflict.basis}.",
            _advice(found, remedy) if found else _without_layout(subject, conflict, is_searched),
            # Any large pitch leaves global memory uncoalesced, but only some collide in banks.
            "info" if prediction.conditions and not conflict.measured else "warning",
            remedy=remedy,
            needs=conflict.needs,
            array=conflict.subscript.name if conflict.subscript else None,
        )


def _is_librarys(subject: Subject, conflict: CostlyAccess) -> bool:
    """Tell whether a library forms the address, as CUB does in the storage that it is given."""
    index = conflict.places[0].index
    location, text = subject.location(index), subject.source_text(index)
    is_called = subject.is_in_library(index) and bool(text) and not re.search(r"[\[+]", text)
    return is_called or bool(location and is_library_file(location.file))


def _without_layout(subject: Subject, conflict: CostlyAccess, is_searched: bool) -> str:
    if _is_librarys(subject, conflict):
        return (
            "The library lays this memory out. If it costs time, try its other algorithms, "
            "or another number of threads or items per thread."
        )
    if conflict.prediction.conditions:
        return f"Give the kernel's arguments to have paddings tried, or {_REORDER}."
    if not is_searched:
        return f"Mend the kernel's other conflicts to have layouts tried here, or {_REORDER}."
    advice = f"No layout was found that helps here and harms no other access, so {_REORDER}."
    spacing, size = spacing_of(conflict.prediction), conflict.places[0].access.size
    if spacing.run == 1 and spacing.step in WIDTHS and spacing.step > size:
        advice += f" If a thread needs all {spacing.step} bytes, align them and use one vector."
    return advice


def _advice(found: Found, remedy: Remedy | None) -> str:
    layout, declared = found.layout, found.declared
    array = f"`{found.name}`" if found.name else "the array"
    element = declared.element if declared else None
    what, index = ("index", "i") if element else ("byte offset", "b")
    if not isinstance(layout, Padding):
        if declared and declared.row:
            what = "column"
        formula = _formula(found).format(index="col" if what == "column" else index, row="row")
        change = f"Swizzle {array}: wherever it is accessed, take `{formula}` for the {what}"
    elif (declared and declared.row) or found.pitch:
        count = counted(layout.size // (element or 1), "element")
        change = f"Pad each row of {array} by {layout.size} bytes ({count})"
        if found.pitch:
            change += f": enlarge it, and add that to `{found.pitch}` wherever it is the pitch"
        elif not remedy:
            change += ", and update any code that takes its address or size"
    else:
        change = (
            f"Pad {array} by {layout.size} bytes after every {layout.row:,}: enlarge it, and take "
            f"`{_formula(found).format(index=index)}` for each {what} `{index}`"
        )
    return (
        f"{change}. In the predictor that gives {found.cost:.3g} "
        f"wavefront{'' if found.cost == 1 else 's'} per request, and makes no other access worse."
    )


def _formula(found: Found) -> str:
    """Spell the new last index in C++, from the old `{index}` and the `{row}` before it."""
    layout, declared = found.layout, found.declared
    element = (declared.element if declared else None) or 1
    if isinstance(layout, Padding):
        gaps = f"{{index}} / {layout.row // element}"
        return f"{{index}} + {_times(gaps, layout.size // element)}"
    if declared and declared.row:
        key = "{row}" if layout.span == declared.row else f"{{row}} / {layout.span // declared.row}"
    else:
        key = f"{{index}} / {layout.span // element}"
    return f"{{index}} ^ ({_times(f'{key} % {layout.keys}', layout.chunk // element)})"


def _times(text: str, factor: int) -> str:
    return text if factor == 1 else f"{text} * {factor}"


def _remedy(subject: Subject, conflict: CostlyAccess, found: Found) -> Remedy | None:
    index, (layout, _, name, declared, _) = conflict.places[0].index, found
    source, location = subject.source(index), subject.location(index)
    if not (source and location and name and declared and declared.element):
        return None
    text, is_padding = text_of(source), isinstance(layout, Padding)
    if isinstance(layout, Padding) and declared.row:
        words = name, str(layout.size // declared.element)
        is_safe = is_only_indexed(text, name, location.line)
        return Remedy("pad", words, _IN_ITS_ROW) if is_safe else None
    is_understood = declared.rank == 1 or (declared.rank == 2 and declared.row)
    if not (is_understood and can_be_reindexed(text, name, location.line)):
        return None
    if declared.row:
        return Remedy("reindex", (name, _formula(found), "{index}"), _IN_ITS_ROW)
    if is_padding:
        return Remedy("reindex", (name, _formula(found), _formula(found)))
    # A swizzle needs whole rows of banks.
    count = ALL_BANKS // declared.element
    extent = f"({{index}} + {count - 1}) / {count} * {count}"
    return Remedy("reindex", (name, _formula(found), extent))


RULE = Rule("bank-conflict", check, cure=Cure.IDEAL_ACCESSES)
