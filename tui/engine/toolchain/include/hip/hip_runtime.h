// The core of HIP in terms of clang's builtins, for a clang that has no ROCm beside it.
#pragma once
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "hip_version.h"

#define __HIP_PLATFORM_AMD__ 1
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define GPULENS_BOUNDS(threads, waves, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) GPULENS_BOUNDS(__VA_ARGS__, 1)
// With no debug information of their own, these take the line that calls them.
#define GPULENS_INLINE __device__ inline __attribute__((always_inline, nodebug))
#define GPULENS_BOTH __host__ GPULENS_INLINE

#include "hip_vector_types.h"

struct dim3 {
  unsigned x, y, z;
  GPULENS_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#define GPULENS_INDEX(name, X, Y, Z)                                   \
  struct gpulens_##name {                                              \
    __declspec(property(get = get_x)) unsigned x;                      \
    __declspec(property(get = get_y)) unsigned y;                      \
    __declspec(property(get = get_z)) unsigned z;                      \
    static GPULENS_INLINE unsigned get_x() { return X; }               \
    static GPULENS_INLINE unsigned get_y() { return Y; }               \
    static GPULENS_INLINE unsigned get_z() { return Z; }               \
    GPULENS_INLINE operator dim3() const { return dim3(X, Y, Z); }     \
  };                                                                   \
  extern const __device__ __attribute__((weak)) gpulens_##name name;
#define GPULENS_BUILTIN(name, builtin) \
  GPULENS_INDEX(name, builtin##_x(), builtin##_y(), builtin##_z())
#define GPULENS_HIDDEN(word) \
  ((const __attribute__((address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr())[word]
GPULENS_BUILTIN(threadIdx, __builtin_amdgcn_workitem_id)
GPULENS_BUILTIN(blockIdx, __builtin_amdgcn_workgroup_id)
GPULENS_BUILTIN(blockDim, __builtin_amdgcn_workgroup_size)
GPULENS_INDEX(gridDim, GPULENS_HIDDEN(0), GPULENS_HIDDEN(1), GPULENS_HIDDEN(2))
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

#if defined(__GFX9__) || defined(GPULENS_WAVE64)
static constexpr int warpSize = 64;
#else
static constexpr int warpSize = 32;
#endif

GPULENS_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
GPULENS_INLINE void __syncwarp(uint64_t = -1) { __builtin_amdgcn_wave_barrier(); }
GPULENS_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
GPULENS_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
GPULENS_INLINE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
GPULENS_INLINE void __trap() { __builtin_trap(); }
GPULENS_INLINE void abort() { __builtin_trap(); }
GPULENS_INLINE long long clock64() { return __builtin_readcyclecounter(); }
template <class T> GPULENS_INLINE T __ldg(const T* place) { return *place; }
GPULENS_INLINE void* memcpy(void* to, const void* from, size_t n) {
  return __builtin_memcpy(to, from, n);
}
GPULENS_INLINE void* memset(void* to, int byte, size_t n) { return __builtin_memset(to, byte, n); }
extern "C" __device__ int printf(const char*, ...);
extern "C" __device__ void* malloc(size_t);
extern "C" __device__ void free(void*);
extern "C" GPULENS_INLINE void __assert_fail(const char*, const char*, unsigned, const char*) {
  __builtin_trap();
}

// The wave
GPULENS_INLINE unsigned __lane_id() {
  return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0));
}
GPULENS_INLINE unsigned long long __ballot(int test) { return __builtin_amdgcn_uicmp(test, 0, 33); }
GPULENS_INLINE unsigned long long __activemask() { return __ballot(1); }
GPULENS_INLINE int __any(int test) { return __ballot(test) != 0; }
GPULENS_INLINE int __all(int test) { return __ballot(!test) == 0; }
template <class T> GPULENS_INLINE T gpulens_from_lane(T value, int lane) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(lane << 2, word);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}
#define GPULENS_SHUFFLE(name, source)                                                    \
  template <class T> GPULENS_INLINE T name(T value, int n, int width = warpSize) {       \
    int self = __lane_id(), first = self & -width;                                       \
    return gpulens_from_lane(value, source);                                             \
  }                                                                                      \
  template <class T>                                                                     \
  GPULENS_INLINE T name##_sync(uint64_t, T value, int n, int width = warpSize) {         \
    return name(value, n, width);                                                        \
  }
