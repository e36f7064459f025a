// More of CUB's primitives. As in hazards.cu, each kernel copies x to y.
#include <cub/cub.cuh>

#define KERNEL(name) __global__ void name(const float *x, float *y, float *work, int *flag, int n)
#define T threadIdx.x
#define I (blockIdx.x * 64 + T)
#define STORAGE(name, ...) using name = __VA_ARGS__; __shared__ typename name::TempStorage name##_storage
#define RUN(name) name(name##_storage)

struct Larger {
    __device__ int operator()(int a, int b) const { return a > b ? a : b; }
};

KERNEL(sound_reductions_and_scans) {
    STORAGE(Sum, cub::BlockReduce<int, 64>);
    STORAGE(Raking, cub::BlockReduce<int, 64, cub::BLOCK_REDUCE_RAKING>);
    STORAGE(Scan, cub::BlockScan<float, 64>);
    STORAGE(Scans, cub::BlockScan<long long, 64, cub::BLOCK_SCAN_WARP_SCANS>);
    __shared__ cub::WarpReduce<double>::TempStorage warps[2];
    __shared__ cub::WarpScan<int, 8>::TempStorage eighths[8];
    int sum = RUN(Sum).Sum(int(T), 50), top = RUN(Raking).Reduce(int(T), Larger()), within;
    float below, total;
    long long through;
    RUN(Scan).ExclusiveSum(2.0f, below, total);
    RUN(Scans).InclusiveSum(1, through);
    double of_warp = cub::WarpReduce<double>(warps[T / 32]).Sum(1.0);
    cub::WarpScan<int, 8>(eighths[T / 8]).ExclusiveSum(1, within);
    if (!T && (sum != 49 * 25 || top != 63 || of_warp != 32)) __trap();
    if (below != 2 * T || total != 128 || through != T + 1 || within != T % 8) __trap();
    y[I] = x[I];
}

KERNEL(sound_load_sort_store) {
    STORAGE(Load, cub::BlockLoad<float, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>);
    STORAGE(Sort, cub::BlockRadixSort<int, 64, 4, float>);
    STORAGE(Store, cub::BlockStore<float, 64, 4, cub::BLOCK_STORE_TRANSPOSE>);
    float values[4];
    int keys[4];
    RUN(Load).Load(x + blockIdx.x * 64, values, 64);
    for (int k = 0; k < 4; ++k) keys[k] = -int(T * 4 + k);
    RUN(Sort).SortDescending(keys, values);
    RUN(Store).Store(y + blockIdx.x * 64, values, 64);
}
