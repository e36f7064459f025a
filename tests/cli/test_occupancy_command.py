import json

import pytest

from tests.helpers import opened, write
from tui.cli import occupancy
from tui.engine.gpu.table import Device, capabilities
from tui.engine.occupancy.of_kernel import estimate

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


def test_json_holds_every_note_of_the_text(run, as_json):
    words = "occupancy", "--cc=6.1", "--threads=100", "--regs=32", "--carveout=50", "--cuda=13.0"
    large = "occupancy", "--cc=8.6", "--threads=128", "--regs=32", "--smem=48K", "--static-smem=16"
    for case, count in ((words, 3), (large, 1)):
        notes, text = as_json(*case)["notes"], run(*case)[1]
        assert (len(notes), all(note in text for note in notes)) == (count, True)


def test_virtual_resources_limit_blocks_from_blackwell_on(as_json):
    def limits(cc, count):
        words = "--cc", cc, "--threads=128", "--regs=32", "--virtual", count
        result = as_json("occupancy", *words)
        return result["blocks_per_sm"], result["limits"].get("virtual")

    assert [limits("10.0", count) for count in (0, 48, 128, 129)] == [
        (16, None),
        (2, 2),
        (1, 1),
        (0, 0),
    ]
    assert limits("9.0", 128) == (16, None)


def test_a_kernel_that_uses_tensor_memory_has_the_sm_to_itself(tmp_path):
    body = """{ __shared__ unsigned at; unsigned slot = __cvta_generic_to_shared(&at);
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" :: "r"(slot));
    *out = at; }"""
    plain = "__global__ void plain(int *out) { *out = 1; }"
    source = write(tmp_path / "k.cu", f"__global__ void tiles(int *out) {body}\n{plain}")
    found = {
        k.name: estimate(k, None, {}).occupancy for k in opened(source, arch="sm_100a").kernels
    }
    assert {name: (fit.blocks, "virtual" in fit.binding) for name, fit in found.items()} == {
        "tiles": (1, True),
        "plain": (8, False),
    }
