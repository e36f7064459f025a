"""Listings of cuobjdump and nvdisasm, and CuPy's cache, against the cubins that they are of."""

import gzip
import re
import subprocess

import pytest

from tests.helpers import analysed, opened, run_tool, write
from tui.engine.base.errors import InputError
from tui.engine.toolchain.runnable import cubin_for

SOURCE = """
__device__ float table[4] = {1, 2, 3, 4};
__global__ void __launch_bounds__(256) tiles(float *out, const float *in, int n) {
    __shared__ float tile[512];
    tile[threadIdx.x * 2] = in[threadIdx.x * 64];
    __syncthreads();
    for (int i = 0; i < n; ++i) out[threadIdx.x] += tile[i] / table[i & 3];
}
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
"""


@pytest.fixture(scope="module")
def cubin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listings")
    (path := folder / "k.cubin").write_bytes(
        cubin_for(write(folder / "k.cu", SOURCE), "sm_90", "13.0")
    )
    return path


@pytest.fixture
def column(data):
    return lambda tool: (data / "field" / f"column.{tool}.sass").read_text()


def shape(analysis):
    instructions = analysis.listing.instructions
    warnings = {finding.rule for finding in analysis.findings if finding.severity == "warning"}
    costs = [access.predicted for access in analysis.accesses]
    return (
        [(one.offset, one.operation.mnemonic, one.schedule) for one in instructions],
        warnings,
        costs,
    )


def test_a_listing_gives_what_its_cubin_does(cubin, tmp_path):
    expected = analysed(cubin)
    assert {"uncoalesced-access", "bank-conflict"} <= shape(expected["tiles"])[1]
    whole = write(tmp_path / "whole.txt", run_tool("nvdisasm", "-hex", "-gi", cubin))
    filtered = subprocess.run(["c++filt"], input=whole.read_bytes(), capture_output=True).stdout
    (tmp_path / "filtered.cu").write_bytes(filtered)
    dumped = write(tmp_path / "dump", run_tool("cuobjdump", "-sass", "-res-usage", cubin))
    for path in (whole, tmp_path / "filtered.cu", dumped):
        found = analysed(path)
        assert list(found) == list(expected)
        for name, analysis in found.items():
            assert shape(analysis) == shape(expected[name]), path
            for field in ("registers", "shared_bytes", "stack_bytes"):
                assert getattr(analysis.resources, field) == getattr(
                    expected[name].resources, field
                )
    tiles = analysed(whole)["tiles"]
    assert (tiles.resources.max_threads, tiles.has_lines) == (256, True)
    assert tiles.kernel.parameters == expected["tiles"].kernel.parameters


@pytest.mark.parametrize(("tool", "registers"), [("cuobjdump", None), ("nvdisasm", 10)])
def test_listings_of_several_targets_open_under_any_name(
    column, as_json, tmp_path, tool, registers
):
    text = column(tool)
    texts = [text, text.replace("sm_80", "sm_86"), text.replace("first_column", "other")]
    path = tmp_path / "listing.log.gz"
    path.write_bytes(
        gzip.compress(f"$ {tool} app\n{''.join(texts)}".replace("\n", "\r\n").encode())
    )
    kernels = as_json("analyze", path)["kernels"]
    assert sorted((kernel["name"], kernel["arch"]) for kernel in kernels) == [
        ("first_column", "sm_80"),
        ("first_column", "sm_86"),
        ("other", "sm_80"),
    ]
    for kernel in kernels:
        assert (kernel["instructions"], kernel["registers"]) == (15, registers)
        rules = {finding["rule"] for finding in kernel["findings"]}
        assert {"uncoalesced-access", "accidental-fp64"} <= rules
    assert [kernel.arch for kernel in opened(path, arch="sm_89").kernels] == ["sm_86"]
    with pytest.raises(InputError, match=r"no code for sm_90\. It has sm_80, sm_86"):
        opened(path, arch="sm_90")


@pytest.mark.parametrize("tool", ["cuobjdump", "nvdisasm"])
def test_a_listing_that_lacks_instructions_is_refused(column, tmp_path, tool):
    text = column(tool)
    for damaged in (text[: text.index("STG.E")], re.sub(r".*DMUL.*\n", "", text)):
        with pytest.raises(InputError, match="only part of first_column"):
            opened(write(tmp_path / "k.sass", damaged))


def test_a_call_that_cuobjdump_does_not_name_is_unchecked(column, run, tmp_path):
    text = column("cuobjdump").replace("DMUL R4, R4, c[0x2][0x0]", "CALL.ABS.NOINC 0x0")
    callee = text.replace("first_column", "callee").replace("EXIT", "RET.ABS.NODEC R20 0x0")
    [(name, analysis)] = analysed(write(tmp_path / "k.sass", text + callee)).items()
    assert (name, [gap.name for gap in analysis.unchecked]) == ("first_column", ["first_column"])


def test_a_folder_takes_listings_but_not_what_quotes_one(column, tmp_path):
    write(tmp_path / "kernel.txt", column("cuobjdump"))
    write(tmp_path / "build.log", f"Building\n{column('nvdisasm')}")
    assert [member.path.name for member in opened(tmp_path).members] == ["kernel.txt"]


@pytest.mark.parametrize(
    ("file", "name", "count"), [("raw", "halve", 13), ("template", "negate<float>", 9)]
)
def test_cupys_cache_files_open_and_cut_ones_are_refused(data, tmp_path, file, name, count):
    path = data / "field" / f"cupy_{file}.cubin"
    found = analysed(path)[name]
    assert (found.kernel.arch, found.resources.registers, found.instruction_count) == (
        "sm_80",
        8,
        count,
    )
    for size in (50, 60, 900):
        (cut := tmp_path / "cut.cubin").write_bytes(path.read_bytes()[:size])
        with pytest.raises(InputError, match="damaged"):
            opened(cut)
