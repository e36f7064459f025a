"""Binaries, PTX and folders, told apart by content."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import SAMPLES, SCALE, analysed, analysed_once, in_ci, opened, run_tool, write
from tui.engine.analysis.coverage import unchecked_in
from tui.engine.analysis.inputs import open_all
from tui.engine.base.errors import InputError
from tui.engine.isa.elf import Cubin
from tui.engine.project.options import Options


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    source = write(folder / "scale.cu", SCALE)
    targets = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in ("80", "90", "90a")]
    common = ["-lineinfo", "-Xcompiler=-fPIC", source, "-o"]
    run_tool("nvcc", "-c", *targets, *common, folder / "object")
    run_tool("nvcc", "-fatbin", *targets, *common, folder / "fatbin")
    run_tool("nvcc", "-c", "-gencode=arch=compute_80,code=compute_80", *common, folder / "ptx-only")
    for kind in ("cubin", "ptx"):
        run_tool("nvcc", f"-{kind}", "-arch=sm_90", *common, folder / kind)
    main = write(folder / "main.c", "int main() { return 0; }")
    for command in (
        "ar rcs archive object",
        "g++ -shared object -o library",
        f"gcc {main} object -Wl,--unresolved-symbols=ignore-all -o executable",
        f"gcc {main} -o host-only",
    ):
        subprocess.run(command.split(), cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    "kind", in_ci("library", of=["object", "fatbin", "archive", "library", "executable"])
)
def test_containers_offer_their_architectures(built, kind):
    report = opened(built / kind, arch="sm_80")
    assert report.architectures == ("sm_80", "sm_90", "sm_90a")
    assert [(k.name, k.arch) for k in report.kernels] == [("scale", "sm_80")]
    assert [k.arch for k in opened(built / kind, every_arch=True).kernels] == list(
        report.architectures
    )


@pytest.mark.parametrize("kind", ["library", "cubin", "ptx", "ptx-only"])
def test_every_form_gives_the_same_finding_at_the_source_line(built, kind):
    (finding,) = analysed(built / kind, arch="sm_90")["scale"].findings
    assert (finding.rule, finding.location) == ("missing-restrict", (str(built / "scale.cu"), 3))


@pytest.mark.parametrize("kind", ["scale.cu", "library", "cubin", "ptx"])
def test_ptx_lines_link_to_their_instructions(built, kind):
    analysis = analysed(built / kind, arch="sm_90")["scale"]
    opcode_at = {each.offset: each.operation.opcode for each in analysis.listing.instructions}
    (line,) = [e for e in analysis.kernel.code.ptx(analysis.listing) if "st.global" in e.text]
    assert "STG" in [opcode_at[offset] for offset in line.offsets]
    assert line.locations[0].line == 3


def test_missing_architecture_names_those_present(built):
    with pytest.raises(InputError, match=r"no code for sm_75\. It has sm_80, sm_90, sm_90a"):
        opened(built / "library", arch="sm_75")


@pytest.mark.parametrize("kind", ["object", "fatbin", "archive", "library", "cubin", "ptx"])
def test_cut_files_are_refused_by_name(built, tmp_path, kind):
    whole = (built / kind).read_bytes()
    for size in (30, len(whole) // 3):
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(InputError, match="cut"):
            analysed(tmp_path / "cut", every_arch=True)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not CUDA"),
        (b"Dear reader,\n", "is not CUDA"),
        (b'{"a": 1}', "no GPUscout result"),
        (SCALE.encode("utf-16"), "UTF-16"),
    ],
)
def test_foreign_files_get_one_message(tmp_path, content, complaint):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        opened(tmp_path / "file")


def test_program_without_kernels_says_so(built):
    with pytest.raises(InputError, match="no CUDA device code"):
        opened(built / "host-only")


@given(st.data())
def test_damaged_cubin_tables_raise_only_value_error(built, data):
    image = bytearray((built / "cubin").read_bytes())
    for _ in range(data.draw(st.integers(1, 30))):
        image[data.draw(st.integers(0, len(image) - 1))] = data.draw(st.integers(0, 255))
    try:
        entries = Cubin(bytes(image)).entries
    except ValueError:
        return
    assert len({entry.index for entry in entries}) == len(entries)


def test_caches_show_each_kernel_once(built, tmp_path):
    triton, cupy, torch = (tmp_path / name for name in ("triton/HASH", "cupy", "torch/ext"))
    write(triton / "scale.json", json.dumps({"num_warps": 4, "shared": 512}))
    for kind in ("cubin", "ptx"):
        shutil.copy(built / kind, triton / f"scale.{kind}")
    write(cupy / "a.cubin.cu", SCALE)
    (cupy / "a.cubin").write_bytes(b"0123456789" * 4 + (built / "cubin").read_bytes())
    write(torch / "build.ninja", "")
    write(torch / "cuda.cu", "#include <torch/types.h>\n")
    shutil.copy(built / "object", torch / "cuda.cuda.o")
    shutil.copy(built / "library", torch / "ext.so")
    report = opened(tmp_path, arch="sm_80")
    assert [each.path.name for each in report.members] == ["a.cubin", "ext.so", "scale.cubin"]
    assert report.errors == []
    launch = report.kernels[-1].launch
    assert (launch.block, launch.dynamic_shared_bytes) == ((128, 1, 1), 512)


def test_python_source_is_shown_where_lines_name_it(built, tmp_path):
    script = write(tmp_path / "model.py", "import triton\ndef scale(x):\n    tl.store(out, x)\n")
    text = (built / "ptx").read_text().replace(str(built / "scale.cu"), str(script))
    analysis = analysed(write(tmp_path / "scale.ptx", text))["scale"]
    (location,) = next(
        e.locations for e in analysis.listing.instructions if e.operation.opcode == "STG"
    )
    assert analysis.kernel.code.source(location.file).line(location.line) == "    tl.store(out, x)"
    assert analysis.findings == ()  # __restrict__ is no advice for Python


def test_folder_keeps_going_past_a_bad_file_and_rereads_only_changes(tmp_path):
    write(tmp_path / "good.cu", SCALE)
    bad = write(tmp_path / "bad.cu", "__global__ void k() { oops }")
    first = opened(tmp_path)
    assert ([k.name for k in first.kernels], len(first.errors)) == (["scale"], 1)
    write(bad, "__global__ void mended() {}")
    assert first.is_outdated
    second = open_all([tmp_path], Options(), [first])[tmp_path]
    assert [k.name for k in second.kernels] == ["mended", "scale"]
    assert second.kernels[1] is first.kernels[0]


def test_names_keep_parameters_only_for_overloads(data):
    assert {kernel.name for kernel in opened(data / "kernels/names.cu").kernels} == {
        *("scale(float*, float)", "scale(double*, double)", "c_linkage", "count_static"),
        *("calls_function", "physics::step<float, true>", "physics::step<double, false>"),
    }


def test_each_fixed_sample_is_clean_and_each_other_is_not():
    analyses = analysed_once(SAMPLES, arch="sm_90")
    assert len(analyses) == 11
    assert {name for name, each in analyses.items() if not each.findings} == {
        f"{topic}_fixed" for topic in ("sgemm", "transpose", "reduction", "histogram", "stencil")
    }


def test_later_minor_version_gets_the_code_that_it_runs(built):
    report = opened(built / "library", arch="sm_86")
    assert [kernel.arch for kernel in report.kernels] == ["sm_80"]
    assert "sm_86 runs its code for sm_80" in report.notes[0]


def test_debug_build_is_said_to_be_one(built, tmp_path):
    run_tool("nvcc", "-cubin", "-G", built / "scale.cu", "-o", tmp_path / "debug")
    assert [each.kind for each in opened(tmp_path / "debug").unchecked] == ["input"]
    assert opened(built / "cubin").unchecked == ()


def test_folder_leaves_no_kernel_unmentioned(built, tmp_path):
    write(tmp_path / "main.cu", '#include "used.cuh"\n')
    write(tmp_path / "used.cuh", SCALE)
    write(tmp_path / "alone.cuh", "__global__ void alone() {}")
    write(tmp_path / "generic.cu", "template <int N> __global__ void generic() {}")
    write(tmp_path / "build.ninja", "")
    shutil.copy(built / "host-only", tmp_path / "host.so")
    report = opened(tmp_path)
    assert [kernel.name for kernel in report.kernels] == ["scale", "alone"]
    assert [each.name for each in unchecked_in([report])] == ["generic"]


def test_an_object_for_link_time_optimisation_says_what_to_open(tmp_path, run):
    source, target = write(tmp_path / "k.cu", SCALE), "-gencode=arch=compute_90,code=lto_90"
    run_tool("nvcc", "-dc", target, source, "-o", tmp_path / "k.o")
    assert "open the linked program" in run("analyze", tmp_path / "k.o")[2]
