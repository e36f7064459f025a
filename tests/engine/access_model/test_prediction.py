"""Predicted sectors and wavefronts, against hardware counters and against addresses in Python."""

import random
from collections import Counter
from dataclasses import replace
from itertools import product
from statistics import mean

import pytest

from benchmarks.prediction import compare
from tests.helpers import analysed, in_ci, write
from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.inputs import open_paths
from tui.engine.analysis.profile_links import link
from tui.engine.interpreter.words import ON_DATA
from tui.engine.project.options import Options

TYPES = {"unsigned char": 1, "short": 2, "float": 4, "double": 8, "float4": 16}
BLOCKS = [(256, 1, 1), (16, 16, 1), (8, 4, 6), (24, 5, 1), (32, 4, 2), (2, 50, 1)]


@pytest.mark.parametrize("name", ["a40_julia", "rtx3090_gemm_naive"])
def test_predictions_are_what_the_hardware_counted(data, name):
    paths = [data / "ncu" / f"{name}.{page}.csv" for page in ("raw", "source_sass")]
    compared = 0
    for kernel in link(open_paths(paths, Options()), Options()).kernels:
        seen, blind = analyse_all([kernel, replace(kernel, executed=None, samples=None)])
        for measured, predicted in zip(seen.accesses, blind.accesses, strict=True):
            assert predicted.measured is None
            if measured.measured:
                assert (predicted.predicted, predicted.ideal) == (measured.measured, measured.ideal)
                compared += 1
    assert compared >= 20


def test_published_profiles_are_predicted_from_bare_code(data):
    """They have copies, loops that are left by a call, shifts by arguments and divergence."""
    names = ("cutlass-report_s8", "indexspaces_jl-profile_3176", "self_join_mistic-prof1")
    measured, in_code, listed = compare(data / "timing" / name for name in names)
    full = [access for access in measured if access.is_full]
    assert listed == in_code and len(full) > 200
    assert [access.text for access in full if not access.is_right] == []
    wrong = [access.site for access in measured if access.predicted and not access.is_right]
    assert wrong and all(site.lanes_depend_on for site in wrong)


def test_a_measurement_overrules_the_prediction(data):
    (kernel,) = link(open_paths([data / "timing/sglang-profile"], Options()), Options()).kernels
    dearer = {
        offset: counts._replace(traffic={"global": (32 * counts.warps, 2 * counts.warps)})
        for offset, counts in kernel.executed.items()
    }
    kernel = replace(kernel, launches=None)  # whose totals would refute all three
    kernels = [replace(kernel, executed=counts) for counts in (None, kernel.executed, dearer)]
    assert [
        {found.severity for found in analysis.findings if found.rule == "uncoalesced-access"}
        for analysis in analyse_all(kernels)
    ] == [{"info"}, set(), {"warning"}]


def test_a_division_by_multiplying_hides_no_stride(data):
    found = analysed(data / "projects" / "fastdiv.cu", arch="sm_89")
    for name in ("plain", "magic"):
        assert [access.predicted for access in found[name].accesses] == [32]
        assert found[name].count("warning") == 1


