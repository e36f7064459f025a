"""Source, PTX and machine-code panes in which the cursor of one leads the others."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tui.engine.analysis.code_map import CodeMap, line_after_edit
from tui.engine.analysis.descriptions import why_no_code
from tui.engine.analysis.ir_map import IrMap
from tui.engine.model import Location
from tui.views.code_rows import MachineRows, PtxRows, Shown, SourceRows
from tui.views.ir_rows import IrRows
from tui.views.schedule_rows import LEGEND
from tui.views.spans import Row
from tui.views.triton_names import fitted_label
from tui.widgets.line_list import LineList


class LinkedPanes:
    def __init__(self) -> None:
        self.source = LineList(id="source")
        self.ir = LineList(id="ir", classes="pane off")
        self.ptx = LineList(id="ptx")
        self.machine = LineList(id="machine")
        self.code: CodeMap | None = None
        self.source_rows: SourceRows | None = None
        self.ir_rows: IrRows | None = None
        self.ptx_rows: PtxRows | None = None
        self.machine_rows: MachineRows | None = None
        self.location: Location | None = None  # what the cursors stand on
        self.indices: Sequence[int] = ()
        self.shown = Shown()
        self._title = ""

    @property
    def index(self) -> int | None:
        """The instruction under the machine-code cursor."""
        rows = self.machine_rows
        return rows.index_of_row[self.machine.cursor] if rows and rows.index_of_row else None

    def texts(self, pane: LineList) -> Sequence[str]:
        others = {self.source: self.source_rows, self.ir: self.ir_rows, self.ptx: self.ptx_rows}
        rows = others.get(pane, self.machine_rows)
        return rows.texts if rows else ()

    def clear(self, notice: str) -> None:
        self.code = self.source_rows = self.ptx_rows = self.machine_rows = self.location = None
        self.indices, self.ir_rows = (), None
        self.ir.show(0, _no_row)
        self.source.remove_class("off")
        for pane, title in ((self.source, "Source"), (self.ptx, "PTX"), (self.machine, "SASS")):
            pane.show(0, _no_row, notice if pane is self.source else "")
            pane.set_title(title)

    def show(self, code: CodeMap, rows: MachineRows, keep_place: bool, label: str = "") -> None:
        old_rows, old_line, old_index = self.source_rows, self.source.cursor + 1, self.index
        self.code, self.machine_rows = code, rows
        self.source_rows = self.ptx_rows = None
        self.ptx.show(0, _no_row, "Reading…")
        ir = self.ir_rows = IrRows(IrMap(code.kernel), rows.ties) if code.kernel.triton else None
        self.ir.show(len(ir.texts) if ir else 0, ir.draw if ir else _no_row)
        self.ir.set_title("TTGIR")
        self.machine.show(len(rows.texts), rows.draw, why_no_code(code.kernel))
        name = "AMD assembly" if code.kernel.vendor == "amd" else "SASS"
        self._title = f"{label}{name} · {fitted_label(code.kernel, 36)}"
        self.redraw()
        self.source.set_class(not code.files, "off")
        new_source = code.kernel.code.source(old_rows.file) if keep_place and old_rows else None
        if old_rows and new_source and rows.row_of_index:
            line = line_after_edit(old_rows.source, new_source, old_line)
            self.machine.place(rows.row_of_index[min(old_index or 0, len(rows.row_of_index) - 1)])
            self.go_to_line(Location(old_rows.file, line))
        elif rows.row_of_index:
            self.go_to_instruction(min(old_index or 0, len(rows.row_of_index) - 1) * keep_place)

    def redraw(self) -> None:
        """After a change to what is shown."""
        if self.code:
            self.machine.set_title(f"{self._title} · at right: {', '.join(self._legend())}")
        for pane in (self.source, self.ir, self.ptx, self.machine):
            pane.refresh()

    def show_ptx(self, rows: PtxRows) -> None:
        self.ptx_rows = rows
        notice = "This input holds no PTX for the kernel. A build with -lineinfo embeds it."
        self.ptx.show(len(rows.texts), rows.draw, notice)
        self.ptx.place(0)
        self._lead_ptx(self.location, self.index if len(self.indices) == 1 else None)

    def follow(self, pane: LineList) -> None:
        """After the user moved that pane's cursor."""
        if pane is self.source and self.source_rows:
            self.go_to_line(Location(self.source_rows.file, pane.cursor + 1))
        elif pane is self.ir and self.ir_rows and self.code:
            self._from_operation(self.code, self.ir_rows.map.locations(pane.cursor))
        elif pane is self.ptx and self.ptx_rows and self.code:
            self.location = self.code.best_of(self.ptx_rows.map.lines[pane.cursor].locations)
            self.indices = self.ptx_rows.map.indices_of(pane.cursor)
            self._lead_source(self.location)
            self._lead_machine(self.indices)
            self.ptx.link(self._ptx_rows_at(self.location))
        elif pane is self.machine and self.index is not None:
            self._from_instruction(self.index)

    def _from_operation(self, code: CodeMap, chain: Sequence[Location]) -> None:
        """Keep to the one call of a helper that the operation is from."""
        self.location = code.best_of(chain)
        own = code.indices_at.get(self.location, ()) if self.location else ()
        same = [at for at in own if code.instructions[at].locations[-len(chain) :] == tuple(chain)]
        self.indices = same or own
        self._lead_source(self.location, moves_ir=False)
        self._lead_machine(self.indices)
        self._lead_ptx(self.location, None)

    def _lead_ir(self, location: Location | None, moves: bool) -> None:
        ir = self.ir_rows.map if self.ir_rows else None
        rows = set(ir.rows_at.get(location, ())) if ir and location else set()
        if ir and location and rows and moves and self.ir.cursor not in rows:
            self.ir.place(ir.main_row(location) or 0)
        self.ir.link(rows)

    def go_to_line(self, location: Location) -> None:
        self.location = location
        self.indices = self.code.indices_at.get(location, ()) if self.code else ()
        self._lead_source(location)
        self._lead_machine(self.indices)
        self._lead_ptx(location, None)

    def go_to_instruction(self, index: int, location: Location | None = None) -> None:
        """`location` picks another line of its inlining chain than the usual."""
        if self.machine_rows:
            self.machine.place(self.machine_rows.row_of_index[index])
            self._from_instruction(index, location)

    def _from_instruction(self, index: int, location: Location | None = None) -> None:
        if self.code:
            self.location, self.indices = location or self.code.location_of(index), [index]
            same_line = self.code.indices_at.get(self.location, ()) if self.location else ()
            self.machine.link(self._machine_rows_of(same_line))
            self._lead_source(self.location)
            self._lead_ptx(self.location, index)

    def _lead_source(self, location: Location | None, moves_ir: bool = True) -> None:
        self._lead_ir(location, moves_ir)
        if self.code is None or self.machine_rows is None or location is None:
            return
        if self.source_rows is None or self.source_rows.file != location.file:
            source = self.code.kernel.code.source(location.file)
            rows = self.machine_rows
            self.source_rows = SourceRows(rows, location.file, source) if source else None
            if rows.ties.follow(location.file):
                self.redraw()
            if self.source_rows and source:
                self.source.show(len(source.lines), self.source_rows.draw)
            else:
                notice = f"{location.file} was not found. Put it there, or beside the input."
                self.source.show(0, _no_row, notice)
            self.source.set_class(
                not any(map(self.code.kernel.code.source, self.code.files)), "missing"
            )
            stale = " · edited since the build" if source and source.is_stale else ""
            others = f" · f: {len(self.code.files)} files" if len(self.code.files) > 1 else ""
            operators = self.code.kernel.triton.operators if self.code.kernel.triton else ()
            fused = f" · fuses {', '.join(operators)}" if operators else ""
            self.source.set_title(f"{Path(location.file).name}{stale}{others}{fused}")
        self.source.place(location.line - 1)

    def _lead_machine(self, indices: Sequence[int]) -> None:
        rows = self._machine_rows_of(indices)
        if indices and self.code and self.machine_rows and self.machine.cursor not in rows:
            self.machine.place(self.machine_rows.row_of_index[self.code.hottest(indices)])
        self.machine.link(rows)

    def _lead_ptx(self, location: Location | None, index: int | None) -> None:
        if self.ptx_rows is None or self.code is None:
            return
        rows, at = self._ptx_rows_at(location), self.index if index is None else index
        offset = self.code.instructions[at].offset if at is not None else -1
        exact = self.ptx_rows.map.row_of_offset.get(offset)
        if exact is not None and (index is not None or exact in rows):
            self.ptx.place(exact)
        elif rows and self.ptx.cursor not in rows:
            self.ptx.place(min(rows))
        self.ptx.link(rows)

    def _ptx_rows_at(self, location: Location | None) -> Collection[int]:
        return (
            set(self.ptx_rows.map.rows_at.get(location, ())) if self.ptx_rows and location else ()
        )

    def _machine_rows_of(self, indices: Sequence[int]) -> Collection[int]:
        return (
            set(map(self.machine_rows.row_of_index.__getitem__, indices))
            if self.machine_rows
            else ()
        )

    def _legend(self) -> Iterator[str]:
        rows = self.machine_rows
        if rows and rows.code.kernel.executed and self.shown.counts:
            yield "excess, executed"
        if rows and rows.schedules.is_known and self.shown.schedule:
            yield LEGEND
        yield "live registers"
        if rows and rows.code.total_samples:
            yield "samples"
        elif rows and rows.code.is_modelled and self.shown.counts:
            yield "modelled time"


def _no_row(index: int) -> Row:
    return Row()
