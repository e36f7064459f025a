"""Findings and regressions as SARIF 2.1.0, which code hosts show on the lines of a change."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tui import __version__
from tui.cli.line_hashes import line_hashes
from tui.engine.analysis import descriptions
from tui.engine.base.files import real_path
from tui.engine.comparison.changes import Comparison
from tui.engine.model import Analysis, Finding, Kernel, Location, Unchecked
from tui.engine.model.code import Source
from tui.engine.rules import all_rules

_BASELINE_STATES = {"added": "new", "kept": "unchanged"}
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_OTHER_ORIGINS = {"ncu": "Nsight Compute", "gpuscout": "GPUscout"}
_REGRESSION = "A kernel that has become slower, or takes more of an SM, than its baseline."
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


@lru_cache(maxsize=64)
def _hashes(source: Source) -> list[str]:
    with suppress(OSError):  # the file itself, as its last line end and a BOM count too
        if source.path:
            return line_hashes(source.path.read_bytes().decode(errors="replace"))
    return line_hashes("\n".join(source.lines))


def _placed(kernel: Kernel, place: Location | None, rule: str) -> Result:
    """Give a result's rule, its place, and fingerprints that hold when its line moves."""
    source = kernel.code.source(place.file) if place else None
    hashes = _hashes(source)[place.line - 1 : place.line] if source and place else []
    of_kernel = _digest(rule, kernel.signature, kernel.arch)
    of_line = hashes[0] if hashes else _digest(of_kernel, place and place.line)
    return {
        "ruleId": rule,
        "locations": [_location(kernel, place)],
        "partialFingerprints": {"primaryLocationLineHash": of_line, "gpulensKernel/v1": of_kernel},
    }


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def summaries() -> dict[str, str]:
    """Say in a sentence what each rule finds: the first line of its module's docstring."""
    modules = {rule.name: import_module(rule.check.__module__) for rule in all_rules()}
    return {name: (module.__doc__ or name).partition("\n")[0] for name, module in modules.items()}


def _descriptor(rule: str) -> dict[str, Any]:
    """GitHub refuses a rule without two descriptions and a help text."""
    origin, _, name = rule.rpartition("/")
    reporter = _OTHER_ORIGINS.get(origin, "a plugin" if origin else "gpulens")
    known = {**summaries(), "regression": _REGRESSION} if not origin else {}
    summary = known.get(name, f"{name}, as reported by {reporter}.")
    steps = "Each result gives the cause and what to try. `gpulens FILE` shows it beside the SASS."
    if not origin and name in summaries():
        steps += f" To silence one, write `// gpulens: ignore {name}` on its line."
    return {
        "id": rule,
        "shortDescription": _message(summary),
        "fullDescription": _message(summary, f"Found in a GPU kernel by {reporter}."),
        "help": _message(summary, steps),
    }


def _message(*sentences: str) -> dict[str, str]:
    """Brackets would make a link, and braces a placeholder."""
    escapes = {ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"}
    return {"text": " ".join(filter(None, sentences)).translate(escapes)}


def _of_finding(kernel: Kernel, finding: Finding, change: str = "") -> Result:
    rule = finding.rule if finding.origin == "gpulens" else f"{finding.origin}/{finding.rule}"
    return {
        **_placed(kernel, finding.location, rule),
        "level": "warning" if finding.severity == "warning" else "note",
        "message": _message(
            f"{kernel.label}: {finding.message.rstrip('.')}.", change, finding.cause, finding.advice
        ),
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
    rules = [*map(_descriptor, sorted({result["ruleId"] for result in results}))]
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
        yield {
            **_placed(kernel, head, "regression"),
            "level": "error",
            "message": _message(f"{kernel.label}: {change}."),
            "baselineState": "new",
        }
