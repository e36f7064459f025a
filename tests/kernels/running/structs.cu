// Arguments and arithmetic whose meaning a CPU does not share by itself.
struct Range {
    short first;
    double step;
};
struct Job {
    int count;
    const float *in;
    Range range;
    float *out;
};

__global__ void by_struct(Job job) {
    int i = threadIdx.x;
    if (i < job.count) job.out[i] = job.in[i] * job.range.step + job.range.first;
}

namespace near {
__constant__ int bias[2];
extern "C" __global__ void in_namespace(int *out) { out[threadIdx.x] = bias[threadIdx.x]; }
}
namespace far {
__constant__ int bias[2];
}

// PTX clamps a shift's count, and saturates a cast.
__global__ void at_the_edges(int count, float huge, int *out) {
    out[0] = 1 << count;
    out[1] = -8 >> count;
    out[2] = (int)huge;
    out[3] = static_cast<int>(-huge);
    out[4] = unsigned(-huge);
}
