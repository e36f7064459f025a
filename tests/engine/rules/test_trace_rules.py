import pytest

from tests.traced import A100, ALL_REDUCE, Program, summary_of, training
from tui.engine.analysis.traces import open_recording
from tui.engine.model import Location
from tui.engine.traces.idle import Cause


def tiny_kernels(program):
    program.work(5000)
    for _ in range(100):
        program.work(30)
        program.launch("tiny()", 3)


def tiny_kernels_in_a_graph(program):
    call = program.call("cudaGraphLaunch")
    for _ in range(400):
        program.run("tiny()", 3, call)
        program.free[7] += 3


def item(program):
    with program.inside("train.py(41): step", "python_function"), program.inside("aten::item"):
        program.copy("DtoH (Device -> Pinned)", 4, 2)
        program.wait()
    program.work(600)


def copying(memory):
    return lambda program: program.copy(f"HtoD ({memory} -> Device)", 8 << 20, 900)


def allocating(program):
    program.call("cudaMalloc", 7000)


def launching(name, length=900, **arguments):
    return lambda program: program.launch(name, length, **arguments)


PLANTED = {
    "launch-bound": (tiny_kernels, 3 * (100 + 99 * 32)),
    "host-sync": (item, 2 * 612),
    "pageable-copy": (copying("Pageable"), 3 * 900),
    "exposed-communication": (launching(ALL_REDUCE, grid=8), 3 * 900),
    "small-grid": (launching("scan(int*)", grid=27), 3 * 900 * 0.75),
    "no-tensor-cores": (launching("ampere_sgemm_128x64_nn"), 3 * 900 * (1 - 19.5 / 156)),
    "allocator-stall": (allocating, 2 * 2075),
}
HEALTHY = {
    "plain": lambda program: None,
    "a graph of tiny kernels": tiny_kernels_in_a_graph,
    "a wait that work follows at once": lambda program: program.wait(),
    "a pinned copy": copying("Pinned"),
    "a small pageable copy": lambda program: program.copy("HtoD (Pageable -> Device)", 8, 400),
    "an overlapped collective": launching(ALL_REDUCE, grid=8, stream=9),
    "a small grid beside other work": launching("scan(int*)", grid=4, stream=9),
    "a small grid that is brief": launching("scan(int*)", 4, grid=1),
    "a custom all-reduce": launching("vllm::cross_device_reduce_1stage<half>()", grid=36),
    "tensor cores": launching("ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn"),
    "a user's own product": launching("my_sgemm_naive(float*)"),
    "an allocation while the GPU works": lambda program: program.call("cudaMalloc", 2000),
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_planted_fault_is_found_alone_with_its_cost(tmp_path, rule):
    step, cost_us = PLANTED[rule]
    [finding] = summary_of(tmp_path, training(step)).findings
    assert (finding.rule, finding.severity) == (rule, "warning")
    assert finding.cost_ns == pytest.approx(1000 * cost_us, rel=0.03)


@pytest.mark.parametrize("case", HEALTHY)
def test_a_look_alike_has_no_finding(tmp_path, case):
    assert summary_of(tmp_path, training(HEALTHY[case])).findings == []


def test_a_wait_names_its_python_line(tmp_path):
    [finding] = summary_of(tmp_path, training(item)).findings
    assert finding.location == Location("train.py", 41)
    assert "train.py:41" in finding.message


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("def step(x):\n    y = x.sum()\n    return y.item()\n", 43),
        ("def step(x):\n    x.item()\n    return x.item()\n", 41),
        ("def renamed(x):\n    return x.item()\n", 41),
        ("def step(:", 41),
    ],
)
def test_the_source_narrows_a_functions_line_to_its_one_such_call(tmp_path, body, line):
    def reading(program):
        with (
            program.inside("train.py(41): step", "python_function"),
            program.inside("<built-in method item of Tensor object at 0x7f>", "python_function"),
        ):
            program.wait()
        program.work(600)

    (tmp_path / "train.py").write_text("\n" * 40 + body)
    [finding] = summary_of(tmp_path, training(reading)).findings
    assert finding.location == Location("train.py", line)


