// Launches that only a driver can get wrong.
#include <cooperative_groups.h>

extern "C" __global__ void count(int *y) { y[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

// Each block reads what another wrote before the barrier.
extern "C" __global__ void meet(int *y, int *seen) {
    if (threadIdx.x == 0) y[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) seen[blockIdx.x] = y[gridDim.x - 1 - blockIdx.x];
}

extern "C" __global__ void reverse(int *y, int n) {
    extern __shared__ int tile[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = y[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = tile[n - 1 - i];
}

// Its blocks do equal work, so that fewer SMs take longer.
extern "C" __global__ void churn(float *y, int steps) {
    float value = threadIdx.x;
    for (int i = 0; i < steps; ++i) value = value * 0.5f + 1;
    y[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

extern "C" __global__ void overrun(int *y) { y[threadIdx.x + 1] = 1; }

extern "C" __global__ void stray(int *y) { y[threadIdx.x + (1ll << 40)] = 1; }

// It ends by itself in about half a minute, in case ending its process does not stop it.
extern "C" __global__ void hang(int *y) {
    for (int i = 0; i < 200'000'000 && *(volatile int *)y >= 0; ++i) {}
}
