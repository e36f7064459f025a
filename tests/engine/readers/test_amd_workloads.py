"""Reading AMD workloads: layouts, files as people save them, bad input, filters and options."""

import gzip
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from tests.helpers import write
from tests.workloads import MI200, copied, figures, read_rows, values, write_rows, written
from tui.engine.base import formulas
from tui.engine.base.errors import InputError

PARTIAL, LONG = "mi200_partial_blocks", "long_mi300x_vcopy"


def zipped(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()


def in_long_passes(folder):
    rows = read_rows(folder / "pmc_perf.csv")
    (folder / "pmc_perf.csv").unlink()
    for number, half in enumerate((rows[:3001], rows[3001:])):
        write_rows(
            path := folder / f"results_pmc_perf_{number}.csv", [{"GUID": "a-1", **e} for e in half]
        )
        zipped(path)


def in_wide_passes(folder):
    rows = read_rows(folder / "pmc_perf.csv")
    (folder / "pmc_perf.csv").unlink()
    for number in (0, 1):
        kept = [
            {k: v for k, v in e.items() if not k.isupper() or "ID" in k or len(k) % 2 == number}
            for e in rows
        ]
        # Another run gives its dispatches other ids.
        kept = [{**row, "Dispatch_ID": int(row["Dispatch_ID"]) + 7 * number} for row in kept]
        write_rows(folder / f"results_pmc_perf_{number}.csv", kept[:: -1 if number else 1])
    for path in folder.glob("SQ*.csv"):
        path.rename(folder / f"results_pmc_perf_{path.stem}_ACCUM.csv")


def each_table(change):
    def apply(folder):
        for path in folder.glob("*.csv"):
            change(path)

    return apply


def with_semicolons(path):
    def localised(text):
        is_number = text.replace(".", "", 1).isdecimal()
        return f"{Decimal(text):,}".translate({44: ".", 46: ","}) if is_number else text

    write_rows(
        path, [{k: localised(v) for k, v in e.items()} for e in read_rows(path)], delimiter=";"
    )


def as_saved(path):
    head, *rest = path.read_text().splitlines()
    lines = ["\ufeffexported on Monday, by hand", "", head.lower(), ",,,", *rest, "", ""]
    path.write_bytes("\r\n".join(lines).encode())


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (PARTIAL, lambda folder: zipped(folder / "pmc_perf.csv")),
        (PARTIAL, in_wide_passes),
        (PARTIAL, each_table(with_semicolons)),
        (PARTIAL, each_table(as_saved)),
        (PARTIAL, each_table(lambda path: write_rows(path, read_rows(path), delimiter="\t"))),
        (PARTIAL, lambda e: write_rows(e / "pmc_perf.csv", read_rows(e / "pmc_perf.csv")[::-1])),
        (LONG, in_long_passes),
        (LONG, each_table(as_saved)),
    ],
)
@pytest.mark.exhaustive
def test_other_forms_give_the_same_figures(name, change, data, tmp_path, as_json):
    change(folder := copied(data, name, tmp_path / "w"))
    for options in ([], ["--dispatch", "1", "--aggregate", "mean"]):
        clean, other = (
            values(as_json("counters", e, *options)) for e in (data / "amd" / name, folder)
        )
        assert other == pytest.approx(clean)


def test_later_sysinfo_gives_the_peak_from_clock_and_channels(tmp_path, as_json):
    system = {**MI200, "hbm_bw": "", "max_mclk": 1300, "num_memory_channels": 128}
    assert as_json("counters", written(tmp_path, [{}], system))["sysinfo"]["hbm_bw"] == 5324.8


def test_timestamps_are_subtracted_whole_and_counts_keep_every_digit(tmp_path, as_json):
    document = as_json("counters", written(tmp_path, [{"T": 1001, "SPI_CSN_WAVE": 2**40 + 1}]))
    assert document["kernels"][0]["total_ns"] == 1001
    assert values(document)["6.1", "Dispatched Wavefronts"] == 2**40 + 1


