#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void doubled(const short *in, short *out) {
    out[I] = 2 * in[I];  // fault
}
__global__ void rows_of_bytes(const char *a, const char *b, char *out, int width) {
    for (int k = threadIdx.x; k < width; k += blockDim.x)
        out[blockIdx.x * width + k] = a[blockIdx.x * width + k] ^ b[k];  // fault
}

__global__ void words(const float *in, float *out) { out[I] = in[I]; }
__global__ void vectors(const uint4 *in, uint4 *out, int n) {
    for (int i = I; i < n / 8; i += 4096) out[i] = in[i];
    for (int i = n / 8 * 8 + I; i < n; i += 4096) ((short *)out)[i] = ((short *)in)[i];
}
__global__ void masked(const float *in, const bool *keep, float *out) { out[I] = in[I] * keep[I]; }
__global__ void looked_up(const short *table, const int *at, int *out) { out[I] = table[at[I]]; }
__global__ void one_scale(const short *scale, int *out) { out[I] = scale[blockIdx.x]; }
__global__ void one_result(short *out) { if (threadIdx.x == 0) out[blockIdx.x] = 1; }
