"""Whether two findings, one on each side, are about the same access or value."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from tui.engine.cpp.sources import user_frames
from tui.engine.model import AccessSite, Analysis, Finding, Location

_LEAST_ALIKE = 0.5  # of two lines' words, for a value that no access identifies
_WORD = re.compile(r"\w+|[^\w\s(),;\[\]{}]")
Words = tuple[str, ...]


class _Site(NamedTuple):
    """An access, or a line of code."""

    words: Words  # of its line, and none without source
    access: AccessSite | None = None


class Sites:
    """Where a kernel's findings are, among the places where they could have been.

    It keeps the text of their lines, which outlasts the files and the lines' numbers.
    """

    def __init__(self, analysis: Analysis) -> None:
        def words_at(place: Location | None) -> Words:
            source = analysis.kernel.code.source(place.file) if place else None
            text = source.line(place.line) if source and place else ""
            return tuple(_WORD.findall(text.partition("//")[0]))

        listed = analysis.listing.instructions if analysis.listing else ()
        chains = {instruction.offset: instruction.locations for instruction in listed}
        words = {
            chain: words_at(next(iter(user_frames(chain)), None)) for chain in {*chains.values()}
        }
        self.lines = {*words.values()} - {()}
        self.names = {word for line in self.lines for word in line}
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


def match_findings(
    old: Sites, new: Sites, origins: set[str]
) -> tuple[list[Finding], list[Finding], list[Finding]]:
    """Added, kept and fixed, among those of these origins."""
    olds, news = ([f for f in side.of if f.origin in origins] for side in (old, new))
    likeness = {
        (before, after): score
        for before in olds
        for after in news
        if (before.origin, before.rule, before.severity)
        == (after.origin, after.rule, after.severity)
        and (score := _likeness(before, after, old, new)) is not None
    }
    fixed, added = dict.fromkeys(olds), dict.fromkeys(news)
    for before, after in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if before in fixed and after in added:
            del fixed[before], added[after]
    return list(added), [finding for finding in news if finding not in added], list(fixed)


def _likeness(before: Finding, after: Finding, old: Sites, new: Sites) -> float | None:
    """None if they are about different things."""
    if after.is_of_kernel or not (before.offsets or after.offsets):
        return 1
    if before.array and after.array and not _is_same_name(before.array, after.array, old, new):
        return None
    # Only a finding that has gained no access of another kind can be the same one.
    scores = [
        max(_scores(old.of[before], site, old, new), default=None)
        for site in {_kind(site): site for site in reversed(new.of[after])}.values()
    ]
    return None if None in scores else min(filter(None, scores), default=0)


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
    """With no source, all that tells two accesses of one buffer apart is which comes first."""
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
    """Or renamed: each side knows only its own."""
    return before == after or (before not in new.names and after not in old.names)


@lru_cache(maxsize=1 << 14)
def _alike(one: Words, other: Words) -> float:
    return SequenceMatcher(None, one, other, autojunk=False).ratio()
