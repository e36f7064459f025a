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
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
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
#define sinpi(x) sin(M_PI * (x))
#define cospi(x) cos(M_PI * (x))
#define rsqrtf(x) float(1 / sqrt(double(x)))
#define rsqrt(x) (1 / sqrt(x))
// The C library's own stores would go unseen.
#define sincosf emulated_sincos<float>
#define __sincosf emulated_sincos<float>
#define sincos emulated_sincos<double>
template <class T> BUILT_IN void emulated_sincos(T x, T *sine, T *cosine) { *sine = sin(x), *cosine = cos(x); }
BUILT_IN void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
BUILT_IN void sincospi(double x, double *sine, double *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
#define modff(x, whole) emulated_split<float, float>((modff), x, whole)
#define frexpf(x, exponent) emulated_split<float, int>((frexpf), x, exponent)
template <class T, class Part> BUILT_IN T emulated_split(T (*split)(T, Part *), T x, Part *into) {
    Part part;
    T rest = split(x, &part);
    return *into = part, rest;
}

// By bisection, as erfc falls from 2 to nothing between these bounds.
inline double erfcinv(double x) {
    if (!(x > 0 && x < 2)) return x == 0 ? INFINITY : x == 2 ? -INFINITY : NAN;
    long double low = -7, high = 28;
    for (int step = 0; step < 70; ++step) (erfcl((low + high) / 2) > x ? low : high) = (low + high) / 2;
    return x == 1 ? 0 : low;
}
inline double erfinv(double x) {
    if (fabs(x) > 0.5) return copysign(erfcinv(1 - fabs(x)), x);
    double root = x;  // Newton's steps keep the small digits, which 1 - x would lose
    for (int step = 0; step < 6; ++step) root -= (erf(root) - x) * exp(root * root) / M_2_SQRTPI;
    return root;
}
inline double normcdfinv(double x) { return -M_SQRT2 * erfcinv(2 * x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm4d(double x, double y, double z, double w) { return hypot(hypot(x, y), hypot(z, w)); }
inline double norm3d(double x, double y, double z) { return norm4d(x, y, z, 0); }
inline double rnorm4d(double x, double y, double z, double w) { return 1 / norm4d(x, y, z, w); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
#define IN_FLOAT(name) template <class... Reals> float name##f(Reals... values) { return name(float(values)...); }
IN_FLOAT(erfcinv) IN_FLOAT(erfinv) IN_FLOAT(normcdfinv) IN_FLOAT(rcbrt) IN_FLOAT(rhypot)
IN_FLOAT(norm4d) IN_FLOAT(norm3d) IN_FLOAT(rnorm4d) IN_FLOAT(rnorm3d)
#undef IN_FLOAT
inline float normcdff(float x) { return 0.5 * erfc(-x * M_SQRT1_2); }
inline double normcdf(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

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
inline unsigned long long __brevll(unsigned long long bits) { return uint64_t(__brev(bits)) << 32 | __brev(bits >> 32); }
inline long long __mul64hi(int64_t a, int64_t b) { return (__int128)a * b >> 64; }
inline int __rhadd(int a, int b) { return (int64_t(a) + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t(a) + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t(a) + b + 1) >> 1; }
inline int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * unsigned(int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }
inline unsigned __sad(int a, int b, unsigned c) { return llabs(int64_t(a) - b) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return llabs(int64_t(a) - b) + c; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return (uint64_t(high) << 32 | low) << (by & 31) >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return (uint64_t(high) << 32 | low) >> (by & 31); }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) { return by < 32 ? __funnelshift_l(low, high, by) : low; }
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) { return by < 32 ? __funnelshift_r(low, high, by) : high; }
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
