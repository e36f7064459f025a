"""Reading Nsight Compute's exports, against the files' own figures."""

import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import KERNELS, SAMPLES, analysed, in_ci, opened, write
from tests.made_up import source_page, trace, write_rows
from tui.engine.base.errors import InputError
from tui.engine.counters.vendors import sheet_of
from tui.engine.readers.numbers import APART, base_unit, decimal_mark, numbers

REPORTS = ("a40_julia", "gh200_kokkos", "gtx1660ti_math", "rtx3090_gemm_naive")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def gemm(data):
    return lambda *pages: [data / "ncu" / f"rtx3090_gemm_naive.{page}.csv" for page in pages]


def figures(document):
    return {row["id"]: row["value"] for table in document["tables"] for row in table["rows"]}


@pytest.mark.exhaustive
def test_every_export_opens_but_the_one_of_warnings(data, run):
    for path in sorted((data / "ncu").glob("*.csv")):
        is_empty = path.name == "rtx3090_gemm_naive.source_cuda_sass.csv"
        is_large = path.name == "gh200_kokkos.source_sass.csv"  # other tests analyse it
        for command in ("counters",) if is_large else ("counters", "analyze"):
            status, output, errors = run(command, path)
            assert (status, bool(output)) == ((2, False) if is_empty else (0, True)), (path, errors)
            assert ("No lineinfo" in errors and "-lineinfo" in errors) == is_empty


