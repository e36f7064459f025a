"""Kernel names for people."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TypeVar

from tui.engine.cpp.demangling import ANONYMOUS, demangled
from tui.engine.cpp.labels import distinct, label_of, lambda_label
from tui.engine.cpp.name_parts import launched_closure, split_outside_brackets
from tui.engine.model import Kernel, LambdaBody

Item = TypeVar("Item")
_SPELLINGS = (
    (re.compile(r"<unnamed>::|\(anonymous namespace\)::|\w+::"), ""),
    (re.compile(r"\([\w ]+\)(?=-?\d)|(?<=\d)(?:u|l|ul|ll|ull)\b|\bconst\b|\s"), ""),
    (re.compile(r"\btrue\b"), "1"),
    (re.compile(r"\bfalse\b"), "0"),
)
_RUNTIME_FUNCTION = re.compile(r"__(?!nv_static_)\w+|cuda[A-Z]\w*|vf?printf|malloc|free")
_LONGEST_OVERLOAD = 120  # characters, with the parameters
_PLAIN = re.compile(r"\w+<[\w,*<>-]+>")


def demangle(symbol: str) -> str:
    return demangled(symbol) or symbol


def is_runtime_function(symbol: str) -> bool:
    """Tell whether the compiler or the device runtime supplies it, as for division or printf."""
    return bool(_RUNTIME_FUNCTION.fullmatch(symbol.rpartition("$")[2]))


def short_name(signature: str) -> str:
    """Drop the return type and the parameters. Template arguments can hold parentheses too."""
    name = signature.removeprefix("void ")
    depth = 0
    for position in range(len(name) - 1, -1, -1) if name.endswith(")") else ():
        depth += (name[position] == ")") - (name[position] == "(")
        if depth == 0:
            return name[:position]
    return name


def parameter_types(signature: str) -> list[str]:
    """Split a demangled signature's parameters, which are not C++ where a lambda is named."""
    text = signature.removeprefix("void ").removeprefix(short_name(signature))
    return [name for name in split_outside_brackets(text[1:-1], ",") if name != "void"]


def base_name(name: str) -> str:
    """`step` for `physics::step<float, true>`."""
    return re.split(r"[<(]", ANONYMOUS.sub("", name), maxsplit=1)[0].rpartition("::")[2]


@lru_cache(maxsize=1 << 16)
def name_key(signature: str) -> str:
    """Reduce a name to what all tools spell alike: they differ in casts and namespaces."""
    name = short_name(demangle(signature)).rstrip(".…")
    for pattern, replacement in _SPELLINGS:
        name = pattern.sub(replacement, name)
    return name


def best_named(name: str, candidates: Sequence[Item], name_of: Callable[[Item], str]) -> list[Item]:
    """Find candidates by exact name, else by a truncated name, else by the template's name."""
    candidates = [each for each in candidates if _share_a_scope(name, name_of(each))]
    key, keys = name_key(name), [name_key(name_of(each)) for each in candidates]
    base, is_cut = base_name(key), name.endswith(("...", "…"))
    tests: tuple[Callable[[str], bool], ...] = (
        lambda other: other == key,
        lambda other: is_cut and other.startswith(key),
        # Two plain lists of arguments that differ are two kernels, and not two spellings.
        lambda other: (
            base_name(other) == base and not (_PLAIN.fullmatch(key) and _PLAIN.fullmatch(other))
        ),
    )
    for test in tests:
        if found := [each for each, other in zip(candidates, keys, strict=True) if test(other)]:
            for part in (_scope, _parameters):  # these tell namesakes and overloads apart
                found = [each for each in found if part(name_of(each)) == part(name)] or found
            return found
    return []


@lru_cache(maxsize=1 << 16)
def _scope(signature: str) -> frozenset[str]:
    name = ANONYMOUS.sub("", short_name(demangle(signature)))
    return frozenset(re.findall(r"(\w+)::", re.split(r"[<(]", name, maxsplit=1)[0]))


def _share_a_scope(one: str, other: str) -> bool:
    """A profiler may leave namespaces out, but makes none up."""
    return _scope(one) <= _scope(other) or _scope(other) <= _scope(one)


def _parameters(signature: str) -> str:
    whole = demangle(signature).removeprefix("void ")
    return re.sub(r"\w+::|\bconst\b|\s", "", whole.removeprefix(short_name(whole)))


def told_apart(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    """Give overloads their parameters back, and each kernel a label that no other has."""
    listed = list(kernels)
    uses = Counter((kernel.name, kernel.arch) for kernel in listed)
    names = [
        kernel.signature.removeprefix("void ")
        if uses[kernel.name, kernel.arch] > 1
        else kernel.name
        for kernel in listed
    ]
    numbers = _lambda_numbers(listed)
    labels = [_label(kernel, name, numbers) for kernel, name in zip(listed, names, strict=True)]
    return tuple(
        kernel
        if (kernel.name, kernel.label) == (name, label)
        else replace(kernel, name=name, short_name=None if label == name else label)
        for kernel, name, label in zip(listed, names, distinct(labels, names), strict=True)
    )


def _lambda_numbers(kernels: Sequence[Kernel]) -> dict[LambdaBody, int]:
    """Number a function's lambdas in source order: the compiler counts each signature apart."""
    bodies = {kernel.body for kernel in kernels if kernel.body and kernel.body.location}
    places: dict[str, list[object]] = defaultdict(list)
    numbers = {}
    for body in sorted(bodies, key=lambda body: (body.location, body.tokens)):
        seen = places[body.function]
        if (body.location, body.tokens) not in seen[-1:]:
            seen.append((body.location, body.tokens))
        numbers[body] = len(seen)
    return numbers


def _label(kernel: Kernel, name: str, numbers: Mapping[LambdaBody, int]) -> str:
    template = short_name(kernel.signature) if name.endswith(")") else name
    if kernel.body and kernel.body in numbers and (closure := launched_closure(template)):
        return lambda_label(closure, numbers[kernel.body], kernel.body.location)
    label = label_of(template)
    is_readable = label == template and (name == template or len(name) <= _LONGEST_OVERLOAD)
    return name if is_readable else label


def matches(kernel: Kernel, patterns: Sequence[str]) -> bool:
    """Match any of its names, or the start of its label: `sweep` or `sweep #2` for a lambda."""
    starts = (kernel.label[: end.start()] for end in re.finditer(r"<| [#(\[]", kernel.label))
    whole = (kernel.name, kernel.symbol, kernel.signature, kernel.label, *starts)
    return matches_name(short_name(kernel.signature), patterns) or _any_matches(whole, patterns)


def matches_name(name: str, patterns: Sequence[str]) -> bool:
    """Whole, or without its template arguments or its namespaces. Anonymous ones never count."""
    named = ANONYMOUS.sub("", name)
    scope, bracket, arguments = named.partition("<")
    base = base_name(named)
    spellings = (name, named, scope, base, f"{base}{bracket}{arguments}")
    return _any_matches(spellings, [*patterns, *(ANONYMOUS.sub("", glob) for glob in patterns)])


def _any_matches(names: Iterable[str], patterns: Sequence[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for name in names for glob in patterns)
