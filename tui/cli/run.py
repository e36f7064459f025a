"""`gpulens run SPEC`: launch its cases, and show their times and buffers."""

import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from tui.cli import spec_options
from tui.cli.finding_json import finding_json
from tui.cli.gate import unchecked_json
from tui.cli.kernel_choice import chosen_kernels
from tui.cli.output import note, print_json, say, text_width, with_progress
from tui.engine.analysis.inputs import open_path
from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs
from tui.engine.cpp.name_parts import names_a_lambda
from tui.engine.cpp.names import best_named
from tui.engine.project.build_options import options_from
from tui.engine.project.options import Options
from tui.engine.runner import reports
from tui.engine.runner.buffer_files import write_buffer
from tui.engine.runner.case_run import run_case
from tui.engine.runner.drafts import draft
from tui.engine.runner.journal import LEVELS
from tui.engine.runner.result import Result
from tui.engine.runner.session import Session
from tui.engine.runner.spec_outputs import inputs_of
from tui.engine.runner.tool_runs import profiled, sanitized
from tui.engine.spec.cases import ORDERS, Case, Spec, Stage
from tui.engine.spec.files import varied
from tui.views.run_rows import result_rows, timeline_rows


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("spec", type=Path, metavar="SPEC", help="TOML or JSON; with --draft, a source")
    add(
        "--draft",
        metavar="KERNEL",
        help="print a first spec for it, or for 'k<128>', and run nothing",
    )
    add(
        "--order",
        metavar="ORDER",
        help=f"of blocks, to compare with linear: {', '.join(ORDERS[1:])}, or a file",
    )
    add("--cache", type=str.lower, choices=("cold", "warm"), help="L2 before each timed launch")
    add("--step", action="store_true", help="pause at every stage")
    add(
        "--break-at",
        action="append",
        default=[],
        type=str.lower,
        choices=get_args(Stage),
        help="pause there",
    )
    add("--break-on", type=str.lower, choices=LEVELS[:3], help="pause at a message this severe")
    add("--timeline", action="store_true", help="print the timeline")
    add(
        "--save",
        action="append",
        default=[],
        metavar="BUFFER=FILE",
        help="write it as .npy or .png",
    )
    add("--profile", action="store_true", help="then collect counters with your ncu")
    add("--sanitize", action="store_true", help="then run it under your compute-sanitizer")
    spec_options.add_spec_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.draft:
        say(_drafted(arguments.spec, arguments.draft, options_from(arguments)).rstrip())
        return 0
    spec = spec_options.runnable_spec(arguments.spec, arguments)
    cases = [
        (spec, _as_asked(e, arguments)) for _, e in spec_options.chosen_cases([spec], arguments)
    ]
    specs = [spec, replace(spec, cases=tuple(case for _, case in cases))]  # --order names a file
    saves = _saves(arguments.save, [case for _, case in cases])
    for path in saves.values():
        Outputs(inputs_of(specs)).check(path)
    results, documents = [], []
    with spec_options.session_for(arguments, specs, cases) as session:
        if session.gpu is None and (arguments.profile or arguments.sanitize):
            raise InputError("--profile and --sanitize need a GPU.")
        for _, case in cases:
            results.append(result := run_case(session, spec, case))
            more = _probed(session, spec, result, arguments)
            documents.append({**reports.as_json(result), **more})
            if arguments.format == "text":
                _print(result)
            for name, path in saves.items() if result.after else ():
                write_buffer(result.after[name], path, session.outputs(specs))
            result.release()
    if arguments.format == "json":
        unchecked = unchecked_json(spec_options.unchecked_among(results))
        print_json({"cases": documents, "unchecked": unchecked})
    elif arguments.timeline:
        say("\n".join(row.whole.rstrip() for row in timeline_rows(session.journal, text_width())))
    return spec_options.exit_status(results)


def _drafted(source: Path, name: str, options: Options) -> str:
    if source.suffix.lower() == ".py":
        from tui.engine.runner.triton.drafts import opened_with_guesses

        report = with_progress(partial(opened_with_guesses, source, name, options))
    else:
        if "<" in name and not names_a_lambda(name):
            options = replace(options, instantiate=(name,))
        report = with_progress(partial(open_path, source, options))
    named = best_named(name, report.kernels, lambda each: each.signature) if "<" in name else []
    return draft((named or chosen_kernels(report.kernels, [name]))[0], report, options, Path())


def _as_asked(case: Case, arguments: Namespace) -> Case:
    debug = {"step": arguments.step, "break_at": arguments.break_at, "break_on": arguments.break_on}
    order = arguments.order
    order = order and (order if order.lower() in ORDERS else str(Path(order).absolute()))
    asked = {
        "order": order,
        "cache": arguments.cache,
        "debug": {k: e for k, e in debug.items() if e},
    }
    return varied(case, {key: each for key, each in asked.items() if each})


def _saves(texts: list[str], cases: list[Case]) -> dict[str, Path]:
    saves = {}
    for text in texts:
        match = re.fullmatch(r"([\w.]+)=(.+\.(?:npy|png))", text, re.IGNORECASE)
        if match is None:
            raise InputError(
                f"--save takes a buffer and a .npy or .png file, as in y=y.npy, not '{text}'."
            )
        if cases[1:]:
            raise InputError("--save needs one case. Choose it with --case.")
        if not any(each.name == match[1] and each.is_buffer for each in cases[0].leaves):
            raise InputError(f"--save: {cases[0].name} has no buffer '{match[1]}'.")
        saves[match[1]] = Path(match[2])
    return saves


def _probed(
    session: Session, spec: Spec, result: Result, arguments: Namespace
) -> dict[str, object]:
    more: dict[str, object] = {}
    if arguments.sanitize and result.shape:
        _, findings = sanitized(session, spec, result.case)
        more["sanitizer"] = [*map(finding_json, findings)]
        lines = [f"{each.location or each.rule}: {each.message}. {each.cause}" for each in findings]
        result.notes += [f"compute-sanitizer: {each}" for each in lines or ["no errors."]]
        if findings and not result.is_bad:
            result.outcome, result.message, result.location = "fail", lines[0], findings[0].location
    if arguments.profile and result.after:
        more["profile"] = str(path := profiled(session, spec, result.case, note))
        result.notes.append(f"Its counters are in {path}")
    return more


def _print(result: Result) -> None:
    result.summarise()
    say(f"{result.outcome.upper():<6} {result.case.name}")
    say(f"       {result.message}")
    say("\n".join(row.whole.rstrip() for row in result_rows(result, text_width())))
    is_wanted = result.case.debug.print_buffers and result.after
    say("".join(f"{each}\n" for each in spec_options.buffer_lines(result)) if is_wanted else "")
