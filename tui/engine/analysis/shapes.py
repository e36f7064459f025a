"""How a finding depends on the launch: on what is not known of it, or on one of several shapes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tui.engine.base.words import listed
from tui.engine.model import Dim3, Finding
from tui.engine.model.launch import spelled_shape
from tui.engine.project.settings_file import FILE_NAME
from tui.engine.rules.subject import Need


def conditional(finding: Finding, needs: Sequence[Need]) -> Finding:
    """Turn it into information that first says what would settle it."""
    wanted = listed(dict.fromkeys(need.words for need in needs))
    how = (
        f"Give {wanted} under [kernels] in {FILE_NAME}, or with K in the app."
        if all(need.can_be_given for need in needs)
        else f"Look up {wanted} in the host code, or open a profile that measured this access."
    )
    return replace(
        finding,
        severity="info",
        message=f"Needs {wanted}. {finding.message}",
        advice=f"{how} If the finding stays: {finding.advice}",
        needs=tuple(dict.fromkeys(need.name for need in needs)),
    )


def merged(by_block: Mapping[Dim3, Sequence[Finding]]) -> Iterator[Finding]:
    """Give each finding once, with the blocks that it holds for."""
    groups: list[dict[Dim3, Finding]] = []
    for block, findings in by_block.items():
        for finding in findings:
            fitting = (
                group
                for group in groups
                if block not in group and _is_same(finding, next(iter(group.values())))
            )
            if (group := next(fitting, None)) is None:
                groups.append(group := {})
            group[block] = finding
    for group in groups:
        first = replace(next(iter(group.values())), blocks=tuple(group))
        shapes = listed(map(spelled_shape, sorted(group)))
        if len(group) < len(by_block):
            yield replace(first, message=f"{first.message}, with blocks of {shapes}")
        else:
            yield replace(first, cause=f"{first.cause} It holds for blocks of {shapes}.")


def _is_same(one: Finding, other: Finding) -> bool:
    is_alike = (one.rule, one.severity, one.location) == (
        other.rule,
        other.severity,
        other.location,
    )
    return is_alike and not set(one.offsets).isdisjoint(other.offsets)
