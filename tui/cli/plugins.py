"""`gpulens plugins`: what other packages have added, and whether each loads."""

from argparse import ArgumentParser, Namespace

from tui.cli.output import add_format_option, print_json, say
from tui.engine.base.plugins import installed


def configure(parser: ArgumentParser) -> None:
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    rows = [
        {
            "kind": each.kind.removesuffix("s"),
            "name": each.name,
            "package": each.package,
            "about": ((each.function and each.function.__doc__) or "").strip().partition("\n")[0],
            "problem": each.problem,
        }
        for each in installed()
    ]
    if arguments.format == "json":
        print_json({"plugins": rows})
        return 0
    for row in rows:
        about = f"skipped: {row['problem']}" if row["problem"] else row["about"]
        say(f"{row['kind']:<7}{row['name']} ({row['package']})  {about}")
    if not rows:
        say("No plugins are installed. pip adds and removes them.")
    return 0
