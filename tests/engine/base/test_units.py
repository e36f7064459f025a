"""One reading of each typed size, shape and figure, wherever it is typed."""

import pickle
from contextlib import suppress
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui.engine.base.errors import InputError
from tui.engine.base.units import (
    BadValueError,
    Fault,
    parse_count,
    parse_quantity,
    parse_shape,
    parse_size,
    percent,
)
from tui.engine.occupancy.fields import parse_field
from tui.engine.project.options import parse_block
from tui.engine.roofline.settings import parse_block_threads, parse_memory

ANY_TEXT = st.text("0123456789.e^*x-+ kGiBms,_²٣", max_size=12)


def fault_of(parse, *arguments):
    with pytest.raises(BadValueError) as caught:
        parse(*arguments)
    return caught.value.fault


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


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *[(text, 2 << 20) for text in ("2M", "2MB", "2 MiB", "2048KB", "2,048 kb", "0x200000")],
        *[(text, 2 << 20) for text in ("2097152", "2,097,152 B", "2*1024^2", "4 x 512K")],
        *[("1.5GB", 3 << 29), ("1,5G", 3 << 29), ("2e6", 2 * 10**6), ("2 Mbyte", 2 * 10**6)],
    ],
)
def test_a_size_is_the_same_for_shared_memory_a_working_set_and_a_spec(text, size):
    readings = parse_field("smem", text), parse_memory(text), parse_quantity(text, "B", True)
    assert {parse_size(text), *readings} == {size}


@pytest.mark.parametrize(("text", "size"), [("200M", 2e8), ("200 MB", 2e8), ("2MiB", 2 << 20)])
def test_traffic_counts_in_thousands_as_bandwidth_does(text, size):
    assert parse_quantity(text, "B") == size


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("2*4096^3", "FLOP", 2 * 4096**3),
        ("2 x 1e3 GFLOP", "FLOP", 2e12),
        ("137G", "FLOP", 137e9),
        ("1.5 GiB", "B", 1.5 * 2**30),
        ("200 Mbyte", "B", 2e8),
        ("4*2**20", "B", 4 << 20),
        ("12 µs", "s", 12e-6),
        ("1.250", "", 1.25),
    ],
)
def test_figures_as_typed(text, unit, value):
    assert parse_quantity(text, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        *[(text, (2, 128, 1)) for text in ("2,128", "2, 128", "2x128", "2 * 128", "2,128,1")],
        *[(text, (1024, 1, 1)) for text in ("1024", "1,024", "1 024", "0x400", "1024.0")],
        ("1,256", (1, 256, 1)),
        ("8X8X4", (8, 8, 4)),
    ],
)
def test_a_block_shape_is_the_same_for_every_option(text, shape):
    assert parse_block(text) == shape
    assert parse_field("threads", text) == parse_block_threads(text) == prod(shape)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("32,0", Fault.ZERO),
        ("1,024,1", Fault.AMBIGUOUS),
        ("1.024", Fault.AMBIGUOUS),
        ("2,2,2,2", Fault.NOT_A_SHAPE),
        ("32,", Fault.NOT_A_NUMBER),
        ("32x-8", Fault.NEGATIVE),
        ("32.5", Fault.NOT_WHOLE),
    ],
)
def test_a_bad_block_shape_is_refused_by_every_option(text, fault):
    assert fault_of(parse_field, "threads", text) is fault
    for parse in (parse_block, parse_block_threads):
        with pytest.raises(InputError):
            parse(text)


def test_a_comma_in_a_grid_is_read_only_where_it_has_one_meaning():
    grids = ("64,64", "4,096", "1,000,000", "128x128")
    assert [parse_field("grid", text) for text in grids] == [4096, 4096, 10**6, 16384]
    for text in ("128,128", "65,536", "1,128,128"):
        assert fault_of(parse_field, "grid", text) is Fault.AMBIGUOUS


@given(ANY_TEXT, st.sampled_from(["B", "FLOP", "s", ""]))
def test_any_text_is_a_positive_figure_or_refused(text, unit):
    with suppress(BadValueError):
        assert 0 < parse_quantity(text, unit) < 1e25


@given(ANY_TEXT, st.sampled_from([parse_count, parse_size, lambda t: min(parse_shape(t, 1024))]))
def test_any_text_is_a_whole_number_or_refused(text, parse):
    with suppress(BadValueError):
        assert 0 <= parse(text) < 1e25


def test_a_bad_value_crosses_from_a_worker_whole():
    error = pickle.loads(pickle.dumps(BadValueError("x", Fault.ZERO, "Hint.")))
    assert (error.text, error.fault, error.reason) == ("x", Fault.ZERO, "zero. Hint.")
