"""How every command tells what it left unchecked, and ends as a gate."""

from collections.abc import Sequence

from tui.cli.output import note
from tui.engine.analysis import descriptions
from tui.engine.analysis.coverage import gate_status
from tui.engine.model import Unchecked


def unchecked_json(unchecked: Sequence[Unchecked]) -> list[dict[str, object]]:
    return [
        {
            "kind": each.kind,
            "name": each.name,
            "input": each.input,
            "file": each.location.file if each.location else None,
            "line": each.location.line if each.location else None,
            "reason": each.reason,
            "advice": each.advice,
        }
        for each in unchecked
    ]


def note_unchecked(unchecked: Sequence[Unchecked]) -> None:
    for line in descriptions.unchecked_lines(unchecked):
        note(line)


def end_gate(has_fault: bool, unchecked: Sequence[Unchecked]) -> int:
    note_unchecked(unchecked)
    return gate_status(has_fault, unchecked)
