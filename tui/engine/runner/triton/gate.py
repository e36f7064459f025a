"""A Triton case as a gate: any configuration may be the one that runs, so each must pass."""

from collections.abc import Iterator
from dataclasses import replace

from tui.engine.base.errors import InputError
from tui.engine.base.words import counted
from tui.engine.occupancy.triton_limits import excess_of
from tui.engine.project.settings_file import find_project
from tui.engine.runner.case_run import run_case
from tui.engine.runner.result import Result
from tui.engine.runner.session import Session
from tui.engine.spec.build_options import as_asked
from tui.engine.spec.cases import Case, Spec


def run_every_configuration(session: Session, spec: Spec, case: Case) -> Result:
    """The first one's result, unless another's is worse."""
    result, count = run_case(session, spec, case), 1
    if result.kernel is None or result.is_bad:
        return _named(result, case)
    try:
        for target in _targets(session, spec, case):
            session.target = target
            for other in _others(session, spec, case, result):
                count += 1
                if other.is_bad or (other.unchecked and not result.unchecked):
                    return _named(other, case)
    finally:
        session.target = None
    if count > 1 and result.outcome == "pass":
        result.message = f"In each of {counted(count, 'configuration')}: {result.message}"
    return result


def _targets(session: Session, spec: Spec, case: Case) -> list[str | None]:
    """With no GPU to decide the target, budgets must hold on all that are asked for."""
    project = find_project(spec.beside(case.source))
    archs = session.options.archs or (project.options.archs if project and not case.arch else ())
    return [None, *(archs[1:] if case.has_budgets and not session.gpu else ())]


def _others(session: Session, spec: Spec, case: Case, first: Result) -> Iterator[Result]:
    asked = as_asked(case, session.options)
    try:
        found = session.configurations(spec, asked)
    except InputError:
        yield run_case(session, spec, case)  # which reports it
        return
    for number, built in enumerate(found):
        # The autotuner passes over one that cannot be launched, unless none can.
        if built.kernel is not first.kernel and not (number and excess_of(built.kernel)):
            yield run_case(session, spec, built.configured(asked))


def _named(result: Result, case: Case) -> Result:
    kernel = result.kernel
    if kernel is None or kernel.triton is None or kernel.label == kernel.triton.function:
        return replace(result, case=case)
    return replace(result, case=case, message=f"{kernel.label} on {kernel.arch}: {result.message}")
