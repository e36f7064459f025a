"""Telling kernels and runs apart, and what a gate may not pass over."""

import csv

import pytest

from tests.helpers import opened, write
from tests.made_up import trace, write_rows
from tui.engine.base.errors import InputError
from tui.engine.cpp.names import best_named

NAMES = [
    "fwd::step(float*)",
    "bwd::step(float*)",
    "k(float*)",
    "k(double*)",
    "void g<C<float, 64> >(float*)",
    "at::native::fill(int const*)",
]


@pytest.mark.parametrize(
    ("profiled", "expected"),
    [
        ("bwd::step(float *)", [1]),
        ("step(float *)", [0, 1]),
        ("other::step(float *)", []),
        ("k(double *)", [3]),
        ("k", [2, 3]),
        ("void g<C<float, (int)64>>(float *)", [4]),
        ("void g<C<double, 128>>(float *)", []),
        ("at::fill(const int *)", [5]),
    ],
)
def test_a_profiled_name_finds_its_own_kernel(profiled, expected):
    assert best_named(profiled, NAMES, str) == [NAMES[each] for each in expected]


def traces(folder, *runs):
    return [
        write(folder / f"{number}.csv", trace(*((name, 16, ns) for name, ns in run.items())))
        for number, run in enumerate(runs)
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"k(float*)": 1, "k(double*)": 9}, {"k(float*, int)": 9, "k(double*, int)": 1}),
        ({"fwd::step(float*)": 1}, {"bwd::step(float*)": 9}),
    ],
)
def test_kernels_are_not_paired_by_guess(run, tmp_path, old, new):
    status, _, errors = run("diff", *traces(tmp_path, old, new))
    assert status == 2
    assert "no kernel in common" in errors


def test_a_lone_kernel_is_paired_across_new_parameters(as_json, tmp_path):
    paths = traces(tmp_path, {"k(float*)": 1000}, {"k(float*, int)": 9000})
    found = as_json("diff", *paths, "--fail-on", "regression", status=1)
    assert (found["kernels"][0]["unchecked"], found["unchecked"]) == (["spills", "warnings"], [])


def test_two_runs_that_took_as_long_stay_two(as_json, tmp_path):
    assert as_json("counters", *traces(tmp_path, {"k": 1000}, {"k": 1009}))["dispatches"] == 2


@pytest.fixture
def rows(data):
    def read(name):
        with (data / "ncu" / f"{name}.csv").open(newline="") as file:
            return list(csv.reader(file))

    return read


def test_an_export_cut_between_rows_is_not_taken_for_whole(rows, tmp_path):
    page = rows("rtx3090_gemm_naive.source_sass")
    at_exit = next(number for number, row in enumerate(page) if "EXIT" in row[1])
    details = rows("rtx3090_gemm_naive.details")
    second = next(number for number, row in enumerate(details) if row[0] == "1")
    for cut in (page[: at_exit + 1], details[: second + 3]):
        with pytest.raises(InputError, match="cut short"):
            opened(write_rows(tmp_path / "cut.csv", cut))
    by_line = rows("a40_julia.source_cuda_sass")
    assert not opened(write_rows(tmp_path / "whole.csv", by_line)).notes
    assert "cut short" in opened(write_rows(tmp_path / "cut.csv", by_line[:400])).notes[0]


def test_a_programs_output_around_an_export_is_passed_over(data, as_json, tmp_path):
    clean = data / "ncu" / "rtx3090_gemm_naive.raw.csv"
    noisy = write(tmp_path / "a.csv", f"Kernel name, time (ms)\n{clean.read_text()}Test PASSED\n")
    assert as_json("counters", noisy)["tables"] == as_json("counters", clean)["tables"]


def test_every_page_of_a_report_without_lines_opens_together(data, as_json):
    assert as_json("counters", *(data / "ncu").glob("rtx3090_gemm_naive.*.csv"))["dispatches"] == 2


def test_rounded_kilobytes_of_shared_memory_are_not_rounded_up(rows, tmp_path):
    details = rows("rtx3090_gemm_naive.details")
    for row in details:
        if "Static Shared Memory Per Block" in row:
            at = row.index("Static Shared Memory Per Block")
            row[at + 1 : at + 3] = "Kbyte/block", "50.18"
    kernel = opened(write_rows(tmp_path / "details.csv", details)).kernels[0]
    assert kernel.resources.shared_bytes == 49 * 1024


def test_new_local_stores_fail_the_gate_between_profiles(rows, as_json, tmp_path):
    raw = rows("rtx3090_gemm_naive.raw")
    old = write_rows(tmp_path / "old.csv", raw)
    raw[2][raw[0].index("l1tex__t_requests_pipe_lsu_mem_local_op_st.sum")] = "5000"
    slow, fast = as_json("diff", old, write_rows(tmp_path / "new.csv", raw))["kernels"]
    assert [each.split(" 0 ")[0] for each in slow["regressions"]] == ["local stores"]
    assert (fast["regressions"], fast["unchecked"]) == ([], ["warnings"])


def test_sampled_stalls_are_not_compared_with_counted_ones(data, as_json):
    pages = (data / "ncu" / f"a40_julia.{page}.csv" for page in ("raw", "source_sass"))
    assert as_json("diff", *pages)["kernels"][0]["changes"] == []


def test_the_graph_of_changes_has_each_difference_on_its_edge(data, run):
    raw = data / "ncu" / "rtx3090_gemm_naive.raw.csv"
    _, text, _ = run("diff", raw, raw, "--pair", "gemm_non*=gemm_coal*")
    assert "=│Global │◀────▼85%│  hit ▼10│" in text  # 35.5 GB to 5.4 GB, and 98% to 88%


@pytest.mark.parametrize("page", ["raw", "details", "source_sass"])
def test_spaces_after_the_separators_change_nothing(data, as_json, tmp_path, page):
    clean = data / "ncu" / f"rtx3090_gemm_naive.{page}.csv"
    spaced = write(tmp_path / "a.csv", clean.read_text().replace('","', '", "'))
    assert as_json("counters", spaced)["tables"] == as_json("counters", clean)["tables"]


def test_an_instruction_with_a_damaged_address_is_not_dropped(rows, tmp_path):
    page = rows("rtx3090_gemm_naive.source_sass")
    page[4][0] = "#VALUE!"
    with pytest.raises(InputError, match=r"csv:5: this row has no address"):
        opened(write_rows(tmp_path / "a.csv", page))
