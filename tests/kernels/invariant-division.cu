#define X threadIdx.x

__global__ void by_argument(float *x, float by, int n) {
    for (int i = X; i < n; i += 256)
        x[i] = x[i] / by;  // fault
}
__global__ void by_own_sum(float *x, int n) {
    float sum = 0;
    for (int i = X; i < n; i += 256) sum += x[i];
    for (int i = X; i < n; i += 256)
        x[i] /= sum;  // fault
}
__global__ void doubles(double *x, double by, int n) {
    for (int i = X; i < n; i += 256)
        x[i] /= by;  // fault
}
__global__ void unrolled(float *x, float by) {
    for (int k = 0; k < 8; ++k)
        x[k * 256 + X] /= by;  // fault
}

__global__ void once(float *x, float by) { x[X] /= by; }
__global__ void by_data(float *x, const float *y, int n) {
    for (int i = X; i < n; i += 256) x[i] /= y[i];
}
__global__ void by_count(double *x, int n) {
    for (int i = X; i < n; i += 256) x[i] /= i + 1;
}
__global__ void by_reciprocal(float *x, float by, int n) {
    float scale = 1 / by;
    for (int i = X; i < n; i += 256) x[i] = x[i] * scale / 4;
}
__global__ void approximate(float *x, float by, int n) {
    for (int i = X; i < n; i += 256) x[i] = __fdividef(x[i], by);
}
