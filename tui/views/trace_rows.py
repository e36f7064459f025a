"""A trace's conclusion, split of time, findings and rankings, for the tab and the command."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tui.engine.analysis.traces import IdleCause, Summary
from tui.engine.base.units import brief, percent, rate, spelled_time
from tui.engine.base.words import counted, listed, shortened
from tui.engine.model.launch import spelled_shape
from tui.engine.model.trace import NONE, Event, TraceFinding
from tui.engine.traces.idle import LEAST_STAGED_BYTES, Cause
from tui.engine.traces.links import spelled_frame
from tui.engine.traces.parts import COMMUNICATION, Part, Split
from tui.engine.traces.rankings import Ranked
from tui.engine.traces.rates import Rated
from tui.views.spans import SEVERITY_MARKS, Row, Span, bar, plain, with_code

# What each kind of time is called, its field of a `Split`, and how it is drawn.
KINDS = (
    ("compute", "compute_ns", "█", "good"),
    ("exposed communication", "exposed_communication_ns", "▓", "warning"),
    ("exposed copies", "exposed_copy_ns", "▒", "info"),
    ("idle", "idle_ns", "░", "dim"),
)
_LEAST_SHARE = 0.005  # of the span, to be named in the conclusion or among the causes


class Line(NamedTuple):
    """A row, and what it stands for."""

    row: Row
    subject: Ranked | Rated | TraceFinding | IdleCause | Part | Event | None = None

    @property
    def event(self) -> Event | None:
        subject = self.subject
        if isinstance(subject, Part):
            return subject.event(0)
        return subject if subject is None or isinstance(subject, Event) else subject.example


def time(nanoseconds: float) -> str:
    return spelled_time(nanoseconds / 1e9) if nanoseconds else "0"


def conclusion(summary: Summary) -> list[Span]:
    split, count = summary.split, summary.step_count
    if summary.step is not None or count == 1:
        number = next(step for part in summary.parts for step in part.steps)
        is_whole = all(len(p.rows) == len(p.steps.get(number, p).rows) for p in summary.parts)
        start = f"{f'Step {number}' if is_whole else 'The trace'} takes {time(split.span_ns)}"
    elif summary.step_ns:
        start = f"A step takes {time(summary.step_ns)}"
    else:
        start = f"The trace takes {time(split.span_ns)}"
    spans: list[Span] = [(f"{start}: ", "strong")]
    shares = [(getattr(split, field), name, role) for name, field, _, role in KINDS]
    for amount, name, role in sorted(shares, reverse=True):
        if amount >= _LEAST_SHARE * split.span_ns and amount:
            word = "idle or in graphs" if name == "idle" and _lacks_graphs(summary) else name
            text = f"{percent(amount / split.span_ns)} {word.removeprefix('exposed ')}"
            spans += [(text, "strong" if role == "dim" else role), (", ", "")]
    return spans[:-1] if spans[1:] else [(start, "strong")]


def _lacks_graphs(summary: Summary) -> bool:
    return any(found.cause is Cause.UNRECORDED_GRAPH for found in summary.idle_causes)


def source(summary: Summary) -> str:
    """Say what was measured, and by what."""
    parts = summary.parts
    names = listed(dict.fromkeys(part.gpu.name for part in parts if part.gpu.name))
    gpus = f"mean of {len(parts)} GPUs" if parts[1:] else parts[0].label
    steps = counted(summary.step_count, "step") if summary.step_count > 1 else ""
    launches = counted(summary.split.launches, "launch", "launches")
    whole = f"{steps} in {time(summary.split.span_ns)}" if steps else ""
    origins = listed(dict.fromkeys(part.trace.origin for part in parts))
    return " · ".join(
        filter(None, [f"{gpus}{f' ({names})' if names else ''}", whole, launches, origins])
    )


def stacked_bar(split: Split, width: int, longest_ns: int | None = None) -> list[Span]:
    spans, done, drawn = list[Span](), 0, 0
    for _, field, glyph, role in KINDS:
        done += getattr(split, field)
        edge = round(width * done / max(longest_ns or split.span_ns, 1))
        spans.append((glyph * (edge - drawn), role))
        drawn = edge
    return [*spans, (" " * (width - drawn), "")]


def _share(amount: float, whole: float) -> str:
    return percent(amount / whole if whole else None)


def breakdown(summary: Summary, most: int) -> Iterator[Line]:
    """List each kind of time, with `most` causes shared out among them by size."""
    span, count = summary.split.span_ns, len(summary.parts)
    causes: dict[str, list[tuple[float, str, Ranked | IdleCause]]] = {kind[0]: [] for kind in KINDS}
    compute, communication, copies, idle = causes.values()
    exposed = summary.exposed_ns
    for entry in sorted((*summary.kernels, *summary.copies), key=lambda e: -exposed[e.name]):
        if not exposed[entry.name]:
            break
        own = communication if COMMUNICATION.search(entry.name) else compute
        label = summary.labels.get(entry.name)
        (own if label else copies).append((exposed[entry.name] / count, label or entry.name, entry))
    idle += [(found.idle_ns, idle_text(found), found) for found in summary.idle_causes]
    ranked = [
        (amount * (1 if place else 4), name, place)
        for name, field, _, _ in KINDS
        for place, (amount, _, _) in enumerate(causes[name][:most])
        if getattr(summary.split, field) >= _LEAST_SHARE * span
    ]
    shown = {key[1:] for key in sorted(ranked, reverse=True)[:most]}
    for name, field, glyph, role in sorted(KINDS, key=lambda k: -getattr(summary.split, k[1])):
        if not (total := getattr(summary.split, field)):
            continue
        figures = f" {_share(total, span):>5} {time(total):>8}  "
        yield Line(Row([(name.capitalize(), "strong")], [(glyph, role), (figures, "strong")]))
        for place, (amount, text, subject) in enumerate(causes[name][:most]):
            if (name, place) in shown:
                whole = subject.gpu_ns / count if isinstance(subject, Ranked) else amount
                more = f" ({time(whole)} with overlaps)" if whole > 1.02 * amount else ""
                body = [(text, ""), (more, "dim")]
                figures = f"  {_share(amount, span):>5} {time(amount):>8}    "
                yield Line(Row(body, [(figures, "")]), subject)


def idle_text(found: IdleCause) -> str:
    return found.cause.value + (f", above all in {found.detail}" if found.detail else "")


def findings(summary: Summary) -> Iterator[Line]:
    for finding in summary.findings:
        figures = f" {percent(finding.share):>5} {time(finding.cost_ns):>8}  "
        gutter = [(SEVERITY_MARKS[finding.severity], finding.severity), (figures, "")]
        yield Line(Row(with_code(finding.message), gutter), finding)


def where(summary: Summary, finding: TraceFinding) -> str:
    if not summary.parts[1:]:
        return ""
    others = f", and less on {counted(len(finding.gpus) - 1, 'other')}" if finding.gpus[1:] else ""
    return f" on {finding.gpus[0]}{others}"


@dataclass(frozen=True)
class Table:
    """Rows are made when they are shown, as there may be very many."""

    heading: Row
    count: int
    line: Callable[[int], Line]

    @staticmethod
    def of(heading: Row, lines: Sequence[Line]) -> "Table":
        return Table(heading, len(lines), lines.__getitem__)


def ranking(
    entries: Sequence[Ranked], whole_ns: int, title: str, label: Callable[[str], str], width: int
) -> Table:
    bars = 12 if width >= 110 else 0
    longest = max((entry.gpu_ns for entry in entries), default=0) or 1

    def line(index: int) -> Line:
        entry = entries[index]
        figures = (
            f"{_share(entry.gpu_ns, whole_ns):>5} {time(entry.gpu_ns):>8} {entry.count:>7,} "
            f"{time(entry.gpu_ns / entry.count):>8}  "
        )
        drawn = f"{bar(entry.gpu_ns / longest, bars)} " if bars else ""
        speed = rate(entry.bytes / entry.gpu_ns, "GB/s") if entry.bytes and entry.gpu_ns else ""
        speed = speed if entry.bytes >= entry.count * LEAST_STAGED_BYTES else ""
        body = [(label(entry.name), ""), (f"  {speed}" if speed else "", "dim")]
        return Line(Row(body, [(figures, ""), (drawn, "info")]), entry)

    heading = f"{'Share':>5} {'GPU time':>8} {'Count':>7} {'Mean':>8}  {'':{bars + bool(bars)}}"
    return Table(Row([(title, "dim")], [(heading, "dim")]), len(entries), line)


def rankings(summary: Summary) -> dict[str, tuple[Sequence[Ranked], int, Callable[[str], str]]]:
    """Give each ranking, the time that its shares are of, and how its names are spelled."""
    return {
        "Kernels": (summary.kernels, summary.kernel_ns, summary.labels.__getitem__),
        "Operators": (summary.operators, summary.kernel_ns, str),
        "Ranges": (summary.ranges, summary.activity_ns, str),
        "Lines": (summary.lines, summary.activity_ns, spelled_frame),
        "Copies": (summary.copies, summary.activity_ns, str),
    }


def rates(summary: Summary, entries: Sequence[Rated], letters: Sequence[str] = ()) -> Table:
    def line(index: int) -> Line:
        entry = entries[index]
        moved = brief(entry.gbytes * 1e9) if entry.gbytes else "-"
        figures = (
            f"{time(entry.gpu_ns):>8} {entry.count:>6,} {brief(entry.gflops * 1e9):>6} {moved:>6} "
            f"{percent(entry.share_of_roof(summary.datasheet)):>7}  "
        )
        letter = f"{letters[index] if index < len(letters) else ' '} " if letters else ""
        name = entry.name.removeprefix("aten::").replace("_scaled_dot_product_", "")
        body = [(f"{name} ", ""), (f"{entry.work.precision or ''} {entry.work.shape}", "dim")]
        return Line(Row(body, [(letter, "strong"), (figures, "")]), entry)

    heading = f"{'GPU time':>8} {'Count':>6} {'FLOP/s':>6} {'B/s':>6} {'Of roof':>7}  Operator"
    return Table(plain(f"{'  ' if letters else ''}{heading}", "dim"), len(entries), line)


def in_order(summary: Summary, part: Part, offset: int) -> Table:
    """List a GPU's activities by their start, on the timeline's clock."""

    def line(index: int) -> Line:
        event, stream = part.event(index), part.trace.activities.stream[part.rows[index]]
        is_first_since = index == 0 or part.start[index - 1] < event.start
        idle = event.start - summary.idle_since(event) if is_first_since else 0
        grid = spelled_shape(event.shape.grid) if event.shape.grid else ""
        figures = (
            f"{(event.start + offset) / 1e6:>11,.3f} {time(idle) if idle else '':>11} "
            f"{time(event.end - event.start):>8} {stream:>6} {shortened(grid, 14):>14}  "
        )
        row = int(part.links.operator[event.row])
        operator = "" if row == NONE else f"  {Event(event.trace, False, row).name}"
        body = [(summary.labels.get(event.name, event.name), ""), (operator, "dim")]
        return Line(Row(body, [(figures, "")]), event)

    heading = f"{'Start, ms':>11} {'Idle before':>11} {'Time':>8} {'Stream':>6} {'Grid':>14}  Name"
    return Table(plain(heading, "dim"), len(part.rows), line)


def splits(title: str, parts: Sequence[tuple[str, Part]], width: int) -> Table:
    """Put GPUs or steps side by side."""
    names = min(max(len(title), *(len(name) for name, _ in parts)), 28)
    longest = max(part.split.span_ns for _, part in parts)
    titles = ("Span", "Compute", "Comm.", "Copies", "Idle")

    def line(index: int) -> Line:
        name, part = parts[index]
        amounts = (part.split.span_ns, *(getattr(part.split, kind[1]) for kind in KINDS))
        figures = "".join(f"{time(amount):>9}" for amount in amounts)
        gutter = f"{shortened(name, names):<{names}}{figures}  "
        drawn = stacked_bar(part.split, width - len(gutter), longest)
        apart = [(text.replace("█", "▇"), role) for text, role in drawn]  # or rows would merge
        return Line(Row(apart, [(gutter, "")]), part)

    heading = f"{title:<{names}}{''.join(f'{text:>9}' for text in titles)}"
    return Table(plain(heading, "dim"), len(parts), line)


def by_gpu(summary: Summary, width: int) -> Table:
    return splits("GPU", [(part.label, part) for part in summary.parts], width)


def by_step(summary: Summary, width: int) -> Table:
    steps = sorted(
        ((number, step) for part in summary.parts for number, step in part.steps.items()),
        key=lambda pair: pair[0],
    )
    named = [(f"{n} {step.label}" if summary.parts[1:] else str(n), step) for n, step in steps]
    return splits("Step", named, width)
