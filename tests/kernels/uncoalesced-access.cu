struct Particle { float x, y, z, mass, vx, vy, vz, charge; };
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void column_read(const float *in, float *out, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y;
    float value = in[row * n + col];  // fault
    out[col * n + row] = value;
}
__global__ void transposed_write(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) out[x * height + y] = in[y * width + x];  // fault
}
__global__ void one_field(const Particle *all, float *out) {
    out[I] = all[I].mass;  // fault
}
__global__ void every_other(const double *in, double *out) {
    out[I] = in[2 * I];  // fault
}
__global__ void own_row(const float *matrix, float *sums, size_t n) {
    float sum = 0;
    for (size_t k = 0; k < n; ++k) sum += matrix[I * n + k];  // fault
    sums[I] = sum;
}
__global__ void own_run(int *out) {
    for (int k = 0; k < 15; ++k) out[I * 15 + k] = k;  // information
}
__global__ void triples(const float *in, float *out) {
    float x = in[3 * I];  // information
    float y = in[3 * I + 1];
    out[I] = x * y + in[3 * I + 2];
}
__global__ void flat_transpose(const float *in, float *out, int rows, int columns) {
    int i = I;
    out[i % columns * rows + i / columns] = in[i];  // fault
}
__global__ void under_a_large_bound(float *x, int batches, int rows, int columns) {
    if (int(I) < batches * rows * columns) x[I * columns + blockIdx.y] = 0;  // fault
}
__global__ void strided_window(const float *in, float *out, int every, int margin) {
    out[I] = in[int(I) * every - margin];  // information
}
__global__ void dilated_window(const float *in, float *out, int every, int spread, int taps) {
    float sum = 0;
    for (int k = 0; k < taps; ++k) sum += in[int(I) * every + k * spread];  // information
    out[I] = sum;
}
__global__ void two_strides(const float *in, float *out, int spread, int stride) {
    out[I] = in[I * spread * stride];  // information
}
__global__ void wrong_axis(float *volume) {
    volume[(threadIdx.x * 64 + threadIdx.y) * 64 + threadIdx.z] = 0;  // fault
}
__global__ void scattered_atomics(int *counts) {
    atomicAdd(&counts[I * 32], 1);  // fault
}

__global__ void plain(const float4 *in, float4 *out, int n) { if (I < n) out[I] = in[I]; }
__global__ void left_to_scalar_access(const float *in, float *out) { out[I] = in[2 * I] + in[2 * I + 1]; }
__global__ void backwards(const float *in, float *out, int n) { out[I] = in[n - 1 - I]; }
__global__ void shifted(const float *in, float *out) { out[I] = in[I + 1] + in[I + 3]; }
__global__ void broadcast(const float *in, float *out, int n) { out[I] = in[blockIdx.x * n] + in[I / 32 * n]; }
__global__ void swizzled(const float *in, float *out) { out[I] = in[I ^ 5]; }
__global__ void gather(const float *in, const int *at, float *out) { out[I] = in[at[I]]; }
__global__ void bytes(const char *in, char *out) { out[I] = in[I]; }
__global__ void first_lanes(const float *in, float *out, int n) {
    if (threadIdx.x % 32 == 0) out[I * n] = in[I];
}
__global__ void one_picked(float *out, int n, int chosen) {
    if (threadIdx.x == chosen) out[threadIdx.x * n] = 1;
}
__global__ void tail(float *x, int n) {
    for (int k = 0; k < 4; ++k)
        if (4 * I + 4 > n && 4 * I + k < n) x[4 * I + k] = 0;
}
__global__ void flat_rows(const float *in, float *out, int columns, int pitch) {
    int i = I;
    out[i] = in[i / columns * pitch + i % columns];
}
__global__ void product(const float *a, const float *b, float *c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = I;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}
__global__ void grid_stride(float *x, size_t n) {
    for (size_t i = I; i < n; i += size_t(gridDim.x) * blockDim.x) x[i] *= 2;
}
__global__ void by_lane_id(float *x, int n) {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    x[threadIdx.y * n + lane] = 0;
}
__global__ void unrolled_triangle(float *x, int n) {
    int i = I;
    for (int k = 0; k <= i && k < n; ++k) x[k * n + i] = 0;
}
