"""Kernels, builds and changes in a line of words, the same on screen and in print."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tui.engine.base.units import figure, spelled_time
from tui.engine.base.words import counted, listed, or_dash, shortened
from tui.engine.gpu.amd_words import in_amds_words
from tui.engine.model import (
    AccessSite,
    Analysis,
    Build,
    Executed,
    Finding,
    Kernel,
    Location,
    Resources,
    Unchecked,
)

NO_LINES = "has no line information. Build it with -lineinfo, or clang's -g, to see source."
_MOST_NAMED = 12  # in a line of text, where JSON has them all
_MOST_FLAG_LINES = 3
_MOST_REASONS = 3
_UNCHECKED_NOUNS = {"code": "code of", "check": "parts of"}
ORIGINS = {
    "gpulens": "gpulens",
    "gpuscout": "GPUscout",
    "ncu": "Nsight Compute",
    "plugin": "a plugin",
    "sanitizer": "compute-sanitizer",
}
UNITS = {
    "fma": "FMA",
    "fp64": "FP64",
    **{unit: unit for unit in ("tensor", "integer", "global", "shared", "local", "texture")},
    **{unit: unit for unit in ("special", "convert", "sync", "control", "other")},
}


def resource_facts(kernel: Kernel, analysis: Analysis | None) -> list[str]:
    resources = analysis.resources if analysis else kernel.resources
    names = resources.names
    facts = [f"{or_dash(resources.registers)} {names.registers}"]
    if resources.agprs:
        facts.append(counted(resources.agprs, "AGPR"))
    if shared := kernel.compiled_shared_bytes:
        facts.append(f"{shared:,} B {names.shared}")
    if resources.spill_store_bytes:
        facts.append(f"{resources.spill_store_bytes:,} B spilled")
    elif resources.stack_bytes:
        facts.append(f"{resources.stack_bytes:,} B {names.stack}")
    if analysis and analysis.instruction_count:
        facts.append(counted(analysis.instruction_count, "instruction"))
    if kernel.sample_count is not None:
        facts.append(counted(kernel.sample_count, "sample"))
    if kernel.time_ns is not None:
        facts.append(spelled_time(kernel.time_ns / 1e9))
    return facts


def unknown_count(analysis: Analysis) -> str:
    """Say "3 of 14 accesses unknown", counting the kinds that are never predicted."""
    unlisted = sum((analysis.unlisted_accesses or {}).values())
    if analysis.unknown_accesses is None or not (total := len(analysis.accesses) + unlisted):
        return ""
    noun = "access" if total == 1 else "accesses"
    return f"{analysis.unknown_accesses + unlisted:,} of {total:,} {noun} unknown"


def unknown_reasons(analysis: Analysis) -> str:
    """Say why they are unknown, the commonest reason first. Empty if none is."""
    reasons = Counter(site.why_unknown for site in analysis.accesses if site.predicted is None)
    for kind, count in (analysis.unlisted_accesses or {}).items():
        reasons[f"{kind} accesses are not predicted"] = count
    shown = reasons.most_common(_MOST_REASONS)
    parts = [f"{reason} ({count:,})" for reason, count in shown]
    if others := reasons.total() - sum(count for _, count in shown):
        parts.append(f"other reasons ({others:,})")
    return "; ".join(parts)


def unknown_accesses(analysis: Analysis) -> str:
    return ": ".join(filter(None, (unknown_count(analysis), unknown_reasons(analysis))))


def why_no_code(kernel: Kernel) -> str:
    if kernel.is_of_workload:
        return "An AMD workload holds counters and no code. O opens its source or binary beside it."
    if kernel.launches and kernel.launches.profile.trace:
        return "A trace has no machine code. O opens its source or binary beside it."
    return "This profile has no machine code. O opens its source page, source or binary beside it."


def build_lines(build: Build) -> Iterator[str]:
    virtual = f" from {build.virtual_arch}" if build.virtual_arch else ""
    yield f"{build.compiler} for {build.arch}{virtual} ({build.arch_origin})"
    for flag in build.flags:
        if not flag.ignored_because:
            yield f"used {flag.text} ({flag.origin})"
    for flag in build.flags:
        if flag.ignored_because:
            yield f"ignored {flag.why_ignored}"


def folded_build_lines(build: Build, unfolding: str) -> list[str]:
    """Count the flags in one line, but for those whose being ignored may change the code."""
    folded = [flag for flag in build.flags if not flag.may_change_code]
    if len(folded) <= _MOST_FLAG_LINES:
        return list(build_lines(build))
    kept = tuple(flag for flag in build.flags if flag.may_change_code)
    head, *ignored = build_lines(replace(build, flags=kept))
    used = [flag.origin for flag in folded if not flag.ignored_because]
    parts = (
        [f"used {counted(len(used), 'flag')} ({', '.join(dict.fromkeys(used))})"] if used else []
    )
    if harmless := len(folded) - len(used):
        parts.append(f"ignored {harmless} with no effect on device code")
    return [head, "; ".join([*parts, unfolding]), *ignored]


def unchecked_groups(unchecked: Sequence[Unchecked]) -> Iterator[tuple[str, str]]:
    """Yield what is unchecked, and why with advice. Items that share both are grouped."""
    groups: dict[tuple[str, str, str], list[Unchecked]] = {}
    for each in unchecked:
        groups.setdefault((each.kind, each.reason, each.advice), []).append(each)
    for (kind, reason, advice), group in groups.items():
        # An input is named once, if they all share it and have no lines to tell them by.
        places = {
            None if each.location or each.name == each.input else each.input for each in group
        }
        shared = places.pop() if len(places) == 1 else None
        names = [*dict.fromkeys(_unchecked_name(each, shared) for each in group)]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1:,} more"]
        noun = _UNCHECKED_NOUNS.get(kind) or (f"{kind}s" if names[1:] else kind)
        where = f" ({shared})" if shared else ""
        yield f"{noun} {listed(names)}{where}", f"{reason.rstrip('.')}. {advice}".strip()


def _unchecked_name(unchecked: Unchecked, shared_input: str | None) -> str:
    from tui.engine.cpp.labels import label_of  # its patterns would hold up the first frame

    if unchecked.name == unchecked.input:
        return unchecked.name
    is_kernel = unchecked.kind in ("kernel", "code", "check", "case")
    name = shortened(label_of(unchecked.name) if is_kernel else unchecked.name, 80)
    return name if shared_input else f"{name} ({unchecked.location or unchecked.input})"


def unchecked_lines(unchecked: Sequence[Unchecked]) -> list[str]:
    return [f"Unchecked {what}: {why}" for what, why in unchecked_groups(unchecked)]


def share_of(finding: Finding, kernel: Kernel) -> str:
    """Spell the finding's share of the kernel's samples. Empty when there are none."""
    total = kernel.sample_count
    return f"{finding.samples / total:.0%}" if total and finding.samples is not None else ""


def instruction_mix(mix: Mapping[str, int]) -> str:
    return ", ".join(f"{mix[unit]:,} {name}" for unit, name in UNITS.items() if mix.get(unit))


def stall_reasons(reasons: Mapping[str, int]) -> str:
    total = sum(reasons.values())
    ranked = sorted(reasons.items(), key=lambda item: -item[1])
    return ", ".join(
        f"{n / total:.0%} {name.replace('_', ' ')}" for name, n in ranked if n > total / 200
    )


def executions(executed: Executed, is_one_instruction: bool) -> str:
    parts = [counted(executed.warps, "warp instruction") + " executed"]
    if executed.threads and executed.warps:
        parts[0] += f", {executed.threads / executed.warps:.3g} active threads per warp"
    requests = executed.warps if is_one_instruction and executed.warps else 1
    for space, (measured, ideal) in executed.traffic.items():
        text = f"{figure(measured / requests)} {_cost_unit(space, measured / requests)}"
        if is_one_instruction:
            text += " per request"
        parts.append(f"{text} (ideal: {figure(ideal / requests)})" if ideal else text)
    return "; ".join(parts)


def _cost_unit(space: str, count: float) -> str:
    noun = "wavefront" if space == "shared" else "sector"
    return noun if count == 1 else f"{noun}s"


def prediction(access: AccessSite) -> str:
    if access.predicted is None:
        return f"No prediction for this {access.space} access: {access.why_unknown}."
    cost = f"{access.predicted:.3g} {_cost_unit(access.space, access.predicted)} per request"
    measured = f", measured: {access.measured:.3g}" if access.measured else ""
    text = f"Predicted {cost} (ideal: {access.ideal:.3g}{measured}), for {access.assumes}."
    return in_amds_words(text) if access.is_amd else text


def changes(old: Analysis, new: Analysis) -> list[str]:
    """List changes such as `regs 64 -> 40`. A finding's line is left out, as edits move it."""
    found = list(resource_changes(*map(_compiled_resources, (old, new))))
    if old.instruction_count != new.instruction_count:
        found.append(f"instructions {old.instruction_count:,} -> {new.instruction_count:,}")
    for rule in sorted({finding.rule for side in (old, new) for finding in side.findings}):
        before, after = _messages_of(rule, old), _messages_of(rule, new)
        if before == after or (rule == "register-spill" and _tells_spills(old, new)):
            continue
        if len(before) == len(after):
            found.append(f"{rule} changed")
        elif before and after:
            found.append(f"{rule} {len(before)} -> {len(after)}")
        else:
            found.append(f"new {rule}" if after else f"{rule} gone")
    return found


