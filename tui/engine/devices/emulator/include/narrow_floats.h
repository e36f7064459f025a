// What cuda_fp16.h and cuda_bf16.h have only for the device.
#pragma once

#define NARROW_FUNCTION(One, Two, name, value)                            \
    inline One h##name(One narrow) {                                      \
        float x = narrow;                                                 \
        return One(float(value));                                         \
    }                                                                     \
    inline Two h2##name(Two pair) { return {h##name(pair.x), h##name(pair.y)}; }

// A double holds a multiply-add's exact result, so that it is rounded once.
#define NARROW_FUNCTIONS(One, Two)                                                                    \
    inline One __hfma(One a, One b, One c) { return One(double(float(a)) * float(b) + float(c)); }    \
    inline Two __hfma2(Two a, Two b, Two c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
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
