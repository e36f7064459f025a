"""`gpulens doctor`: which tools, driver and GPU were found."""

import platform
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from textwrap import indent

from tui import __version__
from tui.cli.output import add_format_option, print_json, say, with_progress
from tui.engine.base.text_table import text_table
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
    rows = [
        ("found" if check.found else "missing", check.name, check.found or check.problem or "")
        for check in results
    ]
    for check, line in zip(results, text_table(rows, left=range(3)), strict=True):
        say(line)
        if not check.found:
            say(indent(f"Purpose: {check.purpose}.\nTo fix: {check.remedy}", " " * 9))
    return 0
