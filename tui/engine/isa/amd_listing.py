"""AMD assembly as llvm-objdump prints it: enough to show it, link it to source and find loops."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tui.engine.isa.interface import Abi, InstructionSet
from tui.engine.model import Instruction, Listing, Location
from tui.engine.model.operation import Flow, Operation

_HEADING = re.compile(r"^(?=[0-9a-f]{16} <(?!L\d+>)[^>\n]+>:)", re.MULTILINE)
_LABEL = re.compile(r"([0-9a-f]{16}) <([^>]+)>:")
_MARKER = re.compile(r"; (\S*/\S+|\S+\.\w+):(\d+)")
_INSTRUCTION = re.compile(r"\s+(\w.*?)\s*// ([0-9A-Fa-f]{12}):")
# The first pattern that matches an opcode gives its unit and its meaning.
_FAMILIES = (
    (r"v_(mfma|smfmac|wmma)", "tensor", "Matrix-core multiply-add."),
    (r"v_cvt", "convert", "Converts each lane's value between types."),
    (r"v_(rcp|rsq|sqrt|exp|log|sin|cos)", "special", "Transcendental function, at quarter rate."),
    (r"v_cmp", "other", "Compares in each lane, and writes a lane mask."),
    (r"v_.*_f64", "fp64", "64-bit float arithmetic in each lane."),
    (r"v_.*_f(32|16)", "fma", "Float arithmetic in each lane."),
    (r"v_(mov|cndmask|read|write|accvgpr)", "other", "Moves or selects a value in each lane."),
    (r"v_", "integer", "Integer or bit arithmetic in each lane."),
    (r"(global|flat)_", "global", "Loads, stores or updates global memory, by lane."),
    (
        r"scratch_|buffer_",
        "local",
        "Buffer or scratch access; in HIP code, usually private memory.",
    ),
    (r"ds_", "shared", "Accesses the local data share (shared memory), or permutes lanes."),
    (r"s_(buffer_)?load", "other", "Loads one value for the whole wave, through the scalar cache."),
    (r"s_waitcnt", "other", "Waits until few enough memory operations are outstanding."),
    (r"s_barrier", "other", "Waits for every wave of the workgroup."),
    (r"s_\w*saveexec", "other", "Saves the mask of active lanes and narrows it: a divergent if."),
    (r"s_c?branch", "other", "Jumps, for the whole wave."),
    (r"s_endpgm", "other", "Ends the wave."),
    (r"s_", "integer", "Scalar operation, done once for the wave."),
    (r"", "other", "Not in the opcode table."),
)


class Amdgcn(InstructionSet):
    name = "amdgcn"
    abi = Abi()
    decodes_operands = False
    has_independent_lanes = False

    def __init__(self, arch: str | None) -> None:
        self.lanes = 32 if re.match(r"gfx1\d\w\w", arch or "") else 64  # RDNA's default, and CDNA's

    def explain(self, operation: Operation) -> str:
        return _family(operation.opcode)[1]

    def register_name(self, register: int) -> str:
        return f"v{register}"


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
    instructions = list(_instructions(symbol, body))
    while instructions and instructions[-1].operation.opcode in ("s_nop", "s_code_end"):
        instructions.pop()
    return Listing(symbol, tuple(instructions))


def _family(opcode: str) -> tuple[str, str]:
    return next((unit, meaning) for start, unit, meaning in _FAMILIES if re.match(start, opcode))


def _instructions(symbol: str, body: str) -> Iterator[Instruction]:
    start = start_of(body)
    locations: tuple[Location, ...] = ()
    labels: list[str] = []
    for line in body.splitlines():
        if match := _INSTRUCTION.match(line):
            operation = _decode(" ".join(match[1].split()))
            yield Instruction(int(match[2], 16) - start, operation, locations, tuple(labels))
            labels.clear()
        elif match := _MARKER.fullmatch(line.rstrip()):
            locations = (Location(match[1], int(match[2])),)
        elif (match := _LABEL.match(line)) and match[2] != symbol:
            labels.append(f".{match[2]}")  # spelled as nvdisasm spells a label inside a routine


@lru_cache(maxsize=1 << 14)
def _decode(text: str) -> Operation:
    opcode, _, operands = text.partition(" ")
    is_branch = opcode.startswith(("s_branch", "s_cbranch"))
    flow = Flow.BRANCH if is_branch else Flow.EXIT if opcode == "s_endpgm" else Flow.NEXT
    return Operation(
        text,
        opcode,
        modifiers=(),
        guard=None,
        results=(),
        sources=(),
        writes=(),
        reads=(),
        write_mask=0,
        read_mask=0,
        unit=_family(opcode)[0],
        flow=flow,
        conditional=opcode.startswith("s_cbranch"),
        targets=(f".{operands}",) if is_branch else (),
    )
