"""Roofline results in words and tables, for the tab and the command alike."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from tui.engine.base.text_table import text_table
from tui.engine.base.units import figure, percent, rate, spelled_bytes
from tui.engine.base.words import counted, listed
from tui.engine.model.roofline import CONTENDED, Case, Ceiling, Mix, Roofline
from tui.engine.roofline import cluster
from tui.engine.roofline.gables import Model, model_of
from tui.engine.roofline.placement import Placed, Roof, usual_roof

_ORIGINS = {"measured": "measured", "datasheet": "datasheet", "file": "from a file"}
_MOST_NODES_NAMED = 12


def about_case(case: Case) -> str:
    if case.pattern == "peak":
        return f"{case.precision} peak"
    work = f" with {case.operations} {case.precision} ops" if case.operations > 1 else ""
    level = f" ({case.level})" if case.level else ""
    return f"{case.pattern} of {spelled_bytes(case.working_set)}{level}{work}"


def moment(result: Roofline, form: str = "%Y-%m-%d %H:%M") -> str:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(result.time or "").astimezone().strftime(form)
    return ""


def is_today(result: Roofline) -> bool:
    return moment(result, "%F") == datetime.now().strftime("%F")


def origin(result: Roofline) -> str:
    return "measured with NumPy" if result.loop == "numpy" else _ORIGINS[result.source]


def title(result: Roofline) -> str:
    return f"{result.device}, {origin(result)}"


def heading(result: Roofline) -> str:
    place = cluster.node_of(result) if result.source == "measured" else None
    loop = None if result.loop == "numpy" else result.loop
    return " · ".join(filter(None, [title(result), place, moment(result), loop]))


def cautions(result: Roofline, is_running: bool = False) -> Iterator[str]:
    yield from result.failures
    if not (result.is_complete or is_running):
        yield "The measurement was stopped early, so roofs may be missing or low."
    for flag in result.flags:
        names = listed(
            dict.fromkeys(ceiling.name for ceiling in result.ceilings if flag in ceiling.flags)
        )
        if flag == CONTENDED:
            yield f"Contended: other programs were using the device, so {names} may be low."
        else:
            yield f"The clock was {flag} for {names}."
    if result.loop == "numpy":
        yield "These are the rates of NumPy's ufuncs, far below the hardware's own roofs."
    yield from result.notes


def _spread(spread: float | None) -> str:
    return "" if spread is None else f"{spread:.1%}"


def roof_name(ceiling: Ceiling) -> str:
    return f"{ceiling.device} {ceiling.name}" if ceiling.device else ceiling.name


def ceiling_table(result: Roofline) -> list[str]:
    names = ("Roof", "Rate", "", "Spread", "Threads", "Ridge point", "Working set", "Method")
    rows = []
    for ceiling in result.ceilings:
        roof = usual_roof(result.of_team(ceiling))
        pair = roof._replace(**{ceiling.kind: ceiling}) if roof else None
        clock = f"{ceiling.clock_mhz} MHz" if ceiling.clock_mhz else ""
        rows.append(
            (
                f"{roof_name(ceiling)} {ceiling.pattern or ''}".strip(),
                figure(ceiling.value),
                ceiling.unit,
                _spread(ceiling.spread),
                f"{f'{ceiling.blocks}x' if ceiling.blocks else ''}{ceiling.threads or ''}",
                figure(pair.ridge) if pair else "",
                spelled_bytes(ceiling.working_set) if ceiling.working_set else "",
                ", ".join(filter(None, [*ceiling.flags, ceiling.method, clock])),
            )
        )
    return text_table(rows, names, left=(0, 2, 7))


def unit_of_work(*precisions: str) -> str:
    return "OP" if all("int" in each for each in precisions) else "FLOP"


def about_roof(roof: Roof) -> str:
    work = unit_of_work(roof.compute.name)
    top = f"{roof.compute.name} {rate(roof.compute.value, f'G{work}/s')}"
    slope = f"{roof.memory.name} {rate(roof.memory.value, roof.memory.unit)}"
    ridge = f"the ridge point, {figure(roof.ridge)} {work}/B"
    return f"{top} and {slope}: a kernel is memory-bound below {ridge}."


def about_ridges(result: Roofline) -> str:
    roof = usual_roof(result)
    against = f"{roof.memory.name} or {roof.compute.name}" if roof else "another"
    return f"A ridge point is the arithmetic intensity, in FLOP/B, at which a roof meets {against}."


def verdict(placed: Placed, roof: Roof, is_profiled: bool = False) -> str:
    """Compare a kernel with its roof. A profiled one's counters decide what it is bound by."""
    binding, most = roof.binding(placed.intensity), roof.at(placed.intensity)
    work = unit_of_work(placed.precision or "")
    where = f"{rate(placed.gflops, f'G{work}/s')} at {figure(placed.intensity)} {work}/B"
    named, share = f"the {binding.name} roof ({rate(most, f'G{work}/s')})", placed.gflops / most
    if share > 1.02:
        doubt = "a cache serves it" if binding is roof.memory else "it uses another precision"
        return f"{where} is {figure(share)}x above {named}: {doubt}, or a count is wrong."
    side = f"That is a {binding.kind} roof" if is_profiled else f"It is {binding.kind}-bound"
    return (
        f"{where} is {figure(100 * share)}% of {named}, {figure(1 / share)}x below it. "
        f"{side}; the ridge point is at {figure(roof.ridge)} {work}/B."
    )


