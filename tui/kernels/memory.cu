// Bandwidth at each level, with any number of operations on an element.
//
// A buffer is a row of tiles, and a tile is LOADS vectors of 16 bytes for each thread of a block.
// A thread keeps the same vectors in every trial, so no block reads what another has just fetched.
#include "tally.cuh"

constexpr int LOADS = 4;       // in flight before the first is used
constexpr int WINDOW_ROWS = 16;  // of 32 vectors: 8 KiB, which any L1 holds

template <class T> union Held {
    static constexpr int COUNT = LOADS * sizeof(uint4) / sizeof(T);
    uint4 vectors[LOADS];
    T elements[COUNT];
};

__device__ inline unsigned sum_of(uint4 vector) { return vector.x + vector.y + vector.z + vector.w; }

__device__ inline size_t start_of(unsigned tile) {
    return size_t(tile) * (LOADS * blockDim.x) + threadIdx.x;
}

template <bool THROUGH_L1> __device__ inline uint4 load(const uint4 *address) {
    return THROUGH_L1 ? __ldca(address) : __ldcg(address);
}

template <bool THROUGH_L1 = false>
__device__ inline void load_tile(uint4 (&vectors)[LOADS], const uint4 *data, unsigned tile) {
#pragma unroll
    for (int i = 0; i < LOADS; ++i) vectors[i] = load<THROUGH_L1>(data + start_of(tile) + i * blockDim.x);
}

// Adds, and multiplies by one, as often as `operations` says. No element waits for another.
template <int COUNT, class Add, class MultiplyAdd>
__device__ inline void operate(int operations, Add add, MultiplyAdd multiply_add) {
    if (operations % 2) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) add(i);
    }
#pragma unroll 8
    for (int left = operations / 2; left > 0; --left) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) multiply_add(i);
    }
}

template <bool THROUGH_L1>
__device__ inline void read_bits(const uint4 *data, unsigned tiles, int trials, Count *tallies) {
    unsigned checksum = 0;
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
#pragma unroll 1
        for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
            uint4 vectors[LOADS];
            load_tile<THROUGH_L1>(vectors, data, tile);
#pragma unroll
            for (int i = 0; i < LOADS; ++i) checksum += sum_of(vectors[i]);
        }
    }
    tally_checksum(tallies, checksum);
}

template <class T>
__device__ inline void read_values(const uint4 *data, unsigned tiles, int trials, int operations, T one,
                            Count *tallies) {
    constexpr int COUNT = Held<T>::COUNT;
    T sums[COUNT] = {};
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
#pragma unroll 1
        for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
            Held<T> held;
            load_tile(held.vectors, data, tile);
            operate<COUNT>(
                operations, [&](int i) { sums[i] += held.elements[i]; },
                [&](int i) { sums[i] = fma(held.elements[i], one, sums[i]); });
        }
    }
    unsigned checksum = 0;
#pragma unroll
    for (int i = 0; i < COUNT; ++i) checksum += int(sums[i]);
    tally_checksum(tallies, checksum);
}

// A copy goes back and forth between two buffers. An update is a copy of a buffer to itself.
template <class T>
__device__ inline void write_values(uint4 *from, uint4 *to, unsigned tiles, int trials, int operations, T one) {
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
#pragma unroll 1
        for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
            Held<T> held;
            load_tile(held.vectors, from, tile);
            operate<Held<T>::COUNT>(
                operations, [&](int i) { held.elements[i] += one; },
                [&](int i) { held.elements[i] = fma(held.elements[i], one, one); });
#pragma unroll
            for (int i = 0; i < LOADS; ++i) __stcg(to + start_of(tile) + i * blockDim.x, held.vectors[i]);
        }
        uint4 *written = to;
        to = from, from = written;
    }
}

// Each warp reads the whole window in a trial. Lanes swap places, or the loads would be hoisted.
template <class Load> __device__ inline void read_window(int trials, Count *tallies, Load load_at) {
    unsigned checksum = 0;
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
        unsigned lane = (threadIdx.x ^ trial) % 32;
#pragma unroll
        for (int row = 0; row < WINDOW_ROWS; ++row) checksum += sum_of(load_at(row, lane));
    }
    tally_checksum(tallies, checksum);
}

#define KERNEL extern "C" __global__ void __launch_bounds__(1024)

KERNEL read_past_l1(const uint4 *data, unsigned tiles, int trials, Count *tallies) {
    read_bits<false>(data, tiles, trials, tallies);
}

KERNEL read_through_l1(const uint4 *data, unsigned tiles, int trials, Count *tallies) {
    read_bits<true>(data, tiles, trials, tallies);
}

KERNEL read_fp32(const uint4 *data, unsigned tiles, int trials, int operations, float one, Count *tallies) {
    read_values(data, tiles, trials, operations, one, tallies);
}

KERNEL read_fp64(const uint4 *data, unsigned tiles, int trials, int operations, double one, Count *tallies) {
    read_values(data, tiles, trials, operations, one, tallies);
}

KERNEL write_fp32(uint4 *from, uint4 *to, unsigned tiles, int trials, int operations, float one) {
    write_values(from, to, tiles, trials, operations, one);
}

KERNEL write_fp64(uint4 *from, uint4 *to, unsigned tiles, int trials, int operations, double one) {
    write_values(from, to, tiles, trials, operations, one);
}

KERNEL window_in_l1(const uint4 *data, int trials, Count *tallies) {
    read_window(trials, tallies, [&](int row, unsigned lane) { return load<true>(data + lane + row * 32); });
}

KERNEL window_in_shared(const uint4 *data, int trials, Count *tallies) {
    __shared__ uint4 window[WINDOW_ROWS][32];
    for (unsigned i = threadIdx.x; i < WINDOW_ROWS * 32; i += blockDim.x) window[i / 32][i % 32] = data[i];
    __syncthreads();
    read_window(trials, tallies, [&](int row, unsigned lane) { return window[row][lane]; });
}

// Not timed: a chain of dependent operations, to take time without touching memory.
KERNEL lead_in(int steps, float one, Count *tallies) {
    float sum = 0;
#pragma unroll 8
    for (int step = 0; step < steps; ++step) sum = fma(sum, one, one);
    if (sum < 0) tally(tallies, 1);
}

// The next two are not timed either. They spare sending gigabytes over the bus.

KERNEL fill(unsigned *data, size_t words, const unsigned *pattern, unsigned period) {
    size_t threads = size_t(gridDim.x) * blockDim.x;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < words; i += threads)
        data[i] = pattern[i % period];
}

KERNEL count_equal(const unsigned *data, size_t words, const unsigned *pattern, unsigned period,
                   Count *tallies) {
    size_t threads = size_t(gridDim.x) * blockDim.x;
    Count equal = 0;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < words; i += threads)
        equal += data[i] == pattern[i % period];
    tally(tallies, equal);
}
