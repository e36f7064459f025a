"""Exporting a report with the user's own nsys, which gpulens neither ships nor installs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tui.engine.base.errors import InputError, MissingToolError
from tui.engine.base.jobs import progress, run_tool
from tui.engine.toolchain import tools


@contextmanager
def exported(report: Path) -> Iterator[Path]:
    """Give the report as SQLite. That holds the run's environment, so it is private and brief."""
    if (nsys := tools.find("nsys")) is None:
        command = shlex.join(["nsys", "export", "--type", "sqlite", report.name])
        raise MissingToolError(
            f"{report} needs Nsight Systems' nsys, which was not found (GPULENS_NSYS can name it). "
            f"On any machine that has it, run this and open the result:\n  {command}"
        )
    progress(f"Exporting {report.name} with nsys")
    with TemporaryDirectory(prefix="gpulens-") as folder:
        target = Path(folder, "export.sqlite")
        words = ["export", "--type=sqlite", f"--output={target}"]  # here, %p is no macro
        outcome = run_tool([nsys, *words, report.absolute()])
        if outcome.status or not target.exists():
            said = (outcome.errors.strip() or outcome.output.strip()).rpartition("\n")[2][-300:]
            why = said or f"it ended with status {outcome.status}"
            raise InputError(f"nsys could not read {report}: {why}")
        yield target
