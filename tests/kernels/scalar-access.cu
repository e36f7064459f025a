#include <cuda_fp16.h>
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void four_loads(const float *in, float *out) {
    const float *p = in + 4 * I;
    out[I] = p[0] + p[1] + p[2] + p[3];  // fault
}
__global__ void separate_lines(const int *in, int *out) {
    int i = I;
    int a = in[2 * i];  // fault
    int b = in[2 * i + 1];
    out[i] = a * b;
}
__global__ void four_stores(float *out, float v) {
    int i = I;
#pragma unroll
    for (int k = 0; k < 4; ++k) out[4 * i + k] = v + k;  // fault
}
struct Particle { float x, y, z, mass; };
__global__ void unaligned_struct(const Particle *in, float *out) {
    Particle p = in[I];  // fault
    out[I] = p.x * p.y + p.z * p.mass;
}
__global__ void halves(const half *in, half *out) {
    int i = I;
    out[i] = __hadd(in[2 * i], in[2 * i + 1]);  // fault
}
__global__ void own_row(const float *in, float *out, int n) {
    int i = I;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += in[i * n + k];  // fault
    out[i] = sum;
}
__global__ void unsigned_index(const double *in, double *out) {
    out[I] = in[2 * I] - in[2 * I + 1];  // fault
}

__global__ void wide(const float4 *in, float4 *out) {
    float4 a = in[2 * I], b = in[2 * I + 1];
    out[I] = make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}
__global__ void one_each(const float *a, const float *b, float *c) { c[I] = a[I] + b[I]; }
__global__ void stencil(const float *in, float *out) {
    int i = I;
    out[i] = in[i] + in[i + 1] + in[i + 2] + in[i + 3];
}
__global__ void three_floats(const float3 *in, float *out) {
    float3 p = in[I];
    out[I] = p.x + p.y + p.z;
}
__global__ void every_other(const float *in, float *out) {
    int i = I;
    out[i] = in[4 * i] + in[4 * i + 2];
}
__global__ void odd_start(const float *in, float *out) {
    int i = I;
    out[i] = in[4 * i + 1] + in[4 * i + 2];
}
__global__ void coalesced_unrolled(const float *in, float *out) {
    int i = blockIdx.x * 1024 + threadIdx.x;
    out[i] = in[i] + in[i + 256] + in[i + 512] + in[i + 768];
}
__global__ void row_bounds(const int *starts, int *lengths) {
    int i = I;
    lengths[i] = starts[i + 1] - starts[i];
}
__global__ void several_vectors(const float *in, float *out) {
    const float *own = in + 6 * threadIdx.x;
    float sum = own[0] * own[1];  // fault
    sum += own[2] * own[3];
    out[threadIdx.x] = sum + own[4] * own[5];
}
