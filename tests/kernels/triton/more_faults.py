"""The rules' other causes, marked as in faults.py, and more that only looks like them."""

import triton
import triton.language as tl


@triton.jit
def odd_pitch(a, c, odd):
    i = tl.arange(0, 1024)
    row = tl.load(a + tl.program_id(0) * odd + i)  # narrow-access
    tl.store(c + tl.program_id(0) * 1024 + i, row)


@triton.jit
def promised_pitch(a, c, rows):
    i = tl.arange(0, 1024)
    start = tl.multiple_of(tl.load(rows + tl.program_id(0)), 16)
    tl.store(c + tl.program_id(0) * 1024 + i, tl.load(a + start + i))


@triton.jit
def loaded_offset(a, c, rows):
    i = tl.arange(0, 1024)
    row = tl.load(a + tl.load(rows + tl.program_id(0)) + i)  # narrow-access
    tl.store(c + tl.program_id(0) * 1024 + i, row)


@triton.jit
def sliced(a, shifted):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    values = tl.load(a + i)
    tl.store(shifted + i, values)  # narrow-access


@triton.jit
def one_each(a, c, odd):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(c + i, tl.load(a + i, mask=i < odd), mask=i < odd)


@triton.jit
def unit_stride(x, y, n, one):
    i = tl.arange(0, 64)
    tile = tl.load(x + i[:, None] * one + i[None, :] * n)
    tl.store(y + i[:, None] * n + i[None, :] * one, tile)


@triton.jit
def thin_rows(x, y, n):
    i, j = tl.arange(0, 512), tl.arange(0, 2)
    tile = tl.load(x + i[:, None] * n + j[None, :])  # uncoalesced-access
    tl.store(y + i, tl.sum(tile, 1))


@triton.jit
def scattered_store(x, y):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(x + i)
    tl.store(y + (i << 2), values)  # uncoalesced-access


@triton.jit
def tiny_number(x):
    i = tl.arange(0, 512)
    least = 1e-40
    values = tl.load(x + i)
    values = values / (values + least)  # accidental-fp64
    tl.store(x + i, values)


@triton.jit
def meant_as_double(x, doubles):
    i = tl.arange(0, 512)
    values = tl.load(x + i)
    tl.store(doubles + i, tl.load(doubles + i) + values)
    tl.store(x + i, (values.to(tl.float64) * 3.0).to(tl.float32))


@triton.jit
def remainder_in_loop(x, n, odd, LENGTH: tl.constexpr):
    i = tl.arange(0, 512)
    total = (i % odd).to(tl.float32)
    for start in range(0, n, 512):
        total += (start + i) % LENGTH
        total += (start + i) % odd  # integer-division
    tl.store(x + i, total)


@triton.jit
def one_stage(a, b, c, n):
    m = tl.arange(0, 64)
    tile, total = m[:, None] * n + m[None, :], tl.zeros((64, 64), tl.float32)
    for start in tl.range(0, n, 64, num_stages=1):
        left = tl.load(a + tile + start)  # not-pipelined
        right = tl.load(b + tile + start * n)  # not-pipelined
        total = tl.dot(left, right, total)
    tl.store(c + tile, total.to(tl.float16))


@triton.jit
def odd_inner(a, b, c, n, odd):
    m = tl.arange(0, 64)
    tile, total = m[:, None] * n + m[None, :], tl.zeros((64, 64), tl.float32)
    for start in range(0, n, 64):
        left = tl.load(a + m[:, None] * odd + m[None, :] + start)  # narrow-access not-pipelined
        right = tl.load(b + tile + start * n)
        total = tl.dot(left, right, total)
    tl.store(c + tile, total.to(tl.float16))


@triton.jit
def carried_pointers(a, b, c, n):
    m = tl.arange(0, 64)
    tile, total = m[:, None] * n + m[None, :], tl.zeros((64, 64), tl.float32)
    left, right, start = a + tile, b + tile, 0
    while start < n:
        total = tl.dot(tl.load(left), tl.load(right), total)  # not-pipelined
        left, right, start = left + 64, right + 64 * n, start + 64
    tl.store(c + tile, total.to(tl.float16))


@triton.jit
def attention(a, b, c, n):
    m = tl.arange(0, 64)
    tile = m[:, None] * 64 + m[None, :]
    query = tl.load(a + tile)
    total, most = tl.zeros((64, 64), tl.float32), tl.zeros((64,), tl.float32)
    for start in range(0, n, 64):
        scores = tl.dot(query, tl.trans(tl.load(b + tile + start * 64)))
        most = tl.maximum(most, tl.max(scores, 1))
        weights = tl.exp(scores - most[:, None]).to(tl.float16)
        total = tl.dot(weights, tl.load(c + tile + start * 64), total)
    tl.store(a + tile, total.to(tl.float16))


@triton.jit
def persistent(a, b, c, n):
    m = tl.arange(0, 64)
    tile = m[:, None] * n + m[None, :]
    for number in range(tl.program_id(0), n, 132):
        total = tl.zeros((64, 64), tl.float32)
        for start in range(0, n, 64):
            left = tl.load(a + tile + number // n * 64 * n + start)
            total = tl.dot(left, tl.load(b + tile + start * n), total)
        tl.store(c + tile + number * 64, total.to(tl.float16))


@triton.jit
def two_orders(x, y, n):
    i = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, n, 64):
        total += tl.load(x + i[:, None] * n + i[None, :] + start)
    tl.store(y + i[:, None] * n + i[None, :], tl.trans(total))


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (2, 4)], key=["WIDTH", "n"])
@triton.jit
def keyed_on_a_size(x, n, WIDTH: tl.constexpr = 512):
    i = tl.arange(0, WIDTH)
    tl.store(x + i, 0.0, mask=i < min(n, WIDTH))


@triton.jit
def long_row(x):
    i = tl.arange(0, 65536)
    row = tl.load(x + i)
    tl.store(x + i, row / tl.sum(row))  # register-spill anywhere


@triton.jit
def histogram(x, y, rows, n):
    i = tl.arange(0, 512)
    for start in range(0, n, 512):
        values = tl.load(x + start + i)
        tl.atomic_add(y + tl.load(rows + start + i), values)
        tl.atomic_max(rows, start)


@triton.jit
def prints(x):
    tl.device_print("first", tl.load(x))  # leftover-printf
