"""Backgrounds that mark rows of different panes as belonging together."""

from typing import NamedTuple

from rich.color import Color as RichColor
from textual.color import Color

# Neighbours are far apart in hue. Blue is left to the cursor.
_HUES = ("#2ecc71", "#e056c8", "#f1c40f", "#22c8d8", "#f0603c")
_SHARE, _LINKED_SHARE = 0.11, 0.2
# Blends would round to grey in 256 colours, so these are the palette's darkest and palest.
_DARK_PALETTE = (22, 53, 58, 23, 52)
_LIGHT_PALETTE = (194, 225, 230, 195, 224)


class Tint(NamedTuple):
    hue: int
    is_gutter: bool

    @staticmethod
    def of(number: int | None, is_gutter: bool) -> "Tint | None":
        return None if number is None else Tint(number % len(_HUES), is_gutter)

    def colour(self, background: Color, backdrop: str, has_256: bool) -> RichColor | None:
        """Give None where the row's usual background is to stay."""
        is_dark = background.brightness < 0.5
        # Even the darkest of 256 colours is too bright to read code on.
        if not self.is_gutter and (backdrop == "cursor" or (has_256 and is_dark)):
            return None
        if has_256:
            return RichColor.from_ansi((_DARK_PALETTE if is_dark else _LIGHT_PALETTE)[self.hue])
        share = _LINKED_SHARE if backdrop else _SHARE
        return background.blend(Color.parse(_HUES[self.hue]), share).rich_color
