"""How the open files are built: the flags used and ignored, and changing them."""

import shlex
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from tui.engine.analysis import descriptions
from tui.engine.analysis.coverage import MOST_OFFERED
from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.gpu.amd import amd_targets
from tui.engine.gpu.table import gpus
from tui.engine.gpu.vendors import any_capability, every_gpu
from tui.engine.model import Build
from tui.engine.project.build_options import (
    add_build_options,
    add_time_options,
    as_command_line,
    options_from,
)
from tui.engine.project.options import Options
from tui.screens.dialogs import Choice, Dialog, Picker
from tui.state.workbench import Workbench
from tui.views.spans import Block, Paragraph, Row, plain
from tui.widgets.text_pane import TextPane


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


class BuildDialog(Dialog[Options]):
    BINDINGS = [Binding("down", "scroll(1)"), Binding("up", "scroll(-1)")]

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        example = "-I include -D TILE=32 --use_fast_math --instantiate 'k<128>' --block 32,8"
        empty = (e for e in bench.problems.values() if isinstance(e, NoKernelsError))
        templates = [name for error in empty for name in error.instantiations]
        templates += (
            name for file in bench.files for used in file.offers.values() for name in used
        )
        unasked = [] if bench.options.instantiate else templates[:MOST_OFFERED]
        offered = [shlex.join(["--instantiate", name]) for name in unasked]
        lacking = [error.wanted_options for error in bench.problems.values()]
        lacking += (file.wanted_options for file in bench.files)
        if not (bench.kernels and bench.options.sizes):  # guesses, for the user to put right
            offered.append(shlex.join(next(filter(None, lacking), ())))
        text = " ".join([as_command_line(bench.options), *offered]).strip()
        self.field = Input(text, example, compact=True, select_on_focus=False)
        self.text = TextPane(classes=None)

    def compose(self) -> ComposeResult:
        with self.frame("Build options", "enter rebuild · ↑ ↓ scroll · escape close"):
            yield self.field
            yield self.text

    def on_mount(self) -> None:
        self.text.write(self._builds())

    def _builds(self) -> Iterator[Block]:
        for problem in self._bench.problems.values():
            yield from (Paragraph([(line, "error")]) for line in str(problem).splitlines())
        for line in descriptions.unchecked_lines(self._bench.unchecked):
            yield Paragraph([(line, "warning")])
        selected = self._bench.selected and self._bench.report_of(self._bench.selected)
        for report in sorted(self._bench.files, key=lambda each: each is not selected):
            yield Paragraph([(str(report.path), "strong"), (f" ({report.kind})", "dim")])
            yield from _build_paragraphs(report.build)
            yield from (Paragraph([(note, "warning")], "  ") for note in report.notes)

    def action_scroll(self, rows: int) -> None:
        self.text.action_step(rows)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        parser = _Parser(add_help=False, allow_abbrev=False)
        add_build_options(parser)
        add_time_options(parser)
        try:
            arguments, others = parser.parse_known_args(shlex.split(event.value))
            arguments.flags.append(shlex.join(others))  # here nvcc's flags need no --flag
            old = self._bench.options
            new = options_from(arguments, has_python=bool(old.triton.allowed))
            new = replace(new, triton=new.triton.allowing(*old.triton.allowed))
            self.dismiss(
                replace(
                    new, overrides=old.overrides, catalogues=old.catalogues, launches=old.launches
                )
            )
        except (InputError, ValueError) as error:
            self.text.write([Paragraph([(str(error), "error")]), Row(), *self._builds()])


def _build_paragraphs(build: Build | None) -> Iterator[Paragraph]:
    """Describe the build, dimming the lines that only its ignored flags add."""
    if build is None:
        yield Paragraph([("not compiled here", "")], "  ")
        return
    used = tuple(flag for flag in build.flags if not flag.ignored_because)
    in_effect = set(descriptions.build_lines(replace(build, flags=used)))
    for line in descriptions.build_lines(build):
        yield Paragraph([(line, "" if line in in_effect else "dim")], "  ")


def ask_for_options(app: App[Any], bench: Workbench) -> None:
    app.push_screen(BuildDialog(bench), lambda options: bench.rebuild(options) if options else None)


def ask_for_architecture(app: App[Any], bench: Workbench) -> bool:
    """Offer the architectures, and return whether there is a choice."""
    report = bench.report_of(bench.selected) if bench.selected else None
    if report and report.architectures:
        offered = list(report.architectures)
    elif report is None or report.build:
        kernel = bench.selected
        of_nvidia = [gpu.capability.arch for gpu in gpus() if not gpu.capability.last_cuda]
        own, others = of_nvidia, list(amd_targets())
        if kernel and kernel.vendor == "amd":
            own, others = others, own
        is_for_either = kernel is None or kernel.triton is not None
        offered = list(dict.fromkeys(own + others if is_for_either else own))
    else:
        return False
    current = bench.selected.arch if bench.selected else None
    choices = [Choice(plain(f"{arch:<8} {_gpus_of(arch)}"), arch) for arch in offered]
    cursor = next((n for n, arch in enumerate(offered) if (current or "").startswith(arch)), 0)
    app.push_screen(
        Picker("Architecture", choices, cursor),
        lambda arch: bench.rebuild(replace(bench.options, arch=arch)) if arch else None,
    )
    return True


def _gpus_of(arch: str) -> str:
    return ", ".join(gpu.name for gpu in every_gpu() if gpu.capability is any_capability(arch))
