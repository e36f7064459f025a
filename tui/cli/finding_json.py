"""A finding in JSON, for every command that prints one."""

from tui.engine.model import Finding


def finding_json(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "origin": finding.origin,
        "file": finding.location.file if finding.location else None,
        "line": finding.location.line if finding.location else None,
        "inlined_at": [location._asdict() for location in finding.inlined_at],
        "offsets": finding.offsets,
        "loop_depth": finding.loop_depth,
        "samples": finding.samples,
        "cost_ns": finding.cost_ns,
        "speedup": finding.speedup,
        "message": finding.message,
        "cause": finding.cause,
        "advice": finding.advice,
        "needs": finding.needs,
        "blocks": finding.blocks,
        "library": finding.library or None,
    }
