"""The line of the user's source that each instruction is reported on."""

import re
from functools import cached_property

from tui.engine.cpp.sources import text_of, user_frames
from tui.engine.cpp.statements import is_in_accessor
from tui.engine.dataflow.polynomials import Term
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.model import Code, Location, Source
from tui.engine.rules.source_text import line_of

Frames = tuple[Location, ...]
_Address = tuple[str, frozenset[tuple[Term, int]]]
_LINES_BELOW = 12
_INDIRECTION = re.compile(r"\[|->|(?:^|[-=(,;+*/?:<>&|{!]|\breturn)\s*\*")
_CALL_OR_MACRO = re.compile(
    r"\b(?!(?:if|for|while|switch|constexpr|__syncthreads|__syncwarp)\b)\w+\s*(?:<.*>\s*)?\("
    r"|\b[A-Z][A-Z\d_]*\s*[-+*/]?=[^=]"
)
_LOOP_HEAD = re.compile(r"\s*for\s*\([^;]*;[^;]*;[^;]*$")
_HEAD = re.compile(r"[\s}]*(?:else|if|for|while)\b")


def _may_access(line: str) -> bool:
    is_indirect = _INDIRECTION.search(line)
    return bool(is_indirect or (_CALL_OR_MACRO.search(line) and not _LOOP_HEAD.match(line)))


class Places:
    def __init__(self, program: Program, code: Code) -> None:
        self._program, self._code = program, code
        self._frames: dict[Frames, Frames] = {}
        self._of_access: dict[Frames, tuple[Frames, bool]] = {}

    def source(self, location: Location | None) -> Source | None:
        source = self._code.source(location.file) if location else None
        return None if source is None or source.is_stale else source

    def text(self, location: Location | None) -> str:
        source = self.source(location)
        return line_of(source, location.line) if source and location else ""

    def frames(self, index: int) -> Frames:
        """Give the inlining chain, from the innermost line that the user wrote."""
        instruction = self._program.instructions[index]
        if instruction.operation.accesses:
            frames, may_access = self._access_frames(instruction.locations)
            return frames if may_access else self._moved_back(index) or frames
        if instruction.locations not in self._frames:
            self._frames[instruction.locations] = user_frames(instruction.locations)
        return self._frames[instruction.locations]

    def location(self, index: int) -> Location | None:
        return frames[0] if (frames := self.frames(index)) else None

    def _access_frames(self, locations: Frames) -> tuple[Frames, bool]:
        """Skip a view's `operator()`, which all uses share. Also tell if the line can be right."""
        if locations not in self._of_access:
            frames = user_frames(locations)
            while frames[1:] and self._is_accessor(frames[0]):
                frames = frames[1:]
            text = self.text(frames[0]) if frames else ""
            self._of_access[locations] = frames, not text or _may_access(text)
        return self._of_access[locations]

    def _is_accessor(self, location: Location) -> bool:
        source = self.source(location) if "return" in self.text(location) else None
        return source is not None and is_in_accessor(text_of(source), location.line)

    def _moved_back(self, index: int) -> Frames:
        """An access that is moved out of a loop takes the line of the code that it lands beside.

        Its own line is that of an access to the same element in the loop. From the head of an `if`
        or a loop, it can also be the line below that uses its result, or accesses the same buffer.
        """
        program, place = self._program, self._by_index.get(index)
        if place is None or place.access.space not in ("global", "shared"):
            return ()
        own, depth = self._frames_at(index)[0], program.depth_at(index)
        twins = sorted(self._by_address[self._address(place)], key=lambda other: abs(other - index))
        choices = [self._frames_at(other) for other in twins if program.depth_at(other) > depth]
        if _HEAD.match(self.text(own)):
            alike = (
                other.index
                for other in program.accesses
                if other.access.verb == place.access.verb
                and program.bases(other) & program.bases(place)
            )
            below = map(self._frames_at, (*program.values.uses(index), *alike))
            choices += sorted(
                frames
                for frames in below
                if frames and frames[0].file == own.file
                if 0 < frames[0].line - own.line <= _LINES_BELOW
            )
        return next((frames for frames in choices if frames and "[" in self.text(frames[0])), ())

    def _frames_at(self, index: int) -> Frames:
        return self._access_frames(self._program.instructions[index].locations)[0]

    def _address(self, place: MemoryAccess) -> _Address:
        return place.access.space, frozenset(self._program.polynomials.of(place.address).items())

    @cached_property
    def _by_index(self) -> dict[int, MemoryAccess]:
        return {place.index: place for place in self._program.accesses}

    @cached_property
    def _by_address(self) -> dict[_Address, list[int]]:
        found: dict[_Address, list[int]] = {}
        for place in self._by_index.values():
            found.setdefault(self._address(place), []).append(place.index)
        return found
