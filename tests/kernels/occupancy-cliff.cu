// An SM has 164 KiB of shared memory on sm_80, 228 on sm_90 and 100 on sm_120, and a block takes
// 1 KiB more than it asks for.
#define KIB (__CUDA_ARCH__ == 800 ? 164 : __CUDA_ARCH__ == 900 ? 228 : 100)
#define FOR_SIX (KIB * 1024 / 6 / 128 * 128 - 1024)
#define BODY(bytes)                       \
    __shared__ float tile[(bytes) / 4];   \
    tile[threadIdx.x] = x[threadIdx.x];   \
    __syncthreads();                      \
    x[threadIdx.x] = tile[threadIdx.x ^ 1];

__global__ void just_over(float *x) { BODY(FOR_SIX + 128) }  // fault anywhere
__global__ void __launch_bounds__(128) bounded(float *x) { BODY(FOR_SIX + 512) }  // fault anywhere

__global__ void just_under(float *x) { BODY(FOR_SIX - 1024 * (KIB > 100)) }
__global__ void far_over(float *x) { BODY(FOR_SIX * 115 / 100) }
__global__ void small(float *x) { BODY(1024) }
