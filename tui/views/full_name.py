"""A kernel's whole name, of which lists and titles show a short form."""

from collections.abc import Iterator

from tui.engine.model import Kernel
from tui.views.spans import Block, Paragraph


def name_blocks(kernel: Kernel) -> Iterator[Block]:
    yield Paragraph([(kernel.signature, "")], "Name    ")
    if kernel.symbol != kernel.signature:
        yield Paragraph([(kernel.symbol, "")], "Symbol  ")
    if kernel.body and (place := kernel.body.location):
        yield Paragraph([(f"{place.file}:{place.line}", "")], "Lambda  ")
