#define X threadIdx.x
#define QUAD(element) (*reinterpret_cast<float4 *>(&(element)))

__global__ void odd_pitch(float4 *out) {
    __shared__ __align__(16) float tile[8][129];
    tile[X / 32][X % 32] = out[X].x;  // gpulens: ignore
    __syncthreads();
    out[X] = QUAD(tile[X / 32][X % 32 * 4]);  // fault
}
__global__ void shifted(float *in, float4 *out) {
    out[X] = QUAD(in[4 * X + 1]);  // fault
}
__global__ void three_apart(float *in, float4 *out, int start) {
    out[X] = QUAD(in[start + 3 * X]);  // fault
}
__global__ void second_iteration(float *out, float4 value, int rows) {
#pragma unroll 1
    for (int row = 0; row < rows; ++row)
        QUAD(out[row * 1026 + 4 * X]) = value;  // fault
}
__global__ void word_of_bytes(const char *in, int *out) {
    out[X] = *reinterpret_cast<const int *>(in + 4 * X + 2);  // fault
}

__global__ void aligned(float *in, float4 *out, int n) { out[X] = QUAD(in[blockIdx.x * n + 4 * X + 4]); }
__global__ void unknown_offset(float *in, float4 *out, int n) { out[X] = QUAD(in[n + 1 + 4 * X]); }
__global__ void unknown_pitch(float *in, float4 *out, int n) { out[X] = QUAD(in[X / 8 * (n + 1) + X % 8 * 4]); }
__global__ void checked(float *in, float4 *out) {
    if (size_t(in + 1) % 16 == 0) out[X] = QUAD(in[4 * X + 1]);
}
__global__ void peeled(float *in, float4 *out) {
    float *start = in + 1;
    start += -size_t(start) % 16 / 4;
    out[X] = QUAD(start[4 * X]);
}
__global__ void every_fourth_lane(float *in, float4 *out) {
    if (X % 4 == 0) out[X / 4] = QUAD(in[X]);
}
__global__ void chosen_by_data(float *in, const int *is_first, float4 *out) {
    if (is_first[X]) out[X] = QUAD(in[X]);
}
