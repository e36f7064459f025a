#define X threadIdx.x
#define Y threadIdx.y
#define OUT out[Y * 32 + X]

__global__ void transposed(float *out) {
    __shared__ float tile[32][32];
    tile[Y][X] = OUT;
    __syncthreads();
    OUT = tile[X][Y];  // fault
}
__global__ void stride_two(float *out) {
    __shared__ float words[512];
    words[2 * X] = out[X];  // fault
    __syncthreads();
    out[X] = words[X];
}
__global__ void interleaved_sum(float *out) {
    __shared__ float sums[256];
    sums[X] = out[X];
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        int i = 2 * step * X;
        if (i < blockDim.x) sums[i] += sums[i + step];  // fault
    }
    if (X == 0) *out = sums[0];
}
__global__ void doubles(double *out) {
    __shared__ double tile[32][32];
    tile[X][Y] = OUT;  // fault
    __syncthreads();
    OUT = tile[Y][X];
}
__global__ void wide(float4 *out) {
    __shared__ float4 quads[1024];
    quads[X] = out[X];
    __syncthreads();
    out[X] = quads[4 * X];  // fault
}
__global__ void halves(short *out) {
    __shared__ short tile[32][64];
    tile[Y][X] = OUT;
    __syncthreads();
    OUT = tile[X][Y];  // fault
}
__global__ void own_bins(int *out) {
    extern __shared__ int bins[];
    for (int k = 0; k < 8; ++k) bins[k * 256 + X] = out[k * 256 + X];
    __syncthreads();
    out[X] = bins[X * 16 + 3];  // fault
}
__global__ void pitch_unknown(float *out, int pitch) {
    extern __shared__ float rows[];
    rows[X * pitch] = out[X];  // information
}

__global__ void padded(float *out) {
    __shared__ float tile[32][33];
    tile[Y][X] = OUT;
    __syncthreads();
    OUT = tile[X][Y];
}
__global__ void swizzled(float *out) {
    __shared__ float tile[32][32];
    tile[Y][X ^ Y] = OUT;
    __syncthreads();
    OUT = tile[X][Y ^ X];
}
__global__ void harmless(float *out, const int *at) {
    __shared__ float words[1024];
    words[3 * X] = out[X];
    __syncthreads();
    out[X] = words[7] + words[X / 2] + words[255 - X] + words[at[X]];
}
__global__ void in_order(double *a, float4 *b, char *c) {
    __shared__ double pairs[256];
    __shared__ float4 quads[256];
    __shared__ char bytes[256];
    pairs[X] = a[X], quads[X] = b[X], bytes[X] = c[X];
    __syncthreads();
    a[X] = pairs[X ^ 1], b[X] = quads[X / 8], c[X] = bytes[X ^ 1];
}
__global__ void every_other_lane(double *out) {
    extern __shared__ double pairs[];
    if (X % 2 == 0) out[X / 2] = pairs[X];
}
__global__ void sequential_sum(float *out) {
    __shared__ float sums[256];
    sums[X] = out[X];
    for (int step = blockDim.x / 2; step; step /= 2) {
        __syncthreads();
        if (X < step) sums[X] += sums[X + step];
    }
    if (X == 0) *out = sums[0];
}
