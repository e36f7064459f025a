"""AMD code as llvm-objdump prints it."""

import re

from tui.engine.isa.amdgcn.accesses import memory_of
from tui.engine.isa.amdgcn.listing import Function, listing_of
from tui.engine.model import Listing, Location

INSTRUCTION = re.compile(r"^\s+([\w.<].*?)\s*// ([0-9A-Fa-f]{12}):", re.MULTILINE)
_HEADING = re.compile(r"^(?=[0-9a-f]{16} <(?!L\d+>)[^>\n]+>:)", re.MULTILINE)
_LABEL = re.compile(r"([0-9a-f]{16}) <([^>]+)>:")
_MARKER = re.compile(r"; (\S*/\S+|\S+\.\w+):(\d+)")
_JUMP = re.compile(r"^(s_c?branch\w* )(?=L\d)")


def split_kernels(text: str) -> dict[str, str]:
    """A function that never ends its wave is called by a kernel, and is not one."""
    return {
        match[2]: body
        for body in _HEADING.split(text)
        if (match := _LABEL.match(body)) and "s_endpgm" in body
    }


def start_of(body: str) -> int:
    return int(body[:16], 16)


def parse_kernel(symbol: str, body: str) -> Listing:
    """Read it with no kernel descriptor, which is enough to show it and to find its loops."""
    start, offsets, texts, locations = start_of(body), [], [], []
    labels: dict[int, tuple[str, ...]] = {}
    chain: tuple[Location, ...] = ()
    for line in body.splitlines():
        if match := INSTRUCTION.match(line):
            offsets.append(int(match[2], 16) - start)
            texts.append(_JUMP.sub(r"\1.", " ".join(match[1].split())))
            locations.append(chain)
        elif match := _MARKER.fullmatch(line.rstrip()):
            chain = (Location(match[1], int(match[2])),)
        elif (match := _LABEL.match(line)) and match[2] != symbol:
            labels[int(match[1], 16) - start] = (f".{match[2]}",)
    functions = {symbol: Function(offsets, texts, locations, labels)}
    return listing_of(symbol, None, memory_of(None, 64), functions.get, lambda *_: None)
