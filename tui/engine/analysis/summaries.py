"""A command's analyses, without listings: shared among processors, and kept in the cache."""

import functools
import hashlib
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from tui.engine.analysis.batches import FEW_KERNELS, analyse_all
from tui.engine.base import cache, plugins
from tui.engine.base.forks import in_forks, processors
from tui.engine.model import AccessSite, Analysis, Finding, Kernel, Report, Resources, Unchecked
from tui.engine.model.estimate import Estimate
from tui.engine.model.launch import Argument
from tui.engine.readers.cubin import CubinCode

_ENTRY, _MEMBER = "analyses.zip", "analyses"
_LEAST_INSTRUCTIONS = 5_000  # fewer are analysed in a moment
# Of code. A share must outweigh starting its process and nvdisasm, and progress waits for its end.
_LEAST_SHARE_BYTES, _MOST_SHARE_BYTES = 40_000 * 16, 200_000 * 16
_NAMES_ANOTHER_FILE = re.compile(r"\s*#\s*(line\b|\d)")


class _Saved(NamedTuple):
    findings: tuple[Finding, ...]
    resources: Resources
    instruction_count: int
    has_lines: bool
    accesses: tuple[AccessSite, ...]
    unchecked: tuple[Unchecked, ...]
    arguments: tuple[Argument, ...]
    unlisted_accesses: dict[str, int] | None
    estimate: Estimate | None
    why_no_estimate: str | None


def summarise(kernels: Sequence[Kernel], reports: Sequence[Report]) -> Iterator[Analysis]:
    """Analyse kernels of these reports, in the order given."""
    sources = {
        id(kernel.code): file.sources
        for report in reports
        for file in report.files
        for kernel in file.kernels
    }
    groups = [list(group) for _, group in groupby(kernels, lambda kernel: id(kernel.code))]
    is_bulk = len(kernels) > FEW_KERNELS
    keys = [_key(group, sources.get(id(group[0].code), ()), is_bulk) for group in groups]
    restored = [_restored(g, key) if key else None for g, key in zip(groups, keys, strict=True)]
    # In one call, so that a file is disassembled while the one before it is analysed.
    fresh = _summaries(
        [k for group, found in zip(groups, restored, strict=True) if not found for k in group],
        is_bulk,
    )
    for group, key, found in zip(groups, keys, restored, strict=True):
        if found:
            yield from found
            continue
        done = []
        for _ in group:
            done.append(next(fresh))
            yield done[-1]
        if key:
            _save(done, key)


def _summaries(kernels: Sequence[Kernel], is_bulk: bool) -> Iterator[Analysis]:
    if len(shares := _shares(kernels)) < 2:
        yield from map(_summary, analyse_all(kernels, is_bulk))
        return

    def analysed(share: Sequence[Kernel]) -> list[_Saved]:
        return [_saved(_summary(done)) for done in analyse_all(share, is_bulk, starts_early=False)]

    for share, saved in zip(shares, in_forks(analysed, shares), strict=True):
        yield from _analyses(share, saved)


def _shares(kernels: Sequence[Kernel]) -> list[Sequence[Kernel]]:
    """Cut them into runs of like size, for a process each. No runs where one process must do."""
    codes = [k.code.entries[k.symbol].code for k in kernels if isinstance(k.code, CubinCode)]
    # A plugin that breaks says so in this process's memory.
    if len(codes) < len(kernels) or _has_plugged_rules() or (at_once := processors()) == 1:
        return []
    ends = list(accumulate(map(len, codes), initial=0))
    rounds = -(-ends[-1] // (_MOST_SHARE_BYTES * at_once))  # in each, every processor has a share
    count = min(ends[-1] // _LEAST_SHARE_BYTES, rounds * at_once)
    cuts = {bisect_left(ends, ends[-1] * part // count) for part in range(1, count)}
    return [kernels[start:end] for start, end in pairwise(sorted({0, *cuts, len(kernels)}))]


def _has_plugged_rules() -> bool:
    return any(plugin.kind == "rules" for plugin in plugins.installed())


def _saved(analysis: Analysis) -> _Saved:
    return _Saved(*(getattr(analysis, name) for name in _Saved._fields))


def _analyses(kernels: Sequence[Kernel], saved: Sequence[_Saved]) -> list[Analysis]:
    return [
        Analysis(kernel, listing=None, **summary._asdict())
        for kernel, summary in zip(kernels, saved, strict=True)
    ]


def _summary(analysis: Analysis) -> Analysis:
    estimate = analysis.estimate and replace(analysis.estimate, offsets=(), counts=(), shares=())
    return replace(analysis, listing=None, estimate=estimate)


def _key(kernels: Sequence[Kernel], sources: Sequence[Path], is_bulk: bool) -> str | None:
    """All that their analysis rests on. None if a profile, plugin or other file adds to it."""
    code = kernels[0].code
    if not (sources and isinstance(code, CubinCode)):
        return None
    if any(k.launches or k.samples or k.executed or k.imported_findings for k in kernels):
        return None
    texts = [source.lines for path in sources if (source := code.source(str(path)))]
    cpp = (line for lines in texts if not kernels[0].triton for line in lines)
    if any(map(_NAMES_ANOTHER_FILE.match, cpp)):
        return None
    if _has_plugged_rules():
        return None
    from tui.engine.analysis.times import machine_for

    names = [field.name for field in fields(Kernel) if field.name not in ("code", "ignored_rules")]
    facts = [(sorted(k.ignored_rules), *(getattr(k, name) for name in names)) for k in kernels]
    return repr(
        (
            _engine_digest(),
            hashlib.sha256(code.image).digest(),
            facts,
            texts,
            machine_for(kernels[0]),
            is_bulk,
        )
    )


@functools.cache
def _engine_digest() -> bytes:
    engine = Path(__file__).parents[1]
    files = sorted([*engine.rglob("*.py"), *engine.rglob("*.toml")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _restored(kernels: Sequence[Kernel], key: str) -> list[Analysis] | None:
    if _MEMBER not in (members := cache.load(_ENTRY, key) or {}):
        return None
    return _analyses(kernels, msgspec.msgpack.decode(members[_MEMBER], type=list[_Saved]))


def _save(analyses: Sequence[Analysis], key: str) -> None:
    is_large = sum(analysis.instruction_count for analysis in analyses) >= _LEAST_INSTRUCTIONS
    # A rule that raised may have done so for want of memory.
    has_fault = any(gap.kind == "rule" for analysis in analyses for gap in analysis.unchecked)
    # Each of Triton's variants is apart from the rest, and they add up.
    if (is_large or analyses[0].kernel.triton) and not has_fault:
        saved = list(map(_saved, analyses))
        with suppress(UnicodeError):  # a file's name is no UTF-8
            cache.save(_ENTRY, key, {_MEMBER: msgspec.msgpack.encode(saved)})
