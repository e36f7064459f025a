"""What the emulator saw that may go wrong on a GPU, at its lines of source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tui.engine.devices.emulator.places import Calls, all_calls_at, is_in_cub, of_the_user
from tui.engine.devices.launch import Sighting, SightingKind
from tui.engine.model import Location

_KINDS: dict[SightingKind, str] = {
    "barrier-copies": "divergent-barrier",
    "late-return": "divergent-barrier",
    "unwritten-shared": "unwritten-read",
    "partly-written": "unwritten-read",
    "stale-read": "race",
    "early-read": "race",
}
_WARNINGS = ("lockstep", "unfenced-read")


@dataclass(frozen=True)
class Hazard:
    kind: str
    message: str
    location: Location | None  # of the read, if one of two accesses is a read
    other_location: Location | None = None

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.kind in _WARNINGS else "error"


def hazards_of(library: str, sightings: Sequence[Sighting]) -> Iterator[Hazard]:
    calls = all_calls_at(library, (place for sighting in sightings for place in sighting.places))
    for sighting in sightings:
        own, other = (of_the_user(calls[place]) for place in sighting.places)
        if sighting.kind == "unwritten-shared" and is_in_cub(calls[sighting.places[0]]):
            continue  # it reads ahead of its data, and a doubt tells whether the value is used
        if sighting.kind == "barrier-copies":
            if (parted := _where_calls_part(own, other)) is None:
                continue
            own, other = parted
        elif sighting.kind == "late-return" and not (own := _passed(own, other, sighting.lines)):
            continue
        text = sighting.text
        for mark, frames in (("{0}", own), ("{1}", other)):
            text = text.replace(mark, f" at {frames[0]}" if frames else "")
        kind = _KINDS.get(sighting.kind, sighting.kind)
        yield Hazard(kind, f"{text}.", next(iter(own), None), next(iter(other), None))


def _where_calls_part(own: Calls, other: Calls) -> tuple[Calls, Calls] | None:
    """None if they are one barrier of the source, which the compiler has copied."""
    for own_call, other_call in zip(reversed(own), reversed(other), strict=False):
        if own_call != other_call:
            return (own_call,), (other_call,)
    return None


def _passed(barrier: Calls, returned: Calls, lines: range) -> Calls:
    """The calls that lead to a barrier from the lines before a return, in its function."""
    files = [place.file for place in returned[:1]]
    return tuple(place for place in barrier if place.file in files and place.line in lines)


def distinct(hazards: Sequence[Hazard]) -> list[Hazard]:
    """One for each kind and pair of lines. A read that a write comes too late for is a race."""
    raced = {hazard.location for hazard in hazards if hazard.kind == "race"}
    found: dict[object, Hazard] = {}
    for hazard in hazards:
        if not (hazard.kind == "unwritten-read" and hazard.location in raced):
            places = frozenset((hazard.location, hazard.other_location))
            found.setdefault((hazard.kind, places), hazard)
    return sorted(found.values(), key=lambda hazard: hazard.severity)
