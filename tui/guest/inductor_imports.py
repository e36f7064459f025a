"""What Inductor's kernels import from PyTorch and is really Triton's, for a Python without it."""

import sys

from .absent_gpu import absent_module


def provide() -> None:
    from triton.language import math
    from triton.language.extra import libdevice

    if "torch" in sys.modules and "__file__" not in vars(sys.modules["torch"]):
        absent_module("torch._inductor")
        absent_module("torch._inductor.runtime")
        absent_module("torch._inductor.runtime.triton_helpers", libdevice=libdevice, math=math)
