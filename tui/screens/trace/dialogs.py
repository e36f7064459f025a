"""The Trace tab's choice of a step or a GPU, and a launch's profiler command."""

from typing import Any

from textual.app import App

from tui.engine.base.words import printable
from tui.engine.model.trace import Event
from tui.engine.traces.links import Links
from tui.engine.traces.parts import Part
from tui.engine.traces.profiler_command import command_for
from tui.screens.dialogs import Choice, Picker, Reader
from tui.screens.trace.state import TraceState
from tui.views.spans import Paragraph, Row, paragraph
from tui.views.trace_rows import time

_Option = tuple[Part | None, int | None, str]


def ask_for_step(app: App[Any], state: TraceState) -> bool:
    """Return whether there are steps to choose from."""
    assert state.shown
    gpu = state.gpu
    if steps := list(gpu.steps) if gpu else state.shown.summary.recording.steps:
        named = ((gpu, step, f"Step {step}") for step in steps)
        _pick(app, state, "Step", [(gpu, None, "All steps"), *named])
    return bool(steps)


def ask_for_gpu(app: App[Any], state: TraceState) -> None:
    assert state.shown
    step, parts = state.step, state.shown.summary.recording.parts
    named = ((part, step, f"{part.label}  {part.gpu.name}") for part in parts)
    _pick(app, state, "GPU", [(None, step, "All GPUs"), *named])


def _pick(app: App[Any], state: TraceState, title: str, options: list[_Option]) -> None:
    choices = [Choice(Row([(text, "")]), (gpu, step)) for gpu, step, text in options]
    values, now = [choice.value for choice in choices], (state.gpu, state.step)
    picker = Picker(title, choices, values.index(now) if now in values else 0)
    app.push_screen(picker, lambda chosen: state.choose(*chosen) if chosen else None)


def show_command(app: App[Any], links: Links, launch: Event) -> None:
    command = command_for(links, launch)
    app.copy_to_clipboard(printable(command.text))
    blocks = [Paragraph([(command.text, "strong")])]
    for text in command.caveats:
        blocks += [paragraph(""), paragraph(text)]
    title = f"Copied: the command for this launch of {time(launch.end - launch.start)}"
    app.push_screen(Reader(title, blocks))
