"""`gpulens tune SPEC`: try its block sizes, defines and template arguments, and rank them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from tui.cli import spec_options
from tui.cli.output import note, print_json, say, text_width
from tui.engine.runner.spec import Tune
from tui.engine.runner.tuning import tune
from tui.widgets.run_rows import UNTIMED, trial_rows


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="one that has a [tune] table")
    parser.add_argument("--fresh", action="store_true", help="start again, and do not resume")
    spec_options.add_spec_options(parser)


def run(arguments: Namespace) -> int:
    cases = spec_options.chosen_cases([arguments.spec], arguments)
    cases = [each for each in cases if each[1].tune != Tune() and not each[1].skip] or cases[:1]
    documents, has_failed = [], False
    with spec_options.session_for(arguments, cases) as session:
        for spec, case in cases:
            trials, resumed = tune(session, spec, case, arguments.fresh)
            best = trials[0] if trials[0].status in ("pass", "unchecked") else None
            has_failed |= best is None
            if resumed:
                note(
                    f"{case.name}: {resumed:,} of {len(trials):,} are from an earlier sweep. "
                    "--fresh runs them again."
                )
            if arguments.format == "text":
                rows = (row.whole.rstrip() for row in trial_rows(trials, text_width()))
                say("\n".join([f"{case.name} on {session.device}", *rows]))
            documents.append(
                {
                    "name": case.name,
                    "device": session.device,
                    "timed": session.gpu is not None,
                    "resumed": resumed,
                    "best": best and best.settings,
                    "trials": msgspec.to_builtins(trials),
                }
            )
    if arguments.format == "json":
        if session.gpu is None:
            note(UNTIMED)
        print_json({"cases": documents})
    return int(has_failed)
