"""Launches found in host code. Each expected value is what C++ gives that expression."""

import os
import random
import re
from dataclasses import replace

import pytest

from tui.engine.cpp.host.launches import HostLaunches
from tui.engine.cpp.names import parameter_types, short_name
from tui.engine.model import Kernel, Location, Parameter, Resources
from tui.engine.model.kernel import LambdaBody

UNKNOWN = (None, None, None)
SOME_THREADS = (None, 1, 1)


def kernel(signature, sizes=None, bound=None):
    places = tuple(Parameter(0, size) for size in sizes or [4] * len(parameter_types(signature)))
    resources = Resources(max_threads=bound)
    name = short_name(signature)
    return Kernel("k.cu", name, name, signature, "sm_90", None, "nvidia", resources, places)


def launches(code, signature="k(int)", *others, **given):
    own = kernel(signature, **given)
    return HostLaunches(f'# 1 "/src/k.cu"\n{code}').of(own, [own, *map(kernel, others)])


def blocks(*arguments, **given):
    return {facts.sides for facts in launches(*arguments, **given)}


CASES = [
    ("k<<<n, 128>>>(n);", [(128, 1, 1)]),
    ("k << <n, dim3(1, 256)>> >(n);", [(1, 256, 1)]),
    ("dim3 b(W, H); k<<<n, b>>>(n);", [(32, 4, 1)]),
    ("dim3 b(W * H, H); k<<<n, b>>>(n);", [(128, 4, 1)]),
    ("const dim3 b = {W, 2, 2}; k<<<n, b>>>(n);", [(32, 2, 2)]),
    ("dim3 b; b.y = 64; b.x = W / 8; k<<<n, b>>>(n);", [(4, 64, 1)]),
    ("dim3 a(8, 4); dim3 b(a.y, a.x); k<<<n, b>>>(n);", [(4, 8, 1)]),
    ("auto b = dim3(W); b.x *= 2; k<<<n, b>>>(n);", [(64, 1, 1)]),
    ("k<<<n, SHARED>>>(n);", [(16, 4, 1)]),
    ("k<<<n, up(100, W) * W>>>(n);", [(128, 1, 1)]),
    ("k<<<n, std::min<int>(1 << 9, 0x100)>>>(n);", [(256, 1, 1)]),
    ("k<<<n, (int)ceil(65 / 2.0) + -7 / 2>>>(n);", [(30, 1, 1)]),
    ("k<<<n, 1024 / sizeof(float4)>>>(n);", [(64, 1, 1)]),
    ("k<<<n, Sizes::LATER + inner::W>>>(n);", [(65 + 7, 1, 1)]),
    ("using T = Traits<4>; k<<<n, T::threads>>>(n);", [(128, 1, 1)]),
    ("int t = 64; { int t = 32; t = 16; } k<<<n, t>>>(n);", [SOME_THREADS]),
    ("int t = 64; { int t = 32; k<<<n, t>>>(n); }", [(32, 1, 1)]),
    ("int t = 64; k<<<n, t>>>(n); t = 32;", [(64, 1, 1)]),
    ("int t = 64; if (n > 9) t = 32; k<<<n, t>>>(n);", [(64, 1, 1), (32, 1, 1)]),
    ("int t = 64; if (n) t = 32; if (n) k<<<n, t>>>(n);", [(32, 1, 1)]),
    ("int t = 64; if (n) { t = 32; return; } k<<<n, t>>>(n);", [(64, 1, 1)]),
    ("int t = 64; if (W < H) t = 32; k<<<n, t>>>(n);", [(64, 1, 1)]),
    ("k<<<n, n < 5 ? 32 : 96>>>(n);", [(32, 1, 1), (96, 1, 1)]),
    ("for (int t : {32, 64}) k<<<n, t>>>(n);", [(32, 1, 1), (64, 1, 1)]),
    ("int s[] = {32, 64}; for (;;) k<<<n, s[n]>>>(n);", [(32, 1, 1), (64, 1, 1)]),
    ("switch (n) { case 8: break; case 64: k<<<1, n>>>(n); }", [(64, 1, 1)]),
    ("switch (n) { case 8: case 64: k<<<1, n>>>(n); }", [SOME_THREADS]),
    ("int t = 64; [&] { k<<<n, t>>>(n); }();", [(64, 1, 1)]),
    ("k<<<n, n>>>(n);", [SOME_THREADS]),
    ("k<<<n, dim3(W, n)>>>(n);", [(32, None, 1)]),
    ("k<<<n, given>>>(n);", [UNKNOWN]),
    ("int t = 32; while (t < n) t *= 2; k<<<n, t>>>(n);", [SOME_THREADS]),
    ("int t = 32; for (;;) { k<<<n, t>>>(n); t += 32; }", [SOME_THREADS]),
    ("int t = 32; best(&t); k<<<n, t>>>(n);", [SOME_THREADS]),
    ("int t = 32; grow(t); k<<<n, t>>>(n);", [SOME_THREADS]),
    ("int t = 32; std::cin >> t; k<<<n, t>>>(n);", [SOME_THREADS]),
    ("int t = 32; int &r = t; r = n; k<<<n, t>>>(n);", [SOME_THREADS]),
    ("int t = 32; auto f = [&] { k<<<n, t>>>(n); }; t = n; f();", [SOME_THREADS]),
    ("k<<<n, changing>>>(n);", [SOME_THREADS]),
    ("k<<<n, W / 0>>>(n);", [SOME_THREADS]),
    ("if constexpr (W < H) k<<<n, 32>>>(n);", []),
    ("void *a[] = {&n}; cudaLaunchKernel((void *)k, 1, dim3(8, 8), a, 0, 0);", [(8, 8, 1)]),
    (
        "cudaLaunchConfig_t c = {0}; c.gridDim = n; c.blockDim = {W, H, 1};"
        "cudaLaunchKernelEx(&c, k, n);",
        [(32, 4, 1)],
    ),
    ("cudaLaunchConfig_t c{.blockDim = dim3(96)}; cudaLaunchKernelEx(&c, k, n);", [(96, 1, 1)]),
]


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_the_block_is_worked_out_or_left_unknown(body, expected):
    assert blocks(program(body)) == set(expected)


