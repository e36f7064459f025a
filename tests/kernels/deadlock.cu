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

#define LOCKED_BY(leader)                                   \
    if (leader) while (atomicCAS(lock, 0, 1) != 0) {}       \
    __syncthreads();                                        \
    value[threadIdx.x] += 1;                                \
    __syncthreads();                                        \
    if (leader) atomicExch(lock, 0);
__global__ void first_lane_of_first_warp(int *lock, int *value) {
    LOCKED_BY(threadIdx.x / 32 == 0 && threadIdx.x % 32 == 0)
}
__global__ void first_by_remainder(int *lock, int *value) { LOCKED_BY(I % blockDim.x == 0) }
__global__ void last_thread(int *lock, int *value) { LOCKED_BY(threadIdx.x == blockDim.x - 1) }
__global__ void __launch_bounds__(32) only_warp(int *lock, int *value) {
    LOCKED_BY(threadIdx.x % 32 == 0)
}
__global__ void waits_for_its_turn(int *turn, int *value) {
    while (atomicCAS(turn, blockIdx.x, blockIdx.x) != blockIdx.x) {}
    value[threadIdx.x] += 1;
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(turn, 1);
}
__global__ void bit_as_lock(int *lock, int *value) {
    while (atomicOr(lock, 1) & 1) {}  // fault
    __syncthreads();
    *value += 1;
    atomicAnd(lock, ~1);
}
__global__ void barrier_inside_the_loop(int *lock, int *value) {
    for (bool done = false; !done;) {
        if (atomicCAS(lock, 0, 1) == 0) {  // fault
            *value += 1;
            __syncthreads();
            atomicExch(lock, 0);
            done = true;
        }
    }
}
__global__ void lock_of_a_bucket(int *locks, const int *keys, int *value) {
    int *lock = locks + keys[I] % 16;
    while (atomicCAS(lock, 0, 1) != 0) {}  // information
    __syncthreads();
    *value += 1;
    atomicExch(lock, 0);
}
__global__ void polls_with_or(int *flag, int *value) {
    while (atomicOr(flag, 0) == 0) {}
    __syncthreads();
    if (threadIdx.x == 0) *flag = 0;
}
__global__ void first_finder_wins(int *found, const int *in, int *out, int n) {
    for (int i = I; i < n; i += blockDim.x)
        if (in[i] == 7 && atomicExch(found, 1) == 0) out[in[i + 1]] = i;
    __syncthreads();
    if (threadIdx.x == 0) *found = 0;
}
