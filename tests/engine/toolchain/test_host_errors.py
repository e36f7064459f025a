"""Host code that does not build costs no kernel, and device code that does not is an error."""

import pytest

from tests.helpers import write
from tui.engine.analysis.coverage import unchecked_in
from tui.engine.analysis.inputs import open_all
from tui.engine.project.options import Options

BROKEN_HOST = """#include <cublas_v2.h>
#include <mpi.h>
#include <unheard/of.h>
#define CHECK(call) do { if ((call) != CUBLAS_STATUS_SUCCESS) return; } while (0)
template <int N, class T> __global__ void fill(T *x, int n) { x[threadIdx.x] = N; }
__global__ void narrow(__half *x) { x[0] = x[1]; }
struct Context { cublasHandle_t handle; int rank; };
void check(cublasStatus_t status) {}
void check(MPI_Status status) {}
template <int N> void launch(float *x, MPI_Comm world) { fill<N><<<1, 32>>>(x, 0); }
using namespace unheard;
void run(Context &context, float *x, int how) {
    cudaDeviceProp properties;
    int clock = properties.clockRate;
    CHECK(cublasSscal(context.handle, 1, x, x, 1));
    fill<1><<<clock, 32>>>(x, properties.clockRate);
    launch<2>(x, MPI_COMM_WORLD);
    if (cudaThreadSynchronize() == cudaSuccess) fill<3><<<1, 32>>>(x, 0);
    switch (how) { case CUBLAS_OP_T: fill<4><<<1, 32>>>(x, 0); }
    unheard::Matrix matrix;
    fill<5><<<1, 32>>>(x, matrix.rows);
    fill<MPI_MAX_NAME><<<1, 32>>>(x, 0);
}
"""


@pytest.fixture(autouse=True)
def no_toolkit(monkeypatch):
    monkeypatch.setattr("tui.engine.toolchain.tools.installed", lambda name: iter(()))


def report_of(folder, text):
    source = write(folder / "k.cu", text)
    return open_all([source], Options())[source]


def test_calls_that_cuda_removed_cost_no_kernel(data, as_json):
    found = as_json("analyze", data / "projects/hostonly", data / "projects/move.cu")
    twice, move = found["kernels"]
    assert (move["name"], found["unchecked"]) == ("move", [])
    assert "uncoalesced-access" in [finding["rule"] for finding in twice["findings"]]
    assert "clockRate" in found["inputs"][0]["notes"][0]


def test_templates_outlive_the_errors_around_their_launches(tmp_path):
    report = report_of(tmp_path, BROKEN_HOST)
    expected = {"narrow", *(f"fill<{number}, float>" for number in range(1, 6))}
    assert {kernel.name for kernel in report.kernels} == expected
    gaps = [(gap.name, gap.location and gap.location.line) for gap in unchecked_in([report])]
    assert gaps == [("unheard/of.h", None), ("fill", 22)]
    write(tmp_path / "mpi.h", "")
    assert report.is_outdated


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("int main() { gone(); }\n__global__ void k(int *x) { *x = missing; }", 2),
        ("struct P { flaot a; int b; };\n__global__ void k(P *p) { p->b = 1; }\nint main();", 1),
    ],
)
def test_an_error_that_reaches_a_kernel_is_the_one_reported(tmp_path, text, line):
    report = report_of(tmp_path, text)
    assert (report.kernels, report.error.diagnostics[0].location.line) == ((), line)