def test_a_gpu_without_tensor_cores_is_not_told_to_use_them(tmp_path):
    gpu = {**A100, "name": "NVIDIA GeForce GTX 1660 Ti", "computeMajor": 7, "computeMinor": 5}
    program = training(launching("volta_sgemm_128x64_nn"), deviceProperties=[gpu])
    assert summary_of(tmp_path, program).findings == []


def ranks(*delays_by_rank):
    """Each collective ends together on all ranks."""
    programs = [Program(distributedInfo={"rank": rank}) for rank in range(len(delays_by_rank))]
    for delays in zip(*delays_by_rank, strict=True):
        for program, delay in zip(programs, delays, strict=True):
            program.launch(length=5000 + delay)
            program.launch(ALL_REDUCE, 100 + max(delays) - delay, grid=8)
    return programs


def test_the_straggler_is_the_rank_that_is_waited_for(tmp_path):
    findings = summary_of(tmp_path, *ranks([0] * 4, [0] * 4, [2000] * 4, [0] * 4)).findings
    [finding] = [finding for finding in findings if finding.rule == "straggler-rank"]
    assert (finding.gpus, finding.cost_ns) == (("rank 2",), 8_000_000)


@pytest.mark.parametrize("delays", [([0] * 4, [10] * 4), ([0, 2000] * 2, [2200, 0] * 2)])
def test_even_ranks_and_ranks_that_take_turns_have_no_straggler(tmp_path, delays):
    findings = summary_of(tmp_path, *ranks(*delays)).findings
    assert "straggler-rank" not in {finding.rule for finding in findings}


def test_a_graph_whose_kernels_are_missing_is_not_taken_for_a_stall(tmp_path):
    def graph(program):
        program.call("cudaGraphLaunch")
        program.free[7] += 9000
        program.call("cudaMalloc", 12000)

    summary = summary_of(tmp_path, training(graph))
    assert summary.findings == []
    assert summary.idle_causes[0].cause is Cause.UNRECORDED_GRAPH
    assert summary.unchecked


def test_holes_inside_a_graph_are_its_missing_kernels(data):
    summary = open_recording([data / "traces/a100_graphs_compile"]).summary()
    assert summary.idle_causes[0].cause is Cause.UNRECORDED_GRAPH
    assert summary.notes
    # Its steps' spans overlap, and it starts with work from before the first.
    assert summary.step_ns == pytest.approx(216e6, rel=0.01)


def test_a_late_launch_that_then_waits_on_the_gpu_is_the_hosts_fault_only_until_then(tmp_path):
    def held_back(program):
        program.work(7000)
        program.free[7] += 9000
        program.launch()

    [gaps] = summary_of(tmp_path, training(held_back, steps=1)).gaps
    assert (gaps.total(Cause.HOST), gaps.total(Cause.DEPENDENCY)) == (2_069_000, 6_931_000)


REAL = {
    "a100_alexnet": {"allocator-stall", "pageable-copy"},
    "a100_ddp": {"launch-bound", "exposed-communication"},
    "h100_bert": {"launch-bound", "host-sync"},
    "mi300x_compile": set(),
    "mi300x_vllm_graph": set(),
    "nvidia_two_ranks": {"exposed-communication"},
    "v100_resnet50_2021": {"no-tensor-cores", "launch-bound", "pageable-copy"},
}


@pytest.mark.parametrize("name", REAL)
def test_real_traces_have_the_findings_that_they_were_read_for(data, name):
    summary = open_recording([data / "traces" / name]).summary()
    assert {finding.rule for finding in summary.findings} == REAL[name]
    for gaps in summary.gaps:
        assert sum(map(gaps.total, Cause)) == gaps.part.split.idle_ns
    busy = sum(part.split.busy_ns for part in summary.parts)
    assert sum(summary.exposed_ns.values()) == busy
