"""The JSON of `gpulens counters`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from tui.engine.counters.figures import Figure, Table, finite
from tui.engine.counters.memory_graph import Node
from tui.engine.model.launches import Launches
from tui.views.counter_panels import Measured

USUAL_TOP = 10
_OF_A_CHANNEL = ("value", "min", "max", "spread")


def document(kernels: Sequence[Measured], whole: Measured, raw: Table) -> dict[str, object]:
    launches = whole.launches
    return {
        "dispatches": len(launches or ()),
        "normalization": whole.method.normalization,
        "aggregate": whole.method.aggregate,
        "kernels": [*map(_kernel, kernels)],
        "longest": _longest(launches, whole.top or USUAL_TOP) if launches else [],
        "tables": [
            {**table._asdict(), "rows": [*map(_figure, table.rows)]}
            for table in (*whole.tables, raw)
        ],
        **_workload_keys(whole),
    }


def _figure(figure: Figure) -> dict[str, object]:
    channels = [
        {"channel": number, **{key: whole[key] for key in _OF_A_CHANNEL}}
        for number, whole in enumerate(map(_figure, figure.channels))
    ]
    spread = figure.spread and figure.spread._asdict()
    return {**figure._asdict(), "spread": spread, "channels": channels}


def _longest(launches: Launches, count: int) -> list[dict[str, object]]:
    rows = np.argsort(-np.nan_to_num(launches.durations), kind="stable")[:count]
    return [
        {"id": each.id, "gpu": each.gpu, "symbol": each.name, "ns": finite(launches.durations[row])}
        for row in rows
        for each in [launches.dispatches[row]]
    ]


def _node(node: Node) -> dict[str, object]:
    flows = {"loads": node.loads, "stores": node.stores}
    return {
        "name": node.name,
        "hit": node.hit,
        **{way: flow and flow._asdict() for way, flow in flows.items()},
    }


def _kernel(measured: Measured) -> dict[str, object]:
    launches, verdict, graph = measured.launches, measured.verdict, measured.graph
    return {
        "name": measured.kernel.public_name,
        "short_name": measured.kernel.label,
        "symbol": measured.kernel.symbol,
        "input": measured.kernel.input,
        "count": len(launches or ()),
        "total_ns": launches.total_ns if launches else None,
        "mean_ns": launches.mean_ns if launches else None,
        "median_ns": launches.median_ns if launches else None,
        "device": launches.device if launches else None,
        "samples": measured.kernel.sample_count,
        "bound": verdict.bound if verdict else None,
        "evidence": verdict.evidence if verdict else None,
        "advice": (verdict.advice or None) if verdict else None,
        "stalls": measured.stalls,
        "memory": [*map(_node, (*graph.spaces, graph.shared, *graph.levels))] if graph else [],
        "rules": [each._asdict() for each in (launches.rules if launches else ())],
    }


def _workload_keys(whole: Measured) -> dict[str, object]:
    workload, roofline = whole.launches.workload if whole.launches else None, whole.roofline
    if not (workload and roofline and whole.sheet):
        return {}
    ceilings = roofline.ceilings(roofline.precisions or ["fp32"]).ceilings
    return {
        "sysinfo": {
            name: fact.number or fact.text or None for name, fact in workload.system.items()
        },
        "doubts": [doubt.message for doubt in whole.sheet.doubts],
        "roofline": {
            "ceilings": [
                {key: asdict(ceiling)[key] for key in ("kind", "name", "value", "method")}
                for ceiling in ceilings
            ],
            "points": roofline.records(whole.top or USUAL_TOP),
        },
    }
