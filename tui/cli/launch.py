"""`gpulens [PATH ...]`: the app."""

import sys
from argparse import ArgumentParser, Namespace
from difflib import get_close_matches
from pathlib import Path

import tui
from tui.cli.build_options import add_build_options, add_workload_options, options_from
from tui.cli.main import COMMANDS
from tui.engine.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="source, PTX, a binary, a profile, a GPUscout result, a roofline, or a folder",
    )
    parser.add_argument("--demo", action="store_true", help="open the sample kernels")
    parser.add_argument(
        "--baseline",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="what to compare with; give it again for its profile or topology",
    )
    parser.add_argument(
        "--topology", type=Path, metavar="FILE", help="MT4G's, for the memory graph"
    )
    add_build_options(parser)
    add_workload_options(parser)


def run(arguments: Namespace) -> int:
    options, paths = options_from(arguments), list(arguments.paths)
    for path in (*paths, *arguments.baseline, *filter(None, [arguments.topology])):
        if not path.exists():
            close = get_close_matches(str(path), COMMANDS, n=1)
            hint = f" Did you mean `gpulens {close[0]}`?" if close else ""
            raise InputError(f"{path}: No such file or directory.{hint}")
    if arguments.baseline and {e.resolve() for e in arguments.baseline} == {
        e.resolve() for e in paths
    }:
        raise InputError("The baseline is the same file. To compare its edits, press P in the app.")
    if arguments.topology:
        from tui.engine.opening import read_topology

        read_topology(arguments.topology)
        paths.append(arguments.topology)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The app needs a terminal. For text or JSON, use `gpulens analyze PATH`.")
    from tui.app import GpuLens

    app = GpuLens(
        [*paths, *([sample_folder()] if arguments.demo else [])], options, arguments.baseline
    )
    app.run()
    return app.return_code or 0


def sample_folder() -> Path:
    """Beside the package in a checkout, and inside it in a wheel."""
    package = Path(tui.__file__).parent
    inside = package / "sample_data"
    return inside if inside.is_dir() else package.parent / "sample_data"
