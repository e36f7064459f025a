"""Disassembling AMD's code objects, with the `amd` extra's LLVM or the user's llvm-objdump."""

import json
import sys
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tui.engine.base.errors import InputError, MissingToolError
from tui.engine.base.files import Scratch
from tui.engine.base.jobs import run_tool
from tui.engine.isa.amdgcn.code_object import CodeObject
from tui.engine.isa.amdgcn.listing import Function
from tui.engine.isa.amdgcn.objdump import INSTRUCTION
from tui.engine.toolchain import amd_tools


class _Reply(msgspec.Struct):
    texts: list[str]
    functions: list[tuple[list[int], list[int]]]


def disassemble(code: CodeObject, symbols: Sequence[str], lanes: int, label: str) -> list[Function]:
    tool, scratch = amd_tools.disassembler(), Scratch()
    if tool is None:
        raise MissingToolError(
            f"{label}: reading AMD's machine code needs a disassembler. Get one with: "
            f"{amd_tools.DISASSEMBLER_REMEDY}"
        )
    (file := scratch.path / "code.hsaco").write_bytes(code.image)
    features = f"+wavefrontsize{lanes}" if code.arch.startswith("gfx1") else ""
    if tool.suffix != ".so":
        return _by_objdump(tool, code, file, symbols, features, label)
    script = Path(__file__).with_name("amd_disassembler_child.py")
    extents = json.dumps([code.functions[symbol][1:] for symbol in symbols])
    outcome = run_tool(
        [sys.executable, "-IS", script, tool, code.arch, features, file], stdin=extents
    )
    if outcome.status:
        raise InputError(f"{label}: AMD's LLVM cannot read this code for {code.arch}.")
    reply = msgspec.json.decode(outcome.output, type=_Reply)
    texts = [" ".join(text.split()) for text in reply.texts]
    return [Function(offsets, [texts[n] for n in numbers]) for offsets, numbers in reply.functions]


def _by_objdump(
    tool: Path, code: CodeObject, file: Path, symbols: Sequence[str], features: str, label: str
) -> list[Function]:
    def run(names: Sequence[str]) -> tuple[list[int], list[str]]:
        places = [code.functions[name] for name in names]
        first, last = min(places), max(places)
        chosen = [f"--start-address={first.address}", f"--stop-address={last.address + last.size}"]
        chosen = chosen if code.is_linked else [f"--disassemble-symbols={names[0]}"]
        options = ["-d", "-z", f"--mcpu={code.arch}", f"--mattr={features}", *chosen]
        outcome = run_tool([tool, *options, file])
        if outcome.status or "not a recognized processor" in outcome.errors:
            raise InputError(
                f"{label}: {tool} cannot read code for {code.arch}. Get a newer disassembler "
                f"with: {amd_tools.DISASSEMBLER_REMEDY}"
            )
        rows = INSTRUCTION.findall(outcome.output)
        return [int(row[1], 16) for row in rows], [" ".join(row[0].split()) for row in rows]

    whole, functions = run(symbols) if code.is_linked else None, []
    for symbol in symbols:  # unlinked, each function may have a section of its own, from 0
        (addresses, texts), place = whole or run([symbol]), code.functions[symbol]
        start = place.address if whole else min(addresses, default=0)
        own = slice(*(bisect_left(addresses, limit) for limit in (start, start + place.size)))
        functions.append(Function([address - start for address in addresses[own]], texts[own]))
    return functions
