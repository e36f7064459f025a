"""A kernel's parameters as its author named them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tui.engine.cpp.literals import without_comments
from tui.engine.cpp.names import base_name, short_name
from tui.engine.isa.sass.abi import layout
from tui.engine.model import Kernel, Listing, Parameter

_LONGEST_HEAD = 80  # lines
_SIZES = (
    (r"\*|^(unsigned )?long( long)?$|^double$", 8),
    (r"^(unsigned )?int$|^float$", 4),
    (r"^(unsigned )?short$", 2),
    (r"^(unsigned |signed )?char$|^bool$", 1),
)


@dataclass(frozen=True)
class Declared:
    position: int
    place: Parameter
    type: str | None  # from the symbol, so with typedefs resolved
    text: str | None  # from the source

    @property
    def name(self) -> str | None:
        words = re.findall(r"[A-Za-z_]\w*", re.sub(r"\[.*|=.*", "", self.text or ""))
        return words[-1] if len(words) > 1 and not words[-1].startswith("__restrict") else None

    @property
    def label(self) -> str:
        return f"`{self.name}`" if self.name else f"argument {self.position + 1}"

    @property
    def is_pointer(self) -> bool | None:
        if self.type is not None:
            return bool(re.search(r"\*[ a-z]*$|\(\*\)", self.type))
        return True if self.text and re.search(r"[*\[]", self.text) else None

    @property
    def type_text(self) -> str:
        """An `extern "C"` kernel's symbol has no types, so then it is as the source spells it."""
        text = re.sub(r"\[.*", "*", self.text or "")
        return self.type or re.sub(rf"\b{self.name}\b(?!.*\w)", "", text).strip()

    @property
    def is_restrict(self) -> bool:
        return "__restrict" in (self.text or "")


def declared_parameters(kernel: Kernel, listing: Listing) -> list[Declared]:
    """Empty when their places in the constant bank are not known."""
    return _declared(kernel, _in_source(kernel, listing))


def declared_in(kernel: Kernel, source: str) -> list[Declared]:
    """The same with no disassembly, where the source has just one kernel of that name and count."""
    text, name = without_comments(source), re.escape(base_name(kernel.name))
    heads = re.finditer(rf"__global__\b[^;{{}}]*?\b{name}\s*(?=\()", text)
    lists = {tuple(_first_list(text[each.end() :])) for each in heads}
    fitting = [each for each in lists if len(each) == len(kernel.parameters or ())]
    return _declared(kernel, fitting[0] if len(fitting) == 1 else ())


def _declared(kernel: Kernel, texts: Sequence[str]) -> list[Declared]:
    after_name = kernel.signature.removeprefix("void ").removeprefix(short_name(kernel.signature))
    types = _first_list(after_name)
    places = kernel.parameters or _laid_out(types, layout(kernel.arch).parameters)
    return [
        Declared(
            position,
            place,
            types[position] if len(types) == len(places) else None,
            texts[position] if len(texts) == len(places) else None,
        )
        for position, place in enumerate(places)
    ]


def _in_source(kernel: Kernel, listing: Listing) -> list[str]:
    """The first instruction belongs to the line on which the kernel's head starts or ends."""
    first = next(reversed(listing.first_locations), None)
    source = kernel.code.source(first.file) if first else None
    if first is None or source is None:
        return []
    name = re.escape(base_name(kernel.name))
    call = re.compile(rf"\b{name}\s*(<[^()]*>\s*)?(?=\()")
    for start in range(first.line, max(first.line - _LONGEST_HEAD, 0), -1):
        if call.search(source.line(start)) or start == first.line:
            text = without_comments("\n".join(source.lines[start - 1 : start + _LONGEST_HEAD]))
            if match := call.search(text.partition("{")[0]):
                return _first_list(text[match.end() :])
    return []


def _first_list(text: str) -> list[str]:
    """The items between the parenthesis that starts the text and its partner."""
    depth, start, items = 0, 1, []
    for position, character in enumerate(text):
        depth += (character in "(<[{") - (character in ")>]}")
        if depth == 0 or (depth == 1 and character == ","):
            items.append(" ".join(text[start:position].split()))
            start = position + 1
        if depth == 0:
            return [item for item in items if item not in ("", "void")]
    return []


def _laid_out(types: Sequence[str], offset: int) -> list[Parameter]:
    """For a listing with no tables. A type of unknown size leaves every place unknown."""
    places = []
    for name in types:
        size = next((size for pattern, size in _SIZES if re.search(pattern, name)), None)
        if size is None or ("<" in name and not name.endswith("*")):
            return []
        offset += -offset % size
        places.append(Parameter(offset, size))
        offset += size
    return places
