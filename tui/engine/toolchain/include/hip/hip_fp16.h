// 16-bit floats, as clang's own type.
#pragma once
#include "hip_runtime.h"

using __half = _Float16;
using __half2 = HIP_vector_type<__half, 2>;
using half = __half;
using half2 = __half2;

GPULENS_BOTH float __half2float(half x) { return x; }
GPULENS_BOTH half __float2half(float x) { return x; }
GPULENS_BOTH half __float2half_rn(float x) { return x; }
GPULENS_BOTH half2 make_half2(half x, half y) { return {x, y}; }
GPULENS_BOTH half2 __halves2half2(half x, half y) { return {x, y}; }
GPULENS_BOTH half2 __half2half2(half x) { return {x, x}; }
GPULENS_BOTH half2 __float2half2_rn(float x) { return {half(x), half(x)}; }
GPULENS_BOTH half2 __floats2half2_rn(float x, float y) { return {half(x), half(y)}; }
GPULENS_BOTH half2 __float22half2_rn(float2 v) { return {half(v.x), half(v.y)}; }
GPULENS_BOTH float2 __half22float2(half2 v) { return {v.x, v.y}; }
GPULENS_BOTH half __low2half(half2 v) { return v.x; }
GPULENS_BOTH half __high2half(half2 v) { return v.y; }
GPULENS_BOTH float __low2float(half2 v) { return v.x; }
GPULENS_BOTH float __high2float(half2 v) { return v.y; }
GPULENS_CAST(__half_as_ushort, half, unsigned short)
GPULENS_CAST(__ushort_as_half, unsigned short, half)

#define GPULENS_HALF(name, op)                                                      \
  template <class T> GPULENS_INLINE T __h##name(T a, T b) { return a op b; }        \
  template <class T> GPULENS_INLINE T __h##name##2(T a, T b) { return a op b; }
GPULENS_HALF(add, +) GPULENS_HALF(sub, -) GPULENS_HALF(mul, *) GPULENS_HALF(div, /)
template <class T> GPULENS_INLINE T __hfma(T a, T b, T c) { return a * b + c; }
template <class T> GPULENS_INLINE T __hfma2(T a, T b, T c) { return a * b + c; }
template <class T> GPULENS_INLINE T __hmax(T a, T b) { return a > b ? a : b; }
template <class T> GPULENS_INLINE T __hmin(T a, T b) { return a < b ? a : b; }
