"""AMD's metrics against what rocprofiler-compute printed, and against its table of formulas."""

import gzip
import json
from itertools import product

import pytest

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
                or (own is None and not theirs and counts_nothing_as_zero)
            )
        different += [] if is_excused else [(number, metric, column, theirs, own)]
    return same, different


@pytest.mark.parametrize("name", WIDE)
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
