// CUDA's keywords and built-ins, for a host compiler. Only one thread runs at a time, so an atomic
// is a plain operation, and one static variable serves as every block's shared memory.
#pragma once
#include <cuda_fp16.h>
#include <math.h>
#include <vector_functions.h>

#include <cstdio>
#include <cstring>
#include <type_traits>
#include <utility>

#include "runtime.h"

// Only now, or NVIDIA's headers above would take their inline PTX.
#define __CUDA_ARCH__ EMULATED_ARCH
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)

#define threadIdx emulator::thread_index
#define blockIdx emulator::block_index
#define blockDim emulator::block_size
#define gridDim emulator::grid_size
constexpr int warpSize = 32;

namespace emulator {

template <class To, class From> To bits_as(From value) {
    To result{};
    memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

template <class... Types, size_t... I>
void call(void (*kernel)(Types...), void **arguments, std::index_sequence<I...>) {
    kernel(*static_cast<Types *>(arguments[I])...);
}
template <class... Types> void call(void (*kernel)(Types...), void **arguments) {
    call(kernel, arguments, std::index_sequence_for<Types...>());
}
template <auto KERNEL> void enter(void **arguments) { call(KERNEL, arguments); }

// A source outside the lane's own segment of `width` lanes gives back its own value.
template <class T> T shuffle(unsigned mask, T value, int source, bool is_inside) {
    const Exchange &all = exchange(mask, bits_as<uint64_t>(value));
    return is_inside && all.lanes >> source & 1 ? bits_as<T>(all.values[source]) : value;
}

template <class T> using Same = typename std::common_type<T>::type;  // is not deduced from

}  // namespace emulator

inline void __syncthreads() { emulator::barrier(false); }
inline int __syncthreads_count(int vote) { return emulator::barrier(vote); }
inline int __syncthreads_or(int vote) { return emulator::barrier(vote) > 0; }
inline int __syncthreads_and(int vote) { return emulator::barrier(!vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { emulator::exchange(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return emulator::shuffle(mask, value, emulator::lane() / width * width + (source & (width - 1)), true);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    return emulator::shuffle(mask, value, emulator::lane() - distance, emulator::lane() % width >= distance);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    return emulator::shuffle(mask, value, emulator::lane() + distance, emulator::lane() % width + distance < width);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    unsigned source = emulator::lane() ^ bits;
    return emulator::shuffle(mask, value, source, source / width <= emulator::lane() / width);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    const emulator::Exchange &all = emulator::exchange(mask, vote != 0);
    unsigned ballot = 0;
    for (int lane = 0; lane < 32; ++lane) ballot |= all.values[lane] << lane;
    return ballot;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T> T __reduce_add_sync(unsigned mask, T value) {
    const emulator::Exchange &all = emulator::exchange(mask, unsigned(value));
    unsigned sum = 0;
    for (uint64_t each : all.values) sum += each;
    return sum;
}

#define ATOMIC(name, updated)                                    \
    template <class T> T name(T *address, emulator::Same<T> value) { \
        T old = *address;                                        \
        return *address = (updated), old;                        \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef ATOMIC
template <class T> T atomicCAS(T *address, emulator::Same<T> expected, emulator::Same<T> value) {
    T old = *address;
    return *address = old == expected ? value : old, old;
}

template <class T> T __ldg(const T *address) { return *address; }
template <class T> T __ldca(const T *address) { return *address; }
template <class T> T __ldcg(const T *address) { return *address; }
template <class T> void __stcg(T *address, T value) { *address = value; }

template <class A, class B> std::common_type_t<A, B> min(A a, B b) { return b < a ? b : a; }
template <class A, class B> std::common_type_t<A, B> max(A a, B b) { return b > a ? b : a; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline float __uint_as_float(unsigned bits) { return emulator::bits_as<float>(bits); }
inline unsigned __float_as_uint(float value) { return emulator::bits_as<unsigned>(value); }

// In doubles, which hold the exact result, so that it is rounded once.
inline __half __hfma(__half a, __half b, __half c) {
    return __double2half(double(__half2float(a)) * __half2float(b) + __half2float(c));
}
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
