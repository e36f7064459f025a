"""Reading a JSON array of any length in pieces, past damage and up to a cut."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec

Item = TypeVar("Item")
_BETWEEN = re.compile(rb"\}\s*,\s*\{")
_SEPARATORS = re.compile(r"[\s,]*")
_NEXT_ITEM = re.compile(r'\}\s*,\s*(?=\{\s*"(?:ph|name|cat|pid|ts|args|size)")')
_ESCAPE = re.compile(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\')
_NOT_FINITE = re.compile(r'(?<=":)\s*-?(?:inf|nan)(?=\s*[,}])')
_SURROGATE = re.compile(r"\\ud[89a-f]..")
_LONGEST_ITEM = 32 << 20
_TRIES = 3


class ArrayReader(Generic[Item]):
    """Decodes the objects of an array whose `[` has been read.

    A piece that ends between two items is an array by itself, which msgspec decodes at once. Only
    a piece that it refuses, such as the last, is taken item by item.
    """

    def __init__(self, item: type[Item], start: bytes, pieces: Iterator[bytes]) -> None:
        self._many = msgspec.json.Decoder(list[item])  # type: ignore[valid-type]
        self._one = msgspec.json.Decoder(item)
        self._lenient = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
        self._pieces = pieces
        self.rest = start  # in the end, what has been read beyond the array
        self.is_closed = False
        self.damaged = 0  # items

    def __iter__(self) -> Iterator[list[Item]]:
        has_more = True
        while has_more and not self.is_closed and len(self.rest) < _LONGEST_ITEM:
            piece = next(self._pieces, b"")
            self.rest, has_more = self.rest + piece, bool(piece)
            yield (has_more and self._at_once()) or self._one_by_one()

    def _at_once(self) -> list[Item]:
        text, tries = self.rest, _TRIES
        end = len(text)
        while tries and (end := text.rfind(b"}", 0, end)) >= 0:
            if between := _BETWEEN.match(text, end):
                tries -= 1  # as it may lie in a string, or in an item's own list
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    items: list[Item] = self._many.decode(b"[%b]" % text[: end + 1])
                    self.rest = text[between.end() - 1 :]
                    return items
        return []

    def _one_by_one(self) -> list[Item]:
        text, items = self.rest.decode(errors="surrogateescape"), list[Item]()
        at = _after_separators(text, 0)
        while at < len(text):
            if text[at] == "]":
                self.is_closed, at = True, at + 1
                break
            value, end = self._value_at(text, at)
            if end is None:  # the rest of it is yet to be read
                break
            try:
                items.append(self._one.decode(_SURROGATE.sub("?", json.dumps(value))))
            except (ValueError, msgspec.DecodeError, RecursionError):
                self.damaged += 1
            at = _after_separators(text, end)
        self.rest = text[at:].encode(errors="surrogateescape")
        return items

    def _value_at(self, text: str, at: int) -> tuple[Any, int | None]:
        """Kineto has written bare backslashes, control characters, `inf` and `nan`."""
        following = _NEXT_ITEM.search(text, at)
        end = following.end() if following else len(text)
        # An error's message counts the lines before it, so the text is cut to the item first.
        item = text[at:end]
        with suppress(ValueError, RecursionError):
            value, length = self._lenient.raw_decode(item)
            return value, at + length
        mended = _NOT_FINITE.sub("null", _ESCAPE.sub(lambda found: found[1] or r"\\", item))
        with suppress(ValueError, RecursionError):
            value, length = self._lenient.raw_decode(mended)
            return value, _end_of_mended(item, mended, length) + at
        with suppress(ValueError, RecursionError):  # what looked like the next is inside it
            return self._lenient.raw_decode(text, at)
        return None, end if following else None


def _end_of_mended(item: str, mended: str, length: int) -> int:
    """Mending adds and removes no brace, so the same one ends both."""
    end = 0
    for _ in range(mended.count("}", 0, length)):
        end = item.index("}", end) + 1
    return end or len(item)


def _after_separators(text: str, at: int) -> int:
    match = _SEPARATORS.match(text, at)
    return match.end() if match else at
