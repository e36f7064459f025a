"""One cause, one row."""

from tests.driving import running
from tests.helpers import analysed, write
from tui.engine.analysis.causes import across_instances
from tui.engine.cpp.host.library_calls import caller_of

SOURCE = """#include <cub/block/block_load.cuh>
template <int N> __global__ void spread(float *__restrict__ a, float *__restrict__ b) {
    a[threadIdx.x * 64] = N;
    b[threadIdx.x * 64] = N;
    __syncthreads();
    __syncwarp();
    a[threadIdx.x * 64 + 5] = N;
}
template __global__ void spread<1>(float *, float *);
template __global__ void spread<2>(float *, float *);
__global__ void direct(const float *__restrict__ in, float *__restrict__ out) {
    float own[2];
    cub::LoadDirectBlocked(threadIdx.x * 32, in, own);
    out[threadIdx.x] = own[0] + own[1];
}
"""


def test_lines_instances_and_libraries_are_grouped_and_json_keeps_all(tmp_path, run, as_json):
    path = write(tmp_path / "k.cu", SOURCE)
    grouped = {g.analysis.kernel.name: g for g in across_instances(analysed(path).values())}
    first, second = sorted((grouped["spread<1>"], grouped["spread<2>"]), key=lambda g: g.repeated)
    assert [(list(c.lines), len(c.others)) for c in first.causes] == [([3, 4], 1), ([7], 1)]
    assert (second.causes, second.repeated) == ([], 3)
    (inside,) = (cause for cause in grouped["direct"].causes if cause.lead.severity == "warning")
    assert (inside.is_folded, inside.lead.library, inside.lead.location.line) == (True, "CUB", 13)
    kernels = as_json("analyze", path)["kernels"]
    assert sum(f["severity"] == "warning" for k in kernels for f in k["findings"]) == 7
    counts = [
        run("analyze", path, *more)[1].count(": warning:") for more in ([], ["--each-finding"])
    ]
    assert counts == [3, 7]


async def test_the_tab_unfolds_a_row(tmp_path):
    async with running(write(tmp_path / "k.cu", SOURCE), size=(160, 45)) as user:
        await user.type("/spread")
        await user.press("enter", "enter")
        rows = user.app.screen.query_one("#findings")
        assert rows.count == 2 and "+1" in user.cursor_row("findings")
        await user.press("x")
        assert rows.count == 3


def test_a_librarys_own_kernel_is_put_at_the_call_that_it_is_named_after():
    host = """# 10 "/src/a.cu"
        auto p = thrust::raw_pointer_cast(v.data());
        cub::DeviceScan::InclusiveSum(t, n, a, b, m);
        cub::DeviceRadixSort::SortPairs(t, n, a, b, m);"""
    names = (
        "DeviceScanInitKernel<int>",
        "DeviceRadixSortHistogramKernel<int>",
        "EmptyKernel<void>",
    )
    places = [caller_of(f"void cub::detail::{name}()", host) for name in names]
    assert [place and place.line for place in places] == [11, 12, None]
    assert caller_of("scan(int)", host) is None
