// Each kernel copies x to y in 4 blocks of 64, with `work` and `flag` all zeros. Nearly all get the
// right result in some order. A comment gives a hazard's kind at its line, and `other` its second.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#define KERNEL(name) __global__ void name(const float *x, float *y, float *work, int *flag, int n)
#define T threadIdx.x
#define I (blockIdx.x * 64 + T)
#define ALL 0xffffffff
namespace cg = cooperative_groups;

// Barriers and warps

KERNEL(reused_too_soon) {
    __shared__ float s[64];
    s[63 - T] = x[blockIdx.x * 64 + 63 - T];
    __syncthreads();
    y[I] = s[T];  // race
    s[63 - T] = 0;  // other
}

KERNEL(syncwarp_between_warps) {
    __shared__ float s[64];
    s[T] = x[I];  // other
    __syncwarp();
    work[I] = s[T ^ 32];  // race
    y[I] = x[I];
}

KERNEL(syncwarp_of_another_half) {
    __shared__ float s[64];
    s[T] = x[I];  // other
    __syncwarp(0xffffu << (T & 16));
    work[I] = s[T ^ 16];  // race
    y[I] = x[I];
}

KERNEL(sound_halves_in_a_chain) {
    __shared__ float s[64];
    s[T ^ 17] = x[I ^ 17];
    __syncwarp(0xffffu << (T & 16));
    __syncwarp(0x10001u << T % 16);
    y[I] = s[T];
}

KERNEL(sound_neighbouring_bytes) {
    __shared__ __align__(4) char bytes[256];
    for (int k = 0; k < 4; ++k) bytes[(T * 4 + k + 1) % 256] = ((const char *)(x + blockIdx.x * 64))[(T * 4 + k + 1) % 256];
    __syncthreads();
    y[I] = ((float *)bytes)[T];
}

KERNEL(byte_within_a_word) {
    work[I] = x[I];  // other
    if (T == 40) ((char *)work)[blockIdx.x * 256 + 2] = 0x55;  // race
    y[I] = x[I];
}

KERNEL(sound_same_value) {
    __shared__ float one;
    one = n / 256;
    *flag = 1;
    ((float4 *)work)[0] = ((const float4 *)x)[0];
    y[I] = x[I] * one;
}

KERNEL(different_values) {
    y[I] = x[I];
    *flag = I == 200;  // race other
}

KERNEL(atomic_then_read) {
    __shared__ int count;
    if (!T) count = 0;
    __syncthreads();
    atomicAdd(&count, 1);  // other
    y[I] = count > 0 ? x[I] : 0;  // race
}

KERNEL(sound_test_before_atomic) {
    y[I] = x[I];
    if (int(x[I] * 100) > *flag) atomicMax(flag, int(x[I] * 100));
}

KERNEL(lockstep) {
    __shared__ volatile float s[64];
    s[T ^ 1] = x[I ^ 1];  // other
    y[I] = s[T];  // lockstep
}

KERNEL(volatile_between_warps) {
    __shared__ volatile float s[64];
    s[T] = 0;
    __syncthreads();
    s[T ^ 32] = x[I ^ 32];  // other
    y[I] = s[T];  // race
}

KERNEL(volatile_sum_that_no_check_reads) {
    __shared__ volatile float s[64];
    s[T] = y[I] = x[I];  // other
    if (!T) atomicAdd(work, s[32]);  // race
}

KERNEL(volatile_read_too_late) {
    __shared__ volatile float s[64];
    s[T ^ 32] = x[I ^ 32];
    __syncthreads();
    y[I] = s[T];  // race
    s[T ^ 32] = 0;  // other
}

// Blocks

__device__ bool is_last(int *count) { return atomicAdd(count, 1) == gridDim.x - 1; }
__device__ void gather(const volatile float *work, float *y, bool wanted) {
    __shared__ bool go;
    if (!T) go = wanted;
    __syncthreads();
    for (int i = T; go && i < 256; i += 64) y[i] = work[i];
}

