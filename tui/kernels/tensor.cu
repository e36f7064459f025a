// The tensor cores' peaks. Both matrices are all ones, so no result depends on how fragments are
// laid out, and all the accumulators add up to the number of multiply-adds that were done.
//
// A kernel's name gives its instruction, precision and shape. The host takes its formula from
// that, and runs whichever kernels were compiled for the GPU.
#include <cuda_fp16.h>

#include "tally.cuh"

// Instructions on one accumulator before it is read. More, and fp16 accumulators would stop
// counting, as would the narrow ones that fp8 has on Ada and Hopper.
constexpr int DEPTH = 56;

constexpr unsigned FP16_ONES = 0x3c003c00, BF16_ONES = 0x3f803f80, TF32_ONES = 0x3f800000;
constexpr unsigned FP8_ONES = 0x38383838, FP4_ONES = 0x22222222;
constexpr unsigned INT8_ONES = 0x01010101, INT4_ONES = 0x11111111;

struct Halves {
    unsigned bits;
};

template <class T> __device__ inline T starting_at(int start) { return start; }
template <> __device__ inline Halves starting_at(int start) {
    return {__half_as_ushort(__int2half_rn(start)) * 0x10001u};
}

template <class T> __device__ inline int counted(T sum, int start) { return int(sum) - start; }
__device__ inline int counted(Halves sums, int start) {
    return __half2int_rn(__ushort_as_half(sums.bits)) + __half2int_rn(__ushort_as_half(sums.bits >> 16)) -
           2 * start;
}

// ---- mma.sync: a warp multiplies fragments that it holds in registers.

constexpr int CHAINS = 4;

template <class T, int SUMS, class Multiply>
__device__ inline void warp_peak(int trials, Count *tallies, Multiply multiply) {
    Count done = 0;
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
        // No two chains start alike, nor two trials in a row, or the compiler would keep only one.
        int start = trial % 16, sum = 0;
        T chains[CHAINS][SUMS];
#pragma unroll
        for (int i = 0; i < CHAINS * SUMS; ++i) chains[i / SUMS][i % SUMS] = starting_at<T>(start + i / SUMS);
#pragma unroll
        for (int i = 0; i < DEPTH * CHAINS; ++i) multiply(chains[i % CHAINS]);
#pragma unroll
        for (int i = 0; i < CHAINS * SUMS; ++i) sum += counted(chains[i / SUMS][i % SUMS], start + i / SUMS);
        done += sum;
    }
    tally(tallies, done);
}

#define MMA(name, T, SUMS, instruction, ...)                                      \
    extern "C" __global__ void name(int trials, float, Count *tallies) {          \
        warp_peak<T, SUMS>(trials, tallies, [](T(&d)[SUMS]) {                     \
            asm volatile("mma.sync.aligned." instruction ";" : __VA_ARGS__);      \
        });                                                                       \
    }
#define TWO(kind) "+" kind(d[0]), "+" kind(d[1])
#define FOUR(kind) TWO(kind), "+" kind(d[2]), "+" kind(d[3])
#define HALVES "+r"(d[0].bits), "+r"(d[1].bits)
#define FULL_SIZE " {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3}"
#define SMALLEST " {%0,%1}, {%2}, {%2}, {%0,%1}"

#if __CUDA_ARCH__ < 750 && __CUDA_ARCH__ >= 700
// Each quarter of the warp does a product of its own, of 8x8x4.
MMA(mma_fp16_32x8x4, float, 8,
    "m8n8k4.row.col.f32.f16.f16.f32 {%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%8}, {%8,%8}, {%0,%1,%2,%3,%4,%5,%6,%7}",
    FOUR("f"), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]) : "r"(FP16_ONES))
#endif

#if __CUDA_ARCH__ == 750
MMA(mma_fp16_16x8x8, float, 4, "m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3}",
    FOUR("f") : "r"(FP16_ONES))
