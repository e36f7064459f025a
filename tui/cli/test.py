"""`gpulens test SPEC ...`: check every case, for people and for CI."""

from argparse import ArgumentParser, Namespace
from itertools import groupby
from pathlib import Path

from tui.cli import spec_options
from tui.cli.output import note, print_json, say
from tui.engine.discovery import head_of, walk
from tui.engine.errors import InputError
from tui.engine.readers import run_spec
from tui.engine.roofline.quantities import spelled_time
from tui.engine.runner import reports, wording
from tui.engine.runner.result import Result
from tui.engine.runner.running import run_case
from tui.engine.runner.spec import Spec
from tui.engine.user_files import write_for_user


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="+", type=Path, metavar="SPEC", help="files, or folders of .toml specs")
    add("--stop-on-failure", "-x", action="store_true", help="skip the rest after a failure")
    add("--junit", type=Path, metavar="FILE", help="write a report in JUnit's XML")
    add("--html", type=Path, metavar="FILE", help="write a report as one page")
    spec_options.add_spec_options(parser)


def _specs_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (
        folder / name
        for folder, names in walk(path)
        for name in names
        if name.lower().endswith(".toml")
    )
    if found := [
        each for each in files if each.is_file() and run_spec.recognise(head_of(each), each)
    ]:
        return found
    raise InputError(f"{path} holds no specs.")


def run(arguments: Namespace) -> int:
    cases = spec_options.chosen_cases(
        [e for path in arguments.specs for e in _specs_in(path)], arguments
    )
    results: list[Result] = []
    stoppers: dict[Spec | None, Result] = {}  # under None, of every spec
    with spec_options.session_for(arguments, cases, arguments.junit, arguments.html) as session:
        for spec, case in cases:
            if stopper := stoppers.get(None) or stoppers.get(spec):
                message = f"Not run, as {stopper.case.name} failed."
                result = Result(spec, case, session.device, outcome="skip", message=message)
            else:
                result = run_case(session, spec, case)
            if result.is_bad and (arguments.stop_on_failure or spec.stop_on_failure):
                stoppers[None if arguments.stop_on_failure else spec] = result
            if arguments.format == "text":
                _print(result, is_first=not results)
            result.release()
            results.append(result)
    if arguments.format == "json":
        print_json({"cases": [*map(reports.as_json, results)]})
    else:
        say(wording.tally(results))
    _write_reports(results, arguments)
    return spec_options.exit_status(results)


def _print(result: Result, is_first: bool) -> None:
    if is_first:
        say(wording.device(result))
    time = f"  {spelled_time(result.timing.median_s)}" if result.timing else ""
    say(f"{result.outcome.upper():<6} {result.spec.path.name}: {result.case.name}{time}")
    lines = [*([] if result.outcome == "pass" else result.message.splitlines()), *result.notes]
    for line in (*lines, *(result.printed.splitlines()[:20] if result.is_bad else ())):
        say(f"       {line}")


def _write_reports(results: list[Result], arguments: Namespace) -> None:
    wanted = [(arguments.junit, True, results), (arguments.html, False, results)]
    for spec, own in groupby(results, lambda each: each.spec):
        if spec.report:
            wanted.append((spec.beside(spec.report), spec.report.lower().endswith(".xml"), [*own]))
    for path, is_xml, some in (each for each in wanted if each[0]):
        write_for_user(path, reports.junit(some) if is_xml else reports.html(some))
        note(f"Wrote {path}")
