"""Paragraphs and excerpts that wrap to the pane and scroll."""

from collections.abc import Callable, Iterable

from tui.views.spans import Block, Paragraph, Row, wrapped
from tui.widgets.line_list import LineList


class TextPane(LineList):
    has_cursor = False
    _blocks: tuple[Block, ...] = ()
    _wrapped_to = 0
    when_wrapped: Callable[[], None] | None = None
    when_resized: Callable[[], None] | None = None

    @property
    def text(self) -> str:
        return "\n".join(
            (block.label if isinstance(block, Paragraph) else "".join(t for t, _ in block.gutter))
            + "".join(text for text, _ in block.body)
            for block in self._blocks
        )

    def write(self, blocks: Iterable[Block]) -> None:
        if (new := tuple(blocks)) != self._blocks:
            self._blocks = new
            self._wrap()
            self.scroll_to(y=0, animate=False, immediate=True)

    def on_resize(self) -> None:
        if self.size.width != self._wrapped_to:
            self._wrap()
        if self.when_resized:
            self.when_resized()

    def _wrap(self) -> None:
        self._wrapped_to = self.size.width
        width = (self.size.width or 80) - 2  # room for a scroll bar
        rows = [
            row
            for block in self._blocks
            for row in (
                wrapped(Row(block.body, [(block.label, "strong")]), width)
                if isinstance(block, Paragraph)
                else [block]
            )
        ]
        self.show(len(rows), rows.__getitem__)
        if self.when_wrapped:
            self.when_wrapped()
