"""Findings and regressions as SARIF 2.1.0, which code hosts show on the lines of a change."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tui import __version__
from tui.engine.comparison.changes import Comparison
from tui.engine.model import Analysis, Finding, Kernel, Location

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
Result = dict[str, Any]


def _location(kernel: Kernel, place: Location | None) -> dict[str, Any]:
    """Hosts match a path only if it is relative to the checkout."""
    source = kernel.code.source(place.file) if place else None
    path = Path((source and source.path) or (place.file if place else kernel.input)).resolve()
    is_inside = path.is_relative_to(Path.cwd())
    uri = quote(os.fsencode(path.relative_to(Path.cwd()))) if is_inside else path.as_uri()
    region = {"region": {"startLine": place.line}} if place and place.line > 0 else {}
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, **region},
        "logicalLocations": [
            {"name": kernel.name, "decoratedName": kernel.symbol, "kind": "function"}
        ],
    }


def _message(*sentences: str) -> dict[str, str]:
    """Brackets would make a link, and braces a placeholder."""
    escapes = {ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"}
    return {"text": " ".join(filter(None, sentences)).translate(escapes)}


def _of_finding(kernel: Kernel, finding: Finding) -> Result:
    return {
        "ruleId": finding.rule
        if finding.origin == "gpulens"
        else f"{finding.origin}/{finding.rule}",
        "level": "warning" if finding.severity == "warning" else "note",
        "message": _message(
            f"{kernel.name}: {finding.message.rstrip('.')}.", finding.cause, finding.advice
        ),
        "locations": [_location(kernel, finding.location)],
        "properties": {"arch": kernel.arch, "offsets": finding.offsets, "samples": finding.samples},
    }


def _print(results: Sequence[Result]) -> None:
    rules = [{"id": each} for each in sorted({result["ruleId"] for result in results})]
    driver = {"name": "gpulens", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "results": results}
    print(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1))


def print_analyses(analyses: Sequence[Analysis]) -> None:
    _print([_of_finding(each.kernel, finding) for each in analyses for finding in each.findings])


def print_comparisons(comparisons: Sequence[Comparison]) -> None:
    _print([result for each in comparisons for result in _of_comparison(each)])


def _of_comparison(comparison: Comparison) -> Iterator[Result]:
    """Fixed findings are left out, as hosts would show them as open."""
    if comparison.new is None:
        return
    kernel, listing = comparison.new.kernel, comparison.new.analysis.listing
    for state, findings in zip(("new", "unchanged"), comparison.findings, strict=False):
        yield from ({**_of_finding(kernel, each), "baselineState": state} for each in findings)
    head = listing.first_locations[-1] if listing and listing.first_locations else None
    for text in (each for each in comparison.regressions if not each.startswith("new ")):
        message, locations = _message(f"{kernel.name}: {text}."), [_location(kernel, head)]
        yield {
            "ruleId": "regression",
            "level": "error",
            "message": message,
            "locations": locations,
            "baselineState": "new",
        }
