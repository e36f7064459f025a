"""Themes, and drawing for a terminal that has only ASCII."""

import os

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

from tui.engine.base.errors import InputError
from tui.engine.base.glyphs import without_symbols

# The terminal's own 16 colours, chosen to be read on a dark or a light background.
TERMINAL = Theme(
    "terminal",
    ansi=True,
    primary="ansi_cyan",
    secondary="ansi_blue",
    warning="ansi_yellow",
    error="ansi_red",
    success="ansi_green",
    accent="ansi_magenta",
    variables={
        **BUILTIN_THEMES["ansi-dark"].variables,
        "input-cursor-text-style": "reverse",
        "input-cursor-foreground": "ansi_default",
        "input-cursor-background": "ansi_default",
        "block-cursor-text-style": "reverse",
        "block-cursor-foreground": "ansi_default",
        "block-cursor-background": "ansi_default",
    },
    **dict.fromkeys(("foreground", "background", "surface", "panel", "boost"), "ansi_default"),  # type: ignore[arg-type]
)
_OWN = {"dark": "textual-dark", "light": "textual-light", "terminal": TERMINAL.name}
THEMES = _OWN | {
    name: name
    for name, each in BUILTIN_THEMES.items()
    if not each.ansi and name not in _OWN.values()
}
"""Textual's name for each of ours."""


def theme_for(wanted: str | None, has_few_colours: bool) -> str:
    """Shades collapse into one another in 16 colours, and NO_COLOR would only make them grey."""
    if wanted is not None and wanted.lower() not in THEMES:
        raise InputError(f"There is no theme '{wanted}'. There are: {', '.join(THEMES)}.")
    if os.environ.get("NO_COLOR") or (wanted is None and has_few_colours):
        return TERMINAL.name
    return THEMES[(wanted or "dark").lower()]


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            each if each.text.isascii() else Segment(_ascii(each.text), each.style)
            for each in segments
        ]


def _ascii(text: str) -> str:
    return "".join(e if e.isascii() else "?" * cell_len(e) for e in without_symbols(text))
