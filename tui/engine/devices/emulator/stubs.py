"""Leaving out what g++ cannot build, so that only the threads that reach it are stopped."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tui.engine.base.words import shortened
from tui.engine.cpp.names import demangle, short_name
from tui.engine.devices.emulator.source_text import MARKER, masked, outside_brackets
from tui.engine.model import Location

_BEFORE_BODY = re.compile(r"\)(?:\s|\b(?:const|noexcept|override|final)\b|->[^;{}()]*)*\Z")
_INITIALISERS = re.compile(r"\)\s*(?:noexcept\s*)?:(?!:)(?=[^;]*\{)")
_BEFORE_DECLARATION = re.compile(r"(?:\s|#.*|(?:public|protected|private)\s*:)*")
_ERROR = re.compile(r"^(.+?):(\d+)(?::(\d+))?: error: (.*)", re.MULTILINE)
_STUB = re.compile(r'\{ emulator::unsupported\([" ]*\); __builtin_trap')


def without_refused(preprocessed: str, log: str) -> str:
    """Make each function that has an error report what it needs, so the rest can run.

    Any other declaration with one is taken out, and the functions that use it go in the next round.
    """
    errors = dict(_errors(preprocessed, log))
    code = masked(MARKER.sub(lambda marker: " " * len(marker[0]), preprocessed))
    bodies, cuts = list(_bodies(code)), dict[tuple[int, int], str]()
    for (first, last), want in errors.items():
        if first > code.rfind("emulator_entries[] =") >= 0:
            continue
        call = f"{{ emulator::unsupported({json.dumps(want)}); __builtin_trap(); }}"
        touched = [(start, end) for start, end in bodies if first < end and last > start]
        # Where the body is gone already, the error is in its head.
        live = [(start, end) for start, end in touched if not _STUB.match(code, start)]
        if live:
            cuts |= dict.fromkeys(live, call)
            continue
        start, end = _declaration_at(code, first, last, bodies)
        # A constructor must stay, or the compiler would supply one that does nothing.
        initialisers = _INITIALISERS.search(code, start, end)
        cuts |= {(initialisers.end() - 1, end): call} if initialisers else {(start, end): ""}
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
    start = found.end() if (found := _BEFORE_DECLARATION.match(code, start, first)) else start
    for position in outside_brackets(code, start):
        if position in ends or code[position] in ";}":
            return start, ends.get(position, position + (code[position] == ";"))
    return start, start


def _errors(text: str, log: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Find where each is: at its column, or in all of a line too long for g++ to count them."""
    wants = defaultdict[Location, list[tuple[int, str]]](list)
    for file, line, column, message in reversed(_ERROR.findall(log)):
        wants[Location(file, int(line))].append((int(column or 0), _want(message)))
    file, number, offset = "", 0, 0
    for line in text.split("\n"):
        if MARKER.fullmatch(line):
            file, number = line.split('"')[1], int(line.split()[1]) - 1
        elif found := wants.get(Location(file, number := number + 1)):
            for column, want in found:
                at = len(line.encode()[:column].decode(errors="ignore"))
                if line[at - 1 : at].strip() if column else line.strip():
                    yield (offset + max(at - 1, 0), offset + (at or len(line))), want
        offset += len(line) + 1


def _want(error: str) -> str:
    if unknown := re.search(r"'([\w:]+)' (was not declared|is not a member)", error):
        return f"a function that needs {unknown[1]}"
    return f"a function that g++ refuses ({shortened(error, 200)})"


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
