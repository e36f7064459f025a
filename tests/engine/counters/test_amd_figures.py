"""AMD's metrics against what rocprofiler-compute printed, and against its table of formulas."""

import csv
import gzip
import json
import random
import re
from itertools import product
from types import SimpleNamespace

import pytest

from tests.helpers import in_ci
from tests.workloads import figures, read_rows, written
from tui.engine.counters.figures import NORMALIZATIONS

WIDE = (
    "mi100_vcopy",
    "mi200_vcopy",
    "mi200_partial_blocks",
    "mi200_multikernel_badcounters",
    "mi300a_vcopy",
    "mi300x_vcopy",
    "v1_mi200_mixbench",
)
# The manual's list of where our figures differ, by table and metric.
CORRECTED = {
    *product(["2.1", "3.1"], ["Active CUs"]),
    *product(["2.1"], ["sL1D Cache Hit Rate", "L1I Hit Rate"]),
    *product(["3.1"], ["Wavefront Occupancy", "VL1D Hit", "IL1 Hit", "VL1D Lat", "IL1 Lat"]),
}
# Differences of counters, which are negative in some sample and held at zero here.
NEVER_NEGATIVE = {
    "mi200_partial_blocks": {"Remote Read Traffic"},
    "mi200_multikernel_badcounters": {
        *("vL1D Cache Hit Rate", "VL1 Hit", "Hit rate", "Cache Hit Rate", "Cache Hits"),
        "Write and Atomic (32B)",
    },
}
HALVED_ON_MI300 = ("MFMA FLOPs (BF16)", "MFMA FLOPs (F16)", "MFMA IOPs (Int8)", "MFMA IOPs (INT8)")
COLUMNS = {"Avg": "value", "Value": "value", "Min": "min", "Max": "max", "Peak": "peak"}
SPREAD = {"Q1": "q1", "Median": "median", "Q3": "q3", "Std Dev": "std"}


def expected(folder):
    newer = folder / "expected_3.0.json.gz"
    return json.loads(
        gzip.decompress((newer if newer.exists() else folder / "expected.json.gz").read_bytes())
    )


def cells(reference, ours):
    """Table, metric, column, their figure and ours, for all that both have."""
    tables = {table["id"]: {row["name"]: row for row in table["rows"]} for table in ours["tables"]}
    for table in (each for each in reference["tables"] if each["table_id"] > 200):
        number = "{}.{}".format(*divmod(table["table_id"], 100))
        rows = tables.get(number, {})
        for row in table["rows"]:
            if "Channel" in row and "Min" not in row:  # a column for each metric
                pairs = [
                    (name, {"Avg": row[name]}) for name in row if name not in ("id", "Channel")
                ]
            else:
                pairs = [(row.get("Metric") or next(iter(rows), None), row)]
            for name, theirs in pairs:
                own = rows.get(name) or {}
                if "Channel" in row:
                    own = (own.get("channels") or [{}] * 128)[row["Channel"]]
                for column, value in theirs.items():
                    if column in COLUMNS:
                        yield number, name, column, value, own.get(COLUMNS[column])
                    elif column in SPREAD:
                        yield (
                            number,
                            name,
                            column,
                            value,
                            (own.get("spread") or {}).get(SPREAD[column]),
                        )


def disagreements(name, reference, ours):
    same, different = 0, []
    for number, metric, column, theirs, own in cells(reference, ours):
        if column == "Peak" and theirs:
            theirs /= 2 if "mi300" in name and metric in HALVED_ON_MI300 else 1
            theirs *= 2 if "mi200" in name and metric == "L2 Cache BW" else 1
        if theirs in (None, ""):
            is_excused = own is None or column == "Peak" or (number, metric) in CORRECTED
        elif isinstance(theirs, str):  # infinity
            is_excused = own is None
        elif own == pytest.approx(theirs, rel=1e-6, abs=1e-12):
            same += 1
            continue
        else:
            counts_nothing_as_zero = number in ("3.1", "18.8") or metric == "Hit Rate"
            is_excused = (
                ((number, metric) in CORRECTED and column != "Peak")
                or number == "18.1"
                or (metric in NEVER_NEGATIVE.get(name, ()) and own is not None and own > theirs)
                or (name, metric, round(own or 0)) == ("v1_mi200_mixbench", "Fabric Wr Lat", 410)
                or (own is None and not theirs and counts_nothing_as_zero)
            )
        different += [] if is_excused else [(number, metric, column, theirs, own)]
    return same, different


