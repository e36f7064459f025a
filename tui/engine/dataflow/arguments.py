"""The scalars among a kernel's parameters: their names, and the values that a launch gives them."""

import struct
from collections.abc import Container, Iterator, Sequence
from functools import cached_property

from tui.engine.cpp.layouts import Leaf, leaves_of
from tui.engine.cpp.sources import is_library_file, text_of
from tui.engine.dataflow.parameters import Declared
from tui.engine.model import Kernel, Listing
from tui.engine.model.launch import BANK_WORD, Argument, Slot

_FLOATS = {2: "<e", 4: "<f", 8: "<d"}


class Arguments:
    def __init__(self, kernel: Kernel, listing: Listing, parameters: Sequence[Declared]) -> None:
        self._kernel, self._listing, self.parameters = kernel, listing, parameters

    @cached_property
    def texts(self) -> tuple[str, ...]:
        files = self._kernel.unit_files or dict.fromkeys(
            location.file
            for instruction in self._listing.instructions
            for location in instruction.locations
        )
        sources = (self._kernel.code.source(file) for file in files if not is_library_file(file))
        return tuple(text_of(source) for source in sources if source and not source.is_stale)

    def _leaves(self, parameter: Declared) -> tuple[Leaf, ...]:
        kind, size = parameter.type_text, parameter.place.size
        return leaves_of(kind, size, ()) or leaves_of(kind, size, self.texts)

    def _holder(self, offset: int) -> Declared | None:
        holders = (p for p in self.parameters if 0 <= offset - p.place.offset < p.place.size)
        return next(holders, None)

    def offset_of(self, slot: Slot) -> int:
        start = 0 if slot.position is None else self.parameters[slot.position].place.offset
        return start + slot.offset

    def name_at(self, offset: int) -> str | None:
        """Name the scalar at an offset of the parameter bank, as `[kernels]` would."""
        if (parameter := self._holder(offset)) is None:
            return None
        own, inside = parameter.name or str(parameter.position), offset - parameter.place.offset
        for leaf in self._leaves(parameter):
            if 0 <= inside - leaf.offset < leaf.size:
                return own + leaf.path
        return own if parameter.place.size <= 8 else None

    def label_at(self, offset: int) -> str | None:
        """Name it for people, even where a struct's members are not known."""
        parameter, name = self._holder(offset), self.name_at(offset)
        if parameter is None or (name and parameter.name):
            return name and f"`{name}`"
        if name is None:
            return (
                "a captured variable" if parameter.is_lambda else f"a member of {parameter.label}"
            )
        member = name.partition(".")[2]
        return f"`{member}` of {parameter.label}" if member else parameter.label

    @cached_property
    def known(self) -> tuple[Argument, ...]:
        """The launch's values, once for each place, and without a slot if they fit none."""
        found: dict[object, Argument] = {}
        for argument in self._kernel.arguments:
            placed = self._placed(argument)
            found.setdefault(placed.slot[:2] if placed.slot else placed.name, placed)
        return tuple(found.values())

    def _placed(self, argument: Argument) -> Argument:
        if word := BANK_WORD.fullmatch(argument.name):
            return argument._replace(slot=Slot(None, int(word[1], 16), 4))
        own, dot, members = argument.name.partition(".")
        for parameter in self.parameters:
            if slot := argument.slot:
                is_inside = slot.offset + slot.size <= parameter.place.size
                if slot.position == parameter.position and is_inside:
                    return argument
            elif own in (parameter.name, str(parameter.position)):
                for leaf in self._leaves(parameter) or _whole(parameter):
                    if leaf.path == dot + members and not leaf.is_pointer:
                        value = int(argument.value) if leaf.is_integer else float(argument.value)
                        slot = Slot(parameter.position, leaf.offset, leaf.size)
                        name = (parameter.name or own) + leaf.path
                        return Argument(name, value, argument.origin, slot)
        return argument._replace(slot=None)

    @cached_property
    def words(self) -> dict[int, int]:
        """The known words of the parameter bank, by offset."""
        content: dict[int, int] = {}
        for argument in self.known:
            if slot := argument.slot:
                start = self.offset_of(slot)
                content |= enumerate(_bytes_of(argument.value, slot.size), start)
        return {
            start: int.from_bytes(bytes(content.get(start + at, 0) for at in range(4)), "little")
            for start in {place - place % 4 for place in content}
            if not self._is_partly_unknown(start, content)
        }

    def _is_partly_unknown(self, start: int, content: Container[int]) -> bool:
        places = (place for place in range(start, start + 4) if place not in content)
        return any(self.name_at(place) is not None for place in places)


def _whole(parameter: Declared) -> Iterator[Leaf]:
    """Take a small parameter of unknown type for an integer, which is all that addresses use."""
    if not parameter.type_text and parameter.place.size <= 8:
        yield Leaf("", 0, parameter.place.size, True)


def _bytes_of(value: float, size: int) -> bytes:
    if isinstance(value, int):
        return (value % (1 << 8 * size)).to_bytes(size, "little")
    try:
        return struct.pack(_FLOATS[size], value)
    except (KeyError, OverflowError):
        return b""
