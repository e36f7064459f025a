// Adds a tenth of the sum of squares of 4 * quads values to *total. Launch with 256 threads.

// Every thread adds to the total, in every iteration, through double precision.
__global__ void reduction_slow(const float *in, float *total, int quads) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < quads; i += gridDim.x * blockDim.x) {
        const float *p = in + 4 * i;
        float squares = p[0] * p[0] + p[1] * p[1] + p[2] * p[2] + p[3] * p[3];
        atomicAdd(total, squares * 0.1);
    }
}

__device__ __forceinline__ float warp_sum(float value) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
        value += __shfl_down_sync(0xffffffff, value, distance);
    }
    return value;
}

// Sums in registers, then across the warp and the block, and adds to the total once a block.
__global__ void reduction_fixed(const float4 *__restrict__ in, float *__restrict__ total, int quads) {
    __shared__ float warp_sums[32];
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < quads; i += gridDim.x * blockDim.x) {
        float4 v = in[i];
        sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < blockDim.x / 32 ? warp_sums[threadIdx.x] : 0.0f);
        if (threadIdx.x == 0) atomicAdd(total, sum * 0.1f);
    }
}
