// Transposes a row-major matrix of `height` rows and `width` columns.

// Reads along rows and so writes down columns. Launch with 32 x 8 threads, one for each element.
__global__ void transpose_slow(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        out[x * height + y] = in[y * width + x];
    }
}

constexpr int TILE = 32;
constexpr int ROWS = 8;

// Turns each tile in shared memory. Launch with 32 x 8 threads, a block for each 32 x 32 tile.
__global__ void transpose_fixed(const float *__restrict__ in, float *__restrict__ out, int width,
                                int height) {
    __shared__ float tile[TILE][TILE + 1];  // the extra column spreads a column over all banks
    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
#pragma unroll
    for (int row = 0; row < TILE; row += ROWS) {
        if (x < width && y + row < height) {
            tile[threadIdx.y + row][threadIdx.x] = in[(y + row) * width + x];
        }
    }
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
#pragma unroll
    for (int row = 0; row < TILE; row += ROWS) {
        if (x < height && y + row < width) {
            out[(y + row) * height + x] = tile[threadIdx.x][threadIdx.y + row];
        }
    }
}
