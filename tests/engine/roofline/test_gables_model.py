"""The Gables model, placing a kernel, and typed figures."""

import json
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui.engine.model.roofline import Processor
from tui.engine.roofline.gables import Model


@pytest.mark.parametrize(
    ("bandwidth", "offload", "intensity", "bounds", "attainable", "limit"),
    [
        (10, 0, 0.1, {"IP0": 40, "memory": 80}, 40, "IP0's peak"),
        (10, 0.75, 0.1, {"IP0": 160, "IP1": 2, "memory": 1.328}, 1.328, "the shared memory"),
        (30, 0.75, 0.1, {"IP0": 160, "IP1": 2, "memory": 3.983}, 2, "IP1's link"),
        (20, 0.75, 8, {"IP0": 160, "IP1": 160, "memory": 160}, 160, "balanced"),
    ],
)
def test_the_two_processor_example(run, bandwidth, offload, intensity, bounds, attainable, limit):
    processors = (
        "--processor",
        f"40,6,8,{1 - offload}",
        "--processor",
        f"200,15,{intensity},{offload}",
    )
    model = json.loads(
        run("roofline", *processors, "--bandwidth", bandwidth, "--format", "json")[1]
    )["model"]
    assert model["bounds"] == pytest.approx(bounds, abs=5e-4)
    assert model["gflops"] == pytest.approx(attainable, abs=5e-4)
    assert model["bottleneck"] == limit


figures = st.floats(0.1, 1000)
processors = st.builds(Processor, st.just("IP"), figures, figures, figures, st.booleans())


@given(st.tuples(processors, processors, processors), figures)
def test_no_shares_beat_the_best(chosen, bandwidth):
    def by_times(shares):
        """The model's other form: the longest of the times for a unit of work."""
        pairs = list(zip(chosen, shares, strict=True))
        times = [max(f / each.peak, f / each.intensity / each.link) for each, f in pairs]
        return 1 / max(
            *times, sum(f / e.intensity for e, f in pairs if e.shares_memory) / bandwidth
        )

    best = Model(chosen, (1, 0, 0), bandwidth).best()
    grid = [
        (a / 12, b / 12, (12 - a - b) / 12) for a, b in product(range(13), repeat=2) if a + b <= 12
    ]
    assert best.gflops == pytest.approx(by_times(best.shares))
    assert best.gflops >= max(map(by_times, grid)) * (1 - 1e-9)


@pytest.mark.parametrize(
    ("point", "roof", "bound", "share"),
    [
        ("1G,3.35 Gbyte,2ms", "DRAM", "memory", 0.5),
        ("66.9 TFLOP,1e9,4 s", "fp32", "compute", 0.25),
        ("989.4T,1GiB,2s,Tensor-BF16", "tensor-bf16", "compute", 0.5),
    ],
)
def test_a_point_has_its_binding_roof_and_distance(run, point, roof, bound, share):
    document = json.loads(
        run("roofline", "--datasheet", "h100", "--point", point, "--format", "json")[1]
    )
    [placed] = document["points"]
    assert (placed["roof"], placed["bound"], placed["share"]) == (roof, bound, pytest.approx(share))
    assert {each["source"] for each in document["ceilings"]} == {"datasheet"}


def test_a_point_above_its_roof_says_by_how_much(run):
    words = ("roofline", "--datasheet", "H100", "--point", "1G,6.7e9,1ms")
    assert json.loads(run(*words, "--format", "json")[1])["points"][0]["share"] == pytest.approx(2)
    assert " 2x " in run(*words)[1]
