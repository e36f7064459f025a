// Enough for a file that uses tensor cores to compile, so that its other kernels can run.
#pragma once
#include <cuda_bf16.h>

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
using tf32 = float;
}

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    static constexpr int num_elements = 8;
    T x[num_elements];
};

#define NOT_EMULATED(name) \
    template <class... Any> BUILT_IN void name(Any &&...) { emulator::unsupported("a tensor core instruction"); }
NOT_EMULATED(fill_fragment) NOT_EMULATED(load_matrix_sync) NOT_EMULATED(store_matrix_sync) NOT_EMULATED(mma_sync)
#undef NOT_EMULATED
inline float __float_to_tf32(float value) { return value; }

}  // namespace nvcuda::wmma
