"""Specs on the CPU: what must pass, and the faults that must be caught."""

import pytest

from tests.helpers import RUNNING, SAMPLES, SAXPY_SOURCE, in_ci, spec_file, write
from tui.engine.project.options import Options
from tui.engine.runner import session as sessions
from tui.engine.runner.case_run import run_case
from tui.engine.runner.session import Session
from tui.engine.spec.files import is_meant_as_spec, read_spec

FAULTS = {
    "wrong": "2 of 100 elements (rtol 1e-05). First: y[70] is 0, expected 71. Worst: y[90] is -100",
    "overrun": "Thread (36,0,0) of block (1,0,0) writes 4 bytes at offset 400 of `y`",
    "one_byte_over": "Thread (1,0,0) of block (1,0,0) writes 1 byte at offset 400 of `y`",
    "read_before": "Thread (0,0,0) of block (0,0,0) reads 4 bytes at offset -4 of `x`",
    "shared_overrun": "Thread (63,0,0) of block (0,0,0) writes 4 bytes at offset 252 of `tile`",
    "misaligned": "not aligned to 16 bytes",
    "forgets_the_last": "1 of the 100 elements of `y` were never written, the first being y[99]",
    "no_barrier": "barrier between them",
    "lucky": "reads offset 0 of `one`",
    "lost_update": "reads offset 0 of `y`",
    "waits_for_a_block": "A race",
    "endless": "timed out after 0.3 s: thread (3,0,0) of block (0,0,0)",
    "asserts": "Thread (2,0,0) of block (1,0,0) fails the assertion `I != 66`",
    "inline_ptx": "reaches inline PTX",
}


def results_of(path, source=None):
    spec = read_spec(path)
    with Session(None, Options()) as session:
        return {
            each.name: run_case(session, spec, each)
            for each in spec.cases
            if source in (None, each.source)
        }


@pytest.mark.exhaustive
def test_every_sample_has_a_spec_that_passes(as_json):
    cases = as_json("test", SAMPLES)["cases"]
    assert {(e["outcome"], e["device"], e["time_ms"]) for e in cases} == {
        ("pass", "emulator", None)
    }


def test_every_sample_kernel_has_a_case():
    cases = [
        case
        for path in SAMPLES.glob("*.toml")
        if is_meant_as_spec(path)
        for case in read_spec(path).cases
    ]
    assert len(cases) == sum(path.read_text().count("__global__") for path in SAMPLES.glob("*.cu"))


@pytest.mark.parametrize("source", in_ci("features.cu", of=("features.cu", "libraries.cu")))
def test_what_sound_kernels_use_gives_numpys_results(source):
    results = results_of(RUNNING / "features.toml", source)
    assert {name: e.message for name, e in results.items() if e.outcome != "pass" or e.notes} == {}
    printed = {result.printed for result in results.values()}
    assert printed == ({"", "out[0] is about 7\n"} if source == "features.cu" else {""})


def test_each_planted_fault_is_named_at_its_line_and_the_next_case_runs():
    results = results_of(RUNNING / "faults.toml")
    lines = (RUNNING / "faults.cu").read_text().splitlines()
    assert results.pop("sound").outcome == "pass"
    assert results.keys() == FAULTS.keys()
    for name, result in results.items():
        assert FAULTS[name] in result.message
        assert result.outcome == ("skip" if name == "inline_ptx" else "fail")
        for number in (at for at, line in enumerate(lines, 1) if line.endswith(f"// {name}")):
            assert f"faults.cu:{number}" in result.message


def test_a_file_with_host_code_and_a_kernel_that_cannot_be_emulated_runs_its_others(tmp_path):
    source = """#ifdef __CUDACC__
    namespace blas {
    __global__ void saxpy(int n, float a, const float *x, float *y) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += 1024) y[i] += a * x[i];
    }
    __global__ void waits(int n, float a, const float *x, float *y) { y[0] = *(float *)malloc(n); }
    __global__ void deep(int n, float a, const float *x, float *y) {
        y[0] = tex3D<float>(n, a, a, a) + '{';
    }
    }
    int main() { blas::saxpy<<<1, 32>>>(0, 0, 0, 0); return cudaDeviceSynchronize(); }
    #endif
    """
    source += "void host(volatile float *x) {" + "x[1] += x[2];" * 100 + "}"  # which has lines too
    cases = '[{ kernel = "saxpy" }, { kernel = "waits" }, { kernel = "deep" }]'
    results = results_of(spec_file(tmp_path, source=source, cases=cases))
    assert [each.outcome for each in results.values()] == ["pass", "skip", "skip"]
    assert "a function that needs tex3D, at saxpy.cu:7" in results["deep"].message


