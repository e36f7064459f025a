"""Launching a library that `libraries.py` made. The structs are those of `runtime.h`."""

import _ctypes
import ctypes
import mmap
from collections.abc import Sequence
from ctypes import c_bool, c_char, c_char_p, c_double, c_uint32, c_uint64, c_void_p
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.devices.emulator.variables import variables_in
from tui.engine.devices.launch import (
    Argument,
    Array,
    Buffers,
    Edge,
    Ending,
    Launched,
    Launcher,
    Probe,
    Shape,
    Sighting,
    SightingKind,
    ThreadOrder,
    Watch,
    captured_output,
    parameters_of,
)

# Each outcome, and whether the runtime stopped the kernel before it could do the process harm.
_ENDINGS: tuple[tuple[Ending, bool], ...] = (
    *(("done", True), ("fault", True), ("fault", True), ("fault", True), ("timeout", False)),
    *(("unsupported", True), ("slow", False), ("fault", False)),
)
_GAP = 1 << 20  # at least, on each side of a buffer, so that an overrun seldom lands in another


class _Entry(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("enter", c_void_p), ("address", c_void_p), ("size", c_uint64)]


class _Buffer(ctypes.Structure):
    _fields_ = [
        *(("start", c_void_p), ("size", c_uint64)),
        *(("name", c_char_p), ("is_unwritten", c_bool)),
    ]


class _Launch(ctypes.Structure):
    _fields_ = [
        ("kernel", c_char_p),
        *((name, c_void_p) for name in ("arguments", "buffers", "blocks")),
        *((name, c_uint32 * 3) for name in ("grid", "block")),
        *((name, c_uint32) for name in ("shared_bytes", "order")),
        ("timeout_s", c_double),
        ("variables", c_void_p),
        *((name, c_uint32) for name in ("watch", "varied", "filler")),
    ]


class _Sighting(ctypes.Structure):
    _fields_ = [
        *(("kind", c_uint32), ("lines", c_uint32 * 2)),
        *(("places", c_uint64 * 2), ("text", c_char * 400)),
    ]

    def read(self) -> Sighting:
        kind, text = get_args(SightingKind)[self.kind], self.text.decode(errors="replace")
        return Sighting(kind, text, tuple(self.places), range(*self.lines))


class _Report(ctypes.Structure):
    _fields_ = [
        *(("message", c_char * 512), ("places", c_uint64 * 2)),
        *(("undefined", c_char * 512), ("undefined_place", c_uint64)),
        ("atomic_order", c_uint64),
        *(("hazard_count", c_uint32), ("doubt_count", c_uint32)),
        *(("hazards", _Sighting * 84), ("doubts", _Sighting * 256)),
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


def _listed(buffers: Sequence[_Buffer]) -> ctypes.Array[_Buffer]:
    return (_Buffer * (len(buffers) + 1))(*buffers)


class EmulatedLauncher(Launcher):
    def __init__(self) -> None:
        self._library: ctypes.CDLL | None = None
        self._symbol, self._probe = b"", Probe()
        self._variables: list[_Buffer] = []
        self._arguments: Sequence[Argument] = ()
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
        self._variables = [
            _Buffer(offset, size, f"`{name}`".encode())
            for offset, size, name in variables_in(str(image))
        ]

    def set_probe(self, probe: Probe) -> None:
        self._probe = probe

    def upload(self, arguments: Sequence[Argument]) -> None:
        self._buffers, self._textures, addresses = {}, [], {}
        for each in arguments:
            if each.binding == "symbol":
                self._buffers[each.name] = self._variable(each)
            elif each.binding != "value":
                self._buffers[each.name] = copy = _apart(each.values)
                is_plain = each.binding == "buffer"
                addresses[each.name] = copy.ctypes.data if is_plain else self._texture(each, copy)
        self._arguments = arguments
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
        outputs = {argument.name for argument in self._arguments if argument.is_output}
        variables = {argument.name for argument in self._arguments if argument.binding == "symbol"}
        buffers = [
            _Buffer(values.ctypes.data, values.nbytes, f"`{name}`".encode(), name in outputs)
            for name, values in self._buffers.items()
            if name not in variables
        ]
        structs = (values for values in self._parameters if values.nbytes > 16)  # memcpy reads them
        buffers += (
            _Buffer(values.ctypes.data, values.nbytes, b"an argument") for values in structs
        )
        lists, (watch, *varying) = [_listed(buffers), _listed(self._variables)], self._probe
        pointers = np.array([each.ctypes.data for each in self._parameters], np.uint64)
        launch = _Launch(
            *(self._symbol, pointers.ctypes.data, ctypes.addressof(lists[0])),
            *(None if blocks is None else blocks.ctypes.data, shape.grid, shape.block),
            *(shape.shared_bytes, get_args(ThreadOrder).index(order), timeout_s),
            *(ctypes.addressof(lists[1]), get_args(Watch).index(watch), *varying),
        )
        report = _Report()
        with captured_output() as printed:
            outcome = self._library.emulator_launch(ctypes.byref(launch), ctypes.byref(report))
        ending, is_intact = _ENDINGS[outcome]
        return Launched(
            *(report.message.decode(errors="replace"), ending, "".join(printed)),
            list(report.places),
            [sighting.read() for sighting in report.hazards[: report.hazard_count]],
            [sighting.read() for sighting in report.doubts[: report.doubt_count]],
            *(report.undefined.decode(errors="replace"), report.undefined_place),
            *(report.atomic_order, is_intact),
        )

    def download(self) -> Buffers:
        return self._buffers
