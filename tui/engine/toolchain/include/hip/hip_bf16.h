// bfloat16, as clang's own type.
#pragma once
#include "hip_fp16.h"

using __hip_bfloat16 = __bf16;
using __hip_bfloat162 = HIP_vector_type<__bf16, 2>;

GPULENS_BOTH float __bfloat162float(__bf16 x) { return x; }
GPULENS_BOTH __bf16 __float2bfloat16(float x) { return x; }
GPULENS_BOTH float2 __bfloat1622float2(__hip_bfloat162 v) { return {v.x, v.y}; }
GPULENS_BOTH __hip_bfloat162 __float22bfloat162_rn(float2 v) { return {__bf16(v.x), __bf16(v.y)}; }
