"""Reads the text that nvdisasm prints."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tui.engine.base.files import unescaped
from tui.engine.isa.sass.decode import decode
from tui.engine.isa.sass.encoding import schedule_at
from tui.engine.model import Instruction, Listing, Location
from tui.engine.model.operation import Flow, Operation

_SECTION = re.compile(r"^[ \t]*\.section\s+\.text\.(.+?),\"", re.MULTILINE)
_OTHER_SECTION = re.compile(r"\.section\s")
_ARCH = re.compile(r"\.target\s+sm_(\w+)|EF_CUDA_SM(\d+)")
_REGISTERS = re.compile(r"SHI_REGISTERS=(\d+)")
_INSTRUCTION = re.compile(r"/\*([0-9a-f]+)\*/\s+\{?\s*([^;}]*)")
_MARKER = re.compile(r'//## File "(.*?)", line (\d+)( inlined at)?')
_TARGET = re.compile(r"\.L\w+")


def split_kernels(text: str) -> dict[str, str]:
    """Each kernel's text by symbol. Device functions with a section of their own are left out."""
    return {name: body for name, body in split_sections(text).items() if "STO_CUDA_ENTRY" in body}


def split_sections(text: str) -> dict[str, str]:
    pieces = _SECTION.split(text)
    bodies = (_OTHER_SECTION.split(piece, 1)[0] for piece in pieces[2::2])  # data can follow
    return dict(zip(pieces[1::2], bodies, strict=True))


def listed_arch(text: str) -> str | None:
    match = _ARCH.search(text, 0, 1000)
    return f"sm_{match[1] or match[2]}" if match else None


def listed_registers(body: str) -> int | None:
    match = _REGISTERS.search(body)
    return int(match[1]) if match else None


def parse_kernel(symbol: str, body: str, code: bytes = b"") -> Listing:
    """Read a kernel's text. `code` is its section of the cubin, where that is at hand."""
    return Listing(symbol, without_padding(list(_instructions(symbol, body, code))))


def without_padding(instructions: list[Instruction]) -> tuple[Instruction, ...]:
    """A section ends with a branch to itself and NOPs, which never run."""
    while instructions and instructions[-1].operation.opcode == "NOP":
        instructions.pop()
    if instructions and _branches_to_itself(instructions[-1]):
        instructions.pop()
    return tuple(instructions)


def _branches_to_itself(instruction: Instruction) -> bool:
    operation = instruction.operation
    return operation.flow is Flow.BRANCH and bool(set(operation.targets) & set(instruction.labels))


def _instructions(symbol: str, body: str, code: bytes) -> Iterator[Instruction]:
    locations: tuple[Location, ...] = ()
    chain_is_open = False
    labels: list[str] = []
    for padded in body.split("\n"):
        line = padded.strip()
        if match := _INSTRUCTION.match(line):
            offset, (operation, is_spill) = int(match[1], 16), _annotated(match[2])
            schedule = schedule_at(code, offset)
            yield Instruction(offset, operation, locations, tuple(labels), is_spill, schedule)
            labels.clear()
        elif marker := _marker(line):
            location, is_inlined = marker
            locations = (*locations, location) if chain_is_open else (location,)
            chain_is_open = is_inlined
        elif line.endswith(":") and line[:-1] not in (symbol, f".text.{symbol}"):
            labels.append(line[:-1])
            if not line.startswith(".L"):
                locations = ()  # a library routine must not inherit the kernel's last line


@lru_cache(maxsize=1 << 16)  # most lines of a library occur many times
def _annotated(printed: str) -> tuple[Operation, bool]:
    """Decode an instruction, and tell whether the compiler marks it as a spill."""
    text, _, annotation = printed.partition("(*")
    targets = tuple(_TARGET.findall(annotation))
    return decode(" ".join(text.split()), targets), "SpillRefill" in annotation


@lru_cache(maxsize=1 << 12)
def _marker(line: str) -> tuple[Location, bool] | None:
    """Read a source line's marker, and tell whether its caller's follows."""
    match = _MARKER.match(line)
    return (Location(unescaped(match[1]), int(match[2])), bool(match[3])) if match else None
