// What cuda_fp16.h and cuda_bf16.h have only for the device.
#pragma once

#define NARROW_FUNCTION(One, Two, name, value)                            \
    inline One h##name(One narrow) {                                      \
        float x = narrow;                                                 \
        return One(float(value));                                         \
    }                                                                     \
    inline Two h2##name(Two pair) { return {h##name(pair.x), h##name(pair.y)}; }

#define NARROW_FUSED(One, Two, name, value)                               \
    inline One __hfma_##name(One a, One b, One c) {                       \
        float x = __hfma(a, b, c);                                        \
        return One(float(value));                                         \
    }                                                                     \
    inline Two __hfma2_##name(Two a, Two b, Two c) { return {__hfma_##name(a.x, b.x, c.x), __hfma_##name(a.y, b.y, c.y)}; }

#define NARROW_TO_WHOLE(One, to, whole)                                       \
    inline auto to##whole##_rn(One x) { return __float2##whole##_rn(x); }     \
    inline auto to##whole##_ru(One x) { return __float2##whole##_ru(x); }     \
    inline auto to##whole##_rd(One x) { return __float2##whole##_rd(x); }

// A double holds a multiply-add's exact result, so that it is rounded once.
#define NARROW_FUNCTIONS(One, Two, to)                                                                \
    inline One __hfma(One a, One b, One c) { return One(double(float(a)) * float(b) + float(c)); }    \
    inline Two __hfma2(Two a, Two b, Two c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
    NARROW_FUSED(One, Two, relu, x < 0 ? 0 : x)                                                       \
    NARROW_FUSED(One, Two, sat, __saturatef(x))                                                       \
    NARROW_TO_WHOLE(One, to, int) NARROW_TO_WHOLE(One, to, uint)                                      \
    NARROW_TO_WHOLE(One, to, ll) NARROW_TO_WHOLE(One, to, ull)                                        \
    NARROW_FUNCTION(One, Two, exp10, exp10f(x))                                                       \
    NARROW_FUNCTION(One, Two, log10, log10f(x))                                                       \
    NARROW_FUNCTION(One, Two, tanh_approx, tanhf(x))                                                  \
    NARROW_FUNCTION(One, Two, sqrt, sqrtf(x))                                                         \
    NARROW_FUNCTION(One, Two, rsqrt, rsqrtf(x))                                                       \
    NARROW_FUNCTION(One, Two, rcp, 1 / x)                                                             \
    NARROW_FUNCTION(One, Two, exp, expf(x))                                                           \
    NARROW_FUNCTION(One, Two, exp2, exp2f(x))                                                         \
    NARROW_FUNCTION(One, Two, log, logf(x))                                                           \
    NARROW_FUNCTION(One, Two, log2, log2f(x))                                                         \
    NARROW_FUNCTION(One, Two, sin, sinf(x))                                                           \
    NARROW_FUNCTION(One, Two, cos, cosf(x))                                                           \
    NARROW_FUNCTION(One, Two, tanh, tanhf(x))                                                         \
    NARROW_FUNCTION(One, Two, floor, floorf(x))                                                       \
    NARROW_FUNCTION(One, Two, ceil, ceilf(x))                                                         \
    NARROW_FUNCTION(One, Two, trunc, truncf(x))                                                       \
    NARROW_FUNCTION(One, Two, rint, rintf(x))