MMA(mma_fp16acc16_16x8x8, Halves, 2, "m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%2}, {%2}, {%0,%1}",
    HALVES : "r"(FP16_ONES))
MMA(mma_int8_8x8x16, int, 2, "m8n8k16.row.col.s32.s8.s8.s32" SMALLEST, TWO("r") : "r"(INT8_ONES))
MMA(mma_int4_8x8x32, int, 2, "m8n8k32.row.col.s32.s4.s4.s32" SMALLEST, TWO("r") : "r"(INT4_ONES))
#endif

#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ != 900
MMA(mma_tf32_16x8x8, float, 4, "m16n8k8.row.col.f32.tf32.tf32.f32" FULL_SIZE, FOUR("f") : "r"(TF32_ONES))
MMA(mma_fp16_16x8x16, float, 4, "m16n8k16.row.col.f32.f16.f16.f32" FULL_SIZE, FOUR("f") : "r"(FP16_ONES))
MMA(mma_bf16_16x8x16, float, 4, "m16n8k16.row.col.f32.bf16.bf16.f32" FULL_SIZE, FOUR("f") : "r"(BF16_ONES))
MMA(mma_int8_16x8x32, int, 4, "m16n8k32.row.col.s32.s8.s8.s32" FULL_SIZE, FOUR("r") : "r"(INT8_ONES))
#endif

// GeForce cards run twice as fast when they accumulate in fp16.
#if (__CUDA_ARCH__ >= 860 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ >= 1200
MMA(mma_fp16acc16_16x8x16, Halves, 2, "m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%2,%2,%2}, {%2,%2}, {%0,%1}",
    HALVES : "r"(FP16_ONES))
#endif

#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 900
MMA(mma_int4_16x8x64, int, 4, "m16n8k64.row.col.s32.s4.s4.s32" FULL_SIZE, FOUR("r") : "r"(INT4_ONES))
#endif

// Under an older driver, the compiler can be a toolkit's that is older than these.
#define COMPILER (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
#if (__CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200) && COMPILER >= 1204
MMA(mma_fp8_16x8x32, float, 4, "m16n8k32.row.col.f32.e4m3.e4m3.f32" FULL_SIZE, FOUR("f") : "r"(FP8_ONES))
#endif
#if (__CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200) && COMPILER >= 1208
MMA(mma_fp8acc16_16x8x32, Halves, 2, "m16n8k32.row.col.f16.e4m3.e4m3.f16 {%0,%1}, {%2,%2,%2,%2}, {%2,%2}, {%0,%1}",
    HALVES : "r"(FP8_ONES))
#endif

#if __CUDA_ARCH__ / 100 == 12
constexpr unsigned SCALES_OF_ONE = 0x7f7f7f7f;
// On GeForce cards, twice as fast as the form without scales.
MMA(mma_fp8_16x8x32_scaled, float, 4,
    "m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e4m3.e4m3.f32.ue8m0" FULL_SIZE ", %5, {0,0}, %5, {0,0}",
    FOUR("f") : "r"(FP8_ONES), "r"(SCALES_OF_ONE))
MMA(mma_fp4_16x8x64, float, 4,
    "m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0" FULL_SIZE ", %5, {0,0}, %5, {0,0}",
    FOUR("f") : "r"(FP4_ONES), "r"(SCALES_OF_ONE))
#endif

#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 1000
MMA(mma_fp64_8x8x4, double, 2, "m8n8k4.row.col.f64.f64.f64.f64" SMALLEST, TWO("d") : "d"(1.0))
#elif __CUDA_ARCH__ == 900
MMA(mma_fp64_16x8x8, double, 4, "m16n8k8.row.col.f64.f64.f64.f64" FULL_SIZE, FOUR("d") : "d"(1.0))
#endif

// ---- Hopper and the data-centre Blackwells reach their peak only with operands in shared memory.

#if __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1200
constexpr int GROUP = 128;  // threads in a block, and so in its one warpgroup

