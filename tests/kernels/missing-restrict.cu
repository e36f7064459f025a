#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void axpy(float a, const float *x, float *y) {
    y[I] += a * x[I];  // fault
}
__global__ void not_even_const(int *from, int *to, int n) {
    for (int i = I; i < n; i += gridDim.x * blockDim.x) to[i] = from[i];  // fault
}
__global__ void one_of_two(const float *__restrict__ a, const float *b, float *c) {
    float x = a[I];
    float y = b[I];  // fault
    c[I] = x * y;
}
__global__ void walking_pointer(const double *p, double *out, int n) {
    double sum = 0;
    for (const double *end = p + n; p < end; p += 32) sum += p[threadIdx.x];  // fault
    out[I] = sum;
}
__global__ void byte_offset(const char *in, char *out, size_t offset) {
    out[offset + I] = in[offset + I];  // fault
}
struct Image { const float *pixels; int pitch; };
__global__ void member(Image image, float *out) {
    out[I] = image.pixels[I * image.pitch];  // fault
}

__global__ void declared(const float *__restrict__ x, float *__restrict__ y) { y[I] += x[I]; }
__global__ void in_place(float *x, float f) { x[I] *= f; }
__global__ void writes_elsewhere(float *x, int n) { x[I + n] = x[I]; }
__global__ void with_ldg(const float *x, float *y) { y[I] = __ldg(x + I); }
__global__ void streaming(const float *x, float *y) { y[I] = __ldcs(x + I); }
__global__ void polled(const volatile int *flag, int *out) { out[I] = *flag; }
__global__ void atomically_written(int *x, int *out) { out[I] = x[I]; atomicAdd(x + 1, 1); }
__global__ void published(float *x, float **list, float *out) { out[I] = x[I]; list[I] = x + I; }
__global__ void either(float *a, float *b, int n) {
    float sum = a[I] + b[I];
    (n ? a : b)[I] = sum;
}
__global__ void ping_pong(float *a, float *b, int steps) {
    for (int step = 0; step < steps; ++step) {
        b[threadIdx.x] = a[threadIdx.x ^ 1] * 0.5f;
        __syncthreads();
        float *swapped = a; a = b; b = swapped;
    }
}
__device__ __noinline__ void clear(float *p) { p[threadIdx.x + 32] = 0; }
__global__ void written_by_callee(float *x, float *y) { y[I] = x[I]; clear(x); }
