"""A kernel's accesses to memory: each with its prediction and measurement, or only counted."""

from collections import Counter
from collections.abc import Iterator, Mapping

from tui.engine.access_model.predictions import NEVER_RUN, UNREACHED, Key, Prediction
from tui.engine.dataflow.parameters import Declared
from tui.engine.dataflow.program import Program
from tui.engine.interpreter.words import Lanes
from tui.engine.model import AccessSite
from tui.engine.model.operation import Kind, Operation
from tui.engine.rules.subject import Subject

_NOT_PREDICTED = Prediction("gpulens failed on this kernel")
_LANES_TAKEN = {
    Lanes.SURE: "",
    Lanes.ARGUMENTS: "; threads are taken to be in bounds",
    Lanes.DATA: "; data decides which threads run it, and all are counted",
}


def access_sites(
    subject: Subject,
    predictions: Mapping[Key, Prediction] | None,
    parameters: Mapping[Key, Declared],
) -> Iterator[AccessSite]:
    executed = subject.kernel.executed or {}
    missing = _NOT_PREDICTED if predictions is None else UNREACHED
    block = str(subject.block) if predictions else ""
    for index, instruction in enumerate(subject.program.instructions):
        for access in instruction.operation.accesses:
            if (space := access.space) not in ("global", "shared"):
                continue
            counts = executed.get(instruction.offset)
            measured, ideal = counts.per_request(space) if counts else (None, None)
            found = (predictions or {}).get((index, space), missing)
            declared = parameters.get((index, space))
            yield AccessSite(
                instruction.offset,
                space,
                measured,
                ideal or found.ideal,
                found.cost,
                _assumed(found, block),
                found.why_unknown or None,
                access.verb,
                declared.name if declared else None,
                declared.position if declared else None,
                found.lanes.name.lower() if found.lanes else None,
                subject.is_amd,
            )


def _assumed(prediction: Prediction, block: str) -> str | None:
    if prediction is NEVER_RUN:
        return "a predicate that is never true"
    if prediction.cost is None:
        return None
    return block + prediction.condition + _LANES_TAKEN[prediction.lanes]


def parameters_behind(subject: Subject) -> dict[Key, Declared]:
    """Map to a parameter the global accesses that go through just one."""
    buffers, found = subject.buffers, {}
    for place in (place for place in subject.program.accesses if place.access.space == "global"):
        declared = set(map(buffers.declared, buffers.of(place)))
        if len(declared) == 1 and (parameter := declared.pop()):
            found[place.index, "global"] = parameter
    return found


def unlisted_accesses(program: Program) -> dict[str, int] | None:
    """Count by kind those that have no site. None where operands are not read at all."""
    if not (program.isa.decodes_operands and program.instructions):
        return None
    operations = Counter(instruction.operation for instruction in program.instructions)
    kinds = Counter[str]()
    for operation, count in operations.items():
        if kind := _unlisted_kind(operation):
            kinds[kind] += count
    return dict(kinds)


def _unlisted_kind(operation: Operation) -> str | None:
    if operation.accesses:
        return "generic" if operation.accesses[0].space == "generic" else None
    if operation.unit in ("global", "shared", "texture"):
        return "texture" if operation.unit == "texture" else "asynchronous"
    has_address = any(source.kind is Kind.ADDRESS for source in operation.sources)
    return "other" if has_address and operation.unit == "other" else None