def test_two_gpus_with_the_same_dispatch_ids_stay_apart(data, tmp_path, as_json):
    folder = copied(
        data, LONG, tmp_path, lambda rows: rows.extend([{**e, "GPU_ID": 5} for e in rows])
    )
    assert as_json("counters", folder)["dispatches"] == 6
    assert as_json("counters", folder, "--gpu", "1")["dispatches"] == 3


def cut(name, keep):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:keep])


def cut_zip(folder):
    zipped(folder / "pmc_perf.csv")
    cut("pmc_perf.csv.gz", -20)(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "sysinfo.csv").unlink(), "sysinfo.csv"),
        (lambda folder: (folder / "pmc_perf.csv").unlink(), "pmc_perf.csv"),
        (cut("sysinfo.csv", 0), "sysinfo.csv "),
        (cut("sysinfo.csv", -40), "sysinfo.csv:2:"),
        (cut("pmc_perf.csv", 0), "Kernel_Name"),
        (cut("pmc_perf.csv", 300), "pmc_perf.csv "),
        (cut("pmc_perf.csv", -300), "pmc_perf.csv:4:"),
        (cut("pmc_perf.csv", -5), "pmc_perf.csv:4:"),
        (cut_zip, "pmc_perf.csv.gz "),
    ],
)
def test_a_broken_workload_is_refused_by_name(change, message, data, tmp_path, run):
    change(folder := copied(data, PARTIAL, tmp_path))
    status, output, errors = run("counters", folder)
    assert (status, output) == (2, "")
    assert message in errors


def test_a_broken_level_file_blanks_only_its_own_metrics(data, tmp_path, run, as_json):
    cut("SQ_LEVEL_WAVES.csv", -60)(folder := copied(data, PARTIAL, tmp_path))
    assert "SQ_LEVEL_WAVES.csv:4" in run("counters", folder, "--panel", "top*")[2]
    clean, other = (values(as_json("counters", e)) for e in (data / "amd" / PARTIAL, folder))
    assert {key[1] for key in clean if clean[key] != other[key]} == {"Wavefront Occupancy"}


@pytest.mark.parametrize("aggregate", ["total", "mean"])
@pytest.mark.parametrize(
    ("column", "text", "depends"),
    [
        ("TCC_HIT_sum", "", "TCC_HIT_sum"),
        ("GRBM_GUI_ACTIVE", "0", "GRBM_GUI_ACTIVE"),
        ("End_Timestamp", "1.41122E+15", "T"),
    ],
)
def test_a_bad_column_blanks_only_what_depends_on_it(
    column, text, depends, aggregate, data, tmp_path, as_json
):
    def spoiled(count):
        return copied(
            data,
            PARTIAL,
            tmp_path / str(count),
            lambda rows: [e.update({column: text}) for e in rows[:count]],
        )

    def of(folder, *options):
        return figures(as_json("counters", folder, "--aggregate", aggregate, *options))

    clean, last_two = of(data / "amd" / PARTIAL), of(data / "amd" / PARTIAL, "--dispatch", "1-2")
    one, every = of(spoiled(1)), of(spoiled(3))
    assert sum(depends in row["inputs"] and row["value"] is not None for row in clean.values()) > 3
    for key, row in clean.items():
        is_hit = depends in row["inputs"]
        assert one[key]["value"] == pytest.approx((last_two[key] if is_hit else row)["value"]), key
        assert every[key]["value"] == (None if is_hit else row["value"]), key
        assert every[key]["value"] is not None or every[key]["reason"]


def test_an_unknown_architecture_shows_dispatches_and_raw_counters(data, run, as_json):
    folder, option = data / "amd" / PARTIAL, "--sysinfo=gpu_arch=gfx1151"
    status, output, errors = run("counters", folder, option)
    assert status == 0
    assert "gfx1151" in errors
    assert "SQ_WAVES" in output
    document = as_json("counters", folder, option)
    assert (document["dispatches"], [each["id"] for each in document["tables"]]) == (3, ["raw"])
    assert as_json("analyze", folder, option)["kernels"][0]["findings"] == []


