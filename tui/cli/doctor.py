"""`gpulens doctor`: which tools, driver and GPU were found."""

import platform
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from tui import __version__
from tui.cli.output import add_format_option, print_json, say, with_progress
from tui.engine.doctor import checks


def configure(parser: ArgumentParser) -> None:
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    results = with_progress(lambda: list(checks()))
    python = platform.python_version()
    if arguments.format == "json":
        print_json({"version": __version__, "python": python, "checks": [*map(asdict, results)]})
        return 0
    say(f"gpulens {__version__}, Python {python}, {platform.system()} {platform.machine()}\n")
    for check in results:
        if check.found:
            say(f"found    {check.name:<13} {check.found}")
        else:
            say(f"missing  {check.name:<13} {check.problem or ''}".rstrip())
            say(f"         Adds: {check.purpose}.\n         To do: {check.remedy}")
    return 0
