#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define XY int x = I, y = blockIdx.y * blockDim.y + threadIdx.y

__global__ void matrix_vector(const float *a, const float *v, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) {
        float weight = v[k];  // fault
        sum += a[k * n + I] * weight;
    }
    out[I] = sum;
}
__global__ void product(const float *a, const float *b, float *c, int n) {
    XY;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];  // fault
    c[y * n + x] = sum;
}
__global__ void all_pairs(const float4 *__restrict__ bodies, float *__restrict__ out, int n) {
    float4 own = bodies[I];
    float sum = 0;
    for (int j = 0; j < n; ++j) {
        float4 other = bodies[j];  // fault
        sum += other.w * rsqrtf(own.x * other.x + own.y * other.y + own.z * other.z);
    }
    out[I] = sum;
}
__global__ void unrolled_polynomial(const float *coefficients, float *x) {
    float sum = 0, v = x[I];
#pragma unroll
    for (int k = 0; k < 32; ++k) sum = sum * v + coefficients[k];  // fault
    x[I] = sum;
}
__global__ void row_for_each_warp(const float *weights, float *rows, int n) {
    float *row = rows + (I / 32) * n;
    for (int c = threadIdx.x % 32; c < n; c += 32) row[c] *= weights[c];  // fault
}

__global__ void read_once(const float *in, float *out, int n) {
    float sum = 0;
    for (int i = I; i < n; i += gridDim.x * blockDim.x) sum += in[i] * in[i] + in[i];
    out[I] = sum;
}
__global__ void row_for_each_block(const float *in, float *out, int n) {
    float sum = 0;
    for (int c = threadIdx.x; c < n; c += blockDim.x) sum += in[blockIdx.x * n + c];
    out[I] = sum;
}
__global__ void own_column(const float *in, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += in[k * n + I];
    out[I] = sum;
}
__global__ void no_loop(const float *scale, float *x) { x[I] *= *scale; }
__global__ void same_address(const float *scale, float *x, int n) {
    for (int k = 0; k < n; ++k) x[k * n + I] *= *scale;
}
__global__ void one_thread(const float *parts, float *out, int n) {
    out[I + 1] = 0;
    if (threadIdx.x != 0) return;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += parts[k];
    *out = sum;
}
__global__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    XY;
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[threadIdx.y][threadIdx.x] = a[y * n + tile + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(tile + threadIdx.y) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[y * n + x] = sum;
}
__global__ void rank_in_shared_only(const float *in, float *out, int n) {
    __shared__ float parts[1024];
    float sum = 0;
    for (int c = threadIdx.x; c < n; c += blockDim.x) sum += in[blockIdx.x * n + c];
    parts[threadIdx.y * blockDim.x + threadIdx.x] = sum;
    __syncthreads();
    out[blockIdx.x] = parts[0] + parts[1];
}
