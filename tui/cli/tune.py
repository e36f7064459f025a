"""`gpulens tune SPEC`: try its block sizes, defines and template arguments, and rank them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from tui.cli import spec_options
from tui.cli.gate import end_gate, unchecked_json
from tui.cli.output import note, print_json, say, text_width
from tui.engine.project.build_options import add_time_options
from tui.engine.runner.sweep import best_of, tune, unchecked_trials
from tui.engine.spec.cases import Tune
from tui.views.run_rows import trial_rows, untimed


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC", help="one that has a [tune] table")
    parser.add_argument("--fresh", action="store_true", help="start again, and do not resume")
    spec_options.add_spec_options(parser)
    add_time_options(parser)


def run(arguments: Namespace) -> int:
    specs = [spec_options.runnable_spec(arguments.spec, arguments)]
    wanted = [each for each in spec_options.chosen_cases(specs, arguments) if not each[1].skip]
    cases = [each for each in wanted if each[1].tune != Tune()] or wanted[:1]
    if not cases:
        note(f"{arguments.spec} skips every case.")
    documents, has_failed, unchecked = [], False, []
    with spec_options.session_for(arguments, specs, cases) as session:
        for spec, case in cases:
            trials, resumed, _ = tune(session, spec, case, arguments.fresh)
            best = best_of(trials)
            # A sweep is there to find the wrong combinations too. It fails if it finds no other.
            has_failed |= best is None and any(trial.status == "fail" for trial in trials)
            unchecked += unchecked_trials(spec, case, trials)
            if resumed:
                note(
                    f"{case.name}: {resumed:,} of {len(trials):,} are from an earlier sweep. "
                    "--fresh runs them again."
                )
            if arguments.format == "text":
                rows = (row.whole.rstrip() for row in trial_rows(trials, text_width()))
                say("\n".join([f"{case.name} on {session.device}", *rows]))
            elif session.gpu is None:
                note(untimed(trials))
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
        print_json({"cases": documents, "unchecked": unchecked_json(unchecked)})
    return end_gate(has_failed, unchecked)
