from tui.engine.base.text_table import text_table


def test_columns_fit_their_widest_cell_or_heading():
    rows = [("DRAM", "3,350", "read"), ("L2", "12", "")]
    assert text_table(rows, ("Roof", "Rate", "Pattern"), left=(0, 2)) == [
        "Roof   Rate  Pattern",
        "DRAM  3,350  read",
        "L2       12",
    ]


def test_an_empty_column_goes_with_its_heading():
    assert text_table([("a", "", "1")], ("Name", "Spread", "N")) == ["Name  N", "a     1"]


def test_without_a_heading_the_first_row_counts_as_any_other():
    assert text_table([("a", "1"), ("bb", "")]) == ["a   1", "bb"]


def test_no_rows_give_no_lines():
    assert text_table([], ("Name",)) == []
