"""The columns about a launch itself, which Nsight Compute's raw and details pages share."""

import re
import sys
from functools import lru_cache

from tui.engine.base.errors import InputError
from tui.engine.base.tables import Rows, columns_of, picker
from tui.engine.base.words import shortened
from tui.engine.model import Dim3
from tui.engine.model.launches import Dispatch
from tui.engine.readers.numbers import whole

ORIGIN = "Nsight Compute"
DEVICE_NAME = "device__attribute_display_name"
_SHAPE = re.compile(r"\(?(\d{1,10})\D+(\d{1,10})\D+(\d{1,10})\)?")
_CAPABILITY = re.compile(r"(\d{1,2})(?:[.,](\d)0*)?")
_COLUMNS = (
    *("kernel name", "function name", "process id"),
    *("device", "device id", "cc", "block size", "grid size"),
)


class LaunchColumns:
    def __init__(self, rows: Rows) -> None:
        columns = columns_of(rows.header)
        self._rows, self._id_at = rows, columns.get("id")
        self._names = tuple(name for name in _COLUMNS if name in columns)
        self._pick = picker([columns[name] for name in self._names])

    def dispatch(self, row: list[str], place: int) -> Dispatch:
        """Describe a row's launch. With no column of ids, its place is its id."""
        given = str(place) if self._id_at is None else row[self._id_at].strip()
        if (number := whole(given)) is None:
            raise self._rows.damaged(
                "starts a second export with other columns; open them as two files"
                if given.lower() == "id"
                else f"is not a launch, as its ID is '{shortened(given, 20)}'"
            )
        return Dispatch(number, *described(self._names, *self._pick(row))[1:])


def no_launches(rows: Rows) -> InputError:
    return InputError(f"{rows.path} holds no launches: no kernel ran, or none matched the filters.")


@lru_cache(1024)
def described(names: tuple[str, ...], *texts: str) -> Dispatch:
    """Describe a launch by its columns. A kernel's mostly differ in nothing but their ids."""
    cells = dict(zip(names, map(str.strip, texts), strict=True))
    capability = _CAPABILITY.fullmatch(cells.get("cc", ""))
    return Dispatch(
        0,
        sys.intern(cells.get("kernel name") or cells.get("function name") or "unnamed kernel"),
        whole(cells.get("device") or cells.get("device id", "")),
        f"sm_{capability[1]}{capability[2] or 0}" if capability else None,
        _shape(cells.get("block size", "")),
        _shape(cells.get("grid size", "")),
        cells.get("process id", ""),
    )


def _shape(text: str) -> Dim3 | None:
    match = _SHAPE.fullmatch(text)
    return (int(match[1]), int(match[2]), int(match[3])) if match else None