// Fills 256 rows of 32 bytes, which serve as both matrices, and returns their descriptor. They
// are unswizzled: core matrices of 128 bytes, two along K, and then the next eight rows.
__device__ inline Count operands_of(unsigned ones) {
    __shared__ alignas(1024) unsigned rows[256 * 8];
    for (int i = threadIdx.x; i < 256 * 8; i += GROUP) rows[i] = ones;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    Count address = __cvta_generic_to_shared(rows) & 0x3ffff;
    return address / 16 | Count(128 / 16) << 16 | Count(256 / 16) << 32;
}
#endif

#if __CUDA_ARCH__ == 900
// Says that the sums change here, as they do without the compiler's knowing while wgmma runs.
__device__ inline void pin(float &sum) { asm volatile("" : "+f"(sum)::"memory"); }
__device__ inline void pin(int &sum) { asm volatile("" : "+r"(sum)::"memory"); }

template <class T, class Multiply>
__device__ inline void warpgroup_peak(int trials, Count *tallies, unsigned ones, Multiply multiply) {
    Count operands = operands_of(ones), done = 0;
    T sums[128] = {};
#pragma unroll 1
    for (int trial = 0; trial < trials; ++trial) {
#pragma unroll
        for (T &sum : sums) pin(sum);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll 4
        for (int i = 0; i < DEPTH; ++i) multiply(sums, operands, i);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        // Other blocks on this SM keep its tensor cores busy meanwhile.
        T parts[4] = {};
#pragma unroll
        for (int i = 0; i < 128; ++i) pin(sums[i]), parts[i % 4] += sums[i];
        done += int(parts[0] + parts[1] + parts[2] + parts[3]);
    }
    tally(tallies, done);
}

#define TEN(tens) ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9"
#define ALL_SUMS                                                                               \
    "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8)   \
        TEN(9) TEN(10) TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127}"
