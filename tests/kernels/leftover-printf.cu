#include <assert.h>
#define I threadIdx.x

__global__ void with_values(const float *x) {
    printf("%d: %f\n", I, x[I]);  // fault
}
__global__ void with_none(const float *x) {
    if (x[I] < 0) printf("negative\n");  // fault
}
__global__ void after_a_guard(const float *x) {
    int i = blockIdx.x * blockDim.x + I;
    if (x[i] < 0) printf("%d\n", i);  // fault
}
__global__ void in_a_loop(const int *x, int n) {
    for (int k = 0; k < n; ++k) {
        printf("%d\n", x[k]);  // fault
    }
}

__global__ void asserts(const float *x) { assert(x[I] > 0); }
__global__ void allocates(float **x) { free(x[I]), x[I] = (float *)malloc(16); }
__global__ void left_out(float *x) {
    if (sizeof(float) == 8) printf("never\n");
    x[I] = 0;  // printf("nor this\n");
}
__global__ void calls(void (**f)(int *, int *), int *x) {
    int own = I;
    f[0](x, &own), x[I] = own;
}
