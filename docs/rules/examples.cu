// The snippets of the pages in this folder. After an edit, run `python -m docs.rules.generate`.
// They are compiled for sm_90, with blocks of 256 threads unless gpulens.toml has another.

// uncoalesced-access: slow
__global__ void clear_rows_slow(float *m, int n) {
    for (int k = 0; k < n; ++k)
        m[threadIdx.x * n + k] = 0;
}
// uncoalesced-access: fixed
__global__ void clear_rows_fixed(float *m, int n) {
    for (int k = 0; k < n; ++k)
        m[k * blockDim.x + threadIdx.x] = 0;
}

// bank-conflict: slow
__global__ void columns_slow(float *x) {
    __shared__ float tile[32][32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    tile[lane][warp] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[warp][lane % 8];
}
// bank-conflict: fixed
__global__ void columns_fixed(float *x) {
    __shared__ float tile[32][33];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    tile[lane][warp] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[warp][lane % 8];
}

// scalar-access: slow
__global__ void pairs_slow(const float *__restrict__ in, float *out) {
    int i = threadIdx.x;
    out[i] = in[2 * i] + in[2 * i + 1];
}
// scalar-access: fixed
__global__ void pairs_fixed(const float2 *__restrict__ in, float *out) {
    float2 pair = in[threadIdx.x];
    out[threadIdx.x] = pair.x + pair.y;
}

// missing-restrict: slow
__global__ void twice_slow(const float *in, float *out) {
    out[threadIdx.x] = 2 * in[threadIdx.x];
}
// missing-restrict: fixed
__global__ void twice_fixed(const float *__restrict__ in, float *out) {
    out[threadIdx.x] = 2 * in[threadIdx.x];
}

// shared-candidate: slow
__global__ void horner_slow(const float *__restrict__ terms, float *x) {
    float at = x[threadIdx.x], sum = 0;
    for (int k = 0; k < 256; ++k)
        sum = sum * at + terms[k];
    x[threadIdx.x] = sum;
}
// shared-candidate: fixed
__global__ void horner_fixed(const float *__restrict__ terms, float *x) {
    __shared__ float tile[256];
    tile[threadIdx.x] = terms[threadIdx.x];
    __syncthreads();
    float at = x[threadIdx.x], sum = 0;
    for (int k = 0; k < 256; ++k)
        sum = sum * at + tile[k];
    x[threadIdx.x] = sum;
}

// texture-candidate: slow
__global__ void lookup_slow(const float *__restrict__ table, const int *__restrict__ at, float *y) {
    y[threadIdx.x] = table[at[threadIdx.x]];
}
// texture-candidate: fixed
__global__ void lookup_fixed(cudaTextureObject_t table, const int *__restrict__ at, float *y) {
    y[threadIdx.x] = tex1Dfetch<float>(table, at[threadIdx.x]);
}

// generic-address: slow
__global__ void pick_slow(const float *__restrict__ x, float *y, int n) {
    __shared__ float tile[256];
    tile[threadIdx.x] = y[threadIdx.x];
    __syncthreads();
    const float *from = threadIdx.x < n ? tile : x;
    y[threadIdx.x] = from[threadIdx.x ^ 1];
}
// generic-address: fixed
__global__ void pick_fixed(const float *__restrict__ x, float *y, int n) {
    __shared__ float tile[256];
    tile[threadIdx.x] = y[threadIdx.x];
    __syncthreads();
    float near = tile[threadIdx.x ^ 1], far = x[threadIdx.x ^ 1];
    y[threadIdx.x] = threadIdx.x < n ? near : far;
}

// divergent-constant: slow
__constant__ float levels[256];
__global__ void decode_slow(const int *__restrict__ codes, float *y) {
    y[threadIdx.x] = levels[codes[threadIdx.x]];
}
// divergent-constant: fixed
__global__ void decode_fixed(const int *__restrict__ codes, const float *__restrict__ table,
                             float *y) {
    y[threadIdx.x] = table[codes[threadIdx.x]];
}

// memory-accumulator: slow
__global__ void sums_slow(const float *in, float *out, int n) {
    for (int k = 0; k < n; ++k)
        out[threadIdx.x] += in[k * 256 + threadIdx.x];
}
// memory-accumulator: fixed
__global__ void sums_fixed(const float *__restrict__ in, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; ++k)
        sum += in[k * 256 + threadIdx.x];
    out[threadIdx.x] += sum;
}

