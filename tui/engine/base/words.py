"""Small pieces of English that messages share."""

from collections.abc import Iterable

_UNSAFE = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_CONTROLS = dict.fromkeys({*_UNSAFE, *range(0xD800, 0xE000)} - {ord("\n"), ord("\t")}, "\ufffd")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str]) -> str:
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def printable(text: str) -> str:
    """Names, paths and source are the user's text, and must not be able to command a terminal."""
    return text.translate(_CONTROLS)


def or_dash(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"
