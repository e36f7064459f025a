// The intrinsics that name their rounding: to nearest, towards zero, up and down.
#pragma once
#include <fenv.h>

namespace emulator {

// Volatile, or g++ would work the result out before the mode is set.
template <class Result, class Operand, class Operation>
__attribute__((no_sanitize("thread"))) Result rounded(int mode, Operation operation, volatile Operand a, volatile Operand b = 0, volatile Operand c = 0) {
    fesetround(mode);
    volatile Result result = operation(a, b, c);
    return fesetround(FE_TONEAREST), result;
}

}  // namespace emulator

#define DIRECTED(name, mode, To, From, value) \
    template <class... Values> To name(Values... values) { return emulator::rounded<To, From>(mode, [](From a, From b, From c) -> To { return value; }, values...); }
#define ROUNDED(name, To, From, value)                                                  \
    inline To name##_rn(From a, From b = 0, From c = 0) { return value; }               \
    DIRECTED(name##_rz, FE_TOWARDZERO, To, From, value)                                 \
    DIRECTED(name##_ru, FE_UPWARD, To, From, value) DIRECTED(name##_rd, FE_DOWNWARD, To, From, value)
#define OPERATIONS(T, prefix, fused)                                                                           \
    ROUNDED(prefix##add, T, T, a + b) ROUNDED(prefix##sub, T, T, a - b) ROUNDED(prefix##mul, T, T, a * b)      \
    ROUNDED(prefix##div, T, T, a / b) ROUNDED(prefix##rcp, T, T, 1 / a) ROUNDED(prefix##sqrt, T, T, sqrt(a))   \
    ROUNDED(fused, T, T, fma(a, b, c))
OPERATIONS(float, __f, __fmaf)
OPERATIONS(double, __d, __fma)
ROUNDED(__double2float, float, double, a)
ROUNDED(__int2float, float, int, a) ROUNDED(__uint2float, float, unsigned, a)
ROUNDED(__ll2float, float, long long, a) ROUNDED(__ull2float, float, unsigned long long, a)
ROUNDED(__ll2double, double, long long, a) ROUNDED(__ull2double, double, unsigned long long, a)
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }
#undef DIRECTED
#undef ROUNDED
#undef OPERATIONS

#define TO_WHOLE(name, To, From)                                               \
    inline To name##_rn(From x) { return emulator::fitted<To>(nearbyint(x)); } \
    inline To name##_rz(From x) { return emulator::fitted<To>(trunc(x)); }     \
    inline To name##_ru(From x) { return emulator::fitted<To>(ceil(x)); }      \
    inline To name##_rd(From x) { return emulator::fitted<To>(floor(x)); }
#define TO_WHOLES(From)                                                                  \
    TO_WHOLE(__##From##2int, int, From) TO_WHOLE(__##From##2uint, unsigned, From)        \
    TO_WHOLE(__##From##2ll, long long, From) TO_WHOLE(__##From##2ull, unsigned long long, From)
TO_WHOLES(float)
TO_WHOLES(double)
#undef TO_WHOLE
#undef TO_WHOLES
