"""What the lines above and below the tabs say."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tui.engine.base.words import counted, shortened
from tui.engine.model import Kernel
from tui.views.spans import Row, Span

_ROOM_FOR_TAB_NAMES, _ROOM_FOR_SPACES, _ROOM_FOR_TITLE = 76, 100, 120  # columns
_ROOM_FOR_LONG_NAMES, _SHORT_NAMES = 88, {"Occupancy": "Occup", "Roofline": "Roof"}


def top_row(
    names: Mapping[int, str],
    current: int,
    kernel: Kernel | None,
    width: int,
    is_outdated: bool = False,
) -> Row:
    gap, space = " " if width >= _ROOM_FOR_TITLE else "", " " if width >= _ROOM_FOR_SPACES else ""
    tabs = list[Span]()
    for number, name in names.items():
        role = "match" if number == current else ""
        is_named = number == current or width >= _ROOM_FOR_TAB_NAMES
        if number != current and width < _ROOM_FOR_LONG_NAMES:
            name = _SHORT_NAMES.get(name, name)
        tabs += [("" if gap else " ", ""), (f"{gap}{number}", role or "info")]
        tabs.append((f"{space}{name}{gap}" if is_named else "", role))
    title = [(" gpulens ", "strong")] if gap or not kernel else []
    if kernel is None:
        return Row([], title, tabs)
    arch = kernel.arch or kernel.vendor.upper()
    state = ("outdated", "warning") if is_outdated else (arch, "")
    room = width - sum(len(text) for text, _ in (*title, *tabs, state)) - 4
    return Row([(f" {shortened(Path(kernel.input).name, max(room, 4))}  ", ""), state], title, tabs)


def bottom_row(
    news: Span | None, hints: Sequence[str], problems: int, unchecked: int, width: int
) -> Row:
    """News takes the place of the tab's own keys."""
    counts = [counted(problems, "problem")] if problems else []
    counts += [f"{unchecked:,} unchecked"] if unchecked else []
    keys = [*([f"! {', '.join(counts)}"] if counts else []), "? help", "q quit"]
    tail = [(" ", ""), *_key_spans(keys, width)]
    body = [news] if news else _key_spans(hints, width - 2 - sum(len(text) for text, _ in tail))
    return Row(body, [(" ", "")], tail)


def _key_spans(hints: Iterable[str], room: int) -> list[Span]:
    spans: list[Span] = []
    for hint in hints:
        room -= len(hint) + 2
        key, _, meaning = hint.partition(" ")
        if room >= 0:
            spans += [(key, "info"), (f" {meaning}  ", "")]
    return spans
