"""The CSV reader, on files as people and programs save them."""

import csv
from io import StringIO
from pathlib import Path

import pytest

from tui.engine.base.errors import InputError
from tui.engine.base.tables import Rows, header_naming, rows_of

HEADER = ["Time (a, b; c)", "Kernel Name"]
BODY = [["1,5", 'k<1, 2>("x")'], ["2", "two\nlines"]]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_any_dialect_gives_the_same_rows(tmp_path, separator, line_end, quoting):
    text = StringIO()
    rows = [[], HEADER, BODY[0], ["", ""], [], HEADER, BODY[1]]
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(rows)
    saved = f'\ufeffKernel Name\nA title; with "a quote\n{text.getvalue()}==PROF== Done\nBye\n'
    (path := tmp_path / "a.csv").write_bytes(saved.replace("\n", line_end).encode())
    with rows_of(path, header_naming("kernel name")) as table:
        assert [table.header, *table.whole()] == [HEADER, *BODY]


@pytest.mark.parametrize(("amid_output", "kept"), [(True, []), (False, [["H100"]])])
def test_a_lone_word_is_skipped_only_amid_a_programs_output(amid_output, kept):
    rows = Rows(Path("a.csv"), StringIO("cc,regs\nH100\n"), header_naming("cc"), amid_output)
    assert [*rows] == kept


@pytest.mark.parametrize("row", ['1,"open', '1,"a"b', "1", "1,2,3"])
def test_a_damaged_row_is_named_by_its_line(row):
    rows = Rows(Path("a.csv"), StringIO(f"title\nid,name\n0,k\n{row}"), header_naming("id"))
    with pytest.raises(InputError, match=r"^a\.csv:4:"):
        list(rows.whole())
