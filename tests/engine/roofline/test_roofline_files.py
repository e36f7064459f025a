"""ERT runs, .gables files, stored results and exports."""

import csv
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import STORED_ROOFLINES, write
from tui.engine.base.errors import InputError
from tui.engine.model.roofline import Ceiling, Roofline
from tui.engine.roofline import ert_files, stored
from tui.engine.roofline.diagrams import Diagram, rooflines
from tui.engine.roofline.gables import model_of
from tui.engine.roofline.result_files import open_rooflines
from tui.screens.roofline import views
from tui.views.diagram import diagram_rows


@pytest.fixture
def ceilings(run):
    def read(*words):
        status, output, errors = run("roofline", *words, "--format", "json")
        assert status == 0, errors
        return {each["name"]: each["value"] for each in json.loads(output)["ceilings"]}

    return read


def gables_row(size, trials, gbytes, flops, element=4):
    moved = 2 * size * trials
    time, operations = moved / gbytes / 1e3, size // element * trials * flops
    return f"{size:12}{trials:12}{time:15g}{moved:12}{operations:12}"


def gables(flops, metadata="GPU_BLOCKS 64\nGPU_THREADS 128", element=4):
    """A made-up device: 80 GB/s up to 1 MB, then 20 GB/s, and at most 300 GFLOP/s."""
    sizes = [int(4096 * 1.1**step) // 8 * 8 for step in range(110)] + [1 << 28]
    rows = [
        gables_row(
            size, trials, min(80 if size < 1e6 else 20, 600 * element / flops), flops, element
        )
        for size in sizes
        for trials in (1, 2)
    ]
    return "\n".join(rows) + f"\n\nMETA_DATA\nFLOPS {flops}\n{metadata}\n"


@pytest.mark.parametrize("device", ["ert-cpu", "ert-gpu"])
@pytest.mark.parametrize("flops", ["flops-001", "flops-016"])
def test_ceilings_agree_with_erts_own(data, ceilings, device, flops):
    folder = data / "ert" / device / flops
    theirs = re.findall(r"([\d.]+) (GFLOPs|L\d|DRAM)\n", (folder / "sum").read_text())
    expected = {name.replace("GFLOPs", "fp64"): float(value) for value, name in theirs}
    assert ceilings(folder) == pytest.approx(expected, rel=0.005)
    assert ceilings(*folder.glob("try.*")) == ceilings(folder)


def test_a_whole_run_agrees_with_its_roofline_json(data, ceilings):
    theirs = ceilings(data / "ert/ert-cpu/roofline.json")
    assert theirs == {"fp64": 288.33, "L1": 1002.83, "L2": 541.98, "L3": 290.41, "DRAM": 68.76}
    assert ceilings(data / "ert/ert-cpu") == pytest.approx(theirs, rel=0.005)
    assert [each.kind for each in open_rooflines([data / "ert"]).results] == ["cpu", "gpu"]


def test_known_cache_sizes_name_the_levels(data, ceilings):
    assert [*ceilings(data / "ert/ert-gpu", "--caches", "l2=4M")] == ["fp64", "L2", "DRAM"]
    partly = ceilings(data / "ert/ert-cpu", "--caches", "L1=256K,L2=8M")
    assert (round(partly["past L2"]), round(partly["DRAM"])) == (290, 69)


def test_runs_that_cannot_show_a_roof_say_so(tmp_path, run):
    assert (
        "compute roof may be far too low"
        in run("roofline", write(tmp_path / "a.gables", gables(1)))[1]
    )
    assert (
        "memory roofs may be far too low"
        in run("roofline", write(tmp_path / "b.gables", gables(4096)))[1]
    )
    assert "far too low" not in run("roofline", tmp_path)[1]


def test_gables_folders_give_each_processor(tmp_path):
    write(tmp_path / "GPURoofline/groups-64_threads-128_flops-1.gables", gables(1))
    touching = write(tmp_path / "GPURoofline/groups-64_threads-128_flops-4096.gables", gables(4096))
    write(
        tmp_path / "CPURoofline/threads-4_flops-2_neon-true.gables",
        gables(2, "OPENMP_THREADS 4", 8),
    )
    write(tmp_path / "DSPRoofline/flops-2.gables", gables(2, "HVX_THREADS 2", 1))
    assert "536870912274877906944" in touching.read_text()
    found = {
        result.kind: {each.name: (round(each.value), each.threads) for each in result.ceilings}
        for result in open_rooflines([tmp_path]).results
    }
    assert found == {
        "cpu": {"fp64": (10, 4), "L1": (80, 4), "DRAM": (20, 4)},
        "gpu": {"fp32": (300, 128), "L1": (80, 128), "DRAM": (20, 128)},
        "dsp": {"compute": (80, 2), "L1": (80, 2), "DRAM": (20, 2)},
    }


@given(st.integers(1, 10**10), st.integers(1, 10**5), st.floats(1e-2, 1e9), st.integers(1, 10**16))
def test_any_row_that_gables_prints_is_read_back(size, trials, time, operations):
    line = f"{size:12}{trials:12}{time:15g}{2 * size * trials:12}{operations:12}"
    row = ert_files.parse_row(line)
    assert row == (size, trials, float(f"{time:g}"), 2 * size * trials, operations)


SAVED_OTHERWISE = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "title": lambda text: f"Run of 3 May\n2024-05-03 12:00\n# bytes trials us bytes ops\n{text}",
    "lower case": str.lower,
    "tabs": lambda text: re.sub(" +", "\t", text),
    "commas": lambda text: (
        re.sub(r"(?<=\S) +", ",", text)
        .replace("\n\n", "\n,,,,\n")
        .replace("META_DATA", "META_DATA,,,,")
    ),
    "decimal commas": lambda text: re.sub(r"(?<=\S) +", ";", text).replace(".", ","),
    "zero times": lambda text: gables_row(64, 1, float("inf"), 1) + "\n" + text,
}


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_a_file_saved_otherwise_gives_the_same(tmp_path, ceilings, way):
    other = tmp_path / "b" / "RUN.GABLES"
    other.parent.mkdir()
    other.write_bytes(SAVED_OTHERWISE[way](gables(1)).encode())
    assert ceilings(other) == ceilings(write(tmp_path / "a/run.gables", gables(1)))


