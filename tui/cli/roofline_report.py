"""What `gpulens roofline` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from tui.cli.output import print_json, say
from tui.cli.roofline_options import Request
from tui.engine.base.errors import InputError
from tui.engine.base.text_table import text_table
from tui.engine.base.units import rate
from tui.engine.base.words import counted
from tui.engine.model.roofline import Mix, Roofline
from tui.engine.roofline import cluster, phrases
from tui.engine.roofline.export import ceiling_records
from tui.engine.roofline.gables import Model, model_of
from tui.engine.roofline.placement import Placed, Roof, roof_of

Placement = tuple[Roofline, Placed, Roof]


def report(request: Request, results: Sequence[Roofline], failed: Sequence[str]) -> None:
    placements: list[Placement] = []
    unplaced = []
    for placed in request.points:
        why_not = "There is no roofline to place it under."
        for each in (each for each in results if each.kind != "mixer"):
            try:
                placements.append((each, placed, roof_of(each, placed.precision, placed.level)))
            except InputError as error:
                why_not = str(error)
        if not any(each is placed for _, each, _ in placements):
            unplaced.append(f"{placed.name}: {why_not}")
    if request.is_json:
        print_json(_document(request, results, placements, failed))
    else:
        say("\n".join(_lines(request, results, placements)).strip())
    if unplaced:
        raise InputError(unplaced[0])


def _lines(
    request: Request, results: Sequence[Roofline], placements: Sequence[Placement]
) -> Iterator[str]:
    spreads = cluster.spreads(results)
    summed_up = {each.device for each in spreads if len(each.values) > 2}
    for result in results:
        if result.device not in summed_up:
            yield from ("", phrases.heading(result), *phrases.ceiling_table(result))
            yield from phrases.cautions(result)
        if result.mix:
            yield from ("", *phrases.mix_table(result.mix), phrases.mix_verdict(result.mix))
        for _, placed, roof in (each for each in placements if each[0] is result):
            yield f"{placed.name}: {phrases.verdict(placed, roof)}"
    if spreads:
        yield from ("", counted(len(results), "result"), *phrases.node_table(spreads))
        yield from phrases.node_verdicts(results)
    if request.model:
        bounds = [(each.name, rate(each.gflops, "GFLOP/s")) for each in request.model.bounds]
        yield from (
            "",
            *text_table(bounds, ("Bound", "Rate")),
            phrases.model_verdict(request.model),
        )


def _document(
    request: Request,
    results: Sequence[Roofline],
    placements: Sequence[Placement],
    failed: Sequence[str],
) -> dict[str, object]:
    mix = next((each.mix for each in results if each.mix), None)
    return {
        "ceilings": [record for each in results for record in ceiling_records(each)],
        "results": [
            {
                "device_name": each.device,
                **{
                    key: getattr(each, key)
                    for key in ("source", "host", "rank", "time", "caches", "failures")
                },
                "complete": each.is_complete,
                "notes": [*phrases.cautions(each)],
            }
            for each in results
        ],
        "points": [_placement(*each) for each in placements],
        "mixer": _mix(mix) if mix else None,
        "model": _model(request.model) if request.model else None,
        "nodes": [
            {
                "device_name": e.device,
                "name": e.name,
                "unit": e.unit,
                "median": e.median,
                "values": e.values,
                "slow": [*e.slow],
            }
            for e in cluster.spreads(results)
        ],
        "failed": failed,
    }


def _placement(result: Roofline, placed: Placed, roof: Roof) -> dict[str, object]:
    binding, most = roof.binding(placed.intensity), roof.at(placed.intensity)
    return {
        "name": placed.name,
        "device_name": result.device,
        "intensity": placed.intensity,
        "gflops": placed.gflops,
        "roof": binding.name,
        "bound": binding.kind,
        "attainable": most,
        "share": placed.gflops / most,
        "ridge": roof.ridge,
    }


def _model(model: Model) -> dict[str, object]:
    best = model.best()
    return {
        "gflops": model.gflops,
        "bottleneck": phrases.bottleneck(model),
        "bounds": {each.name: each.gflops for each in model.bounds},
        "best_shares": best.shares,
        "best_gflops": best.gflops,
    }


def _mix(mix: Mix) -> dict[str, object]:
    splits = [{**asdict(each), "model": _model(model_of(mix, each.offload))} for each in mix.splits]
    return {**asdict(mix), "splits": splits}