GPULENS_SHUFFLE(__shfl, first + (n & (width - 1)))
GPULENS_SHUFFLE(__shfl_up, self - n < first ? self : self - n)
GPULENS_SHUFFLE(__shfl_down, self + n >= first + width ? self : self + n)
GPULENS_SHUFFLE(__shfl_xor, (self ^ n) >= first + width ? self : self ^ n)
GPULENS_INLINE unsigned long long __ballot_sync(uint64_t lanes, int t) { return __ballot(t) & lanes; }
GPULENS_INLINE int __any_sync(uint64_t lanes, int test) { return __ballot_sync(lanes, test) != 0; }
GPULENS_INLINE int __all_sync(uint64_t lanes, int test) { return !__ballot_sync(lanes, !test); }

// The workgroup's votes
GPULENS_INLINE int __syncthreads_count(int test) {
  __shared__ int count;
  count = 0;
  __syncthreads();
  if (test) __hip_atomic_fetch_add(&count, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
  __syncthreads();
  int found = count;
  __syncthreads();
  return found;
}
GPULENS_INLINE int __syncthreads_or(int test) { return __syncthreads_count(test) != 0; }
GPULENS_INLINE int __syncthreads_and(int test) { return __syncthreads_count(!test) == 0; }

// Atomics
template <class T> struct gpulens_same { using type = T; };
#define GPULENS_ORDER __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
#define GPULENS_ATOMIC(name, builtin)                                                  \
  template <class T> GPULENS_INLINE T name(T* place, typename gpulens_same<T>::type value) { \
    return __hip_atomic_##builtin(place, value, GPULENS_ORDER);                        \
  }
GPULENS_ATOMIC(atomicAdd, fetch_add)
GPULENS_ATOMIC(atomicSub, fetch_sub)
GPULENS_ATOMIC(atomicMin, fetch_min)
GPULENS_ATOMIC(atomicMax, fetch_max)
GPULENS_ATOMIC(atomicAnd, fetch_and)
GPULENS_ATOMIC(atomicOr, fetch_or)
GPULENS_ATOMIC(atomicXor, fetch_xor)
GPULENS_ATOMIC(atomicExch, exchange)
template <class T>
GPULENS_INLINE T atomicCAS(T* place, typename gpulens_same<T>::type old,
                           typename gpulens_same<T>::type value) {
  __hip_atomic_compare_exchange_strong(place, &old, value, __ATOMIC_RELAXED, GPULENS_ORDER);
  return old;
}
GPULENS_INLINE unsigned atomicInc(unsigned* place, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(place, limit, __ATOMIC_RELAXED, "agent");
}
GPULENS_INLINE unsigned atomicDec(unsigned* place, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(place, limit, __ATOMIC_RELAXED, "agent");
}
template <class T> GPULENS_INLINE T unsafeAtomicAdd(T* place, typename gpulens_same<T>::type value) {
#if __has_extension(clang_atomic_attributes)
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {
    return __hip_atomic_fetch_add(place, value, GPULENS_ORDER);
  }
#elif defined(__gfx90a__) || defined(__gfx942__)
  if constexpr (sizeof(T) == 8) return __builtin_amdgcn_global_atomic_fadd_f64(place, value);
  else return __builtin_amdgcn_global_atomic_fadd_f32(place, value);
#else
  return atomicAdd(place, value);
#endif
}

#include "hip_math.h"
#include "hip_runtime_api.h"
