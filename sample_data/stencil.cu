// One step of heat diffusion on a grid with insulated edges. Launch with 32 x 8 threads.

constexpr int ROWS = 4;  // that one thread of stencil_fixed takes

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

// Walks down a column, and keeps the cells above and below in registers.
__global__ void stencil_fixed(const float *__restrict__ in, float *__restrict__ out, int width,
                              int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    if (x >= width) return;
    float column[ROWS + 2], sides[ROWS];
    for (int row = 0; row < ROWS + 2; ++row) {
        // gpulens: ignore texture-candidate -- L1 serves what neighbours share
        column[row] = in[clamped(top + row - 1, height) * width + x];
    }
    for (int row = 0; row < ROWS; ++row) {
        const float *line = in + clamped(top + row, height) * width;
        sides[row] = line[clamped(x - 1, width)] + line[clamped(x + 1, width)];
    }
    for (int row = 0; row < ROWS; ++row) {
        float around = sides[row] + column[row] + column[row + 2];
        if (top + row < height) out[(top + row) * width + x] = 0.2f * around + 0.2f * column[row + 1];
    }
}
