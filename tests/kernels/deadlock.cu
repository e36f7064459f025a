#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void across_barrier(int *lock, int *value) {
    while (atomicCAS(lock, 0, 1) != 0) {}  // fault
    *value += 1;
    __syncthreads();
    atomicExch(lock, 0);
}
__global__ void in_shared_memory(int *value) {
    __shared__ int lock;
    if (threadIdx.x == 0) lock = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) {}  // fault
    __syncthreads();
    *value += 1;
    atomicExch(&lock, 0);
}
__global__ void test_and_set(int *lock, int *value) {
    while (atomicExch(lock, 1)) __nanosleep(20);  // fault
    __syncthreads();
    *value += 1;
    __threadfence();
    *(volatile int *)lock = 0;
}
__global__ void one_lane_of_each_warp(int *lock, int *value) {
    if (threadIdx.x % 32 == 0)
        while (atomicCAS(lock, 0, 1) != 0) {}  // fault
    __syncthreads();
    value[threadIdx.x] += 1;
    if (threadIdx.x % 32 == 0) atomicExch(lock, 0);
}
__global__ void across_warp_sync(int *lock, int *value) {
    while (atomicCAS(lock, 0, 1) != 0) {}  // fault
    *value += 1;
    __syncwarp();
    atomicExch(lock, 0);
}
__global__ void across_shuffle(int *lock, int *value) {
    while (atomicCAS(lock, 0, 1) != 0) {}  // fault
    *value += __shfl_xor_sync(~0u, value[threadIdx.x], 1);
    atomicExch(lock, 0);
}

__global__ void retry_loop(unsigned long long *sum, const double *in) {
    unsigned long long seen = *sum, expected;
    do {
        expected = seen;
        seen = atomicCAS(sum, expected, __double_as_longlong(in[I] + __longlong_as_double(expected)));
    } while (seen != expected);
    __syncthreads();
    if (I == 0) *sum += 1;
}
__global__ void retry_rereading(int *best, const int *in) {
    int seen;
    do seen = *(volatile int *)best;
    while (atomicCAS(best, seen, max(seen, in[I])) != seen);
    __syncthreads();
    atomicExch(best, 0);
}
__global__ void one_thread_locks(int *lock, int *value) {
    if (threadIdx.x == 0)
        while (atomicCAS(lock, 0, 1) != 0) {}
    __syncthreads();
    value[threadIdx.x] += 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(lock, 0);
}
__global__ void one_lane_without_barrier(int *lock, int *value) {
    if (threadIdx.x % 32 == 0) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        *value += 1;
        atomicExch(lock, 0);
    }
    __syncthreads();
}
__global__ void probes_a_table(int *keys, int *out, int mask) {
    int slot = I & mask;
    while (atomicCAS(keys + slot, 0, I) != 0) slot = (slot + 1) & mask;
    __syncthreads();
    out[I] = slot;
}
__global__ void waits_for_a_flag(int *flag, int *out) {
    while (atomicCAS(flag, 1, 1) != 1) {}
    __syncthreads();
    out[I] = 1;
}
__global__ void shared_float_add(const float *in, float *out) {
    __shared__ float sum;
    atomicAdd(&sum, in[I]);
    __syncthreads();
    out[I] = sum;
    sum = 0;
}
__global__ void released_before_barrier(int *lock, int *value) {
    while (atomicCAS(lock, 0, 1) != 0) {}  // information
    *value += 1;
    __threadfence();
    atomicExch(lock, 0);
    __syncthreads();
}
__global__ void takes_it_only_sometimes(int *lock, int *value, const int *wanted) {
    bool wants = wanted[I];
    if (wants)
        while (atomicCAS(lock, 0, 1) != 0) {}  // information
    for (int k = 0; k < wanted[0]; ++k) value[k] += 1;
    if (wants) {
        for (int k = 0; k < wanted[1]; ++k) value[k] *= 3;
        atomicExch(lock, 0);
    }
    __syncthreads();
    value[I] += 1;
}
