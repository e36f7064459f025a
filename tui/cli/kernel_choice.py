"""The --kernel option."""

from argparse import ArgumentParser
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.words import shortened
from tui.engine.cpp.names import matches, matches_name
from tui.engine.model import Kernel, Unchecked


def add_kernel_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--kernel", action="append", default=[], metavar="GLOB", help="only the kernels so named"
    )


def chosen_kernels(
    listed: Sequence[Kernel], patterns: Sequence[str], unbuilt: Sequence[Unchecked] = ()
) -> list[Kernel]:
    # A file can be named on its own and be in a folder too.
    places = {each: Path(each).resolve() for each in {kernel.input for kernel in listed}}
    unique: dict[object, Kernel] = {}
    for kernel in listed:
        identity = kernel.symbol, kernel.signature  # Triton's variants share a symbol
        unique.setdefault((places[kernel.input], *identity, kernel.arch, kernel.time_ns), kernel)
    kernels = list(unique.values())
    for pattern in patterns:
        if not any(matches(kernel, [pattern]) for kernel in kernels):
            if gap := next((gap for gap in unbuilt if matches_name(gap.name, [pattern])), None):
                raise InputError(f"{gap.name} has no code. {gap.reason} {gap.advice}")
            names = list(dict.fromkeys(shortened(kernel.label, 80) for kernel in kernels))
            close = get_close_matches(pattern, names, n=5) or names[:5]
            raise InputError(f"No kernel matches '{pattern}'. Some names: {', '.join(close)}.")
    return [kernel for kernel in kernels if not patterns or matches(kernel, patterns)]
