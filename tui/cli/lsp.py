"""`gpulens lsp`: findings, costs and fixes in an editor."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from tui.engine.base.errors import MissingToolError
from tui.engine.project.build_options import add_build_options, add_time_options, options_from


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # VS Code always adds it
    parser.add_argument(
        "--allow",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="load the Triton kernels of this Python file or folder without asking",
    )
    add_build_options(parser)
    add_time_options(parser)


def run(arguments: Namespace) -> int:
    options = options_from(arguments, has_python=True)
    if find_spec("pygls") is None:
        raise MissingToolError("The language server needs pygls: pip install 'gpulens[lsp]'.")
    from tui.lsp.server import Server

    server = Server(options, arguments.allow)
    try:
        # pygls closes the stream that it is given.
        server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    finally:
        server.stop_compiling()
    return 0 if server.was_shut_down else 1  # as the protocol asks
