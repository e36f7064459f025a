"""What `diff --fail-on regression` calls the same finding, and what it leaves unchecked."""

import pytest

from tests.helpers import run_tool, write

HEAD = "(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c)"
SHARED = "__shared__ float s[2048], t[2048]; s[i] = a[i]; t[i] = b[i]; __syncthreads();\n"
# Each kernel's body before and after, and how many warnings are then added, kept and fixed.
EDITS = {
    "other_buffer": ("c[i] = a[64 * i] + b[i];", "c[i] = a[i] + b[64 * i];", (1, 0, 1)),
    "other_load": (
        "float x = a[64 * i];\nfloat y = a[i + 32];\nc[i] = x * y;",
        "float x = a[i];\nfloat y = a[64 * i + 32];\nc[i] = x * y;",
        (1, 0, 1),
    ),
    "other_array": (f"{SHARED}c[i] = s[32 * i];", f"{SHARED}c[i] = t[32 * i];", (1, 0, 1)),
    "other_value": (
        "float x = a[i] * 0.1;\nfloat y = b[i] + 0.3f;\nc[i] = x / y;",
        "float x = a[i] * 0.1f;\nfloat y = b[i] + 0.3;\nc[i] = x / y;",
        (1, 0, 1),
    ),
    "other_in_line": (
        "c[i] = a[64 * i] + a[i + 9000];",
        "c[i] = a[i] + a[64 * i + 9000];",
        (1, 0, 1),
    ),
    "second_in_line": ("c[i] = a[64 * i];", "c[i] = a[64 * i] + a[64 * i + 9000];", (1, 0, 1)),
    "other_literal": (
        "c[i] = a[i] * 0.3 + b[i] * 0.7f;",
        "c[i] = a[i] * 0.3f + b[i] * 0.7;",
        (1, 0, 1),
    ),
    "into_a_loop": (
        "float x = a[64 * i];\nc[i] = x;",
        "float s = 0;\nfor (int j = 0; j < *b; j++) s += a[blockIdx.x + j + i * 1024];\n*c = s;",
        (1, 0, 1),
    ),
    "reordered": ("c[i] = a[64 * i] - a[i + 9000];", "c[i] = a[i + 9000] - a[64 * i];", (0, 1, 0)),
    "moved": ("c[64 * i] = a[i];", "\n\nfloat x = b[i];\nc[64 * i] = a[i] + x;", (0, 1, 0)),
    "hoisted": ("c[i] = a[64 * i];", "int at = 64 * i;\nfloat v = a[at];\nc[i] = v;", (0, 1, 0)),
    "retuned": ("c[i] = a[i] * 0.1;", "c[i] = a[i] * 0.7 + b[i];", (0, 1, 0)),
    "renamed": ("c[i] = a[64 * i];", "c[i] = input[64 * i];", (0, 1, 0)),
}


def side(folder, which):
    kernels = (
        f"__global__ void {name}{head} {{\nint i = threadIdx.x;\n{bodies[which]}\n}}\n"
        for name, bodies in EDITS.items()
        for head in [HEAD.replace(" a,", " input,") if "input" in bodies[which] else HEAD]
    )
    return write(folder / str(which) / "k.cu", "".join(kernels))


def tallies(found):
    return {
        kernel["name"]: tuple(
            sum(each["severity"] == "warning" for each in kernel[f"findings_{state}"])
            for state in ("added", "kept", "fixed")
        )
        for kernel in found["kernels"]
    }


def test_a_finding_is_kept_only_if_it_is_about_the_same_access_or_value(tmp_path, as_json):
    found = as_json("diff", side(tmp_path, 0), side(tmp_path, 1))
    assert tallies(found) == {name: edit[2] for name, edit in EDITS.items()}


def test_accesses_are_told_apart_without_source_too(tmp_path, as_json):
    cubins = [tmp_path / f"{which}.cubin" for which in (0, 1)]
    for which, cubin in enumerate(cubins):
        run_tool("nvcc", "-cubin", "-arch=sm_90", side(tmp_path, which), "-o", cubin)
    found = tallies(as_json("diff", *cubins))
    names = "other_buffer", "moved", "hoisted", "renamed"
    assert [found[name] for name in names] == [EDITS[name][2] for name in names]


@pytest.mark.parametrize(
    ("old", "new", "status", "kinds"),
    [
        ("swapped/old", "swapped/new", 1, []),
        ("became_template/old", "became_template/new", 2, ["kernel"]),
        ("became_template/new", "became_template/old", 0, []),
        ("cannot_launch/unbounded.cu", "cannot_launch/bounded.cu", 0, []),
        ("cannot_launch/bounded.cu", "cannot_launch/unbounded.cu", 1, []),
        ("broken/good.cu", "broken", 2, ["input"]),
    ],
)
def test_the_shared_cases(data, as_json, old, new, status, kinds):
    sides = (data / "defaults/gates" / each for each in (old, new))
    found = as_json("diff", *sides, "--block=1024", "--fail-on=regression", status=status)
    assert [each["kind"] for each in found["unchecked"]] == kinds


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("raw", "source_sass", 2), ("raw", "raw_base", 0)],
)
def test_a_check_is_a_gap_unless_neither_side_can_supply_it(data, run, old, new, status):
    sides = (data / f"ncu/rtx3090_gemm_naive.{page}.csv" for page in (old, new))
    assert run("diff", *sides, "--fail-on=regression")[0] == status


def test_a_parameter_named_as_a_member_can_be_renamed(tmp_path, run):
    kernel = "__global__ void k(float *{0}, float *y) {{\ny[0] = {0}[threadIdx.x * 64]; }}"
    sides = [write(tmp_path / name / "k.cu", kernel.format(name)) for name in ("x", "in")]
    assert run("diff", *sides, "--fail-on=regression")[0] == 0


def test_a_headers_kernel_that_lost_its_code_is_unchecked(tmp_path, as_json):
    for name, head in (("old", ""), ("new", "template <int N> ")):
        write(tmp_path / name / "k.cuh", head + "__global__ void k() {}")
        write(tmp_path / name / "k.cu", '#include "k.cuh"\n__global__ void other() {}')
    found = as_json(
        "diff", tmp_path / "old/k.cu", tmp_path / "new/k.cu", "--fail-on=regression", status=2
    )
    assert [gap["name"] for gap in found["unchecked"]] == ["k"]
