// Enough of hipBLAS for the host code in a kernel's file to parse. None of it is compiled.
#pragma once
#include <hip/hip_fp16.h>

using hipblasHandle_t = void*;
enum hipblasStatus_t {
  HIPBLAS_STATUS_SUCCESS, HIPBLAS_STATUS_NOT_INITIALIZED, HIPBLAS_STATUS_ALLOC_FAILED,
  HIPBLAS_STATUS_INVALID_VALUE, HIPBLAS_STATUS_MAPPING_ERROR, HIPBLAS_STATUS_EXECUTION_FAILED,
  HIPBLAS_STATUS_INTERNAL_ERROR, HIPBLAS_STATUS_NOT_SUPPORTED, HIPBLAS_STATUS_ARCH_MISMATCH
};

#define GPULENS_BLAS(name) template <class... A> hipblasStatus_t hipblas##name(A&&...) { return {}; }
#define GPULENS_BLAS_TYPES(name) \
  GPULENS_BLAS(H##name) GPULENS_BLAS(S##name) GPULENS_BLAS(D##name)
GPULENS_BLAS(Create) GPULENS_BLAS(Destroy) GPULENS_BLAS(SetStream) GPULENS_BLAS(SetPointerMode)
GPULENS_BLAS(GemmEx) GPULENS_BLAS(GemmBatchedEx) GPULENS_BLAS(GemmStridedBatchedEx)
GPULENS_BLAS_TYPES(gemm) GPULENS_BLAS_TYPES(gemmBatched) GPULENS_BLAS_TYPES(gemmStridedBatched)
GPULENS_BLAS_TYPES(gemv) GPULENS_BLAS_TYPES(axpy) GPULENS_BLAS_TYPES(dot) GPULENS_BLAS_TYPES(scal)
