"""Which sector or bank each lane of a request touches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tui.engine.access_model.costs import BANK, BANKS, Shape, served_together
from tui.views.spans import Block, Row, Span, paragraph

_NAMES = "0123456789abcdefghijklmnopqrstuv" + "ABCDEFGHIJKLMNOPQRSTUVWXYZ@#$%&?"
Lanes = Sequence[int | None]


def lane_map(lanes: Lanes, shape: Shape) -> Iterator[Block]:
    yield from _sectors(lanes, shape) if shape.space == "global" else _banks(lanes, shape)


def _key(shape: Shape) -> str:
    names = "0 to 9 and a to v" if shape.warp == 32 else "0 to 9, a to v, A to Z and @#$%&?"
    return f"Lanes are {names}; * is several."


def _cell(lanes: Sequence[int], role: str = "good") -> Span:
    return ("·", "dim") if not lanes else ("*" if lanes[1:] else _NAMES[lanes[0]], role)


def _by_unit(lanes: Lanes, size: int, unit: int) -> dict[int, list[int]]:
    found: dict[int, list[int]] = defaultdict(list)
    for lane, address in enumerate(lanes):
        for each in (
            range(address // unit, (address + size - 1) // unit + 1) if address is not None else ()
        ):
            found[each].append(lane)
    return found


def _sectors(lanes: Lanes, shape: Shape) -> Iterator[Block]:
    unit = min(shape.size, 4)
    wanted, across = _by_unit(lanes, shape.size, unit), shape.sector // unit
    sectors = sorted({each // across for each in wanted})
    spans: list[Span] = []
    for sector, following in pairwise([*sectors, sectors[-1] + 1]):
        cells = (_cell(wanted.get(sector * across + at, ())) for at in range(across))
        spans += [("[", "dim"), *cells, ("] " if following == sector + 1 else "]… ", "dim")]
        if len(spans) + across + 2 > 66:
            yield Row(spans)
            spans = []
    if spans:
        yield Row(spans)
    yield Row()
    size = f"{unit} bytes" if unit > 1 else "a byte"
    whole = f"{shape.sector}-byte {'segment' if shape.memory else 'sector'}"
    legend = f"[ ] is a {whole}, and each mark {size}. · is fetched but unused; … is a gap."
    yield paragraph(f"{legend} {_key(shape)}", role="dim")


def _banks(lanes: Lanes, shape: Shape) -> Iterator[Block]:
    banks, row = (shape.memory.banks, "an LDS cycle") if shape.memory else (BANKS, "a wavefront")
    gap = " " if banks == BANKS else ""
    legend = f"Each row is {row}; ▲ marks those from bank conflicts. {_key(shape)}"
    yield paragraph(legend, role="dim")
    yield Row(
        [("".join(f"{bank:<8}" for bank in range(0, banks, banks // 8)), "dim")], [("bank ", "dim")]
    )
    number = 0
    for served in served_together(lanes, shape):
        own = [address if lane in served else None for lane, address in enumerate(lanes)]
        queues: dict[int, list[list[int]]] = defaultdict(list)
        for word, readers in _by_unit(own, shape.size, BANK).items():
            queues[word % banks].append(readers)
        for depth in range(max(map(len, queues.values()), default=0)):
            turns = (queues[bank][depth : depth + 1] or [[]] for bank in range(banks))
            cells = (_cell(each[0], "error" if depth else "good") for each in turns)
            label = f"{'▲' if depth else ' '}{(number := number + 1):>3} "
            yield Row(
                [(text + gap, role) for text, role in cells],
                [(label, "warning" if depth else "dim")],
            )
