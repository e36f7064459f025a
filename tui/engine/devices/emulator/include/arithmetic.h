// CUDA's own maths. The fast forms are as exact here as the plain ones.
#pragma once
#include <math.h>
#include <stdlib.h>

// By type and not by template, so that std::min and a kernel's own overloads can stand beside them.
#define EXTREMES(A, B)                                                                          \
    inline decltype(+A() + B()) min(A a, B b) { return a != a || b < a ? b : a; }               \
    inline decltype(+A() + B()) max(A a, B b) { return a != a || b > a ? b : a; }
#define BOTH_SIGNS(A, B) EXTREMES(A, A) EXTREMES(A, B) EXTREMES(B, A) EXTREMES(B, B)
BOTH_SIGNS(int32_t, uint32_t)
BOTH_SIGNS(int64_t, uint64_t)
BOTH_SIGNS(emulator::Same<long long>, emulator::Same<unsigned long long>)
BOTH_SIGNS(float, double)
#undef EXTREMES
#undef BOTH_SIGNS
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

// Macros, as the C library has declared these names for functions that it does not export.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __powf powf
#define sinpif(x) float(sin(M_PI * (x)))
#define cospif(x) float(cos(M_PI * (x)))
#define rsqrtf(x) float(1 / sqrt(double(x)))
#define rsqrt(x) (1 / sqrt(x))
// The C library's own stores would go unseen.
#define sincosf emulated_sincos<float>
#define __sincosf emulated_sincos<float>
#define sincos emulated_sincos<double>
template <class T> BUILT_IN void emulated_sincos(T x, T *sine, T *cosine) { *sine = sin(x), *cosine = cos(x); }
inline void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline float normcdff(float x) { return 0.5 * erfc(-x * M_SQRT1_2); }
inline double normcdf(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }
inline float norm3df(float x, float y, float z) { return sqrt(double(x) * x + double(y) * y + double(z) * z); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

#define ROUNDED(T, prefix, fused)                                 \
    inline T prefix##add_rn(T a, T b) { return a + b; }           \
    inline T prefix##sub_rn(T a, T b) { return a - b; }           \
    inline T prefix##mul_rn(T a, T b) { return a * b; }           \
    inline T prefix##div_rn(T a, T b) { return a / b; }           \
    inline T prefix##rcp_rn(T a) { return 1 / a; }                \
    inline T prefix##sqrt_rn(T a) { return sqrt(a); }             \
    inline T fused(T a, T b, T c) { return fma(a, b, c); }
ROUNDED(float, __f, __fmaf_rn)
ROUNDED(double, __d, __fma_rn)
#undef ROUNDED

#define TO_WHOLE(name, To, From)                                               \
    inline To name##_rn(From x) { return emulator::fitted<To>(nearbyint(x)); } \
    inline To name##_rz(From x) { return emulator::fitted<To>(trunc(x)); }     \
    inline To name##_ru(From x) { return emulator::fitted<To>(ceil(x)); }      \
    inline To name##_rd(From x) { return emulator::fitted<To>(floor(x)); }
TO_WHOLE(__float2int, int, float)
TO_WHOLE(__float2uint, unsigned, float)
TO_WHOLE(__float2ll, long long, float)
TO_WHOLE(__double2int, int, double)
TO_WHOLE(__double2uint, unsigned, double)
TO_WHOLE(__double2ll, long long, double)
#undef TO_WHOLE
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline float __double2float_rn(double x) { return x; }

#define SAME_BITS(name, To, From) inline To name(From value) { return emulator::bits_as<To>(value); }
SAME_BITS(__uint_as_float, float, unsigned)
SAME_BITS(__int_as_float, float, int)
SAME_BITS(__float_as_uint, unsigned, float)
SAME_BITS(__float_as_int, int, float)
SAME_BITS(__double_as_longlong, long long, double)
SAME_BITS(__longlong_as_double, double, long long)
#undef SAME_BITS
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline unsigned __brev(unsigned bits) {
    unsigned reversed = 0;
    for (int i = 0; i < 32; ++i) reversed |= (bits >> i & 1) << (31 - i);
    return reversed;
}
inline int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * unsigned(int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }
inline unsigned __sad(int a, int b, unsigned c) { return llabs(int64_t(a) - b) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return llabs(int64_t(a) - b) + c; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return (uint64_t(high) << 32 | low) << (by & 31) >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return (uint64_t(high) << 32 | low) >> (by & 31); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= unsigned((uint64_t(high) << 32 | low) >> 8 * (choices >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
inline int __dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
    return sum;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += uint8_t(a >> shift) * uint8_t(b >> shift);
    return sum;
}

// Each byte, or each half, of a word on its own.
#define PACKED(name, Part, result)                                                                 \
    inline unsigned name(unsigned left, unsigned right) {                                          \
        constexpr int BITS = 8 * sizeof(Part), LOW = std::numeric_limits<Part>::min(), HIGH = std::numeric_limits<Part>::max(); \
        unsigned packed = 0;                                                                       \
        for (int shift = 0; shift < 32; shift += BITS) {                                           \
            int a = Part(left >> shift), b = Part(right >> shift);                                 \
            packed |= (unsigned(result) & ((1u << BITS) - 1)) << shift;                            \
        }                                                                                          \
        return packed;                                                                             \
    }
#define PACKED_SIZES(name, sign, result) PACKED(name##4, sign##int8_t, result) PACKED(name##2, sign##int16_t, result)
#define PACKED_SIGNS(name, result) PACKED_SIZES(name##s, , result) PACKED_SIZES(name##u, u, result)
PACKED_SIZES(__vadd, , a + b) PACKED_SIZES(__vsub, , a - b)
PACKED_SIZES(__vaddss, , min(max(a + b, LOW), HIGH)) PACKED_SIZES(__vaddus, u, min(a + b, HIGH))
PACKED_SIZES(__vsubss, , min(max(a - b, LOW), HIGH)) PACKED_SIZES(__vsubus, u, max(a - b, LOW))
PACKED_SIZES(__vcmpeq, , -(a == b)) PACKED_SIZES(__vcmpne, , -(a != b))
PACKED_SIGNS(__vcmplt, -(a < b)) PACKED_SIGNS(__vcmple, -(a <= b)) PACKED_SIGNS(__vcmpgt, -(a > b)) PACKED_SIGNS(__vcmpge, -(a >= b))
PACKED_SIGNS(__vmin, min(a, b)) PACKED_SIGNS(__vmax, max(a, b)) PACKED_SIGNS(__vabsdiff, abs(a - b))
#undef PACKED
#undef PACKED_SIZES
#undef PACKED_SIGNS
