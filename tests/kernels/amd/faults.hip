#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#define X threadIdx.x
#define Y threadIdx.y
#define I int(blockIdx.x * blockDim.x + threadIdx.x)
#define IN(type, name) const type *__restrict__ name
#define OUT(type, name) type *__restrict__ name

template <int N> __device__ __forceinline__ void churn(const float *in, float *out, int rounds) {
    float v[N];
#pragma unroll
    for (int k = 0; k < N; ++k) v[k] = in[X + k * 256];
#pragma unroll 1
    for (int r = 0; r < rounds; ++r) {
#pragma unroll
        for (int k = 0; k < N; ++k) v[k] = v[k] * v[(k + 5) % N] + v[(k + 11) % N];
    }
#pragma unroll
    for (int k = 0; k < N; ++k) out[X + k * 256] = v[k];
}
#define FEW_VGPRS __attribute__((amdgpu_num_vgpr(16)))
__global__ void FEW_VGPRS capped(const float *a, float *b, int n) {  // register-spill anywhere
    churn<36>(a, b, n);
}
__global__ void __launch_bounds__(256) roomy(const float *a, float *b, int n) { churn<36>(a, b, n); }

__global__ void looked_up(IN(int, at), OUT(float, out)) {
    float table[160] = {};
    table[at[0]] = 1;  // local-array
    out[X] = table[at[X]];  // local-array
}
__global__ void array_in_registers(IN(float, in), OUT(float, out)) {
    float kept[8];
#pragma unroll
    for (int k = 0; k < 8; ++k) kept[k] = in[k * 256 + X];
    out[X] = kept[1] * kept[7];
}

__global__ void sum_in_memory(const float *in, float *out, int n) {
    for (int k = 0; k < n; ++k) out[I] += in[k * n + I];  // memory-accumulator
}
__global__ void sum_in_a_register(const float *in, float *out, int n) {
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < n; ++k) sum += in[k * n + I];
    out[I] = sum;
}

struct Particle { float x, y, z, mass, vx, vy, vz, charge; };
__global__ void column_read(IN(float, in), OUT(float, out), int n) {
    out[blockIdx.y * n + I] = in[I * n + blockIdx.y];  // uncoalesced-access
}
__global__ void transposed_write(IN(float, in), OUT(float, out), int width, int height) {
    int x = I, y = blockIdx.y * blockDim.y + Y;
    if (x < width && y < height) out[x * height + y] = in[y * width + x];  // uncoalesced-access
}
__global__ void one_field(IN(Particle, all), OUT(float, out)) {
    out[I] = all[I].mass;  // uncoalesced-access
}
__global__ void backwards(IN(float, in), OUT(float, out), int n) { out[I] = in[n - 1 - I]; }
__global__ void broadcast(IN(float, in), OUT(float, out), int n) { out[I] = in[blockIdx.x * n]; }
__global__ void gather(IN(float, in), IN(int, at), OUT(float, out)) { out[I] = in[at[I]]; }
__global__ void grid_stride(float *x, size_t n) {
    for (size_t i = I; i < n; i += size_t(gridDim.x) * blockDim.x) x[i] *= 2;
}

__global__ void may_alias(const float *in, float *out) {
    size_t i = 2 * size_t(I);
    out[i] = in[i] + 1;  // scalar-access
    out[i + 1] = in[i + 1] + 2;
}
__global__ void merged(IN(float, in), OUT(float, out)) {
    size_t i = 2 * size_t(I);
    out[i] = in[i] + 1;
    out[i + 1] = in[i + 1] + 2;
}
__global__ void one_half_each(IN(__half, a), IN(__half, b), OUT(__half, c), int n) {
    if (I < n) c[I] = __hadd(a[I], b[I]);  // narrow-access
}
__global__ void four_floats_each(IN(float4, in), OUT(float4, out), int n) { if (I < n) out[I] = in[I]; }

#define CELL out[Y * 32 + X]
__global__ void transposed(float *out) {
    __shared__ float tile[32][32];
    tile[Y][X] = CELL;
    __syncthreads();
    CELL = tile[X][Y];  // bank-conflict
}
__global__ void stride_two(float *out) {
    __shared__ float words[512];
    words[2 * X] = out[X];  // bank-conflict
    __syncthreads();
    out[X] = words[X];
}
__global__ void wide_and_strided(float4 *out) {
    __shared__ float4 quads[1024];
    quads[X] = out[X];
    __syncthreads();
    out[X] = quads[4 * X];  // bank-conflict
}
__global__ void padded(float *out) {
    __shared__ float tile[32][33];
    tile[Y][X] = CELL;
    __syncthreads();
    CELL = tile[X][Y];
}
__global__ void in_order(OUT(double, a), OUT(float4, b)) {
    __shared__ double pairs[256];
    __shared__ float4 quads[256];
    pairs[X] = a[X], quads[X] = b[X];
    __syncthreads();
    a[X] = pairs[X ^ 1], b[X] = quads[X ^ 1];
}

