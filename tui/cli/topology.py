"""`gpulens topology`: the memories of a GPU, as MT4G measured them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tui.cli.output import add_format_option, print_json, say, text_width
from tui.engine.analysis.inputs import read_topology
from tui.views.counter_panels import topology_entries


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="MT4G's CSV or JSON")
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    topology = read_topology(arguments.file)
    if arguments.format == "json":
        levels = [each._asdict() for each in topology.levels]
        print_json({"name": topology.name, "levels": levels, "facts": topology.facts})
    else:
        say("\n".join(each.row.whole for each in topology_entries(topology, text_width())))
    return 0
