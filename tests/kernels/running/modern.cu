// Asynchronous copies, tensor cores and PTX. As in hazards.cu, each kernel copies x to y.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <mma.h>

#define KERNEL(name) __global__ void name(const float *x, float *y, float *work, int *flag, int n)
#define T threadIdx.x
#define I (blockIdx.x * 64 + T)
namespace cg = cooperative_groups;
using namespace nvcuda;

template <int LEFT> __device__ void wait_group() { asm volatile("cp.async.wait_group %0;" ::"n"(LEFT)); }

KERNEL(sound_groups) {
    __shared__ __align__(16) float s[2][64], zeros[64][4];
    unsigned to = __cvta_generic_to_shared(zeros[T]);
    __pipeline_memcpy_async(&s[0][T], x + I, 4);
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;\n" ::"r"(to), "l"(x + 256), "r"(0));
    __pipeline_commit();
    __pipeline_memcpy_async(&s[1][T], x + I, 4);
    asm volatile("cp.async.commit_group;\n" ::);
    wait_group<1>();
    y[I] = s[0][T] + zeros[T][3];
}

KERNEL(one_group_too_few) {
    __shared__ float s[64];
    __pipeline_memcpy_async(s + T, x + I, 4);  // other
    __pipeline_commit();
    wait_group<1>();
    y[I] = s[T];  // unfinished-copy
}

KERNEL(never_committed) {
    __shared__ float s[64];
    s[T] = x[I];
    __pipeline_memcpy_async(s + T, x + I, 4);  // other
    __pipeline_wait_prior(0);
    y[I] = s[T];  // unfinished-copy
}

KERNEL(barrier_before_the_wait) {
    __shared__ float s[64];
    __pipeline_memcpy_async(s + (T ^ 1), x + (I ^ 1), 4);  // other
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
    y[I] = s[__shfl_sync(~0u, T, T)];  // race
}

KERNEL(copy_over_a_tile_in_use) {
    __shared__ float s[64];
    s[T] = x[I];
    __syncthreads();
    y[I ^ 32] = s[T ^ 32];  // race
    __pipeline_memcpy_async(s + T, x + I, 4);  // other
    __pipeline_commit(), __pipeline_wait_prior(0);
}

KERNEL(source_changed_before_the_wait) {
    __shared__ float s[64];
    __pipeline_memcpy_async(s + T, work + I, 4);  // unfinished-copy
    work[I] = 1;
    __pipeline_commit(), __pipeline_wait_prior(0);
    y[I] = x[I] + s[T];
}

KERNEL(misaligned_copy) {
    __shared__ float4 s[64];
    __pipeline_memcpy_async(s + T, x + T, 16);  // fault
}

KERNEL(sound_block_pipeline) {
    __shared__ float s[2][16];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int used = 0, fetched = 0; used < 4; ++used) {
        for (; fetched < 4 && fetched < used + 2; ++fetched) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, s[fetched % 2], x + blockIdx.x * 64 + fetched * 16, sizeof s[0], pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        if (T / 16 == used) y[I] = s[used % 2][T % 16];
        pipeline.consumer_release();
    }
}

KERNEL(sound_thread_pipeline) {
    __shared__ float s[64];
    cuda::pipeline<cuda::thread_scope_thread> pipeline = cuda::make_pipeline();
    pipeline.producer_acquire();
    cuda::memcpy_async(s + T, x + I, cuda::aligned_size_t<4>(4), pipeline);
    pipeline.producer_commit();
    cuda::pipeline_consumer_wait_prior<0>(pipeline);
    y[I] = s[T];
    pipeline.consumer_release();
}

#pragma nv_diag_suppress static_var_with_dynamic_init
#define WITH_BARRIER                                           \
    __shared__ float s[64];                                    \
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;  \
    if (!T) init(&ready, 64);                                  \
    __syncthreads();                                           \
    cuda::memcpy_async(s + (T ^ 32), x + (I ^ 32), sizeof(float), ready)

KERNEL(sound_barrier_object) {
    WITH_BARRIER;
    ready.arrive_and_wait();
    y[I] = s[T];
}

KERNEL(arrives_and_never_waits) {
    WITH_BARRIER;  // other
    (void)ready.arrive();
    __syncthreads();
    y[I] = s[T];  // unfinished-copy
}

KERNEL(sound_named_barrier) {
    __shared__ float s[64];
    if (T >= 32) {
        s[T] = x[I], s[T - 32] = x[I - 32];
        asm volatile("bar.arrive 1, 64;");
    } else {
        asm volatile("bar.sync 1, 64;");
        y[I] = s[T], y[I + 32] = s[T + 32];
    }
}

template <cuda::thread_scope SCOPE> using Counter = cuda::atomic_ref<int, SCOPE>;
#define LAST_THREAD_COPIES(scope, order) \
    if (Counter<scope>(*flag).fetch_add(1, order) == n - 1) \
        for (int i = 0; i < n; ++i) y[i] = work[i]

KERNEL(sound_acquire_and_release) {
    work[I] = x[I];
    LAST_THREAD_COPIES(cuda::thread_scope_device, cuda::memory_order_acq_rel);
}

KERNEL(relaxed_counter) {
    work[I] = x[I];  // other
    LAST_THREAD_COPIES(cuda::thread_scope_device, cuda::memory_order_relaxed);  // race
}

KERNEL(counter_of_block_scope) {
    y[I] = x[I];
    Counter<cuda::thread_scope_block>(*flag).fetch_add(1, cuda::memory_order_relaxed);  // block-scoped-atomic other
}

