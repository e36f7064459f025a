"""Filtering and ordering lists of kernels and findings."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tui.engine.model import Analysis, Finding, Kernel

# The unnamed order is the one given: the source's for kernels, and the ranking for findings.
KERNEL_ORDERS: dict[str, Callable[[Kernel, Analysis | None], Any]] = {
    "": lambda kernel, found: 0,
    "findings": lambda _, found: (
        (-found.count("warning"), -found.count("info")) if found else (1, 0)
    ),
    "registers": lambda kernel, _: -(kernel.resources.registers or 0),
    "spills": lambda kernel, found: -((found or kernel).resources.spill_store_bytes or 0),
    "shared memory": lambda kernel, _: -(kernel.compiled_shared_bytes or 0),
    "samples": lambda kernel, _: -(kernel.sample_count or 0),
    "time": lambda kernel, found: (
        -(kernel.time_ns or (found and found.estimate and found.estimate.time_ns) or 0)
    ),
    "name": lambda kernel, _: kernel.label.lower(),
}
FINDING_ORDERS: dict[str, Callable[[Finding], Any]] = {
    "": lambda finding: 0,
    "severity": lambda finding: (finding.severity != "warning", finding.origin != "gpulens"),
    "analysis": lambda finding: finding.rule,
    "line": lambda finding: finding.location or ("", 0),
}


def kernel_matches(kernel: Kernel, analysis: Analysis | None, wanted: str) -> bool:
    """A rule must be named in full, or `shared` would list more than the kernels so named."""
    if not wanted:
        return True
    tags = {
        tag
        for each in (analysis.findings if analysis else ())
        for tag in (each.rule, each.severity)
    }
    text = f"{kernel.label} {kernel.name} {Path(kernel.input).name}".lower()
    return all(word in tags or _contains(text, word) for word in wanted.lower().split())


def _contains(text: str, word: str) -> bool:
    return word in text or fnmatchcase(text, f"*{word}*")


def finding_matches(finding: Finding, wanted: str) -> bool:
    text = (
        f"{finding.rule} {finding.severity} {finding.origin} {finding.message} {finding.location}"
    )
    return all(_contains(text.lower(), word) for word in wanted.lower().split())


def likeliest(old: Finding, findings: Sequence[Finding]) -> int:
    """The row that a finding has become after a rebuild or a sort."""

    def distance(row: int) -> tuple[bool, bool, int]:
        new = findings[row]
        lines = abs(new.location.line - old.location.line) if new.location and old.location else 0
        return new != old, (new.rule, new.origin) != (old.rule, old.origin), lines

    return min(range(len(findings)), key=distance, default=0)
