#define I threadIdx.x

__global__ void summed(const float *in, float *out, int n) {
    for (int k = 0; k < n; ++k) out[I] += in[k * 256 + I];  // fault
}
__global__ void product(const float *a, const float *b, float *c, int n) {
    c[I] = 0;
    for (int k = 0; k < n; ++k) {
        c[I] += a[k] * b[k * n + I];  // fault
    }
}
__global__ void whole_numbers(const int *in, int *out, int n) {
    for (int k = 0; k < n; ++k) out[I] = max(out[I], in[k * 256 + I]);  // fault
}
__global__ void eight_rounds(const float *in, float *out) {
    for (int k = 0; k < 8; ++k) out[I] += in[k * 256 + I];  // fault
}

__global__ void in_a_register(const float *in, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += in[k * 256 + I];
    out[I] = sum;
}
__global__ void prefix(const float *in, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) out[k * 256 + I] = sum += in[k * 256 + I];
}
__global__ void last_match(const float *in, int *out, int n) {
    for (int k = 0; k < n; ++k)
        if (in[k * n + I] > 0) out[I] = k;
}
__global__ void best_so_far(const float *in, float *out, int n) {
    float best = 0;
    for (int k = 0; k < n; ++k)
        if (float v = in[k * n + I] * 2; v > best) out[I] = best = v;
}
__global__ void scattered(const int *at, float *out, int n) {
    for (int k = 0; k < n; ++k) out[at[k]] += 1;
}
__global__ void shared_with_others(float *x, int n) {
    for (int k = 1; k < n; k *= 2) {
        x[I] += x[I + k];
        __syncthreads();
    }
}
__global__ void progress(volatile int *done, float *x, int n) {
    for (int k = 0; k < n; ++k) x[k * 256 + I] *= 2, *done += 1;
}
