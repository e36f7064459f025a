"""The options that say how source is compiled, as the command line and the app's `b` take them."""

import shlex
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.project.options import (
    Options,
    define_flag,
    parse_archs,
    parse_block,
    parse_override,
    standard_name,
)


def add_build_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("build options")
    for spelling, name, example, about in (
        ("--arch", "archs", "sm_90", "a target; default: the installed GPU's, else sm_90"),
        ("-I", "includes", "FOLDER", "a folder to search for headers"),
        ("-D", "defines", "NAME[=VALUE]", "a macro"),
        ("--instantiate", "instantiate", "'k<128>'", "a template kernel to compile"),
        ("--flag", "flags", "FLAG", "a code-generation flag of nvcc's: --flag=--use_fast_math"),
    ):
        group.add_argument(
            spelling, dest=name, action="append", default=[], metavar=example, help=about
        )
    group.add_argument("--std", "-std", metavar="c++17", help="the C++ standard")
    group.add_argument("--block", metavar="X[,Y[,Z]]", help="the block shape, where none is known")


def add_workload_options(parser: ArgumentParser) -> None:
    add = partial(
        parser.add_argument_group("AMD workloads").add_argument, action="append", default=[]
    )
    add(
        "--sysinfo",
        metavar="[DIR:]KEY=VALUE",
        help="in place of a wrong value, as in hbm_bw=5324.8",
    )
    add("--catalogue", type=Path, metavar="FILE", help="metrics of your own, in TOML")


def options_from(arguments: Namespace, every_arch: bool = False) -> Options:
    try:
        passed_on = [word for text in arguments.flags for word in shlex.split(text)]
    except ValueError as error:
        raise InputError(f"--flag cannot be read: {error}.") from error
    flags = (
        *(f"-I{folder}" for folder in arguments.includes),
        *map(define_flag, arguments.defines),
        *([f"-std={standard_name(arguments.std)}"] if arguments.std else []),
        *passed_on,
    )
    archs = parse_archs(arguments.archs)
    return Options(
        archs[0] if archs else None,
        flags,
        tuple(arguments.instantiate),
        None if arguments.block is None else parse_block(arguments.block),
        every_arch,
        overrides=tuple(map(parse_override, getattr(arguments, "sysinfo", ()))),
        catalogues=tuple(getattr(arguments, "catalogue", ())),
        more_archs=archs[1:],
    )


def as_command_line(options: Options) -> str:
    words = [*(word for arch in options.archs for word in ("--arch", arch)), *options.flags]
    words += [word for name in options.instantiate for word in ("--instantiate", name)]
    words += ["--block", ",".join(map(str, options.block))] if options.block else []
    return shlex.join(words)
