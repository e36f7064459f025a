"""Gaps around device variables, so that an overrun of one lands in no other."""

import re
from functools import cache
from typing import NamedTuple

from tui.engine.base.jobs import run_tool
from tui.engine.cpp.names import base_name, demangle

_GAP = 4096  # as runtime/regions.cpp has it
_PREFIX = "emulator_variable."
# Each has a section of its own, so what follows it there is the gap after it.
_OBJECT = re.compile(r"^\t\.type\t([\w$]+), [@%](?:gnu_unique_)?object$", re.MULTILINE)
_NOT_THE_USERS = re.compile(r"_Z[GT]|emulator|_as_shared|^_ZL\d+(?:thread|block|grid)(?:Idx|Dim)$")


class Variable(NamedTuple):
    offset: int  # in the library
    size: int
    name: str


def with_gaps(assembly: str) -> str:
    """Pad g++'s output, and give each variable a second name by which `variables_in` finds it."""
    # A static that is set at run time is one of the references that stand for shared arrays.
    references = {f"_Z{name}" for name in re.findall(r"^_ZGV(\w+):", assembly, re.MULTILINE)}

    def padded(match: re.Match[str]) -> str:
        if (symbol := match[1]) in references or _NOT_THE_USERS.search(symbol):
            return match[0]
        gaps = f".zero {_GAP}\n.subsection 1\n.zero {_GAP}\n.subsection 0"
        return f"{gaps}\n.set {_PREFIX}{symbol}, {symbol}\n{match[0]}"

    return _OBJECT.sub(padded, assembly)


@cache  # a library's path tells its content
def variables_in(library: str) -> list[Variable]:
    """nm comes with g++'s linker."""
    listing = run_tool(["nm", "-S", "--defined-only", library]).output
    found = re.findall(rf"^(\w+) (\w+) \w {re.escape(_PREFIX)}(\S+)$", listing, re.MULTILINE)
    return [
        Variable(int(offset, 16), int(size, 16), base_name(demangle(symbol).rpartition("::")[2]))
        for offset, size, symbol in found
    ]
