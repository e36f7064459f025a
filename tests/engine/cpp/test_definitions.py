"""Finding the kernels that source defines, and telling which of them were built."""

from pathlib import Path

import pytest

from tui.engine.cpp.definitions import built_among, definitions_in, kernel_macros
from tui.engine.model import Location

PATH = Path("/project/k.cu")
LATER = "\nvoid host() { }\nnamespace n { int f(int v) { return v; } }\n__global__ void last() {}"


def defined(text, *others):
    return definitions_in(PATH, text, kernel_macros([text, *others]))


@pytest.mark.parametrize(
    "text",
    [
        "#define INST(T) template __global__ void k<T>(T *);\nINST(float)\nINST(int)",
        "#define INST(T) template __global__ void k<T>(T *)\nINST(float);",
        "#define DECL(n) __global__ void n(float *, S = S{});\nDECL(a)",
        "#define DECL(n) __global__ void n();\n#define TWO DECL(a) DECL(b)\nTWO",
        "#define DECL(n) __global__ void n();\n#define LIST(M) M(a) M(b)\nLIST(DECL)",
        "#define DECL(n) __global__ void n()\nLIST_OF_A_HEADER(DECL)",
        "#define DECL(n) namespace q { __global__ void n(); }\nDECL(a)",
        "#define DECL(n) __global__ void n(); void run_##n() { n<<<1, 1>>>(); }\nDECL(a)",
        "#define X(n) __global__ void n() {}\n#undef X\n#define X(n) __global__ void n();\nX(a)",
        "#define UNUSED(n) /* a \\\n b */ \\\n __global__ void n() {}",
        'auto text = R"x(\n")"\n__global__ void k() {}\n)x";',
        "// continued \\\n__global__ void k() {}",
        "#if 0\n#if A\n#else\n__global__ void k() {}\n#endif\n#endif",
        "#if 1\n#elif B\n__global__ void k() {}\n#endif",
        "struct S { friend __global__ void k(); void f() {} };",
    ],
)
def test_what_defines_no_kernel_is_not_listed_and_hides_none(text):
    (last,) = defined(text + LATER)
    assert (last.name, last.location.line) == ("last", (text + LATER).count("\n") + 1)


@pytest.mark.parametrize(
    ("text", "name", "parameters"),
    [
        ("template <int N> __attribute__((global)) void k() {}", "k", ("N",)),
        ("template <int N> __attribute__((used, global)) void k() {}", "k", ("N",)),
        ("template <int N> KERNEL void k() {}", "k", ("N",)),
        ("template <int N = (1 > 2), int M = 1 << 3> __global__ void k() {}", "k", ("N", "M")),
        ("template <class T, T V = T{}> EXPORT __global__ auto k() -> void {}", "k", ("T", "V")),
        ("template <@> __global__ void k(@ $) { ) }", "k", ("...",)),
        ("__global__ void BOUNDS(256) k(float *RESTRICT x) noexcept(true) {}", "k", None),
        ("__global__ void (k)(int) {}", "k", None),
        ("__global__ void NAME(k)(int) {}", "NAME(k)", None),
        ("__global__ MY_HEAD {}", "MY_HEAD", None),
        ("#define HEAD(n) template <int N> __global__ void n##_k()\nHEAD(a) {}", "a_k", ("N",)),
        ("#define DEF(n) __global__ void n() {}\n#define ALL(M) M(a)\nALL(DEF)", "ALL(DEF)", None),
        (
            "#define HEAD(n) __global__ void n()\n#define ALL(M) M(a) {}\nALL(HEAD)",
            "ALL(HEAD)",
            None,
        ),
        ("#define DEF(n) __global__ void n() {}\nLIST_OF_A_HEADER(DEF)", "DEF", None),
        ("#define DEF(n, body) __global__ void n() body\nDEF(a, {})", "DEF(a, {})", None),
        ("#define DEF(n) __global__ void n() {}\n#define TO DEF\nTO(a)", "TO(a)", None),
        ("#if A\n#define G __global__\n#else\n#define G\n#endif\nG void k() {}", "k", None),
        ('auto a = "/*"; char b = \'"\';\n__global__ void k() {} auto c = "*/";', "k", None),
        (
            "namespace a {\n#if A\nvoid f() {\n#else\nint f() {\n#endif\n}}\nKERNEL void k() {}",
            "k",
            None,
        ),
    ],
)
def test_no_way_of_writing_a_kernel_loses_it(text, name, parameters):
    found = defined(text + LATER, "#define KERNEL __global__")
    assert [(kernel.name, kernel.template_parameters) for kernel in found] == [
        (name, parameters),
        ("last", None),
    ]


def test_macros_that_double_at_each_level_end():
    levels = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(80))
    assert [k.name for k in defined(f"#define M0 __global__ void k() {{}}\n{levels}M80")] == ["M80"]


@pytest.mark.parametrize(
    ("between", "other", "is_excused"),
    [
        ("#else", "__global__ void k(float* __restrict__, int n = 2) {}", True),
        ("#elif B\n#if C", "__global__ void k(float *y, int m) {}", True),
        ("#else", "__global__ void k(short *x, int n) {}", False),
        ("#else", "template <int N> __global__ void k(float *x, int n) {}", False),
        ("#else", "namespace other { __global__ void k(float *x, int n) {} }", False),
        ("#endif\n#ifdef B", "__global__ void k(float *x, int n) {}", False),
        ("#if B", "__global__ void k(float *x, int n) {}", False),
        ("#endif", "template <class T> __global__ void k(T *x, int n) {}", False),
    ],
)
def test_only_the_same_kernel_in_another_branch_counts_as_built(between, other, is_excused):
    found = defined(f"#ifdef A\n__global__ void k(float *x, int n) {{}}\n{between}\n{other}")
    built = built_among(found, {"k(float*, int)": Location(str(PATH), 2)})
    assert list(built.values()) == [True, is_excused]