KERNEL(sound_ptx) {
    unsigned lane, low, high, field;
    float value, other;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm volatile("ld.global.nc.f32 %0, [%1];" : "=f"(value) : "l"(x + (I ^ 1)));
    asm volatile("{ .reg .pred p; shfl.sync.bfly.b32 %0|p, %1, 1, 31, -1; @!p mov.f32 %0, 0f00000000; }" : "=f"(other) : "f"(value));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(0x500000003ull));
    asm("bfe.s32 %0, %1, 4, 4;" : "=r"(field) : "r"(0xe0));
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(low) : "r"(1), "r"(8));
    asm volatile("st.global.f32 [%0+4], %1;" ::"l"(y + I - 1), "f"(other + (lane != T % 32 || low != 9 || high != 5 || field != -2)));
}

KERNEL(sound_packed_bytes) {
    if (__vsubss4(0x7f80'0503, 0xff01'0105) != 0x7f80'04fe || __vcmpltu2(0x0001'ffff, 0x0002'0001) != 0xffff'0000) __trap();
    y[I] = x[I];
}

KERNEL(sound_roundings_and_inverses) {
    if (__fadd_ru(1.0f, 1e-10f) == 1 || __fsub_rd(1.0f, 1e-10f) == 1 || __int2float_ru(16777217) != 16777218.0f) __trap();
    if (__half2int_rn(__half(2.5f)) != 2 || float(__nv_fp8_e4m3(1.3f)) != 1.25f) __trap();
    if (!I && (fabs(erf(erfinv(0.3)) - 0.3) > 1e-15 || fabsf(normcdfinvf(0.975f) - 1.959964f) > 1e-6f)) __trap();
    y[I] = x[I];
}

KERNEL(sound_groups_of_lanes) {
    y[I] = x[I];
    if (cg::inclusive_scan(cg::tiled_partition<16>(cg::this_thread_block()), 2) != 2 * (T % 16 + 1)) __trap();
    if (T % 32 % 3) return;
    auto group = cg::coalesced_threads();
    if (group.size() != 11 || group.shfl(T % 32, 2) != 6) __trap();
}

KERNEL(heap) {
    *(float **)work = new float[2];  // skip
}

KERNEL(unknown_ptx) {
    asm volatile("mov.u32 %0, %%smid;" : "=r"(flag[0]));  // skip
}

// These multiply small whole numbers, which every type holds exactly, and trap on a wrong product.
__device__ int a_at(int row, int k) { return (row * 3 + k * 5) % 7 - 3; }
__device__ int b_at(int k, int column) { return (k * 2 + column * 7) % 5 - 2; }
__device__ void expect_product(float got, int row, int column, int depth) {
    for (int k = 0; k < depth; ++k) got -= a_at(row, k) * b_at(k, column);
    if (got) __trap();
}

template <int M, int N, int K, class Kind, class In, class Out> __device__ void multiply() {
    __shared__ __align__(32) In a[2][M * K], b[2][N * K];
    __shared__ __align__(32) Out c[2][M * N];
    int warp = T / 32;
    for (int i = T % 32; i < M * K; i += 32) a[warp][i] = In(float(a_at(i / K, i % K)));
    for (int i = T % 32; i < N * K; i += 32) b[warp][i] = In(float(b_at(i % K, i / K)));
    __syncwarp();
    wmma::fragment<wmma::matrix_a, M, N, K, Kind, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, M, N, K, Kind, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, M, N, K, Out> sum;
    wmma::fill_fragment(sum, Out(1));
    wmma::load_matrix_sync(left, a[warp], K), wmma::load_matrix_sync(right, b[warp], K);
    wmma::mma_sync(sum, left, right, sum);
    for (int i = 0; i < sum.num_elements; ++i) sum.x[i] -= Out(1);
    wmma::store_matrix_sync(c[warp], sum, M, wmma::mem_col_major);
    __syncwarp();
    for (int i = T % 32; i < M * N; i += 32) expect_product(c[warp][i], i % M, i / M, K);
}

KERNEL(sound_wmma) {
    multiply<16, 16, 16, half, half, float>(), multiply<32, 8, 16, half, half, half>();
    multiply<8, 32, 16, signed char, signed char, int>(), multiply<16, 16, 16, __nv_bfloat16, __nv_bfloat16, float>();
    multiply<16, 16, 8, wmma::precision::tf32, float, float>(), multiply<8, 8, 4, double, double, double>();
    y[I] = x[I];
}

KERNEL(wmma_past_the_end) {
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::load_matrix_sync(sum, x + 16, 16, wmma::mem_row_major);  // fault
    y[I] = sum.x[0] + sum.x[7];
}

KERNEL(wmma_unfilled) {
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;  // unset-variable
    if (I < 32) wmma::store_matrix_sync(work, sum, 16, wmma::mem_row_major);
    y[I] = x[I];
}

KERNEL(sound_mma) {
    __shared__ __align__(16) half a[16][16], b[16][8];
    for (int i = T; i < 256; i += 64) a[i / 16][i % 16] = a_at(i / 16, i % 16);
    for (int i = T; i < 128; i += 64) b[i / 8][i % 8] = b_at(i / 8, i % 8);
    __syncthreads();
    unsigned lane = T % 32, left[4], right[2];
    unsigned a_row = __cvta_generic_to_shared(&a[lane % 16][lane / 16 * 8]), b_row = __cvta_generic_to_shared(b[lane % 16]);
    float c[4] = {};
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(left[0]), "=r"(left[1]), "=r"(left[2]), "=r"(left[3]) : "r"(a_row));
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(right[0]), "=r"(right[1]) : "r"(b_row));
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
    for (int i = 0; i < 4; ++i) expect_product(c[i], lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2, 16);
    y[I] = x[I];
}
