"""Leaving out what g++ cannot build, so that only the threads that reach it are stopped."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from tui.engine.cpp.names import demangle, short_name
from tui.engine.devices.emulator.source_text import MARKER, masked, outside_brackets
from tui.engine.model import Location

_BEFORE_BODY = re.compile(r"\)(?:\s|\b(?:const|noexcept|override|final)\b|->[^;{}()]*)*\Z")
_STUB = re.compile(r'\{ emulator::unsupported\([" ]*\); __builtin_trap')


def without_refused(preprocessed: str, wants: Mapping[Location, str]) -> str:
    """Make each function with one of those lines report what it needs, so the rest can run.

    Any other declaration with one is taken out, and the functions that use it go in the next round.
    """
    errors = dict(_offsets(preprocessed, wants))
    code = masked(MARKER.sub(lambda marker: " " * len(marker[0]), preprocessed))
    bodies, cuts = list(_bodies(code)), dict[tuple[int, int], str]()
    for (first, last), want in errors.items():
        if "emulator_entries" in code[first:last]:
            continue
        call = f"{{ emulator::unsupported({json.dumps(want)}); __builtin_trap(); }}"
        touched = [(start, end) for start, end in bodies if first < end and last > start]
        # Where the body is gone already, the error is in its head.
        live = [(start, end) for start, end in touched if not _STUB.match(code, start)]
        cuts |= dict.fromkeys(live, call) or {_declaration_at(code, first, last, bodies): ""}
    parts, done = [], 0
    for (start, end), new in sorted(cuts.items()):
        if start >= done:
            lines = preprocessed[start:end].split("\n")[1:]
            markers = "".join("\n" + (line if MARKER.fullmatch(line) else "") for line in lines)
            parts += [preprocessed[done:start], new, markers]
            done = end
    return "".join(parts) + preprocessed[done:]


def stubs_for(symbols: Iterable[str]) -> str:
    """Define functions that the linker lacks, each to report itself when a thread reaches it."""
    lines = ['extern "C" void emulator_missing(const char *, void *);']
    for number, symbol in enumerate(symbols):
        want = json.dumps(f"{short_name(demangle(symbol))}, which no source defines")
        lines.append(f'void stub_{number}() asm("{symbol}");')
        lines.append(
            f"void stub_{number}() {{ emulator_missing({want}, __builtin_return_address(0)); }}"
        )
    return "\n".join(lines)


def _declaration_at(
    code: str, first: int, last: int, bodies: list[tuple[int, int]]
) -> tuple[int, int]:
    first += len(line := code[first:last]) - len(line.lstrip())
    start, ends = max(code.rfind(mark, 0, first) for mark in ";{}") + 1, dict(bodies)
    start = first - len(code[start:first].lstrip())
    for position in outside_brackets(code, start):
        if position in ends or code[position] in ";}":
            return start, ends.get(position, position + (code[position] == ";"))
    return start, start


def _offsets(text: str, wants: Mapping[Location, str]) -> Iterator[tuple[tuple[int, int], str]]:
    """Find where each of those lines starts and ends."""
    file, number, offset = "", 0, 0
    for line in text.split("\n"):
        if MARKER.fullmatch(line):
            file, number = line.split('"')[1], int(line.split()[1]) - 1
        elif want := wants.get(Location(file, number := number + 1)):
            yield (offset, offset + len(line)), want
        offset += len(line) + 1


def _bodies(code: str) -> Iterator[tuple[int, int]]:
    """Find the bodies of the outermost functions, with their braces."""
    start = depth = 0
    for brace in re.finditer("[{}]", code):
        if depth:
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                yield start, brace.end()
        elif brace[0] == "{" and _BEFORE_BODY.search(
            code, max(brace.start() - 300, 0), brace.start()
        ):
            start, depth = brace.start(), 1
