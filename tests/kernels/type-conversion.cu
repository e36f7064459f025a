#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void double_literal(float *x) {
    x[I] = x[I] * 0.1 + 0.3;  // fault
}
__global__ void truncates(const float *in, int *out, int n) {
    for (int k = 0; k < n; ++k) out[k * n + I] = int(in[k * n + I] * 255.0f);  // fault
}
__global__ void rounds(const float *in, int *out, float scale) {
    out[I] = __float2int_rn(in[I] * scale);  // fault
}
__global__ void counter_to_double(double *x, int n) {
    double sum = x[I];
    for (int k = 0; k < n; ++k) sum = sum * 0.5 + k;  // fault
    x[I] = sum;
}
__global__ void wide_integer(const long long *in, float *out) {
    out[I] = float(in[I]);  // fault
}
__global__ void beside_maths(const float *in, int *out) {
    out[I] = int(100.0f * sinf(in[I]));  // fault
}
__global__ void double_function(float *x) {
    x[I] = exp(double(x[I]));  // fault
}

__global__ void one_type(float *x) { x[I] = x[I] * 0.1f + 0.3f; }
__global__ void divides(int *x, unsigned *y, long long *z, int d) {
    x[I] /= d;
    y[I] %= y[0];
    z[I] /= d;
}
__global__ void single_maths(float *x) { x[I] = sinf(x[I]) + logf(x[0]) + powf(x[1], x[2]); }
__global__ void double_maths(double *x) { x[I] = cos(x[I]) + tanh(x[0]) + erf(x[1]); }
#define WAVE(v) (cosf(v) * log2f(v))
__global__ void maths_in_a_macro(float *x) { x[I] = WAVE(x[I]); }
__global__ void an_argument_once(double *x, int n) { x[I] *= n; }
__global__ void same_bits(const float *in, int *out) { out[I] = __float_as_int(in[I]); }
#if __CUDA_ARCH__ >= 900
#include <cooperative_groups.h>
__global__ void place_in_cluster(int *out, int n) {
    for (int k = 0; k < n; ++k) out[I + k * n] = cooperative_groups::this_cluster().block_index().x;
}
#endif
