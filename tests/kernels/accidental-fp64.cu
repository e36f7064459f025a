#define GAIN 1.7
#define I threadIdx.x

__global__ void scaled(float *x) {
    x[I] = x[I] * 0.1;  // fault
}
__global__ void polynomial(float *x) {
    float v = x[I];
    x[I] = 0.5 * v * (1.0 + tanhf(v));  // fault
}
__global__ void divided(float *x) {
    x[I] = x[I] / 3.7;  // fault
}
__global__ void by_macro(float *x) {
    x[I] *= GAIN;  // fault
}
__global__ void summed(float *x, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += 0.3 * x[k];  // fault
    x[I] = sum;
}
__global__ void compared(float *x) {
    if (x[I] > 0.1) x[I] = 0;  // fault
}
__global__ void through_a_function(float *x) {
    x[I] = exp(-x[I] * 0.37);  // fault
}
__global__ void rooted(float *x) {
    x[I] = 1.0 / sqrt(x[I] + 1e-5);  // fault
}

__global__ void floats(float *x) { x[I] = sinf(x[I]) * 0.1f + float(GAIN) * sqrt(x[I]); }
__global__ void exact(float *x) { x[I] = x[I] * 0.5; }
__global__ void doubles(double *x) { x[I] = x[I] * 0.1 + 2.0; }
__global__ void kept_wide(const float *x, double *y) { y[I] = x[I] * 0.1; }
__global__ void from_doubles(const double *x, float *y) { y[I] = y[I] * x[I] * 0.1; }
__global__ void wide_sum(float *x, int n) {
    double sum = 0.0;
    for (int k = 0; k < n; ++k) sum += 0.3 * x[k];
    x[I] = sum * 0.1;
}
__global__ void wide_argument(float *x, double scale) {
    x[I] = x[I] * scale;
}
