"""Whether two findings, one on each side, are about the same access or value."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tui.engine.cpp.sources import user_frames
from tui.engine.model import AccessSite, Analysis, Finding, Location

_LEAST_ALIKE = 0.5  # of two lines' words, for a value that no access identifies
_WORD = re.compile(r"\w+|[^\w\s(),;\[\]{}]")
_FLOAT_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?f?")
Words = tuple[str, ...]


class _Site(NamedTuple):
    """An access, or a line of code."""

    words: Words  # of its line, and none without source
    access: AccessSite | None = None


class Sites:
    """The sites of a kernel's findings, among the places where they could have been.

    It keeps the text of their lines, which outlasts the files and the lines' numbers.
    """

    def __init__(self, analysis: Analysis) -> None:
        def text_at(place: Location | None) -> str:
            source = analysis.kernel.code.source(place.file) if place else None
            return source.line(place.line).partition("//")[0] if source and place else ""

        def words_at(place: Location | None) -> Words:
            return tuple(_WORD.findall(text_at(place)))

        listed = analysis.listing.instructions if analysis.listing else ()
        chains = {instruction.offset: instruction.locations for instruction in listed}
        words = {
            chain: words_at(next(iter(user_frames(chain)), None)) for chain in {*chains.values()}
        }
        self.lines = {*words.values()} - {()}
        # The x of threadIdx.x is no name that a parameter could clash with.
        pairs = (pair for line in self.lines for pair in pairwise(("", *line)))
        self.names = {word for previous, word in pairs if previous != "."}
        self.texts = {finding: text_at(finding.location) for finding in analysis.findings}
        self.accesses = [
            _Site(words.get(chains.get(access.offset, ()), ()), access)
            for access in analysis.accesses
        ]
        by_offset = {site.access.offset: site.access for site in self.accesses if site.access}
        self.of: Mapping[Finding, list[_Site]] = {
            finding: [_Site(line, by_offset[at]) for at in finding.offsets if at in by_offset]
            or [_Site(line)]
            for finding in analysis.findings
            for line in [words_at(finding.location)]
        }


class Matched(NamedTuple):
    added: list[Finding]
    kept: dict[Finding, Finding]  # each with what it was in the baseline
    fixed: list[Finding]


def match_findings(old: Sites, new: Sites, origins: set[str]) -> Matched:
    """Match the findings of these origins."""
    olds, news = ([f for f in side.of if f.origin in origins] for side in (old, new))
    likeness = {
        (before, after): (score, before.severity == after.severity)
        for before in olds
        for after in news
        if (before.origin, before.rule) == (after.origin, after.rule)
        and (score := _likeness(before, after, old, new)) is not None
    }
    fixed, added = dict.fromkeys(olds), dict.fromkeys(news)
    earlier = {}
    for before, after in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if before in fixed and after in added:
            del fixed[before], added[after]
            earlier[after] = before
    kept = {finding: earlier[finding] for finding in news if finding in earlier}
    return Matched(list(added), kept, list(fixed))


def _likeness(before: Finding, after: Finding, old: Sites, new: Sites) -> float | None:
    """Score two findings, or give None if they are about different things."""
    if after.is_of_kernel or not (before.offsets or after.offsets):
        return 1
    if before.array and after.array and not _is_same_name(before.array, after.array, old, new):
        return None
    if _is_elsewhere_in_line(before, after, old, new):
        return None
    # Only a finding that has gained no access of another kind can be the same one.
    scores = [
        max(_scores(old.of[before], site, old, new), default=None)
        for site in {_kind(site): site for site in reversed(new.of[after])}.values()
    ]
    if None in scores:
        return None
    score = min(filter(None, scores), default=0)
    return None if score < _LEAST_ALIKE and after.loop_depth > before.loop_depth else score


def _is_elsewhere_in_line(before: Finding, after: Finding, old: Sites, new: Sites) -> bool:
    """One line can hold several accesses of a buffer, or several literals."""
    old_text, new_text = old.texts[before], new.texts[after]
    if after.rule == "accidental-fp64":
        was, now = (set(_FLOAT_LITERAL.findall(text.lower())) for text in (old_text, new_text))
        return any(f"{literal}f" in was - now for literal in now - was)
    old_site, new_site = old.of[before][0], new.of[after][0]
    old_indices = _indices(old_text, before.array or (old_site.access and old_site.access.buffer))
    new_indices = _indices(new_text, after.array or (new_site.access and new_site.access.buffer))
    if not old_indices or len(new_indices) < 2 or sorted(old_indices) == sorted(new_indices):
        return False
    was_flagged, is_flagged = _flagged_in_line(before, old), _flagged_in_line(after, new)
    if len(new_indices) > len(old_indices):
        return sum(is_flagged) > sum(was_flagged)
    # The compiler reorders a line's accesses. If several were rewritten, it may be any of them.
    rewritten = Counter(new_indices) - Counter(old_indices)
    return rewritten.total() > 1 and not all(was_flagged)


def _indices(line: str, buffer: str | None) -> list[str]:
    """The buffer's subscripts, without their variables' names."""
    found = re.findall(rf"\b{re.escape(buffer)}\s*\[([^\]]*)", line) if buffer else []
    return [re.sub(r"\b[A-Za-z_][\w.]*", "_", "".join(index.split())) for index in found]


def _flagged_in_line(finding: Finding, side: Sites) -> list[bool]:
    """Whether the finding covers each like access of its line."""
    first = side.of[finding][0]
    peers = (peer.access for peer in _peers(first, side) if peer.words == first.words)
    return [access.offset in finding.offsets for access in peers if access]


def _kind(site: _Site) -> object:
    access = site.access
    return access and (access.space, access.verb, access.argument)


def _scores(befores: list[_Site], after: _Site, old: Sites, new: Sites) -> Iterator[float]:
    for before in {_kind(site): site for site in reversed(befores)}.values():
        if before.access and after.access:
            if not _is_same_buffer(before.access, after.access, old, new):
                continue
            old_peers, new_peers = _peers(before, old), _peers(after, new)
            if not (before.words and after.words):
                if _is_same_in_order(before, after, old_peers, new_peers):
                    yield 1
                continue
            old_lines, new_lines = ({site.words for site in e} for e in (old_peers, new_peers))
        elif before.words and after.words:
            old_lines, new_lines = old.lines, new.lines
        else:
            yield 1
            continue
        score = _alike(before.words, after.words)
        if score == 1 or (
            (before.access or score >= _LEAST_ALIKE)
            # Neither line has a closer counterpart, among those that the edit touched.
            and all(
                _alike(before.words, line) <= score
                for line in new_lines - (old_lines - {before.words})
            )
            and all(
                _alike(line, after.words) <= score
                for line in old_lines - (new_lines - {after.words})
            )
        ):
            yield score


def _peers(site: _Site, side: Sites) -> list[_Site]:
    return [other for other in side.accesses if _kind(other) == _kind(site)]


def _is_same_in_order(before: _Site, after: _Site, olds: list[_Site], news: list[_Site]) -> bool:
    """Match by position, as nothing else tells two accesses of a buffer apart without source."""
    old_places, new_places = ([site.access for site in sites] for sites in (olds, news))
    is_comparable = len(olds) == len(news)
    return not is_comparable or old_places.index(before.access) == new_places.index(after.access)


def _is_same_buffer(before: AccessSite, after: AccessSite, old: Sites, new: Sites) -> bool:
    if (before.space, before.verb) != (after.space, after.verb):
        return False
    is_same_place = before.argument == after.argument or None in (before.argument, after.argument)
    if before.buffer and after.buffer:
        is_renamed = is_same_place and _is_same_name(before.buffer, after.buffer, old, new)
        return before.buffer == after.buffer or is_renamed
    return is_same_place


def _is_same_name(before: str, after: str, old: Sites, new: Sites) -> bool:
    """Whether they are equal, or a rename: each side knows only its own."""
    return before == after or (before not in new.names and after not in old.names)


@lru_cache(maxsize=1 << 14)
def _alike(one: Words, other: Words) -> float:
    return SequenceMatcher(None, one, other, autojunk=False).ratio()
