// What a sound kernel may use. features.toml holds each against NumPy.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <device_launch_parameters.h>

namespace cg = cooperative_groups;

__constant__ float weights[3];
__device__ int launches;

__global__ void reversed(const float *in, float *out) {
    extern __shared__ float tile[];
    __shared__ int last;
    if (threadIdx.x == 0) last = blockDim.x - 1;
    tile[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = tile[last - threadIdx.x];
}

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

__global__ void totals(const float *in, float *sum, int *largest, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(sum, in[i]);
        atomicMax(largest, int(in[i] * 1000));
    }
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

template <class T, int TIMES> __global__ void vectors(const T *in, T *out, float2 by) {
    T v = in[threadIdx.x];
    out[threadIdx.x] = make_float4(v.w * TIMES, v.z + OFFSET, v.y * by.x, v.x * by.y);
}

__global__ void smoothed(const float *in, float *out, int *count) {
    int i = threadIdx.x;
    out[i] = weights[0] * in[i] + weights[1] * in[i + 1] + weights[2] * in[i + 2];
    if (i == 0) *count = ++launches, printf("out[%d] is about %.0f\n", i, in[0] * 0 + 7);
}

__global__ void halfway(cudaTextureObject_t in, cudaSurfaceObject_t out) {
    int x = threadIdx.x, y = threadIdx.y;
    surf2Dwrite(tex2D<float>(in, x + 1.0f, y + 0.5f), out, x * sizeof(float), y);
}

__global__ void places(int *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = 1000 * block + thread;
}
