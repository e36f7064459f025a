// NVIDIA's header as the host sees it, since for the device it is inline PTX.
#pragma once
#pragma push_macro("__CUDA_ARCH__")
#pragma push_macro("__CUDACC__")
#undef __CUDA_ARCH__
#undef __CUDACC__
#include_next <cuda_fp16.h>
#pragma pop_macro("__CUDACC__")
#pragma pop_macro("__CUDA_ARCH__")

#include "narrow_floats.h"
NARROW_FUNCTIONS(__half, __half2, __half2)