def _messages_of(rule: str, analysis: Analysis) -> list[str]:
    own = (finding for finding in analysis.findings if finding.origin == "gpulens")
    return sorted(finding.message for finding in own if finding.rule == rule)


def _compiled_resources(analysis: Analysis) -> Resources:
    return replace(analysis.resources, shared_bytes=analysis.kernel.compiled_shared_bytes)


def _tells_spills(*analyses: Analysis) -> bool:
    return all(each.resources.spill_store_bytes is not None for each in analyses)


def resource_changes(old: Resources, new: Resources) -> Iterator[str]:
    if old.registers != new.registers:
        yield f"{new.names.registers} {or_dash(old.registers)} -> {or_dash(new.registers)}"
    if (old.agprs or 0) != (new.agprs or 0):
        yield f"AGPRs {or_dash(old.agprs)} -> {or_dash(new.agprs)}"
    before, after = old.spill_store_bytes, new.spill_store_bytes
    if before != after and before is not None and after is not None:
        if before and after:
            yield f"spill {before:,} -> {after:,} B"
        else:
            yield f"new spill of {after:,} B" if after else "spill gone"
    if old.shared_bytes != new.shared_bytes:
        yield f"{new.names.shared} {or_dash(old.shared_bytes)} -> {or_dash(new.shared_bytes)} B"


def folded_calls(chain: Sequence[Location]) -> list[str]:
    """Name the calls that code is inlined through. Of a long chain, only the ends."""
    calls = [f"inlined at {place}" for place in chain]
    return calls if len(calls) < 4 else [calls[0], f"{len(calls) - 2} more calls", calls[-1]]