def test_a_kernel_may_have_the_name_of_another_function(tmp_path):
    source = 'extern "C" __global__ void mmap() {}\n__device__ int saxpy(int x) { return x; }\n'
    assert results_of(spec_file(tmp_path, source=source + SAXPY_SOURCE))["saxpy"].outcome == "pass"


def test_a_template_is_found_however_the_compiler_spells_its_arguments(tmp_path):
    source = """typedef float real;
    template <class T, int N = 1> __global__ void saxpy(T *y) { y[0] = N; }
    template __global__ void saxpy<float, 2>(float *);"""
    keys = {"args": None, "grid": None, "checks": None, "max_registers": 99, "template": '["real"]'}
    result = results_of(spec_file(tmp_path, source=source, **keys))["saxpy"]
    assert result.kernel.name == "saxpy<float, 1>"


def test_a_source_with_an_error_is_compiled_once_for_all_its_cases(tmp_path, monkeypatch):
    calls, real = [], sessions.report_for
    monkeypatch.setattr(sessions, "report_for", lambda *given: calls.append(1) or real(*given))
    results = results_of(spec_file(tmp_path, source="__global__ void saxpy(", cases="[{}, {}]"))
    assert ([each.outcome for each in results.values()], calls) == (["error"] * 2, [1])


def test_a_change_as_small_as_rounding_is_said_to_be_that(tmp_path):
    source = """__global__ void saxpy(int n, float a, const float *x, float *y) {
        atomicAdd(y, 1.0f / (threadIdx.x + 3));
    }"""
    checks = '[{ buffer = "y", index = 0, expect = 0, ulp = 0 }]'
    result = results_of(spec_file(tmp_path, source=source, checks=checks))["saxpy"]
    assert "rounding of float atomics, widen the tolerance" in result.message


def test_the_timeout_is_of_the_launch_and_not_of_compiling(tmp_path, as_json):
    assert as_json("run", spec_file(tmp_path, timeout_s=0.05))["cases"][0]["outcome"] == "pass"


def test_without_a_compiler_it_says_so(tmp_path, run, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, errors = run("test", spec_file(tmp_path))
    assert (status, "needs a C++ compiler" in errors) == (2, True)


@pytest.mark.parametrize("order", ['"alternating"', "[3, 1]", '"order.txt"'])
def test_blocks_run_in_the_order_asked_and_are_compared_with_linear(tmp_path, order):
    source = """__global__ void saxpy(int *count, int *turns) {
        turns[atomicAdd(count, 1)] = blockIdx.x;
    }"""
    args = """[{ name = "count", type = "int", shape = 1, fill = 0 },
               { name = "turns", type = "int", shape = 4 }]"""
    (tmp_path / "order.txt").write_bytes(b"\xef\xbb\xbfx;y;z\r\n\r\n3;0;0\r\n1;0;0 # next\r\n")
    keys = {"args": args, "block": 1, "order": order, "checks": None, "races": "false"}
    result = results_of(spec_file(tmp_path, source=source, **keys))["saxpy"]
    assert list(result.after["turns"]) == ([0, 2, 1, 3] if "alt" in order else [3, 1, 0, 2])
    assert "the result changes with blocks in linear order" in result.message


def test_structs_namespaces_shifts_and_casts_are_a_gpus():
    results = results_of(RUNNING / "structs.toml").values()
    assert [(each.outcome, each.notes) for each in results] == [("pass", [])] * 3


def test_a_mistake_in_a_struct_or_a_symbol_is_named(tmp_path):
    text = (RUNNING / "structs.toml").read_text().replace("structs.cu", str(RUNNING / "structs.cu"))
    text = text.replace('"int32", value = 20', '"float32", value = 20')
    text = text.replace(', symbol = "near::bias"', "").partition('[[cases]]\nkernel = "at')[0]
    struct, symbol = (
        each.message for each in results_of(write(tmp_path / "k.toml", text)).values()
    )
    assert "`job.count` is one float32, but that member is int count" in struct
    assert "could be near::bias and far::bias" in symbol


def test_a_cast_that_keeps_the_cpus_result_is_no_failure_of_the_kernel(tmp_path):
    source = SAXPY_SOURCE.replace("y[i] = a * x[i] + y[i];", "{ int k = a * 1e20f; y[i] = k; }")
    spec = spec_file(tmp_path, source=source, checks='[{ buffer = "y", expect = "2.0 ** 31" }]')
    result = results_of(spec)["saxpy"]
    assert (result.outcome, "at saxpy.cu:3, gave the CPU's" in result.message) == ("skip", True)
