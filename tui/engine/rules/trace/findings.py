"""Running a trace's rules, and listing each finding once however many GPUs have it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tui.engine.base.jobs import checkpoint
from tui.engine.base.units import percent
from tui.engine.model import Unchecked
from tui.engine.model.trace import TraceFinding
from tui.engine.rules import trace as package
from tui.engine.rules.trace.subject import Lack, TraceRule
from tui.engine.traces.idle import Gaps

WARNING_SHARE = 0.05  # of the span


@cache
def trace_rules() -> tuple[TraceRule, ...]:
    modules = (
        import_module(f"{package.__name__}.{m.name}") for m in iter_modules(package.__path__)
    )
    return tuple(module.TRACE_RULE for module in modules if hasattr(module, "TRACE_RULE"))


def findings_of(gpus: Sequence[Gaps]) -> list[TraceFinding]:
    """List them, the costliest first. Each has the figures of the GPU where it costs the most."""
    alike = defaultdict(list)
    for rule in trace_rules():
        checkpoint()
        for gpu, finding in rule.find(gpus):
            share = finding.cost_ns / max(gpu.part.split.span_ns, 1)
            found = replace(finding, share=share, gpus=(gpu.part.label,))
            alike[finding.rule, finding.subject].append(found)
    merged = []
    for group in alike.values():
        group.sort(key=lambda finding: -finding.cost_ns)
        labels = tuple(dict.fromkeys(finding.gpus[0] for finding in group))
        is_costly = group[0].share >= WARNING_SHARE
        merged.append(replace(group[0], gpus=labels, severity="warning" if is_costly else "info"))
    return sorted(merged, key=lambda finding: -finding.cost_ns)


def unchecked_rules(gpus: Sequence[Gaps], ignored: Collection[str] = ()) -> list[Unchecked]:
    """List the rules that could not see enough of a trace to rule out a warning."""
    names: defaultdict[Lack, list[str]] = defaultdict(list)
    for rule in trace_rules():
        if rule.lack and rule.name not in ignored:
            names[rule.lack].append(rule.name)
    found = []
    for lack, rules in names.items():
        shares = [lack.time_ns(gpu) / max(gpu.part.split.span_ns, 1) for gpu in gpus]
        if (share := max(shares)) >= WARNING_SHARE:
            reason = f"The trace lacks {lack.what} for {percent(share)} of its time."
            advice = f"{lack.advice} To do without, use --ignore."
            path = str(gpus[shares.index(share)].part.trace.path)
            found += [Unchecked("rule", name, reason, advice, path) for name in rules]
    return found
