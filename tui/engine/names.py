"""Kernel names for people."""

import ctypes
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from tui.engine.model import Kernel

_ANONYMOUS = re.compile(r"\(anonymous namespace\)::|<unnamed>::|_INTERNAL_?[0-9a-f]{8}_\w+::")
_STATIC_PREFIX = re.compile(r"__nv_static_\d+__\w+?_(?=_Z)")


@cache
def _demangler() -> Callable[[bytes], bytes | None]:
    try:
        runtime = ctypes.CDLL("libc++abi.dylib" if sys.platform == "darwin" else "libstdc++.so.6")
    except OSError:
        return lambda symbol: None
    function, free = runtime["__cxa_demangle"], ctypes.CDLL(None).free
    function.restype = ctypes.c_void_p

    def call(symbol: bytes) -> bytes | None:
        address = function(symbol, None, None, None)
        if not address:
            return None
        text = ctypes.string_at(address)
        free(ctypes.c_void_p(address))
        return text

    return call


def demangle(symbol: str) -> str:
    mangled = _STATIC_PREFIX.sub("", symbol)
    text = _demangler()(mangled.encode()) if mangled.startswith("_Z") else None
    return _ANONYMOUS.sub("", text.decode(errors="replace")) if text else symbol


def short_name(signature: str) -> str:
    """Without the return type and the parameters. Template arguments can hold parentheses too."""
    name = signature.removeprefix("void ")
    depth = 0
    for position in range(len(name) - 1, -1, -1) if name.endswith(")") else ():
        depth += (name[position] == ")") - (name[position] == "(")
        if depth == 0:
            return name[:position]
    return name


def base_name(name: str) -> str:
    """`step` for `physics::step<float, true>`."""
    return re.split(r"[<(]", name, maxsplit=1)[0].rpartition("::")[2]


def told_apart(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    """Overloads get their parameters back."""
    listed = list(kernels)
    uses = Counter((kernel.name, kernel.arch) for kernel in listed)
    return tuple(
        replace(kernel, name=kernel.signature.removeprefix("void "))
        if uses[kernel.name, kernel.arch] > 1
        else kernel
        for kernel in listed
    )


def matches(kernel: Kernel, patterns: Sequence[str]) -> bool:
    short = short_name(kernel.signature)
    names = (kernel.name, short, short.partition("<")[0], base_name(short), kernel.symbol)
    return any(
        name == pattern or fnmatchcase(name, pattern)
        for name in (*names, kernel.signature)
        for pattern in patterns
    )
