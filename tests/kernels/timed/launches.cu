// Kernels whose work can be counted by hand, and pairs with and without one fault.

#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define IN const float *__restrict__ in
#define OUT float *__restrict__ out

__global__ void copy(IN, OUT, int n) {
    if (I < n) out[I] = in[I];
}

__global__ void copy_wide(const float4 *__restrict__ in, float4 *__restrict__ out) { out[I] = in[I]; }

__global__ void strided_sum(IN, OUT, int n) {
    float sum = 0;
    for (int i = I; i < n; i += gridDim.x * blockDim.x) sum += in[i];
    out[I] = sum;
}

__global__ void triangle(IN, OUT) {
    float sum = 0;
    for (int i = 0; i < blockIdx.x; ++i) sum += in[i * blockDim.x + threadIdx.x];
    out[I] = sum;
}

__global__ void product(IN, const float *__restrict__ b, OUT, int n) {
    int x = I, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += in[y * n + k] * b[k * n + x];
    out[y * n + x] = sum;
}

__global__ void chain(OUT, float a, int n) {
    float x = threadIdx.x;
#pragma unroll 64
    for (int i = 0; i < n; ++i) x = x * a + 1.0f;
    out[I] = x;
}

__global__ void when_positive(IN, OUT) {
    float x = in[I];
    if (x > 0) {
#pragma unroll 8
        for (int i = 0; i < 2048; ++i) x = x * x - 0.5f;
    }
    out[I] = x;
}

__global__ void one_total(IN, OUT) { atomicAdd(out, in[I]); }
__global__ void own_totals(IN, OUT) { atomicAdd(out + I, in[I]); }

template <int PAD> __device__ void columns(float *out, int n) {
    __shared__ volatile float tile[32][32 + PAD];
    float sum = 0;
    for (int i = 0; i < n; ++i) sum += tile[threadIdx.x % 32][i % 32];
    out[I] = sum;
}
__global__ void conflict_slow(OUT, int n) { columns<0>(out, n); }
__global__ void conflict_fixed(OUT, int n) { columns<1>(out, n); }

__global__ void doubles_slow(IN, OUT, int n) {
    float x = in[I];
    for (int i = 0; i < n; ++i) x = x * 0.99 + 0.1;
    out[I] = x;
}
__global__ void doubles_fixed(IN, OUT, int n) {
    float x = in[I];
    for (int i = 0; i < n; ++i) x = x * 0.99f + 0.1f;
    out[I] = x;
}

__global__ void stride_slow(IN, OUT) { out[I] = in[I * 8]; }
__global__ void stride_fixed(IN, OUT) { out[I] = in[I]; }

__global__ void division_slow(IN, OUT, float d, int n) {
    float x = in[I];
    for (int i = 0; i < n; ++i) x = (x + 1.0f) / d;
    out[I] = x;
}
__global__ void division_fixed(IN, OUT, float d, int n) {
    float x = in[I], reciprocal = 1 / d;
    for (int i = 0; i < n; ++i) x = (x + 1.0f) * reciprocal;
    out[I] = x;
}

// The store is uncoalesced, and is nothing beside the loop. The barrier can hang.
__global__ void minor_and_wrong(OUT, float a, int n) {
    float x = threadIdx.x;
    for (int i = 0; i < n; ++i) x = x * a + 1.0f;
    if (threadIdx.x < 40) __syncthreads();
    out[I * 8] = x;
}

// Its index counts through all axes of the grid, as that of cooperative groups does.
__global__ void copy_by_rank(IN, OUT, int n) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int i = block * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i];
}
