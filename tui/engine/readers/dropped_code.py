"""Code that nvcc compiles to nothing because it calls a host function."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, normalised
from tui.engine.cpp.ignore_comments import is_left_out
from tui.engine.cpp.names import demangle, short_name
from tui.engine.cpp.sources import SourceFiles
from tui.engine.model import Location, Unchecked
from tui.engine.model.compile_errors import Diagnostic
from tui.engine.readers.cubin import CubinCode
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.compiler import compile_source
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe

_SYSTEM_FOLDER = "--system-include"
_INSTRUCTION = re.compile(r"^\s*(?:@\S+\s+)?([a-z]\w*)\b(?!\s*:)")
_LEAVES_OR_LOOPS = {"ret", "exit", "trap", "bra", "brx", "call"}


def dropped_code(
    path: Path, recipe: Recipe, attempt: Attempt, code: CubinCode, sources: SourceFiles
) -> Iterator[Unchecked]:
    """nvcc warns of it, but not in a system header or under a pragma. Then only the PTX tells."""
    # Reading PTX is slow, and what is left of such a kernel needs next to no registers.
    small = (s for s, entry in code.entries.items() if (entry.resources.registers or 0) <= 8)
    bodies = {symbol: _instructions(code, symbol) for symbol in small}
    calls = attempt.dropped_calls
    if not calls and recipe.used(_SYSTEM_FOLDER) and {"ret"} in bodies.values():
        calls = _calls_in_system_headers(recipe)
    yield from _host_calls(path, calls, sources)
    for symbol, body in bodies.items():
        if not calls and symbol in code.module.entries and body.isdisjoint(_LEAVES_OR_LOOPS):
            reason = "The compiler dropped its code, as every path through it is undefined."
            advice = "Look for a call of a host function, or a null pointer."
            yield Unchecked("kernel", short_name(demangle(symbol)), reason, advice, str(path))


def _instructions(code: CubinCode, symbol: str) -> set[str]:
    matches = (_INSTRUCTION.match(line.text) for line in code.module.kernel(symbol))
    return {match[1] for match in matches if match}


def _calls_in_system_headers(recipe: Recipe) -> list[Diagnostic]:
    settings = tuple(
        replace(setting, name="--include-path") if setting.name == _SYSTEM_FOLDER else setting
        for setting in recipe.settings
    )
    plain, scratch = replace(recipe, settings=settings), Scratch()
    with suppress(InputError):
        return compile_source(plain, Unit(plain), scratch.path)[1].dropped_calls
    return []


def _host_calls(path: Path, calls: list[Diagnostic], sources: SourceFiles) -> Iterator[Unchecked]:
    for call in calls:
        place = Location(str(normalised(Path(call.location.file))), call.location.line)
        if not is_left_out(sources.get(place.file), [place.line]):
            name = next(iter(re.findall(r'\("(.*?)"\)', call.message)), "a host function")
            reason = f"nvcc warns of {call.message}, and drops the code that depends on it."
            advice = "Make it a __device__ function."
            if "constexpr" in call.message:
                advice = "Add --flag=--expt-relaxed-constexpr, if your build has it."
            advice += " If no kernel reaches it, write `// gpulens: ignore unchecked` there."
            yield Unchecked("function", name, reason, advice, str(path), place)
