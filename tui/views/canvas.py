"""A grid of styled characters, for drawing boxes and arrows on."""

from itertools import groupby

from tui.views.spans import Row


class Canvas:
    def __init__(self, height: int, width: int) -> None:
        self.cells = [[(" ", "")] * width for _ in range(height)]

    def write(self, row: int, column: int, text: str, role: str = "") -> None:
        self.cells[row][column : column + len(text)] = [(letter, role) for letter in text]

    def box(self, top: int, left: int, height: int, width: int, title: str = "") -> None:
        for row in range(top, top + height):
            ends, fill = (
                ("┌┐", "─")
                if row == top
                else ("└┘", "─")
                if row == top + height - 1
                else ("││", " ")
            )
            self.write(row, left, ends[0] + fill * (width - 2) + ends[1], "dim")
        self.write(top, left + 2, title, "strong")

    def arrow(self, row: int, left: int, width: int, text: str, is_load: bool, role: str) -> None:
        drawn = f"◀{text:─>{width - 1}}" if is_load else f"{text:─<{width - 1}}▶"
        self.write(row, left, drawn, role)

    def rows(self) -> list[Row]:
        return [
            Row(
                [
                    ("".join(letter for letter, _ in run), role)
                    for role, run in groupby(row, lambda e: e[1])
                ]
            )
            for row in self.cells
        ]
