"""The logs, traces and reports that a spec asks for. It may be a stranger's."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs, check_project_output
from tui.engine.project.settings_file import root_of
from tui.engine.runner import journal, reports
from tui.engine.spec.cases import Spec


def inputs_of(specs: Iterable[Spec]) -> list[Path]:
    """The input files of all their cases, chosen or not."""
    unique = dict.fromkeys(specs)
    files = (file for spec in unique for case in spec.cases for file in spec.files_of(case))
    return [*(spec.path for spec in unique), *dict.fromkeys(files)]


def check_outputs(spec: Spec) -> None:
    """Vet a spec's outputs.

    Each must be in its project, and replace nothing but its own earlier self.
    """
    wanted = dict(_outputs(spec))
    outputs, project = Outputs(inputs_of([spec]) if wanted else ()), root_of(spec.path)
    try:
        for name, signature in wanted.items():
            outputs.check(spec.beside(name))
            check_project_output(spec.beside(name), project, signature.encode())
    except InputError as error:
        raise InputError(f"{spec.path}: {error}") from error


def is_junit(report: str) -> bool:
    return report.lower().endswith(".xml")


def _outputs(spec: Spec) -> Iterator[tuple[str, str]]:
    """Each with how such a file of gpulens's starts."""
    if spec.report:
        yield spec.report, reports.JUNIT_START if is_junit(spec.report) else reports.HTML_START
    for debug in (case.debug for case in spec.cases):
        if debug.log:
            yield debug.log, journal.LOG_START
        if debug.trace:
            yield debug.trace, journal.TRACE_START
