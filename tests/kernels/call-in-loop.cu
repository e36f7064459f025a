#define X threadIdx.x
__device__ __noinline__ float kept(float t) { return t * (1 + t * t); }
__device__ float inlined(float t) { return t * (1 + t * t); }
__device__ __noinline__ float long_series(float t) {
#pragma unroll
    for (int k = 0; k < 256; ++k) t = t * t + k;
    return t;
}

__global__ void each_element(float *x, int n) {
    for (int i = X; i < n; i += 256)
        x[i] = kept(x[i]);  // fault
}
__global__ void unrolled(float *x) {
#pragma unroll
    for (int k = 0; k < 4; ++k)
        x[k * 256 + X] = kept(x[k * 256 + X]);  // fault
}

__global__ void once(float *x) { x[X] = kept(x[X]); }
__global__ void no_call_left(float *x, int n) { for (int i = X; i < n; i += 256) x[i] = inlined(x[i]); }
__global__ void large(float *x, int n) { for (int i = X; i < n; i += 256) x[i] = long_series(x[i]); }
__global__ void slow_paths(float *x, int n) { for (int i = X; i < n; i += 256) x[i] = sqrtf(x[i]) / i; }
__global__ void prints(int n) { for (int i = 0; i < n; ++i) printf("%d", i); }
