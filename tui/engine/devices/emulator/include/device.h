// CUDA's keywords, warp functions and atomics, for a host compiler.
#pragma once
#pragma redefine_extname memcpy emulator_memcpy
#pragma redefine_extname memmove emulator_memcpy
#pragma redefine_extname memset emulator_memset
#pragma redefine_extname malloc emulator_malloc
#pragma redefine_extname clock emulator_clock
#pragma redefine_extname __assert_fail emulator_assert_fail
#include <assert.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <type_traits>
#include <utility>

#include "../runtime.h"

#define __CUDACC__
#define __CUDA_ARCH__ EMULATED_ARCH
// rewrites.py deals with these, and with __noinline__.
#undef __shared__
#undef __device__
#undef __global__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__
#define __maxnreg__(...)
#define __builtin_assume(...)
// So that a fault is put on the kernel's line, and not on one of these.
#define BUILT_IN __attribute__((always_inline)) inline

static const uint3 &threadIdx = (uint3 &)emulator::position.thread, &blockIdx = (uint3 &)emulator::position.block;
static const dim3 &blockDim = (dim3 &)emulator::position.block_size, &gridDim = (dim3 &)emulator::position.grid_size;
constexpr int warpSize = 32;

namespace emulator {

template <class To, class From> BUILT_IN To bits_as(From value) {
    To result{};
    __builtin_memcpy((void *)&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

// Not instrumented, as the arguments are in no buffer.
template <class... Types, size_t... I>
__attribute__((no_sanitize("thread", "alignment"))) void call(void (*kernel)(Types...), void **arguments, std::index_sequence<I...>) {
    kernel(*static_cast<Types *>(arguments[I])...);
}
template <class... Types> void call(void (*kernel)(Types...), void **arguments) {
    call(kernel, arguments, std::index_sequence_for<Types...>());
}
template <auto KERNEL> void enter(void **arguments) { call(KERNEL, arguments); }

// A source outside the lane's own segment of `width` lanes gives back its own value.
template <class T> BUILT_IN T shuffle(unsigned mask, T value, int source, bool is_inside) {
    struct Words {
        uint64_t at[(sizeof(T) + 7) / 8];
    } words = bits_as<Words>(value);
    for (uint64_t &word : words.at) {
        const Exchange &all = exchange(mask, word, SHUFFLE);
        if (is_inside) word = all.lanes >> source & 1 ? all.values[source] : from_absent_lane(source, mask);
    }
    return __builtin_memcpy((void *)&value, &words, sizeof value), value;
}

// Of the lanes that have not exited, as votes are.
template <class T, class Join> BUILT_IN T reduce(unsigned mask, T value, Join join) {
    const Exchange &all = exchange(mask, bits_as<uint64_t>(value), VOTE);
    T result = bits_as<T>(all.values[__builtin_ctz(all.lanes)]);
    for (unsigned rest = all.lanes & (all.lanes - 1); rest; rest &= rest - 1)
        result = join(result, bits_as<T>(all.values[__builtin_ctz(rest)]));
    return result;
}

template <class T> using Same = typename std::common_type<T>::type;  // is not deduced from

}  // namespace emulator

// local_checks.py gives each call its site and its round.
BUILT_IN void __syncthreads(unsigned site = 0, unsigned round = 0) { emulator::barrier(false, site, round); }
BUILT_IN int __syncthreads_count(int vote, unsigned site = 0, unsigned round = 0) { return emulator::barrier(vote, site, round); }
BUILT_IN int __syncthreads_or(int vote, unsigned site = 0, unsigned round = 0) { return emulator::barrier(vote, site, round) > 0; }
BUILT_IN int __syncthreads_and(int vote, unsigned site = 0, unsigned round = 0) { return emulator::barrier(!vote, site, round) == 0; }
BUILT_IN void __syncwarp(unsigned mask = ~0u) { emulator::exchange(mask, 0, emulator::SYNC); }
BUILT_IN void __barrier_sync(unsigned) { emulator::barrier(false, emulator::ANY_SITE); }
BUILT_IN void __barrier_sync_count(unsigned number, unsigned threads) { emulator::named_barrier(number, threads, true); }
BUILT_IN unsigned __activemask() { return emulator::lanes_here(); }
inline void __threadfence() { emulator::fence(emulator::DEVICE); }
inline void __threadfence_system() { emulator::fence(emulator::DEVICE); }
inline void __threadfence_block() { emulator::fence(emulator::BLOCK); }
// No other kernel runs, so there is none to wait for or to start.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}
inline void __nanosleep(unsigned) {}
BUILT_IN void __trap() { emulator::trap("calls __trap"); }
BUILT_IN long long clock64() { return emulator::unsupported("the GPU's clock"), 0; }

template <class T> BUILT_IN T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return emulator::shuffle(mask, value, emulator::lane() / width * width + (source & (width - 1)), true);
}
template <class T> BUILT_IN T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    return emulator::shuffle(mask, value, emulator::lane() - distance, emulator::lane() % width >= distance);
}
template <class T> BUILT_IN T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    return emulator::shuffle(mask, value, emulator::lane() + distance, emulator::lane() % width + distance < width);
}
template <class T> BUILT_IN T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    unsigned source = emulator::lane() ^ bits;
    return emulator::shuffle(mask, value, source, source / width <= emulator::lane() / width);
}