__global__ void double_literal(float *x) {
    x[I] = x[I] * 0.1 + 0.3;  // accidental-fp64
}
__global__ void float_literal(float *x) { x[I] = x[I] * 0.1f + 0.3f; }
__global__ void double_data(double *x) { x[I] = x[I] * 0.1 + 0.3; }

__global__ void by_argument(IN(unsigned, in), OUT(unsigned, out), unsigned by, int n) {
    for (int i = I; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] % by;  // integer-division
}
__global__ void by_wide_argument(IN(long, in), OUT(long, out), long by, int n) {
    for (int i = I; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] / by;  // integer-division
}
__global__ void by_constant(IN(int, in), OUT(int, out), int n) {
    for (int i = I; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] / 7;
}
__global__ void of_floats(IN(float, a), OUT(float, b), int n) {
    for (int i = I; i < n; i += gridDim.x * blockDim.x) b[i] = a[i] / b[i];
}

__global__ void either_space(IN(float, in), OUT(float, out), bool is_staged, int n) {
    __shared__ float staged[1024];
    staged[X] = in[X];
    __syncthreads();
    const float *from = is_staged ? staged : in;
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < n; ++k) sum += from[k * 64 + X];  // generic-address
    out[I] = sum;
}
__global__ void either_buffer(IN(float, a), IN(float, b), OUT(float, out), bool is_first, int n) {
    const float *from = is_first ? a : b;
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < n; ++k) sum += from[k * 64 + X];
    out[I] = sum;
}

__global__ void bins(IN(unsigned, in), unsigned *counts, int n) {
    for (int i = I; i < n; i += gridDim.x * blockDim.x) atomicAdd(&counts[in[i]], 1u);  // global-atomic
}
__global__ void one_total(IN(float, in), float *total) {
    atomicAdd(total, in[I]);  // global-atomic
}
__global__ void float_maximum(IN(float, in), float *out) {
    atomicMax(out + I, in[I]);  // global-atomic on gfx9
}
__global__ void own_address(IN(int, in), int *out) { atomicAdd(out + I, in[I]); }
__global__ void first_few(IN(int, in), int *total) { if (X < 4) atomicAdd(total, in[X]); }
__global__ void once_a_workgroup(IN(float, in), float *total) {
    __shared__ float part;
    if (X == 0) part = 0;
    __syncthreads();
    atomicAdd(&part, in[I]);
    __syncthreads();
    if (X == 0) atomicAdd(total, part);
}

__global__ void one_by_one(const float *in, float *out) {
    int i = blockIdx.x * 1024 + X;
#pragma unroll
    for (int k = 0; k < 4; ++k) out[i + k * 256] = 2 * in[i + k * 256];  // exposed-latency
}
__global__ void all_at_once(IN(float, in), OUT(float, out)) {
    int i = blockIdx.x * 1024 + X;
#pragma unroll
    for (int k = 0; k < 4; ++k) out[i + k * 256] = 2 * in[i + k * 256];
}
__global__ void rolled_sum(IN(float, in), OUT(float, out), int n) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < n; ++k) sum += in[k * n + I];  // exposed-latency
    out[I] = sum;
}
__global__ void chase(IN(int, next), OUT(int, out), int n) {
    int at = I;
    for (int k = 0; k < n; ++k) at = next[at];
    out[I] = at;
}

template <int WORDS> __device__ __forceinline__ void reverse(float *x) {
    __shared__ float words[WORDS];
    words[X] = x[I];
    __syncthreads();
    x[I] = words[255 - X];
}
__global__ void __launch_bounds__(256) just_over(float *x) {  // occupancy-cliff anywhere
    reverse<8200>(x);
}
__global__ void __launch_bounds__(256) just_within(float *x) { reverse<8192>(x); }

// LLVM divides by the stride to count the iterations. No division is written here.
__global__ void wide_stride(IN(short, in), OUT(short, out), long n) {
    for (long i = blockIdx.x * (long)blockDim.x + X; i < n; i += (long)gridDim.x * blockDim.x)
        out[i] = in[i] + 1;  // narrow-access
}
