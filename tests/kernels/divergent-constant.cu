#define I (blockIdx.x * blockDim.x + threadIdx.x)
__constant__ float table[256];
__constant__ int2 pairs[64];
struct Weights { float of[256]; };

__global__ void by_data(const unsigned char *codes, float *out) {
    out[I] = table[codes[I]];  // fault
}
__global__ void by_lane(float *out) {
    out[I] *= table[threadIdx.x % 16];  // fault
}
__global__ void by_channel(int2 *out) {
    out[I] = pairs[I % 3];  // fault
}
__global__ void of_an_argument(Weights weights, float *out) {
    out[I] *= weights.of[threadIdx.x];  // fault
}

__global__ void by_iteration(float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum = sum * out[I] + table[k];
    out[I] = sum;
}
__global__ void by_warp(float *out) { out[I] *= table[threadIdx.x / 32]; }
__global__ void by_row(float *out) { out[I] *= table[I / 1000]; }
__global__ void by_block_data(const int *kinds, float *out) { out[I] *= table[kinds[blockIdx.x]]; }
__global__ void by_a_flag(const int *flags, float *out) { out[I] *= table[flags[I] & 1]; }
__global__ void by_one_lane(const int *at, float *out) {
    if (threadIdx.x % 32 == 0) out[I / 32] = table[at[I / 32]];
}
