"""A profiler's SQLite file, opened so that nothing is written beside it."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch
from tui.engine.base.jobs import progress
from tui.engine.base.user_files import head_of
from tui.engine.readers.traces.builder import BATCH, LIMIT, MOST_EVENTS, Builder
from tui.engine.readers.traces.packed import GZIP, Pieces

_STEPS_PER_TICK, _TICKS_PER_MIB = 1_000_000, 200  # reading a megabyte takes under one tick


class Database:
    def __init__(self, connection: sqlite3.Connection, builder: Builder) -> None:
        self._connection, self._builder = connection, builder
        found = connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        self.tables = {name for (name,) in found}
        self.is_damaged = False

    def columns(self, table: str) -> set[str]:
        return {row[1] for row in self._connection.execute(f'PRAGMA table_info("{table}")')}

    def batches(self, table: str, columns: Sequence[str], where: str = "1") -> Iterator[list[Any]]:
        """Yield lists of columns. A column that this version lacks is null, and a table empty."""
        if table not in self.tables:
            return
        known = self.columns(table)
        chosen = ", ".join(f'"{name}"' if name in known else "NULL" for name in columns)
        rows: list[Any] = []
        try:
            query = f'SELECT {chosen} FROM "{table}" WHERE {where} LIMIT {MOST_EVENTS + 1}'
            for row in self._connection.execute(query):
                rows.append(row)
                if len(rows) == BATCH:
                    progress(f"Reading {self._builder.path.name}")
                    yield list(zip(*rows, strict=True))
                    rows = []
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
                raise
            self.is_damaged = True
        if rows:
            yield list(zip(*rows, strict=True))

    def rows(self, table: str, *columns: str, where: str = "1") -> Iterator[tuple[Any, ...]]:
        for batch in self.batches(table, columns, where):
            yield from zip(*batch, strict=True)


@contextmanager
def opened(path: Path, builder: Builder) -> Iterator[Database]:
    scratch, is_cut_off = Scratch(), False
    LIMIT.check(path)
    for log in (Path(f"{path}-wal"), Path(f"{path}-journal")):
        if os.path.isfile(log) and log.stat().st_size:
            builder.lacks(
                f"It is still being written, or its writer was killed: {log.name} is not read.",
                "Let the profiler finish. If it was killed, open a copy of both once with sqlite3.",
            )
    if head_of(path).startswith(GZIP):
        pieces, path = Pieces(path), scratch.path / "unpacked"
        with path.open("wb") as file:
            file.writelines(pieces)
        is_cut_off = pieces.is_cut_off
    ticks = iter(range(_TICKS_PER_MIB * (1 + (path.stat().st_size >> 20)), -1, -1))
    try:
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            connection.set_progress_handler(lambda: not next(ticks, 0), _STEPS_PER_TICK)
            connection.execute("PRAGMA trusted_schema = OFF")
            # With this, SQLite reads the pages that a file which is cut off still has.
            connection.execute("PRAGMA writable_schema = ON")
            yield (database := Database(connection, builder))
            is_cut_off |= database.is_damaged or _lacks_pages(path)
    except sqlite3.Error as error:
        raise InputError(f"{builder.path} is a damaged or cut-off database: {error}.") from error
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"{builder.path} is damaged: its tables do not fit together.") from error
    if is_cut_off:
        builder.is_cut_off()


def _lacks_pages(path: Path) -> bool:
    head = head_of(path)
    page_bytes, pages = int.from_bytes(head[16:18]), int.from_bytes(head[28:32])
    return path.stat().st_size < (65536 if page_bytes == 1 else page_bytes) * pages
