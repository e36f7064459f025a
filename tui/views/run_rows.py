"""What the Run tab and its commands show of a result, a timeline and a sweep."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from tui.engine.analysis.time_text import rounded_time
from tui.engine.base.units import percent, spelled_time
from tui.engine.base.words import counted, or_dash, shortened
from tui.engine.runner import phrases
from tui.engine.runner.journal import GPU, Journal
from tui.engine.runner.result import Result
from tui.engine.runner.trials import Trial
from tui.views.spans import Row, bar, plain, with_code, wrapped

ROLES = {"pass": "good", "fail": "error", "error": "error", "skip": "warning"}
_MOST_PRINTED = 200  # lines
_HEIGHTS = "▁▂▃▄▅▆▇█"


def labelled(label: str, text: str, width: int, role: str = "") -> Iterator[Row]:
    for number, line in enumerate(text.splitlines() or [""]):
        yield from wrapped(
            Row(with_code(line, role), [(f"{'' if number else label:<7}", "strong")]), width
        )


def result_rows(result: Result, width: int) -> Iterator[Row]:
    yield from labelled(
        "On", phrases.device(result), width, "" if result.device_name else "warning"
    )
    for label, text in phrases.facts(result):
        yield from labelled(label, text, width)
        if label == phrases.TIME and result.timing:
            yield from _samples(result.timing.seconds, width - 17)
    if result.summaries:
        yield from labelled("After", "\n".join(result.summaries), width)
    for note in result.notes:
        yield from labelled("Note", note, width, "warning")
    lines = result.printed.splitlines()
    for number, line in enumerate(lines[:_MOST_PRINTED]):
        yield Row([(line, "")], [(f"{'' if number else 'printf':<7}", "strong")])
    if len(lines) > _MOST_PRINTED:
        yield plain(f"       and {counted(len(lines) - _MOST_PRINTED, 'more line')}", "dim")


def _samples(seconds: Sequence[float], width: int) -> Iterator[Row]:
    """Chart the times in order, two rows tall. Where several share a column, it has the longest."""
    if len(seconds) < 2:
        return
    columns = [
        each.max() for each in np.array_split(np.array(seconds), min(max(width, 1), len(seconds)))
    ]
    low, high = min(seconds), max(seconds)
    heights = [round((each - low) / ((high - low) or 1) * 15) for each in columns]
    for floor, end in ((8, high), (0, low)):
        line = "".join(" " if each < floor else _HEIGHTS[min(each - floor, 7)] for each in heights)
        yield Row([(line, "info")], [(f"{spelled_time(end):>15} ", "dim")])


def timeline_rows(journal: Journal, width: int) -> Iterator[Row]:
    spans = sorted(journal.spans, key=lambda each: (each.start_s, -each.seconds))
    if not spans:
        return
    first, room = spans[0].start_s, max(width - 42, 10)
    whole = max(each.start_s + each.seconds for each in spans) - first or 1
    ends_s: list[float] = []  # of the spans that this one lies in
    # A batch of launches on the GPU takes one row.
    for _, group in groupby(spans, lambda each: each.name if each.track == GPU else id(each)):
        own = list(group)
        cells = [" "] * room
        for each in own:
            start, end = (
                min(int((at - first) / whole * room), room - 1)
                for at in (each.start_s, each.start_s + each.seconds)
            )
            cells[start : end + 1] = "█" * (end + 1 - start)
        name = (
            own[0].name
            + (f" x{len(own)}" if len(own) > 1 else "")
            + (" (GPU)" if own[0].track == GPU else "")
        )
        ends_s = [each for each in ends_s if each > own[0].start_s]
        name, ends_s = " " * len(ends_s) + name, [*ends_s, own[0].start_s + own[0].seconds]
        is_long, seconds = any(each.is_long for each in own), sum(each.seconds for each in own)
        role = "warning" if is_long else "good" if own[0].track == GPU else "info"
        body = [
            (f"{shortened(name, 24):<24} {spelled_time(seconds):>8} ", ""),
            ("".join(cells), role),
        ]
        yield Row([*body, (" ▲ long" if is_long else "", "warning")])
    emulated = any(each.track.startswith("emulator") for each in spans)
    note = " Launches in the emulator say nothing of their time on a GPU." if emulated else ""
    total = f"{spelled_time(whole)} in all, by the host's clock."
    yield from wrapped(plain(total + note, "dim"), width)


def untimed(trials: Sequence[Trial]) -> str:
    gpu = next((trial.modelled_on for trial in trials if trial.modelled_on), None)
    order = f"their modelled time on {gpu}" if gpu else "spills, occupancy and registers"
    return f"Nothing was timed, as there is no GPU: they rank by {order}."


def trial_rows(trials: Sequence[Trial], width: int) -> Iterator[Row]:
    """The bar is speed against the best, measured or else modelled. With neither, the occupancy."""
    good = [each for each in trials if each.status == "pass"]
    is_timed = any(each.time_ms for each in good)
    times = {each.label: each.time_ms if is_timed else each.estimate_ms for each in trials}
    best = min(filter(None, (times[each.label] for each in good)), default=None)
    if not is_timed and (good or any(times.values())):
        yield from wrapped(plain(untimed(trials), "warning"), width)
    name_width = min(max((len(each.label) for each in trials), default=0), max(width - 46, 12))
    room = min(max(width - name_width - 36, 4), 40)
    chart = "speed" if best else "occupancy"
    yield plain(f"{'':>3} {'':<{name_width}} {'time':>8} regs spill  occ  {chart}", "dim")
    for rank, each in enumerate(trials, 1):
        label = f"{shortened(each.label, name_width):<{name_width}}"
        if each.status not in ("pass", "unchecked"):
            role = "error" if each.status == "fail" else "dim"
            yield from wrapped(
                Row([(f"{each.status}: {each.message}", role)], [(f"    {label} ", "")]), width
            )
            continue
        modelled = f"~{rounded_time(each.estimate_ms * 1e6)}" if each.estimate_ms else "-"
        time = spelled_time(each.time_ms / 1000) if each.time_ms else modelled
        occupancy = "-" if each.occupancy is None else percent(each.occupancy)
        share = best / own if best and (own := times[each.label]) else each.occupancy or 0
        registers, spills = or_dash(each.registers), or_dash(each.spill_bytes)
        cells = f"{time:>8} {registers:>4} {spills:>5} {occupancy:>4}  "
        end = (
            ("result unchecked", "warning")
            if each.status == "unchecked"
            else (bar(share, room), "info")
        )
        yield Row([(f"{rank:>3} {label} {cells}", "strong" if each in good[:1] else ""), end])
    if unchecked := next((each for each in trials if each.status == "unchecked"), None):
        yield from wrapped(plain(unchecked.message, "dim"), width)