BUILT_IN unsigned __ballot_sync(unsigned mask, int vote) {
    return emulator::reduce(mask, unsigned(vote != 0) << emulator::lane(), [](unsigned a, unsigned b) { return a | b; });
}
BUILT_IN int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
BUILT_IN int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
BUILT_IN int __uni_sync(unsigned mask, int vote) { return __all_sync(mask, vote) == __any_sync(mask, vote); }

template <class T> BUILT_IN unsigned __match_any_sync(unsigned mask, T value) {
    uint64_t bits = emulator::bits_as<uint64_t>(value);
    const emulator::Exchange &all = emulator::exchange(mask, bits, emulator::VOTE);
    unsigned alike = 0;
    for (int lane = 0; lane < 32; ++lane) alike |= unsigned(all.values[lane] == bits) << lane;
    return alike & all.lanes;
}
template <class T> BUILT_IN unsigned __match_all_sync(unsigned mask, T value, int *are_alike) {
    unsigned alike = __match_any_sync(mask, value);
    return (*are_alike = alike == __ballot_sync(mask, 1)) ? mask : 0;
}

#define REDUCTION(name, joined)                                         \
    template <class T> BUILT_IN T name(unsigned mask, T value) {        \
        return emulator::reduce(mask, value, [](T a, T b) -> T { return joined; }); \
    }
REDUCTION(__reduce_add_sync, a + b)
REDUCTION(__reduce_min_sync, b < a ? b : a)
REDUCTION(__reduce_max_sync, b > a ? b : a)
REDUCTION(__reduce_and_sync, a & b)
REDUCTION(__reduce_or_sync, a | b)
REDUCTION(__reduce_xor_sync, a ^ b)
#undef REDUCTION

#define ATOMIC(name, scope, update, updated, ...)                                            \
    template <class T> BUILT_IN T name(T *address, ##__VA_ARGS__, emulator::Same<T> value) { \
        T old;                                                                               \
        emulator::begin_atomic(address, &old, sizeof old, emulator::update, emulator::scope); \
        T now = updated;                                                                     \
        return emulator::end_atomic(address, &now, sizeof now), old;                         \
    }
#define ATOMICS(name, ...) \
    ATOMIC(name, DEVICE, __VA_ARGS__) ATOMIC(name##_block, BLOCK, __VA_ARGS__) ATOMIC(name##_system, DEVICE, __VA_ARGS__)
ATOMICS(atomicAdd, ACCUMULATING, old + value)
ATOMICS(atomicSub, ACCUMULATING, old - value)
ATOMICS(atomicExch, REPLACING, value)
ATOMICS(atomicMin, RETRYING, value < old ? value : old)
ATOMICS(atomicMax, RETRYING, value > old ? value : old)
ATOMICS(atomicAnd, RETRYING, old & value)
ATOMICS(atomicOr, RETRYING, old | value)
ATOMICS(atomicXor, ACCUMULATING, old ^ value)
ATOMICS(atomicInc, ACCUMULATING, old >= value ? 0 : old + 1)
ATOMICS(atomicDec, ACCUMULATING, old == 0 || old > value ? value : old - 1)
ATOMICS(atomicCAS, RETRYING, old == expected ? value : old, emulator::Same<T> expected)
#undef ATOMIC
#undef ATOMICS
BUILT_IN float2 atomicAdd(float2 *at, float2 value) { return {atomicAdd(&at->x, value.x), atomicAdd(&at->y, value.y)}; }
BUILT_IN float4 atomicAdd(float4 *at, float4 value) {
    return {atomicAdd(&at->x, value.x), atomicAdd(&at->y, value.y), atomicAdd(&at->z, value.z), atomicAdd(&at->w, value.w)};
}

#define LOAD(name) template <class T> BUILT_IN T name(const T *address) { return *address; }
#define STORE(name) template <class T> BUILT_IN void name(T *address, emulator::Same<T> value) { *address = value; }
LOAD(__ldg) LOAD(__ldca) LOAD(__ldcs) LOAD(__ldlu)
template <class T> BUILT_IN T __ldcg(const T *address) {
    T value;
    return emulator::load_past_l1(address, &value, sizeof value, alignof(T)), value;
}
template <class T> BUILT_IN T __ldcv(const T *address) { return __ldcg(address); }
STORE(__stwb) STORE(__stcg) STORE(__stcs) STORE(__stwt)
#undef LOAD
#undef STORE
inline size_t __cvta_generic_to_shared(const void *address) { return (char *)address - emulator::shared_window; }
inline void *__cvta_shared_to_generic(size_t offset) { return emulator::shared_window + offset; }
inline size_t __cvta_generic_to_global(const void *address) { return size_t(address); }
inline void *__cvta_global_to_generic(size_t address) { return (void *)address; }
inline unsigned __isShared(const void *address) { return emulator::is_shared(address); }
inline unsigned __isLocal(const void *address) { return emulator::is_local(address); }
inline unsigned __isGlobal(const void *address) { return !__isShared(address) && !__isLocal(address); }

#include "defined.h"
#include "arithmetic.h"
#include "roundings.h"
#include "packed.h"
#include "locals.h"
#include "matrices.h"
#include "ptx.h"
#include "textures.h"
