"""What a kernel that runs a lambda is known by: where the lambda is written, and its code."""

from collections.abc import Callable

from tui.engine.cpp.lambdas import lambda_around
from tui.engine.cpp.name_parts import Closure, closure_of, launched_closure
from tui.engine.cpp.names import demangle
from tui.engine.cpp.sources import is_library_file
from tui.engine.isa.elf import Entry
from tui.engine.isa.ptx import PtxModule
from tui.engine.isa.sass.encoding import opcode_bytes
from tui.engine.model import LambdaBody, Location, Source


def lambda_body(
    name: str, entry: Entry, module: Callable[[], PtxModule], source: Callable[[str], Source | None]
) -> LambdaBody | None:
    if (closure := launched_closure(name)) is None:
        return None
    body = LambdaBody(closure.function, opcode_bytes(entry.code))
    places = [
        place
        for symbol, found in module().inlined_in(entry.symbol).items()
        if _is_call_operator(demangle(symbol), closure)
        for place in found
    ]
    if not places or is_library_file(file := places[0][0].file):
        return body
    positions = [(location.line, column) for location, column in places if location.file == file]
    text = source(file)
    if text is None or text.is_stale:
        return body._replace(location=Location(file, min(positions)[0]))
    written = lambda_around(text, min(positions), max(positions))
    return body._replace(location=Location(file, written.line), tokens=written.tokens)


def _is_call_operator(function: str, closure: Closure) -> bool:
    owner = closure_of(function.rpartition("::operator()")[0])
    return owner is not None and owner.is_same_as(closure)
