"""What `run`, `test` and `tune` share: choosing the device and the cases, pausing, and the log."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from tui.cli.gate import end_gate
from tui.cli.output import add_format_option, note, showing_progress
from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs, check_report_name
from tui.engine.base.words import listed
from tui.engine.model import Unchecked
from tui.engine.model.architecture import arch_number
from tui.engine.project.build_options import add_build_options, options_from
from tui.engine.runner.buffer_files import summary
from tui.engine.runner.journal import LEVELS
from tui.engine.runner.result import Result
from tui.engine.runner.session import Moment, Session
from tui.engine.runner.spec_outputs import check_outputs, inputs_of
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import is_meant_as_spec, read_spec
from tui.views.buffer_rows import brief

_SHOWN = 10  # of a buffer's values


def add_spec_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", metavar="cuda:0|emulator", help="default: the first GPU, or else the emulator")
    add(
        "--case",
        "-k",
        action="append",
        default=[],
        metavar="GLOB",
        help="only the cases so named",
    )
    add("--source", type=Path, metavar="FILE", help="in place of the spec's, or of a Metal library")
    add("--log", type=Path, metavar="FILE", help="write what happens to a file")
    add("--log-level", type=str.lower, choices=LEVELS, help="default: info")
    add("--trace", type=Path, metavar="FILE", help="write the timeline as a Chrome trace")
    add_format_option(parser)
    add_build_options(parser)


def runnable_spec(path: Path, arguments: Namespace) -> Spec:
    check_outputs(spec := read_spec(path, arguments.source))
    return spec


def chosen_cases(specs: Sequence[Spec], arguments: Namespace) -> list[tuple[Spec, Case]]:
    for text in (each for spec in specs for each in spec.notes):
        note(text)
    every = [(spec, case) for spec in specs for case in spec.cases]

    def matching(pattern: str) -> list[tuple[Spec, Case]]:
        """Choose cases by a whole name or a glob, or failing that by part of a name."""
        whole = [e for e in every if e[1].name == pattern or fnmatchcase(e[1].name, pattern)]
        if found := whole or [each for each in every if pattern.lower() in each[1].name.lower()]:
            return found
        raise InputError(
            f"No case matches '{pattern}'. There are {listed(e.name for _, e in every[:12])}."
        )

    wanted = {id(case) for pattern in arguments.case for _, case in matching(pattern)}
    return [each for each in every if not wanted or id(each[1]) in wanted]


def buffer_lines(result: Result) -> Iterator[str]:
    for name, values in (result.after or result.before).items():
        more = " ..." if values.size > _SHOWN else ""
        yield f"  {summary(name, values)}\n    {' '.join(map(brief, values.flat[:_SHOWN]))}{more}"


def _pause(moment: Moment, text: str, result: Result) -> None:
    note("\n".join([f"{result.case.name} paused: {text.rstrip('.')}.", *buffer_lines(result)]))
    if sys.stdin.isatty():
        note("Enter goes on.")
        sys.stdin.readline()


@contextmanager
def session_for(
    arguments: Namespace,
    specs: Sequence[Spec],
    cases: Sequence[tuple[Spec, Case]],
    reports: Sequence[Path | None] = (),
) -> Iterator[Session]:
    """The log and the trace are written whatever ends it."""
    outputs, options = Outputs(inputs_of(specs)), options_from(arguments)
    for path in filter(None, (arguments.log, arguments.trace, *reports)):
        check_report_name(path)
        if path.is_file() and is_meant_as_spec(path):
            raise InputError(f"{path} is a spec, so is not written to. Choose another name.")
        outputs.check(path)
    with showing_progress(), Session(arguments.device, options, _pause) as session:
        gpu = session.gpu
        others = [a for a in options.archs if gpu and arch_number(a) != arch_number(gpu.arch)]
        if gpu and others:
            raise InputError(
                f"--arch is {others[0]}, and {gpu.name} is {gpu.arch}. Leave it out, or check "
                "that target's budgets with --device emulator."
            )
        try:
            yield session
        finally:
            session.write_files(cases)
            if arguments.log:
                log = session.journal.log(arguments.log_level or "info")
                session.outputs(specs).write(arguments.log, log)
            if arguments.trace:
                session.outputs(specs).write(arguments.trace, session.journal.trace())


def unchecked_among(results: Sequence[Result]) -> list[Unchecked]:
    return list(dict.fromkeys(gap for result in results for gap in result.unchecked))


def exit_status(results: Sequence[Result]) -> int:
    return end_gate(any(each.outcome == "fail" for each in results), unchecked_among(results))