// register-spill: slow
__global__ void __launch_bounds__(256, 8) mix_slow(float *x, int n) {
    float v[40];
    for (int k = 0; k < 40; ++k) v[k] = x[k * 256 + threadIdx.x];
    while (n--)
        for (int k = 0; k < 40; ++k) v[k] += v[(k + 5) % 40] * v[(k + 11) % 40];
    for (int k = 0; k < 40; ++k) x[k * 256 + threadIdx.x] = v[k];
}
// register-spill: fixed
__global__ void __launch_bounds__(256, 2) mix_fixed(float *x, int n) {
    float v[40];
    for (int k = 0; k < 40; ++k) v[k] = x[k * 256 + threadIdx.x];
    while (n--)
        for (int k = 0; k < 40; ++k) v[k] += v[(k + 5) % 40] * v[(k + 11) % 40];
    for (int k = 0; k < 40; ++k) x[k * 256 + threadIdx.x] = v[k];
}

// local-array: slow
__global__ void tally_slow(int *x, int n) {
    int counts[8] = {};
    for (int i = 0; i < n; ++i)
        ++counts[x[i * 256 + threadIdx.x] & 7];
    for (int k = 0; k < 8; ++k) x[k * 256 + threadIdx.x] = counts[k];
}
// local-array: fixed
__global__ void tally_fixed(int *x, int n) {
    int counts[8] = {};
    for (int i = 0; i < n; ++i)
        for (int k = 0; k < 8; ++k) counts[k] += (x[i * 256 + threadIdx.x] & 7) == k;
    for (int k = 0; k < 8; ++k) x[k * 256 + threadIdx.x] = counts[k];
}