@pytest.mark.parametrize(
    ("line", "damage", "message"),
    [
        (7, lambda row: row[:30], ":7: this row is not five numbers"),
        (7, lambda row: row.replace(".", "x"), ":7: this row is not five numbers"),
        (1, lambda row: row[:24] + "nan".rjust(15) + row[39:], ":1: this row is not five numbers"),
        (1, lambda row: "x" + row, ":1: this row is not five numbers"),
        (9, lambda row: row[:24] + "-1.5".rjust(15) + row[39:], ":9: this row is not five numbers"),
        (9, lambda row: row[:-1], ":9: this row has counts out of step"),
        (9, lambda row: row[:12] + "0".rjust(12) + row[24:], ":9: this row has a count of zero"),
        (20, lambda row: row[:24] + "0.001".rjust(15) + row[39:], ":20: this row is over four"),
        (224, lambda row: "", "is not five numbers: FLOPS 1"),
        (225, lambda row: "FLOPS many", "needs a count for FLOPS"),
    ],
)
def test_damage_is_reported_with_its_line(tmp_path, run, line, damage, message):
    lines = gables(1).splitlines()
    lines[line - 1] = damage(lines[line - 1])
    status, output, errors = run("roofline", write(tmp_path / "a.gables", "\n".join(lines)))
    assert (status, output) == (2, "")
    assert message in errors


def test_a_cut_file_is_refused_and_does_not_stop_its_folder(tmp_path, run):
    write(tmp_path / "whole.gables", gables(1))
    cut = write(tmp_path / "cut.gables", "\n".join(gables(2).splitlines()[:50]))
    assert "cut.gables:50: the rows end with no META_DATA" in run("roofline", cut)[2]
    status, output, errors = run("roofline", tmp_path, "--format", "json")
    assert (status, json.loads(output)["failed"]) == (0, [errors.strip()])


