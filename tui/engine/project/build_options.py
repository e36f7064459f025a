"""The options that say how source is compiled, as the command line and the app's `b` take them."""

import re
import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.model.estimate import GpuChoice
from tui.engine.model.launch import LaunchFacts, Rank
from tui.engine.project.launch_table import facts_in
from tui.engine.project.options import (
    Options,
    define_flag,
    parse_archs,
    parse_block,
    parse_override,
    standard_name,
)
from tui.engine.project.triton_options import TritonOptions, parse_sweep

_SWEPT = ("num_warps", "num_stages")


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
    group.add_argument("--python", metavar="PATH", help="that has Triton; default: the active one")


def add_time_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the time model").add_argument
    add("--gpu", metavar="NAME", help="as in 'RTX 4090'; default: the profiled or installed one")
    add("--clock", metavar="MHZ", help="its SMs' clock; default: the profile's, or else boost")
    add("--grid", metavar="X[,Y[,Z]]", help="the grid, in blocks")
    add("--smem", metavar="BYTES", help="dynamic shared memory per block")
    add(
        "--arg",
        dest="scalars",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a scalar argument, by name or by position from 0; for Triton also x_ptr=*fp16",
    )
    add = parser.add_argument_group("Triton").add_argument
    add("--num-warps", metavar="N[,N...]", help="default: the autotune list's, or the launch's")
    add("--num-stages", metavar="N[,N...]", help="likewise")
    add(
        "--sweep",
        action="append",
        default=[],
        metavar="NAME=A,B,...",
        help="compile for each of these values, and each combination of them",
    )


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


def options_from(
    arguments: Namespace, every_arch: bool = False, has_python: bool = False
) -> Options:
    """Read them. The Python files among its paths are named, so may be loaded."""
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
    options = Options(
        archs[0] if archs else None,
        flags,
        tuple(arguments.instantiate),
        None if arguments.block is None else parse_block(arguments.block),
        every_arch,
        overrides=tuple(map(parse_override, getattr(arguments, "sysinfo", ()))),
        catalogues=tuple(getattr(arguments, "catalogue", ())),
        more_archs=archs[1:],
        triton=_triton_options(arguments),
    )
    if not hasattr(arguments, "clock"):
        return options
    sizes = _sizes(arguments, has_python or bool(options.triton.allowed))
    return replace(with_gpu(options, arguments.gpu, arguments.clock), sizes=sizes)


def _triton_options(arguments: Namespace) -> TritonOptions:
    given = vars(arguments)
    named = [*given.get("paths", ()), *given.get("baseline", ())]
    options = [f"{name}={given[name]}" for name in _SWEPT if given.get(name) is not None]
    sweeps = tuple(map(parse_sweep, [*given.get("sweep", ()), *options]))
    kernels = tuple(given["kernel"]) if isinstance(given.get("kernel"), list) else ()
    own = TritonOptions(arguments.python, kernels=kernels, sweeps=sweeps)
    return own.allowing(*(path for path in named if path.suffix.lower() == ".py"))


def with_gpu(options: Options, name: str | None, clock: str | None = None) -> Options:
    if name is None and clock is None:  # the first frame does without the table of GPUs
        return replace(options, gpu=GpuChoice(), gpu_arch=None)
    from tui.engine.gpu.machine import machine_named, parse_clock

    machine = None if name is None else machine_named(name)
    choice = GpuChoice(
        machine.name if machine else None, None if clock is None else parse_clock(clock)
    )
    return replace(options, gpu=choice, gpu_arch=machine.capability.arch if machine else None)


def _sizes(arguments: Namespace, is_of_triton: bool) -> LaunchFacts | None:
    grid = arguments.grid
    if grid is not None and re.fullmatch(r"\d+(,[1-9]\d*)+", grid):  # here a comma parts dimensions
        grid = grid.replace(",", "x")
    given = {"grid": grid, "shared_bytes": arguments.smem, "args": " ".join(arguments.scalars)}
    for key, option in (("grid", "--grid"), ("shared_bytes", "--smem")):
        if given[key] is not None and not given[key].strip():
            raise InputError(f"{option} is empty.")
    if malformed := [text for text in arguments.scalars if "=" not in text]:
        raise InputError(f"'{malformed[0]}' is not an argument. Write it as --arg n=4096.")
    table = {key: text for key, text in given.items() if text}
    facts = facts_in(table, Rank.COMMAND_LINE, "the command line", is_of_triton)
    return replace(facts, arguments=facts.arguments[::-1]) if table else None  # the last one holds


def as_command_line(options: Options) -> str:
    words = [*(word for arch in options.archs for word in ("--arch", arch)), *options.flags]
    words += [word for name in options.instantiate for word in ("--instantiate", name)]
    words += ["--block", ",".join(map(str, options.block))] if options.block else []
    words += ["--gpu", options.gpu.name] if options.gpu.name else []
    words += ["--clock", f"{options.gpu.clock_mhz:g}"] if options.gpu.clock_mhz else []
    if sizes := options.sizes:
        words += ["--grid", ",".join(map(str, sizes.grid))] if sizes.grid else []
        size = sizes.dynamic_shared_bytes
        words += [] if size is None else ["--smem", str(size)]
        words += ["--grid", sizes.grid_text] if sizes.grid_text else []
        words += (f"--arg={name}={text}" for name, text in sizes.texts)
    words += ["--python", options.triton.python] if options.triton.python else []
    words += (f"--sweep={name}={','.join(texts)}" for name, texts in options.triton.sweeps)
    return shlex.join(words)
