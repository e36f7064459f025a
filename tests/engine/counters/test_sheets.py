"""What holds for the sheets of both vendors."""

import pytest

from tests.helpers import opened, write
from tests.made_up import write_rows
from tui.engine.counters.figures import Bound, Method
from tui.engine.counters.vendors import sheet_of

PROFILES = ("ncu/rtx3090_gemm_naive.raw.csv", "amd/mi200_vcopy")


def ids_in(document):
    return {table["id"]: [row["id"] for row in table["rows"]] for table in document["tables"]}


@pytest.mark.parametrize("name", PROFILES)
def test_either_vendor_answers_through_one_interface(data, name):
    sheet = sheet_of(opened(data / name).kernels[0].launches)
    assert (sheet.verdict.bound, [*sheet.doubts]) == (Bound.BANDWIDTH, [])
    assert [table.id for table in sheet.tables] == [*sheet.table_ids]
    rows = [row for row in sheet.table("2.1").rows if row.value is not None]
    assert rows == [sheet.figure(row.id) for row in rows] != []
    assert all(row.value == sheet.trusted_value(row.formula) for row in rows)


@pytest.mark.parametrize("name", PROFILES)
def test_ids_are_unique_in_a_table_whatever_the_normalization(data, as_json, name):
    ids = ids_in(as_json("counters", data / name))
    assert all(all(keys) and len(set(keys)) == len(keys) for keys in ids.values())
    assert ids_in(as_json("counters", data / name, "--normalize", "per_second")) == ids


def test_ids_are_catalogue_keys_stall_reasons_and_counters(data, as_json):
    nvidia, amd = (ids_in(as_json("counters", data / name)) for name in PROFILES)
    assert nvidia["2.1"] == ["compute", "memory", "l1", "l2", "dram"]
    assert "long_scoreboard" in nvidia["2.2"]
    assert "dram__bytes_read.sum" in nvidia["9.1"]
    assert ("VALU FLOPs", "SQ_WAVES" in amd["raw"]) == (amd["2.1"][0], True)
    sampled = as_json("counters", data / "ncu/a40_julia.source_sass.csv")
    assert "long_scoreboard" in ids_in(sampled)["2.2"]


def test_a_renamed_amd_metric_keeps_its_id_and_its_place_in_the_chart(data, tmp_path, run, as_json):
    text = '[tables."3.1".metrics]\n"L2 Hit" = { name = "Mine", formula = "777" }'
    words = "counters", data / PROFILES[1], "--catalogue", write(tmp_path / "m.toml", text)
    [chart] = (table for table in as_json(*words)["tables"] if table["id"] == "3.1")
    assert [row["id"] for row in chart["rows"] if row["name"] == "Mine"] == ["L2 Hit"]
    assert run(*words, "--panel", "memory chart")[1].count("777") == 2


@pytest.mark.parametrize("aggregate", ["total", "mean"])
def test_a_doubted_divisor_marks_what_it_divides(data, aggregate):
    launches = opened(data / "amd/mi300x_vcopy").kernels[0].launches  # its cycles are impossible
    per_wave, per_cycle = (
        sheet_of(launches, Method(normalization, aggregate)).figure("VALU")
        for normalization in ("per_wave", "per_cycle")
    )
    assert (bool(per_wave.doubt), bool(per_cycle.doubt)) == (False, True)


@pytest.mark.parametrize(("lsu", "bound"), [(90, Bound.BANDWIDTH), (10, Bound.COMPUTE)])
def test_a_busy_load_pipe_makes_a_kernel_bandwidth_bound(tmp_path, lsu, bound):
    counters = {
        "sm__throughput.avg.pct_of_peak_sustained_elapsed": 90,
        "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed": 70,
        "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active": 80,
        "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active": lsu,
    }
    rows = [["ID", "Kernel Name", *counters], [0, "k", *counters.values()]]
    [kernel] = opened(write_rows(tmp_path / "a.csv", rows)).kernels
    assert sheet_of(kernel.launches).verdict.bound is bound