def test_a_wrong_peak_is_flagged_and_can_be_overridden(data, run, as_json):
    folder = data / "amd" / LONG
    assert figures(as_json("counters", folder))["2.1", "L2-Fabric Read BW"]["peak"] is None
    wrong = as_json("counters", folder, "--sysinfo", "hbm_bw=665.6")
    assert "304 CUs" in wrong["doubts"][0]
    assert wrong["kernels"][0]["bound"] is None
    right = as_json("counters", folder, "--sysinfo", f"{folder}:MAX_MCLK = 1300")
    assert (right["doubts"], figures(right)["2.1", "L2-Fabric Read BW"]["peak"]) == ([], 5324.8)
    for text, message in (
        ("hbm=1", "hbm_bw"),
        ("hbm_bw=fast", "'fast'"),
        ("7", "'7'"),
    ):
        assert message in run("counters", folder, "--sysinfo", text)[2]


@pytest.fixture
def launches(tmp_path):
    """Ids with gaps, out of order, of two kernels on two GPUs."""
    rows = [(30, "a", 9, 30), (1, "a", 2, 10), (24, "b", 2, 5), (25, "a", 2, 40), (99, "b", 9, 7)]
    return written(
        tmp_path,
        [
            {"Dispatch_ID": number, "Kernel_Name": f"{name}.kd", "GPU_ID": gpu, "T": time}
            | {"TCC_HIT_sum": number, "TCC_MISS_sum": time}
            for number, name, gpu, time in rows
        ],
    )


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ([], [25, 30, 1, 99, 24]),
        (["--dispatch", "1"], [1]),
        (["--dispatch", "> 24", "--kernel", "a"], [25, 30]),
        (["--dispatch", "24-25, 99"], [25, 99, 24]),
        (["--dispatch", "@2"], [25, 99]),
        (["--dispatch", "@>1", "--kernel", "a"], [25, 30]),
        (["--dispatch", "@1", "--gpu", "9"], [30, 99]),
        (["--kernel", "a", "--kernel", "b", "--gpu", "2"], [25, 1, 24]),
    ],
)
def test_filters_go_by_id_and_the_list_by_duration(options, ids, launches, as_json):
    assert [each["id"] for each in as_json("counters", launches, *options)["longest"]] == ids


def test_a_kernel_and_its_dispatches_give_the_same_figures(launches, as_json):
    by_name, by_id = (
        values(as_json("counters", launches, *e))
        for e in (["--kernel", "a"], ["--dispatch", "1,25,30"])
    )
    assert by_name == by_id
    assert by_name["2.1", "L2 Cache Hit Rate"] == pytest.approx(100 * 56 / 136)


@pytest.mark.parametrize(
    "option", ["--dispatch=0", "--dispatch=@4", "--gpu=3", "--kernel=c", "--panel=zz"]
)
def test_a_filter_that_matches_nothing_is_named(option, launches, run):
    status, _, errors = run("counters", launches, option)
    assert status == 2
    assert option.partition("=")[2] in errors


OWN = """
[terms]
reads = { default = "TCC_HIT_sum", mi200 = "2 * tcc_hit_sum" }
[tables.mine.metrics]
"Twice the hits" = { formula = "reads / N", unit = "hit/N" }
[tables."2.1".metrics]
"IPC" = { formula = "-l2_hit" }
"""


