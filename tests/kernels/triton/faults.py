"""Each rule's commonest fault, on a line that ends with its name, among healthy look-alikes."""

import triton
import triton.language as tl


@triton.jit
def fetched(pointers, mask):
    return tl.load(pointers, mask=mask)  # narrow-access


@triton.jit
def streams(a, b, c, x, y, rows, wide, n, odd):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    aligned = tl.load(a + i, mask=i < n, other=0.0)
    ragged = fetched(b + i, i < odd)
    gathered = tl.load(a + tl.load(rows + i))
    tl.store(c + i, aligned + ragged + gathered, mask=i < n)
    column = tl.load(x + i * n)  # uncoalesced-access
    pairs = tl.load(x + 2 * i) + tl.load(x + 2 * i + 1)
    scaled = column * 0.1 + pairs * wide.to(tl.float32)
    scaled = scaled * wide  # accidental-fp64
    row = i // 48
    row += i // odd  # integer-division
    tl.store(y + i, scaled + row)


@triton.jit
def products(a, b, c, x, n, odd):
    m, k = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, n, 32):
        left = tl.load(a + m[:, None] * n + k[None, :] + start)
        right = tl.load(b + (k[:, None] + start) * n + m[None, :])
        total = tl.dot(left, right, total)
    start = 0
    while start < n:
        late = tl.load(a + m[:, None] * n + k[None, :] + start)  # not-pipelined
        total = tl.dot(late, tl.full((32, 64), 2, tl.float16), total)
        start += 32
    tl.store(c + m[:, None] * n + m[None, :], total.to(tl.float16))
    s = tl.arange(0, 16)
    small = tl.load(x + s[:, None] * 16 + s[None, :])
    rounded = tl.dot(small, small)
    exact = tl.dot(small, rounded, input_precision="ieee")  # no-tensor-cores
    tl.store(x + s[:, None] * 16 + s[None, :], exact)


@triton.autotune(  # autotune-recompile
    [triton.Config({"BLOCK": 32})], key=["LENGTH", "n"]
)
@triton.jit
def turns(x, y, n, LENGTH: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tile = i[:, None] * n + i[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, LENGTH, BLOCK):
        straight = tl.load(x + tile + start)
        other = tl.load(y + tile + start)
        total += straight * tl.trans(other)  # layout-conversion
    tl.store(x + tile, tl.trans(total))


@triton.jit
def updates(x, y, rows, wide, n):
    i = tl.arange(0, 128)
    values = tl.load(x + i)
    scaled = values * wide  # accidental-fp64
    shifted = values + wide  # accidental-fp64
    tl.store(x + i, scaled * shifted - values)
    tl.atomic_add(y + i * 0, values)  # global-atomic
    tl.atomic_add(y + i * 0, values, mask=i == 0)
    tl.store(rows + i, tl.atomic_add(rows + i * 0, 1))
    for start in range(n):
        tl.atomic_add(y + start + i, values)
        tl.atomic_add(y + i, values)  # global-atomic


@triton.jit
def too_deep(a, b, c, n):  # cannot-launch
    m, k = tl.arange(0, 64), tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in tl.range(0, n, 64, num_stages=16):
        left = tl.load(a + m[:, None] * n + k[None, :] + start)
        right = tl.load(b + (k[:, None] + start) * n + m[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + m[:, None] * n + m[None, :], total.to(tl.float16))
