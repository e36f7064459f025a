"""Times against the peaks of the datasheets, and what a finding is said to cost."""

from dataclasses import replace

import pytest
from pytest import approx

from tests.engine.timing.modelled import analysis_of, estimate_of
from tests.helpers import ROOT
from tui.engine.gpu.machine import machine_named, machines
from tui.engine.gpu.table import boards, version_of
from tui.engine.model.estimate import Unit
from tui.engine.model.roofline import CONTENDED, DRAM, Ceiling, Roofline
from tui.engine.roofline import stored
from tui.engine.rules import all_rules

FULL = 82 * 6 * 20  # blocks of 256 threads, for twenty whole waves of an RTX 3090


def test_every_gpu_from_turing_on_can_be_modelled_and_its_lanes_give_its_peak():
    recent = [b for b in boards() if version_of(b.device.capability.name) >= (7, 5)]
    assert [machine.name for machine in machines()] == [board.name for board in recent]
    for machine, board in zip(machines(), recent, strict=True):
        peak = 2 * machine.pipes.fp32 * machine.multiprocessors * machine.clock_mhz / 1e6
        assert peak == approx(board.tflops["fp32"], rel=0.03), board.name
        assert machine_named(machine.name) == machine


def test_streaming_comes_near_the_peak_of_dram_whatever_the_clock():
    fast, slow = (estimate_of("copy_wide", 1 << 16, clock=clock) for clock in (1695, 1400))
    assert fast.limiter is Unit.DRAM and slow.time_ns == approx(fast.time_ns, rel=0.05)
    assert 0.85 < 2 * 16 * 2**24 / fast.time_ns / 936 < 0.97


def test_arithmetic_comes_near_the_peak_of_fp32_and_follows_the_clock():
    fast, slow = (estimate_of("chain", FULL, clock=c, a=0.5, n=4096) for c in (1695, 1695 / 2))
    assert fast.flops["fp32"] == approx(2 * 4096 * 256 * FULL, rel=0.01)
    assert 0.8 < fast.flops["fp32"] / fast.time_ns / 35_600 < 1
    assert slow.time_ns == approx(2 * fast.time_ns, rel=0.02)


def test_one_warp_waits_four_cycles_for_each_dependent_result():
    estimate = estimate_of("chain", 1, 32, clock=1000, a=0.5, n=1 << 20)
    assert estimate.limiter is Unit.LATENCY
    assert estimate.time_ns == approx(4 * 2**20, rel=0.15)


def test_one_block_more_than_the_sms_hold_costs_a_wave():
    full, over = (estimate_of("chain", grid, 1024, a=0.5, n=1 << 16) for grid in (82, 83))
    assert over.time_ns == approx(2 * full.time_ns, rel=0.05)


def test_a_tiny_launch_takes_the_launch_overhead():
    estimate = estimate_of("copy", 1, n=32)
    assert estimate.limiter is Unit.LAUNCH and 1900 < estimate.time_ns < 3000


def test_atomics_on_one_address_take_turns():
    one, own = (estimate_of(name, FULL) for name in ("one_total", "own_totals"))
    assert one.limiter is Unit.ATOMICS and one.time_ns > 30 * own.time_ns


def test_only_an_architecture_that_was_never_measured_says_so():
    held, other = (estimate_of("copy", FULL, gpu=gpu) for gpu in ("RTX 3090", "RTX 5090"))
    assert held.is_held and not other.is_held
    assert other.spread[0] < held.spread[0] < 1 < held.spread[1] < other.spread[1]


def test_a_roofline_run_gives_a_card_its_own_figures_unless_it_was_disturbed():
    def modelled():
        return estimate_of("copy_wide", 1 << 16)

    roof = Ceiling("memory", DRAM, 600.0, clock_mhz=1500)
    made_up = Roofline(
        "NVIDIA GeForce RTX 3090", "gpu", "measured", (roof,), time="2026-01-01T00:00:00"
    )
    stored.keep(replace(made_up, host="busy", ceilings=(replace(roof, flags=(CONTENDED,)),)))
    assert modelled().clock_mhz == machine_named("RTX 3090").clock_mhz
    stored.keep(made_up)
    assert (modelled().clock_mhz, modelled().clock_origin) == (1500, "measured")
    assert 2 * 16 * 2**24 / modelled().time_ns == approx(600, rel=0.05)
    assert estimate_of("copy_wide", 1 << 16, gpu="RTX 3080").clock_origin == "boost"


@pytest.mark.parametrize(
    ("pair", "rule", "arguments"),
    [
        ("conflict", "bank-conflict", {"n": 1024}),
        ("doubles", "accidental-fp64", {"n": 1024}),
        ("stride", "uncoalesced-access", {}),
        ("division", "invariant-division", {"n": 1024, "d": 3.0}),
    ],
)
def test_a_findings_gain_is_near_that_of_the_kernel_written_without_it(pair, rule, arguments):
    slow, fixed = (analysis_of(f"{pair}_{end}", FULL, **arguments) for end in ("slow", "fixed"))
    finding, gained = slow.findings[0], slow.estimate.time_ns / fixed.estimate.time_ns
    assert finding.rule == rule and finding.speedup > 1.5
    saved = slow.estimate.time_ns - fixed.estimate.time_ns
    assert finding.cost_ns == approx(saved, rel=0.35), (finding.speedup, gained)


def test_a_fault_of_correctness_leads_and_a_cheap_warning_stays_a_warning():
    wrong, cheap = analysis_of("minor_and_wrong", FULL, a=0.5, n=1 << 16).findings
    assert (wrong.rule, wrong.is_minor, wrong.cost_ns) == ("divergent-barrier", False, None)
    assert (cheap.rule, cheap.is_minor, cheap.severity) == ("uncoalesced-access", True, "warning")


def test_nothing_is_minor_while_the_size_is_unknown():
    cheap = analysis_of("minor_and_wrong", FULL, a=0.5).findings[-1]
    assert cheap.speedup < 1.02 and cheap.cost_ns is None and not cheap.is_minor


def test_a_rule_is_priced_or_is_of_correctness_or_is_named_in_the_manual_as_neither():
    unpriced = (ROOT / "docs/time.md").read_text().split("hides another.")[1].split("no price")[0]
    for rule in all_rules():
        assert [bool(rule.cure), rule.is_of_correctness, f"`{rule.name}`" in unpriced].count(
            True
        ) == 1, rule.name