@pytest.mark.parametrize("name", in_ci(*list(WIDE)[::3], of=WIDE))
def test_means_agree_with_the_reference(name, data, as_json):
    folder = data / "amd" / name
    runs = expected(folder)["runs"]
    marked = [row["Kernel_Name"] for row in runs["filtered"]["tables"][0]["rows"] if row.get("S")]
    filters = [word for each in marked for word in ("--kernel", each)] or ["--dispatch", "1"]
    for run, options in (
        *((each, ["--normalize", each]) for each in NORMALIZATIONS),
        ("filtered", filters),
    ):
        ours = as_json("counters", folder, "--aggregate", "mean", "--top", "10", *options)
        same, different = disagreements(name, runs[run], ours)
        assert different == [], run
        assert same > 200


# What 3.3.0 has moved or renamed, and what it defines otherwise.
TABLES_OF_33 = {1502: 1501, 1503: 1501, 1504: 1502, 1705: 1704, 1706: 1705}
RATES_IN_33 = {"L1I-L2 Bandwidth", "sL1D-L2 BW", "Cache BW", "L1-L2 BW", "Read BW", "Bandwidth"}
RATES_IN_33 |= {"Write and Atomic BW"}


@pytest.mark.parametrize("form", [*NORMALIZATIONS, "filtered"])
def test_the_long_layout_agrees_where_the_metrics_are_defined_alike(form, data, as_json):
    folder = data / "amd" / "long_mi300x_vcopy"
    reference = expected(folder)["runs"][form]
    for table in reference["tables"]:
        table["table_id"] = TABLES_OF_33.get(table["table_id"], table["table_id"])
    options = ["--dispatch", "1"] if form == "filtered" else ["--normalize", form]
    ours = as_json("counters", folder, "--aggregate", "mean", *options)
    same, different = disagreements("long", reference, ours)
    known = set(figures(ours))
    assert [e for e in different if e[:2] in known and e[1] not in RATES_IN_33] == []
    assert same > 4000


def test_mi350_agrees_too_though_only_some_channels_were_counted(data, run):
    folder = data / "field" / "mi350_vcopy"
    reference = expected(folder)["runs"]["per_wave"]
    for table in reference["tables"]:
        table["table_id"] = TABLES_OF_33.get(table["table_id"], table["table_id"])
    options = "--aggregate", "mean", "--normalize", "per_wave", "--format", "json"
    status, output, errors = run("counters", folder, *options)
    assert (status, errors) == (0, "")
    same, different = disagreements("mi350", reference, document := json.loads(output))
    ours = figures(document)
    # The reference has no figure for some that the counters give, such as those of table 16.2.
    wrong = [cell for cell in different if cell[:2] in ours and cell[3] is not None]
    wrong = [cell for cell in wrong if cell[2:] != ("Peak", 0, None)]  # its clock is given as 0
    assert [cell for cell in wrong if cell[1] not in RATES_IN_33] == []
    assert same > 2500
    assert ours["6.1", "Dispatched Wavefronts"]["value"] == 16384


def test_mi350_counts_its_narrow_matrix_work_under_its_own_peaks(tmp_path, as_json):
    counts = {f"SQ_INSTS_VALU_MFMA_MOPS_{kind}": 0 for kind in ("F16", "BF16", "F32", "F64")}
    counts |= {"SQ_INSTS_VALU_MFMA_MOPS_F8": 3, "SQ_INSTS_VALU_MFMA_MOPS_F6F4": 4}
    for operation, bits in product(("ADD", "MUL", "FMA", "TRANS"), (16, 32, 64)):
        counts[f"SQ_INSTS_VALU_{operation}_F{bits}"] = 0
    system = {"gpu_arch": "gfx950", "cu_per_gpu": 256, "max_sclk": 2400}
    folder = written(tmp_path, [{"T": 5000, **counts}], system)
    ours = figures(as_json("counters", folder, "--normalize", "per_kernel"))
    assert ours["11.3", "FLOPs (Total)"]["value"] == 7 * 512
    peaks = [ours["2.1", f"MFMA FLOPs ({kind})"]["peak"] for kind in ("F64", "F16", "F8", "F6F4")]
    assert peaks == pytest.approx([78.6e3, 2516.6e3, 5033.2e3, 10066e3], rel=1e-3)  # MI355X's


