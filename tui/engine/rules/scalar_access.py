"""Narrow loads or stores of adjacent addresses, which one wide access could replace."""

from collections.abc import Iterator

from tui.engine.base.words import listed
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject, grouped
from tui.engine.rules.vector_runs import TYPES, Run, vector_runs


def check(subject: Subject) -> Iterator[Observation]:
    for verb, runs in grouped(vector_runs(subject), lambda run: run.places[0].access.verb).items():
        for group in subject.by_line(runs, lambda run: run.lead.index):
            places = [place for run in group for place in run.places]
            widest = max(group, key=lambda run: run.width)
            count, size = len(widest.places), widest.places[0].access.size
            name = subject.buffers.names(places, "the pointer")
            yield Observation(
                [group[0].lead.index, *(place.index for place in places)],
                f"{count} adjacent {size}-byte {verb}s "
                f"could be one vectorized {widest.width}-byte {verb}",
                f"Each thread {verb}s {widest.width} consecutive bytes with {count} instructions. "
                "Each is a separate request that touches the same sectors again. "
                "The compiler does not vectorize them, as it cannot prove the alignment.",
                _advice(subject, widest, name),
            )


def _advice(subject: Subject, run: Run, name: str) -> str:
    labels = sorted({subject.buffers.scalar_label(value) or "the stride" for value in run.assumed})
    multiple = f", and {listed(labels)} a multiple of {len(run.places)}" if labels else ""
    return (
        f"Use a vector type ({TYPES[run.width]}). "
        f"That needs {name} aligned to {run.width} bytes, as cudaMalloc returns it{multiple}."
    )


RULE = Rule("scalar-access", check, cure=Cure.VECTOR_ACCESSES)