KERNEL(sound_fence_then_barrier) {
    work[I] = x[I];
    __threadfence();
    __syncthreads();
    gather(work, y, !T && is_last(flag));
}

KERNEL(sound_barrier_then_fence) {
    work[I] = x[I];
    __syncthreads();
    if (!T) __threadfence();
    gather(work, y, !T && is_last(flag));
}

#define LAST_BLOCK_COPIES(from)                                    \
    __shared__ bool go;                                            \
    if (!T) go = is_last(flag);                                    \
    __syncthreads();                                               \
    for (int i = T; go && i < 256; i += 64) y[i] = (from)[i]

KERNEL(fence_without_barrier) {
    work[I] = x[I];  // other
    __threadfence();
    LAST_BLOCK_COPIES((volatile float *)work);  // race
}

KERNEL(fence_of_the_block) {
    work[I] = x[I];  // other
    __threadfence_block();
    __syncthreads();
    LAST_BLOCK_COPIES(work);  // race
}

KERNEL(fence_before_the_store) {
    __threadfence();
    work[I] = x[I];  // other
    __syncthreads();
    LAST_BLOCK_COPIES(work);  // race
}

KERNEL(volatile_without_fence) {
    ((volatile float *)work)[I] = x[I];  // other
    __syncthreads();
    LAST_BLOCK_COPIES((volatile float *)work);  // race
}

KERNEL(no_fence_after_the_flag) {
    work[I] = x[I];  // other
    __threadfence();
    __syncthreads();
    LAST_BLOCK_COPIES(work);  // unfenced-read
}

KERNEL(total_without_fence) {
    if (I) y[I] = x[I];
    if (T) return;
    atomicAdd(work, 1);  // other
    if (is_last(flag)) y[0] = x[0] * work[0] / 4;  // race
}

KERNEL(volatile_total_without_fence) {
    if (I) y[I] = x[I];
    if (T) return;
    atomicAdd(work, 1);  // other
    if (is_last(flag)) y[0] = x[0] * *(volatile float *)work / 4;  // race
}

KERNEL(sound_total) {
    if (I) y[I] = x[I];
    if (T) return;
    atomicAdd(work, 1);
    __threadfence();
    if (!is_last(flag)) return;
    __threadfence();
    y[0] = x[0] * work[0] / 4, *work = *flag = 0;
}

KERNEL(sound_wait_for_a_count) {
    __shared__ int count;
    if (!T) count = 0;
    __syncthreads();
    atomicAdd(&count, 1);
    while (*(volatile int *)&count < 64) {}
    y[I] = x[I];
}

// As in NVIDIA's sample, the last block puts the total in place of the first part.
KERNEL(sound_total_in_place) {
    y[I] = x[I];
    if (T) return;
    work[blockIdx.x] = 1;
    __threadfence();
    if (is_last(flag)) work[0] = __ldcg(work) + __ldcg(work + 3);
}

KERNEL(unfenced_total_in_place) {
    y[I] = x[I];
    if (T) return;
    work[blockIdx.x] = 1;  // other
    __threadfence();
    if (is_last(flag)) work[0] += 1;  // unfenced-read
}

KERNEL(volatile_count_that_no_check_reads) {
    y[I] = x[I];
    if (!T) *(volatile int *)flag += 1;  // race other
}

KERNEL(lock_without_first_fence) {
    y[I] = x[I];
    if (T) return;
    while (atomicCAS(flag, 0, 1)) {}
    *work += 1;  // race other
    __threadfence();
    atomicExch(flag, 0);
}

KERNEL(sound_ping_pong) {
    __shared__ volatile int full;
    __shared__ float slot;
    if (!T) full = 0;
    __syncthreads();
    for (int k = 0; k < 64 && T % 32 == 0; ++k) {
        while (full == (T == 0)) {}
        __threadfence_block();
        if (T) y[blockIdx.x * 64 + k] = slot;
        else slot = x[I + k];
        __threadfence_block();
        full = !T;
    }
}

