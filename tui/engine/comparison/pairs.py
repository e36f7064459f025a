"""Pairing each current kernel with one of the baseline."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.engine.cpp.names import base_name, best_named, name_key
from tui.engine.model import Kernel

_MOST_GUESSES = 10_000  # pairs tried within a family, as a library has thousands of one template


class Pair(NamedTuple):
    old: Kernel | None
    new: Kernel | None

    @property
    def name(self) -> str:
        return " -> ".join(dict.fromkeys(each.name for each in self if each))


def _named_as(kernel: Kernel, others: Sequence[Kernel]) -> list[Kernel]:
    return best_named(kernel.signature, others, lambda each: each.signature)


def pairs_of(
    old: Sequence[Kernel], new: Sequence[Kernel], chosen: Mapping[Kernel, Kernel]
) -> list[Pair]:
    """Pair kernels in the current order, then the removed ones.

    `chosen` has the user's, by the new.
    """
    partners: dict[Kernel, Kernel] = {}

    def unpaired() -> tuple[list[Kernel], list[Kernel]]:
        taken = set(partners.values())
        return [each for each in old if each not in taken], [e for e in new if e not in partners]

    def pair_alike(likeness: Callable[[Kernel], object]) -> None:
        free, waiting = defaultdict(list), unpaired()
        for kernel in waiting[0]:
            free[likeness(kernel)].append(kernel)
        partners.update({e: free[likeness(e)].pop(0) for e in waiting[1] if free[likeness(e)]})

    def pair_within(family: Callable[[Kernel], object]) -> None:
        """Pair across another tool's spelling or new parameters, where nothing else fits."""
        families: dict[object, tuple[list[Kernel], list[Kernel]]] = defaultdict(lambda: ([], []))
        for side, kernels in enumerate(unpaired()):
            for kernel in kernels:
                families[family(kernel)][side].append(kernel)
        for olds, news in families.values():
            for kernel in news if len(olds) * len(news) <= _MOST_GUESSES else ():
                found = _named_as(kernel, olds)
                if len(found) == 1 and _named_as(found[0], news) == [kernel]:
                    partners[kernel] = found[0]

    # From the surest sign that two are one kernel to the least.
    pair_alike(lambda kernel: (kernel.signature, kernel.arch, Path(kernel.input).name))
    pair_alike(lambda kernel: (kernel.signature, kernel.arch))
    pair_within(lambda kernel: (name_key(kernel.signature), kernel.arch))
    pair_alike(lambda kernel: kernel.signature)
    pair_within(lambda kernel: name_key(kernel.signature))
    pair_within(lambda kernel: base_name(name_key(kernel.signature)))
    gone = [Pair(each, None) for each in unpaired()[0] if each not in chosen.values()]
    return [Pair(chosen.get(each) or partners.get(each), each) for each in new] + gone
