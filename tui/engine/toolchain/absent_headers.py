"""Headers of host libraries, which a kernel can be compiled without."""

import re
from pathlib import Path

FOLDER = "absent"  # in the scratch folder
_HOST_ONLY = re.compile(
    r"(?:cublas(?:_v2|_api|Lt|Xt)?|cudnn\w*|cufft(?:w|Xt|Mp)?|cusparse(?:_v2|Lt)?|curand"
    r"|cusolver(?:Dn|Sp|Rf|Mg|_common)|cutensor|cudss|cufile|cupti\w*|nccl|nvml|nvrtc|nvjpeg|npp\w*"
    r"|nvToolsExt\w*|cuda_?[pP]rofiler(?:_api)?|cuda_gl_interop|NvInfer\w*"
    r"|mpi(?:-ext)?|omp|hdf5\w*|H5\w+|netcdf|fftw3|c?blas|lapacke?|mkl\w*|metis|numa|hwloc|papi"
    r"|zlib|png|jpeglib|Python)\.h"
    r"|(?:nvtx3|GL|GLFW|SDL2?|opencv2?|pybind11|nanobind|numpy|gtest|gmock|catch2|benchmark"
    r"|glog|gflags|spdlog|yaml-cpp|nlohmann|infiniband)/.+"
)
_NARROW_FLOATS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
_LIBRARY_TYPES = "#include <cuComplex.h>\n#include <library_types.h>\n"
# What source can rely on the real header to bring, and use in a kernel.
_BROUGHT = {
    "cublas|cusparse|cusolver": _NARROW_FLOATS + _LIBRARY_TYPES,
    "cufft": _LIBRARY_TYPES
    + "typedef float cufftReal;\ntypedef double cufftDoubleReal;\n"
    + "typedef cuComplex cufftComplex;\ntypedef cuDoubleComplex cufftDoubleComplex;\n",
    "nccl": _NARROW_FLOATS + "#define NCCL_VERSION(x, y, z) ((x) * 10000 + (y) * 100 + (z))\n",
}
_STANDARD = "#include <stddef.h>\n#include <stdint.h>\n"


def is_host_only(header: str) -> bool:
    return bool(_HOST_ONLY.fullmatch(header))


def stand_in_for(header: str, scratch: Path) -> bool:
    """Write a header that declares none of the library. False if its name leads elsewhere."""
    if Path(header).is_absolute() or ".." in Path(header).parts:
        return False
    brought = (text for names, text in _BROUGHT.items() if re.match(names, header))
    place = scratch / FOLDER / header
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text("".join(["#pragma once\n", _STANDARD, *brought]))
    except OSError:
        return False
    return True
