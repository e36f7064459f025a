"""What the rules could not see of one kernel."""

from collections.abc import Iterator

from tui.engine.base import plugins
from tui.engine.cpp.ignore_comments import is_left_out
from tui.engine.cpp.names import demangle, is_runtime_function, short_name
from tui.engine.model import Kernel, Unchecked
from tui.engine.model.operation import Flow
from tui.engine.rules.subject import Subject

_FUNCTION_TABLE = "__UFT_OFFSET"  # what a call through a pointer names, from sm_90


def left_out_of(subject: Subject) -> Iterator[Unchecked]:
    kernel = subject.kernel
    yield from kernel.unchecked
    if why := _why_unjudged(kernel, bool(subject.program.instructions)):
        yield Unchecked("code", kernel.name, *why, kernel.input)
    else:
        yield from _functions_compiled_separately(subject)
        yield from _misleading_code(subject)
    for plugin in plugins.broken("rules"):
        if plugin.name.lower() not in kernel.ignored_rules:
            reason = f"Its plugin, {plugin.package}, broke: {plugin.problem}."
            advice = "Fix or remove it, or name it in `ignore` under [findings]."
            yield Unchecked("rule", plugin.name, reason, advice, kernel.input)


def _why_unjudged(kernel: Kernel, has_code: bool) -> tuple[str, str] | None:
    """Why the rules could not be tried on it, and the way out."""
    if kernel.launches and kernel.launches.workload:
        from tui.engine.counters.vendors import sheet_of

        if not kernel.launches.workload.catalogue.is_known:
            return "gpulens has no rules for this GPU.", "Tab 3 and `counters` show its counters."
        doubts = sheet_of(kernel.launches).doubts
        doubt = next((doubt for doubt in doubts if not doubt.spares_rules), None)
        if doubt is None or "implausible-counters" in kernel.ignored_rules:
            return None
        waiver = "To judge it by the rest, put implausible-counters in `ignore` under [findings]."
        return doubt.message, f"{doubt.advice} {waiver}"
    if has_code and kernel.vendor == "amd" and kernel.arch is None:
        return "The listing has no kernel descriptor.", "Open its code object or its source."
    if not has_code:
        return "The profile has no machine code.", "Open its source page, source or binary too."
    return None


def _misleading_code(subject: Subject) -> Iterator[Unchecked]:
    kernel, isa, instructions = subject.kernel, subject.program.isa, subject.program.instructions
    if unknown := isa.undecoded(instructions):
        reason = (
            f"It has instructions that are not known, such as `{unknown[0].operation.text[:40]}`."
        )
        advice = "A newer disassembler or gpulens may know them."
        yield Unchecked("code", kernel.name, reason, advice, kernel.input)
    if isa.is_unoptimized(instructions):
        reason = "It is a debug build (-O0), whose findings say nothing about speed."
        yield Unchecked("code", kernel.name, reason, "Build it with -O3.", kernel.input)


def _functions_compiled_separately(subject: Subject) -> Iterator[Unchecked]:
    kernel, program = subject.kernel, subject.program
    for index, instruction in enumerate(program.instructions):
        targets = instruction.operation.targets
        # In a whole program, a call through a pointer counts from the kernel's own start.
        is_listed = kernel.symbol in targets or program.graph.labels.keys() & targets
        if instruction.operation.flow is not Flow.CALL or is_listed:
            continue
        if own := [each for each in targets if each[:1] != "." and not is_runtime_function(each)]:
            name = short_name(demangle(own[0].partition("$")[0] or own[0]))  # a clone ends in $1
        elif kernel.has_separate_functions and set(targets) <= {_FUNCTION_TABLE}:
            name = "behind a pointer"
        else:
            continue
        place = subject.location(index)
        if not (place and is_left_out(subject.source(index), [place.line])):
            flag = "-fgpu-rdc" if subject.is_amd else "-rdc"
            reason = f"{kernel.name} calls it, and {flag} keeps its code out of sight."
            advice = (
                "Open the source that defines it too, or the device-linked binary. To do without "
                "it, write `// gpulens: ignore unchecked` at the call."
            )
            yield Unchecked("function", name, reason, advice, kernel.input, place)
