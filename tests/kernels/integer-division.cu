#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void quotient(int *out, int width) {
    out[I] = int(I) / width;  // fault
}
__global__ void wrapped(const float *in, float *out, unsigned n) {
    out[I] = in[I % n];  // fault
}
__global__ void wide(size_t *x, size_t n) {
    x[I] /= n;  // fault
}
__global__ void wide_on_later_lines(const float *in, float *out, size_t n, size_t m) {
    size_t i = I;
    size_t column = i % n;  // fault
    size_t row = i / m;  // fault
    out[i] = in[row + column];
}
__global__ void in_a_loop(int *x, int n, int m) {
    for (int i = I; i < n; i += 256) {
        x[i] = x[i] % m;  // fault
    }
}
__global__ void as_a_test(int *out, int period) {
    if (I % period == 0) out[I] = 1;  // fault
}

__global__ void by_constants(int *x) { x[I] = x[I] / 7 + x[I] % 32 + threadIdx.x / warpSize; }
__global__ void floats(float *x, float by) { x[I] /= by; }
__global__ void once(int *out, int n, int tile) { out[I] = n / tile; }
__global__ void grid_stride(float *x, int n) {
    #pragma unroll 4
    for (int i = I; i < n; i += gridDim.x * blockDim.x) x[i] += 1;
}
template <int WIDTH> __global__ void known(int *x) { x[I] /= WIDTH; }
template __global__ void known<12>(int *);