def test_mangled_code_gives_an_answer():
    words = re.findall(r"\w+|[<>:=*]+|\S", program(" ".join(f"{{ {body} }}" for body, _ in CASES)))
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", 10))):
        chance, changed = random.Random(seed), list(words)
        for at in chance.sample(range(len(words)), 25):
            changed[at] = chance.choice([chance.choice(words), ""])
        sides = [side for block in blocks(" ".join(changed)) for side in block]
        assert all(side is None or side >= 1 for side in sides), seed


def program(body):
    return f"""
        constexpr int W = 32, H = W / 8;
        const dim3 SHARED(16, H);
        namespace inner {{ const unsigned W = 7; }}
        enum Sizes {{ FIRST = 64, LATER }};
        template <int N, int L = 32> struct Traits {{ static constexpr int threads = N * L; }};
        template <class T> T up(T a, T b) {{ if (a == 0) return 0; return (a + b - 1) / b; }}
        void grow(int &size);
        int changing = 32;
        void tune(int size) {{ changing = size; }}
        void go(int n, dim3 given) {{ {body} }}"""


def test_grid_shared_memory_and_arguments_come_with_their_line():
    code = """struct P { const float *x; short a; unsigned stride; dim3 size; };
        void go(float *x, int m) {
            const int n = 1000;
            P p{x, 3}; p.stride = 1; p.size = dim3(5, 6);
            k<<<dim3((n + 255) / 256, 2), 256, 256 * sizeof(double)>>>(n, m, 0.5f, p);
        }"""
    (found,) = launches(code, "k(int, int, float, P)", sizes=[4, 4, 4, 32])
    assert (found.grid, found.dynamic_shared_bytes, found.origin) == ((4, 2, 1), 2048, "k.cu:5")
    members = {"3.a": 3, "3.stride": 1, "3.size.x": 5, "3.size.y": 6, "3.size.z": 1}
    assert {name: value for name, value, *_ in found.arguments} == {"0": 1000, "2": 0.5, **members}


def test_an_array_of_addresses_gives_only_values_that_stay():
    code = """void go() { int a = 1, b = 2; void *all[] = {&a, &b}; b = 3;
        cudaLaunchKernel((void *)k, 1, 32, all); }"""
    assert [argument[:2] for argument in launches(code, "k(int, int)")[0].arguments] == [("0", 1)]


def test_callers_give_a_parameter_its_values():
    code = """void run(int which, int t = 96) { if (which == 1) k<<<1, t>>>(t); }
        int main() { run(1, 64); run(1); run(2, 512); }"""
    assert blocks(code) == {(64, 1, 1), (96, 1, 1)}
    assert SOME_THREADS in blocks(code + "void other() { time_it(run); }")


def test_each_instance_of_a_template_gets_its_own_block():
    code = """template <int N, class T> void run(T *x) { k<N, T><<<1, N * sizeof(T)>>>(x); }
        void go(float *x) { k<2, int><<<1, 96>>>(0); k<2, double><<<1, 32>>>(0); }"""
    names = [f"void k<{arguments}>(int)" for arguments in ("32, float", "8, double", "2, int")]
    assert [blocks(code, name, *names) for name in names[:2]] == [{(128, 1, 1)}, {(64, 1, 1)}]
    assert (96, 1, 1) in blocks(code, names[2]) and (32, 1, 1) not in blocks(code, names[2])


