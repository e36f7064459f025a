"""What is read from Python source, and from TTGIR, with nothing compiled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui.engine.dataflow.tiles import Tiles
from tui.engine.isa.ttgir.module import Module, Role
from tui.engine.isa.ttgir.tensors import in_words
from tui.engine.model import Location
from tui.engine.project.triton_options import spelled, value_from
from tui.engine.python.kernels import functions_in, kernels_in
from tui.engine.python.launch_sites import agreed_arguments, agreed_grid, sites_of
from tui.engine.python.syntax import as_cpp_sees_it
from tui.engine.python.uses import only_bounds
from tui.guest.slices import Slices


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("import triton as t\n@t.jit(debug=True)\ndef k(): pass", ["k"]),
        ("from triton import jit as j\n@j\ndef k(): pass", ["k"]),
        ("from project.compat import triton\n@triton.jit\ndef k(): pass", ["k"]),
        ("import triton\ndef k(): pass\nk = triton.heuristics({})(triton.jit(k))", ["k"]),
        ("import triton\n@triton.jit\ndef h(): pass\n@triton.jit\ndef k(): h()", ["k"]),
        ("import triton\nj = partial(triton.jit, debug=True)\n@j\ndef k(): pass", ["k"]),
        ("import triton\n@triton.runtime.jit\ndef k(): pass", ["k"]),
        ("import triton\n@triton.jit\ndef h(): pass\n@triton.jit\ndef k(): h = 1", ["h", "k"]),
        ("import triton\n@triton.jit\ndef h(): pass\n@triton.jit\ndef k(h): h + 1", ["h", "k"]),
        ("from numba import jit\n@jit\ndef k(): pass", []),
        ('import triton\n"""\n@triton.jit\ndef k(): pass\n"""', []),
    ],
)
def test_kernels_are_known_by_their_decorator(text, names):
    assert [function.name for function in kernels_in(text)] == names


@pytest.mark.parametrize("launch", ["h[grid]()", "wrap_triton(h)[grid]()", "h.warmup(grid=grid)"])
def test_a_helper_that_is_also_launched_is_a_kernel(launch):
    text = f"import triton\n@triton.jit\ndef h(): pass\n@triton.jit\ndef k(): h()\n{launch}"
    assert [function.name for function in kernels_in(text)] == ["h", "k"]


def test_a_kernel_that_is_wrapped_unseen_is_listed_but_not_loaded():
    (found,) = kernels_in("def make():\n  @own_jit\n  def k(x):\n    if x: tl.store(x, 1)")
    assert (found.name, found.is_nested) == ("k", True)


MODULE = """
from absent import unused
early = ran("early")
SIZES = [1]
for size in (2, 4, 8):
    ran("loop")
    if size > 4:
        break
    SIZES.append(size)
try:
    from absent import FACTOR
except ImportError:
    FACTOR = 10
def scaled(early):
    return [FACTOR * size * LATER for size in early]
SIZES_THEN = tuple(SIZES)
SIZES = ran("rebound")
LATER = 3
wanted = scaled(SIZES_THEN)
if __name__ == "__main__":
    FACTOR = ran("main")
"""


def test_a_slice_runs_what_a_name_needs_and_no_more():
    ran, slices = [], Slices(MODULE, "m.py")
    names = {"ran": ran.append, "__name__": "m"}
    by_block = {}
    for statement in slices.needed_for("wanted")[0]:
        by_block.setdefault((*statement.blocks, statement.node)[0], []).append(statement)
    for statements in by_block.values():
        exec(slices.compiled(statements), names)
    assert (names["wanted"], ran) == ([30, 60, 120], [])


LAUNCHED = """import triton
@triton.jit
def k(x, rows, columns, BLOCK, MODE): pass
def first(x, mode):
    height, width = x.shape
    block = min(triton.next_power_of_2(width), 1024)
    def grid(meta):
        return height, triton.cdiv(width, meta["BLOCK"])
    k[grid](x, height, width, BLOCK=block, MODE=mode, num_warps=8)
def second(x):
    k[unknown()](x, 4, *rest, BLOCK=1024, num_warps=4)
