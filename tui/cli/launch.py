"""`gpulens [PATH ...]`: the app."""

import gc
import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

from tui.cli.main import COMMANDS
from tui.demo import Demo
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch
from tui.engine.project.build_options import (
    add_build_options,
    add_time_options,
    add_workload_options,
    options_from,
)
from tui.engine.project.options import Options
from tui.engine.workspace.settings import Settings, read_settings

_UNWINDING_S = 0.3  # for cancelled work to put its files in order


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="source, PTX, a binary, a profile, a GPUscout result, a roofline, or a folder",
    )
    parser.add_argument(
        "--demo", action="store_true", help="open a scratch copy of the sample kernels"
    )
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
    looks = parser.add_argument_group("looks, in place of the settings file's")
    looks.add_argument("--theme", metavar="NAME", help="dark, light, or the terminal's: terminal")
    looks.add_argument("--ascii", action=BooleanOptionalAction, help="draw with ASCII alone")
    looks.add_argument("--mouse", action=BooleanOptionalAction, help="take clicks and the wheel")
    add_build_options(parser)
    add_time_options(parser)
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
        from tui.engine.analysis.inputs import read_topology

        read_topology(arguments.topology)
        paths.append(arguments.topology)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The app needs a terminal. For text or JSON, use `gpulens analyze PATH`.")
    given = {name: getattr(arguments, name) for name in ("theme", "ascii", "mouse")}
    settings = replace(read_settings(), **{k: v for k, v in given.items() if v is not None})
    return open_app(
        paths, options, settings, arguments.baseline, Demo() if arguments.demo else None
    )


def open_app(
    paths: Sequence[Path],
    options: Options,
    settings: Settings,
    baseline: Sequence[Path] = (),
    demo: Demo | None = None,
) -> NoReturn:
    from tui.app import GpuLens

    options = demo.with_triton(options) if demo else options
    app = GpuLens([*paths, *(demo.paths if demo else ())], options, baseline, settings, demo)
    gc.freeze()  # what the imports made, so that later collections are short
    app.run(mouse=settings.mouse)
    # Work that is deep in a parser cannot be stopped, and freeing its objects takes seconds.
    app.bench.tasks.wait(_UNWINDING_S)
    Scratch.remove_all()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(app.return_code or 0)
