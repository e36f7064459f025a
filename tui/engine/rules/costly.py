"""The accesses that are predicted to cost well over their ideal, as the two rules report them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from tui.engine.access_model.predictions import UNREACHED, Key, Prediction, label_of
from tui.engine.access_model.strides import is_named_a_stride, is_named_a_thickness, may_be_one
from tui.engine.base.words import listed, shortened
from tui.engine.dataflow.conditions import Crowd, crowd_at
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.interpreter.samples import Name
from tui.engine.model import Dim3
from tui.engine.rules import source_text
from tui.engine.rules.captures import elements
from tui.engine.rules.subject import BLOCK_SHAPE, Need, Subject, grouped

_EXCESSES = {
    "global": "derived__memory_l2_theoretical_sectors_global_excessive",
    "shared": "derived__memory_l1_wavefronts_shared_excessive",
}


class CostlyAccess(NamedTuple):
    places: list[MemoryAccess]  # the worst first
    prediction: Prediction
    subscript: source_text.Subscript | None
    name: str  # the subscript or the buffer, or nothing
    cause: str  # how it begins
    needs: tuple[Need, ...] = ()
    basis: str = ""  # the block and the arguments that it is predicted for
    measured: Prediction | None = None  # with a profile's figures

    @property
    def verb(self) -> str:
        return " and ".join(sorted({each.access.verb for each in self.places}))

    def summary(self, unit: str) -> str:
        """Summarise, as in "load of `x[i]`: 32 sectors per request (ideal: 4)"."""
        what = f"{self.verb} of {self.name}" if self.name else self.verb
        known = self.measured or self.prediction
        figures = f"{known.cost:.3g} {unit} per request (ideal: {known.ideal:.3g})"
        return f"{what}: {figures}{known.condition}"


def costly(
    subject: Subject, space: str, is_costly: Callable[[Prediction], bool]
) -> Iterator[CostlyAccess]:
    program, predictions = subject.program, subject.predictions
    keys = {key for key, found in predictions.items() if key[1] == space and is_costly(found)}
    keys = {key for key in keys if not predictions[key].is_forced}
    if keys and _is_measured_ideal(subject, space):
        return
    keys = {key for key in keys if not subject.never_ran([key[0]])}
    measured = {key: found for key in keys if (found := _as_measured(subject, key))}
    keys -= {key for key, found in measured.items() if not is_costly(found)}
    places = [
        place
        for place in (program.accesses if keys else ())
        if (place.index, place.access.space) in keys and not _is_of_few(subject, place)
    ]
    places.sort(key=lambda place: -predictions[place.index, space].excess)
    for line in subject.by_line(places, lambda place: place.index):
        for own in grouped(line, subject.buffers.of if space == "global" else lambda _: 0).values():
            if not _is_left_over(subject, own[0], is_costly):
                found = predictions[own[0].index, space]
                confirmed = measured.get((own[0].index, space))
                access = _described(subject, own, found)._replace(measured=confirmed)
                needs = () if confirmed else tuple(_needs(subject, access, is_costly))
                basis = _basis(subject, found)
                if confirmed:
                    basis += f" as {found.cost:.3g}; the profile measured {confirmed.cost:.3g}"
                yield access._replace(needs=needs, basis=basis)


def _as_measured(subject: Subject, key: Key) -> Prediction | None:
    """Give the prediction a profile's figures, which overrule it."""
    index, space = key
    counts = (subject.kernel.executed or {}).get(subject.program.instructions[index].offset)
    cost, ideal = counts.per_request(space) if counts else (None, None)
    predicted = subject.predictions[key]
    if not cost:
        return None
    return replace(predicted, cost=cost, ideal=ideal or predicted.ideal, conditions=())


def _is_measured_ideal(subject: Subject, space: str) -> bool:
    """Tell whether the launches' totals, which a raw page has, leave no room for any excess."""
    launches = subject.kernel.launches
    return bool(launches and (launches.column(_EXCESSES[space]) == 0).all())


def _needs(
    subject: Subject, access: CostlyAccess, is_costly: Callable[[Prediction], bool]
) -> Iterator[Need]:
    """Yield what was assumed of the launch, and would be different in another likely one."""
    block, places = subject.block, access.places
    keys = [(each.index, each.access.space) for each in places]

    def holds_for(shape: Dim3, wanted: Iterable[Key]) -> bool:
        other = subject.predictions_for(shape)
        return any(key in other and is_costly(other[key]) for key in wanted)

    # A transpose has a costly access whichever way the lanes run.
    is_turned = block.turned and not holds_for(block.turned, subject.predictions)
    if is_turned or not all(holds_for(shape, keys) for shape in block.others):
        yield BLOCK_SHAPE
    prediction = subject.predictions[keys[0]]
    # Arguments are tried one at a time, which misses that a product of several can be 1.
    in_product = prediction.factors if len(prediction.factors) > 1 else ()
    for name in (*prediction.unless_one, *in_product):
        label = _captured_thickness(subject, access, name) or label_of(name, subject.arguments)
        if isinstance(name, tuple) and (
            is_named_a_stride(label)
            if name in in_product
            else may_be_one(subject.program, _clearest(subject, places, name), name, label)
        ):
            key = subject.arguments.name_at(name[1])
            yield Need(key or label, f"the value of {label}", can_be_given=key is not None)


