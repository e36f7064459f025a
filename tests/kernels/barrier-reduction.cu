#define X threadIdx.x
#define TILE __shared__ float s[256]; s[X] = x[X]

__global__ void fixed_size(float *x) {
    TILE;
    for (int d = 128; d; d /= 2) {
        __syncthreads();
        if (X < d) s[X] += s[X + d];  // fault
    }
    if (X == 0) *x = s[0];
}
__global__ void any_size(float *x) {
    TILE;
    for (int d = blockDim.x / 2; d > 0; d /= 2) {
        __syncthreads();
        if (X < d) s[X] = fmaxf(s[X], s[X + d]);  // fault
    }
    if (X == 0) *x = s[0];
}
__global__ void doubling(float *x) {
    TILE;
    for (int d = 1; d < blockDim.x; d *= 2) {
        __syncthreads();
        if (X % (2 * d) == 0) s[X] += s[X + d];  // fault
    }
    if (X == 0) *x = s[0];
}

__global__ void shuffles_last(float *x) {
    TILE;
    for (int d = blockDim.x / 2; d >= 32; d /= 2) {
        __syncthreads();
        if (X < d) s[X] += s[X + d];
    }
    float sum = s[X];
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (X == 0) *x = sum;
}
__global__ void scan(float *x) {
    TILE;
    for (int d = 1; d < blockDim.x; d *= 2) {
        __syncthreads();
        float below = X >= d ? s[X - d] : 0;
        __syncthreads();
        s[X] += below;
    }
    x[X] = s[X];
}
__global__ void across_warps(float *x) {
    __shared__ float s[8][32];
    s[threadIdx.y][X] = x[threadIdx.y * 32 + X];
    for (int d = blockDim.y / 2; d; d /= 2) {
        __syncthreads();
        if (threadIdx.y < d) s[threadIdx.y][X] += s[threadIdx.y + d][X];
    }
    x[X] = s[0][X];
}
__global__ void smoothing(float *x, int steps) {
    TILE;
    for (int k = 0; k < steps; ++k) {
        __syncthreads();
        if (X % 2 == k % 2) s[X] = s[X] + s[X + 1];
    }
    x[X] = s[X];
}
