"""A trace's figures in JSON."""

from collections.abc import Sequence

from tui.cli.gate import unchecked_json
from tui.engine.analysis.traces import Summary
from tui.engine.model import Unchecked
from tui.engine.model.trace import TraceFinding
from tui.engine.traces.idle import Cause
from tui.engine.traces.links import frame_location
from tui.engine.traces.rankings import Ranked


def trace_finding_json(finding: TraceFinding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "cost_ns": finding.cost_ns,
        "share": finding.share,
        "cause": finding.cause,
        "advice": finding.advice,
        "file": finding.location.file if finding.location else None,
        "line": finding.location.line if finding.location else None,
        "gpus": finding.gpus,
    }


def _ranked(entry: Ranked) -> dict[str, object]:
    return {"name": entry.name, "count": entry.count, "gpu_ns": entry.gpu_ns}


def summary_json(
    summary: Summary, findings: Sequence[TraceFinding], unchecked: Sequence[Unchecked]
) -> dict[str, object]:
    name_of, sheet = summary.recording.input_name, summary.datasheet
    return {
        "label": summary.recording.label or None,
        "gpus": [
            {
                "input": name_of(gaps.part.trace),
                "rank": gaps.part.trace.rank,
                "device": gaps.part.device,
                "name": gaps.part.gpu.name or None,
                **gaps.part.split._asdict(),
                "idle_causes": {cause.name.lower(): gaps.total(cause) for cause in Cause},
            }
            for gaps in summary.gaps
        ],
        "kernels": [
            {
                "name": kernel.name,
                "short_name": summary.labels[kernel.name],
                "count": kernel.count,
                "total_ns": kernel.gpu_ns,
                "longest": {
                    "time_ns": kernel.example_ns,
                    "grid": kernel.example.shape.grid,
                    "block": kernel.example.shape.block,
                },
            }
            for kernel in summary.kernels
        ],
        "operators": [*map(_ranked, summary.operators)],
        "no_operator_ns": summary.no_operator_ns,
        "steps": [
            {"input": name_of(part.trace), "device": part.device, "step": number}
            | step.split._asdict()
            for part in summary.parts
            for number, step in part.steps.items()
        ],
        "step_ns": summary.step_ns and round(summary.step_ns),
        "copies": [_ranked(copy) | {"bytes": copy.bytes or None} for copy in summary.copies],
        "ranges": [*map(_ranked, summary.ranges)],
        "lines": [
            _ranked(line) | place._asdict()
            for line in summary.lines
            if (place := frame_location(line.name))
        ],
        "rates": [
            {
                "name": entry.name,
                "shape": entry.work.shape,
                "precision": entry.work.precision,
                "count": entry.count,
                "gpu_ns": entry.gpu_ns,
                "flops": entry.work.flops,
                "bytes": entry.work.bytes,
                "gflops": entry.gflops,
                "gbytes": entry.gbytes,
                "share_of_roof": entry.share_of_roof(sheet),
            }
            for entry in summary.rated
        ],
        "findings": [*map(trace_finding_json, findings)],
        "notes": summary.notes,
        "unchecked": unchecked_json(unchecked),
    }
