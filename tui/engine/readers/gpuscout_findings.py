"""GPUscout's own findings, in the terms of ours."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tui.engine.cpp.sources import user_frames
from tui.engine.model import Finding, Location, Severity
from tui.engine.readers.gpuscout_code import AmdCode, NvidiaCode

Occurrence = Mapping[str, Any]
Places = Mapping[int, tuple[Location, ...]]


class _Kind(NamedTuple):
    rule: str
    describe: Callable[[Occurrence], str]
    method: str  # what GPUscout looks for, so that the user can weigh it
    advice: str


def _spill(found: Occurrence) -> str:
    stores = found.get("operation") == "STORE" or "store" in str(found.get("instruction"))
    return f"{'Store to' if stores else 'Load from'} local memory"


def _restrict(found: Occurrence) -> str:
    if found.get("read_only_memory_used"):
        return "Load already uses the read-only cache"
    return "Load might use the read-only cache"


def _vector(found: Occurrence) -> str:
    if count := found.get("adjacent_memory_accesses"):
        return f"{count} loads from one base might be one vectorized load"
    return "Load noted for its width"


def _atomic(found: Occurrence) -> str:
    space = "Global" if found.get("is_global", True) else "Shared"
    return f"{space} atomic{' in a loop' if found.get('in_for_loop') else ''}"


def _shared(found: Occurrence) -> str:
    if found.get("uses_shared_memory"):
        return "Loaded value goes to shared memory"
    return "Loaded value is used several times, and might go in shared memory"


_RESTRICT = _Kind(
    "missing-restrict",
    _restrict,
    "the first load into each register, whether or not the kernel writes that data",
    "If nothing writes this data while the kernel runs, mark the pointer const and __restrict__.",
)
_SHARED = _Kind(
    "shared-candidate",
    _shared,
    "a loaded register that arithmetic reads more often than it is loaded",
    "If several threads of a block read this data, load it into shared memory once.",
)
_BRANCH = _Kind(
    "divergent-branch",
    lambda found: "Branch to another source line",
    "every branch whose target is on another line, whether or not lanes can disagree on it",
    "If the condition differs within a warp, group the work so that it does not.",
)
_KINDS = {
    "register_spilling": _Kind(
        "register-spill",
        _spill,
        "every plain local load and store, which includes indexed local arrays",
        "Keep fewer values live at once, or allow the kernel more registers.",
    ),
    "use_restrict": _RESTRICT,
    "restrict": _RESTRICT,
    "vectorization": _Kind(
        "scalar-access",
        _vector,
        "loads by line and base register, with no check of adjacency or alignment",
        "If the addresses are adjacent and aligned, load them as one float4 or int4.",
    ),
    "global_atomics": _Kind(
        "global-atomic",
        _atomic,
        "atomic additions that follow a loop's label",
        "Accumulate in registers or shared memory, and update global memory once per block.",
    ),
    "warp_divergence": _BRANCH,
    "warp_divergence2": _BRANCH,
    "use_texture": _Kind(
        "texture-candidate",
        lambda found: "Load might use a texture",
        "nearly every global load, streaming and written data included",
        "A texture helps only with read-only data that is read out of order or in 2-D patches.",
    ),
    "use_shared": _SHARED,
    "shared_memory": _SHARED,
    "datatype_conversion": _Kind(
        "type-conversion",
        lambda found: f"Type conversion ({found.get('type', 'of unknown kind')})",
        "every conversion, cheap ones and those inside a division included",
        "Keep the values in one type where the result allows it.",
    ),
    "deadlock_detection": _Kind(
        "deadlock",
        lambda found: "Possible deadlock",
        "a compare-and-swap, then a branch, then any synchronisation; it gives no location",
        "Release the lock before any barrier, and take it from one thread only.",
    ),
}


def imported_findings(
    entries: Mapping[str, Mapping[str, Any]], code: NvidiaCode | AmdCode, symbol: str
) -> tuple[Finding, ...]:
    """Occurrences that say the same about one line make one finding."""
    occurrences = list(_occurrences(entries))
    places, start = code.places(symbol) if occurrences else {}, code.start_of(symbol)
    groups: dict[tuple[_Kind, Severity, str, tuple[Location, ...]], set[int]] = defaultdict(set)
    for kind, found in occurrences:
        address = found.get("pc_offset")
        offset = int(address, 16) - start if isinstance(address, str) and address else None
        chain, offsets = _place(found, offset, places)
        severity: Severity = "info" if str(found.get("severity")).upper() == "INFO" else "warning"
        groups[kind, severity, kind.describe(found), chain].update(offsets)
    return tuple(
        Finding(
            kind.rule,
            severity,
            message,
            f"This is GPUscout's finding. It reports {kind.method}.",
            kind.advice,
            tuple(sorted(offsets)),
            chain[0] if chain else None,
            chain[1:],
            origin="gpuscout",
        )
        for (kind, severity, message, chain), offsets in groups.items()
    )


def _occurrences(entries: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[_Kind, Occurrence]]:
    for name, entry in entries.items():
        title = name.replace("_", " ").capitalize()
        kind = _KINDS.get(name) or _Kind(
            name.replace("_", "-"),
            lambda found, title=title: title,  # type: ignore[misc]
            "this under an analysis that gpulens does not know",
            "See GPUscout's manual.",
        )
        yield from ((kind, found) for found in entry.get("occurrences") or ())
        if (entry.get("metrics") or {}).get("deadlock_detect_flag"):
            yield kind, {}


def _place(
    found: Occurrence, offset: int | None, places: Places
) -> tuple[tuple[Location, ...], list[int]]:
    if offset is not None and offset in places:
        return user_frames(places[offset]), [offset]
    # With no address there is a line number, and at best the file's base name.
    line, name = found.get("line_number"), found.get("file_name")
    candidates = [
        location
        for chain in places.values()
        for location in chain
        if location.line == line and name in (None, Path(location.file).name)
    ]
    if not candidates and line and name is None:
        outermost = next((user_frames(chain)[-1:] for chain in places.values() if chain), ())
        candidates = [Location(each.file, int(line)) for each in outermost]
    return user_frames(candidates)[:1], []
