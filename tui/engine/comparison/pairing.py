"""Which kernel of the baseline each current one is to be compared with."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.engine.model import Kernel
from tui.engine.names import base_name, best_named, name_key


class Pair(NamedTuple):
    old: Kernel | None
    new: Kernel | None

    @property
    def name(self) -> str:
        return " -> ".join(dict.fromkeys(each.name for each in self if each))


# From the surest sign that two are one kernel to the least.
_LIKENESSES: tuple[Callable[[Kernel], object], ...] = (
    lambda kernel: (kernel.signature, kernel.arch, Path(kernel.input).name),
    lambda kernel: (kernel.signature, kernel.arch),
    lambda kernel: (name_key(kernel.signature), kernel.arch),
    lambda kernel: kernel.signature,
    lambda kernel: name_key(kernel.signature),
)


def pairs_of(
    old: Sequence[Kernel], new: Sequence[Kernel], chosen: Mapping[Kernel, Kernel]
) -> list[Pair]:
    """In the current order, and then those that are gone. `chosen` has the user's, by the new."""
    partners: dict[Kernel, Kernel] = {}

    def unpaired() -> tuple[list[Kernel], list[Kernel]]:
        taken = set(partners.values())
        return [each for each in old if each not in taken], [e for e in new if e not in partners]

    for likeness in _LIKENESSES:
        free, waiting = defaultdict(list), unpaired()
        for kernel in waiting[0]:
            free[likeness(kernel)].append(kernel)
        partners.update({e: free[likeness(e)].pop(0) for e in waiting[1] if free[likeness(e)]})
    families: dict[str, tuple[list[Kernel], list[Kernel]]] = defaultdict(lambda: ([], []))
    for side, kernels in enumerate(unpaired()):
        for kernel in kernels:
            families[base_name(name_key(kernel.signature))][side].append(kernel)
    for olds, news in families.values():  # the same under another tool's spelling
        if len(olds) == len(news) == 1 and best_named(
            news[0].signature, olds, lambda e: e.signature
        ):
            partners[news[0]] = olds[0]
    gone = [Pair(each, None) for each in unpaired()[0] if each not in chosen.values()]
    return [Pair(chosen.get(each) or partners.get(each), each) for each in new] + gone
