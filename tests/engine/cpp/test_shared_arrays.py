"""Whether the rows of a shared array can be padded without changing a result."""

import pytest

from tui.engine.cpp.shared_arrays import can_be_reindexed, is_only_indexed

HELPERS = """#define addr(a) (&(a))
#define rintf(a) (&(a))[1]
using Ref = float &;
typedef float &OldRef;
struct Holder { float &held; };
__device__ void fill(float &first, float value);
__device__ float4 &as_float4(float &f) { return *reinterpret_cast<float4 *>(&f); }
__device__ float fabsf(const float &f);
__device__ float either(float f);
__device__ float either(int &i);
__device__ float aliased(Ref f);
template <class... T> __device__ void pack(int n, T &&...values);
template <class T> DEVICE_INLINE T twice(T value) { return value + value; }
"""


def can_pad(statement, declaration="__shared__ __align__(16) float tile[32][32];"):
    text = f"{HELPERS}__global__ void k(float *out) {{\n{declaration}\n{statement}\n"
    return is_only_indexed(f"{text}*out = tile[x][y];\n}}", "tile", text.count("\n") + 1)


@pytest.mark.parametrize(
    "statement",
    [
        "fill(tile[y][x], 1);",
        "fill((c ? tile[y][x] : other), 1);",
        "as_float4(tile[y][x]) = v;",
        "addr(tile[y][x])[t] = 1;",
        "v = rintf(tile[y][x]);",
        "v = fabsf(tile[y][x]);",
        "v = either(tile[y][x]);",
        "v = aliased(tile[y][x]);",
        "pack(1, 2, tile[y][x]);",
        "unseen(tile[y][x]);",
        "object.twice(tile[y][x]);",
        "auto f = [](float &v) {}; f(tile[y][x]);",
        "auto f = [&]() -> float & { return tile[y][x]; };",
        "auto &&f = tile[y][x];",
        "decltype(auto) f = tile[y][x];",
        "Ref f = tile[y][x];",
        "OldRef f = tile[y][x];",
        "float &f{tile[y][x]};",
        "float &f(tile[y][x]);",
        "Holder h = {tile[y][x]};",
        "p = (Pointer)&tile[y][x];",
        "p = __builtin_addressof(tile[y][x]);",
        "(float4 &)tile[y][x] = v;",
        "((float4 *)&tile[y][x])[1] = v;",
        "v = *(float3 *)&tile[y][x];",
        "p = (float4 *)&tile[y][x];",
        "p = &*(float4 *)&tile[y][x];",
        "v = *((float4 *)&tile[y][x] + 1);",
        "v = 2 * (float4 *)&tile[y][x];",
        "v = *(Pointer)&tile[y][x] * 2;",
        "v = (float4 &)tile[y][x] * 2;",
        "static_cast<Ref>(tile[y][x]);",
        "atomicAdd(&tile[y][x] + t, 1);",
        "for (float v : tile[y]) {}",
        "tile[0u][t] = 1;",
        "#define AT(y, x) tile[y][x]\np = &AT(0, 0);",
        "#ifdef OTHER\np = &tile[y][x];\n#endif",
        "#if A\nif (a) {\n#else\nif (f(tile)) {\n#endif\n}",
        "@ tile[y][x] @;",
    ],
)
def test_an_address_that_may_escape_forbids_padding(statement):
    assert not can_pad(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "tile[y][x] += -tile[x][y] * (mask & tile[1][2]); ++tile[y][x];",
        "fill(other, tile[y][x]);",
        "v = twice(tile[y][x]) + twice<float>(tile[x][y]);",
        "v = fmaxf(tile[y][x], __shfl_sync(~0, tile[x][y], 0)) + std::sqrt(tile[y][x]);",
        "atomicAdd(&tile[y][x], tile[x][y]);",
        "float a = tile[y][x], &b = a; const auto c = t ? tile[y][x] : 0;",
        "float2 v = {tile[y][x], 0}; v = make_float2(tile[y][x], 0);",
        "out[(int)tile[y][x]] = float(tile[y][x]) + static_cast<int>(tile[y][x]);",
        'if (tile[y][x]) printf("&tile %f", tile[y][x]);  // &tile',
        "auto f = [&](int i) { return tile[y][i]; };",
        "p = &other.tile;",
        "*(float4 *)&tile[y][x] = *reinterpret_cast<const float4 *>(&tile[x][y]);",
        "v = reinterpret_cast<float2 *>(&tile[y][x])[0];",
        "#if 0\np = &tile[y][x];\n#endif",
    ],
)
def test_uses_by_value_allow_padding(statement):
    assert can_pad(statement)


def test_a_dynamic_array_is_not_padded():
    assert not can_pad("", "extern __shared__ float tile[][32];")


@pytest.mark.parametrize(
    ("text", "is_possible"),
    [
        ("void k() { __shared__ float s[64]; s[i + 1] = s[i == 2]; }", True),
        ("void k() { __shared__ float s[64]; s[i++] = 0; }", False),
        ("void k() { __shared__ float s[64]; s[next(i)] = 0; }", False),
        ("void k() { __shared__ int s[64]; s[s[i]] = 0; }", False),
        ("void k() { __shared__ float s[64]; fill(s); }", False),
        ("__shared__ float s[64]; void k() { s[i] = 0; }", False),
    ],
)
def test_indices_are_rewritten_only_where_all_are_seen_and_have_no_effect(text, is_possible):
    assert can_be_reindexed(text, "s", 1) == is_possible
