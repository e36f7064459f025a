"""Launching a library that `building.py` made. The structs are those of `runtime.h`."""

import _ctypes
import ctypes
import mmap
from collections.abc import Sequence
from ctypes import c_char, c_char_p, c_double, c_uint32, c_uint64, c_void_p
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import (
    Argument,
    Array,
    Buffers,
    Edge,
    Launched,
    Launcher,
    Shape,
    ThreadOrder,
    captured_output,
    parameters_of,
)

_KINDS: tuple[Literal["done", "fault", "timeout", "unsupported"], ...] = (
    *("done", "fault", "fault", "fault", "timeout", "unsupported"),
)
_GAP = 1 << 20  # at least, on each side of a buffer, so that an overrun seldom lands in another


class _Entry(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("enter", c_void_p), ("address", c_void_p), ("size", c_uint64)]


class _Region(ctypes.Structure):
    _fields_ = [("start", c_void_p), ("size", c_uint64), ("name", c_char_p)]


class _Launch(ctypes.Structure):
    _fields_ = [
        ("kernel", c_char_p),
        *((name, c_void_p) for name in ("arguments", "buffers", "blocks")),
        *((name, c_uint32 * 3) for name in ("grid", "block")),
        *((name, c_uint32) for name in ("shared_bytes", "order")),
        ("timeout_s", c_double),
    ]


class _Report(ctypes.Structure):
    _fields_ = [
        *(("message", c_char * 512), ("places", c_uint64 * 2)),
        *(("hazard", c_char * 512), ("hazard_places", c_uint64 * 2)),
        *(("undefined", c_char * 512), ("undefined_place", c_uint64)),
    ]


class _Texture(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("facts", c_uint32 * 9)]


def _apart(values: Array) -> Array:
    """A copy that starts a page, as a GPU's buffers start at a multiple of 256 bytes."""
    gap = max(_GAP, -(-values.nbytes // _GAP) * _GAP)
    space = mmap.mmap(-1, values.nbytes + 2 * gap, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    copy = np.frombuffer(space, values.dtype, values.size, gap).reshape(values.shape)
    copy[...] = values
    return copy


class EmulatedLauncher(Launcher):
    def __init__(self) -> None:
        self._library: ctypes.CDLL | None = None
        self._symbol = b""
        self._buffers: dict[str, Array] = {}
        self._parameters: list[Array] = []
        self._textures: list[_Texture] = []

    def load(self, image: bytes | str, symbol: str) -> None:
        """Anew each time, so that `__device__` variables start as the source has them."""
        if self._library:
            self._buffers = {}
            _ctypes.dlclose(self._library._handle)
        self._library, self._symbol = ctypes.CDLL(str(image)), symbol.encode()
        self._library.emulator_find.restype = ctypes.POINTER(_Entry)

    def upload(self, arguments: Sequence[Argument]) -> None:
        self._buffers, self._textures, addresses = {}, [], {}
        for each in arguments:
            if each.binding == "symbol":
                self._buffers[each.name] = self._variable(each)
            elif each.binding != "value":
                self._buffers[each.name] = copy = _apart(each.values)
                is_plain = each.binding == "buffer"
                addresses[each.name] = copy.ctypes.data if is_plain else self._texture(each, copy)
        self._parameters = parameters_of(arguments, addresses.__getitem__)

    def _variable(self, argument: Argument) -> Array:
        assert self._library
        entry = self._library.emulator_find(argument.symbol.encode()).contents
        values = argument.values
        if values.nbytes > entry.size:
            raise InputError(f"`{argument.name}` has {entry.size} bytes, not {values.nbytes}.")
        space = np.ctypeslib.as_array((ctypes.c_uint8 * values.nbytes).from_address(entry.address))
        view = space.view(values.dtype).reshape(values.shape)
        view[...] = values
        return view

    def _texture(self, argument: Argument, copy: Array) -> int:
        (height, width, channels), (edge, *switches) = argument.image_shape, argument.sampling
        kind = "uif".index(copy.dtype.kind)
        facts = width, height, channels, copy.itemsize, kind, get_args(Edge).index(edge), *switches
        self._textures.append(_Texture(copy.ctypes.data, facts))
        return ctypes.addressof(self._textures[-1])

    def launch(
        self, shape: Shape, blocks: NDArray[np.uint32] | None, order: ThreadOrder, timeout_s: float
    ) -> Launched:
        assert self._library
        named = [(f"`{name}`", each) for name, each in self._buffers.items()]
        named += [("an argument", e) for e in self._parameters if e.nbytes > 16]  # memcpy reads it
        regions = (_Region * (len(named) + 1))()
        for at, (name, each) in enumerate(named):
            regions[at] = _Region(each.ctypes.data, each.nbytes, name.encode())
        pointers = np.array([each.ctypes.data for each in self._parameters], np.uint64)
        launch = _Launch(
            *(self._symbol, pointers.ctypes.data, ctypes.addressof(regions)),
            *(None if blocks is None else blocks.ctypes.data, shape.grid, shape.block),
            *(shape.shared_bytes, get_args(ThreadOrder).index(order), timeout_s),
        )
        report = _Report()
        with captured_output() as printed:
            outcome = self._library.emulator_launch(ctypes.byref(launch), ctypes.byref(report))
        texts = report.message, report.hazard, report.undefined
        message, hazard, undefined = (each.decode(errors="replace") for each in texts)
        return Launched(
            *(message, _KINDS[outcome], "".join(printed), list(report.places)),
            *(hazard, list(report.hazard_places), undefined, report.undefined_place),
        )

    def download(self) -> Buffers:
        return self._buffers
