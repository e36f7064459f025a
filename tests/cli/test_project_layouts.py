"""Projects open as they are laid out: included sources, separate compilation, several targets."""

from pathlib import Path

from tests.helpers import SCALE, database, opened, write
from tui.engine.analysis import descriptions
from tui.engine.cpp.template_uses import arguments_given
from tui.engine.project.options import Options
from tui.engine.readers.folder import with_kernels
from tui.engine.toolchain.recipe import recipes_for

FIRST = "__device__ float first(const float *x) { return last(x[threadIdx.x ^ 1]); }"
CALLER = """__device__ float first(const float *x);
__global__ void k(float *x) {
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = first(tile) + first(x);
}
"""


def warnings_of(kernel):
    warnings = (found for found in kernel["findings"] if found["severity"] == "warning")
    return sorted((found["rule"], found["file"].rpartition("/")[2]) for found in warnings)


def test_an_included_source_is_not_compiled_alone(data, as_json):
    folder = data / "projects/unity"
    for inputs in ([folder], [folder / "relax.cu", folder / "main.cu"]):
        found = as_json("analyze", *inputs, "--fail-on=warning")
        assert [(k["name"], k["input"]) for k in found["kernels"]] == [
            ("relax", f"{folder}/main.cu")
        ]


def test_functions_compiled_apart_are_analysed_with_their_callers(data, tmp_path, as_json):
    (flux,) = opened(data / "projects/rdc/flux.cu").kernels  # with no flag
    (linked := tmp_path / "linked.cubin").write_bytes(flux.code.image)
    for words in ([data / "projects/rdc", "--flag=-rdc=true"], [linked]):
        found = as_json("analyze", *words)
        (kernel,) = found["kernels"]
        assert warnings_of(kernel) == [
            ("accidental-fp64", "eos.cu"),
            ("uncoalesced-access", "eos.cu"),
        ]
        assert found["unchecked"] == []


def test_a_link_follows_calls_and_variables_through_several_files(tmp_path):
    write(
        tmp_path / "far.cu",
        "__constant__ float gain;\n__device__ float last(float x) { return x * gain; }",
    )
    write(tmp_path / "near.cu", f"__device__ float last(float);\n{FIRST}\n{SCALE}")
    (kernel,) = opened(write(tmp_path / "k.cu", CALLER)).kernels
    listing = next(kernel.code.listings([kernel.symbol]))
    files = {Path(place.file).name for line in listing.instructions for place in line.locations}
    assert (files, kernel.resources.shared_bytes) == ({"k.cu", "near.cu", "far.cu"}, 256)
    linked = [line for line in listing.instructions if line.offset >= listing.separate_from]
    assert {access.space for line in linked for access in line.operation.accesses} <= {
        "generic",
        "local",
    }


def test_arch_can_be_repeated(data, as_json):
    words = ("--arch", "sm_80", "--arch", "sm_120", "--block", "16")
    found = as_json("analyze", data / "projects/solve.cu", *words)
    assert [kernel["arch"] for kernel in found["kernels"]] == ["sm_80", "sm_120"]


def test_each_listed_target_takes_the_flags_of_the_command_that_builds_it(tmp_path):
    write(tmp_path / "gpulens.toml", '[build]\narch = ["sm_80", 12.0]')
    database(tmp_path, *(f"nvcc -arch=sm_{n} -DFOR_{n} -c k.cu" for n in (80, 90, 120)))
    every = recipes_for(write(tmp_path / "k.cu", ""), Options(), lambda: None).every
    assert [(r.arch, r.used()[0].text) for r in every] == [
        ("sm_80", "-DFOR_80"),
        ("sm_120", "-DFOR_120"),
    ]


def test_flags_are_folded_but_for_an_ignored_one_that_may_change_code(tmp_path):
    flags = ("-DA", "-DB", "-O3", "-Wall", "--use_fast_math", "-G", "-Xcicc=-O1")
    recipe = recipes_for(
        write(tmp_path / "k.cu", SCALE), Options(flags=flags), lambda: None
    ).likeliest
    _, folded, *shown = descriptions.folded_build_lines(recipe.build("nvcc"), "")
    assert ("3 flags" in folded, [line.split()[1] for line in shown]) == (
        True,
        ["-G", "-Xcicc=-O1"],
    )


HEADER = """enum Mode { Fast };
template <int N, class T, Mode M> __global__ void k(T *x) { *x = N; }
template <int N> void launch(float *x) { k<N * 2, float, Fast><<<1, 32>>>(x); }
"""
USES = """#define WIDE 256
void run(float *x, double *y) {
    const int tile = 16;
    launch<tile>(x);
    k<WIDE, double, Fast><<<1, 32>>>(y);
    k<FROM_ELSEWHERE, double, Fast><<<1, 32>>>(y);
}
"""


def test_template_arguments_are_followed_through_constants_and_wrappers():
    assert set(arguments_given("k", HEADER, USES)) == {"<32, float, Fast>", "<256, double, Fast>"}


def test_a_template_header_offers_what_the_project_uses(tmp_path, run):
    write(tmp_path / "src/main.cu", USES)
    header = write(tmp_path / "include/k.cuh", HEADER.rpartition("template <int N> void")[0])
    status, _, said = run("analyze", header)
    assert (status, "--instantiate 'k<256, double, Fast>'" in said) == (2, True)


def test_a_cpp_file_that_launches_through_a_headers_template_is_an_input(tmp_path):
    launcher = """template <class F> __global__ void run(F f) { f(threadIdx.x); }
template <class F> void launch(F f) { run<<<1, 32>>>(f); }
template <class F> void for_all(F f) { launch(f); }
void wait();"""
    write(tmp_path / "launch.h", launcher)
    write(tmp_path / "all.h", '#include "launch.h"')
    units = {
        "step.cpp": '#include "all.h"\nvoid step(int *x) { for_all([=] D(int i) { x[i]++; }); }',
        "main.cpp": '#include "all.h"\nint main() { wait(); } // launch',
        "namesake.cpp": "void launch(int);\nvoid start() { launch(1); }",
    }
    paths = [write(tmp_path / name, text) for name, text in units.items()]
    assert with_kernels(paths, (), Options()) == paths[:1]
