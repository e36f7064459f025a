#define I threadIdx.x
extern __shared__ float tile[];

__global__ void in_a_guard(float *x, int n) {
    if (I < n) {
        tile[I] = x[I];
        __syncthreads();  // fault
    }
    x[I] = tile[I ^ 1];
}
__global__ void on_data(float *x) {
    tile[I] = x[I];
    if (x[I] > 0) __syncthreads();  // fault
    x[I] = tile[I ^ 1];
}
__global__ void in_a_tree(float *x) {
    tile[I] = x[I];
    for (int step = blockDim.x / 2; step; step /= 2) {
        if (I < step) {
            tile[I] += tile[I + step];
            __syncthreads();  // fault
        }
    }
    x[I] = tile[0];
}
__global__ void uneven_loop(float *x, int n) {
    float sum = 0;
    #pragma unroll 1
    for (int i = I; i < n; i += blockDim.x) {
        tile[I] = x[i];
        __syncthreads();  // fault
        sum += tile[I ^ 1];
    }
    x[I] = sum;
}

__global__ void after_an_exit(float *x, int n) {
    if (I >= n) return;
    tile[I] = x[I];
    __syncthreads();
    x[I] = tile[I ^ 1];
}
__global__ void for_the_block(float *x, int n, const int *wanted) {
    tile[I] = x[I];
    if (blockIdx.x < n && wanted[blockIdx.x]) __syncthreads();
    x[I] = tile[I ^ 1];
}
__global__ void around_the_work(float *x, int n) {
    for (int start = 0; start < n; start += blockDim.x) {
        if (start + I < n) tile[I] = x[start + I];
        __syncthreads();
        if (start + I < n) x[start + I] = tile[I ^ 1];
        __syncthreads();
    }
}
__global__ void named(float *x) {
    if (I < 64) {
        tile[I] = x[I];
        asm volatile("bar.sync 1, 64;");
    }
    x[I] = tile[I ^ 1];
}
__global__ void until_all_agree(float *x) {
    while (__syncthreads_or(x[I] > 1)) x[I] /= 2;
}
