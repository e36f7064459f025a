// The kernels of features.toml whose headers take long to compile.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

__global__ void warps(const int *in, int *scan, int *sums, unsigned *odd, int *counted) {
    int i = threadIdx.x, value = in[i];
    for (int by = 1; by < 32; by *= 2) {
        int below = __shfl_up_sync(~0u, value, by);
        if (i % 32 >= by) value += below;
    }
    scan[i] = value;
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    sums[i] = cg::reduce(tile, in[i], cg::plus<int>());
    assert(cg::inclusive_scan(cg::tiled_partition<32>(cg::this_thread_block()), in[i]) == value);
    odd[i] = __ballot_sync(~0u, in[i] & 1);
    counted[i] = __syncthreads_count(in[i] > 50);
}

struct Table {
    int values[500];
};

// One atomic for the lanes that come together.
__global__ void filtered(Table table, int *count, int *kept) {
    int value = table.values[threadIdx.x];
    if (value % 3) return;
    auto group = cg::coalesced_threads();
    cuda::atomic_ref<int, cuda::thread_scope_device> total(*count);
    int first = group.thread_rank() ? 0 : total.fetch_add(group.size());
    kept[group.shfl(first, 0) + group.thread_rank()] = value;
}

__global__ void narrow(const __half2 *a, const __nv_bfloat16 *b, __half2 *c, __nv_bfloat16 *d, __half k) {
    int i = threadIdx.x;
    c[i] = __hfma2(a[i], __half2half2(k), a[i]);
    d[i] = b[i] * b[i];
}
