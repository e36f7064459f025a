"""Counts and traffic from code alone, against what can be counted by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.engine.timing.modelled import analysis_of, estimate_of, executed
from tui.engine.timing.counts import Counter
from tui.engine.timing.footprints import of_accesses, repeated


@pytest.mark.parametrize("n", [1, 7, 256, 1001, 8192])
def test_a_loop_runs_as_often_as_its_bound_says_however_it_is_unrolled(n):
    assert executed(analysis_of("chain", 10, a=0.5, n=n), "FFMA") == approx(10 * 8 * n)


def test_a_longer_loop_costs_no_more_to_count(monkeypatch):
    steps, run_block = [], Counter._block
    monkeypatch.setattr(Counter, "_block", lambda *given: (steps.append(1), run_block(*given)))
    small = analysis_of("product", (8, 32), (32, 8), n=256)
    for_small = len(steps)
    large = analysis_of("product", (256, 1024), (32, 8), n=8192)
    assert (executed(small, "FFMA"), executed(large, "FFMA")) == approx((256**3 / 32, 8192**3 / 32))
    assert len(steps) - for_small <= for_small


def test_threads_past_the_end_do_nothing():
    assert executed(analysis_of("copy", 4, n=300), "STG") == approx(10)


def test_a_grid_stride_loop_reads_each_element_once():
    analysis = analysis_of("strided_sum", 328, n=1 << 26)
    assert executed(analysis, "LDG") == approx(2**26 / 32, rel=0.01)
    assert analysis.estimate.traffic.dram_read == approx(4 << 26, rel=0.01)


def test_blocks_that_differ_are_sampled_across_the_grid():
    assert executed(analysis_of("triangle", 1000), "LDG") == approx(8 * sum(range(1000)), rel=0.02)


def test_what_blocks_share_comes_from_dram_once_if_it_fits_in_l2():
    traffic = estimate_of("product", (16, 64), (32, 8), n=512).traffic
    assert traffic.dram_read == approx(2 * 4 * 512**2, rel=0.05)
    assert traffic.l2_read == approx(16 * 64 * (8 + 32) * 512 * 4, rel=0.05)


def test_and_again_for_each_wave_if_it_does_not():
    sizes = {"grid": (64, 256), "block": (32, 8), "n": 2048}
    small, large = (
        estimate_of("product", gpu=gpu, **sizes).traffic for gpu in ("RTX 3090", "L40S")
    )
    assert large.dram_read == approx(2 * 4 * 2048**2, rel=0.05)
    assert small.dram_read > 10 * large.dram_read


def test_a_loop_of_unknown_length_gives_its_cycles_and_asks_for_the_bound():
    estimate = estimate_of("chain", 8200, a=0.5)
    assert (estimate.missing, estimate.time_ns, estimate.bounds) == (("n",), None, {})
    hot = estimate.loops[0]
    assert hot.iterations is None and hot.cycles == approx(64 / 4, rel=0.2)


def test_a_bound_that_only_guards_is_assumed_and_said():
    estimate = estimate_of("copy", 1000)
    assert estimate.time_ns == estimate_of("copy", 1000, n=256_000).time_ns
    assert any("`n`" in text for text in estimate.assumptions)


@pytest.mark.parametrize("grid", [None, (64, 32, 32), (500, 500)])
def test_an_assumed_bound_covers_an_index_through_all_axes(grid):
    analysis = analysis_of("copy_by_rank", grid)
    assert executed(analysis, "STG") == approx(analysis.estimate.counts[0])


def test_a_branch_on_data_widens_the_range_down_to_skipping_it():
    guessed, skipped = estimate_of("when_positive", 8200), estimate_of("copy", 8200)
    assert guessed.time_ns > 5 * skipped.time_ns > 5 * guessed.low_ns
    assert len(guessed.assumptions) > len(estimate_of("stride_fixed", 8200).assumptions)


@given(
    st.lists(st.integers(0, 200), min_size=1, max_size=8),
    st.lists(st.tuples(st.integers(-300, 300), st.integers(1, 9)), max_size=3),
)
def test_a_footprint_has_the_sectors_that_its_addresses_fall_in(words, repeats):
    addresses = 4 * np.array(words) + (1 << 20)
    footprint = repeated(of_accesses(addresses, 4), [(4 * step, times) for step, times in repeats])
    for step, times in repeats:
        addresses = (addresses[:, None] + 4 * step * np.arange(times)).ravel()
    assert footprint.size(32) == 32 * len(set(addresses // 32))
