"""From offsets in an emulated library to lines of the user's code."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from tui.engine.base.jobs import run_tool
from tui.engine.model import Location
from tui.engine.toolchain.tools import header_folders

Calls = tuple[Location, ...]  # a line, and then those that it was inlined into


def all_calls_at(library: str, offsets: Iterable[int]) -> dict[int, Calls]:
    """addr2line comes with g++'s linker."""
    found: dict[int, Calls] = dict.fromkeys(offsets, ())
    wanted = [hex(offset) for offset in found if 0 < offset < 1 << 40]
    listing = run_tool(["addr2line", "-a", "-i", "-e", library, *wanted]).output if wanted else ""
    for offset, frames in re.findall(r"^0x(\w+)\n((?:(?!0x).*\n)*)", listing, re.MULTILINE):
        found[int(offset, 16)] = tuple(
            Location(file, int(line))
            for file, line in re.findall(r"^(/.*):([1-9]\d*)", frames, re.MULTILINE)
        )
    return found


def of_the_user(calls: Calls) -> Calls:
    """Leave out the lines of libraries."""
    others = (str(Path(__file__).parent), "/usr/include/", "/usr/lib/", *header_folders())
    return tuple(
        place
        for place in calls
        if not place.file.startswith(others) and not place.file.endswith("unit.cpp")
    )


def is_in_cub(calls: Calls) -> bool:
    """Tell whether CUB's own code makes the access, and not a functor of the user's."""
    own = of_the_user(calls)
    return any("/cub/" in place.file for place in takewhile(lambda call: call not in own, calls))


def location_of(library: str, offsets: Iterable[int]) -> Location | None:
    """Place the first that is in the user's own code."""
    found = map(of_the_user, all_calls_at(library, offsets).values())
    return next((calls[0] for calls in found if calls), None)