// occupancy-cliff: slow
__global__ void stage_slow(float *x) {
    __shared__ float tile[37][260];
    tile[blockIdx.x % 37][threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[blockIdx.x % 37][threadIdx.x ^ 1];
}
// occupancy-cliff: fixed
__global__ void stage_fixed(float *x) {
    __shared__ float tile[37][256];
    tile[blockIdx.x % 37][threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[blockIdx.x % 37][threadIdx.x ^ 1];
}

// cannot-launch: slow
__global__ void __launch_bounds__(128) fill_slow(float *x) {
    x[threadIdx.x] = 1;
}
// cannot-launch: fixed
__global__ void __launch_bounds__(256) fill_fixed(float *x) {
    x[threadIdx.x] = 1;
}

// ptxas-warning: slow
__global__ void __launch_bounds__(256, 16) zero_slow(float *x) {
    x[threadIdx.x] = 0;
}
// ptxas-warning: fixed
__global__ void __launch_bounds__(256, 8) zero_fixed(float *x) {
    x[threadIdx.x] = 0;
}

// divergent-branch: slow
__global__ void two_jobs_slow(float *x) {
    float v = x[threadIdx.x];
    if (threadIdx.x % 2)
        for (int k = 0; k < 16; ++k) v = v * v + 1;
    else
        for (int k = 0; k < 16; ++k) v = v * 3 - 2;
    x[threadIdx.x] = v;
}
// divergent-branch: fixed
__global__ void two_jobs_fixed(float *x) {  // with the data laid out by job
    float v = x[threadIdx.x];
    if (threadIdx.x / 32 % 2)
        for (int k = 0; k < 16; ++k) v = v * v + 1;
    else
        for (int k = 0; k < 16; ++k) v = v * 3 - 2;
    x[threadIdx.x] = v;
}

// leftover-printf: slow
__global__ void root_slow(float *x) {
    if (x[threadIdx.x] < 0) printf("negative at %d\n", threadIdx.x);
    x[threadIdx.x] = __fsqrt_rn(x[threadIdx.x]);
}
// leftover-printf: fixed
__global__ void root_fixed(float *x) {
#ifdef TRACE
    if (x[threadIdx.x] < 0) printf("negative at %d\n", threadIdx.x);
#endif
    x[threadIdx.x] = __fsqrt_rn(x[threadIdx.x]);
}

// global-atomic: slow
__global__ void total_slow(const int *__restrict__ in, int *total, int n) {
    for (int i = threadIdx.x; i < n; i += 256)
        atomicAdd(total, in[i]);
}
// global-atomic: fixed
__global__ void total_fixed(const int *__restrict__ in, int *total, int n) {
    int sum = 0;
    for (int i = threadIdx.x; i < n; i += 256) sum += in[i];
    sum = __reduce_add_sync(~0u, sum);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

// divergent-barrier: slow
__global__ void swap_slow(float *x, int n) {
    __shared__ float tile[256];
    tile[threadIdx.x] = 0;
    if (threadIdx.x < n) {
        tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
    }
    x[threadIdx.x] = tile[threadIdx.x ^ 32];
}
// divergent-barrier: fixed
__global__ void swap_fixed(float *x, int n) {
    __shared__ float tile[256];
    tile[threadIdx.x] = threadIdx.x < n ? x[threadIdx.x] : 0;
    __syncthreads();
    x[threadIdx.x] = tile[threadIdx.x ^ 32];
}

// deadlock: slow
__global__ void locked_slow(int *lock, volatile int *counts) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    counts[threadIdx.x] += 1;
    __threadfence();
    __syncthreads();
    atomicExch(lock, 0);
}
// deadlock: fixed
__global__ void locked_fixed(int *lock, volatile int *counts) {
    if (threadIdx.x == 0)
        while (atomicCAS(lock, 0, 1) != 0) {}
    __syncthreads();
    counts[threadIdx.x] += 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(lock, 0);
}

// accidental-fp64: slow
__global__ void tenth_slow(float *x) {
    x[threadIdx.x] = x[threadIdx.x] * 0.1;
}
// accidental-fp64: fixed
__global__ void tenth_fixed(float *x) {
    x[threadIdx.x] = x[threadIdx.x] * 0.1f;
}

// integer-division: slow
__global__ void row_of_slow(int *rows, int width) {
    rows[threadIdx.x] = threadIdx.x / width;
}
// integer-division: fixed
constexpr int width = 48;
__global__ void row_of_fixed(int *rows) {
    rows[threadIdx.x] = threadIdx.x / width;
}

// type-conversion: slow
__global__ void triple_slow(int *x) {
    x[threadIdx.x] = x[threadIdx.x] * 3.0f;
}
// type-conversion: fixed
__global__ void triple_fixed(int *x) {
    x[threadIdx.x] = x[threadIdx.x] * 3;
}

// misaligned-access: slow
__global__ void rows_of_quads_slow(float4 *x) {
    __shared__ __align__(16) float tile[8][129];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    *(float4 *)&tile[warp][4 * lane] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = make_float4(tile[7 - warp][lane], 0, 0, 0);
}
// misaligned-access: fixed
__global__ void rows_of_quads_fixed(float4 *x) {
    __shared__ __align__(16) float tile[8][132];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    *(float4 *)&tile[warp][4 * lane] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = make_float4(tile[7 - warp][lane], 0, 0, 0);
}

// narrow-access: slow
__global__ void invert_slow(unsigned char *pixels) {
    pixels[threadIdx.x] = ~pixels[threadIdx.x];
}
// narrow-access: fixed
__global__ void invert_fixed(uint4 *pixels) {
    uint4 v = pixels[threadIdx.x];
    pixels[threadIdx.x] = make_uint4(~v.x, ~v.y, ~v.z, ~v.w);
}

// invariant-division: slow
__global__ void normalize_slow(float *x, float total, int n) {
    for (int i = threadIdx.x; i < n; i += 256)
        x[i] /= total;
}
// invariant-division: fixed
__global__ void normalize_fixed(float *x, float total, int n) {
    float scale = 1 / total;
    for (int i = threadIdx.x; i < n; i += 256)
        x[i] *= scale;
}

// barrier-reduction: slow
__global__ void block_sum_slow(float *x) {
    __shared__ float sums[256];
    sums[threadIdx.x] = x[threadIdx.x];
    for (int d = 128; d; d /= 2) {
        __syncthreads();
        if (threadIdx.x < d) sums[threadIdx.x] += sums[threadIdx.x + d];
    }
    if (threadIdx.x == 0) *x = sums[0];
}
// barrier-reduction: fixed
__global__ void block_sum_fixed(float *x) {
    __shared__ float sums[8];
    float sum = x[threadIdx.x];
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < 8; ++warp) sum += sums[warp];
        *x = sum;
    }
}

// call-in-loop: slow
__device__ __noinline__ float cube_slow(float v) { return v * v * v; }
__global__ void cubes_slow(float *x, int n) {
    for (int i = threadIdx.x; i < n; i += 256)
        x[i] = cube_slow(x[i]);
}
// call-in-loop: fixed
__device__ __forceinline__ float cube_fixed(float v) { return v * v * v; }
__global__ void cubes_fixed(float *x, int n) {
    for (int i = threadIdx.x; i < n; i += 256)
        x[i] = cube_fixed(x[i]);
}

// idle-lanes: slow
__global__ void halve_slow(float *x) {  // with 1 thread per block
    x[blockIdx.x] /= 2;
}
// idle-lanes: fixed
__global__ void halve_fixed(float *x) {  // with 256
    x[blockIdx.x * blockDim.x + threadIdx.x] /= 2;
}
