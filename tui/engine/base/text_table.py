"""Tables of plain text, for printers and panes alike."""

from collections.abc import Collection, Iterable, Sequence


def text_table(
    rows: Iterable[Sequence[str]], heading: Sequence[str] = (), left: Collection[int] = (0,)
) -> list[str]:
    """Lay rows out in columns two spaces apart, under the heading if there is one.

    The columns numbered in `left` are flush left, and the others flush right. A column that is
    empty in every row is left out, with its heading.
    """
    columns = []
    for number, body in enumerate(zip(*rows, strict=True)):
        if any(body):
            cells = [heading[number], *body] if heading else body
            width = max(map(len, cells))
            justify = str.ljust if number in left else str.rjust
            columns.append([justify(cell, width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
