// CUB's block and warp primitives. As in hazards.cu, each kernel copies x to y.
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_reduce.cuh>

#define KERNEL(name) __global__ void name(const float *x, float *y, float *work, int *flag, int n)
#define T threadIdx.x
#define I (blockIdx.x * 64 + T)
#define STORAGE(name, ...) using name = __VA_ARGS__; __shared__ typename name::TempStorage name##_storage
#define RUN(name) name(name##_storage)

struct Less {
    __device__ bool operator()(int a, int b) const { return a < b; }
};

KERNEL(sound_sums) {
    STORAGE(Sum, cub::BlockReduce<float, 64>);
    __shared__ cub::WarpReduce<float>::TempStorage warps[2];
    float sum = RUN(Sum).Sum(float(T), 50), of_warp = cub::WarpReduce<float>(warps[T / 32]).Sum(1.0f);
    if (!T && (sum != 49 * 25 || of_warp != 32)) __trap();
    y[I] = x[I];
}

// The merge loads a key past the last, and drops it.
KERNEL(sound_merge_sort) {
    STORAGE(Sort, cub::BlockMergeSort<int, 64, 1>);
    int keys[1] = {int(63 - T)};
    RUN(Sort).Sort(keys, Less());
    y[I] = x[blockIdx.x * 64 + keys[0]];
}

KERNEL(storage_of_a_larger_block) {
    STORAGE(Sum, cub::BlockReduce<float, 128>);
    float sum = RUN(Sum).Sum(x[I]);  // unwritten-read
    if (!T) work[blockIdx.x] = sum;
    y[I] = x[I];
}

KERNEL(storage_reused_too_soon) {
    STORAGE(Sum, cub::BlockReduce<float, 64>);
    float first = RUN(Sum).Sum(x[I]);  // race
    float second = RUN(Sum).Sum(2 * x[I]);  // other
    if (!T) work[blockIdx.x] = first + second;
    y[I] = x[I];
}