def test_the_hit_rate_over_all_channels_takes_all(data, as_json):
    folder = data / "amd" / "mi300x_vcopy"
    own = figures(as_json("counters", folder, "--dispatch", "1"))["18.1", "L2 Cache Hit Rate"]
    row = read_rows(folder / "pmc_perf.csv")[1]
    hits, misses = ([float(row[f"TCC_{e}[{at}]"]) for at in range(128)] for e in ("HIT", "MISS"))
    assert own["value"] == pytest.approx(100 * sum(hits) / sum(hits + misses), rel=1e-12)


@pytest.mark.parametrize("arch", ["gfx906", "gfx908", "gfx90a", "gfx940", "gfx941", "gfx942"])
def test_every_formula_matches_the_table_on_random_counters(arch, data, tmp_path, as_json):
    """The samples have no atomics or matrix work, and none is of three of these GPUs."""
    with (data.parent / "reference" / "amd_metric_formulas.tsv").open(encoding="utf-8") as file:
        rows = [e for e in csv.DictReader(file, delimiter="\t") if arch in e["architectures"]]
    chance, text = random.Random(arch), " ".join(row["formula"] for row in rows)
    system = {name: chance.randint(2, 99) for name in re.findall(r"\b[a-z]\w+_\w+", text)}
    system |= {"max_sclk": 1500, "hbm_bw": 1000, "max_waves_per_cu": 32, "wave_size": 64}
    system |= {"total_l2_chan": 2, "cu_per_gpu": 100}
    columns, names = {}, {**system, "T": 5000, "chsum": sum, "c": 1}
    for name in sorted(set(re.findall(r"\b[A-Z]\w{3,}(?:\.\w+)?", text))):
        level, _, inner = name.partition(".")
        # What a formula subtracts from is made large, so that no difference is held at zero.
        is_whole = f"({name} - " in text or name == "TCP_TOTAL_CACHE_ACCESSES_sum"
        value = chance.randint(1000, 9999) * (100 if is_whole else 1)
        if inner:
            vars(names.setdefault(level, SimpleNamespace()))[inner] = value
            columns[f"{level}_ACCUM" if "ACCUM" in inner else name] = value
        elif f"{name}[c]" in text:
            names[name] = [value, chance.randint(1000, 9999)]
            columns |= {f"{name}[{at}]": each for at, each in enumerate(names[name])}
        else:
            names[name] = columns[name] = value
    names["GRBM_GUI_ACTIVE"] = columns["GRBM_GUI_ACTIVE"] = 7777
    names |= {"CYC": 7777 / system["num_xcd"], "N": names["SQ_WAVES"]}
    folder = written(tmp_path, [{"T": 5000, **columns}], {**system, "gpu_arch": arch})
    ours = figures(as_json("counters", folder))
    for row in rows:
        own = ours[key := (row["table"].split()[0], row["metric"])]
        value = own["channels"][1]["value"] if own["channels"] else own["value"]
        if key not in CORRECTED:
            theirs = eval(row["formula"], names) if row["formula"] else None
            assert value == (theirs and pytest.approx(theirs, rel=1e-9)), key
        if row["peak"]:
            factor = 0.5 if arch > "gfx90a" and key[1] in HALVED_ON_MI300 else 1
            factor = 2 if (arch, key[1]) == ("gfx90a", "L2 Cache BW") else factor
            assert own["peak"] == pytest.approx(factor * eval(row["peak"], names)), key
    listed = {(row["table"].split()[0], row["metric"]) for row in rows}
    assert not [key for key, row in ours.items() if row["formula"] and key not in listed]
    assert all(row["meaning"] for row in ours.values())


def test_totals_divide_sums_by_sums(data, as_json):
    folder = data / "amd" / "v1_mi200_mixbench"
    total, mean = (
        figures(as_json("counters", folder, "--aggregate", e)) for e in ("total", "mean")
    )
    for name, figure, other in (
        ("L2 Cache Hit Rate", 5.98, 3.85),
        ("vL1D Cache BW", 1151, 1693),
        ("IPC", 0.88, 0.70),
    ):
        assert total["2.1", name]["value"] == pytest.approx(figure, rel=0.006)
        assert mean["2.1", name]["value"] == pytest.approx(other, rel=0.006)


