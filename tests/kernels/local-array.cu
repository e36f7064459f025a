#define I threadIdx.x

__global__ void looked_up(const float *in, const int *at, float *out) {
    float table[160];
    #pragma unroll
    for (int k = 0; k < 160; ++k) table[k] = in[k * 256 + I];
    out[I] = table[at[I]];  // fault
}
__global__ void counted(const int *in, int *out, int n) {
    int counts[16] = {};
    for (int k = 0; k < n; ++k) ++counts[in[k * 256 + I] & 15];  // fault
    #pragma unroll
    for (int k = 0; k < 16; ++k) out[k * 256 + I] = counts[k];
}
__global__ void rolled(const float *in, float *out) {
    float kept[24];
    #pragma unroll 1
    for (int k = 0; k < 24; ++k) kept[k] = in[k * 256 + I];  // fault
    out[I] = kept[3] * kept[20];
}
__global__ void own_array(float4 v, const int *at, float *out) {
    float parts[160] = {v.x, v.y, v.z, v.w};
    parts[at[0]] = 1;  // fault
    out[I] = parts[at[I]];  // fault
}

__global__ void in_registers(const float *in, float *out) {
    float kept[8];
    #pragma unroll
    for (int k = 0; k < 8; ++k) kept[k] = in[k * 256 + I];
    out[I] = kept[1] * kept[7];
}
__global__ void trigonometry(float *x, double *y) { x[I] = sinf(x[I]) + tanf(x[I + 256]), y[I] = cos(y[I]); }
__global__ void prints(const float *x) { printf("%f %d\n", x[I], I); }
