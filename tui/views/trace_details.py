"""What the Trace tab says of the row or the event under the cursor."""

from collections.abc import Iterator

from tui.engine.analysis.traces import IdleCause, Summary
from tui.engine.base.units import brief, figure, percent, rate, spelled_bytes
from tui.engine.base.words import counted, shortened
from tui.engine.model.launch import spelled_shape
from tui.engine.model.trace import NONE, Event, Host, TraceFinding
from tui.engine.rules.trace import pageable_copy
from tui.engine.traces import flops, rankings
from tui.engine.traces.idle import LEAST_STAGED_BYTES, Cause
from tui.engine.traces.links import Links, spelled_frame
from tui.engine.traces.parts import Part
from tui.engine.traces.rankings import Ranked
from tui.engine.traces.rates import Rated
from tui.views.spans import Block, Paragraph, paragraph
from tui.views.trace_rows import KINDS, Line, idle_text, time, where

_MOST_LISTED = 4
_ADVICE = {
    Cause.DISPATCH: "Launch less often: replay a graph, fuse kernels, or raise the batch size.",
    Cause.SYNC: "Wait less often, so that the host stays ahead of the GPU.",
    Cause.ALLOCATOR: "Warm up before recording, and reuse buffers.",
    Cause.STAGING: "Pin the host's memory.",
    Cause.LOADER: "Raise the DataLoader's num_workers, and set pin_memory and persistent_workers.",
    Cause.HOST: "The timeline shows what the host did. Move that off the launching thread.",
    Cause.LATENCY: "Fuse short kernels, or replay them as a graph.",
    Cause.DEPENDENCY: "It was launched in time. Look for a wait on another GPU's event, another "
    "process on this GPU, or work that the trace left out.",
    Cause.GRAPH: "Launch each graph sooner, or capture more of the step in one.",
    Cause.UNRECORDED_GRAPH: "Record with a newer PyTorch and driver, or with Nsight Systems.",
    Cause.UNKNOWN: "Record the host's API calls too, which tell whether it launched late.",
}
_WITH_RULES = (Cause.DISPATCH, Cause.SYNC, Cause.ALLOCATOR, Cause.STAGING, Cause.LATENCY)
_COPY_ADVICE = (
    "Copy on a stream of its own while the GPU computes, keep the data on the GPU, or send it in "
    "a smaller type."
)
_LARGE_SHARE = 0.1  # of the span


def other_costs(summary: Summary) -> Iterator[tuple[str, str]]:
    """Name the large costs that no rule is about, each with what to try."""
    span = summary.split.span_ns
    for found in summary.idle_causes:
        if found.idle_ns >= _LARGE_SHARE * span and found.cause not in _WITH_RULES:
            text = f"For {percent(found.idle_ns / span)}, the GPU was idle {idle_text(found)}."
            yield text, _ADVICE[found.cause]
    copying = summary.split.exposed_copy_ns
    is_found = any(finding.rule == pageable_copy.NAME for finding in summary.findings)
    if copying and copying >= _LARGE_SHARE * span and not is_found:
        yield f"For {percent(copying / span)}, the GPU only copied.", _COPY_ADVICE


def _fact(label: str, text: str) -> Paragraph:
    return Paragraph([(text, "")], f"{label:<9} ")


def of_line(summary: Summary, line: Line) -> Iterator[Block]:
    subject = line.subject
    if isinstance(subject, TraceFinding):
        cost = f"Up to {time(subject.cost_ns)}, {percent(subject.share)} of the time"
        yield paragraph(subject.message, role="strong")
        yield paragraph(subject.advice, "Try:  ")
        yield paragraph(subject.cause, "Why:  ")
        yield paragraph(f"{cost}{where(summary, subject)}. [{subject.rule}]", "Cost: ")
    elif isinstance(subject, IdleCause):
        text = f"The GPU idles for {time(subject.idle_ns)} {idle_text(subject)}."
        yield Paragraph([(text, "strong")])
        yield paragraph(_ADVICE[subject.cause], "Try: ")
        yield Paragraph([("The longest such gap ends with:", "dim")])
        yield from of_event(summary, subject.example)
    elif isinstance(subject, Event):
        yield from of_event(summary, subject)
    elif isinstance(subject, Rated):
        yield from _of_rate(summary, subject)
    elif isinstance(subject, Part):
        yield from _of_part(subject)
    elif isinstance(subject, Ranked):
        count = counted(
            subject.count, *(("launch", "launches") if subject.example.is_on_gpu else ("call",))
        )
        is_copy = subject.example.is_on_gpu and not subject.example.is_kernel
        exposed = summary.exposed_ns[subject.name] / len(summary.parts)
        if is_copy and exposed >= _LARGE_SHARE * summary.split.span_ns:
            yield paragraph(_COPY_ADVICE, "Try: ")
        yield Paragraph([(f"{time(subject.gpu_ns)} in {count}. The costliest:", "dim")])
        yield from of_event(summary, subject.example)


