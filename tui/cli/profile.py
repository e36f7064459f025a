"""`gpulens profile -- COMMAND`: run a program under the user's profiler, and open the result."""

import shutil
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from tui.cli import counters
from tui.cli.launch import open_app
from tui.cli.output import add_format_option, note, with_progress
from tui.engine.discovery import head_of
from tui.engine.errors import InputError
from tui.engine.options import Options
from tui.engine.profiling import SETS, Request, profile, usual_stem
from tui.engine.readers import binary
from tui.engine.roofline.settings import parse_count
from tui.engine.settings import read_settings

TAKES_A_COMMAND = True
_LAUNCHES = 100


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--set",
        type=str.lower,
        choices=SETS,
        default="quick",
        help="quick: verdict, stalls and hot lines; full: also the memory graph and roofline",
    )
    add(
        "--kernel",
        metavar="GLOB",
        help="only kernels so named, without namespace or template arguments",
    )
    add("--skip", default="0", metavar="N", help="pass over the first N launches that match")
    add(
        "--count",
        default=str(_LAUNCHES),
        metavar="N",
        help=f"stop measuring after N launches, or `all`; default: {_LAUNCHES}",
    )
    add(
        "--with",
        dest="code",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="source or a binary to open beside it; default: the program, if it holds kernels",
    )
    add(
        "--out",
        type=Path,
        metavar="NAME",
        help="of the report; default: one in the user's data folder",
    )
    add("--print", action="store_true", help="print the counters, as it does with no terminal")
    add_format_option(parser)
    add("command", nargs=REMAINDER, metavar="-- COMMAND", help="as in ./app or python train.py")


def run(arguments: Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    program = _program_of(command)
    for path in arguments.code:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory.")
    count = None if arguments.count.lower() == "all" else parse_count(arguments.count, 10**9)
    skip = 0 if arguments.skip == "0" else parse_count(arguments.skip, 10**9)
    stem = _stem(arguments.out, program).absolute()
    request = Request(command, stem, arguments.set, arguments.kernel, skip, count, has_input=True)
    result = with_progress(lambda: profile(request, note))
    note(f"Saved as {result}")
    # ncu's report holds the code that ran. nsys's has only names, and those of every launch.
    is_trace = result.suffix == ".csv"
    paths = [result, *(arguments.code or [program] * (is_trace and _holds_kernels(program)))]
    is_printed = arguments.print or arguments.format == "json"
    if not is_printed and sys.stdin.isatty() and sys.stdout.isatty():
        return open_app(paths, Options(), read_settings())
    kernels = [arguments.kernel] if arguments.kernel and is_trace else []
    counters.print_counters(counters.Request(paths, kernels, arguments.format), Options())
    return 0


def _program_of(command: Sequence[str]) -> Path:
    if not command:
        raise InputError("Give a command, as in: gpulens profile -- ./app")
    if found := shutil.which(name := command[0]):
        return Path(found)
    hint = f" Did you mean ./{name}?" * (Path(name).is_file() and "/" not in name)
    raise InputError(f"{name} is not a program that can be run.{hint}")


def _stem(out: Path | None, program: Path) -> Path:
    if out is None or out.is_dir():
        return usual_stem(program.name, out)
    return out.with_name(out.name.removesuffix(".ncu-rep") or program.name)


def _holds_kernels(program: Path) -> bool:
    return binary.recognise(head_of(program), program) and binary.may_hold_kernels(program)
