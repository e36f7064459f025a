"""A trace's CSV file, as batches of named columns, up to a cut."""

from collections.abc import Iterator
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.tables import IsHeader, Rows, rows_of
from tui.engine.readers.traces.builder import BATCH, Builder

Columns = dict[str, tuple[str, ...]]
"""By the header's names, in lower case."""


def batches_of(path: Path, is_header: IsHeader, builder: Builder) -> Iterator[Columns]:
    with rows_of(path, is_header) as rows:
        names, batch = [name.strip().lower() for name in rows.header], list[list[str]]()
        for row in up_to_cut(rows, builder):
            batch.append(row)
            if len(batch) == BATCH:
                yield dict(zip(names, zip(*batch, strict=True), strict=True))
                batch = []
        if batch:
            yield dict(zip(names, zip(*batch, strict=True), strict=True))


def up_to_cut(rows: Rows, builder: Builder) -> Iterator[list[str]]:
    """Yield whole rows. A damaged one is a cut if the file ends inside it, and else an error."""
    try:
        yield from rows.whole()
    except InputError as error:
        is_last = next(iter(rows), None) is None and not rows.has_last_line_end
        if rows.line_number < 3 or not (is_last or isinstance(error.__cause__, EOFError)):
            raise
        builder.is_cut_off()