def bottleneck(model: Model) -> str:
    return "balanced" if model.is_balanced else listed(bound.cause for bound in model.bottlenecks)


def model_verdict(model: Model) -> str:
    best, cause = model.best(), bottleneck(model)
    limit = cause if model.is_balanced else f"limited by {cause}"
    shares = ", ".join(
        f"{processor.name} {share:.3g}"
        for processor, share in zip(best.processors, best.shares, strict=True)
    )
    split = f"f = {best.shares[1]:.3g}" if len(best.shares) == 2 else shares
    return (
        f"The model gives {rate(model.gflops, 'GFLOP/s')}, {limit}. "
        f"Its best is {rate(best.gflops, 'GFLOP/s')}, at {split}."
    )


def mix_table(mix: Mix) -> list[str]:
    names = ("f", "GFLOP/s", "Spread", "Model", "Share", "Limit in the model")
    rows = []
    for split in mix.splits:
        model = model_of(mix, split.offload)
        measured = (f"{split.offload:.3g}", figure(split.gflops), _spread(split.spread))
        share = percent(split.gflops / model.gflops)
        rows.append((*measured, figure(model.gflops), share, bottleneck(model)))
    return text_table(rows, names, left=(0, 5))


def mix_verdict(mix: Mix) -> str:
    best = model_of(mix, 0).best()
    modelled = f"The model's best is {rate(best.gflops, 'GFLOP/s')}, at f = {best.shares[1]:.3g}."
    if len(mix.splits) < 2:
        return modelled
    fastest = max(mix.splits, key=lambda split: split.gflops)
    measured = f"{rate(fastest.gflops, 'GFLOP/s')}, at f = {fastest.offload:.3g}"
    return f"The best measured is {measured}. {modelled}"


def node_table(spreads: Sequence[cluster.Spread]) -> list[str]:
    names = ("Roof", "Nodes", "Lowest", "Median", "Highest", "", "Spread", "Device")
    rows = []
    for spread in spreads:
        lowest, *_, highest = spread.values.values()
        figures = map(figure, (lowest, spread.median, highest))
        width = _spread((highest - lowest) / spread.median)
        rows.append(
            (spread.name, str(len(spread.values)), *figures, spread.unit, width, spread.device)
        )
    return text_table(rows, names, left=(0, 5, 7))


def node_verdicts(results: Sequence[Roofline]) -> Iterator[str]:
    slow: dict[str, list[tuple[float, str]]] = {}
    for spread in cluster.spreads(results):
        for node, value in spread.slow.items():
            slow.setdefault(node, []).append((value / spread.median, spread.name))
    contended = {cluster.node_of(result) for result in results if CONTENDED in result.flags}
    for node, roofs in sorted(slow.items(), key=lambda item: min(item[1])):
        shares = ", ".join(f"{name} {percent(share)}" for share, name in sorted(roofs))
        mark = " (contended)" if node in contended else ""
        yield f"Slow: {node}{mark}, at {shares} of the median."
    if not slow:
        yield f"No node is below {percent(cluster.SLOW_SHARE)} of the median on any roof."
    if missing := cluster.missing_ranks(results):
        named = ", ".join(map(str, missing[:_MOST_NODES_NAMED])) + (
            "…" if len(missing) > _MOST_NODES_NAMED else ""
        )
        yield f"{counted(len(missing), 'rank')} left no result: {named}."
