"""The other layouts in which Nsight Compute prints a report, against its usual CSV."""

import csv
import random
import re

import pytest

from tests.engine.readers.test_any_input import try_mangled
from tests.helpers import opened, write
from tests.made_up import write_rows
from tui.engine.base.errors import InputError
from tui.engine.counters.vendors import sheet_of

# The layout before 2022.3, with made-up figures.
OLD_TEXT = f"""==PROF== Connected to process 7 (/app)
size, Context of the run
[7] app@127.0.0.1
  scale(float*, int), 2021-Mar-01 12:00:00, Context 1, Stream 7
    Section: GPU Speed Of Light
    {"-" * 70} {"-" * 15} {"-" * 30}
    {"SOL FB":70} {"%":>15} {"82,50":>30}
    {"Duration":70} {"usecond":>15} {"1.020,25":>30}
    {"Registers Per Thread":70} {"register/thread":>15} {"16":>30}
    {"a__name" + "_long" * 20} {"":>15} {"(!) n/a":>30}
    {"-" * 70} {"-" * 15} {"-" * 30}
    OPT   Est. Local Speedup: 12,5%
          Memory is more heavily used
          than compute.
"""


def counters(kernel):
    return {row.id: row.value for row in sheet_of(kernel.launches).every_counter.rows}


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_plain_text_gives_what_the_csv_of_its_report_does(data):
    printed = opened(data / "field" / "gemm_details.txt").kernels
    exported = opened(data / "ncu" / "rtx3090_gemm_naive.details.csv").kernels
    for ours, theirs in zip(printed, exported, strict=True):
        for field in ("name", "arch", "launch", "resources", "time_ns"):
            assert getattr(ours, field) == getattr(theirs, field)
        assert counters(ours) == pytest.approx(counters(theirs))
        words = [[rule.text.split() for rule in k.launches.rules] for k in (ours, theirs)]
        assert words[0] == words[1] != []
    assert [kernel.time_ns for kernel in printed] == pytest.approx([9.85e6, 1.2e6])


@pytest.mark.parametrize("output_lines", [0, 20_000])
def test_older_plain_text_opens_after_any_output_and_in_any_locale(tmp_path, output_lines):
    first, rest = OLD_TEXT.split("\n", 1)
    text = "\n".join([first, *["step done"] * output_lines, rest])
    [kernel] = opened(write(tmp_path / "run.log", text)).kernels
    assert (kernel.name, kernel.time_ns, kernel.resources.registers) == ("scale", 1020250, 16)
    assert sheet_of(kernel.launches).value("dram") == 82.5
    [rule] = kernel.launches.rules
    assert (rule.text, rule.speedup) == ("Memory is more heavily used than compute.", 12.5)


def test_plain_text_that_is_cut_or_only_a_summary_is_refused(data, tmp_path):
    text = (data / "field" / "gemm_details.txt").read_text()
    summary = re.sub(r"Context 1, Stream 13, (.*)", r"\1, Invocations 3", text)
    for damaged, why in ((text[: text.index("9.85") + 2], "cut short"), (summary, "summary")):
        with pytest.raises(InputError, match=why):
            opened(write(tmp_path / "run.txt", damaged))


def test_one_metric_per_row_opens_with_any_number_of_launches(data, as_json, tmp_path):
    path = data / "field" / "gemm_by_rows.csv"
    [kernel] = opened(path).kernels
    assert (kernel.name, kernel.arch, kernel.resources.registers, kernel.launch.block) == (
        "gemm_non_coalesced<float>",
        "sm_86",
        30,
        (32, 8, 1),
    )
    [listed] = as_json("counters", path)["kernels"]
    assert (listed["total_ns"], listed["bound"]) == (pytest.approx(9846176), "bandwidth")
    assert listed["device"] == "NVIDIA GeForce RTX 3090"
    second = {"ID": "5", "gpu__time_duration.sum [ms]": "1,000.5"}
    rows = [[name, value, second.get(name, value)] for name, value in rows_of(path)]
    rows += [
        ["smsp__pcsamp_sample_buffer", "27,770 {929}", "{1}"],
        ["breakdown:sm__throughput.avg.pct_of_peak_sustained_elapsed [%]", "a__b.avg,c__d.avg", ""],
        ["group:memory__chart", "a__b.sum,c__d.sum", "a__b.sum"],
    ]
    [kernel] = opened(write_rows(tmp_path / "two.csv", rows)).kernels
    assert [dispatch.id for dispatch in kernel.launches.dispatches] == [0, 5]
    assert kernel.time_ns == pytest.approx(1010346176)
    assert counters(kernel)["smsp__pcsamp_sample_buffer"] == 27770
    assert not any(":" in name for name in counters(kernel))


def test_the_names_of_2020_are_dram_l2_and_l1(data):
    kernels = opened(data / "field" / "ncu2020_details.csv").kernels
    [sheet] = (sheet_of(kernel.launches) for kernel in kernels if kernel.name == "stream_add")
    assert [*map(sheet.value, ("dram", "l2", "l1"))] == pytest.approx([82, 27.5, 18.25])


@pytest.mark.parametrize("page", ["rtx3090_gemm_naive.source_sass", "a40_julia.source_cuda_sass"])
@pytest.mark.parametrize("moves_titles", [False, True])
def test_a_source_page_can_have_its_columns_in_any_order(data, tmp_path, page, moves_titles):
    rows = rows_of(path := data / "ncu" / f"{page}.csv")
    order = list(range(width := max(map(len, rows))))
    random.Random(1).shuffle(order)
    order = order[::-1] if moves_titles else order
    moved = [
        [(row + [""] * width)[at] for at in order] if moves_titles or len(row) > 3 else row
        for row in rows
    ]

    def summary(report):
        codes = ((kernel, kernel.profiled_code) for kernel in report.kernels)
        return [(k.name, k.samples, k.executed, code.texts, code.lines) for k, code in codes]

    assert summary(opened(write_rows(tmp_path / "moved.csv", moved))) == summary(opened(path))


def test_a_folder_passes_over_other_tables_of_ids(data, tmp_path):
    write(tmp_path / "settings.csv", "id,7\nname,run\n")
    write(tmp_path / "run.log", (data / "field" / "gemm_details.txt").read_text())
    assert [member.path.name for member in opened(tmp_path).members] == ["run.log"]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("gemm_details.txt", "counters"),
        ("gemm_by_rows.csv", "counters"),
        ("column.cuobjdump.sass", "analyze"),
        ("column.nvdisasm.sass", "analyze"),
    ],
)
def test_a_mangled_file_opens_or_says_why(run, data, tmp_path, name, command):
    path = write(tmp_path / name, (data / "field" / name).read_text())
    try_mangled(run, path, [command, path])
