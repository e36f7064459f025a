"""Reading specs, filling their buffers, and their arithmetic. Nothing here is launched."""

import json
import re

import numpy as np
import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.helpers import SAXPY, spec_file, write
from tui.engine.base.errors import InputError
from tui.engine.runner.buffer_comparison import Comparison, Tolerance
from tui.engine.runner.checks import Checker
from tui.engine.spec.cases import Case
from tui.engine.spec.expressions import evaluate
from tui.engine.spec.files import read_spec
from tui.engine.spec.plan import Plan

A = np.random.default_rng(1).normal(size=(3, 4))


def plan_of(path):
    spec = read_spec(path)
    return Plan(spec, spec.cases[0])


def filled(folder, keys):
    return plan_of(spec_file(folder, args=f'[{{ name = "y", {keys} }}]')).before["y"]


def test_a_spec_is_the_same_however_it_was_saved(tmp_path):
    path = spec_file(tmp_path)
    text, clean = path.read_text(), read_spec(path).cases
    for name, content in {
        "windows.toml": b"\xef\xbb\xbf\r\n# mine\r\n" + text.replace("\n", "\r\n").encode(),
        "loud.toml": text.replace("grid", "Grid").replace("float32", "FLOAT32").encode(),
        "same.json": json.dumps(tomli.loads(text)).encode(),
    }.items():
        (tmp_path / name).write_bytes(content)
        assert read_spec(tmp_path / name).cases == clean, name
    path.write_text(text, "utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_spec(path)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"blok": "[1]"}, "unknown key 'blok'. Did you mean 'block'?"),
        ({"checks": '[{ buffer = "y", expct = "x" }]'}, "in checks. Did you mean 'expect'?"),
        ({"version": 2}, "reads version 1, not 2"),
        ({"kernel": None}, "the key 'kernel' is missing"),
        ({"timeout_s": '"long"'}, "timeout_s: expected `float`"),
        ({"threads": 4}, "either a grid or threads"),
        ({"block": "[2048]"}, "1024"),
        ({"grid": "[1, 70000]"}, "cannot run"),
        ({"grid": '"n / 3"'}, "333.3"),
        ({"grid": 10**400}, "does not fit in 64 bits"),
        ({"includes": '["a\\u0000"]'}, "NUL"),
        ({"checks": '[{ buffer = "y" }]'}, "needs one of expect"),
        ({"cases": "[{ grdi = 1 }]"}, "case 1: unknown key 'grdi'"),
        ({"args": '[{ name = "y", type = "flaot32", shape = 1 }]'}, "float32"),
        ({"args": '[{ name = "y", type = "int8", value = 200 }]'}, "int8 cannot hold 200"),
        ({"args": '[{ name = "y", type = "int", value = 1.5 }]'}, "cannot hold 1.5"),
        ({"args": '[{ name = "y", type = "float", shape = [100000, 100000] }]'}, "8 GiB"),
        ({"args": '[{ name = "y", type = "float", shape = 2, fill = "rand" }]'}, "no fill 'rand'"),
        ({"args": '[{ name = "y", type = "float", shape = 2, fill = [1, 2, 3] }]'}, "shape [3]"),
        ({"args": '[{ name = "y", type = "float", fill = "gone.npy" }]'}, "gone.npy"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan = plan_of(spec_file(tmp_path, **keys))
        assert plan.shape and plan.before


_VALUES = st.recursive(
    st.integers(-2, 40) | st.floats(-1, 9) | st.booleans() | st.sampled_from(["", "n", "x", "1/0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("name"), inner),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(Case.__struct_fields__), _VALUES, max_size=2), st.data())
def test_no_value_of_any_key_gives_a_traceback(tmp_path_factory, changed, data):
    document = tomli.loads("".join(f"{key} = {value}\n" for key, value in SAXPY.items()))
    keys = st.sampled_from(["value", "shape", "fill", "low", "high", "seed", "type"])
    document["args"][data.draw(st.integers(0, 3))] |= data.draw(
        st.dictionaries(keys, _VALUES, max_size=1)
    )
    path = write(tmp_path_factory.getbasetemp() / "any.json", json.dumps(document | changed))
    try:
        assert min(plan_of(path).shape.grid) >= 1
    except InputError as error:
        assert str(error)


def test_cases_take_the_files_keys_and_change_arguments_by_name(tmp_path):
    cases = '[{ args = [{ name = "a", value = 7 }] }, { threads = 100 }]'
    first, second = read_spec(spec_file(tmp_path, cases=cases)).cases
    assert [each.value for each in first.args] == [1000, 7, None, None]
    assert (second.name, second.grid, second.threads) == ("saxpy #2", None, 100)


def test_buffers_are_filled_as_asked(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(A))
    pixels = np.random.default_rng(2).integers(0, 256, (2, 3, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "p.PNG")
    for keys, expected in {
        'type = "double", fill = "a.npy"': A,
        'type = "uint8", fill = "p.PNG", shape = ["rows", "columns", 3]': pixels,
        'type = "float", fill = "p.PNG"': np.float32(np.dstack([pixels / 255, np.ones((2, 3))])),
        'type = "int16", shape = 4, fill = [5, 6]': [5, 6, 0, 0],
        'type = "bfloat16", shape = 2, fill = 1.00390625': [1, 1],  # a tie, rounded to even
        'type = "int", shape = [2, 2], fill = "i * i"': [[0, 1], [4, 9]],
        'type = "half", shape = [2, 2], fill = "identity"': np.eye(2),
        'type = "double", shape = 9, fill = "random", seed = 4': np.random.default_rng(4).random(9),
    }.items():
        values = filled(tmp_path, keys)
        assert values.flags.c_contiguous and np.array_equal(values, expected), keys
    dice = filled(tmp_path, 'type = "int", shape = 500, fill = "random", low = 1, high = 7')
    assert set(dice) == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a @ a.T - 2 * a[:, :3] ** 2", A @ A.T - 2 * A[:, :3] ** 2),
        ("exp(a) / sum(exp(a), axis=1, keepdims=True)", np.exp(A) / np.exp(A).sum(1)[:, None]),
        ("where(a > 0, a, 0)[::-1, 1]", np.maximum(A, 0)[::-1, 1]),
        ("a > 0 && a < 1.0f", (A > 0) & (A < 1)),
        ("(1u << 40) * (1 << 20) >> 59", 2),
        ("einsum('ij,kj->ik', a, a)", A @ A.T),
        ("max(a, 0)", np.maximum(A, 0)),
        ("np.max(a, axis=0) + a.mean()", A.max(0) + A.mean()),
        ("a.reshape(2, 6)[..., None].shape[1]", 6),
    ],
)
def test_expressions_are_numpys(text, expected):
    assert np.allclose(evaluate(text, {"a": A}), expected)


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os')", "a.__class__", "a.tofile('x')", "[e for e in a]", "lambda: 1"),
        *("sum(a, out=a)", "zeros(10**12)", "a +", "b", "a @ a", "-" * 3000 + "a", "a[9]"),
        *("9**9**9", "1 << 10**9", "outer(arange(10**6), arange(10**6))", "tile(a, 10**10)"),
        *("convolve(ones(10**7), ones(10**7))", "pad(a, 10**6)", "a ? 1 : 0"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        evaluate(text, {"a": A})


@given(st.floats(-1e4, 1e4, width=32), st.integers(0, 5))
def test_ulps_are_steps_between_floats(start, steps):
    got = expected = np.float32([start])
    for _ in range(steps):
        got = np.nextafter(got, np.float32(np.inf))
    assert Comparison.of("y", got, expected, Tolerance(0, 0, 3)).wrong[0] == (steps > 3)


def test_a_nan_or_an_infinity_is_near_only_itself():
    got, expected = np.float32([np.nan, 1, np.inf, 1]), np.array([1, np.nan, np.inf, np.inf])
    wrong = Comparison.of("y", got, expected, Tolerance(1, 1, 9)).wrong
    assert list(wrong) == [True, True, False, True]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ('buffer = "y", expect = "2 * y + 1"', "reads `y` as it was before the launch"),
        ('buffer = "y[3:1]", expect = 7', "has no elements"),
        (f'buffer = "y", expect = 7, index = {10**18}', "no index"),
        ('buffer = "y", file = "cut.npy"', "not a whole .npy"),
    ],
)
def test_a_check_that_cannot_tell_right_from_wrong_is_refused(tmp_path, check, message):
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY\1\0\x10\0{'descr': '<f4',")
    args = '[{ name = "y", type = "float32", shape = 4 }]'
    sound = '{ buffer = "y", expect = "zeros_like(y) + y.size" }'
    plan = plan_of(spec_file(tmp_path, args=args, checks=f"[{sound}, {{ {check} }}]"))
    checker = Checker(plan, lambda check: {})
    assert list(checker.expected(0)) == [4] * 4
    with pytest.raises(InputError, match=message):
        checker.complaints(plan.before)


def test_sizes_worked_out_scalars_and_literal_defines_are_plain_numbers(tmp_path):
    args = """[{ name = "n", type = "size_t", value = "2 * TILE" },
               { name = "y", type = "int32", shape = "n", fill = "(i - n) * HALF * 2" }]"""
    keys = {"defines": '["TILE=2u", "HALF=0.5f"]', "block": '"n"', "shared_bytes": '"-(-n // 3)"'}
    plan = plan_of(spec_file(tmp_path, args=args, **keys))
    assert (plan.block[0], plan.shared_bytes, list(plan.before["y"])) == (4, 2, [-4, -3, -2, -1])
