"""Times against those that published profiles measured."""

import csv
import gzip
import re

import pytest
from pytest import approx

from benchmarks.timing import compare
from tui.engine.analysis.inputs import open_paths
from tui.engine.analysis.profile_links import link
from tui.engine.project.options import Options

_FROM_TIME = re.compile(
    r"duration|pct_of_peak|per_cycle|stall|cycles_active|cycles_elapsed\.(max|sum|avg)$|Sampl|bytes.*per_second"
)


def test_times_are_near_the_measured_ones_on_four_architectures(data):
    names = (
        "cutlass-report_s8",
        "nsight_compute_docke-gemm_naive",
        "sglang-profile",
        "flashattn_cuda-fa3_before_n4096_full",
    )
    launches = list(compare([data / "timing" / name for name in names]))
    assert len(launches) == 7
    for launch in launches:
        assert launch.counted.time_ns == approx(launch.measured_ns, rel=0.15), launch.report
    derived = [launch for launch in launches if launch.derived]
    assert len(derived) == 3
    for launch in derived:
        assert launch.derived.counts == approx(launch.counted.counts)
        assert launch.derived.time_ns == approx(launch.measured_ns, rel=0.15)


@pytest.fixture
def rewritten(data, tmp_path):
    """Copies the pages of a report, with columns dropped or renamed, and cells changed."""

    def write(drop="^$", rename=lambda name: name, cell=lambda text: text):
        paths = []
        for page in ("raw", "source"):
            with gzip.open(
                data / f"timing/nsight_compute_docke-gemm_naive/{page}.csv.gz", "rt"
            ) as file:
                rows = list(csv.reader(file))
            heading = max(rows, key=len)
            kept = [at for at, name in enumerate(heading) if not re.search(drop, name)]
            rows = [
                [cell(rename(row[at])) for at in kept] if len(row) == len(heading) else row
                for row in rows
            ]
            paths.append(tmp_path / f"{page}.csv")
            with paths[-1].open("w") as file:
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
        return paths

    return write


def by_launch(document, key):
    return [kernel[key] for kernel in document["kernels"]]


def test_nothing_that_follows_from_the_time_is_an_input(rewritten, as_json):
    whole, blind = as_json("estimate", *rewritten()), as_json("estimate", *rewritten(_FROM_TIME))
    assert by_launch(whole, "measured_ns") == [9846176, 1201696]
    assert by_launch(blind, "measured_ns") == [None, None]
    for key in ("time_ns", "limiter", "instructions"):
        assert by_launch(blind, key) == by_launch(whole, key)


def test_blackwells_names_for_dram_bytes_are_read(rewritten, as_json):
    def renamed(name):
        return name.replace("dram__bytes_", "dram__bytes_op_")

    whole = as_json("estimate", *rewritten())
    assert by_launch(
        as_json("estimate", *rewritten("dram__sectors", renamed)), "bytes"
    ) == by_launch(whole, "bytes")


def test_what_a_profile_lacks_is_derived(rewritten, as_json):
    whole = as_json("estimate", *rewritten())
    without_traffic = as_json("estimate", *rewritten("^(dram|lts|l1tex)__"))
    assert by_launch(without_traffic, "time_ns") == approx(by_launch(whole, "time_ns"), rel=0.1)
    pages = rewritten("(?i)inst_executed|Instructions Executed")
    assert by_launch(as_json("estimate", *pages), "missing") == [["2"], ["2"]]
    sizes = [f"--arg={position}=1024" for position in (0, 1, 2, 5, 7, 10)]
    given = as_json("estimate", *pages, *sizes)
    by_place = as_json("estimate", *pages, "--arg", "c[0x0][0x170]=1024")
    assert by_launch(by_place, "time_ns") == approx(by_launch(whole, "time_ns"), rel=0.3)
    assert by_launch(given, "counts_from") == ["code", "code"]
    assert by_launch(given, "time_ns") == approx(by_launch(whole, "time_ns"), rel=0.05)


def test_tag_requests_are_no_kind_of_traffic(rewritten):
    (kernel, _) = link(open_paths(rewritten(), Options()), Options()).kernels
    assert {space for row in kernel.executed.values() for space in row.traffic} == {"global"}
    assert any(row.tags for row in kernel.executed.values())


def test_a_gpu_that_the_table_lacks_is_modelled_from_its_attributes(rewritten, as_json):
    whole = as_json("estimate", *rewritten())
    unknown = as_json("estimate", *rewritten(cell=lambda text: text.replace("RTX 3090", "Made Up")))
    assert by_launch(unknown, "gpu") == ["GeForce Made Up"] * 2
    assert by_launch(unknown, "time_ns") == by_launch(whole, "time_ns")


def test_a_measurement_is_of_its_own_gpu_and_gains_are_scaled_to_it(rewritten, as_json):
    pages = rewritten()
    assert by_launch(as_json("estimate", *pages, "--gpu", "H100"), "measured_ns") == [None, None]
    slow, fast = as_json("analyze", *pages)["kernels"]
    top = slow["findings"][0]
    assert top["rule"] == "uncoalesced-access"
    assert top["cost_ns"] == approx(slow["total_ns"] * (1 - 1 / top["speedup"]))
    assert top["cost_ns"] == approx(slow["total_ns"] - fast["total_ns"], rel=0.1)
