__global__ void scale(const float *x, int x_step, float *y, long y_step, float by, const float *bias) {
    int i = threadIdx.x;
    float value = x[i * x_step];
    y[i * y_step] = by * value + (bias ? *bias : 0);
}

struct nv_bfloat16 {  // its header takes seconds to compile
    unsigned short bits;
};
struct Range {
    int low;
    float high;
};
__constant__ float gain;
__device__ int calls;

__global__ void mixed(nv_bfloat16 *x, Range range, int2 more) {
    x[threadIdx.x].bits = gain * (x[threadIdx.x].bits + range.low + range.high + more.x + more.y);
    if (atomicAdd(&calls, 1) == 31) printf("done\n");
}

__global__ void wide(float *x) { ((float4 *)x)[threadIdx.x] = make_float4(1, 2, 3, 4); }

__global__ void machine_code(float *x) { asm volatile("pmevent 3;"); }
