"""`gpulens plugins`: what other packages have added, and whether each loads."""

from argparse import ArgumentParser, Namespace

from tui.cli.output import add_format_option, print_json, say
from tui.engine.base.plugins import installed
from tui.engine.base.text_table import text_table


def configure(parser: ArgumentParser) -> None:
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    rows = [
        {
            "kind": plugin.kind.removesuffix("s"),
            "name": plugin.name,
            "package": plugin.package,
            "about": _summary(plugin.function),
            "problem": plugin.problem,
        }
        for plugin in installed()
    ]
    if arguments.format == "json":
        print_json({"plugins": rows})
        return 0
    cells = [
        (
            f"{row['kind']}",
            f"{row['name']} ({row['package']})",
            f"skipped: {row['problem']}" if row["problem"] else f"{row['about']}",
        )
        for row in rows
    ]
    for line in text_table(cells, left=range(3)):
        say(line)
    if not rows:
        say("No plugins are installed. pip adds and removes them.")
    return 0


def _summary(function: object) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0] if function else ""
