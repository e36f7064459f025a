"""Settles a kernel's launches from what its sources say, by their rank."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from tui.engine.model import Kernel, Launch
from tui.engine.model.launch import LaunchFacts, Rank

Item = TypeVar("Item")
_BY_THE_USER = (Rank.FORM, Rank.COMMAND_LINE, Rank.KERNELS_TABLE)


def facts_of(launch: Launch, rank: Rank) -> LaunchFacts:
    sizes = launch.grid, launch.dynamic_shared_bytes
    configured = launch.configured_shared_bytes
    return LaunchFacts(rank, launch.origin, launch.block, *sizes, launch.arguments, configured)


def own_facts(kernel: Kernel) -> tuple[LaunchFacts, ...]:
    """List them all, with those of a launch that its reader set."""
    rank = Rank.PROFILE if kernel.launches else Rank.REQUIRED
    launches = filter(None, (kernel.launch, *kernel.other_launches))
    return kernel.launch_facts or tuple(facts_of(launch, rank) for launch in launches)


def entered_arguments(kernel: Kernel) -> dict[str, int | float]:
    """Give the values that the user has entered, by the names that they used."""
    own = (facts for facts in kernel.launch_facts if facts.rank in _BY_THE_USER)
    return {
        name: value for name, value, *_ in reversed([a for facts in own for a in facts.arguments])
    }


def with_facts(kernel: Kernel, more: Iterable[LaunchFacts]) -> Kernel:
    """Give a kernel the blocks of the first source that has any. Other sources fill the gaps."""
    if not (added := tuple(more)):
        return kernel
    if kernel.triton:  # its reader has taken these, and its block and memory are compiled in
        added = tuple(
            LaunchFacts(f.rank, f.origin, grid=f.grid) if f.rank in _BY_THE_USER else f
            for f in added
        )
    every = tuple(sorted(dict.fromkeys((*own_facts(kernel), *added)), key=lambda facts: facts.rank))
    sources = [list(group) for _, group in groupby(every, lambda facts: facts.rank)]
    deciding = next((source for source in sources if any(facts.block for facts in source)), [])
    blocks = dict.fromkeys(facts.block for facts in deciding if facts.block)
    launches = []
    for block in blocks:
        fitting = [
            _agreed(own)
            for source in sources
            if (own := [facts for facts in source if _fits(facts, block, source)])
        ]
        origin = next(facts.origin for facts in deciding if facts.block == block)
        if deciding[0].rank is Rank.PROFILE:  # a test's sizes are not those of the profiled run
            fitting = [facts for facts in fitting if facts.rank in (Rank.PROFILE, *_BY_THE_USER)]
        launches.append(_filled(Launch(block, origin), fitting))
    return replace(
        kernel,
        launch=launches[0] if launches else None,
        other_launches=tuple(launches[1:]),
        partial_launch=None if launches else _partial([*map(_agreed, sources)]),
        launch_facts=every,
    )


def _fits(facts: LaunchFacts, block: Sequence[int], source: Sequence[LaunchFacts]) -> bool:
    """Tell if it may be of that launch. A grid or a size for another block is no help."""
    if facts.block is None and any(facts.sides) and not any(other.block for other in source):
        return False
    return all(side in (None, size) for side, size in zip(facts.sides, block, strict=True))


def _common(values: Iterable[Item]) -> Item | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _agreed(launches: Sequence[LaunchFacts]) -> LaunchFacts:
    """Keep what holds for all of one source's launches, and their largest shared memory."""
    first = launches[0]
    if first.rank in _BY_THE_USER:  # its entries add to each other
        return _partial(launches)
    x, y, z = (_common(facts.sides[axis] for facts in launches) for axis in range(3))
    sizes = [facts.dynamic_shared_bytes for facts in launches]
    others = [{(name, value) for name, value, *_ in facts.arguments} for facts in launches[1:]]
    return replace(
        first,
        sides=(x, y, z),
        grid=_common(facts.grid for facts in launches),
        dynamic_shared_bytes=None if None in sizes else max(size or 0 for size in sizes),
        arguments=tuple(
            argument
            for argument in first.arguments
            if all(argument[:2] in known for known in others)
        ),
    )


def _partial(sources: Sequence[LaunchFacts]) -> LaunchFacts:
    lead = next((facts for facts in sources if any(facts.sides)), sources[0])
    sizes = (facts.dynamic_shared_bytes for facts in sources)
    return replace(
        lead,
        grid=next((facts.grid for facts in sources if facts.grid), None),
        dynamic_shared_bytes=next((size for size in sizes if size is not None), None),
        arguments=tuple(argument for facts in sources for argument in facts.arguments),
    )


def _filled(launch: Launch, sources: Sequence[LaunchFacts]) -> Launch:
    for facts in reversed(sources):
        other = "" if facts.origin == launch.origin else facts.origin
        if facts.grid:
            launch = replace(launch, grid=facts.grid, grid_origin=other)
        if (size := facts.dynamic_shared_bytes) is not None:
            launch = replace(launch, dynamic_shared_bytes=size, shared_origin=other)
        if facts.configured_shared_bytes is not None:
            launch = replace(launch, configured_shared_bytes=facts.configured_shared_bytes)
        launch = replace(launch, arguments=(*facts.arguments, *launch.arguments))
    return launch
