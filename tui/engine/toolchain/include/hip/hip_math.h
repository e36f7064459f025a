// The maths that LLVM can compile by itself. The rest stay calls to ROCm's library, which is absent.
#pragma once

#define GPULENS_MATH(name, single, double_, parameters, arguments)                      \
  GPULENS_INLINE float name##f parameters(float) { return single arguments; }           \
  GPULENS_INLINE float name parameters(float) { return single arguments; }              \
  GPULENS_INLINE double name parameters(double) { return double_ arguments; }
#define GPULENS_ONE(T) (T x)
#define GPULENS_TWO(T) (T x, T y)
#define GPULENS_THREE(T) (T x, T y, T z)
#define GPULENS_NATIVE(name, parameters, arguments) \
  GPULENS_MATH(name, __builtin_##name##f, __builtin_##name, parameters, arguments)
#define GPULENS_DECLARE(name, parameters)                                               \
  extern "C" __device__ __attribute__((const)) float __ocml_##name##_f32 parameters(float); \
  extern "C" __device__ __attribute__((const)) double __ocml_##name##_f64 parameters(double);
#define GPULENS_CALLED(name, parameters, arguments) \
  GPULENS_DECLARE(name, parameters)                 \
  GPULENS_MATH(name, __ocml_##name##_f32, __ocml_##name##_f64, parameters, arguments)
#define GPULENS_NATIVE_SINGLE(name)   \
  GPULENS_DECLARE(name, GPULENS_ONE)  \
  GPULENS_MATH(name, __builtin_##name##f, __ocml_##name##_f64, GPULENS_ONE, (x))
#define GPULENS_NATIVE_1(name) GPULENS_NATIVE(name, GPULENS_ONE, (x))
#define GPULENS_CALLED_1(name) GPULENS_CALLED(name, GPULENS_ONE, (x))
// Arguments of unlike types are taken as doubles, as in C++.
#define GPULENS_MIXED(name) \
  template <class A, class B> GPULENS_INLINE auto name(A x, B y) -> decltype(name(1.0 * x, 1.0)) { \
    return name(double(x), double(y));                                                             \
  }
#define GPULENS_NATIVE_2(name) GPULENS_NATIVE(name, GPULENS_TWO, (x, y)) GPULENS_MIXED(name)
#define GPULENS_CALLED_2(name) GPULENS_CALLED(name, GPULENS_TWO, (x, y)) GPULENS_MIXED(name)

GPULENS_NATIVE_1(sqrt) GPULENS_NATIVE_1(fabs) GPULENS_NATIVE_1(floor) GPULENS_NATIVE_1(ceil)
GPULENS_NATIVE_1(trunc) GPULENS_NATIVE_1(rint) GPULENS_NATIVE_1(round) GPULENS_NATIVE_1(nearbyint)
GPULENS_NATIVE_2(fmin) GPULENS_NATIVE_2(fmax) GPULENS_NATIVE_2(copysign)
GPULENS_NATIVE(fma, GPULENS_THREE, (x, y, z))
GPULENS_NATIVE_SINGLE(exp) GPULENS_NATIVE_SINGLE(exp2) GPULENS_NATIVE_SINGLE(log)
GPULENS_NATIVE_SINGLE(log2) GPULENS_NATIVE_SINGLE(log10)
GPULENS_CALLED_1(sin) GPULENS_CALLED_1(cos) GPULENS_CALLED_1(tan) GPULENS_CALLED_1(asin)
GPULENS_CALLED_1(acos) GPULENS_CALLED_1(atan) GPULENS_CALLED_1(sinh) GPULENS_CALLED_1(cosh)
GPULENS_CALLED_1(tanh) GPULENS_CALLED_1(erf) GPULENS_CALLED_1(erfc) GPULENS_CALLED_1(expm1)
GPULENS_CALLED_1(log1p) GPULENS_CALLED_1(cbrt) GPULENS_CALLED_1(exp10) GPULENS_CALLED_1(sinpi)
GPULENS_CALLED_1(cospi) GPULENS_CALLED_1(lgamma) GPULENS_CALLED_1(tgamma)
GPULENS_CALLED_1(erfinv) GPULENS_CALLED_1(asinh) GPULENS_CALLED_1(acosh) GPULENS_CALLED_1(atanh)
GPULENS_CALLED_2(pow) GPULENS_CALLED_2(atan2) GPULENS_CALLED_2(fmod) GPULENS_CALLED_2(hypot)
GPULENS_MATH(rsqrt, __builtin_amdgcn_rsqf, 1 / __builtin_sqrt, GPULENS_ONE, (x))
GPULENS_INLINE void sincosf(float x, float* s, float* c) { *s = sinf(x), *c = cosf(x); }
GPULENS_INLINE void sincos(double x, double* s, double* c) { *s = sin(x), *c = cos(x); }
GPULENS_INLINE float ldexpf(float x, int n) { return __builtin_ldexpf(x, n); }
GPULENS_INLINE bool isnan(float x) { return __builtin_isnan(x); }
GPULENS_INLINE bool isnan(double x) { return __builtin_isnan(x); }
GPULENS_INLINE bool isinf(float x) { return __builtin_isinf(x); }
GPULENS_INLINE bool isinf(double x) { return __builtin_isinf(x); }
GPULENS_INLINE bool isfinite(float x) { return __builtin_isfinite(x); }
GPULENS_INLINE bool isfinite(double x) { return __builtin_isfinite(x); }

GPULENS_INLINE float __expf(float x) { return __builtin_amdgcn_exp2f(x * 1.44269504f); }
GPULENS_INLINE float __log2f(float x) { return __builtin_amdgcn_logf(x); }
GPULENS_INLINE float __logf(float x) { return __log2f(x) * 0.69314718f; }
GPULENS_INLINE float __powf(float x, float y) { return __builtin_amdgcn_exp2f(y * __log2f(x)); }
GPULENS_INLINE float __sinf(float x) { return __builtin_amdgcn_sinf(x * 0.15915494f); }
GPULENS_INLINE float __cosf(float x) { return __builtin_amdgcn_cosf(x * 0.15915494f); }
GPULENS_INLINE float __fdividef(float x, float y) { return x / y; }
GPULENS_INLINE float __frcp_rn(float x) { return 1 / x; }
GPULENS_INLINE float __fsqrt_rn(float x) { return __builtin_amdgcn_sqrtf(x); }
GPULENS_INLINE float __frsqrt_rn(float x) { return __builtin_amdgcn_rsqf(x); }
GPULENS_INLINE float __fadd_rn(float x, float y) { return x + y; }
GPULENS_INLINE float __fsub_rn(float x, float y) { return x - y; }
GPULENS_INLINE float __fdiv_rn(float x, float y) { return x / y; }
GPULENS_INLINE double __dadd_rn(double x, double y) { return x + y; }
GPULENS_INLINE double __dmul_rn(double x, double y) { return x * y; }
GPULENS_INLINE double __fma_rn(double x, double y, double z) { return __builtin_fma(x, y, z); }
GPULENS_INLINE float __fmul_rn(float x, float y) { return x * y; }
GPULENS_INLINE float __fmaf_rn(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
GPULENS_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
GPULENS_INLINE int __float2int_rn(float x) { return rintf(x); }
GPULENS_INLINE int __float2int_rd(float x) { return floorf(x); }
GPULENS_INLINE int __float2int_rz(float x) { return x; }
GPULENS_INLINE float __int2float_rn(int x) { return x; }

#define GPULENS_CAST(name, From, To) \
  GPULENS_INLINE To name(From x) { return __builtin_bit_cast(To, x); }
GPULENS_CAST(__float_as_int, float, int) GPULENS_CAST(__int_as_float, int, float)
GPULENS_CAST(__float_as_uint, float, unsigned) GPULENS_CAST(__uint_as_float, unsigned, float)
GPULENS_CAST(__double_as_longlong, double, long long)
GPULENS_CAST(__longlong_as_double, long long, double)

#define GPULENS_EXTREMES(A, B)                                                          \
  GPULENS_BOTH auto min(A a, B b) { return a < b ? a : b; }                             \
  GPULENS_BOTH auto max(A a, B b) { return a > b ? a : b; }
#define GPULENS_SIGNS(T) \
  GPULENS_EXTREMES(T, T) GPULENS_EXTREMES(unsigned T, unsigned T) \
  GPULENS_EXTREMES(T, unsigned T) GPULENS_EXTREMES(unsigned T, T)
GPULENS_SIGNS(int) GPULENS_SIGNS(long) GPULENS_SIGNS(long long)
GPULENS_EXTREMES(float, double) GPULENS_EXTREMES(double, float)
GPULENS_INLINE float min(float a, float b) { return fminf(a, b); }
GPULENS_INLINE float max(float a, float b) { return fmaxf(a, b); }
GPULENS_INLINE double min(double a, double b) { return fmin(a, b); }
GPULENS_INLINE double max(double a, double b) { return fmax(a, b); }
GPULENS_INLINE int abs(int x) { return x < 0 ? -x : x; }
GPULENS_INLINE long abs(long x) { return x < 0 ? -x : x; }
GPULENS_INLINE float abs(float x) { return fabsf(x); }
GPULENS_INLINE double abs(double x) { return fabs(x); }
GPULENS_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
GPULENS_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
GPULENS_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
GPULENS_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
GPULENS_INLINE int __ffs(int x) { return __builtin_ffs(x); }
GPULENS_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
GPULENS_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
GPULENS_INLINE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
GPULENS_INLINE unsigned __bitextract_u32(unsigned x, unsigned first, unsigned width) {
  return __builtin_amdgcn_ubfe(x, first, width);
}
GPULENS_INLINE int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
GPULENS_INLINE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
GPULENS_INLINE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
GPULENS_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

// As ROCm's headers do, this brings in the standard ones, and puts the device's functions in std.
#if __has_include(<cmath>)
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#endif
namespace std {
using ::abs, ::fabs, ::sqrt, ::floor, ::ceil, ::round, ::fmin, ::fmax, ::fma, ::exp, ::log, ::log2;
using ::sin, ::cos, ::tan, ::tanh, ::erf, ::pow, ::atan2, ::fmod, ::isnan, ::isinf, ::isfinite;
}