def test_a_default_template_argument_is_not_any_value():
    code = """template <int N, bool B = false> __global__ void k(int) {}
        void go() { k<1><<<1, 32>>>(0); k<1, true><<<1, 64>>>(0); }"""
    names = ("void k<1, false>(int)", "void k<1, true>(int)")
    assert [blocks(code, name, *names) for name in names] == [{(32, 1, 1)}, {(64, 1, 1)}]


def test_instances_that_cannot_be_told_apart_get_no_block():
    code = "void go() { k<one()><<<1, 64>>>(0); k<two()><<<1, 512>>>(0); }"
    assert blocks(code, "void k<1>(int)", "void k<2>(int)") == set()


def test_a_wrapper_that_is_handed_the_kernel_is_followed():
    code = """struct Shape { dim3 grid, block;
            Shape(const dim3 &g, const dim3 &b) : grid(g), block(b) {} };
        template <class K, class... A> void start(K f, const Shape &s, A &&...a) {
            f<<<s.grid, s.block>>>(std::forward<A>(a)...); }
        void go(int n) { const Shape s = Shape(n, dim3(1, 64)); start(k, s, 7);
            start(other, {n, 32}, 8); }"""
    (found,) = launches(code)
    assert (found.sides, found.origin, found.arguments[0][:2]) == ((1, 64, 1), "k.cu:5", ("0", 7))


def test_a_lambda_gets_only_the_launches_that_are_given_it():
    code = """template <class F> void wide(int n, F f) { k<<<n, 512>>>(f); }
        template <class F> void any(int t, F f) { k<<<1, t>>>(f); }
        template <class F> void outer(F f) { any(96, std::move(f)); }
        void go(int n) { k<<<n, 128>>>(
            [=](int i) {});
            k<<<n, 48>>>([=](int i) {});
            auto named = [=](int i) {};
            wide(n, [=](int i) { int named = i; });
            any(64, [=](int i) {});
            outer([=](int i) {});
            k<<<n, 32>>>(named); any(160, named); }"""
    host = HostLaunches(f'# 1 "/src/k.cu"\n{code}')
    kernels = {
        line: replace(kernel("void k<F>(F)"), body=LambdaBody("go", b"", Location("k.cu", line)))
        for line in range(5, 11)
    }
    threads = {
        line: {facts.sides[0] for facts in host.of(own, [*kernels.values()])}
        for line, own in kernels.items()
    }
    assert threads == {5: {128}, 6: {48}, 7: {32, 160}, 8: {512}, 9: {64}, 10: {96}}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("k<<<1, n < 256 ? 1 : 256>>>(1);", {256}),
        ("int t = 128; if (n < t) t = 8; k<<<1, t>>>(1);", {128}),
        ("k<<<1, n < 256 ? 32 : 256>>>(1);", {32, 256}),
        ("k<<<1, n ? 8 : 16>>>(1);", {8, 16}),
        ("k<<<n, 1>>>(1); k<<<n, 256>>>(1);", {1, 256}),
    ],
)
def test_a_fallback_for_tiny_sizes_is_no_shape(body, expected):
    assert {sides[0] for sides in blocks(f"void go(int n) {{ {body} }}")} == expected


def test_a_function_as_a_template_argument_tells_instances_apart():
    code = """template <int T, Op f> void run() { k<f><<<1, T>>>(1); }
        void go() { run<32, plain>(); run<64, typed<float>>(); k<&by::address><<<1, 96>>>(1); }"""
    functions = ("(plain(int))", "void typed<float>(int)", "(by::address(int))")
    names = [f"void k<&{function}>(int)" for function in functions]
    assert [blocks(code, name, *names) for name in names] == [{(n, 1, 1)} for n in (32, 64, 96)]


def test_overloads_and_namesakes_keep_their_own():
    code = """namespace a { void go() { k<<<1, 32>>>(1); } }
        void go() { b::k<<<1, 64>>>(1); b::k<<<1, 96>>>(1, 2); }"""
    names = ("a::k(int)", "b::k(int)", "b::k(int, int)")
    assert [blocks(code, name, *names) for name in names] == [{(n, 1, 1)} for n in (32, 64, 96)]


def test_only_a_certain_launch_may_break_the_kernels_bounds():
    assert blocks("void go() { k<<<1, 512>>>(1); }", bound=128) == {(512, 1, 1)}
    assert blocks("void go(int n) { k<<<1, n ? 512 : 128>>>(1); }", bound=128) == {(128, 1, 1)}


def test_cycles_and_broken_code_end():
    code = """const int A = B, B = A; int f(int n) { return f(n) + f(n + 1); }
        void go(int t) { go(t); k<<<f(1), dim3(A, t)>>>(1); k<<<1, >>>(; }"""
    assert blocks(code) <= {(None, None, 1)}
