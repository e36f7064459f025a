// Instructions whose operands span several registers, for checking live counts.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

__global__ void doubles(const double2 *in, double2 *out, long long *counts, int n) {
    double2 sum = {};
    for (int i = threadIdx.x; i < n; i += 256) {
        sum.x = fma(in[i].x, in[i].y, sum.x);
        sum.y = fmax(sum.y, double(counts[i]) + float(in[i].x));
    }
    out[threadIdx.x] = sum;
    atomicAdd((unsigned long long *)counts, (unsigned long long)sum.x + clock64());
}

__global__ void tensor_cores(const half *a, const half *b, float *c, int n) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tile[256];
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.0f);
    for (int k = 0; k < n; k += 16) {
        __pipeline_memcpy_async(tile + threadIdx.x * 8, a + k * 16 + threadIdx.x * 8, 16);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        load_matrix_sync(left, tile, 16);
        load_matrix_sync(right, b + k, n);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c, sum, 16, mem_row_major);
}

__global__ void textures(cudaTextureObject_t image, float4 *out) {
    float4 texel = tex2D<float4>(image, threadIdx.x, blockIdx.x);
    texel.x += __shfl_xor_sync(~0u, texel.y, 1) + __ballot_sync(~0u, texel.z > 0);
    out[threadIdx.x] = texel;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void warp_group(float4 *out, unsigned long long a, unsigned long long b) {
    float4 sum = out[threadIdx.x];
    asm volatile("wgmma.fence.sync.aligned;");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w) : "l"(a), "l"(b));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    out[threadIdx.x] = sum;
}
#endif
