"""Table 3.1 as a graph, 78 columns wide."""

from tui.engine.base.units import brief
from tui.engine.counters.figures import Table
from tui.views.canvas import Canvas
from tui.views.spans import Row, plain

WIDTH, _HEIGHT, _EDGE = 78, 14, 7
# Left column, width, top row and title of each box, and the label and metric key of its rows.
_Box = tuple[int, int, int, str, tuple[tuple[str, str], ...]]
_BOXES: tuple[_Box, ...] = (
    (
        *(0, 18, 0, "Compute units"),
        (
            ("Active CUs", "Active CUs"),
            ("Waves/CU", "Wavefront Occupancy"),
            ("Wave life", "Wave Life"),
            ("Waves", "Wavefronts"),
            ("Workgroups", "Workgroups"),
            ("VGPRs", "VGPR"),
            ("LDS bytes", "LDS Allocation"),
            ("Scratch", "Scratch Allocation"),
            ("VALU inst.", "VALU"),
            ("MFMA inst.", "MFMA"),
            ("VMEM inst.", "VMEM"),
            ("SALU inst.", "SALU"),
        ),
    ),
    (25, 13, 0, "LDS", (("busy", "LDS Util"), ("lat", "LDS Latency"))),
    (25, 13, 3, "Vector L1", (("hit", "VL1 Hit"), ("lat", "VL1 Lat"), ("stall", "VL1 Stall"))),
    (25, 13, 7, "Scalar L1", (("hit", "VL1D Hit"), ("lat", "VL1D Lat"))),
    (25, 13, 10, "Instr. L1", (("hit", "IL1 Hit"), ("lat", "IL1 Lat"))),
    (
        *(45, 13, 3, "L2"),
        (
            ("read", "L2 Rd"),
            ("write", "L2 Wr"),
            ("atom", "L2 Atomic"),
            ("", ""),
            ("hit", "L2 Hit"),
            ("", ""),
            ("latency", ""),
            ("read", "L2 Rd Lat"),
            ("write", "L2 Wr Lat"),
        ),
    ),
    (
        *(65, 13, 3, "Fabric"),
        (
            ("latency", ""),
            ("read", "Fabric Rd Lat"),
            ("write", "Fabric Wr Lat"),
            ("atom", "Fabric Atomic Lat"),
        ),
    ),
    (65, 13, 10, "HBM", (("read", "HBM Rd"), ("write", "HBM Wr"))),
)
_LOAD, _STORE, _BOTH, _ATOMIC = "load", "store", "both", "atomic"
_EDGES = (
    (18, 1, _BOTH, "LDS Req"),
    *((18, 4, _LOAD, "VL1 Rd"), (18, 5, _STORE, "VL1 Wr"), (18, 6, _ATOMIC, "VL1 Atomic")),
    *((18, 8, _LOAD, "VL1D Rd"), (18, 11, _LOAD, "IL1 Fetch")),
    *((38, 4, _LOAD, "VL1_L2 Rd"), (38, 5, _STORE, "VL1_L2 Wr"), (38, 6, _ATOMIC, "VL1_L2 Atomic")),
    *((38, 8, _LOAD, "VL1D_L2 Rd"), (38, 9, _STORE, "VL1D_L2 Wr"), (38, 11, _LOAD, "IL1_L2 Rd")),
    *((58, 5, _LOAD, "Fabric_L2 Rd"), (58, 6, _STORE, "Fabric_L2 Wr")),
    (58, 7, _ATOMIC, "Fabric_L2 Atomic"),
)


def _five_wide(value: float) -> str:
    if 0 < value < 0.1:
        return f"{value:.3f}" if value >= 0.001 else f"{value:.0e}"
    return brief(value)


def chart_rows(table: Table, per: str) -> list[Row]:
    figures, canvas = {row.id: row for row in table.rows}, Canvas(_HEIGHT, WIDTH)

    def text_of(key: str) -> str:
        figure = figures[key]
        if figure.value is None:
            return "-"
        text = f"{figure.value:.0f}%" if figure.unit == "%" else _five_wide(figure.value)
        return text + ("?" if figure.doubt else "")

    for left, width, top, title, rows in _BOXES:
        canvas.box(top, left, len(rows) + 2, width, title)
        if top and canvas.cells[top - 1][left][0] == "│":  # it shares an edge with the one above
            canvas.write(top, left, "├", "dim")
            canvas.write(top, left + width - 1, "┤", "dim")
        for row, (label, key) in enumerate(rows, top + 1):
            canvas.write(row, left + 1, label, "" if key else "dim")
            if key:
                text = text_of(key)
                role = "strong" if figures[key].value else "dim"
                canvas.write(row, left + width - 1 - len(text), text, role)
    for left, row, way, key in _EDGES:
        role = "dim" if not figures[key].value else "info" if way == _LOAD else "warning"
        text = text_of(key)
        if way == _ATOMIC:
            text = text.ljust(_EDGE - 1, "═")
        elif way == _BOTH:
            text = f"◀{text:─^{_EDGE - 2}}"[: _EDGE - 1]
        canvas.arrow(row, left, _EDGE, " - " if text == "-" else text, way == _LOAD, role)
    canvas.write(9, 69, "▲  ▼", "dim")
    canvas.write(0, 41, "◀ loads  ▶ stores  ═▶ atomics", "dim")
    canvas.write(1, 41, f"Counts are per {per}, and", "dim")
    canvas.write(2, 41, "latencies in cycles. - is unknown.", "dim")
    return [*canvas.rows(), plain("")]
