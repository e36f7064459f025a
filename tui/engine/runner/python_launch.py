"""A launch with a caller's own arrays. It is a case like a spec's, with no checks and no timing."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import index
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Argument
from tui.engine.project.options import Options
from tui.engine.runner.builds import Compiled
from tui.engine.runner.case_run import run_case
from tui.engine.runner.python_values import Given
from tui.engine.runner.result import EMULATOR, Result
from tui.engine.runner.session import Session
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import Table, case_from
from tui.engine.spec.plan import Plan


@dataclass(frozen=True, eq=False)
class _GivenPlan(Plan):
    given: Given

    @cached_property
    def arguments(self) -> list[Argument]:
        return self.given.arguments


class _GivenSession(Session):
    is_timed = False

    def __init__(self, device: str | None, give: Callable[[Compiled], Given]) -> None:
        super().__init__(device, Options())
        self._give = give
        self.given: Given | None = None

    def planned(self, spec: Spec, case: Case) -> Plan:
        self.given = self._give(self.compiled(spec, case))
        return _GivenPlan(spec, replace(case, args=self.given.args), self.given)


def launched(keys: Table, give: Callable[[Compiled], Given], device: str | None) -> Result:
    """Run a spec's keys with the given arguments. Only a pass is written back to the arrays."""
    case = case_from({**keys, "name": keys["kernel"]})
    if case.is_of_triton:
        raise InputError("gpulens.launch runs CUDA. For a Triton kernel, write a spec.")
    spec = Spec(Path("gpulens.launch"), case.name, (case,))
    with _GivenSession(device, give) as session:
        result = run_case(session, spec, case)
    if result.outcome == "fail" and session.gpu and result.location is None:
        _name_the_line(result, give)
    if result.outcome == "pass" and session.given:
        if complaints := session.given.complaints(result.after):
            result.outcome, result.message = "fail", " ".join(complaints)
        else:
            session.given.write_back(result.after)
    return result


def _name_the_line(on_gpu: Result, give: Callable[[Compiled], Given]) -> None:
    """A driver tells that a kernel faulted, and not where."""
    try:
        with _GivenSession(EMULATOR, give) as session:
            emulated = run_case(session, on_gpu.spec, on_gpu.case)
    except InputError:
        return
    if emulated.outcome == "fail" and emulated.location:
        on_gpu.message += f"\nIn the emulator: {emulated.message}"
        on_gpu.location = emulated.location


def case_keys(source: Any, flags: Iterable[str], **sizes: Any) -> dict[str, Any]:
    """Write Python's paths, flags and sizes as a spec has them."""
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if not sources:
        raise InputError("No source was given.")
    first, *more = [os.fspath(path) for path in sources]
    words = [flags] if isinstance(flags, str) else [*map(shlex.quote, flags)]
    keys: dict[str, Any] = {"source": first, "more_sources": more, "flags": words}
    for name, size in sizes.items():
        try:
            keys[name] = [*map(index, size)] if isinstance(size, Sequence) else index(size)
        except TypeError as error:
            raise InputError(f"{name} takes whole numbers, not {size!r}.") from error
    return keys
