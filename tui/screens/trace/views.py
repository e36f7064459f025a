"""The Trace tab's views, and the lines above them."""

from collections.abc import Sequence

from tui.engine.analysis.traces import Summary
from tui.engine.base.words import counted
from tui.engine.traces import rankings
from tui.screens.trace.state import Shown
from tui.views import trace_diff_rows, trace_rows
from tui.views.spans import Row, Span
from tui.views.timeline import Window
from tui.views.trace_roofline import LETTERS, why_no_chart
from tui.views.trace_rows import Line, Table

OVERVIEW, KERNELS, TIMELINE, ROOFLINE = "Overview", "Kernels", "Timeline", "Roofline"
GPUS, STEPS, BASELINE = "GPUs", "Steps", "Baseline"
ORDERS = {
    "GPU time": lambda entry: -entry.gpu_ns,
    "count": lambda entry: -entry.count,
    "mean": lambda entry: -entry.gpu_ns / entry.count,
    "name": lambda entry: entry.name.lower(),
}
_MOST_CHANGES, _MOST_IN_VIEW = 200, 20_000


def views_of(shown: Shown) -> list[str]:
    """List those that have something to show."""
    summary = shown.summary
    ranked = [title for title, (entries, _, _) in trace_rows.rankings(summary).items() if entries]
    others = (
        (ROOFLINE, summary.rated),
        (GPUS, summary.parts[1:]),
        (STEPS, summary.step_count > 1),
        (BASELINE, shown.comparison),
    )
    return [OVERVIEW, *ranked[:1], TIMELINE, *ranked[1:], *(name for name, has in others if has)]


def conclusion(shown: Shown, view: str, width: int) -> list[Span]:
    if view == BASELINE and shown.comparison:
        return trace_diff_rows.conclusion(shown.comparison)
    words = trace_rows.conclusion(shown.summary)
    room = min(width - sum(len(text) for text, _ in words) - 5, 60)
    return [
        *words,
        ("  ", ""),
        *(trace_rows.stacked_bar(shown.summary.split, room) if room >= 10 else ()),
    ]


def in_view(shown: Shown, window: Window, width: int) -> tuple[str, Table]:
    """Rank the GPU's work in the timeline's window, if that is quick enough for a key."""
    summary, offsets = shown.summary, shown.timeline.offsets
    parts = [
        p.between(window.start - offsets[p.trace], window.end - offsets[p.trace])
        for p in summary.parts
    ]
    title, entries = "Kernels, in all", summary.kernels
    if sum(len(part.rows) for part in parts) <= _MOST_IN_VIEW:
        title, entries = "On the GPU, in view", rankings.all_activities(parts)
    whole = sum(entry.gpu_ns for entry in entries)
    return title, trace_rows.ranking(
        entries, whole, "Name", lambda n: summary.labels.get(n, n), width
    )


def menu(views: Sequence[str], current: str, width: int) -> Row:
    gap = " " if sum(len(view) + 2 for view in views) + 8 <= width else ""
    spans = [
        span
        for view in views
        for span in (
            (f"{gap}{view}{gap}", "match" if view == current else ""),
            ("" if gap else " ", ""),
        )
    ]
    ends = [sum(len(text) for text, _ in spans[: at + 1]) for at in range(len(spans))]
    beyond = ends[2 * views.index(current)] - (width - 6)
    first = next(at for at, end in enumerate([0, *ends]) if end >= beyond)
    return Row(spans[first:], [(" v", "info"), (" ", "")])


def status(summary: Summary, is_one_gpu: bool) -> Row:
    """Warn first, then give the filters and the source."""
    recording, spans = summary.recording, list[Span]()
    if recording.label:
        spans += [(recording.label, "warning"), (" · ", "dim")]
    if unchecked := summary.unchecked:
        spans += [(f"{unchecked[0].name}: {unchecked[0].reason}", "warning"), (" · ", "dim")]
    if recording.parts[1:]:
        chosen = summary.parts[0].label if is_one_gpu else f"mean of {len(summary.parts)}"
        spans += [("D", "info"), (f" GPU: {chosen}", ""), (" · ", "dim")]
    if recording.steps[1:]:
        chosen = f"all {len(recording.steps)}" if summary.step is None else str(summary.step)
        spans += [("S", "info"), (f" Step: {chosen}", ""), (" · ", "dim")]
    names = dict.fromkeys(part.gpu.name for part in summary.parts if part.gpu.name)
    origins = dict.fromkeys(part.trace.origin for part in summary.parts)
    launches = counted(summary.split.launches, "launch", "launches")
    spans.append((" · ".join([*names, launches, *origins, *summary.notes]), "dim"))
    return Row(spans, [(" ", "")])


def table_of(shown: Shown, view: str, order: str, wanted: str, width: int, room: int) -> Table:
    summary = shown.summary
    if view == OVERVIEW:
        kinds = sum(1 for _ in trace_rows.breakdown(summary, 0))
        return Table.of(Row(), list(trace_rows.breakdown(summary, max(room - kinds, 3))))
    if view == GPUS:
        return trace_rows.by_gpu(summary, width)
    if view == STEPS:
        return trace_rows.by_step(summary, width)
    if view == ROOFLINE:
        return trace_rows.rates(summary, summary.rated, "" if why_no_chart(summary) else LETTERS)
    if view == BASELINE and shown.comparison:
        return Table.of(Row(), [*map(Line, trace_diff_rows.rows(shown.comparison, _MOST_CHANGES))])
    entries, whole, label = trace_rows.rankings(summary).get(view, ((), 0, str))
    words = wanted.lower().split()
    kept = [e for e in entries if all(w in f"{label(e.name)} {e.name}".lower() for w in words)]
    return trace_rows.ranking(sorted(kept, key=ORDERS[order]), whole, "Name", label, width)


def title_of(summary: Summary, view: str, order: str, wanted: str) -> str:
    if view == OVERVIEW:
        return f"Where the {trace_rows.time(summary.split.span_ns)} go"
    if view == ROOFLINE:
        return " · ".join(filter(None, ["Operators with shapes", why_no_chart(summary)]))
    if view not in trace_rows.rankings(summary):
        return {BASELINE: "Against the baseline"}.get(view, f"{view} side by side")
    title = f"{view} by {order}" + (f" · filter: {wanted}" if wanted else "")
    if view == "Operators" and summary.no_operator_ns:
        title += f" · {trace_rows.time(summary.no_operator_ns)} of kernels have none"
    return title + (f" · sums over {len(summary.parts)} GPUs" if summary.parts[1:] else "")
