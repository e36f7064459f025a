// The last ROCm before its FP8 headers, which these lack. Undefined, it would compare as 0.
#pragma once
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 1
#define HIP_VERSION_PATCH 0
#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)