def test_users_add_and_replace_metrics(launches, tmp_path, as_json):
    options = ["--normalize", "per_kernel", "--dispatch", "30"]
    own = values(
        as_json("counters", launches, *options, "--catalogue", write(tmp_path / "m.toml", OWN))
    )
    assert (own["mine", "Twice the hits"], own["2.1", "IPC"]) == (60, -50)
    assert ("mine", "Twice the hits") not in values(as_json("counters", launches))
    write(Path(os.environ["XDG_CONFIG_HOME"], "gpulens", "metrics.toml"), OWN)
    assert values(as_json("counters", launches, *options)) == own


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[tables.a.metrics]\nb = { formula = \"__import__('os').getcwd()\" }",
            "__import__",
        ),
        ('[tables.a.metrics]\nb = { formula = "1 +" }', "'1 +'"),
        ('[tables.a.metrics]\nb = { formula = "1", unt = "" }', "`unt`"),
        ('[tables.a.metrics]\nb = { formula = "1", on = "mi9" }', "'mi9'"),
        ('[terms]\nhen = "egg"\negg = "hen"', "egg"),
        ("version = 2", "version 1"),
        ("[terms", "line 1"),
    ],
)
def test_a_bad_catalogue_is_explained(text, message, launches, tmp_path, run):
    status, _, errors = run(
        "counters", launches, "--catalogue", write(tmp_path / "m.toml", text + "\n")
    )
    assert status == 2
    assert "m.toml" in errors
    assert message in errors


@given(some.text("ab1.0e()[]c+-*/, #\n'λ", max_size=12))
def test_any_formula_is_checked_or_refused(text):
    try:
        assert all(isinstance(name, str) for name in formulas.names_in(text))
    except InputError as error:
        assert "formula" in str(error)


def test_points_are_written_with_their_kernels_names(data, tmp_path, run):
    folder, path = data / "amd" / "v1_mi200_mixbench", tmp_path / "points.csv"
    assert (
        run(
            "counters",
            folder,
            "--kernel",
            "*<double, 256, 8u, 512u>",
            "--panel",
            "roof*",
            "--points",
            path,
        )[0]
        == 0
    )
    first = read_rows(path)[0]
    assert (first["kernel"], first["precision"]) == (
        "benchmark_func<double, 256, 8u, 512u>",
        "fp64",
    )
    assert (float(first["intensity_l1"]), first["intensity_lds"]) == (64.0625, "")


def test_a_level_that_was_not_counted_has_no_point_and_mi300_has_long_lines(
    data, tmp_path, as_json
):
    def change(rows):
        for row in rows:
            row["Counter_Value"] = {
                "SQ_INSTS_VALU_FMA_F32": 524288,
                "TCP_TCC_READ_REQ_sum": "N/A",
            }.get(row["Counter_Name"], row["Counter_Value"])

    [point, _] = as_json("counters", copied(data, LONG, tmp_path, change))["roofline"]["points"]
    assert (point["precision"], point["intensity_l1"], point["intensity_l2"]) == ("fp32", 1, None)


def test_workloads_open_from_a_folder_above_and_by_their_table(data, run, as_json):
    assert (
        len(
            {
                each["input"]
                for each in as_json("analyze", data / "amd", "--kernel", "vecCopy")["kernels"]
            }
        )
        == 6
    )
    assert run("counters", data / "amd")[:2] == (2, "")
    assert as_json("counters", data / "amd" / PARTIAL / "pmc_perf.csv")["dispatches"] == 3


def test_it_needs_no_locale_and_writes_nothing_into_the_workload(data, tmp_path):
    folder = copied(data, PARTIAL, tmp_path / "w")
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())}
    bare = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "tui", "counters", ".", "--normalize", "per_kernel"]
    printed = subprocess.run(command, cwd=folder, env=bare, capture_output=True, check=True).stdout
    assert b"TCC_HIT " in printed
    assert {path: path.stat().st_mtime_ns for path in (folder, *folder.iterdir())} == before


@pytest.mark.parametrize(
    ("typed", "name"), [("TCC_EA0_RDREQ_s*", "TCC_EA_RDREQ_sum"), ("tcc_hit[3]", "TCC_HIT[c]")]
)
def test_raw_counters_are_found_as_the_file_spells_them(typed, name, data, as_json):
    document = as_json("counters", data / "amd" / "mi300a_vcopy", "--metric", typed)
    assert [each["name"] for each in document["tables"][-1]["rows"]] == [name]
