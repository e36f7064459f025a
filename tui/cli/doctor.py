"""`gpulens doctor`: which tools, driver and GPU were found."""

import platform
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from textwrap import indent

from tui import __version__
from tui.cli.output import add_format_option, print_json, say, with_progress
from tui.engine.diagnostics.doctor import checks


def configure(parser: ArgumentParser) -> None:
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    results = with_progress(lambda: list(checks()))
    python = platform.python_version()
    if arguments.format == "json":
        print_json({"version": __version__, "python": python, "checks": [*map(asdict, results)]})
        return 0
    say(f"gpulens {__version__}, Python {python}, {platform.system()} {platform.machine()}\n")
    width = max(len(check.name) for check in results)
    for check in results:
        if check.found:
            say(f"found    {check.name:<{width}} {check.found}")
        else:
            say(f"missing  {check.name:<{width}} {check.problem or ''}".rstrip())
            say(indent(f"Adds: {check.purpose}.\nTo do: {check.remedy}", " " * 9))
    return 0
