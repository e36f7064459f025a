// Planted faults. The line that must be named ends in the kernel's name.
#define KERNEL(name) __global__ void name(const float *x, float *y, int n)
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(wrong) {
    if (I < n) y[I] = I == 70 ? 0 : I == 90 ? -100 : x[I];
}

// The emulator has a function of this name too.
extern "C" KERNEL(overrun) {
    if (I <= n) y[I] = I < n ? x[I] : 0;  // overrun
}

KERNEL(one_byte_over) {
    if (I < n) y[I] = x[I];
    if (I == 65) ((char *)y)[4 * n] = 1;  // one_byte_over
}

KERNEL(read_before) {
    if (I < n) y[I] = x[int(I) - 1];  // read_before
}

KERNEL(shared_overrun) {
    __shared__ float tile[63];
    tile[threadIdx.x] = I < n ? x[I] : 0;  // shared_overrun
    if (I < n) y[I] = tile[threadIdx.x];
}

KERNEL(misaligned) {
    if (I == 0) *(float4 *)y = *(const float4 *)(x + 1);  // misaligned
}

KERNEL(forgets_the_last) {
    if (I < n - 1) y[I] = x[I];
}

KERNEL(no_barrier) {
    __shared__ float tile[64];
    int other = blockIdx.x * 64 + 63 - threadIdx.x;
    tile[63 - threadIdx.x] = other < n ? x[other] : 0;
    if (I < n) y[I] = tile[threadIdx.x];  // no_barrier
}

// Right when thread 0 runs first, which nothing promises.
KERNEL(lucky) {
    __shared__ float one;
    if (threadIdx.x == 0) one = 1;
    if (I < n) y[I] = x[I] * one;  // lucky
}

// Right in any order of whole threads.
KERNEL(lost_update) {
    y[0] += 1;
}

KERNEL(waits_for_a_block) {
    if (blockIdx.x == 0) y[I] = x[I];
    else if (I < n) y[I] = x[I] + y[0] - x[0];
}

KERNEL(endless) {
    if (I < n) y[I] = x[I];
    while (I == 3 && ((volatile float *)y)[I] > 0) {}  // endless
}

KERNEL(asserts) {
    assert(I != 66);  // asserts
}

KERNEL(inline_ptx) {
    unsigned lane;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(lane));  // inline_ptx
    y[lane] = 0;
}

KERNEL(sound) {
    if (I < n) y[I] = x[I];
}
