#define I (blockIdx.x * blockDim.x + threadIdx.x)

__device__ __forceinline__ float grow(float v) {
#pragma unroll
    for (int k = 0; k < 24; ++k) v = v * v + 0.25f;
    return v;
}
__device__ __forceinline__ float shrink(float v) {
#pragma unroll
    for (int k = 0; k < 12; ++k) v = __expf(-v) * v;
    return v;
}

__global__ void odd_lanes(float *x) {
    float v = x[I];
    if (threadIdx.x & 1) {  // fault
        v = grow(v);
    } else {
        v = shrink(v);
    }
    x[I] = v;
}
__global__ void on_data(float *x, float *y, int n) {
    int i = I;
    if (i >= n) return;
    if (x[i] > 0.5f) {  // fault
        x[i] = grow(x[i]);
    } else {
        y[i] = shrink(y[i]);
    }
}
__global__ void loops_on_both_sides(float *x, int n) {
    float v = x[I];
    if (threadIdx.x % 3 == 0) {  // fault
        for (int k = 0; k < n; ++k) v = v * 1.01f + 0.5f;
    } else {
        for (int k = 0; k < n; ++k) v = sqrtf(v) + 1.0f;
    }
    x[I] = v;
}
__global__ void half_warps(float *x) {
    float v = x[I];
    if (threadIdx.x % 32 < 16) v = grow(v); else v = shrink(v);  // fault
    x[I] = v;
}
__global__ void maths_on_both_sides(float *x, int n) {
    float v = x[I];
    for (int k = 0; k < n; ++k) {
        if (v > 1.0f) {  // fault
            v = sinf(v) * logf(v);
        } else {
            v = expf(v) + cosf(v);
        }
    }
    x[I] = v;
}
__global__ void cases(const int *kind, float *x) {
    float v = x[I];
    switch (kind[I]) {  // fault
        case 0: v = grow(v); break;
        case 1: v = shrink(v); break;
        case 2: v = grow(shrink(v)); break;
    }
    x[I] = v;
}

__global__ void on_argument(float *x, int mode) {
    float v = x[I];
    if (mode)
        v = grow(v);
    else
        v = shrink(v);
    x[I] = v;
}
#define SPLIT_HEAD(condition) float v = x[I]; if (condition)
__global__ void on_block(float *x) {
    SPLIT_HEAD(blockIdx.x & 1) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void on_warp(float *x) {
    SPLIT_HEAD((threadIdx.x / 32) % 2) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void producer_warps(float *x) {
    SPLIT_HEAD(threadIdx.x < 128) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void on_common_data(float *x, const int *mode) {
    SPLIT_HEAD(mode[blockIdx.x]) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void on_vote(float *x) {
    SPLIT_HEAD(__any_sync(~0u, v > 0)) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void two_ranges(float *x, int n) {
    SPLIT_HEAD(I < n) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void one_side_only(float *x) {
    SPLIT_HEAD(v > 0) v = grow(v);
    x[I] = v;
}
__global__ void guard_with_fill(const float *in, float *out, int n) {
    if (I < n)
        out[I] = grow(in[I]);
    else
        out[I] = 0;
}
__global__ void own_trip_count(const int *counts, float *x) {
    float v = x[I];
    for (int k = 0; k < counts[I]; ++k) v = shrink(v);
    x[I] = grow(v);
}
__global__ void library_cases(float *x, double *y) {
    x[I] = powf(x[I], 1.7f) + tanhf(x[I]) / erfinvf(x[I]);
    y[I] = asin(y[I]);
}
__global__ void by_warp_size(float *x) {
    SPLIT_HEAD((threadIdx.x / warpSize) % 2) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void signed_by_warp_size(float *x, const int *kinds) {
    SPLIT_HEAD(kinds[int(I) / warpSize]) v = grow(v);
    else v = shrink(v);
    x[I] = v;
}
__global__ void lane_by_warp_size(float *x) {
    SPLIT_HEAD(threadIdx.x % warpSize < 16) v = grow(v);  // fault
    else v = shrink(v);
    x[I] = v;
}
