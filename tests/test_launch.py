"""`gpulens.launch`, as a user's own tests call it."""

import ctypes

import numpy as np
import pytest

import gpulens
from tests.helpers import KERNELS, SAXPY_SOURCE, write
from tests.test_manual import blocks

SOURCE = KERNELS / "running" / "from_python.cu"
ONE_WARP = {"grid": 1, "block": 32, "device": "emulator"}


def line_of(text):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def scale(*arguments, **options):
    return gpulens.launch(SOURCE, "scale", *arguments, **ONE_WARP, **options)


class Tensor:
    """An array with nothing but DLPack before 1.0, whose capsule says what it is told to."""

    def __init__(self, values, code=None, gpu_address=None):
        self.values, self.code, self.gpu_address = values, code, gpu_address

    def __dlpack__(self):
        capsule = self.values.__dlpack__()
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        if self.code:
            ctypes.c_uint8.from_address(start + 20).value = self.code
        if self.gpu_address:
            ctypes.c_uint64.from_address(start).value = self.gpu_address
            ctypes.c_int32.from_address(start + 8).value = 2
        return capsule


def test_views_and_aliases_lie_as_in_the_callers_memory():
    table = np.arange(96, dtype=np.float32).reshape(32, 3)
    expected = table.copy()
    expected[:, 0] = 2 * table[::-1, 2]
    assert scale(table[::-1, 2], -3, Tensor(table[:, 0]), np.int64(3), 2, None) == "emulator"
    assert (table == expected).all()


def test_bfloat16_structs_vectors_and_variables(capfd):
    class Range(ctypes.Structure):
        _fields_ = [("low", ctypes.c_int), ("high", ctypes.c_float)]

    bits, calls = np.ones(32, np.uint16), np.zeros(1, np.int32)
    arguments = Tensor(bits, code=4), Range(2, 0.5), (3, 4)
    gpulens.launch(SOURCE, "mixed", *arguments, symbols={"gain": 2, "calls": calls}, **ONE_WARP)
    assert bits.tolist() == [2 * (1 + 2 + 0.5 + 7)] * 32
    with pytest.raises(gpulens.InputError, match="`x` is a buffer of uint16"):
        gpulens.launch(SOURCE, "mixed", bits, *arguments[1:], **ONE_WARP)
    assert (calls[0], capfd.readouterr().out) == (32, "done\n")


def test_a_fault_names_its_line_and_changes_nothing():
    x, y = np.ones(32, np.float32), np.zeros(31, np.float32)
    with pytest.raises(gpulens.KernelError, match="`y`") as raised:
        scale(x, 1, y, 1, 2, None)
    assert (raised.value.file, raised.value.line) == (str(SOURCE), line_of("y[i * y_step] ="))
    assert not y.any()


def test_a_race_through_an_alias_is_a_hazard():
    x = np.zeros(33, np.float32)
    x[::2] = 1
    with pytest.raises(gpulens.KernelError) as raised:
        scale(x[1:], 1, x[:-1], 1, 2, None)
    assert raised.value.line in (line_of("y[i * y_step] ="), line_of("x[i * x_step]"))


def test_writes_to_what_was_not_given_for_writing():
    x, y = np.ones(32, np.float32), np.zeros(64, np.float32)
    with pytest.raises(gpulens.KernelError, match="offset 4 of `y`, where it has no element"):
        scale(x, 1, y[::2], 1, 2, None)
    with pytest.raises(gpulens.KernelError, match="`y`, which is read-only"):
        scale(x, 1, np.frombuffer(bytes(128), np.float32), 1, 2, None)
    with pytest.raises(gpulens.KernelError, match=r"32 of the 64 .* never written"):
        scale(x, 1, y, 1, 2, None, outputs=[y])
    assert not y.any()


def test_a_view_keeps_its_misalignment():
    with pytest.raises(gpulens.KernelError, match="not aligned to 16"):
        gpulens.launch(SOURCE, "wide", np.zeros(132, np.float32)[1:], **ONE_WARP)


X = np.ones(32, np.float32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, 1), "takes 6 arguments"),
        ((X, 1, X.astype(float), 1, 2, None), "`y` is a buffer of float64"),
        ((X, 1, X.view(np.int32), 1, 2, None), "`y` is a buffer of int32"),
        ((X, 1.5, X, 1, 2, None), "`x_step`: int takes a whole number"),
        ((X, 1 << 31, X, 1, 2, None), "`x_step`: int32 cannot hold"),
        (([1.0], 1, X, 1, 2, None), "`x`: a pointer takes an array"),
        ((X.astype(">f4"), 1, X, 1, 2, None), "cannot read >f4"),
        ((X, None, X, 1, 2, None), "None is a null pointer"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(gpulens.InputError, match=message):
        scale(*arguments)


@pytest.mark.parametrize("source", [[], "kernel.py", "missing.cu"])
def test_what_is_no_cuda_source_is_refused(source):
    with pytest.raises(gpulens.InputError):
        gpulens.launch(source, "scale", **ONE_WARP)


def test_what_the_emulator_cannot_run_is_no_pass():
    with pytest.raises(gpulens.UncheckedError):
        gpulens.launch(SOURCE, "machine_code", X.copy(), **ONE_WARP)


@pytest.mark.exhaustive
def test_a_gpus_tensor_is_copied_and_a_fault_there_gets_its_line(python):
    script = """
import numpy as np, pytest, gpulens
from tests.test_launch import SOURCE, Tensor, line_of
from tui.engine.devices.driver import Context
context, x = Context(0), np.arange(32, dtype=np.float32)
context.upload(place := context.allocate(x.nbytes), x)
tensor = Tensor(x, gpu_address=int(place))
assert gpulens.launch(SOURCE, "scale", tensor, 1, tensor, 1, 3, None, grid=1, block=32) == "cuda:0"
context.download(place, after := np.empty_like(x))
assert (after == 3 * np.arange(32)).all() and (x == np.arange(32)).all()
with pytest.raises(gpulens.KernelError, match="writes at offset 124") as raised:
    gpulens.launch(SOURCE, "scale", x, 1, after[:31], 1, 3, None, grid=1, block=32)
assert raised.value.line == line_of("y[i * y_step] =")
"""
    done = python("-c", script)
    assert done.returncode == 0, done.stderr


def test_the_readmes_five_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "saxpy.cu", SAXPY_SOURCE).parent)
    (block,) = (text for text in blocks("README.md", "python") if "launch" in text)
    exec(block, names := {})
    names["test_saxpy"]()
