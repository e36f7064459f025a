"""Two traces compared, for the tab and the command."""

from collections.abc import Iterator, Sequence

from tui.engine.base.units import figure, percent
from tui.engine.comparison.traces import Amount, Difference, TraceComparison
from tui.views.spans import Row, Span, plain, with_code
from tui.views.trace_rows import KINDS, time


def change(old: float, new: float) -> Span:
    sign = "+" if new > old else "-" if new < old else ""
    return f"{sign}{time(abs(new - old))}", "warning" if new > old else "good" if new < old else ""


def conclusion(comparison: TraceComparison) -> list[Span]:
    old, new = (side.time_ns for side in comparison.sides)
    what = "A step" if comparison.is_by_step else "The trace"
    if abs(new - old) <= comparison.tolerance * old:
        verdict = f"the same within {percent(comparison.tolerance)}", ""
    elif new < old:
        verdict = f"{figure(old / max(new, 1))} times as fast", "good"
    else:
        verdict = f"{percent(new / max(old, 1) - 1)} slower", "warning"
    return [(f"{what} took {time(old)}, and now {time(new)}: ", "strong"), verdict]


def _row(old: float | None, new: float | None, counts: str, name: Sequence[Span]) -> Row:
    before, after = ("-" if amount is None else time(amount) for amount in (old, new))
    text, role = change(old or 0, new or 0)
    return Row(
        name, [(f"{before:>8} {after:>8} ", ""), (f"{text:>9}", role), (f" {counts:>13}  ", "")]
    )


def _heading(counts: str, title: str) -> Row:
    return plain(f"{'Old':>8} {'New':>8} {'Change':>9} {counts:>13}  {title}", "dim")


def _count(amount: Amount | None) -> str:
    return figure(amount.count) if amount else "0"


def _difference(found: Difference) -> Row:
    counts = " → ".join(dict.fromkeys([_count(found.old), _count(found.new)]))
    mark = [("regressed ", "error")] if found.is_regression else []
    old, new = (amount.gpu_ns if amount else None for amount in (found.old, found.new))
    return _row(old, new, counts, [*mark, (found.label, "")])


def rows(comparison: TraceComparison, most: int) -> Iterator[Row]:
    old, new = comparison.sides
    yield _heading("", "Per step, the median" if comparison.is_by_step else "In all")
    for name, field, _, _ in KINDS:
        if old.times[field] or new.times[field]:
            yield _row(old.times[field], new.times[field], "", [(name.capitalize(), "")])
    for word, role, findings in zip(
        ("New", "Fixed"), ("warning", "good"), comparison.findings, strict=True
    ):
        for finding in findings:
            yield Row(with_code(finding.message), [(f"{word + ':':<7}", role)])
    for title, found in (("Operators", comparison.operators), ("Kernels", comparison.kernels)):
        changed = [difference for difference in found if difference.status != "unchanged"]
        shown = [d for at, d in enumerate(changed) if at < most or d.is_regression]
        if found:
            yield from (Row(), _heading("Count", title), *map(_difference, shown))
            left = (
                [f"{len(changed) - len(shown):,} smaller changes"]
                if len(changed) > len(shown)
                else []
            )
            yield plain(
                f"  {', '.join([*left, f'{len(found) - len(changed):,} unchanged'])}", "dim"
            )
