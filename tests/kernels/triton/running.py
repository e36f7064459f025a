"""Kernels for specs."""

import triton
import triton.language as tl


@triton.jit
def scale(x, y, factor, n, step, BLOCK: tl.constexpr, IS_MASKED: tl.constexpr = True):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = i < n if IS_MASKED else None
    tl.store(y + i, (tl.load(x + i * step, mask=mask) * factor + 1).to(y.dtype.element_ty), mask)


@triton.autotune([triton.Config({"BLOCK": size}, num_warps=2) for size in (256, 64)], key=["n"])
@triton.heuristics({"IS_EVEN": lambda given: given["n"] % given["BLOCK"] == 0})
@triton.jit
def first_block(x, y, n, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr):
    i = tl.arange(0, BLOCK)  # wrong where one block is not enough
    tl.store(y + i, tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def last_wins(y):
    tl.store(y, tl.program_id(0))