KERNEL(sound_early_exit_flag) {
    y[I] = x[I];
    if (T % 32 || *(volatile int *)flag) return;
    if (x[I] > 0.3f) *(volatile int *)flag = 1;
}

KERNEL(block_scope) {
    y[I] = x[I];
    atomicAdd_block(flag, 1);  // block-scoped-atomic other
}

KERNEL(sound_block_scope) {
    y[I] = x[I];
    atomicAdd_block(flag + blockIdx.x, 1);
}

// Unwritten memory and unset variables

KERNEL(swallowed_by_max) {
    __shared__ float s[65];
    s[T] = x[I];
    __syncthreads();
    y[I] = fmaxf(x[I], fminf(s[T + 1], 0));  // unwritten-read
}

KERNEL(output_read_first) {
    y[I] = fmaxf(x[I], y[I]);  // unwritten-read
}

struct Padded {
    double value;
    int index;
};

KERNEL(sound_padding) {
    __shared__ Padded s[64], copies[64];
    s[T].value = x[I], s[T].index = I;
    __syncthreads();
    copies[T ^ 1] = s[T ^ 1];
    __syncthreads();
    y[copies[T].index] = copies[T].value;
}

KERNEL(half_written_vector) {
    __shared__ float4 s[64], copies[64];
    s[T].x = x[I], s[T].y = 0;
    __syncthreads();
    copies[T ^ 1] = s[T ^ 1];  // unwritten-read
    __syncthreads();
    y[I] = fmaxf(copies[T].x, copies[T].w);
}

KERNEL(unset_maximum) {
    float dropped, set;
    float top;  // unset-variable
    set = x[I];
    if (n < 0) dropped = 1;
    for (int k = 0; k < n / 128; ++k) top = fmaxf(top, set);
    y[I] = n < 0 ? dropped : top;
}

KERNEL(unset_counter) {
    y[I] = x[I];
    for (int k; k < 4; ++k) work[I] += 1;  // unset-variable
}

template <class Real> __device__ Real tile_sum(Real value, int count) {
    Real sums[4];  // unset-variable
    for (int k = 0; k < count; ++k) sums[k] += value;
    return sums[count - 1];
}
KERNEL(unset_tile) { y[I] = tile_sum(x[I], n / 64); }

// Overruns

__device__ void fill(float *to, int count, float value) {
    for (int k = 0; k < count; ++k) to[k] = value;  // fault
}
KERNEL(local_through_pointer) {
    float tile[4] = {}, after[4] = {};
    fill(tile, n / 64 + 1, x[I]);
    y[I] = tile[T % 4] + after[T % 4];
}

KERNEL(local_row) {
    float tile[2][4] = {};
    tile[0 * n][T % 5] = x[I];  // fault
    y[I] = x[I] + 0 * tile[1][T % 4];
}

KERNEL(local_member) {
    struct { float values[4], next; } pack = {};
    y[I] = x[I] + pack.values[T % 5];  // fault
}

struct Stack {
    float values[4], next;
};
__device__ void push(Stack *stacks, int at) {
    stacks[at % 2].values[at] = 1;  // fault
}
KERNEL(member_through_pointer) {
    Stack stacks[2] = {};
    push(stacks, T % 5);
    y[I] = x[I] + stacks[0].next;
}

KERNEL(vector_as_array) {
    float4 vector = {};
    y[I] = x[I] + ((float *)&vector)[T % 5];  // fault
}

KERNEL(sound_member_of_any_length) {
    struct List { float values[1]; };
    y[I] = ((const List *)x)->values[I];
}

KERNEL(library_store) {
    y[I] = x[I] + 0 * frexpf(x[I], flag + 4);  // fault
}

