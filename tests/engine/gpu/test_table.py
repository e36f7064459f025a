"""One table names GPUs for both the occupancy calculator and the roofline."""

import pytest

from tui.engine.base.errors import InputError
from tui.engine.gpu.table import boards, find_board, find_device, gpus, namesake
from tui.engine.roofline.datasheets import NoDatasheetError, find_datasheet


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *[(text, "9.0") for text in ("9.0", "9", "90", "SM_90a", " 9,0 ", "9.00", "9.0E+00")],
        *[("10", "10.0"), ("120", "12.0"), ("sm_13", "1.3"), ("h100", "H100 SXM")],
        ("NVIDIA H100 80GB HBM3", "H100 SXM"),
        ("NVIDIA H100 PCIe", "H100 PCIe"),
        ("NVIDIA A100-SXM4-80GB", "A100"),
        ("Tesla V100-PCIE-16GB", "V100"),
        ("rtx4090", "RTX 4090"),
        ("NVIDIA GeForce RTX 2080 Ti", "RTX 2080 Ti"),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"),
    ],
)
def test_devices_as_people_name_them(text, name):
    assert find_device(text).name == name


@pytest.mark.parametrize("text", ["9.5", "13", "RTX 3070 Ti", "6000", "jetson", "MI300", "rtx"])
def test_unknown_device_is_never_guessed(text):
    with pytest.raises(InputError):
        find_device(text)


def test_every_gpu_is_found_by_its_own_name():
    assert [find_device(gpu.name) for gpu in gpus()] == list(gpus())


def test_every_name_and_alias_of_a_row_finds_that_row():
    for board in boards():
        for name in (board.name, *board.aliases):
            assert (find_board(name), find_device(name)) == (board, board.device)


def test_variants_of_a_gpu_agree_on_its_sms():
    assert len({gpu.name for gpu in gpus()}) == len(gpus())


@pytest.mark.parametrize(
    ("name", "gpu", "sheet"),
    [
        ("NVIDIA H100 80GB HBM3", "H100 SXM", "H100 SXM"),
        ("h100 sxm5", "H100 SXM", "H100 SXM"),
        ("NVIDIA H100 PCIe", "H100 PCIe", "H100 PCIe"),
        ("NVIDIA H200", "H200", "H200 SXM"),
        ("A100", "A100", "A100 SXM 80GB"),
        ("NVIDIA A100-SXM4-80GB", "A100", "A100 SXM 80GB"),
        ("NVIDIA A100 80GB PCIe", "A100", "A100 PCIe 80GB"),
        ("NVIDIA A100-PCIE-40GB", "A100", "A100 40GB"),
        ("a100 40 GB", "A100", "A100 40GB"),
        ("V100 32GB", "V100", "V100 SXM2"),
        ("Tesla T4", "T4", "T4"),
        ("NVIDIA GeForce RTX 4090", "RTX 4090", "RTX 4090"),
        ("rtx4090 24GB", "RTX 4090", "RTX 4090"),
    ],
)
def test_a_name_serves_occupancy_and_roofline_alike(name, gpu, sheet):
    assert (find_device(name).name, find_datasheet(name).device) == (gpu, sheet)


@pytest.mark.parametrize(
    "name",
    ["Tesla V100-PCIE-16GB", "V100-SXM3-32GB", "H200 NVL", "H100 96GB HBM3", "9.0"],
)
def test_no_board_is_given_the_peaks_of_another(name):
    with pytest.raises(NoDatasheetError):
        find_datasheet(name)


def test_a_datasheet_has_only_the_known_peaks():
    roofs = {roof.name: roof.value for roof in find_datasheet("T4").ceilings}
    assert roofs == {
        "fp64": 254,
        "fp32": 8100,
        "tensor-fp16": 65000,
        "tensor-int8": 130000,
        "DRAM": 320,
    }


@pytest.mark.parametrize(
    ("name", "sms", "dram"),
    [
        ("NVIDIA GB200", 152, 8000),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 188, 1597),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 188, 1790),
        ("RTX PRO 6000", 188, 1790),
        ("NVIDIA GeForce RTX 3080", 68, 760),
        ("RTX 3080 10GB", 68, 760),
        ("rtx3080 12 GB", 70, 912),
    ],
)
def test_editions_and_memory_sizes_have_their_own_rows(name, sms, dram):
    assert (find_device(name).multiprocessors, find_board(name).dram_gbytes) == (sms, dram)


def test_a_count_of_sms_tells_namesakes_apart():
    device = find_device("NVIDIA GeForce RTX 3080")
    assert [namesake(device, sms).name for sms in (68, 70, None)] == [
        "RTX 3080",
        "RTX 3080 12GB",
        "RTX 3080",
    ]


def test_the_rtx_5090_has_its_fp4_peak():
    assert find_board("RTX 5090").tflops["tensor-fp4"] == 1676