def sectors(lanes, size):
    return len({byte // 32 for each in lanes.values() for byte in (each, each + size - 1)})


def wavefronts(lanes, size, is_load):
    together = 32 if size <= 4 else 128 // size
    agree = [all(lanes.get(i ^ by, a) == a for i, a in lanes.items()) for by in (1, 2)]
    together = min(32, together * 2) if is_load and any(agree) else together
    total = 0
    for first in range(0, 32, together):
        starts = [lanes[i] for i in range(first, first + together) if i in lanes]
        words = {byte // 4 for start in starts for byte in range(start, start + size)}
        total += max(Counter(word % 32 for word in words).values(), default=0)
    return total


def index_expression(chance, depth):
    """It reads alike in C and in Python, but for the division."""
    if not depth:
        return chance.choice(["x", "x", "y", "z", "t", "t"])
    a, b = index_expression(chance, depth - 1), index_expression(chance, chance.randrange(depth))
    number, bits = chance.choice([2, 3, 4, 5, 7, 8, 12, 16, 32, 33]), chance.randint(1, 5)
    return chance.choice(
        [
            *(f"({a} * {number} + {b})", f"({a} + {number})", f"({a} ^ {b})", f"({a} | {b})"),
            *(f"({a} / {number})", f"({a} % {number})", f"({a} & {number - 1})"),
            *(f"({a} << {bits})", f"({a} >> {bits})", f"min({a}, {b} + {number})"),
            *(f"({a} % ({b} + {number}))", f"({a} / w * 40 + {a} % w)", f"({a} << ({b} & 3))"),
        ]
    )


def generated(seed, count):
    chance = random.Random(seed)
    for number in range(count):
        kind, space = chance.choice(list(TYPES)), chance.choice(["global", "shared"])
        index = f"{index_expression(chance, chance.randint(1, 3))} % 2048"
        test = chance.choice(["t < 9999", "t < 9999", "t % 3 != 1", "x > y", "t < 40"])
        yield f"k{number}", kind, space, chance.random() < 0.5, index, test, chance.choice(INTEGERS)


INTEGERS = ["int", "unsigned", "long long", "size_t"]


def source_of(name, kind, space, is_load, index, test, integer):
    array = f"(({kind} *){'tile' if space == 'shared' else 'data'})[{index}]"
    return f"""__global__ void {name}(char *data, {kind} value) {{
        extern __shared__ __align__(16) char tile[];
        {integer} x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, w = blockDim.x;
        {integer} t = (z * blockDim.y + y) * w + x;
        if ({test}) {f"*({kind} *)(data + 99840) = {array}" if is_load else f"{array} = value"};
    }}"""


def expected(kind, space, is_load, index, test, block):
    warps, size, index = {}, TYPES[kind], compile(index.replace("/", "//"), "", "eval")
    for t, (z, y, x) in enumerate(product(*map(range, reversed(block)))):
        names = {"x": x, "y": y, "z": z, "t": t, "w": block[0]}
        if eval(test, names):
            warps.setdefault(t // 32, {})[t % 32] = eval(index, names) * size
    costs = (
        sectors(each, size) if space == "global" else wavefronts(each, size, is_load)
        for each in warps.values()
    )
    return mean(costs) if warps else None


def differences(folder, seed, count, arch, block):
    cases = list(generated(seed, count))
    path = write(folder / "generated.cu", "\n".join(source_of(*each) for each in cases))
    found = analysed(path, arch=arch, block=block)
    for name, kind, space, is_load, index, test, integer in cases:
        access = next(each for each in found[name].accesses if each.space == space)
        wanted = expected(kind, space, is_load, index, test, block)
        if access.predicted != (wanted and pytest.approx(wanted, abs=1e-3)):
            yield name, kind, space, is_load, index, test, integer, wanted, access


GENERATED_FOR = dict(
    zip(["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"], BLOCKS, strict=True)
)


@pytest.mark.parametrize("arch", in_ci("sm_80", "sm_120", of=GENERATED_FOR))
def test_generated_indices_cost_what_their_addresses_do(tmp_path, arch):
    assert list(differences(tmp_path, arch, 40, arch, GENERATED_FOR[arch])) == []


HANDWRITTEN = """
#define KERNEL(name) __global__ void name(float *a, const int *b, float **c, int n, size_t m)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL(strided) { a[I * n] = 0; }
KERNEL(wide_strided) { ((double *)a)[I * m] = 0; }
KERNEL(rows) { a[I / n * m + I % n] = 0; }
KERNEL(long_rows) { a[I / m * n + I % m] = 0; }
KERNEL(shifted) { a[I + 1] = 0; }
KERNEL(gather) { a[b[I]] = 0; }
KERNEL(segment) { a[b[blockIdx.x] + threadIdx.x] = 0; }
KERNEL(picked_row) { a[b[blockIdx.x] * 64 + threadIdx.x] = 0; }
KERNEL(stride_from_memory) { a[*b * threadIdx.x] = 0; }
KERNEL(pointer_from_memory) { c[blockIdx.x][threadIdx.x] = 0; }
KERNEL(on_data) { if (b[I]) a[2 * I] = 0; }
KERNEL(moved_by_data) { int i = I; while (b[i]) i += 3; a[i] = 0; }
KERNEL(grid_stride) { for (int i = I; i < n; i += gridDim.x * blockDim.x) a[i] = 0; }
KERNEL(after_a_search) { int s = 1; while (s < n) s *= 2; a[s * threadIdx.x] = 0; }
KERNEL(by_float) { a[int(threadIdx.x * __int_as_float(n))] = 0; }
KERNEL(by_shift) { a[I << n] = 0; }
KERNEL(masked) { a[I & n] = 0; }
KERNEL(by_grid) { a[threadIdx.x * gridDim.x] = 0; }
KERNEL(flagged) { a[bool(n & 255) ? 2 * I : I] = 0; }
KERNEL(after_a_loop) {
    int i = I;
    while (i < n) { i += 256; __syncwarp(); }
    a[i % 4096 / 2] = 0;
}
KERNEL(late) {
    #pragma unroll 1
    for (int i = 0; i < 100; i++) { __syncthreads(); if (i == 77) a[2 * I] = 0; }
}
KERNEL(by_root) { a[8 * int(sqrtf(threadIdx.x % 32 + 0.5f))] = 0; }
KERNEL(row_by_float) { a[64 * int(blockIdx.x * __int_as_float(n)) + threadIdx.x] = 0; }
#define LANE (threadIdx.x % 32)
KERNEL(from_a_segment) { a[8 * __shfl_sync(~0u, LANE, 3, 8)] = 0; }
KERNEL(from_below) { a[8 * __shfl_up_sync(~0u, LANE, 5)] = 0; }
KERNEL(from_above) { a[8 * __shfl_down_sync(~0u, LANE, 3, 16)] = 0; }
KERNEL(exchanged) { a[8 * (LANE + __shfl_xor_sync(~0u, LANE, 3))] = 0; }
KERNEL(row_from_a_lane) { a[64 * __shfl_sync(~0u, b[I], 0) + threadIdx.x] = 0; }
KERNEL(compacted) { a[8 * __popc(__ballot_sync(~0u, LANE % 3 == 0) & (1 << LANE) - 1)] = 0; }
KERNEL(by_maximum) { a[LANE * __reduce_max_sync(~0u, LANE % 4)] = 0; }
KERNEL(counted) { atomicAdd(a + I / 16, 1); }
KERNEL(narrow_tile) {
    extern __shared__ float s[];
    s[threadIdx.y * 17 + threadIdx.x] = a[threadIdx.y * n + blockIdx.x * 16 + threadIdx.x];
}
KERNEL(one_thread) { if (I == 0) a[I * n] = 0; }
KERNEL(column) { extern __shared__ float s[]; s[threadIdx.x * n] = 0; }
KERNEL(tree) {
    extern __shared__ float s[];
    for (int step = 1; step < blockDim.x; step *= 2) {
        if (2 * step * threadIdx.x < blockDim.x) s[2 * step * threadIdx.x] = 0;
        __syncthreads();
    }
}
template <int LANES> __device__ void copy(const int *b) {
    extern __shared__ float s[];
    unsigned to = __cvta_generic_to_shared(s + 4 * threadIdx.x);
    const int *from = b + threadIdx.x / LANES * 1024 + threadIdx.x % LANES * 4;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(to), "l"(from));
}
KERNEL(copied_lines) { copy<8>(b); }
KERNEL(copied_halves) { copy<4>(b); }
struct Divisor { unsigned multiplier, shift, value; };
#define DIVIDING(name, quotient) __global__ void name(float *a, Divisor d, int pitch) { \\
    unsigned row = quotient; a[row * pitch + I - row * d.value] = 0; }
DIVIDING(multiplied, (__umulhi(I, d.multiplier) + I) >> d.shift)
DIVIDING(multiplied_unless_one, d.value == 1 ? I : __umulhi(I, d.multiplier) >> d.shift)
__noinline__ __device__ void put(int i) { extern __shared__ float s[]; s[i] = 0; }
KERNEL(called) { put(4 * threadIdx.x); }
KERNEL(matrices) {
    extern __shared__ float s[];
    unsigned at = __cvta_generic_to_shared(s + threadIdx.x % 32 * 32), low, high;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(low), "=r"(high) : "r"(at));
    if (low == high) __trap();
}"""
TREE = [2] * 4 + [4] * 2 + [8, 8, 8, 4, 2, 1]  # the wavefronts of each request, by iteration


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_120"])
def test_arguments_are_assumed_aloud_and_data_is_never_guessed(tmp_path, arch):
    found = analysed(write(tmp_path / "k.cu", HANDWRITTEN), arch=arch)
    lasts = {name: each.accesses[-1] for name, each in found.items()}
    assert {
        name: (each.predicted, (each.assumes or "").partition(" if ")[2].partition(";")[0])
        for name, each in lasts.items()
    } == {
        "strided": (32, "argument 4 >= 8"),
        "wide_strided": (32, "argument 5 >= 4"),
        "rows": (4, "argument 4 is a multiple of 8"),
        "long_rows": (4, "argument 5 is a multiple of 8"),
        "by_grid": (32, "`gridDim.x` >= 8"),
        "by_shift": (32, "argument 4 >= 4"),
        "flagged": (8, "argument 4 is not 0"),
        "after_a_loop": (2, ""),
        "late": (8, ""),
        "by_root": (6, ""),
        "row_by_float": (4, ""),
        "from_a_segment": (4, ""),
        "from_below": (27, ""),
        "from_above": (26, ""),
        "exchanged": (8, ""),
        "row_from_a_lane": (4, ""),
        "compacted": (12, ""),
        "by_maximum": (12, ""),
        "counted": (1, ""),
        **dict.fromkeys(("copied_lines", "copied_halves"), (16, "")),
        **dict.fromkeys(
            ("multiplied", "multiplied_unless_one"), (4, "`value` of argument 2 is a multiple of 8")
        ),
        "narrow_tile": (2, ""),
        "shifted": (5, ""),
        "picked_row": (4, ""),
        "pointer_from_memory": (4, ""),
        "on_data": (8, ""),
        "grid_stride": (4, ""),
        "one_thread": (1, ""),
        "column": (32, "argument 4 is a multiple of 32"),
        "tree": (pytest.approx(mean(TREE), abs=1e-3), ""),
        "called": (4, ""),
        "matrices": (16, ""),
        **dict.fromkeys(("gather", "segment", "stride_from_memory", "moved_by_data"), (None, "")),
        **dict.fromkeys(("after_a_search", "by_float", "masked"), (None, "")),
    }
    copies = [found[name].accesses[-2] for name in ("copied_lines", "copied_halves")]
    assert [(copy.predicted, copy.ideal) for copy in copies] == [(4, 4), (8, 8)]
    assumed = {name: last.lanes_depend_on for name, last in lasts.items() if last.predicted}
    assert [assumed[name] for name in ("on_data", "grid_stride", "after_a_loop", "tree")] == [
        "data",
        "arguments",
        None,
        None,
    ]
    assert (found["gather"].unknown_accesses, found["copied_lines"].unknown_accesses) == (1, 0)
    assert lasts["gather"].why_unknown == ON_DATA
    assert lasts["shifted"].assumes == "blocks of 256 (assumed)"
