"""From offsets in an emulated library to lines of the user's code."""

import re
from collections.abc import Iterable
from pathlib import Path

from tui.engine.base.jobs import run_tool
from tui.engine.model import Location
from tui.engine.toolchain.tools import header_folders

Calls = tuple[Location, ...]  # a line, and then those that it was inlined into


def calls_at(library: str, offsets: Iterable[int]) -> dict[int, Calls]:
    """Leave out the lines of libraries. addr2line comes with g++'s linker."""
    found: dict[int, Calls] = dict.fromkeys(offsets, ())
    wanted = [hex(offset) for offset in found if 0 < offset < 1 << 40]
    listing = run_tool(["addr2line", "-a", "-i", "-e", library, *wanted]).output if wanted else ""
    others = (str(Path(__file__).parent), "/usr/include/", "/usr/lib/", *header_folders())
    for offset, frames in re.findall(r"^0x(\w+)\n((?:(?!0x).*\n)*)", listing, re.MULTILINE):
        found[int(offset, 16)] = tuple(
            Location(file, int(line))
            for file, line in re.findall(r"^(/.*):([1-9]\d*)", frames, re.MULTILINE)
            if not file.startswith(others) and not file.endswith("unit.cpp")
        )
    return found


def location_of(library: str, offsets: Iterable[int]) -> Location | None:
    """Place the first that is in the user's own code."""
    return next((calls[0] for calls in calls_at(library, offsets).values() if calls), None)
