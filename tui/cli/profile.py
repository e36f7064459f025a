"""`gpulens profile -- COMMAND`: run a program under the user's profiler, and open the result."""

import shutil
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from tui.cli import counters
from tui.cli.launch import open_app
from tui.cli.output import add_format_option, note, with_progress
from tui.engine.analysis.coverage import FAILED
from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs
from tui.engine.base.user_files import head_of
from tui.engine.project.options import Options
from tui.engine.readers import binary
from tui.engine.roofline.settings import parse_count
from tui.engine.toolchain.ncu_sets import SETS, USUAL_SET
from tui.engine.toolchain.profilers import Request, profile, reports_of, usual_stem
from tui.engine.workspace.settings import read_settings

TAKES_A_COMMAND = True
_LAUNCHES = 100


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--trace",
        action="store_true",
        help="record the whole program's timeline with nsys, in place of kernels' counters",
    )
    add(
        "--set",
        type=str.lower,
        choices=SETS,
        default=USUAL_SET,
        help="standard, the default: all that gpulens shows; quick: verdict, stalls and hot lines; "
        "full: ncu's own full set too",
    )
    add(
        "--kernel",
        metavar="GLOB",
        help="only kernels with this name, without namespace or template arguments",
    )
    add("--skip", default="0", metavar="N", help="skip the first N launches that match")
    add(
        "--count",
        metavar="N",
        help=f"stop measuring after N launches, or `all`; default: {_LAUNCHES} under ncu",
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
        help="the report's name; default: a new one in the user's data folder",
    )
    add("--force", action="store_true", help="replace an earlier report of that name")
    add("--print", action="store_true", help="print the result, as it does with no terminal")
    add_format_option(parser)
    add("command", nargs=REMAINDER, metavar="-- COMMAND", help="as in ./app or python train.py")


def run(arguments: Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    program = _program_of(command)
    for path in arguments.code:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory.")
    is_filtered = arguments.kernel or arguments.skip != "0" or arguments.count is not None
    if arguments.trace and (is_filtered or arguments.set != USUAL_SET):
        raise InputError(
            "--trace records everything, and takes no --set, --kernel, --skip or --count."
        )
    is_counted = arguments.count is not None and arguments.count.lower() != "all"
    count = parse_count(arguments.count, 10**9) if is_counted else None
    skip = 0 if arguments.skip == "0" else parse_count(arguments.skip, 10**9)
    stem = _stem(arguments.out, program).absolute()
    for earlier in reports_of(stem):
        Outputs([*arguments.code, *map(Path, command)]).check(earlier)
        if not arguments.force:
            raise InputError(f"{earlier} exists. Choose another --out, or replace it with --force.")
    usual = _LAUNCHES if arguments.count is None else None
    request = Request(
        command, stem, arguments.set, arguments.kernel, skip, count, usual, True, arguments.trace
    )
    result, failure = with_progress(lambda: profile(request, note))
    status = 0
    if result:
        note(f"Saved as {result}")
        try:
            status = _show(result, program, arguments)
        except InputError as error:
            if not failure:
                raise
            note(str(error))
    if failure:
        kept = "Launches may be missing." if result else "Nothing was measured."
        note(f"gpulens: {failure} {kept}")
    return FAILED if failure else status


def _show(result: Path, program: Path, arguments: Namespace) -> int:
    # ncu's report holds the code that ran. nsys's has only names.
    wants_code = result.suffix in (".csv", ".nsys-rep") and _holds_kernels(program)
    paths = [result, *(arguments.code or ([program] if wants_code else []))]
    is_printed = arguments.print or arguments.format == "json"
    if not is_printed and sys.stdin.isatty() and sys.stdout.isatty():
        return open_app(paths, Options(), read_settings())
    if arguments.trace:
        from tui.cli.trace import print_trace

        print_trace(result, arguments.format)
    else:
        counters.print_counters(counters.Request(paths, format=arguments.format), Options())
    return 0


def _program_of(command: Sequence[str]) -> Path:
    if not command:
        raise InputError("Give a command, as in: gpulens profile -- ./app")
    if found := shutil.which(name := command[0]):
        return Path(found)
    hint = f" Did you mean ./{name}?" if Path(name).is_file() and "/" not in name else ""
    raise InputError(f"{name} is not a program that can be run.{hint}")


def _stem(out: Path | None, program: Path) -> Path:
    if out is None or out.is_dir():
        return usual_stem(program.name, out)
    return out.with_name(
        out.name.removesuffix(".ncu-rep").removesuffix(".nsys-rep") or program.name
    )


def _holds_kernels(program: Path) -> bool:
    return binary.recognise(head_of(program), program) and binary.may_hold_kernels(program)
