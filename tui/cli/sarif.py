"""Findings and regressions as SARIF 2.1.0, which code hosts show on the lines of a change."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tui import __version__
from tui.engine.analysis import descriptions
from tui.engine.base.files import real_path
from tui.engine.comparison.changes import Comparison
from tui.engine.model import Analysis, Finding, Kernel, Location, Unchecked

_BASELINE_STATES = {"added": "new", "kept": "unchanged"}
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
Result = dict[str, Any]


def _physical(file: Path | str, place: Location | None) -> dict[str, Any]:
    """Hosts match a path only if it is relative to the checkout."""
    path = real_path(file)
    is_inside = path.is_relative_to(Path.cwd())
    uri = quote(os.fsencode(path.relative_to(Path.cwd()))) if is_inside else path.as_uri()
    region = {"region": {"startLine": place.line}} if place and place.line > 0 else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}


def _location(kernel: Kernel, place: Location | None) -> dict[str, Any]:
    source = kernel.code.source(place.file) if place else None
    return {
        **_physical((source and source.path) or (place.file if place else kernel.input), place),
        "logicalLocations": [
            {"name": kernel.name, "decoratedName": kernel.symbol, "kind": "function"}
        ],
    }


def _message(*sentences: str) -> dict[str, str]:
    """Brackets would make a link, and braces a placeholder."""
    escapes = {ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"}
    return {"text": " ".join(filter(None, sentences)).translate(escapes)}


def _of_finding(kernel: Kernel, finding: Finding, change: str = "") -> Result:
    return {
        "ruleId": finding.rule
        if finding.origin == "gpulens"
        else f"{finding.origin}/{finding.rule}",
        "level": "warning" if finding.severity == "warning" else "note",
        "message": _message(
            f"{kernel.label}: {finding.message.rstrip('.')}.", change, finding.cause, finding.advice
        ),
        "locations": [_location(kernel, finding.location)],
        "properties": {"arch": kernel.arch, "offsets": finding.offsets, "samples": finding.samples},
    }


def _notification(unchecked: Unchecked) -> dict[str, Any]:
    place = unchecked.location
    return {
        "descriptor": {"id": f"unchecked-{unchecked.kind}"},
        "level": "error",
        "message": _message(*descriptions.unchecked_lines([unchecked])),
        "locations": [_physical(place.file if place else unchecked.input, place)],
    }


def _print(results: Sequence[Result], unchecked: Sequence[Unchecked], is_complete: bool) -> None:
    rules = [{"id": each} for each in sorted({result["ruleId"] for result in results})]
    driver = {"name": "gpulens", "version": __version__, "rules": rules}
    # A host takes a finding that a successful run lacks to be fixed.
    invocation = {
        "executionSuccessful": is_complete and not unchecked,
        "toolExecutionNotifications": [*map(_notification, unchecked)],
    }
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    print(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1))


def print_analyses(analyses: Sequence[Analysis], unchecked: Sequence[Unchecked]) -> None:
    results = [_of_finding(each.kernel, finding) for each in analyses for finding in each.findings]
    _print(results, unchecked, is_complete=True)


def print_comparisons(
    comparisons: Sequence[Comparison], unchecked: Sequence[Unchecked], is_complete: bool = True
) -> None:
    _print([result for e in comparisons for result in _of_comparison(e)], unchecked, is_complete)


def _of_comparison(comparison: Comparison) -> Iterator[Result]:
    """Fixed findings are left out, as hosts would show them as open."""
    if comparison.new is None:
        return
    kernel, listing = comparison.new.kernel, comparison.new.analysis.listing
    for state, finding, trend in comparison.findings_by_state:
        result = _of_finding(kernel, finding, f"It is {state}: {trend.change}." if trend else "")
        if trend in comparison.worse_findings:
            result["level"] = "error"
        if state != "fixed":
            yield {**result, "baselineState": _BASELINE_STATES.get(state, "updated")}
    head = listing.first_locations[-1] if listing and listing.first_locations else None
    for change in comparison.worse_figures:
        message, locations = _message(f"{kernel.label}: {change}."), [_location(kernel, head)]
        yield {
            "ruleId": "regression",
            "level": "error",
            "message": message,
            "locations": locations,
            "baselineState": "new",
        }
