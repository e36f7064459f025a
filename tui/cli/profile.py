"""`gpulens profile -- COMMAND`: run a program under the user's profiler, and open the result."""

import re
import shutil
import sys
import time
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from platformdirs import user_data_path

from tui.cli import counters, launch
from tui.cli.output import add_format_option, note, with_progress
from tui.engine.discovery import head_of
from tui.engine.errors import InputError
from tui.engine.profiling import SETS, Request, profile
from tui.engine.readers import binary
from tui.engine.roofline.settings import parse_count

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
    if not command:
        raise InputError("Give a command, as in: gpulens profile -- ./app")
    program = shutil.which(command[0])
    if program is None:
        hint = (
            f" Did you mean ./{command[0]}?"
            if Path(command[0]).is_file() and "/" not in command[0]
            else ""
        )
        raise InputError(f"{command[0]} is not a program that can be run.{hint}")
    for path in arguments.code:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory.")
    name = f"{Path(program).name}-{time.strftime('%Y%m%d-%H%M%S')}"
    stem = arguments.out or user_data_path("gpulens") / "profiles"
    stem = (
        stem / name
        if stem.is_dir() or not arguments.out
        else Path(re.sub(r"\.ncu-rep$", "", str(stem)))
    )
    count = None if arguments.count.lower() == "all" else parse_count(arguments.count, 10**9)
    skip = 0 if arguments.skip == "0" else parse_count(arguments.skip, 10**9)
    request = Request(command, stem.absolute(), arguments.set, arguments.kernel, skip, count)
    try:
        result = with_progress(lambda: profile(request, note))
    except OSError as error:
        raise InputError(
            f"{error.filename or stem}: {error.strerror}. --out names another place."
        ) from error
    note(f"Saved as {result}")
    # ncu's report holds the code that ran. nsys's has only names, to rank the program's by.
    code = arguments.code or [Path(program)] * (
        result.suffix == ".csv" and _holds_kernels(Path(program))
    )
    words = [str(each) for each in (result, *code)]
    opener = counters
    if (
        arguments.print
        or arguments.format == "json"
        or not (sys.stdin.isatty() and sys.stdout.isatty())
    ):
        words += [
            "--format",
            arguments.format,
            *(
                ["--kernel", arguments.kernel]
                if arguments.kernel and result.suffix == ".csv"
                else []
            ),
        ]
    else:
        opener = launch  # type: ignore[misc]
    opener.configure(parser := ArgumentParser())
    return opener.run(parser.parse_args(words))


def _holds_kernels(program: Path) -> bool:
    return binary.recognise(head_of(program), program) and binary.may_hold_kernels(program)
