// Every kernel adds proof of its work to `tallies`, which the host compares with its formula.
#pragma once

typedef unsigned long long Count;

// Many, so that atomics seldom meet at one address. gpu_bench.py has the same number.
constexpr unsigned TALLIES = 4096;

__device__ inline void tally(Count *tallies, Count amount) {
    unsigned warp = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
    atomicAdd(&tallies[warp % TALLIES], amount);
}

// Modulo 2^32, and with one atomic for a warp, as a kernel of small blocks has millions of threads.
__device__ inline void tally_checksum(Count *tallies, unsigned checksum) {
#if __CUDA_ARCH__ >= 800
    checksum = __reduce_add_sync(~0u, checksum);
#else
    for (int distance = 16; distance; distance /= 2)
        checksum += __shfl_xor_sync(~0u, checksum, distance);
#endif
    if (threadIdx.x % 32 == 0) tally(tallies, checksum);
}
