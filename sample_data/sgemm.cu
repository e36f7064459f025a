// C = A * B for row-major n x n matrices. n is a multiple of 128.

// One thread for each element of C. Launch with 32 x 8 threads.
__global__ void sgemm_slow(const float *a, const float *b, float *c, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int col = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) {
        sum += a[row * n + k] * b[k * n + col];
    }
    c[row * n + col] = sum;
}

constexpr int TILE = 128;  // a block computes TILE x TILE elements of C
constexpr int DEPTH = 8;   // and takes this many columns of A at a time
constexpr int PATCH = 8;   // a thread computes PATCH x PATCH of them, in four quarters

__device__ __forceinline__ int patch_offset(int thread, int element) {
    return thread * 4 + element % 4 + element / 4 * (TILE / 2);
}

__device__ __forceinline__ void multiply_tiles(const float *__restrict__ a,
                                               const float *__restrict__ b,
                                               float *__restrict__ c, int n) {
    __shared__ __align__(16) float a_tile[DEPTH][TILE + 4];  // transposed, and padded for that
    __shared__ __align__(16) float b_tile[DEPTH][TILE];
    int t = threadIdx.x, tx = t % 16, ty = t / 16;
    a += blockIdx.y * TILE * n;
    b += blockIdx.x * TILE;
    c += blockIdx.y * TILE * n + blockIdx.x * TILE;

    float sums[PATCH][PATCH] = {};
    for (int start = 0; start < n; start += DEPTH) {
        float4 from_a = *reinterpret_cast<const float4 *>(&a[t / 2 * n + start + t % 2 * 4]);
        float4 from_b = *reinterpret_cast<const float4 *>(&b[(start + t / 32) * n + t % 32 * 4]);
        a_tile[t % 2 * 4 + 0][t / 2] = from_a.x;
        a_tile[t % 2 * 4 + 1][t / 2] = from_a.y;
        a_tile[t % 2 * 4 + 2][t / 2] = from_a.z;
        a_tile[t % 2 * 4 + 3][t / 2] = from_a.w;
        *reinterpret_cast<float4 *>(&b_tile[t / 32][t % 32 * 4]) = from_b;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
            for (int i = 0; i < PATCH; ++i) {
#pragma unroll
                for (int j = 0; j < PATCH; ++j) {
                    sums[i][j] += a_tile[k][patch_offset(ty, i)] * b_tile[k][patch_offset(tx, j)];
                }
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH; ++i) {
#pragma unroll
        for (int j = 0; j < PATCH; j += 4) {
            float4 *out = reinterpret_cast<float4 *>(&c[patch_offset(ty, i) * n + patch_offset(tx, j)]);
            *out = make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
        }
    }
}

// Tiled, but asking for four blocks per SM leaves 64 registers for 64 sums. Launch with 256 threads.
__global__ void __launch_bounds__(256, 4)
sgemm_cramped(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
    multiply_tiles(a, b, c, n);
}

// The same code with room for its sums. Launch with 256 threads.
__global__ void __launch_bounds__(256, 2)
sgemm_fixed(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
    multiply_tiles(a, b, c, n);
}
