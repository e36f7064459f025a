"""Gates on projects as build systems leave them."""

import json
import os

import pytest

from tests.helpers import COLUMN, SAXPY_SOURCE, database, run_tool, spec_file, write

ROW = COLUMN.replace("column", "row").replace(" * 64", "")
STRIDED = COLUMN.replace("64", "STRIDE")


@pytest.fixture
def gate(run):
    def call(*words):
        status, output, _ = run("analyze", *words, "--fail-on=warning", "--format=json")
        return status, [gap["name"] for gap in json.loads(output)["unchecked"]]

    return call


def test_a_module_stands_only_for_what_it_holds_and_a_debug_copy_adds_nothing(tmp_path, gate):
    write(tmp_path / "build.ninja", "")
    row = write(tmp_path / "row.cu", ROW)
    run_tool("nvcc", "-fatbin", "-arch=sm_90", row, "-o", tmp_path / "row.so")
    run_tool("nvcc", "-cubin", "-G", "-arch=sm_90", row, "-o", tmp_path / "debug.cubin")
    assert gate(tmp_path) == (0, [])
    os.utime(column := write(tmp_path / "column.cu", COLUMN), (0, 0))
    assert gate(tmp_path) == (1, [])
    column.unlink()
    row.write_text(COLUMN.replace("column", "row"))  # since it was built
    assert gate(tmp_path) == (1, [])


def test_each_optimised_database_counts(tmp_path, gate):
    source = write(tmp_path / "k.cu", STRIDED)
    for arch, stride in ((80, 1), (90, 64)):
        command = f"nvcc -O3 -arch=sm_{arch} -DSTRIDE={stride} -c ../k.cu"
        database(tmp_path / f"build-{arch}", command, file="../k.cu")
    outcomes = [gate(source, *words) for words in ([], ["--arch=sm_80"], ["--arch=sm_90"])]
    assert outcomes == [(1, []), (0, []), (1, [])]


def test_a_database_from_another_root_is_moved(tmp_path, gate):
    write(tmp_path / "inc/stride.h", "#define STRIDE 64")
    source = write(tmp_path / "src/k.cu", f'#include "stride.h"\n{STRIDED}')
    command = "nvcc -I/in/docker/inc -c /in/docker/src/k.cu"
    database(tmp_path / "build", command, file="/in/docker/src/k.cu", directory="/in/docker/build")
    assert gate(source) == (1, [])


def test_kernels_are_found_behind_macros_from_flags_and_their_folders(tmp_path, gate):
    write(tmp_path / "inc/p/config.h", "#define KERNEL __global__")
    write(tmp_path / "a/k.hpp", "#include <p/config.h>\n" + COLUMN.replace("__global__", "KERNEL"))
    assert gate(tmp_path / "a", f"-I{tmp_path}/inc") == (1, [])
    write(tmp_path / "b/k.cu", f"{ROW}template <int N> KERNEL void generic() {{}}")
    assert gate(tmp_path / "b", "-DKERNEL=__global__") == (2, ["generic"])


def test_neither_a_namesake_nor_a_dangling_link_is_passed(tmp_path, gate):
    other = write(tmp_path / "other.cu", "namespace a { __global__ void kernel() {} }")
    write(tmp_path / "p/k.cu", "namespace b { template <int N> __global__ void kernel() {} }")
    run_tool("nvcc", "-cubin", "-arch=sm_90", other, "-o", tmp_path / "p/other.cubin")
    (link := tmp_path / "p/gone.cu").symlink_to("nothing.cu")
    assert gate(tmp_path / "p") == (2, [str(link), "b::kernel"])


def test_dropped_code_is_noticed_without_the_warning(tmp_path, gate):
    write(
        tmp_path / "inc/m.h",
        "#include <algorithm>\n"
        "template <class T> __host__ __device__ T most(T a, T b) { return std::max(a, b); }",
    )
    source = "#include <m.h>\n__global__ void k(float *x) { x[threadIdx.x] = most(x[0], 1.f); }"
    assert gate(write(tmp_path / "k.cu", source), f"--flag=-isystem={tmp_path}/inc")[0] == 2
    source = """struct Twice { float operator()(float v) const { return v * 2; } };
#pragma nv_exec_check_disable
template <class F> __host__ __device__ float apply(F f, float v) { return f(v); }
__global__ void emptied(float *x) { x[threadIdx.x] = apply(Twice{}, x[0]); }
__global__ void empty(float *x) {}
int main() {}"""
    assert gate(write(tmp_path / "k.cu", source)) == (2, ["emptied"])


@pytest.mark.parametrize(("arch", "status"), [("120", 1), ("70", 2), ("90", 0)])
def test_a_spec_is_tested_on_every_target_of_the_build(tmp_path, run, arch, status):
    source = SAXPY_SOURCE.replace("a * x[i]", "(__CUDA_ARCH__ < 1000 ? a : 0) * x[i]")
    targets = " ".join(f"-gencode=arch=compute_{n},code=sm_{n}" for n in ("80", arch))
    database(tmp_path, f"nvcc {targets} -c saxpy.cu", file="saxpy.cu")
    assert run("test", spec_file(tmp_path, source=source))[0] == status


def test_a_json_spec_is_not_taken_for_a_report(tmp_path, run):
    text = json.dumps({"source": "saxpy.cu", "kernel": "saxpy", "max_registers": 64})
    spec = write(tmp_path / "a.json", text)
    assert run("test", "--junit", spec, spec_file(tmp_path))[0] == 2
    assert spec.read_text() == text


@pytest.mark.parametrize("command", [None, "", "nvcc\u00a0-DN=4\u00a0k.cu", "make kernels"])
def test_an_entry_with_no_compile_command_is_unchecked(run, tmp_path, command):
    source = write(tmp_path / "k.cu", "__global__ void k() {}")
    database(tmp_path, command)
    status, output, _ = run("analyze", source, "--fail-on", "warning", "--format", "json")
    assert (status, [gap["kind"] for gap in json.loads(output)["unchecked"]]) == (2, ["flag"])


def test_a_failed_build_names_the_database_that_could_not_be_read(run, tmp_path):
    source = write(tmp_path / "k.cu", "__global__ void k(int *out) { *out = N; }")
    damaged = write(tmp_path / "compile_commands.json", '[{"file": "k.cu", "command": "nvcc -DN')
    status, _, errors = run("analyze", source)
    assert status == 2
    assert str(damaged) in errors
