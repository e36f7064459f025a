"""The rows of the TTGIR pane."""

from tui.engine.analysis.ir_map import IrMap
from tui.views.code_rows import Ties
from tui.views.spans import Row
from tui.views.syntax import ir_spans


class IrRows:
    def __init__(self, ir: IrMap, ties: Ties) -> None:
        self.map, self._ties = ir, ties
        self.texts = [line.text.lower() for line in ir.lines]
        self._digits = len(str(ir.lines[-1].number)) if ir.lines else 1

    def draw(self, row: int) -> Row:
        line, origin = self.map.lines[row], self._ties.line_of(self.map.locations(row))
        gutter = [(f"{line.number:>{self._digits}} ", "dim"), self._ties.tag(origin)]
        return Row(ir_spans(line.text.removeprefix("    ")), gutter, tint=self._ties.tint(origin))
