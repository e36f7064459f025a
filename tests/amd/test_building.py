"""Building HIP source."""

import json

import pytest

from tests.amd.builds import MAIN, SOURCE
from tests.helpers import analysed, database, opened, write
from tui.engine.base.errors import InputError
from tui.engine.project.options import Options, define_flag
from tui.engine.toolchain import amd_tools
from tui.engine.toolchain.hip_recipe import hip_recipes_for, is_hip


def test_the_launch_comes_from_host_code_whose_api_the_headers_lack(tmp_path):
    unknown = "hipGraph_t graph; hipGraphCreate(&graph, hipHostMallocMapped | 1);\n    hipMalloc"
    text = SOURCE + MAIN.replace("hipMalloc", unknown)
    (kernel,) = opened(write(tmp_path / "k.hip", text)).kernels
    assert (kernel.arch, kernel.launch.block) == ("gfx942", (32, 32, 1))
    assert kernel.launch.grid == (1 << 14, 1, 1)


def test_cooperative_groups_give_the_code_of_their_builtins_and_the_version_is_known(tmp_path):
    text = """#include <hip/hip_cooperative_groups.h>
    #if HIP_VERSION < 60000000
    #error too old
    #endif
    namespace cg = cooperative_groups;
    __global__ void groups(float *x) {
        cg::thread_block block = cg::this_thread_block();
        cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
        x[tile.meta_group_rank()] = tile.shfl_down(x[tile.thread_rank()], 4);
        cg::sync(block);
        x[cg::this_grid().thread_rank()] = tile.any(x[0] > 0);
    }
    __global__ void builtins(float *x) {
        unsigned rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        x[rank / 16] = __shfl_down(x[rank % 16], 4, 16);
        __syncthreads();
        unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        rank += block * (blockDim.x * blockDim.y * blockDim.z);
        x[rank] = (__ballot(x[0] > 0) >> (__lane_id() & 48) & 0xffff) != 0;
    }"""
    groups, builtins = (
        [(site.space, site.predicted) for site in analysis.accesses]
        for analysis in analysed(write(tmp_path / "k.hip", text), block=(64, 2, 1)).values()
    )
    assert groups == builtins and len(groups) >= 3


def test_lines_are_found_in_a_folder_of_any_name(tmp_path):
    source = write(tmp_path / "é 崇\\a" / "k.hip", SOURCE)
    (analysis,) = analysed(source).values()
    assert {finding.location.file for finding in analysis.findings} == {str(source)}


def test_the_headers_take_what_real_code_writes(tmp_path):
    text = """#include <hipblas/hipblas.h>
    void check(hipError_t), check(hipblasStatus_t);
    __global__ void k(half2 *x, float4 *y) {
        if (threadIdx.x == INT_MAX) abort();
        *x = half2(1.0f, 2.0f), *y = {1, 2, 3, 4};
    }
    void host(hipblasHandle_t handle, hipEvent_t event) {
        struct Local {} *place;
        check(hipMallocManaged(&place, 4)), check(hipMallocAnywhere(&place, 4));
        check(hipEventCreateWithFlags(&event, hipEventDisableTiming));
        check(hipblasSgemm(handle, HIPBLAS_OP_N));
    }"""
    assert [kernel.name for kernel in opened(write(tmp_path / "k.hip", text)).kernels] == ["k"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{hip}", True),
        ("// A header.\n#ifndef K_H\n#define K_H\n{hip}#endif", True),
        ("#ifdef DEBUG\n#endif\n{hip}", True),
        ("/* Portable. */\n#ifdef USE_HIP\n{hip}#endif", False),
        ("#ifdef __NVCC__\n#else\n{hip}#endif", False),
        ("{hip}#include <cuda_runtime.h>", False),
    ],
)
def test_source_is_hip_only_if_it_always_includes_hips_headers(text, expected, tmp_path):
    text = text.format(hip="#include <hip/hip_runtime.h>\n")
    assert is_hip(write(tmp_path / "k.cu", text), text, Options()) is expected


def test_a_kernel_cannot_use_what_stands_for_the_hosts_api(tmp_path):
    source = write(tmp_path / "k.hip", "\n__global__ void k(int *x) { *x = hipNoSuchThing; }")
    with pytest.raises(InputError, match=r"k\.hip:2: error"):
        opened(source)


