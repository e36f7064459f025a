#define I threadIdx.x

__global__ void either(float *x, int n) {
    __shared__ float tile[256];
    tile[I] = x[I];
    __syncthreads();
    const float *from = I < n ? tile : x;
    x[I] = from[I ^ 1];  // fault
}
__noinline__ __device__ void clear(float *any) {
    any[I] = 0;  // fault
}
__global__ void through_a_call(float *x) {
    __shared__ float tile[256];
    clear(tile), clear(x);
    x[I + 256] = tile[I ^ 1];
}
__global__ void kept_in_memory(float *x, int n) {
    __shared__ float tile[256], *places[2];
    places[0] = x, places[1] = tile;
    __syncthreads();
    places[n][I] = 0;  // fault
}

__global__ void plain(const float *x, float *y) { y[I] = x[I]; }
__global__ void both_global(const float *a, const float *b, float *y, int n) { y[I] = (I < n ? a : b)[I]; }
__global__ void two_tiles(float *x, int n) {
    __shared__ float a[256], b[256];
    (n ? a : b)[I] = x[I];
    x[I] = a[I ^ 1] + b[I ^ 1];
}