@pytest.mark.parametrize("report", REPORTS)
def test_raw_base_and_details_give_the_same_figures(data, report):
    raw, base, details = (
        {
            each.name: sheet_of(each.launches)
            for each in opened(data / "ncu" / f"{report}.{page}.csv").kernels
        }
        for page in ("raw", "raw_base", "details")
    )
    header, units, *_ = rows_of(data / "ncu" / f"{report}.raw.csv")
    in_raw = dict(zip(map(str.lower, header), units, strict=True))
    assert raw.keys() == base.keys() == details.keys()
    for name, sheet in raw.items():
        in_sheet = {row.id: row.value for row in sheet.every_counter.rows}
        for other, least in ((base[name], 300), (details[name], 25)):
            known = (row for row in other.every_counter.rows if row.value is not None)
            shared = [row for row in known if row.id in sheet.launches.units]
            assert len(shared) >= min(least, len(sheet.launches.units) // 2)
            for row in shared:
                # The raw page has six decimals of its unit, and the others two of theirs.
                allowed = 0.0051 + 1e-6 * base_unit(in_raw[row.id])[0]
                is_scaled = other is details[name] and re.match("ns|Hz|byte", row.unit)
                allowed += 0.0051 * row.value if is_scaled else 0
                assert in_sheet[row.id] == pytest.approx(row.value, abs=allowed), row.id
                assert row.unit.rstrip("s") == sheet.launches.units[row.id].rstrip("s"), row.id


@pytest.mark.parametrize(
    "export",
    ["a40_julia.source_sass", "a40_julia.source_cuda_sass", "rtx3090_gemm_naive.source_sass"],
)
def test_sample_totals_are_the_files_own(data, as_json, export):
    raw = rows_of(data / "ncu" / f"{export.partition('.')[0]}.raw.csv")
    own = sorted(int(row[raw[0].index("smsp__pcsamp_sample_count")]) for row in raw[2:])
    assert (
        sorted(
            each["samples"]
            for each in as_json("analyze", data / "ncu" / f"{export}.csv")["kernels"]
        )
        == own
    )


@pytest.mark.exhaustive
def test_a_folder_merges_each_reports_exports_and_keeps_reports_apart(data, as_json):
    kernels = as_json("analyze", data / "ncu")["kernels"]
    assert len(kernels) == len({each["name"] for each in kernels})
    by_name = {each["name"]: each for each in kernels}
    julia = by_name["julia_bb_4477"]
    assert (julia["arch"], julia["launches"], bool(julia["registers"] and julia["samples"])) == (
        "sm_86",
        1,
        True,
    )
    assert "ncu" in {each["origin"] for each in julia["findings"]}
    slow = by_name["gemm_non_coalesced<float>"]
    assert (32, 4) in {(each["measured"], each["ideal"]) for each in slow["accesses"]}
    assert {each["origin"] for each in slow["findings"]} == {"gpulens", "ncu"}
    ranked = [round(f["cost_ns"], -5) for f in slow["findings"] if f["origin"] == "gpulens"]
    assert ranked == sorted(ranked, reverse=True)


def test_verdicts_and_the_memory_graph_follow_the_counters(data, gemm, as_json):
    slow, fast = as_json("counters", *gemm("raw"))["kernels"]
    assert (slow["bound"], slow["total_ns"], slow["count"]) == ("bandwidth", 9846176, 1)
    assert "85%" in slow["evidence"]  # of sectors are excessive, as ncu's own rule has it
    assert fast["evidence"].count("%") < slow["evidence"].count("%")
    memory = {each["name"]: each for each in slow["memory"]}
    assert memory["Global"]["loads"] == pytest.approx(
        {"requests": 67141632, "bytes": 32 * 1108340887, "hit": 98.071337, "passes": None}
    )
    assert (memory["L2"]["loads"]["bytes"], memory["DRAM"]["stores"]["bytes"]) == pytest.approx(
        (684119680, 5731200)
    )
    assert memory["Local"]["loads"] == {"requests": 0, "bytes": 0, "hit": None, "passes": None}
    tiny = as_json("counters", data / "ncu/gtx1660ti_math.details.csv")["kernels"][0]
    assert (tiny["bound"], " 1 " in tiny["evidence"]) == ("latency", True)  # its one block


def test_flops_are_those_of_the_product(gemm, as_json):
    # 1024 cubed multiply-adds, and then alpha and beta.
    found = figures(as_json("counters", *gemm("raw"), "--kernel", "gemm_coalesced"))
    assert found["fp32_flops"] == pytest.approx(2 * 1024**3, rel=0.01)
    per_warp = figures(
        as_json("counters", *gemm("raw"), "--dispatch", "0", "--normalize", "per_wave")
    )
    assert (per_warp["global_loads"], per_warp["global_stores"]) == (2049, 1)


def test_ratios_are_sums_over_sums_unless_means_are_asked_for(tmp_path, as_json):
    names = [
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    ]
    rows = [
        [
            "ID",
            "Kernel Name",
            "Device",
            "gpu__time_duration.sum",
            "sm__throughput.avg.pct_of_peak_sustained_elapsed",
            *names,
        ]
    ]
    rows += [
        ["", "", "", "us", "%", "", ""],
        [0, "k", 0, 1, 10, 32, 1],
        [1, "k", 1, 9, 90, 36, 9],
        [2, "j", 1, 2, "n/a", 0, 0],
    ]
    path = write_rows(tmp_path / "a.csv", rows)
    total, mean = (
        figures(as_json("counters", path, "--kernel", "k", "--aggregate", each))
        for each in ("total", "mean")
    )
    assert (total["global_load_sectors"], total["compute"]) == (6.8, 82)
    assert (mean["global_load_sectors"], mean["compute"]) == (18, 50)
    assert as_json("counters", path, "--gpu", "1")["dispatches"] == 2
    assert as_json("counters", path, "--dispatch", "> 0, 0")["dispatches"] == 3
    reasons = {
        row["id"]: row["reason"]
        for table in as_json("counters", path, "--kernel", "j")["tables"]
        for row in table["rows"]
    }
    assert "__" not in reasons["global_load_sectors"]  # no counter is missing: there were no loads
    assert "sm__throughput.avg" in reasons["compute"]


def localised(rows, thousands, point):
    def cell(text):
        match = re.fullmatch(r"(\d+)(?:\.(\d+))?", text)
        return (
            f"{int(match[1]):,}".replace(",", thousands)
            + (f"{point}{match[2]}" if match[2] else "")
            if match
            else text
        )

    start = 11 if rows[0][0] == "ID" else 2
    return [[*row[:start], *map(cell, row[start:])] for row in rows]


@pytest.mark.parametrize("page", ["raw", "details", "source_sass"])
@pytest.mark.parametrize(
    ("thousands", "point", "separator"),
    [(",", ".", ","), (".", ",", ";"), ("\u202f", ",", ","), ("’", ".", "\t")],
)
def test_any_locale_and_log_lines_give_the_same(
    gemm, as_json, tmp_path, page, thousands, point, separator
):
    rows = localised(rows_of(*gemm(page)), thousands, point)
    with (tmp_path / "other.csv").open("w", newline="", encoding="utf-8-sig") as file:
        file.write('==PROF== Connected\nThe program says: "hello, 1,5\n\n')
        csv.writer(file, delimiter=separator).writerows([*rows[:3], [], *rows[3:]])
        file.write("==PROF== Disconnected\n")
    ours, theirs = as_json("counters", tmp_path / "other.csv"), as_json("counters", *gemm(page))
    assert figures(ours) == figures(theirs)
    assert [each["stalls"] for each in ours["kernels"]] == [
        each["stalls"] for each in theirs["kernels"]
    ]


@given(
    st.lists(st.integers(0, 10**14), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_numbers_of_any_locale_are_read_back(hundredths, marks):
    texts = [
        f"{each // 100:,}.{each % 100:02}".translate(str.maketrans(",.", marks))
        for each in hundredths
    ]
    row = APART.join(texts)
    assert numbers(row, decimal_mark([row], "file")).tolist() == [each / 100 for each in hundredths]


@pytest.mark.parametrize("page", ["raw", "details", "source_sass"])
def test_any_column_may_be_absent(gemm, tmp_path, page):
    rows = rows_of(*gemm(page))
    needed = {"Metric Name", "Metric Value", "Address", "Source"}
    header = rows[page == "source_sass"]
    for at in (at for at, name in enumerate(header[:20]) if name not in needed):
        fewer = [row if len(row) < 4 else row[:at] + row[at + 1 :] for row in rows]
        kernels = opened(write_rows(tmp_path / "a.csv", fewer)).kernels
        assert sum(len(each.launches or [each]) for each in kernels) == 2, header[at]


@pytest.mark.parametrize(
    ("page", "kept", "message"),
    [
        ("raw", lambda text: text[:-3000], "a.csv:4:"),
        ("raw", lambda text: "".join(text.splitlines(True)[:2]), "a.csv "),
        ("details", lambda text: text[: text.index("9.49") + 2], "a.csv:"),
        (
            "source_sass",
            lambda text: "".join(text.splitlines(True)[:60]),
            "a.csv:60:",
        ),
        ("raw", lambda text: '"ID","Kernel Name","a__b.sum"\n"0","k","1,234"\n', "1,234"),
        (
            "raw",
            lambda text: '"ID","Kernel Name","a__b","a__c"\n"0","k","1,25","2.5"\n',
            "2.5 and 1,25",
        ),
        (
            "raw",
            lambda text: "==PROF== Connected\n==WARNING== No kernels were profiled.\n",
            "No kernels were",
        ),
    ],
)
def test_bad_exports_name_the_cause(gemm, run, tmp_path, page, kept, message):
    status, output, errors = run(
        "counters", write(tmp_path / "a.csv", kept(gemm(page)[0].read_text()))
    )
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


@given(draws=st.data())
def test_mangled_exports_open_or_say_why(data, tmp_path_factory, draws):
    page = draws.draw(st.sampled_from(["raw", "details", "source_sass"]))
    rows = [row[:24] for row in rows_of(data / "ncu" / f"gtx1660ti_math.{page}.csv")]
    row = rows[draws.draw(st.integers(0, len(rows) - 1))]
    row[draws.draw(st.integers(0, len(row) - 1))] = draws.draw(
        st.sampled_from(["", "0", "-1", "nan", "1e999", "0xZ", "(0,0,0)", "9" * 400, APART])
    )
    path = write_rows(tmp_path_factory.mktemp("mangled") / "a.csv", rows)
    try:
        assert analysed(path)
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    "name", in_ci("deadlock", of=["global-atomic", "deadlock", "type-conversion"])
)
def test_a_profiles_code_has_the_loops_and_warnings_of_its_cubin(tmp_path, as_json, name):
    def warnings(*paths):
        return {
            each["name"]: sorted(
                {
                    (f["rule"], offset)
                    for f in each["findings"]
                    if f["severity"] == "warning"
                    for offset in f["offsets"]
                }
            )
            for each in as_json("analyze", *paths, "--arch", "sm_86")["kernels"]
        }

    source = KERNELS / f"{name}.cu"
    page = source_page(source, "sm_86", tmp_path / "a.csv")
    bounded = {"only_warp": []}  # its launch bound makes it safe, and no export has that
    assert warnings(page) | bounded == warnings(source) | bounded
    linked = as_json("analyze", page, source, "--arch", "sm_86")["kernels"]
    assert {(each["input"], each["samples"] is None) for each in linked} == {(str(source), False)}


def test_a_stale_profile_is_refused(tmp_path, run):
    text = (SAMPLES / "sgemm.cu").read_text()
    page = source_page(source := write(tmp_path / "sgemm.cu", text), "sm_90", tmp_path / "a.csv")
    write(
        source,
        "// A comment moves the lines, and not the code.\n" + text.replace("sum += a", "sum -= a"),
    )
    _, output, errors = run("analyze", page, source, "--arch", "sm_90")
    assert re.findall(r"sgemm_\w+", errors) == ["sgemm_slow"]
    assert [output.count(f"\n{name}: ") for name in ("sgemm_slow", "sgemm_fixed")] == [2, 1]


def test_a_trace_ranks_static_findings_and_picks_the_architecture(tmp_path, run, as_json):
    registers = {
        name: each.resources.registers
        for name, each in analysed(SAMPLES / "sgemm.cu", arch="sm_86").items()
    }
    launches = [("sgemm_slow(const float *, int)", registers["sgemm_slow"], 1000)] * 3
    launches += [("sgemm_cramped(const float *)", 64, 5000), ("sgemm_fixed", 17, 10)]
    path = write(tmp_path / "t.csv", trace(*launches))
    kernels = as_json("analyze", SAMPLES / "sgemm.cu", path)["kernels"]
    assert [(e["name"], e["arch"], e["total_ns"], bool(e["instructions"])) for e in kernels] == [
        ("sgemm_cramped", "sm_86", 5000, True),
        ("sgemm_slow", "sm_86", 3000, True),
        ("sgemm_fixed", "sm_86", 10, False),
        ("sgemm_fixed", "sm_86", None, True),
    ]
    assert "17 registers" in run("counters", path, SAMPLES / "sgemm.cu")[2]


def test_gpuscouts_metrics_give_the_graph_that_its_gui_draws(data, as_json):
    path = data / "gpuscout/generated/memory_sm90_FAKECOUNTERS.json"
    own = {each["name"]: each["metrics"] for each in as_json("analyze", path)["kernels"]}
    kernels = [each for each in as_json("counters", path)["kernels"] if each["count"]]
    assert kernels
    for kernel in kernels:
        metrics, memory = own[kernel["name"]], {each["name"]: each for each in kernel["memory"]}
        assert memory["Global"]["loads"]["bytes"] == metrics["global.loads_to_l1_bytes"]
        assert memory["Global"]["loads"]["requests"] == metrics["global.loads_instructions"]
        assert memory["Texture"]["loads"]["bytes"] == 32 * metrics["texture.loads_to_l1_bytes"]
        assert memory["DRAM"]["loads"]["bytes"] == metrics["general.loads_l2_to_dram_bytes"]


def test_every_topology_opens_by_key(data, as_json):
    found = {}
    for path in (each for each in (data / "mt4g").iterdir() if each.suffix in (".csv", ".json")):
        document = as_json("topology", path)
        found[path.stem] = levels = {
            e["name"]: (e["size_bytes"], e["latency_cycles"]) for e in document["levels"]
        }
        assert all(levels[name][0] for name in ("L2", "DRAM", "shared")), path
        assert levels["L2"][1] < levels["DRAM"][1], path
    assert len(found) == 16
    assert (
        found["v0.1.0_ampere"]["L2"]
        == (40 << 20, 323)
        == (found["NVIDIA_A100-PCIE-40GB"]["L2"][0], 323)
    )
    assert found["NVIDIA_H100_NVL"]["L1"] == (255232, 38)
    assert found["AMD_Instinct_MI300A"]["L3"][0] == 256 << 20
    assert 92 in {
        latency for _, latency in found["sys-sage_pascal_gpu_topo"].values()
    }  # lacks a separator


def test_the_graph_fits_80_columns_with_a_topology(data, gemm, run):
    output = run(
        "counters", *gemm("raw"), "--top", "1", "--topology", data / "mt4g/v0.1.0_ampere.csv"
    )[1]
    graph = output.partition("Memory graph\n")[2].partition("◀ loads")[0]
    assert max(map(len, graph.splitlines())) <= 80
    for expected in (
        "67.1M",
        "35.5 GB",
        "98% hit",
        "684 MB",
        "12.6 MB",
        "40 MiB",
        "323 cyc",
        "164 KiB",
    ):
        assert expected in graph
    assert "NVIDIA GeForce RTX 3090" in " ".join(output.split())