def test_the_database_gives_targets_and_only_flags_that_shape_device_code(tmp_path):
    source = write(tmp_path / "k.cpp", SOURCE)
    flags = "-DN=4 -ffast-math -mwavefrontsize64 -mllvm -amdgpu-early-inline-all=true"
    others = "-fplugin=evil.so -Xclang -load -mllvm -print-after-all -B. --rocm-path=. -o k.o"
    database(
        tmp_path,
        f"./hipcc --offload-arch=gfx90a --offload-arch=gfx1100 {flags} {others} -c k.cpp",
        file="k.cpp",
    )
    recipes = hip_recipes_for(source, Options())
    assert [recipe.arch for recipe in recipes.every] == ["gfx90a", "gfx1100"]
    assert {setting.value or setting.name for setting in recipes.likeliest.used()} == {
        *("N=4", "-ffast-math", "-mwavefrontsize64", "-mllvm=-amdgpu-early-inline-all=true")
    }
    assert any("print-after-all" in gap.name for gap in recipes.unchecked)


def test_of_two_flags_that_disagree_the_last_holds(tmp_path):
    flags = "-ffast-math -fno-fast-math -ffast-math -O1 -Os -mwavefrontsize64 -mno-wavefrontsize64"
    text = """#include <hip/hip_runtime.h>
    #if __FAST_MATH__ && __OPTIMIZE_SIZE__
    __global__ void k(int *x) { static_assert(warpSize == 32); }
    #endif"""
    database(tmp_path, f"hipcc --offload-arch=gfx1100 {flags} -c k.hip", file="k.hip")
    assert [kernel.name for kernel in opened(write(tmp_path / "k.hip", text)).kernels] == ["k"]


@pytest.mark.parametrize(
    "flags",
    [
        *("-Xarch_gfx90a -ffast-math", "-Xclang -target-feature -Xclang -packed-fp32-ops"),
        *("-fpass-plugin=./pass.so", "--config=./more.cfg", "-mxnack"),
    ],
)
def test_a_flag_that_shapes_device_code_and_is_not_passed_on_is_unchecked(flags, tmp_path):
    database(tmp_path, f"hipcc --offload-arch=gfx942 {flags} -c k.hip", file="k.hip")
    recipes = hip_recipes_for(write(tmp_path / "k.hip", SOURCE), Options())
    assert recipes.likeliest.used() == []
    assert [gap.kind for gap in recipes.unchecked] == ["flag"]


def test_a_macro_keeps_its_commas(tmp_path):
    options = Options(flags=(define_flag("PAIR(a, b)={a, b}"),))
    recipe = hip_recipes_for(write(tmp_path / "k.hip", SOURCE), options).likeliest
    assert [setting.value for setting in recipe.used()] == ["PAIR(a, b)={a, b}"]


def test_a_header_that_the_compiler_read_is_watched_and_rebuilt(tmp_path):
    text = '#define NAME "size.h"\n#include NAME\n' + SOURCE.replace("[32][32]", "[32][PITCH]")
    source, sizes = write(tmp_path / "k.hip", text), []
    for pitch in (32, 33):
        header = write(tmp_path / "size.h", f"#define PITCH {pitch}\n")
        report = opened(source)
        assert report.sources == (source, header)
        sizes.append(report.kernels[0].resources.shared_bytes)
        assert str(header) in map(str, report.stamps)
    assert sizes == [4096, 4224]
    assert {path.name for path in tmp_path.iterdir()} == {"k.hip", "size.h"}


def test_with_no_compiler_the_error_and_doctor_name_the_lightest(tmp_path, monkeypatch, run):
    for name in ("hipcc", "hiprtc", "clang"):
        monkeypatch.setattr(amd_tools, name, lambda: None)
    status, _, errors = run("analyze", write(tmp_path / "k.hip", SOURCE))
    assert status == 2 and amd_tools.COMPILER_REMEDY in errors
    assert amd_tools.COMPILER_REMEDY in json.dumps(json.loads(run("doctor", "--format=json")[1]))
