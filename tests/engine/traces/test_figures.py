import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traced import Program, summary_of, training
from tui.engine.analysis.traces import Recording, open_recording
from tui.engine.model.trace import NONE, Host, Inputs, Work
from tui.engine.readers.traces.builder import Builder
from tui.engine.traces.flops import arithmetic_of
from tui.engine.traces.intervals import union
from tui.engine.traces.links import Links
from tui.engine.traces.profiler_command import command_for, function_of
from tui.engine.traces.tracks import Timeline

INTERVALS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 15)), min_size=1, max_size=25)


def columns(intervals):
    start, length = np.array(intervals).T
    return {"start": start, "end": start + length}


def trace_of(intervals):
    builder = Builder(Path("made-up"))
    common = {**columns(intervals), "name": builder.names["x"]}
    builder.add_host(**common, kind=Host.OPERATOR, thread=builder.threads[0, 0])
    builder.add_activities(**common, kind=Work.KERNEL, device=0)
    return builder.finish("a test")


@given(INTERVALS, st.integers(-2, 60), st.integers(0, 60))
def test_a_union_holds_each_moment_once(intervals, first, length):
    moments = {time for start, size in intervals for time in range(start, start + size)}
    found = union(**columns(intervals))
    assert found.total == len(moments)
    inside = moments & set(range(first, first + length))
    assert found.within(np.array([first]), np.array([first + length])) == len(inside)


@given(INTERVALS)
def test_the_innermost_event_is_the_last_to_start_of_those_open(intervals):
    trace, times = trace_of(intervals), np.arange(60)
    start, end = trace.host.start, trace.host.end
    expected = [max(np.flatnonzero((start <= t) & (t < end)), default=NONE) for t in times]
    assert Links(trace).innermost(Host.OPERATOR, np.zeros(60, int), times).tolist() == expected


@given(INTERVALS)
def test_the_timeline_has_each_event_once_and_none_over_another(intervals):
    parts = Recording([trace_of(intervals)]).parts
    tracks = Timeline(parts).tracks_of(parts)
    for kind in (None, Host.OPERATOR):
        rows = [row for track in tracks if track.kind is kind for row in track.rows]
        assert sorted(rows) == list(range(len(intervals)))
    assert all((track.times.start[1:] >= track.times.end[:-1]).all() for track in tracks)


def inputs(dims, *scalars, kind="float"):
    lists = dims, [kind] * len(dims), [""] * len(dims) + list(scalars)
    return Inputs(*(json.dumps(values).encode() for values in lists))


IMAGE, FILTER, HEADS = [8, 3, 224, 224], [64, 3, 7, 7], [2, 16, 512, 64]
FORWARD = 2 * (8 * 64 * 112 * 112) * (3 * 7 * 7)
STRIDED = "[2, 2]", "[3, 3]", "[1, 1]"


@pytest.mark.parametrize(
    ("name", "given_inputs", "flops"),
    [
        ("addmm", inputs([[512], [141, 512], [512, 512]]), 73_996_800),
        ("bmm", inputs([[4, 5, 6], [4, 6, 7]]), 2 * 4 * 5 * 6 * 7),
        ("mm", inputs([[4.0, 5.0], [5.0, 7.0]]), 2 * 4 * 5 * 7),
        ("mm", inputs([[4.5, 5], [5, 7]]), None),
        ("convolution", inputs([IMAGE, FILTER, []], *STRIDED, "False", "[0, 0]", "1"), FORWARD),
        ("miopen_convolution", inputs([IMAGE, FILTER, []], "[3, 3]", "[2, 2]", "[1]"), FORWARD),
        (
            "convolution",
            inputs([[8, 64, 112, 112], FILTER, []], *STRIDED, "True", "[1, 1]", "1"),
            FORWARD,
        ),
        (
            "convolution_backward",
            inputs(
                [[8, 64, 112, 112], IMAGE, FILTER],
                "[0]",
                *STRIDED,
                "False",
                "[0]",
                "1",
                "[False, True, True]",
            ),
            FORWARD,
        ),
        ("_scaled_dot_product_flash_attention", inputs([HEADS] * 3, "0.", "True"), 2**30),
        ("_flash_attention_forward", inputs([HEADS] * 3, *[""] * 5, "False"), 2**26),
        ("mm", inputs([[4, 5], [6, 7]]), None),
        ("mm", inputs([["a", 5], [5, 7]]), None),
        ("convolution", inputs([IMAGE, FILTER]), None),
    ],
)
def test_flops_follow_from_shapes(name, given_inputs, flops):
    found = arithmetic_of(f"aten::{name}", given_inputs)
    assert (found and found.flops) == flops


def test_attention_counts_at_one_level_and_under_its_own_roof(data):
    summary = open_recording([data / "traces" / "h100_bert"]).summary()
    [attention] = [entry for entry in summary.rated if "attention" in entry.name]
    assert (attention.count, attention.work.flops) == (4, 2 * 8 * 141 * 141 * 128)
    assert attention.roof(summary.datasheet).compute.name == "tensor-bf16"


def test_the_backward_pass_takes_the_line_of_its_forward_operator(tmp_path):
    program = Program()
    with (
        program.inside("model.py(7): forward", "python_function"),
        program.inside("torch/nn/functional.py(9): relu", "python_function"),
        program.inside("aten::relu", **{"Sequence number": 0}),
    ):
        program.launch(length=10)
    program.thread = 2
    with program.inside("ReluBackward0", **{"Sequence number": 0, "Fwd thread id": 1}):
        program.launch(length=30)
    [line] = summary_of(tmp_path, program).lines
    assert (line.name, line.count, line.gpu_ns) == ("model.py(7): forward", 2, 40_000)


def test_a_range_holds_all_that_it_launches_and_recursion_counts_once(tmp_path):
    program = Program()
    with program.inside("layer", "user_annotation"):
        program.launch(length=10)
        with program.inside("layer", "user_annotation"), program.inside("up", "user_annotation"):
            program.copy("HtoD (Pinned -> Device)", 4, 5)
    program.launch()
    ranges = summary_of(tmp_path, program).ranges
    assert [(r.name, r.count, r.gpu_ns) for r in ranges] == [("layer", 1, 15_000), ("up", 1, 5000)]


def test_the_ncu_command_skips_every_earlier_launch_that_its_filter_matches(tmp_path):
    program = training(steps=1)
    program.launch("void ns::scan<int>(int*)", 5)
    program.launch("void ns::scan_tail<int>(int*)", 5)
    program.launch("void ns::scan<float>(float*)", 5)
    program.launch("void ns::scan<float>(float*)", 9000)
    summary = summary_of(tmp_path, program)
    words = shlex.split(command_for(summary.parts[0].links, summary.kernels[0].example).text)
    options = dict(zip(words[1::2], words[2::2], strict=False))
    assert [options[f"--{o}"] for o in ("kernel-name", "launch-skip", "launch-count")] == [
        "scan",
        "2",
        "1",
    ]
    assert (
        function_of("std::enable_if<!(false), void>::type (anonymous namespace)::gemv<int>(int)")
        == "gemv"
    )
