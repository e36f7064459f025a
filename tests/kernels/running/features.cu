// What a sound kernel may use. features.toml holds each against NumPy.
#include <device_launch_parameters.h>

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

__global__ void totals(const float *in, float *sum, int *largest, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(sum, in[i]);
        atomicMax(largest, int(in[i] * 1000));
    }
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