KERNEL(sound_locals) {
    float flat[2][2], vector[4], *end = &vector[4];
    for (int k = 0; k < 4; ++k) flat[0][k] = x[I / 4 * 4 + k];
    float packed[4];
    reinterpret_cast<float4 &>(packed[0]) = ((const float4 *)x)[I / 4];
    auto pick = [=](int k) { return packed[k]; };
    switch (n) {
    case 0: float unused; break;
    default: y[I] = fminf(flat[T % 4 / 2][T % 2], pick(T % 4)) + (end - vector - sizeof packed / 4);
    }
}

__device__ float table[1024], beside[1024];
__constant__ float weights[4] = {1, 1, 1, 1};

KERNEL(device_variable) {
    float *row = table + 1024 - n;
    row[I + 1] = x[I];  // fault
    y[I] = x[I] + beside[0];
}

KERNEL(constant_variable) {
    const float *row = weights + n / 256;
    y[I] = x[I] + 0 * row[T % 4];  // fault
}

KERNEL(race_in_a_variable) {
    y[I] = x[I];
    table[T] = x[I];  // race other
}

// Barriers that some threads miss

KERNEL(sound_returns) {
    y[I] = x[I];
    if (T >= 60) return;
    for (int k = 0;; ++k) {
        __syncthreads();
        if (k == T % 3) return;
    }
}

__device__ void body(const float *x, float *y) {
    y[I] = x[I];
    if (T > 40) return;
    __syncthreads();
}
KERNEL(sound_return_in_a_function) { body(x, y); }

KERNEL(sound_return_in_an_else) {
    y[I] = x[I];
    if (T < 40) {
        __syncthreads();
    } else {
        work[I] = 1;
        return;
    }
}

KERNEL(skips_then_returns) {
    y[I] = x[I];
    if (T < 32) __syncthreads();  // divergent-barrier
    if (T) return;  // other
    work[blockIdx.x] = 1;
}

__device__ void wait_for_all() { __syncthreads(); }
KERNEL(skips_a_call_then_returns) {
    y[I] = x[I];
    if (T < 32) wait_for_all();  // divergent-barrier
    if (T) return;  // other
    work[blockIdx.x] = 1;
}

KERNEL(two_calls_of_one_barrier) {
    if (T < 32) y[I] = x[I], cg::this_thread_block().sync();  // divergent-barrier
    else cg::this_thread_block().sync(), y[I] = x[I];  // other
}

KERNEL(uneven_loop) {
    y[I] = x[I];
    for (int i = T; i < 100; i += 64) __syncthreads();  // divergent-barrier
}

KERNEL(barrier_in_turns) {
    y[I] = x[I];
    for (int k = 0; k < 4; ++k)
        if (k % 2 == T % 2) __syncthreads();  // divergent-barrier
}

KERNEL(sound_barriers_in_loops) {
    int k = 0;
    if (n) do for (int j = 0; j < 2; ++j) __syncthreads(); while (__syncthreads_or(++k < T % 3));
    else __trap();
    y[I] = x[I];
}

KERNEL(sound_barrier_between_branches) {
    float value;
    if (T < 32) value = x[I];
    __syncthreads();
    if (T < 32) y[I] = value;
    else y[I] = x[I];
}

// Shuffles

KERNEL(sound_dropped_shuffle) {
    y[I] = x[I];
    if (T >= 50) return;
    float next = __shfl_down_sync(ALL, x[I], 1);
    if (T < 49) work[I] = next;
}

KERNEL(shuffle_from_exited) {
    y[I] = x[I];
    if (T >= 50) return;
    float dropped = __shfl_down_sync(ALL, x[I], 2);
    work[I] = fminf(-x[I], __shfl_down_sync(ALL, x[I], 1)) + (T < 48 ? dropped : 0);  // absent-lane
}

KERNEL(shuffle_outside_the_mask) {
    y[I] = x[I];
    if (T % 32 < 16) flag[0] = __shfl_down_sync(0xffff, 0, 1);  // absent-lane
}

KERNEL(tile_with_exited_lanes) {
    auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    y[I] = x[I];
    if (T >= 50) return;
    work[I] = cg::reduce(tile, x[I], cg::plus<float>());  // absent-lane
}
