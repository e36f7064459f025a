"""A texture or a surface on a GPU."""

from typing import Any

import numpy as np

from tui.engine.devices.driver import call, constant, structure
from tui.engine.devices.launch import Argument, Array

_FORMATS = {"u": "UNSIGNED_INT{}", "i": "SIGNED_INT{}"}
_FOR_SURFACES, _AS_INTEGER, _NORMALIZED = 0x02, 0x01, 0x02  # flags of an array, then of a texture


class Image:
    def __init__(self, argument: Argument) -> None:
        values, self._is_surface = argument.values, argument.binding == "surface"
        self._height, width, channels = argument.image_shape
        self._row_bytes = width * channels * values.itemsize
        name = _FORMATS.get(values.dtype.kind, "HALF" if values.itemsize == 2 else "FLOAT")
        shape = structure("CUDA_ARRAY3D_DESCRIPTOR")
        shape.Width, shape.Height = width, 0 if values.ndim == 1 else self._height
        shape.Format = constant(
            "CUarray_format", f"CU_AD_FORMAT_{name.format(8 * values.itemsize)}"
        )
        shape.NumChannels, shape.Flags = channels, _FOR_SURFACES if self._is_surface else 0
        self._array = call("cuArray3DCreate", shape)
        self._copy(values, "src", "dst")
        source = structure("CUDA_RESOURCE_DESC")
        source.resType = constant("CUresourcetype", "CU_RESOURCE_TYPE_ARRAY")
        source.res.array.hArray = self._array
        self._object = (
            call("cuSurfObjectCreate", source)
            if self._is_surface
            else call("cuTexObjectCreate", source, _sampler(argument), None)
        )
        self.handle = np.uint64(int(self._object))

    def _copy(self, values: Array, host: str, device: str) -> None:
        copy = structure("CUDA_MEMCPY2D")
        for name, value in (
            (f"{host}MemoryType", constant("CUmemorytype", "CU_MEMORYTYPE_HOST")),
            (f"{host}Host", values.ctypes.data),
            (f"{host}Pitch", self._row_bytes),
            (f"{device}MemoryType", constant("CUmemorytype", "CU_MEMORYTYPE_ARRAY")),
            (f"{device}Array", self._array),
        ):
            setattr(copy, name, value)
        copy.WidthInBytes, copy.Height = self._row_bytes, self._height
        call("cuMemcpy2D", copy)

    def download(self, values: Array) -> None:
        self._copy(values, "dst", "src")

    def free(self) -> None:
        call("cuSurfObjectDestroy" if self._is_surface else "cuTexObjectDestroy", self._object)
        call("cuArrayDestroy", self._array)


def _sampler(argument: Argument) -> Any:
    sampling, sampler = argument.sampling, structure("CUDA_TEXTURE_DESC")
    edge = constant("CUaddress_mode", f"CU_TR_ADDRESS_MODE_{sampling.edge.upper()}")
    sampler.addressMode = [edge] * 3
    way = "LINEAR" if sampling.is_linear else "POINT"
    sampler.filterMode = constant("CUfilter_mode", f"CU_TR_FILTER_MODE_{way}")
    is_whole = argument.values.dtype.kind != "f" and not sampling.reads_float
    sampler.flags = _AS_INTEGER * is_whole | _NORMALIZED * sampling.is_normalized
    return sampler