#define BIND_4(kind, i) kind(d[i]), kind(d[i + 1]), kind(d[i + 2]), kind(d[i + 3])
#define BIND_16(kind, i) BIND_4(kind, i), BIND_4(kind, i + 4), BIND_4(kind, i + 8), BIND_4(kind, i + 12)
#define BIND_64(kind, i) BIND_16(kind, i), BIND_16(kind, i + 16), BIND_16(kind, i + 32), BIND_16(kind, i + 48)
#define WGMMA(name, T, kind, ones, instruction, options)                                            \
    extern "C" __global__ void __launch_bounds__(GROUP, 2) name(int trials, float, Count *tallies) { \
        warpgroup_peak<T>(trials, tallies, ones, [](T(&d)[128], Count operands, int step) {         \
            asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %129, 0;"                            \
                         "wgmma.mma_async.sync.aligned." instruction " " ALL_SUMS                   \
                         ", %128, %128, adds" options "; }"                                         \
                         : BIND_64(kind, 0), BIND_64(kind, 64)                                      \
                         : "l"(operands), "r"(step));                                               \
        });                                                                                         \
    }

WGMMA(wgmma_tf32_64x256x8, float, "+f", TF32_ONES, "m64n256k8.f32.tf32.tf32", ", 1, 1")
WGMMA(wgmma_fp16_64x256x16, float, "+f", FP16_ONES, "m64n256k16.f32.f16.f16", ", 1, 1, 0, 0")
WGMMA(wgmma_bf16_64x256x16, float, "+f", BF16_ONES, "m64n256k16.f32.bf16.bf16", ", 1, 1, 0, 0")
WGMMA(wgmma_fp8_64x256x32, float, "+f", FP8_ONES, "m64n256k32.f32.e4m3.e4m3", ", 1, 1")
WGMMA(wgmma_int8_64x256x32, int, "+r", INT8_ONES, "m64n256k32.s32.s8.s8", "")
#endif

#if __CUDA_ARCH__ >= 1000 && __CUDA_ARCH__ < 1200
constexpr unsigned COLUMNS = 256;  // of tensor memory
constexpr int TCGEN_DEPTH = 256;
// The driver fits one block that uses tensor memory on an SM, so the tensor cores are idle while it
// reads its sums. They are full width, and can count this many trials between two readings.
constexpr int TRIALS_UNREAD = 64;

__device__ inline void sync_tensor_memory() {
    asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
    __syncthreads();
    asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

__device__ inline int whole(float, unsigned bits) { return int(__uint_as_float(bits)); }
__device__ inline int whole(int, unsigned bits) { return bits; }

template <class T, class Multiply>
__device__ inline void block_peak(int trials, Count *tallies, unsigned ones, Multiply multiply) {
    __shared__ Count barrier;
    __shared__ unsigned allocated;
    unsigned arrival = __cvta_generic_to_shared(&barrier), slot = __cvta_generic_to_shared(&allocated);
    if (threadIdx.x < 32) {
        asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(slot), "r"(COLUMNS) : "memory");
        asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
    }
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(arrival) : "memory");
    Count operands = operands_of(ones) | Count(1) << 46, done = 0;  // the descriptor's version
    sync_tensor_memory();
    unsigned sums = allocated, own_lanes = sums + (threadIdx.x / 32 * 32 << 16);
#pragma unroll 1
    for (int first = 0; first < trials; first += TRIALS_UNREAD) {
        if (threadIdx.x == 0) {
#pragma unroll 1
            for (int trial = 0; trial < min(TRIALS_UNREAD, trials - first); ++trial) {
#pragma unroll 4
                for (int i = 0; i < TCGEN_DEPTH; ++i) multiply(sums, operands, trial | i);
            }
            asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(arrival) : "memory");
        }
        __syncwarp();
        for (unsigned is_over = 0; !is_over;)
            asm volatile("{ .reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2; selp.b32 %0, 1, 0, over; }"
                         : "=r"(is_over) : "r"(arrival), "r"(first / TRIALS_UNREAD % 2) : "memory");
        sync_tensor_memory();
        int sum = 0;
#pragma unroll 4
        for (unsigned column = 0; column < COLUMNS; column += 4) {
            uint4 bits;
            asm volatile("tcgen05.ld.sync.aligned.32x32b.x4.b32 {%0,%1,%2,%3}, [%4]; tcgen05.wait::ld.sync.aligned;"
                         : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w) : "r"(own_lanes + column) : "memory");
            sum += whole(T(), bits.x) + whole(T(), bits.y) + whole(T(), bits.z) + whole(T(), bits.w);
        }
        done += sum;
        sync_tensor_memory();
    }
    if (threadIdx.x < 32)
        asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(sums), "r"(COLUMNS));
    tally(tallies, done);
}

// The instruction's descriptor: the types of the sums, A and B, then N / 8 and M / 16.
#define TCGEN(name, T, ones, kind, sum_type, type)                                                  \
    extern "C" __global__ void __launch_bounds__(GROUP) name(int trials, float, Count *tallies) {   \
        block_peak<T>(trials, tallies, ones, [](unsigned sums, Count operands, int step) {          \
            unsigned shape = sum_type << 4 | type << 7 | type << 10 | 256 / 8 << 17 | 128 / 16 << 24; \
            asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %3, 0;"                              \
                         "tcgen05.mma.cta_group::1.kind::" kind " [%0], %1, %1, %2, adds; }"        \
                         ::"r"(sums), "l"(operands), "r"(shape), "r"(step) : "memory");             \
        });                                                                                         \
    }

TCGEN(tcgen05_tf32_128x256x8, float, TF32_ONES, "tf32", 1, 2)
TCGEN(tcgen05_fp16_128x256x16, float, FP16_ONES, "f16", 1, 0)
TCGEN(tcgen05_bf16_128x256x16, float, BF16_ONES, "f16", 1, 1)
TCGEN(tcgen05_fp8_128x256x32, float, FP8_ONES, "f8f6f4", 1, 0)
#if __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1100
TCGEN(tcgen05_int8_128x256x32, int, INT8_ONES, "i8", 2, 1)
#endif
#endif
