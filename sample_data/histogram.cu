// Counts how often each byte value occurs in 4 * quads bytes. Launch with 256 threads.

constexpr int BINS = 256;

// Reads a byte at a time, and every byte is an atomic in global memory.
__global__ void histogram_slow(const unsigned char *in, unsigned *bins, int quads) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < quads; i += gridDim.x * blockDim.x) {
        for (int k = 0; k < 4; ++k) {
            atomicAdd(&bins[in[4 * i + k]], 1u);
        }
    }
}

// Each block counts in shared memory, and adds its counts to the global ones once.
__global__ void histogram_fixed(const uchar4 *__restrict__ in, unsigned *__restrict__ bins, int quads) {
    __shared__ unsigned counts[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) counts[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < quads; i += gridDim.x * blockDim.x) {
        uchar4 bytes = in[i];
        atomicAdd(&counts[bytes.x], 1u);
        atomicAdd(&counts[bytes.y], 1u);
        atomicAdd(&counts[bytes.z], 1u);
        atomicAdd(&counts[bytes.w], 1u);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) atomicAdd(&bins[bin], counts[bin]);
}
