#include <cuda_fp16.h>

template <typename T, int N>
__device__ __forceinline__ void churn(const T *in, T *out, int rounds) {
    T v[N];
#pragma unroll
    for (int k = 0; k < N; ++k) v[k] = in[threadIdx.x + k * 1024];
#pragma unroll 1
    for (int r = 0; r < rounds; ++r) {
#pragma unroll
        for (int k = 0; k < N; ++k) v[k] = v[k] * v[(k + 5) % N] + v[(k + 11) % N];
    }
#pragma unroll
    for (int k = 0; k < N; ++k) out[threadIdx.x + k * 1024] = v[k];
}

__global__ void __launch_bounds__(1024) bounded(const float *a, float *b, int n) {  // fault anywhere
    churn<float, 80>(a, b, n);
}
__global__ void __maxnreg__(32) capped(const int *a, int *b, int n) {  // fault anywhere
    churn<int, 40>(a, b, n);
}
__global__ void past_the_most(const double *a, double *b, int n) {  // fault anywhere
    churn<double, 150>(a, b, n);
}
__global__ void __launch_bounds__(1024) with_array(float *a, const int *at, int n) {  // fault anywhere
    float table[32] = {};
    for (int i = 0; i < n; ++i) table[at[i] & 31] += 1.0f;
    churn<float, 80>(a, a, n);
    a[0] = table[at[n] & 31];
}

__global__ void roomy(const float *a, float *b, int n) { churn<float, 80>(a, b, n); }

__global__ void indexed_array(const int *at, int *out, int n) {
    int counts[64] = {};
    for (int i = 0; i < n; ++i) ++counts[at[threadIdx.x + i] & 63];
    out[threadIdx.x] = counts[at[0] & 63];
}

__global__ void trigonometry(double *x, float *y) {
    x[threadIdx.x] = sin(x[threadIdx.x]) + pow(x[0], x[1]);
    y[threadIdx.x] = tanf(y[threadIdx.x]);
}

__global__ void prints(const float *x) { printf("%d %f\n", threadIdx.x, x[threadIdx.x]); }

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recursion(int *x) { x[threadIdx.x] = fibonacci(x[threadIdx.x]); }
