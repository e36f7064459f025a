"""Global accesses whose lanes lie in more sectors than their bytes need."""

from collections.abc import Iterator, Sequence

from tui.engine.access_model.costs import SECTOR
from tui.engine.access_model.patterns import Spacing, spacing_of
from tui.engine.access_model.predictions import Prediction
from tui.engine.model.estimate import Cure
from tui.engine.rules.costly import CostlyAccess, costly
from tui.engine.rules.neighbours import Neighbours
from tui.engine.rules.subject import Observation, Rule, Subject, grouped
from tui.engine.rules.vector_runs import TYPES, WIDTHS, vector_runs

_LEAST_EXCESS = 1.9
_LEAST_WASTED = 3.5  # sectors: a warp over two rows of a narrow block wastes fewer, and harmlessly
_ROW_OF_TILE = 8  # lanes
_CACHE_LINE = 128  # bytes. Threads no farther apart than this work on one struct or chunk each


def _is_costly(prediction: Prediction) -> bool:
    wasted = (prediction.cost or 0) - (prediction.ideal or 0)
    if not (prediction.shape and prediction.shape.memory):
        return prediction.excess >= _LEAST_EXCESS and wasted >= _LEAST_WASTED
    if prediction.excess < _LEAST_EXCESS or wasted < _LEAST_WASTED * prediction.shape.warp / 64:
        return False
    # AMD's segments are as long as a tile's rows, which then often lie across two of them.
    spacing = spacing_of(prediction)
    return spacing.run < _ROW_OF_TILE and spacing.run_bytes < SECTOR


def check(subject: Subject) -> Iterator[Observation]:
    dense, neighbours = [], Neighbours(subject)
    for access in costly(subject, "global", _is_costly):
        spacing = spacing_of(access.prediction)
        share = _share_with_neighbours(neighbours, access, spacing)
        if share > 1 / _LEAST_EXCESS:
            dense.append((access, share))
        else:
            yield _wasteful(access, spacing, share)
    # Where a vector fits, scalar-access says so.
    vectors = {place for run in vector_runs(subject) for place in run.places} if dense else set()
    for own in grouped(dense, lambda found: subject.buffers.of(found[0].places[0])).values():
        accesses = sorted((access for access, _ in own), key=lambda access: access.places[0].index)
        if all(vectors.isdisjoint(access.places) for access in accesses):
            yield _interleaved(accesses, min(share for _, share in own))


def _wasteful(access: CostlyAccess, spacing: Spacing, share: float) -> Observation:
    alone = 1 / access.prediction.excess
    together = f", or {share:.0%} with the accesses beside it" if share > 1.1 * alone else ""
    return Observation(
        [place.index for place in access.places],
        f"Uncoalesced {access.summary('sectors')}",
        f"{access.cause}, {spacing}, so a request uses {alone:.0%} of the bytes that it "
        f"transfers{together}. Predicted for {access.basis}.",
        _advice(access, spacing),
        "warning",
        needs=access.needs,
    )


def _interleaved(accesses: Sequence[CostlyAccess], share: float) -> Observation:
    first = accesses[0]
    return Observation(
        [place.index for access in accesses for place in access.places],
        f"Strided {first.summary('sectors')}",
        f"{first.cause}, {spacing_of(first.prediction)}. With the accesses beside it, "
        f"{'every byte is' if share == 1 else f'{share:.0%} of the bytes are'} used, so the cost "
        f"is in the caches, which serve the same sectors again. Predicted for {first.basis}.",
        "If L1 or L2 limits the kernel, put consecutive threads on consecutive elements: use a "
        "structure of arrays, interleave the threads' elements, or go through shared memory.",
        needs=first.needs,
    )


def _share_with_neighbours(neighbours: Neighbours, access: CostlyAccess, spacing: Spacing) -> float:
    """Find how much of its sectors the warp uses, with each thread's accesses to nearby bytes."""
    worst = access.prediction.worst
    if worst is None or spacing.step is None or spacing.step > _CACHE_LINE:
        return 0
    own = neighbours.bytes_near(access.places[0], spacing.step)
    lanes = [lane for lane in worst.lanes if lane is not None]
    used = {lane + offset for lane in lanes for offset in own}
    sectors = {lane // SECTOR for lane in lanes}
    return sum(byte // SECTOR in sectors for byte in used) / (SECTOR * len(sectors))


def _advice(access: CostlyAccess, spacing: Spacing) -> str:
    if not spacing.run:
        return (
            "Arrange the indices so that each warp covers whole 32-byte sectors, "
            "or stage the data through shared memory."
        )
    if spacing.run > 1:
        return (
            f"Let each group of consecutive threads cover at least {SECTOR} contiguous, aligned "
            "bytes: make the block or the tile wider along the innermost index."
        )
    if spacing.step is None or spacing.step > _CACHE_LINE:
        return (
            "Make consecutive threads access consecutive addresses: use threadIdx.x for the "
            "innermost index, or stage the data through shared memory."
        )
    first = access.places[0].access
    advice = (
        f"Make the {access.verb}s contiguous: use a structure of arrays, or interleave the "
        "threads' elements instead of giving each a chunk."
    )
    widths = [width for width in WIDTHS if width > first.size and spacing.step % width == 0]
    if widths and first.verb != "atomic":
        advice += (
            f" If a thread needs all {spacing.step} bytes, use {widths[0]}-byte vectorized "
            f"{access.verb}s ({TYPES[widths[0]]})."
        )
    return advice


RULE = Rule("uncoalesced-access", check, cure=Cure.IDEAL_ACCESSES)
