import json

import pytest

from tests.helpers import write
from tui.cli import occupancy
from tui.engine.gpu.table import Device, capabilities

CASE = ("occupancy", "--cc", "9.0", "--threads", "256", "--regs", "64", "--smem", "48K")
CLEAN = "cc,threads,regs,smem,note\n9.0,256,64,49152,a\n8.6,128,32,0,b\n"


def test_json_has_the_documented_keys(run):
    status, output, _ = run(*CASE, "--carveout", "-1", "--cuda", "12.4", "--format", "json")
    result = json.loads(output)
    assert (status, result["schema"], result["occupancy"]) == (0, 1, 0.5)
    assert (result["blocks_per_sm"], result["warps_per_sm"]) == (4, 32)
    assert result["limits"] == {
        "warps": 8,
        "registers": 4,
        "shared": 4,
        "blocks": 32,
        "barriers": 64,
    }


def test_text_has_results_advice_and_limits(run):
    _, output, _ = run(*CASE, "--gpu", "H100", "--grid", "600", "--cuda", "11.0")
    for text in ("50%", "H100 SXM", "__launch_bounds__(256, 5)", "11.8", "1.14", "528", "50,176"):
        assert text in output
    rows = [line.split() for line in output.splitlines()]
    assert ["T4", "7.5", "40", "1", "25%", "15.00", "0%", "shared"] in rows


def test_json_has_the_next_step(run):
    result = json.loads(run(*CASE, "--format", "json")[1])
    assert "__launch_bounds__(256, 5)" in result["next_step"]


def test_launch_that_cannot_run_is_an_answer(run):
    status, output, _ = run(*CASE, "--threads", "2048", "--format", "json")
    assert (status, json.loads(output)["blocks_per_sm"]) == (0, 0)
    assert "1,024" in json.loads(output)["cannot_run"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ((*CASE, "--cc", "9.7"), "--cc '9.7'"),
        ((*CASE, "--regs", "lots"), "--regs 'lots'"),
        (CASE[:3], "--threads"),
        (("occupancy", "--batch", "absent.csv"), "absent.csv: No such file"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, words, complaint):
    status, output, errors = run(*words)
    assert (status, output, errors.count("\n"), complaint in errors) == (2, "", 1, True)


def test_capability_defaults_to_the_installed_gpu(run, monkeypatch):
    monkeypatch.setattr(
        occupancy, "installed_device", lambda: Device(capabilities()["8.0"], "Slice", 14)
    )
    result = json.loads(run("occupancy", *CASE[3:], "--format", "json")[1])
    assert (result["gpu"], result["cc"]) == ("Slice", "8.0")


def batch(run, path, *more):
    status, output, errors = run("occupancy", "--batch", path, "--format", "json", *more)
    return (
        [case["blocks_per_sm"] for case in json.loads(output)["cases"]] if status == 0 else errors
    )


def test_batch_of_nvidias_cases(run, data):
    path = data / "occupancy/cases.csv"
    assert batch(run, path) == [
        int(line.split(",")[7]) for line in path.read_text().splitlines()[1:]
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.upper().replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("9.0", "9").replace("8.6", "8,6"),
        "Sweep of threads\nthreads\n\n" + CLEAN.replace("a\n", "a\n\n,,,,\n# later\n"),
        CLEAN.replace("49152", '"49,152"').replace(",a", ',"two\nlines"'),
        "note, smem, regs, threads, gpu\n#1, 48K, 64, 32x8, H100\n#2, , 32, 128, RTX 3090",
    ],
)
def test_batch_as_people_save_it(run, tmp_path, text):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    assert batch(run, tmp_path / "cases.csv") == [4, 12]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CLEAN.replace("128", "many"), "cases.csv:3: threads 'many'"),
        (CLEAN.replace("49152", "49,152"), "cases.csv:2: the row has 6 cells"),
        (CLEAN.replace("9.0", "#DIV/0!"), "cases.csv:2: cc '#DIV/0!'"),
        (CLEAN.replace("smem", "shared"), "no smem column"),
        (CLEAN.replace("note", "regs"), "two columns named regs"),
        (CLEAN.replace(",a", ',"a'), "cannot be read as CSV"),
        (CLEAN[:-8], "cases.csv:3: the row has 2 cells"),
        ("", "no header"),
    ],
)
def test_bad_batch_names_the_cause(run, tmp_path, text, complaint):
    assert complaint in batch(run, write(tmp_path / "cases.csv", text))


def test_batch_as_text_is_a_row_for_each_case(run, tmp_path):
    _, *rows = run("occupancy", "--batch", write(tmp_path / "cases.csv", CLEAN))[1].splitlines()
    assert [row.split()[:7] for row in rows] == [
        ["9.0", "256", "64", "49152", "4", "32", "50%"],
        ["8.6", "128", "32", "0", "12", "48", "100%"],
    ]


def test_options_fill_what_a_batch_leaves_out(run, tmp_path):
    path = write(tmp_path / "cases.csv", "threads,regs\n256,64\n256,32\n")
    assert batch(run, path, "--cc", "8.6", "--smem", "0") == [4, 6]