def _of_part(part: Part) -> Iterator[Block]:
    split = part.split
    yield Paragraph([(f"{part.label} {part.gpu.name}", "strong")])
    if len(part.steps) == 1:
        yield _fact("Step", str(next(iter(part.steps))))
    yield _fact("File", str(part.trace.path))
    yield _fact("Span", f"{time(split.span_ns)}, {counted(split.launches, 'launch', 'launches')}")
    for name, field, _, _ in KINDS:
        if amount := getattr(split, field):
            yield _fact(percent(amount / split.span_ns), f"{name}, {time(amount)}")


def _of_rate(summary: Summary, entry: Rated) -> Iterator[Block]:
    work, roof, placed = entry.work, entry.roof(summary.datasheet), entry.placed
    yield Paragraph([(f"{entry.name} {work.shape}", "strong")])
    yield _fact("Work", f"{brief(work.flops)} FLOP per call, at {rate(entry.gflops, 'GFLOP/s')}")
    if work.bytes and entry.gbytes and placed:
        moved = f"at least {spelled_bytes(work.bytes)}, at {rate(entry.gbytes, 'GB/s')}"
        yield _fact("Traffic", f"{moved}; {figure(placed.intensity)} FLOP/B")
    if roof and placed and summary.datasheet:
        ceiling = roof.binding(placed.intensity)
        share = percent(entry.share_of_roof(summary.datasheet))
        peak = f"{ceiling.name} at {rate(ceiling.value, ceiling.unit)}"
        yield _fact("Roof", f"{share} of {peak}, by the {summary.datasheet.device}'s datasheet")
    yield from _launched(summary.recording.links[entry.example.trace], entry.example)


def of_event(summary: Summary, event: Event) -> Iterator[Block]:
    links = summary.recording.links[event.trace]
    label = summary.labels.get(event.name, event.name) if event.is_kernel else event.name
    yield Paragraph([(shortened(label, 300), "strong"), (f"  {time(event.end - event.start)}", "")])
    if event.is_on_gpu:
        yield from _of_activity(links, event)
    else:
        yield from _launched(links, event)
        yield from _origin(links, event.row)
    if label != event.name:
        yield _fact("Full name", shortened(event.name, 600))


def _of_activity(links: Links, event: Event) -> Iterator[Block]:
    work, shape, row = event.trace.activities, event.shape, event.row
    sizes = (
        shape.grid and f"grid {spelled_shape(shape.grid)}",
        shape.block and f"block {spelled_shape(shape.block)}",
        shape.registers and f"{shape.registers} registers",
        shape.shared_bytes and f"{spelled_bytes(shape.shared_bytes)} shared",
    )
    if any(sizes):
        yield _fact("Launch", ", ".join(str(size) for size in sizes if size))
    if size := int(work.bytes[row]):
        speed = rate(size / max(event.end - event.start, 1), "GB/s")
        at_speed = f" at {speed}" if size >= LEAST_STAGED_BYTES else ""  # latency bounds the rest
        yield _fact("Size", f"{spelled_bytes(size)}{at_speed}")
    place = f"GPU {work.device[row]}, stream {work.stream[row]}"
    if (row := int(work.call[row])) == NONE:
        yield _fact("Runs on", f"{place}. Its launch call is not in the trace")
        return
    call = Event(event.trace, False, row)
    yield _fact("Runs on", f"{place}, {time(max(event.start - call.start, 0))} after {call.name}")
    yield from _origin(links, row)


def _origin(links: Links, row: int) -> Iterator[Block]:
    trace = links.trace
    is_operator = bool(trace.host.kind[row] == Host.OPERATOR)
    operators = (
        [Event(trace, False, outer) for outer in links.outwards(row)]
        if is_operator
        else links.enclosing(Host.OPERATOR, row)
        if trace.host.kind[row] == Host.CALL
        else []
    )
    if around := operators[is_operator:][:_MOST_LISTED]:
        yield _fact("Operator", " in ".join(event.name for event in around))
    if operators and (number := int(trace.host.inputs[operators[0].row])) != NONE:
        inputs = trace.inputs[number]
        dims = [
            flops.spelled_dims(d) for d in flops.listed(inputs.dims) if isinstance(d, list) and d
        ]
        if dims:
            yield _fact("Shapes", shortened(", ".join(dims), 200))
        if inputs.kernel_file:
            yield _fact("Code", inputs.kernel_file)
    if trace.host.kind[row] > Host.FRAME:
        if line := links.line_of(row):
            yield _fact("Python", spelled_frame(line))
        if ranges := links.enclosing(Host.RANGE, row)[:_MOST_LISTED]:
            yield _fact("Range", shortened(" in ".join(event.name for event in ranges), 200))


def _launched(links: Links, event: Event) -> Iterator[Block]:
    if (rows := links.launched_by(event.row)).size:
        part = Part(links, NONE, rows)
        total = f"{counted(len(rows), 'launch', 'launches')}, {time(int(part.duration.sum()))}"
        yield _fact("On GPU", total)
        if len(rows) <= 20_000:  # or a key would wait for it
            for entry in rankings.all_activities([part])[:_MOST_LISTED]:
                name = rankings.kernel_label(entry.name) if entry.example.is_kernel else entry.name
                yield _fact(time(entry.gpu_ns).rjust(9), name)
