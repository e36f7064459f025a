"""Table 3.1 as a graph, 78 columns wide."""

from tui.engine.counters.figures import Table
from tui.engine.roofline.quantities import brief
from tui.widgets.canvas import Canvas
from tui.widgets.spans import Row, plain

WIDTH, _HEIGHT, _EDGE = 78, 14, 7
# Left column, width, top row and title of each box, and the label and metric of each of its rows.
_Box = tuple[int, int, int, str, tuple[tuple[str, str], ...]]
_BOXES: tuple[_Box, ...] = (
    (
        *(0, 20, 0, "Compute units"),
        (
            ("Active CUs", "Active CUs"),
            ("Waves a CU", "Wavefront Occupancy"),
            ("Wave life", "Wave Life"),
            ("Waves", "Wavefronts"),
            ("Workgroups", "Workgroups"),
            ("VGPRs", "VGPR"),
            ("LDS bytes", "LDS Allocation"),
            ("Scratch", "Scratch Allocation"),
            ("VALU instr.", "VALU"),
            ("MFMA instr.", "MFMA"),
            ("VMEM instr.", "VMEM"),
            ("SALU instr.", "SALU"),
        ),
    ),
    (27, 13, 0, "LDS", (("busy", "LDS Util"), ("lat", "LDS Latency"))),
    (27, 13, 3, "Vector L1", (("hit", "VL1 Hit"), ("lat", "VL1 Lat"), ("stall", "VL1 Stall"))),
    (27, 13, 7, "Scalar L1", (("hit", "VL1D Hit"), ("lat", "VL1D Lat"))),
    (27, 13, 10, "Instr. L1", (("hit", "IL1 Hit"), ("lat", "IL1 Lat"))),
    (
        *(47, 12, 3, "L2"),
        (
            ("read", "L2 Rd"),
            ("writ", "L2 Wr"),
            ("atom", "L2 Atomic"),
            ("", ""),
            ("hit", "L2 Hit"),
            ("", ""),
            ("latency", ""),
            ("read", "L2 Rd Lat"),
            ("writ", "L2 Wr Lat"),
        ),
    ),
    (
        *(66, 12, 3, "Fabric"),
        (
            ("latency", ""),
            ("read", "Fabric Rd Lat"),
            ("writ", "Fabric Wr Lat"),
            ("atom", "Fabric Atomic Lat"),
        ),
    ),
    (66, 12, 10, "HBM", (("read", "HBM Rd"), ("writ", "HBM Wr"))),
)
_LOAD, _STORE, _ATOMIC = "load", "store", "atomic"
_EDGES = (
    (20, 1, _LOAD, "LDS Req"),
    *((20, 4, _LOAD, "VL1 Rd"), (20, 5, _STORE, "VL1 Wr"), (20, 6, _ATOMIC, "VL1 Atomic")),
    *((20, 8, _LOAD, "VL1D Rd"), (20, 11, _LOAD, "IL1 Fetch")),
    *((40, 4, _LOAD, "VL1_L2 Rd"), (40, 5, _STORE, "VL1_L2 Wr"), (40, 6, _ATOMIC, "VL1_L2 Atomic")),
    *((40, 8, _LOAD, "VL1D_L2 Rd"), (40, 9, _STORE, "VL1D_L2 Wr"), (40, 11, _LOAD, "IL1_L2 Rd")),
    *((59, 5, _LOAD, "Fabric_L2 Rd"), (59, 6, _STORE, "Fabric_L2 Wr")),
    (59, 7, _ATOMIC, "Fabric_L2 Atomic"),
)


def _five_wide(value: float) -> str:
    if 0 < value < 0.1:
        return f"{value:.3f}" if value >= 0.001 else f"{value:.0e}"
    return brief(value)


def chart_rows(table: Table, per: str) -> list[Row]:
    figures, canvas = {each.name: each for each in table.rows}, Canvas(_HEIGHT, WIDTH)

    def text_of(name: str) -> str:
        figure = figures[name]
        if figure.value is None:
            return "-"
        text = f"{figure.value:.0f}%" if figure.unit == "%" else _five_wide(figure.value)
        return text + "?" * bool(figure.doubt)

    for left, width, top, title, rows in _BOXES:
        canvas.box(top, left, len(rows) + 2, width, title)
        if top and canvas.cells[top - 1][left][0] == "│":  # it shares an edge with the one above
            canvas.write(top, left, "├", "dim")
            canvas.write(top, left + width - 1, "┤", "dim")
        for row, (label, name) in enumerate(rows, top + 1):
            canvas.write(row, left + 1, label, "" if name else "dim")
            if name:
                text = text_of(name)
                role = "strong" if figures[name].value else "dim"
                canvas.write(row, left + width - 1 - len(text), text, role)
    for left, row, way, name in _EDGES:
        role = "dim" if not figures[name].value else "info" if way == _LOAD else "warning"
        text = text_of(name)
        text = text.ljust(_EDGE - 1, "═") if way == _ATOMIC else " - " if text == "-" else text
        canvas.arrow(row, left, _EDGE, text, way == _LOAD, role)
    canvas.write(
        1, 20, "◀" + text_of("LDS Req").center(_EDGE - 2, "─")[:5] + "▶", canvas.cells[1][20][1]
    )
    canvas.write(9, 70, "▲  ▼", "dim")
    canvas.write(0, 43, "◀ loads  ▶ stores  ═▶ atomics", "dim")
    canvas.write(1, 43, f"Counts are per {per}, and", "dim")
    canvas.write(2, 43, "latencies in cycles. - is unknown.", "dim")
    return [*canvas.rows(), plain("")]
