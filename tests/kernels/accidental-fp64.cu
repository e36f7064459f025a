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
__global__ void over_two_lines(float *x) {
    x[I] = x[I + 32] * 0.3 +
           x[I] * x[I] * 0.7;  // fault
}
__global__ void powered(float *x) {
    x[I] = pow(x[I], 0.4);  // fault
    x[I + 256] = pow(10.0, x[I + 256]);  // fault
}
__global__ void waves(float *x) {
    x[I] = sin(3.14159265358979 * x[I]);  // fault
    x[I + 256] = 2 * cos(x[I + 256] * 0.3);  // fault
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
struct Step { double dt; };
__global__ void wide_member(float *x, Step step) {
    x[I] += 0.3 * step.dt * x[I];
}
__global__ void whole_numbers(int *x) {
    x[I] = x[I] * 0.37;
}
// Only the source shows that these doubles are meant.
typedef double real;
template <class Wide> __device__ float squared(float narrow) {
    Wide v = narrow;
    return v * v * 0.3 + 1.5;
}
__global__ void meant_by_template(float *x) { x[I] = squared<double>(x[I]); }
__global__ void meant_by_typedef(float *x) {
    x[I] = (real)x[I] * 0.1;
}
__global__ void meant_by_range(float *x) {
    x[I] = x[I] * 1e-60 * 1e55;
}