def test_a_long_dispatch_weighs_more_and_per_kernel_is_for_one(tmp_path, as_json):
    reads = {"TCC_EA_RDREQ_sum": 6.44e9 / 64, "TCC_EA_RDREQ_32B_sum": 0}
    folder = written(tmp_path, [{"T": 2_210_000, **reads}, {"T": 53_620_000, **reads}])
    total = figures(as_json("counters", folder, "--normalize", "per_kernel"))
    mean = figures(as_json("counters", folder, "--aggregate", "mean"))
    assert round(total["2.1", "L2-Fabric Read BW"]["value"]) == 231
    assert round(mean["2.1", "L2-Fabric Read BW"]["value"]) == 1517
    assert (total["17.2", "Read BW"]["value"], total["17.2", "Read BW"]["unit"]) == (
        6.44e9,
        "byte/dispatch",
    )


def test_corrected_figures(data, as_json):
    mi200, mi300 = (
        figures(as_json("counters", data / "amd" / f"{e}_vcopy")) for e in ("mi200", "mi300x")
    )
    l2 = mi200["2.1", "L2 Cache BW"]
    assert 100 * l2["value"] / l2["peak"] == pytest.approx(mi200["17.1", "Bandwidth"]["value"])
    assert mi300["2.1", "MFMA FLOPs (F16)"]["peak"] == pytest.approx(1_307_443.2)  # AMD's 1307.4 T
    for key in (("2.1", "sL1D Cache Hit Rate"), ("3.1", "VL1D Hit"), ("14.1", "Cache Hit Rate")):
        assert round(mi300[key]["value"], 1) == 92.4
    assert mi200["3.1", "IL1 Lat"]["value"] == mi200["2.1", "L1I Fetch Latency"]["value"]
    no_atomics = mi200["18.8", "L2-Fabric Atomic Latency"]
    assert (no_atomics["value"], "TCC_EA_ATOMIC " in no_atomics["reason"]) == (None, True)


def test_active_cus_rise_with_the_busy_cycles(tmp_path, as_json):
    rows = [{"GRBM_GUI_ACTIVE": 1000, "SQ_BUSY_CU_CYCLES": 250 * each} for each in (63, 64, 999)]
    folder = written(tmp_path, rows)
    active = [
        figures(as_json("counters", folder, "--dispatch", at))["2.1", "Active CUs"]["value"]
        for at in range(3)
    ]
    assert active == [15.75, 16, 104]


def test_top_kernels_and_roofline_points_match_the_reference(data, as_json):
    folder = data / "amd" / "v1_mi200_mixbench"
    reference, ours = expected(folder), as_json("counters", folder, "--top", "10")
    top = reference["runs"]["per_wave"]["tables"][0]["rows"][:10]
    assert [(e["symbol"], e["count"], e["total_ns"], e["median_ns"]) for e in ours["kernels"]] == [
        (e["Kernel_Name"], e["Count"], e["Sum(ns)"], e["Median(ns)"]) for e in top
    ]
    assert ours["dispatches"] == 167  # Top N shortens lists, and changes no metric
    points = {e["rank"]: e for e in ours["roofline"]["points"] if e["precision"] != "int"}
    theirs = reference["roofline"]["points"]
    for level in ("l1", "l2", "hbm"):
        for rank, (intensity, gflops) in enumerate(zip(*theirs[f"ai_{level}"], strict=True), 1):
            own = points.get(rank, {})  # the reference puts integer kernels at zero
            assert (own.get(f"intensity_{level}", 0), own.get("gops", 0)) == pytest.approx(
                (intensity, gflops)
            )
    assert [points[rank]["precision"] for rank in (2, 3, 5)] == ["fp32", "fp64", "fp16"]
    roofs = {each["name"]: each["value"] for each in ours["roofline"]["ceilings"]}
    for name, key in (("HBM", "hbm"), ("LDS", "lds"), ("fp64", "valu"), ("MFMA fp64", "mfma")):
        assert roofs[name] == reference["roofline"]["ceilings"]["FP64"][key][2]
