"""What stands for each symbol where only ASCII can be shown. Each keeps its width of one cell."""

import codecs
import os
import sys
from functools import cache

_PLAIN = {
    "-": "─╌╴╶▔·",
    "=": "━═╸╺",
    "|": "│┃▏▎▍▐▕",
    "+": "╭╮╰╯┌┐└┘┏┓┗┛├┤┬┴┼✓±▒",
    "#": "█▉▊▋▌▆▇",
    "%": "▓",
    ":": "┊░",
    ".": "…▂",
    "_": "▁",
    "!": "▲",
    "^": "△↑",
    "v": "▼↓",
    ">": "▸▶→≥",
    "<": "◂◀←≤",
    "*": "●•",
    "o": "○◇°▃▄▅",
    "I": "∞",
    "@": "◆",
    "x": "✗×",
    "'": "’",
    "u": "µμ",
}
_BRAILLE_ROWS = (0x09, 0x12, 0x24, 0xC0)  # the dots of each, from the top


def _for_dots(dots: int) -> str:
    rows = [row for row, mask in enumerate(_BRAILLE_ROWS) if dots & mask]
    if len(rows) > 2:
        return ":"
    return "'-._"[sum(rows) // len(rows)] if rows else " "


@cache
def _table() -> dict[int, str]:
    charts = {0x2800 + dots: _for_dots(dots) for dots in range(256)}
    return charts | {ord(each): plain for plain, symbols in _PLAIN.items() for each in symbols}


def without_symbols(text: str) -> str:
    """Letters of the user's own stay."""
    return text.translate(_table())


def locale_lacks_unicode() -> bool:
    """Python takes the C locale for UTF-8, but tmux and the terminal need not.

    No locale at all is usual in containers, where the terminal is nearly always UTF-8.
    """
    named = os.environ.get("LC_ALL") or os.environ.get("LANG")
    is_c = bool(sys.flags.utf8_mode) and named in ("C", "POSIX")
    return is_c or codecs.lookup(sys.stdout.encoding or "utf-8").name != "utf-8"
