"""Pairing each current kernel with one of the baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Indel

from tui.engine.cpp.labels import label_of
from tui.engine.cpp.name_parts import arguments_in, segments_of, without_lambda_numbers
from tui.engine.cpp.names import base_name, best_named, name_key, short_name
from tui.engine.model import Kernel

_MOST_GUESSES = 10_000  # pairs tried within a family, as a library has thousands of one template
_LEAST_ALIKE = 0.6  # of two lambdas' code, for one to be the other after an edit

Key = Callable[[Kernel], object]
Likeness = Callable[[Kernel, Kernel], float | None]


class Pair(NamedTuple):
    old: Kernel | None
    new: Kernel | None

    @property
    def name(self) -> str:
        """Both names, unless they are the same but for a lambda's number and line."""
        if self.old and self.new and _is_lambda_of_one_function(self.old, self.new):
            return self.new.label
        return " -> ".join(dict.fromkeys(kernel.label for kernel in self if kernel))


def _is_lambda_of_one_function(old: Kernel, new: Kernel) -> bool:
    return bool(old.body and new.body) and _frame(old) == _frame(new)


def pairs_of(
    old: Sequence[Kernel], new: Sequence[Kernel], chosen: Mapping[Kernel, Kernel]
) -> list[Pair]:
    """Pair kernels in the current order, then the removed ones.

    `chosen` has the user's, by the new.
    """
    partners: dict[Kernel, Kernel] = {}
    lambdas = _Pairing([k for k in old if k.body], [k for k in new if k.body], partners=partners)
    _pair_lambdas(lambdas)
    # A lambda's name says nothing where both sides have its function's code to go by.
    coded = {*map(_function, lambdas.old)} & {*map(_function, lambdas.new)}
    named = ([k for k in side if not (k.body and _function(k) in coded)] for side in (old, new))
    _pair_by_name(_Pairing(*named, partners=partners))
    taken = {*partners.values(), *chosen.values()}
    gone = [Pair(kernel, None) for kernel in old if kernel not in taken]
    return [Pair(chosen.get(kernel) or partners.get(kernel), kernel) for kernel in new] + gone


class _Pairing:
    """Ways to pair the kernels that have no partner yet."""

    def __init__(self, *sides: Sequence[Kernel], partners: dict[Kernel, Kernel]) -> None:
        (self.old, self.new), self._partners = sides, partners

    def _families(self, key: Key) -> Iterator[tuple[list[Kernel], list[Kernel]]]:
        """Group the kernels by a key. Those with none are left out."""
        taken = {*self._partners, *self._partners.values()}
        families: dict[object, tuple[list[Kernel], list[Kernel]]] = defaultdict(lambda: ([], []))
        for side, kernels in enumerate((self.old, self.new)):
            for kernel in (kernel for kernel in kernels if kernel not in taken):
                families[key(kernel)][side].append(kernel)
        return (sides for found, sides in families.items() if found is not None and all(sides))

    def in_order(self, key: Key, if_as_many: bool = False) -> None:
        for olds, news in self._families(key):
            if not if_as_many or len(olds) == len(news):
                self._partners.update(zip(news, olds, strict=False))

    def by_spelling(self, key: Key) -> None:
        """Pair across another tool's spelling or new parameters, where nothing else fits."""
        for olds, news in self._families(key):
            for kernel in news if len(olds) * len(news) <= _MOST_GUESSES else ():
                found = _named_as(kernel, olds)
                if len(found) == 1 and _named_as(found[0], news) == [kernel]:
                    self._partners[kernel] = found[0]

    def likest_first(self, key: Key, likeness: Likeness) -> None:
        for olds, news in self._families(key):
            if len(olds) * len(news) > _MOST_GUESSES:
                continue
            scores = {
                (before, after): score
                for before in olds
                for after in news
                if (score := likeness(before, after)) is not None
            }
            taken: set[Kernel] = set()
            for before, after in sorted(scores, key=scores.__getitem__, reverse=True):
                if taken.isdisjoint((before, after)):
                    taken |= {before, after}
                    self._partners[after] = before


def _named_as(kernel: Kernel, others: Sequence[Kernel]) -> list[Kernel]:
    return best_named(kernel.signature, others, lambda other: other.signature)


def _pair_by_name(pairing: _Pairing) -> None:
    """Go from the surest sign that two are one kernel to the least."""
    pairing.in_order(lambda kernel: (kernel.signature, kernel.arch, Path(kernel.input).name))
    pairing.in_order(lambda kernel: (kernel.signature, kernel.arch))
    pairing.by_spelling(lambda kernel: (name_key(kernel.signature), kernel.arch))
    pairing.in_order(lambda kernel: kernel.signature)
    pairing.by_spelling(lambda kernel: name_key(kernel.signature))
    pairing.by_spelling(lambda kernel: base_name(name_key(kernel.signature)))
    pairing.likest_first(lambda kernel: (_template(kernel), kernel.arch), _instance_likeness)
    pairing.likest_first(_template, _instance_likeness)


def _template(kernel: Kernel) -> object:
    """The template, and what it runs where one serves many operations, as ATen's do."""
    name = short_name(kernel.signature)
    return tuple(part.word for part in segments_of(name)), label_of(name).partition("<")[0]


def _instance_likeness(old: Kernel, new: Kernel) -> float | None:
    before, after = ([*arguments_in(short_name(kernel.signature))] for kernel in (old, new))
    if before == after:  # overloads, which nothing pairs but a guess
        return None
    shared = sum(one == other for one, other in zip(before, after, strict=False))
    return shared + Indel.normalized_similarity(",".join(before), ",".join(after)) / 2


def _pair_lambdas(pairing: _Pairing) -> None:
    """Pair by the same source, then by the likest code."""

    def same_code(scope: Key) -> None:
        pairing.in_order(lambda k: (scope(k), k.body.tokens) if k.body and k.body.tokens else None)

    scopes: tuple[Key, ...] = (
        lambda kernel: (_frame(kernel), kernel.arch, Path(kernel.input).name),
        lambda kernel: (_frame(kernel), kernel.arch),
        lambda kernel: (_function(kernel), kernel.arch),
        _function,
    )
    for scope in scopes[:3]:
        same_code(scope)
    same_code(lambda kernel: (base_name(kernel.name), kernel.arch))  # moved to another function
    for scope in scopes:
        pairing.likest_first(scope, _code_likeness)
    for scope in scopes:  # what is left was rewritten
        pairing.in_order(scope, if_as_many=True)


def _frame(kernel: Kernel) -> str:
    return without_lambda_numbers(kernel.signature)


def _function(kernel: Kernel) -> object:
    return kernel.body and (base_name(kernel.name), kernel.body.function)


def _code_likeness(old: Kernel, new: Kernel) -> float | None:
    assert old.body and new.body
    if old.body.tokens and new.body.tokens:
        score = Indel.normalized_similarity(old.body.tokens, new.body.tokens)
    else:
        score = Indel.normalized_similarity(old.body.opcodes, new.body.opcodes)
    return score if score >= _LEAST_ALIKE else None