@given(st.data())
def test_mangled_files_open_or_say_why(tmp_path_factory, data):
    texts = [
        gables(1)[-1500:].partition("\n")[2],
        STORED_ROOFLINES.read_text(),
        ert_files.as_json([SHEET]),
    ]
    text = data.draw(st.sampled_from(texts))
    numbers = [*re.finditer(r'[\d.]+|"\w+"', text)]
    at = data.draw(st.sampled_from(numbers))
    junk = data.draw(st.sampled_from(["0", "-1", "1e999", "null", "[]", '""', "9" * 400, ""]))
    path = write(
        tmp_path_factory.mktemp("mangled") / "try.001", text[: at.start()] + junk + text[at.end() :]
    )
    try:
        results = open_rooflines([path]).results
    except InputError as error:
        assert str(path) in str(error)
    else:
        for result in results:
            model = model_of(result.mix, 0.5) if result.mix else None
            subject = views.Subject([result], results, [], model, result.mix)
            pages = [page for pages in views.VIEWS.values() for page in pages(subject)]
            assert all(
                diagram_rows(page, 60, 16, None) for page in pages if isinstance(page, Diagram)
            )


SHEET = Roofline(
    "=A$1$<b>\x1b[2J",
    "gpu",
    "file",
    (Ceiling("compute", "fp32", 900.0), Ceiling("memory", "DRAM", 30.0)),
)


def test_a_result_of_version_1_opens_whole():
    results = open_rooflines([STORED_ROOFLINES]).results
    assert {each.kind for each in results} == {"cpu", "gpu", "mixer"}

    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], old[key]) for key in old)
        return (
            all(map(holds, new, old)) and len(new) == len(old)
            if isinstance(old, list)
            else new == old
        )

    assert holds(
        json.loads(stored.encoded(results))["results"],
        json.loads(STORED_ROOFLINES.read_text())["results"],
    )


def test_a_newer_or_damaged_result_says_so(tmp_path, run):
    text = STORED_ROOFLINES.read_text()
    assert (
        "A newer gpulens"
        in run(
            "roofline", write(tmp_path / "a.json", re.sub(r'"version": ?1', '"version":2', text))
        )[2]
    )
    assert "damaged roofline result" in run("roofline", write(tmp_path / "a.json", text[:900]))[2]


def test_exports_hold_the_figures_and_keep_names_as_text(tmp_path, run, ceilings):
    source = write(tmp_path / "in.json", stored.encoded([SHEET]).decode())
    names = ["r.ert.json", "r.json", "r.csv", "r.svg", "r.png", "r.pdf", "job.12"]
    outputs = [word for name in names for word in ("--out", tmp_path / name)]
    status, output, _ = run("roofline", source, *outputs, "--point", "1G,1e9,0.1s")
    assert status == 0
    assert "\x1b" not in output
    ert = json.loads((tmp_path / "r.ert.json").read_text())
    assert ert["empirical"]["gflops"]["data"] == [["FP32 GFLOPs", 900]]
    assert ert["spec"]["gbytes"]["data"] == []
    for name in ("r.ert.json", "r.json", "job.12"):
        assert ceilings(tmp_path / name) == {"fp32": 900, "DRAM": 30}
    rows = list(csv.DictReader((tmp_path / "r.csv").open()))
    assert [(row["name"], row["value"], row["unit"]) for row in rows][1] == ("DRAM", "30.0", "GB/s")
    assert rows[0]["device_name"].startswith("'=A")
    texts = list(ElementTree.parse(tmp_path / "r.svg").getroot().itertext())
    assert {"fp32 900 GFLOP/s", "DRAM 30 GB/s", "30", "point 1"} <= set(texts)
    assert any("=A$1$<b>" in each for each in texts)
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


def test_an_input_is_never_written_over(tmp_path, run):
    source = shutil.copy(STORED_ROOFLINES, tmp_path / "in.json")
    assert "is an input" in run("roofline", source, "--out", source)[2]
    assert "is an input" in run("roofline", tmp_path, "--out", source)[2]
    assert source.read_bytes() == STORED_ROOFLINES.read_bytes()


def test_analyze_points_to_the_right_command(run):
    status, _, errors = run("analyze", STORED_ROOFLINES)
    assert (status, "`gpulens roofline` reads it" in errors) == (2, True)


@pytest.mark.parametrize(
    ("tops", "work"), [(["MFMA int8"], "OP"), (["int"], "OP"), (["fp32", "int8"], "FLOP")]
)
def test_a_chart_of_integer_roofs_counts_operations(tops, work):
    ceilings = [Ceiling("compute", name, 1000.0 * n) for n, name in enumerate(tops, 1)]
    result = Roofline("MI300X", "gpu", "file", (*ceilings, Ceiling("memory", "HBM", 100.0)))
    chart = next(rooflines([result]))
    assert (chart.x.label, chart.y.label) == (f"{work}/B", f"{work}/s")
