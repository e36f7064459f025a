#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define EACH(i, n) for (int i = I; i < n; i += gridDim.x * blockDim.x)

__global__ void adds(const float *in, float *total, int n) {
    EACH(i, n) atomicAdd(total, in[i]);  // fault
}
__global__ void bins(const unsigned char *in, unsigned *counts, int n) {
    EACH(i, n) atomicAdd(&counts[in[i]], 1u);  // fault
}
__global__ void other_operations(const int *in, int *out, int n) {
    EACH(i, n) {
        atomicMin(out, in[i]);  // fault
        atomicOr(out + 1, in[i]);  // fault
    }
}
__global__ void result_used(const int *in, int *size, int *out, int n) {
    EACH(i, n) if (in[i] > 0) out[atomicAdd(size, 1)] = i;  // fault
}
__global__ void fully_unrolled(const double *in, double *out) {
#pragma unroll
    for (int k = 0; k < 8; ++k) atomicAdd(out + k, in[I * 8 + k]);  // fault
}
__device__ int hits;
__device__ __noinline__ void count_hit() {
    atomicAdd(&hits, 1);  // fault
}
__global__ void through_a_call(const int *in, int n) { EACH(i, n) if (in[i]) count_hit(); }
__global__ void once_a_thread(const float *in, float *total, int n) {
    if (I < n) atomicAdd(total, in[I]);  // fault
}
__global__ void one_for_each_block(const float *in, float *totals) {
    atomicAdd(totals + blockIdx.x, in[I]);  // fault
}

__global__ void own_address(const float *in, float *out) { atomicAdd(out + I, in[I]); }
__global__ void once_a_warp(const float *in, float *total) {
    if (threadIdx.x % 32 == 0) atomicAdd(total, in[I / 32]);
}
__global__ void first_few(const float *in, float *total) {
    if (threadIdx.x < 4) atomicAdd(total, in[threadIdx.x]);
}
__global__ void merged_by_the_compiler(const int *in, int *total) { atomicAdd(total, in[I]); }
__global__ void rare_event(const float *in, float *errors) { if (in[I] < 0) atomicAdd(errors, 1); }
__global__ void once_a_warp_and_row(const float *in, float *totals, int n) {
    for (int row = 0; row < n; ++row)
        if (threadIdx.x % 32 == 0) atomicAdd(totals + row, in[row]);
}
__global__ void once_a_block(const float *in, float *total, int n) {
    __shared__ float part;
    if (threadIdx.x == 0) part = 0;
    __syncthreads();
    EACH(i, n) atomicAdd(&part, in[i]);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, part);
}
__global__ void once_a_tile(const float *in, float *total, int tiles) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        int count = __syncthreads_count(in[tile * 256 + threadIdx.x] > 0);
        if (threadIdx.x == 0) atomicAdd(total, count);
    }
}
__global__ void merges_bins(const unsigned char *in, unsigned *counts, int n) {
    __shared__ unsigned own[256];
    for (int b = threadIdx.x; b < 256; b += blockDim.x) own[b] = 0;
    __syncthreads();
    EACH(i, n) atomicAdd(&own[in[i]], 1u);
    __syncthreads();
    for (int b = threadIdx.x; b < 256; b += blockDim.x) atomicAdd(&counts[b], own[b]);
}
__global__ void one_retried_update(int *best, const float *in) {
    int seen = *best, expected;
    do {
        expected = seen;
        seen = atomicCAS(best, expected, __float_as_int(fmaxf(in[I], __int_as_float(expected))));
    } while (seen != expected);
}
__global__ void lock_let_go_inside_its_loop(int *lock, int *value) {
    for (bool done = false; !done;) {
        if (atomicCAS(lock, 0, 1) == 0) {
            *value += 1;
            atomicExch(lock, 0);
            done = true;
        }
    }
}
__global__ void one_thread_many_times(const float *in, float *out, int n) {
    if (threadIdx.x == 0)
        for (int k = 0; k < n; ++k) atomicAdd(out + k, in[blockIdx.x * n + k]);  // fault
}
