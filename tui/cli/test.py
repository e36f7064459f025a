"""`gpulens test SPEC ...`: check every case, for people and for CI."""

from argparse import ArgumentParser, Namespace
from itertools import groupby
from pathlib import Path

from tui.cli import spec_options
from tui.cli.gate import unchecked_json
from tui.cli.output import note, print_json, say
from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.outputs import Outputs
from tui.engine.base.units import spelled_time
from tui.engine.project.folders import walk
from tui.engine.runner import phrases, reports
from tui.engine.runner.every_target import run_on_every_target
from tui.engine.runner.result import Result
from tui.engine.runner.spec_outputs import check_outputs, is_junit
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import is_meant_as_spec


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="+", type=Path, metavar="SPEC", help="files, or folders of them")
    add("--stop-on-failure", "-x", action="store_true", help="skip the rest after a failure")
    add("--junit", type=Path, metavar="FILE", help="write a report in JUnit's XML")
    add("--html", type=Path, metavar="FILE", help="write a report as one page")
    spec_options.add_spec_options(parser)


def _collected(arguments: Namespace) -> tuple[list[Spec], list[Result]]:
    """The specs, and an error for each that cannot be read, which costs no other its run."""
    specs: list[Spec] = []
    refusals: dict[Path, InputError] = {}
    paths: dict[Path, Path] = {}
    for named in arguments.specs:
        found = [named]
        if named.is_dir():
            files = (place / e for place, names in walk(named, refusals.__setitem__) for e in names)
            if not (found := list(filter(is_meant_as_spec, files))):
                refusals[named] = InputError(f"{named} holds no specs.")
        paths |= {real_path(path): path for path in found if real_path(path) not in paths}
    for path in paths.values():
        try:
            specs.append(spec_options.runnable_spec(path, arguments))
        except InputError as error:
            refusals[path] = error
    if not specs and not (arguments.junit or arguments.html):
        raise InputError("\n".join(map(str, refusals.values())))
    unread = [Result(Spec(path, path.stem, ()), Case("", "", str(path)), "") for path in refusals]
    for result, refusal in zip(unread, refusals.values(), strict=True):
        result.end_unchecked("error", str(refusal))
    return specs, unread


def run(arguments: Namespace) -> int:
    specs, results = _collected(arguments)
    cases = spec_options.chosen_cases(specs, arguments) if specs else []
    specs += (result.spec for result in results)
    stoppers: dict[Spec | None, Result] = {}  # under None, of every spec
    is_text, named = arguments.format == "text", (arguments.junit, arguments.html)
    with spec_options.session_for(arguments, specs, cases, named) as session:
        if is_text:
            say(phrases.device(session.blank_result(specs[0], Case("", ""))))
        for result in results:
            result.device = session.device
            if is_text:
                _print(result)
        for spec, case in cases:
            if (stopper := stoppers.get(None) or stoppers.get(spec)) and not case.skip:
                result = session.blank_result(spec, case)
                result.end_unchecked("skip", f"Not run, as {stopper.case.name} failed.")
            else:
                result = run_on_every_target(session, spec, case)
            if result.is_bad and (arguments.stop_on_failure or spec.stop_on_failure):
                stoppers[None if arguments.stop_on_failure else spec] = result
            if is_text:
                _print(result)
            result.release()
            results.append(result)
    if is_text:
        say(phrases.tally(results))
    else:
        unchecked = unchecked_json(spec_options.unchecked_among(results))
        print_json({"cases": [*map(reports.as_json, results)], "unchecked": unchecked})
    _write_reports(results, arguments, session.outputs(specs))
    return spec_options.exit_status(results)


def _print(result: Result) -> None:
    time = f"  {spelled_time(result.timing.median_s)}" if result.timing else ""
    name = f"{result.spec.path.name}: {result.case.name}" if result.spec.cases else result.case.name
    say(f"{result.outcome.upper():<6} {name}{time}")
    lines = [*([] if result.outcome == "pass" else result.message.splitlines()), *result.notes]
    for line in (*lines, *(result.printed.splitlines()[:20] if result.is_bad else ())):
        say(f"       {line}")


def _write_reports(results: list[Result], arguments: Namespace, outputs: Outputs) -> None:
    wanted = [(arguments.junit, True, results), (arguments.html, False, results)]
    for spec, own in groupby(results, lambda each: each.spec):
        if spec.report:
            check_outputs(spec)
            wanted.append((spec.beside(spec.report), is_junit(spec.report), [*own]))
    for path, is_xml, some in (each for each in wanted if each[0]):
        outputs.write(path, reports.junit(some) if is_xml else reports.html(some))
        note(f"Wrote {path}")
