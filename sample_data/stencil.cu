// One step of heat diffusion on a grid with insulated edges. Launch with 32 x 8 threads.

constexpr int BLOCK_X = 32;
constexpr int BLOCK_Y = 8;

__device__ __forceinline__ int clamped(int position, int size) {
    return min(max(position, 0), size - 1);
}

// Reads every cell five times, and the literals make the arithmetic double precision.
__global__ void stencil_slow(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float around = in[y * width + clamped(x - 1, width)] + in[y * width + clamped(x + 1, width)] +
                   in[clamped(y - 1, height) * width + x] + in[clamped(y + 1, height) * width + x];
    out[y * width + x] = 0.2 * around + 0.2 * in[y * width + x];
}

// Reads the block's cells and their border into shared memory once.
__global__ void stencil_fixed(const float *__restrict__ in, float *__restrict__ out, int width,
                              int height) {
    __shared__ float tile[BLOCK_Y + 2][BLOCK_X + 2];
    int left = blockIdx.x * BLOCK_X, top = blockIdx.y * BLOCK_Y;
    int first = threadIdx.y * BLOCK_X + threadIdx.x;
    for (int cell = first; cell < (BLOCK_X + 2) * (BLOCK_Y + 2); cell += BLOCK_X * BLOCK_Y) {
        int column = cell % (BLOCK_X + 2), row = cell / (BLOCK_X + 2);
        tile[row][column] = in[clamped(top + row - 1, height) * width + clamped(left + column - 1, width)];
    }
    __syncthreads();
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x >= width || y >= height) return;
    int column = threadIdx.x + 1, row = threadIdx.y + 1;
    float around = tile[row][column - 1] + tile[row][column + 1] + tile[row - 1][column] +
                   tile[row + 1][column];
    out[y * width + x] = 0.2f * around + 0.2f * tile[row][column];
}