"""


def test_launches_give_only_what_they_agree_on():
    sites = sites_of(functions_in(LAUNCHED)[0], LAUNCHED)
    assert agreed_arguments(sites, {"columns": 3000}) == {"BLOCK": 1024}
    assert agreed_arguments(sites, {}) == {}
    assert agreed_grid(sites, {"rows": 7, "columns": 3000, "BLOCK": 1024}) == (7, 3, 1)


@pytest.mark.parametrize(
    ("body", "is_a_bound"),
    [
        ("tl.load(x, mask=i < N)", True),
        ("for j in range(tl.cdiv(N, B)): pass", True),
        ("left = N - i; helper(i, left)", True),
        ("tl.load(x + tl.arange(0, N), mask=i < N)", False),
        ("tl.load(x + i // N, mask=i < N)", False),
        ("if N > B: tl.load(x, mask=i < N)", False),
        ("for j in tl.static_range(N): pass", False),
        ("elsewhere(N, i < N)", False),
    ],
)
def test_a_bound_is_told_from_a_size(body, is_a_bound):
    helper = "@triton.jit\ndef helper(i, end): return i < end\n"
    head = "@triton.jit\ndef k(x, i, N: tl.constexpr, B: tl.constexpr):\n    "
    functions = functions_in(f"import triton\n{helper}{head}{body}")
    assert only_bounds("N", functions[1], functions) == is_a_bound


@pytest.mark.parametrize(
    ("name", "use", "is_a_bound"),
    [
        ("SEQ_LEN", "x + {} * B * i", True),
        ("SEQ_LEN", "x + tl.arange(0, {} * B)", False),
        ("MAX_SEQ_LEN", "x + i * {}", False),
        ("HEAD_DIM", "x + i * {}", False),
    ],
)
def test_only_a_length_that_varies_may_be_a_pitch_too(name, use, is_a_bound):
    head = f"import triton\n@triton.jit\ndef k(x, i, {name}: tl.constexpr, B: tl.constexpr):\n"
    functions = functions_in(f"{head}    tl.load({use.format(name)}, mask=i < {name})")
    assert only_bounds(name, functions[0], functions) == is_a_bound


def test_pythons_division_is_no_comment():
    assert as_cpp_sees_it("a = i // n  # b // m\ns = '#'") == 'a = i /  n          \ns = "" '


@pytest.mark.parametrize("text", ["*bf16", "*fp32+1", "i64:16", "None", "True", "(64, 32)"])
def test_a_value_is_spelled_as_it_is_read(text):
    assert spelled(value_from("x", text, is_constexpr=False)) == text


IR = """#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#loc = loc("/a/caf\\C3\\A9.py":3:1)
module attributes {"ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"(#loc)), %n: i32 loc("n"(#loc))) {
    %r = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>> loc(#loc)
    %c = tt.expand_dims %r {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<64x1xi32, #blocked> loc(#loc)
    %s = tt.splat %n : i32 -> tensor<64x1xi32, #blocked> loc(#loc)
    %m = arith.muli %c, %s : tensor<64x1xi32, #blocked> loc(#loc)
    %b = tt.broadcast %m : tensor<64x1xi32, #blocked> -> tensor<64x16xi32, #blocked> loc(#loc)
    %p = tt.splat %x : !tt.ptr<f32> -> tensor<64x16x!tt.ptr<f32>, #blocked> loc(#loc)
    %q = tt.addptr %p, %b : tensor<64x16x!tt.ptr<f32>, #blocked>, tensor<64x16xi32, #blocked> loc(#loc)
    %e = scf.for %i = %n to %n step %n iter_args(%own = %q) -> (tensor<64x16x!tt.ptr<f32>, #blocked>) : i32 {
      %v = tt.load %own : tensor<64x16x!tt.ptr<f32>, #blocked> loc(#loc3)
      scf.yield %own : tensor<64x16x!tt.ptr<f32>, #blocked> loc(#loc)
    } {tt.num_stages = 1 : i32} loc(#loc1)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("/a/b.py":9:5)
#loc2 = loc("v"(#loc1))
#loc3 = loc(callsite(#loc2 at #loc))
"""  # noqa: E501


def test_ttgir_gives_lines_loops_steps_and_layouts():
    module = Module(IR)
    (load,) = module.having(Role.LOAD)
    assert load.locations == (Location("/a/b.py", 9), Location("/a/café.py", 3))
    assert load.loop.numbers("tt.num_stages") == [1]
    assert Tiles(module.operations, {"n": 100}).steps(load.operands[0], 2) == (100, 0)
    assert Tiles(module.operations, {}).steps(load.operands[0], 2) == (None, 0)
    assert in_words(load.tensors[0], module.threads) == (
        "64 x 16 *fp32: 8 elements per thread, 4 consecutive along axis 1 (16 B); "
        "a warp covers 8 x 16"
    )


@given(st.integers(0, len(IR)), st.integers(0, 40), st.sampled_from(["", "0", "}", "#loc3", "\n"]))
def test_damaged_ttgir_still_reads(start, length, put):
    module = Module(IR[:start] + put + IR[start + length :])
    Tiles(module.operations, {"n": 3})
    for operation in module.operations:
        assert len(operation.locations) < 100
        assert all(in_words(tensor, module.threads) for tensor in operation.tensors)
