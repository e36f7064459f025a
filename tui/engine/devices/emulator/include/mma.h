// nvcuda::wmma. An accumulator's elements lie in the lanes where sm_80 has them.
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
struct tf32;
}

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    static constexpr bool IS_SUM = std::is_same_v<Use, accumulator>, IS_B = std::is_same_v<Use, matrix_b>;
    static constexpr bool IS_TF32 = std::is_same_v<T, precision::tf32>;
    static constexpr int RUN = IS_SUM || K > 4 ? 2 : 1, DISTINCT = (IS_SUM ? M * N : IS_B ? N * K : M * K) / 32;
    using Spread = emulator::Spread<IS_B ? N : M, RUN>;
    using element_type = std::conditional_t<IS_TF32, float, T>;
    using storage_element_type = element_type;
    static constexpr int num_elements = !IS_SUM && std::is_same_v<T, __half> ? 16 : DISTINCT;
    static constexpr int num_storage_elements = num_elements;
    element_type x[num_elements];

    // Where element `at` of this lane lies in memory.
    BUILT_IN static size_t offset(int at, unsigned stride, bool is_row_major) {
        size_t row = Spread::row(emulator::lane(), at % DISTINCT), column = Spread::column(emulator::lane(), at % DISTINCT);
        return is_row_major != IS_B ? row * stride + column : column * stride + row;
    }
    BUILT_IN double value(int at) const {
        if constexpr (IS_TF32) return emulator::as_tf32(x[at]);
        else if constexpr (std::is_arithmetic_v<T>) return x[at];
        else return float(x[at]);
    }
};

template <class T> BUILT_IN void check_matrix(const T *start, unsigned stride) {
    if (size_t(start) % 32) emulator::trap("uses a matrix whose address is not aligned to 32 bytes");
    if (stride * sizeof(T) % 16) emulator::trap("uses a matrix whose stride is not a multiple of 16 bytes");
    if (emulator::whole_warp(uint64_t(start), emulator::MATRIX).values[0] != uint64_t(start))
        emulator::trap("gives a matrix instruction another address than lane 0 does");
}

template <class Fragment> BUILT_IN void fill_fragment(Fragment &fragment, const typename Fragment::element_type &value) {
    for (auto &element : fragment.x) element = value;
}

template <class Fragment>
BUILT_IN void load_matrix_sync(Fragment &fragment, const typename Fragment::element_type *from, unsigned stride, layout_t layout) {
    check_matrix(from, stride);
    for (int at = 0; at < fragment.num_elements; ++at)
        fragment.x[at] = at < Fragment::DISTINCT ? from[Fragment::offset(at, stride, layout == mem_row_major)] : fragment.x[at - Fragment::DISTINCT];
}

template <class Use, int M, int N, int K, class T, class Layout, class Element>
BUILT_IN void load_matrix_sync(fragment<Use, M, N, K, T, Layout> &fragment, const Element *from, unsigned stride) {
    load_matrix_sync(fragment, from, stride, std::is_same_v<Layout, row_major> ? mem_row_major : mem_col_major);
}

template <class Fragment>
BUILT_IN void store_matrix_sync(typename Fragment::element_type *to, const Fragment &fragment, unsigned stride, layout_t layout) {
    check_matrix(to, stride);
    for (int at = 0; at < fragment.num_elements; ++at) to[Fragment::offset(at, stride, layout == mem_row_major)] = fragment.x[at];
}

template <int M, int N, int K, class T, class A, class B, class C>
BUILT_IN void mma_sync(fragment<accumulator, M, N, K, T> &d, const A &a, const B &b, const C &c, bool saturates = false) {
    emulator::Product<M, N, K, A::RUN> product;
    for (int at = 0; at < A::DISTINCT; ++at) product.a[at] = a.value(at);
    for (int at = 0; at < B::DISTINCT; ++at) product.b[at] = b.value(at);
    for (int at = 0; at < C::DISTINCT; ++at) product.sums[at] = c.value(at);
    product.multiply();
    for (int at = 0; at < C::DISTINCT; ++at) {
        if constexpr (std::is_integral_v<T>) d.x[at] = saturates ? emulator::fitted<T>(product.sums[at]) : T(int64_t(product.sums[at]));
        else d.x[at] = T(product.sums[at]);
    }
}

BUILT_IN float __float_to_tf32(float value) { return emulator::ptx::rounded_to_tf32(value); }

}  // namespace nvcuda::wmma
