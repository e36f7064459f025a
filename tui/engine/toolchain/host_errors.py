"""Compiling the kernels of a file whose host code does not build."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.files import read_text
from tui.engine.base.jobs import progress
from tui.engine.cpp import dependents
from tui.engine.cpp.host_edits import DEFINITION, PLACEHOLDER, DeviceCodeError, HostEdits
from tui.engine.cpp.translation_unit import TranslationUnit
from tui.engine.isa.ptx import PtxModule
from tui.engine.model import Location
from tui.engine.model.compile_errors import Diagnostic
from tui.engine.toolchain import nvcc, pytorch
from tui.engine.toolchain.absent_headers import is_host_only, stand_in_for
from tui.engine.toolchain.attempt import PTX, Attempt
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.tools import is_users_file

_MOST_HEADERS, _MOST_RUNS = 40, 10
_ERROR = re.compile(
    r"^(.+?)\((\d+)\): (?:catastrophic )?error[^:\n]*: *(.*(?:\n .*)*)", re.MULTILINE
)
_QUOTED_LINE = re.compile(r"^(.*)\n( *)\^$", re.MULTILINE)
_INSTANTIATED_AT = re.compile(r"instantiation of .* at line (\d+)(?: of (.+))?")
_UNKNOWN_NAME = re.compile(
    r'identifier ".*" is undefined|name followed by "::" must be|\S+ is not a template'
    r'|(?:namespace ".*"|the global scope) has no|not a class or struct name'
)


class _Error(NamedTuple):
    place: Location
    text: str  # with the quoted line, and the instantiations that led there


def compile_around_host_code(
    program: Path, unit: Unit, failed: Attempt, recipe: Recipe, scratch: Path
) -> Attempt:
    """Go on from nvcc's `failed` run in `scratch`. If in vain, give the run that says why."""
    attempt, stops = failed, dict[str, Attempt]()
    while header := attempt.missing_header:
        is_new = header not in stops and len(stops) < _MOST_HEADERS
        if not (is_new and _may_be_left_out(header, unit) and stand_in_for(header, scratch)):
            return _first_of_unknown_header(stops) or attempt
        stops[header] = attempt
        attempt = nvcc.compile_with_nvcc(program, recipe, scratch)
    mended = _without_errors(program, attempt, recipe, scratch)
    if mended.succeeded or mended.refused_instruction or mended.unresolved:
        return replace(mended, absent_headers=tuple(stops))
    blamed = _first_of_unknown_header(stops) or mended
    return replace(blamed, files_read=attempt.files_read, absent_headers=tuple(stops))


def _may_be_left_out(header: str, unit: Unit) -> bool:
    """One in quotes is likely the project's own, and wants an -I."""
    if re.match(f"hip/|{pytorch.HEADER}", header):
        return False
    return is_host_only(header) or bool(unit.search(f"<{re.escape(header)}>"))


def _first_of_unknown_header(stops: dict[str, Attempt]) -> Attempt | None:
    return next((stop for header, stop in stops.items() if not is_host_only(header)), None)


def _without_errors(program: Path, first: Attempt, recipe: Recipe, scratch: Path) -> Attempt:
    attempt, text = first, nvcc.preprocessed_in(scratch)
    if first.succeeded or text is None or not _ERROR.search(first.log):
        return first
    text, altered, losses = DEFINITION + text, set[str](), dict[Location, str]()
    for _ in range(_MOST_RUNS):
        source = TranslationUnit(text)
        edits = HostEdits(source, is_users_file)
        for error in (errors := list(_errors_in(attempt.log))):
            try:
                _mend(error, source, edits)
            except DeviceCodeError:
                return _led_by(error, first)
        altered |= edits.altered_types
        losses |= edits.losses
        if (text := edits.applied()) == source.text:
            return _led_by(errors[0], first)
        progress(f"Compiling {recipe.source.name} without the errors in its host code")
        attempt = nvcc.compile_preprocessed(program, text, recipe, scratch)
        if attempt.succeeded or not _ERROR.search(attempt.log):
            break
    else:
        return first
    if attempt.succeeded and _reaches_a_kernel(altered, source, scratch):
        return first
    return replace(
        attempt,
        files_read=first.files_read,
        host_errors=tuple(dict.fromkeys(first.diagnostics)),
        lost_templates=tuple(Diagnostic(*loss) for loss in losses.items()),
    )


def _errors_in(log: str) -> Iterator[_Error]:
    """Leave out those that follow an unknown name on its line, after which the parser is lost."""
    with_unknown_names = set()
    for file, line, text in _ERROR.findall(log):
        place = Location(file, int(line))
        if _UNKNOWN_NAME.match(text):
            with_unknown_names.add(place)
        elif place in with_unknown_names:
            continue
        yield _Error(place, text)


def _led_by(error: _Error, first: Attempt) -> Attempt:
    """Put the error that matters before those of host code, if the user's own text has it."""
    if PLACEHOLDER in error.text:
        return first
    entry = f"{error.place.file}({error.place.line}): error: {error.text}\n"
    return replace(first, log=entry + "\n" + first.log.replace(entry, ""))


def _mend(error: _Error, source: TranslationUnit, edits: HostEdits) -> None:
    sites = _INSTANTIATED_AT.findall(error.text)
    if sites and PLACEHOLDER in error.text:  # a template was given one, and cannot work with it
        line, file = sites[-1]
        edits.remove_uses(Location(file or error.place.file, int(line)))
        return
    quoted = _QUOTED_LINE.search(error.text)
    if quoted is None or not Path(error.place.file).is_absolute():  # as an --instantiate is not
        raise DeviceCodeError
    column = len(quoted[2]) - _indent(quoted[1])
    for start, line in source.lines_of(error.place):
        if line.strip() == quoted[1].strip():
            edits.mend(start + _indent(line) + column, bool(_UNKNOWN_NAME.match(error.text)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _reaches_a_kernel(altered: set[str], source: TranslationUnit, scratch: Path) -> bool:
    """Whether device code has a type that holds a placeholder, and so may be laid out wrongly."""
    parts = source.parts(is_users_file)
    types = dependents.types_built_on(altered, parts) if altered else set()
    symbols = " ".join(PtxModule(read_text(scratch / PTX)).entries)
    if any(f"{len(name)}{name}" in symbols for name in (*types, PLACEHOLDER)):
        return True
    return bool(types) and not types.isdisjoint(dependents.words_in_device_code(parts))
