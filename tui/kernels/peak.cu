// The arithmetic units' peaks, on registers alone. Each multiply-add adds one to a sum, so the
// tally is the number that were done.
#include <cuda_fp16.h>

#include "tally.cuh"

constexpr int CHAINS = 8;    // independent, to cover the pipeline's latency
constexpr int UNROLLED = 64;  // the loop's own instructions then take under 1% of the issue slots
constexpr int ITERATIONS = 24;  // a chain stays under 2048, the last integer that fp16 counts to

__device__ inline float multiply_add(float x, float one) { return fma(x, one, one); }
__device__ inline double multiply_add(double x, double one) { return fma(x, one, one); }
__device__ inline __half2 multiply_add(__half2 x, __half2 one) { return __hfma2(x, one, one); }

template <class T> __device__ inline T spread(float value) { return value; }
template <> __device__ inline __half2 spread(float value) { return __float2half2_rn(value); }

// Halves that the compiler cannot tell are equal. It would keep one and broadcast it, a form that
// the second fp16 pipe of A100 and H100 lacks.
template <class T> __device__ inline T factor(float one) { return one; }
template <> __device__ inline __half2 factor(float one) { return __floats2half2_rn(one, one * one); }

template <class T> __device__ inline int counted(T x, int start) { return int(x) - start; }
__device__ inline int counted(__half2 x, int start) {
    return int(__low2float(x) + __high2float(x)) - 2 * start;
}

template <class T> __device__ inline void peak(int trials, float unit, Count *tallies) {
    T one = factor<T>(unit);
    Count done = 0;
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
        // No two chains start alike, nor two trials in a row, or the compiler would keep only one.
        int start = (threadIdx.x + trial) % 64, sum = 0;
        T chains[CHAINS];
#pragma unroll
        for (int i = 0; i < CHAINS; ++i) chains[i] = spread<T>(start + i);
#pragma unroll 1
        for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
#pragma unroll
            for (int i = 0; i < UNROLLED * CHAINS; ++i)
                chains[i % CHAINS] = multiply_add(chains[i % CHAINS], one);
        }
#pragma unroll
        for (int i = 0; i < CHAINS; ++i) sum += counted(chains[i], start + i);
        done += sum;
    }
    tally(tallies, done);
}

#define PEAK(name, T) \
    extern "C" __global__ void name(int trials, float one, Count *tallies) { peak<T>(trials, one, tallies); }

PEAK(peak_fp64, double)
PEAK(peak_fp32, float)
PEAK(peak_fp16, __half2)
