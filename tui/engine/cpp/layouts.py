"""Where the members of a struct lie, so that a word of a kernel's parameters has a name."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from tui.engine.cpp.declared_types import members_of

_QUALIFIERS = re.compile(r"\b(?:const|volatile|struct|signed|__restrict\w*|__grid_\w+)\b|std::")
_SIZES = {
    **dict.fromkeys(("bool", "char", "int8_t", "uint8_t"), 1),
    **dict.fromkeys(("short", "int16_t", "uint16_t", "half", "__half"), 2),
    **dict.fromkeys(("nv_bfloat16", "__nv_bfloat16"), 2),
    **dict.fromkeys(("int", "unsigned", "int32_t", "uint32_t", "uint", "float"), 4),
    **dict.fromkeys(("long", "long long", "longlong", "int64_t", "uint64_t", "double"), 8),
    **dict.fromkeys(("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"), 8),
    **dict.fromkeys(("cudaTextureObject_t", "cudaSurfaceObject_t", "cudaStream_t"), 8),
}
_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])")
_DEEPEST, _MOST_LEAVES = 6, 1024


class Leaf(NamedTuple):
    path: str  # from the struct, as in `.size.x`. Empty for a scalar itself
    offset: int
    size: int
    is_integer: bool
    is_pointer: bool = False


class _Layout(NamedTuple):
    leaves: tuple[Leaf, ...]
    size: int
    alignment: int


@lru_cache(maxsize=256)
def leaves_of(type_text: str, size: int, texts: tuple[str, ...]) -> tuple[Leaf, ...]:
    """List a type's scalars. Empty unless they add up to the size that the compiler gave it."""
    layout = _layout(type_text, texts, 0)
    return layout.leaves if layout and layout.size == size else ()


def scalar_named(name: str) -> Leaf | None:
    """Describe one of the language's or the toolkit's numeric types."""
    plain = re.sub(r"^unsigned (?=\w)|(?<=long|hort) int$", "", name)
    size = _SIZES.get(plain)
    return Leaf("", 0, size, not re.search("float|double|half", plain)) if size else None


def size_of(type_text: str) -> int | None:
    """Give the size of a scalar, a vector or a pointer."""
    layout = _layout(type_text, (), 0)
    return layout.size if layout else None


def _layout(type_text: str, texts: Sequence[str], depth: int) -> _Layout | None:
    name = " ".join(_QUALIFIERS.sub(" ", type_text).split())
    if name.endswith("*"):
        return _Layout((Leaf("", 0, 8, False, is_pointer=True),), 8, 8)
    if scalar := scalar_named(name):
        return _Layout((scalar,), scalar.size, scalar.size)
    if vector := _VECTOR.fullmatch("uint3" if name == "dim3" else name):
        size, count = _SIZES[vector[1]], int(vector[2])
        is_integer = vector[1] not in ("float", "double")
        leaves = (Leaf(f".{'xyzw'[at]}", at * size, size, is_integer) for at in range(count))
        return _Layout(tuple(leaves), size * count, size if count == 3 else min(size * count, 16))
    words = re.findall(r"\w+", re.sub(r"<.*>", "", name))
    if depth > _DEEPEST or not words:
        return None
    own = [text for text in texts if words[-1] in text]
    # Which of several definitions holds is not known, so they must agree.
    meanings = {_layout(other, texts, depth + 1) for other in _aliased(words[-1], own)}
    meanings |= {
        _struct(members, texts, depth) for text in own if (members := members_of(name, text))
    }
    return meanings.pop() if len(meanings) == 1 else None


def _aliased(name: str, texts: Sequence[str]) -> Iterator[str]:
    pattern = re.compile(
        rf"\busing\s+{name}\s*=\s*([^;]+);|\btypedef\s+(?!struct\s+{name}\b)([^;{{}}]+?)\s*\b{name}\s*;"
        rf"|\b(enum)\s+(?:class\s+|struct\s+)?{name}\s*(?::([^{{;]+))?\{{"
    )
    for text in texts:
        for using, typedef, enum, underlying in pattern.findall(text):
            yield (underlying or "int") if enum else using or typedef


def _struct(
    members: Sequence[tuple[str, str, str]], texts: Sequence[str], depth: int
) -> _Layout | None:
    leaves, size, alignment = list[Leaf](), 0, 1
    for name, type_text, extents in members:
        lengths = re.findall(r"\[(.*?)\]", extents)
        inner = _layout(type_text, texts, depth + 1)
        if inner is None or not all(length.isdecimal() for length in lengths):
            return None
        count = prod(map(int, lengths))
        if len(leaves) + count * len(inner.leaves) > _MOST_LEAVES:
            return None
        size += -size % inner.alignment
        for element in range(count):
            path = f".{name}[{element}]" if lengths else f".{name}"
            leaves += (
                leaf._replace(path=path + leaf.path, offset=size + leaf.offset)
                for leaf in inner.leaves
            )
            size += inner.size
        alignment = max(alignment, inner.alignment)
    return _Layout(tuple(leaves), size + -size % alignment, alignment)