def _captured_thickness(subject: Subject, access: CostlyAccess, name: Name) -> str | None:
    """Find it in the index, since a lambda's captures have no names in its code."""
    index = access.places[0].index
    location, source = subject.location(index), subject.source(index)
    is_unnamed = isinstance(name, tuple) and subject.arguments.name_at(name[1]) is None
    if not (is_unnamed and access.subscript and location and source):
        return None
    defined = source_text.definitions(source, location.line)
    factors = source_text.only_factors(access.subscript, defined)
    return next((f"`{factor}`" for factor in factors if is_named_a_thickness(factor)), None)


def _clearest(subject: Subject, places: list[MemoryAccess], name: tuple[int, int]) -> MemoryAccess:
    """Choose a copy whose address shows the argument. A loop's variable can hide it."""
    program = subject.program
    factor = program.semantics.constant(*name)
    showing = (
        place
        for place in places
        if program.depth_at(place.index)
        and any(factor in term for term in program.polynomials.of(place.address))
    )
    return next(showing, places[0])


def _basis(subject: Subject, prediction: Prediction) -> str:
    arguments = subject.arguments
    offsets = {name[1] for name in prediction.given if isinstance(name, tuple)}
    values = [
        f"`{name}` = {value:,} ({origin})"
        for name, value, origin, slot in arguments.known
        if slot and arguments.offset_of(slot) in offsets
    ]
    return listed([str(subject.block), *values])


def _is_left_over(
    subject: Subject, deepest: MemoryAccess, is_costly: Callable[[Prediction], bool]
) -> bool:
    """Lanes leave an unrolled loop apart, so its remainder can cost what the loop does not."""
    program, space = subject.program, deepest.access.space
    place, depth = subject.frames(deepest.index), program.depth_at(deepest.index)
    kind = space, deepest.access.verb, deepest.access.form
    inside = [
        subject.predictions.get((each.index, space), UNREACHED)
        for each in (subject.accesses_by_frames[place] if place else ())
        if (each.access.space, each.access.verb, each.access.form) == kind
        and program.depth_at(each.index) > depth
        and subject.buffers.of(each) == subject.buffers.of(deepest)
    ]
    return any(each.cost for each in inside) and not any(map(is_costly, inside))


def _is_of_few(subject: Subject, place: MemoryAccess) -> bool:
    """Whether it was only counted for every lane as the few that run it are not known."""
    if crowd_at(subject.program, place.index) in (Crowd.MANY, Crowd.FIRST_FEW):
        return False
    worst = subject.predictions[place.index, place.access.space].worst
    return bool(worst and None not in worst.lanes)


def _described(
    subject: Subject, places: list[MemoryAccess], prediction: Prediction
) -> CostlyAccess:
    location, source = subject.location(places[0].index), subject.source(places[0].index)
    buffer = subject.buffers.names(places, "") if places[0].access.space == "global" else ""
    subscript, cause = None, f"In {buffer}" if buffer else "Here"
    if source and location:
        defined = source_text.definitions(source, location.line)
        choices = _subscripts(subject, places, source_text.shared_arrays_at(source, location.line))
        subscript = source_text.likeliest(choices, defined)
        cause = f"In {source_text.explained(subscript, defined)}" if subscript else cause
    name = f"`{shortened(str(subscript), 40)}`" if subscript else buffer
    return CostlyAccess(places, prediction, subscript, name, cause)


def _subscripts(
    subject: Subject, places: list[MemoryAccess], shared: set[str]
) -> list[source_text.Subscript]:
    """List what the line has that can be this access."""
    place, buffers = places[0], subject.buffers
    choices, arrays = elements(subject.places, place), set(shared)
    if place.access.space == "global":
        choices = [choice for choice in choices if choice.name not in shared]
        members = list(filter(None, map(buffers.member_name, buffers.of(place))))
        # `f.flux.data` is indexed as `flux(j, i)` inside `f`, and as `f.flux(j, i)` outside.
        if named := [c for c in choices for member in members if f".{c.name}." in f".{member}."]:
            return named
        arrays = {parameter.name or "" for parameter in buffers.parameters(places)}
    choices = [choice for choice in choices if not choice.is_call]
    own = [choice for choice in choices if choice.name in arrays]
    if own or subject.is_in_library(place.index):
        return own
    # It may go through a local pointer.
    parameters = {parameter.name for parameter in subject.parameters}
    return [choice for choice in choices if choice.name not in parameters]
