"""A kernel's parameters as its author named them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from tui.engine.cpp.heads import WrittenParameter, heads_named, nearest_heads, parameters_in
from tui.engine.cpp.layouts import size_of
from tui.engine.cpp.names import base_name, parameter_types, short_name
from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.cpp.sources import text_of
from tui.engine.isa.sass.abi import arch_of_same_layout, layout
from tui.engine.model import Kernel, Listing, Parameter
from tui.engine.model.triton import TritonParameter


@dataclass(frozen=True)
class Declared:
    position: int
    place: Parameter
    type: str | None  # from the symbol, so with typedefs resolved
    written: WrittenParameter | None  # from the source

    @property
    def text(self) -> str | None:
        return self.written.text if self.written else None

    @property
    def name(self) -> str | None:
        return self.written.name if self.written else None

    @property
    def label(self) -> str:
        return f"`{self.name}`" if self.name else f"argument {self.position + 1}"

    @property
    def is_pointer(self) -> bool | None:
        if self.type is not None:
            return bool(re.search(r"\*[ a-z]*$|\(\*\)", self.type))
        return True if "*" in self.type_text else None

    @property
    def type_text(self) -> str:
        """The symbol's type or, as an `extern "C"` symbol has none, the source's."""
        return self.type or (self.written.type if self.written else "")

    @property
    def is_lambda(self) -> bool:
        return bool(re.search(r"\{lambda\(|'lambda\d*'|__nv_h?dl_wrapper", self.type_text))

    @property
    def is_restrict(self) -> bool:
        return "__restrict" in (self.text or "")


def declared_parameters(kernel: Kernel, listing: Listing) -> list[Declared]:
    """List a kernel's parameters. Empty when their places in the constant bank are not known."""
    if kernel.triton:
        return _of_triton(kernel.triton.parameters, kernel.parameters or ())
    arch = kernel.arch or arch_of_same_layout(listing)
    return _declared(kernel, _in_source(kernel, listing), arch)


def _of_triton(own: Sequence[TritonParameter], places: Sequence[Parameter]) -> list[Declared]:
    """Triton adds pointers to scratch memory after the kernel's own."""
    every = chain(own, repeat(TritonParameter(None, "char *")))
    return [
        Declared(position, place, kind, WrittenParameter(name, 0, f"{kind} {name}", kind))
        for position, (place, (name, kind)) in enumerate(zip(places, every, strict=False))
    ]


def declared_in(kernel: Kernel, text: str) -> list[Declared]:
    """List them with no disassembly. Names need just one kernel of that name and count."""
    code, heads = preprocessed(text).code, [*heads_named(text, base_name(kernel.name))]
    definitions = [head for head in heads if head.is_definition] or heads
    lists = [parameters_in(code, head.parameter_list) for head in definitions]
    return _declared(kernel, _agreed(lists, len(kernel.parameters or ())), kernel.arch)


def _agreed(
    lists: Sequence[list[WrittenParameter] | None], count: int | None
) -> list[WrittenParameter]:
    """Choose the only list of that length. One that did not parse may be the kernel's."""
    fitting = {
        tuple(parameter.text for parameter in listed): listed
        for listed in lists
        if listed is not None and count in (None, len(listed))
    }
    return fitting.popitem()[1] if len(fitting) == 1 and None not in lists else []


def _declared(
    kernel: Kernel, written: Sequence[WrittenParameter], arch: str | None
) -> list[Declared]:
    types = _types_of(kernel.signature)
    places = kernel.parameters or _laid_out(types, layout(arch).parameters)
    return [
        Declared(
            position,
            place,
            types[position] if len(types) == len(places) or not kernel.parameters else None,
            written[position] if len(written) == len(places) else None,
        )
        for position, place in enumerate(places)
    ]


def _types_of(signature: str) -> list[str]:
    """Nsight Compute writes T1 for a template's first argument, and so on."""
    name, types = short_name(signature), parameter_types(signature)
    if not (name.endswith(">") and re.search(r"\bT\d+\b", " ".join(types))):
        return types
    given = parameter_types(
        f"f({name[name.replace('<unnamed>', '_unnamed_').index('<') + 1 : -1]})"
    )
    known = {f"T{number}": text for number, text in enumerate(given, 1)}
    return [re.sub(r"\bT\d+\b", lambda word: known.get(word[0], word[0]), kind) for kind in types]


def _in_source(kernel: Kernel, listing: Listing) -> list[WrittenParameter]:
    """The first instruction belongs to the line on which the kernel's head starts or ends."""
    first = next(reversed(listing.first_locations), None)
    source = kernel.code.source(first.file) if first else None
    if first is None or source is None:
        return []
    text = text_of(source)
    heads = nearest_heads(text, base_name(kernel.name), first.line)
    lists = [parameters_in(preprocessed(text).code, head.parameter_list) for head in heads]
    return _agreed(lists, len(kernel.parameters) if kernel.parameters else None)


def _laid_out(types: Sequence[str], offset: int) -> list[Parameter]:
    """Place them for a listing with no tables, up to the first whose size is unknown."""
    places = []
    for name in types:
        if (size := size_of(name)) is None:
            break
        offset += -offset % min(size & -size, 16)
        places.append(Parameter(offset, size))
        offset += size
    return places
