"""The JSON of `gpulens counters`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, cast

import numpy as np

from tui.engine.counters.figures import Figure, Table, finite
from tui.engine.counters.memory_graph import Node, memory_graph
from tui.engine.model.launches import Launches
from tui.views.counter_panels import Measured

if TYPE_CHECKING:
    from tui.views.amd_panels import MeasuredWorkload

USUAL_TOP = 10
_OF_A_CHANNEL = ("value", "min", "max", "spread")


def document(kernels: Sequence[Measured], whole: Measured, raw: Table) -> dict[str, object]:
    launches, tables, extras = whole.launches, None, {}
    if launches and launches.workload:
        workload = cast("MeasuredWorkload", whole)
        tables, extras = (
            [*map(workload.table, launches.workload.catalogue.sections)],
            _amd(workload),
        )
    return {
        "dispatches": len(launches or ()),
        "normalization": whole.method.normalization,
        "aggregate": whole.method.aggregate,
        "kernels": [*map(_kernel, kernels)],
        "longest": _longest(launches, whole.top or USUAL_TOP) if launches else [],
        "tables": [
            {**table._asdict(), "rows": [*map(_figure, table.rows)]}
            for table in (*(whole.tables if tables is None else tables), raw)
        ],
        **extras,
    }


def _figure(figure: Figure) -> dict[str, object]:
    channels = [
        {"channel": int(each.name), **{key: whole[key] for key in _OF_A_CHANNEL}}
        for each in figure.channels
        for whole in [_figure(each)]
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
    launches, verdict = measured.launches, measured.verdict
    graph = memory_graph(measured.sheet) if measured.sheet else None
    return {
        "name": measured.kernel.name,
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
        "stalls": measured.stalls,
        "memory": [*map(_node, (*graph.spaces, graph.shared, *graph.levels))] if graph else [],
        "rules": [each._asdict() for each in (launches.rules if launches else ())],
    }


def _amd(whole: "MeasuredWorkload") -> dict[str, object]:
    roofline, system = whole.roofline, whole.own.workload.system
    ceilings = roofline.ceilings(roofline.precisions or ["fp32"]).ceilings
    return {
        "sysinfo": {name: each.number or each.text or None for name, each in system.items()},
        "doubts": [each.message for each in whole.trusted.doubts],
        "roofline": {
            "ceilings": [
                {key: asdict(each)[key] for key in ("kind", "name", "value", "method")}
                for each in ceilings
            ],
            "points": roofline.records(whole.top or USUAL_TOP),
        },
    }
