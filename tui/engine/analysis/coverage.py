"""What was left unchecked, and the one verdict that every gate draws from it."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui.engine.base.files import read_text, real_path
from tui.engine.cpp.ignore_comments import is_left_out
from tui.engine.cpp.names import base_name, matches, matches_name
from tui.engine.cpp.sources import source_of_text
from tui.engine.model import Analysis, Definition, Report, Unchecked
from tui.engine.model.compile_errors import CompileError
from tui.engine.project.settings_file import FILE_NAME

PASSED, FAILED, INCOMPLETE = 0, 1, 2
MOST_OFFERED = 8  # instantiations
EXCLUDE = f"name the file in `exclude` at the top of {FILE_NAME}"


def gate_status(has_fault: bool, unchecked: Sequence[Unchecked]) -> int:
    return FAILED if has_fault else INCOMPLETE if unchecked else PASSED


def unchecked_in(
    reports: Sequence[Report], analyses: Iterable[Analysis] = (), patterns: Sequence[str] = ()
) -> list[Unchecked]:
    """The gaps among inputs open together. With `patterns`, the user has left other kernels out."""
    found: list[Unchecked] = []
    for file in (file for report in reports for file in report.files):
        if file.error:
            found.append(_unread(file, is_named=any(file is report for report in reports)))
        elif not (patterns and file.kernels) or any(matches(k, patterns) for k in file.kernels):
            # How a file with no kernel would be built is of no consequence.
            is_host_code = file.sources and not (file.kernels or file.definitions or file.spec)
            found += () if is_host_code else file.unchecked
    found += unbuilt_kernels(reports)
    if patterns:
        found = [e for e in found if e.kind != "kernel" or matches_name(e.name, patterns)]
    found += (each for analysis in analyses for each in analysis.unchecked)
    return list(dict.fromkeys(found))


def _unread(file: Report, is_named: bool) -> Unchecked:
    error = file.error
    first = error.diagnostics[0] if isinstance(error, CompileError) and error.diagnostics else None
    advice = f"To do without it, {'leave it off the command line' if is_named else EXCLUDE}."
    place = first.location if first else None
    return Unchecked("input", str(file.path), str(error), advice, str(file.path), place)


def unbuilt_kernels(
    reports: Sequence[Report], expected: Collection[str] = ()
) -> Iterator[Unchecked]:
    """Kernels that are asked for or written in the inputs, and that no input has code for.

    Those `expected` by name count even in a header that is no input.
    """
    files = [file for report in reports for file in report.files]
    made = {name for file in files for name, is_made in file.instantiations.items() if is_made}
    asked = {name: file.path for file in files for name in file.instantiations}
    for name, path in asked.items():
        if name not in made:
            reason = "--instantiate asks for it, and no input that builds has such a template."
            yield Unchecked("kernel", name, reason, "Check its name.", str(path))
    inputs = {str(real_path(file.path)): file for file in files}
    built = {each for file in files for each, is_built in file.definitions.items() if is_built}
    # A binary or a profile has no definitions, but its kernels have names.
    binaries = [kernel for file in files if not file.sources for kernel in file.kernels]
    compiled = {qualified_name(kernel.name) for kernel in binaries}
    profiled = {kernel.name.partition("<")[0] for kernel in binaries if kernel.launches}
    # Best told by a file that builds.
    readers = {
        each: file for file in sorted(files, key=lambda e: not e.error) for each in file.definitions
    }
    for definition, reader in sorted(readers.items(), key=lambda item: item[0].location):
        name = qualified_name(definition.name)
        own = inputs.get(definition.location.file) or (reader if name in expected else None)
        # A profiler may leave namespaces out.
        is_compiled = definition.template_parameters and (
            name in compiled or base_name(name) in profiled
        )
        if own and definition not in built and not is_compiled and not _is_waived(definition):
            reason, advice = _why_unbuilt(definition, reader)
            place = definition.location
            yield Unchecked("kernel", definition.name, reason, advice, str(own.path), place)


def qualified_name(name: str) -> str:
    """`physics::step` for `physics::step<float, true>`."""
    return re.split(r"[<(]", name.replace("(anonymous namespace)::", ""), maxsplit=1)[0]


def _is_waived(definition: Definition) -> bool:
    """Whether a comment waives it, above the kernel or on a line of its head."""
    file, first = definition.location
    with suppress(OSError):
        source = source_of_text(read_text(Path(file)))
        lines = range(first, definition.last_line + 1)
        last = next((line for line in lines if "{" in source.line(line)), first)
        return is_left_out(source, range(first, last + 1))
    return False


def instantiation_of(definition: Definition) -> str | None:
    """A template's name with its parameters, for the user to put values in."""
    parameters = definition.template_parameters
    return f"{definition.name}<{', '.join(parameters)}>" if parameters else None


def offered_instantiations(reports: Iterable[Report]) -> list[str]:
    """Those that the project uses, or else the first template with its parameters to fill in."""
    files = [file for report in reports for file in report.files]
    used = [name for file in files for names in file.offers.values() for name in names]
    blank = (instantiation_of(definition) for file in files for definition in file.definitions)
    return used[:MOST_OFFERED] or [*filter(None, blank)][:1]


def _why_unbuilt(definition: Definition, reader: Report) -> tuple[str, str]:
    if reader.error:
        return f"{reader.path} does not build.", ""
    otherwise = f"To do without it, write `// gpulens: ignore unchecked` above it, or {EXCLUDE}."
    if instantiation := instantiation_of(definition):
        example = f"--instantiate '{instantiation}'"
        under = f" It is under `{definition.condition}`." if definition.condition else ""
        reason = f"A template has no code until it is instantiated.{under}"
        if used := reader.offers.get(definition.name):
            options = [shlex.join(["--instantiate", name]) for name in used[:MOST_OFFERED]]
            more = f", and {len(used) - len(options)} more" if used[MOST_OFFERED:] else ""
            return reason, f"The project uses {' '.join(options)}{more}. {otherwise}"
        return reason, f"Put values in {example}. {otherwise}"
    if definition.condition:
        reason = f"`{definition.condition}` leaves it out of this build."
        return reason, f"Give the -D or the --arch that takes it in. {otherwise}"
    return "The compiler made no code for it.", f"Launch it, or take its address. {otherwise}"
