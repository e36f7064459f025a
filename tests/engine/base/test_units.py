import pytest

from tui.engine.base.units import percent


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (None, "-"),
        (0, "0%"),
        (0.0004, "<0.1%"),
        (0.0005, "0.1%"),
        (0.0625, "6.3%"),
        (0.0996, "10%"),
        (0.625, "63%"),
        (1, "100%"),
        (2.5, "250%"),
    ],
)
def test_percent_takes_a_share_of_one_and_rounds_halves_up(share, text):
    assert percent(share) == text
