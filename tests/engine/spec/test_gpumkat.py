"""gpumkat's files, with a CUDA kernel in place of the Metal library."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.helpers import write
from tui.engine.base.errors import InputError
from tui.engine.spec.files import read_spec

SOURCE = """
__global__ void twice(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 2 * in[i];
}
__global__ void invert(cudaTextureObject_t in, cudaSurfaceObject_t out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    float4 texel = tex2D<float4>(in, x, y);
    surf2Dwrite(1 - texel.x, out, 4 * x, y);
}"""
BUFFERS = [{"name": name, "size": 1024, "type": "float", "contents": [3, 4]} for name in "ab"]
DEBUG = {
    "enabled": True,
    "print_variables": True,
    "step_by_step": False,
    "break_before_dispatch": True,
    "verbosity_level": 0,
    "breakpoints": [{"condition": "BeforeEncoderCreation", "description": "here"}],
    "error_handling": {"break_on_error": True, "min_severity": 1, "catch_warnings": True},
    "timeline": {"enabled": True, "output_file": "t.json", "max_events": 5},
    "async_debug": {"detect_long_running_commands": True, "long_command_threshold": 2.5},
    "low_end_gpu": {
        "enabled": True,
        "compute": {"processing_units_availability": 0.5, "clock_speed_reduction": 0.25},
        "memory": {"bandwidth_reduction": 0.5, "available_memory": 1 << 20},
        "thermal": {"power_limit": 50},
    },
    "thread_control": {
        "enable_thread_debugging": True,
        "dispatch_mode": 5,
        "thread_order_file": "order.txt",
        "custom_thread_group_size": [64, 1, 1],
        "custom_grid_size": [256, 1, 1],
    },
}


def saved(folder, **document):
    write(folder / "k.cu", SOURCE)
    return write(folder / "k.json", json.dumps({"metallib_path": "k.metallib", **document}))


def test_a_run_files_keys_have_their_equivalents_or_a_note(tmp_path):
    write(tmp_path / "order.txt", "128,0,0,96\n0,0,0,32\n32,0,0,32\n")
    log = {"enabled": True, "log_file_path": "k.log", "log_level": 1, "log_timestamps": False}
    spec = read_spec(
        saved(tmp_path, function_name="twice", buffers=BUFFERS, debug=DEBUG, logging=log)
    )
    (case,), debug, imitate = spec.cases, spec.cases[0].debug, spec.cases[0].imitate
    assert (case.block, case.threads) == ([64, 1, 1], [256, 1, 1])
    assert case.order == [[2, 0, 0], [3, 0, 0], [0, 0, 0]]
    assert (debug.break_at, debug.break_on) == (["launch", "upload"], "warning")
    assert (debug.log, debug.log_level, debug.trace) == ("k.log", "warning", "t.json")
    assert (debug.long_launch_ms, debug.print_buffers) == (2500, True)
    assert (imitate.sms, imitate.clock, imitate.bandwidth) == ("50%", 0.75, 0.5)
    for key in ("catch_warnings", "max_events", "thermal"):
        assert any(key in each for each in spec.notes)


def test_images_are_bound_and_buffers_that_the_kernel_does_not_take_are_left(tmp_path, run):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 32, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.png")
    out = {"width": 32, "height": 4, "pixel_format": "R32Float", "texture_usage": ["shader_write"]}
    images = [
        {"name": "out", "bind": {"as": "texture", "index": 1}, **out},
        {"name": "given", "image_path": "in.png", "bind": {"index": 0}},
    ]
    path = saved(tmp_path, function_name="invert", buffers=BUFFERS, image_buffers=images)
    assert run("run", path, "--save", f"out={tmp_path / 'out.npy'}")[0] == 0
    assert np.allclose(np.load(tmp_path / "out.npy"), 1 - pixels[..., :1] / 255, atol=1e-6)


def test_a_suites_assertions_are_all_real(tmp_path, as_json):
    def case(name, kind, expected, **more):
        buffers = [{"name": "a", "size": 1024, "data": [1, 3]}, {"name": "b", "size": 1024}]
        check = {"type": kind, "buffer_name": "b", "index": 1, "expected": expected, **more}
        keys = {"input_buffers": buffers, "assertions": [check]}
        return {"name": f"{kind} {name}", "shader_function": "twice", **keys}

    right = {"buffer_equals": 6, "buffer_near": 6.0005, "not_equals": 7, "less_than": 7}
    wrong = {"buffer_equals": 6.0005, "buffer_near": 6.01, "not_equals": 6, "greater_than": 6}
    cases = [case("pass", *each) for each in right.items()]
    cases += [case("fail", *each) for each in wrong.items()]
    cases.append({**case("skip", "equals", 0), "skip": True, "skip_reason": "later"})
    path = saved(tmp_path, test_cases=cases, generate_report=True, report_path="r.html")
    found = as_json("test", path, status=1)["cases"]
    assert [each["outcome"] for each in found] == [each["name"].split()[1] for each in cases]
    assert "later" in (tmp_path / "r.html").read_text()


def test_a_metal_library_and_an_unknown_key_are_refused(tmp_path):
    with pytest.raises(InputError, match="Put a CUDA file in metallib_path"):
        read_spec(saved(tmp_path, metallib_path="other.metallib", function_name="twice"))
    with pytest.raises(InputError, match="Did you mean 'buffers'"):
        read_spec(saved(tmp_path, function_name="twice", bufers=BUFFERS))
