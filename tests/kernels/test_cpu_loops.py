"""The CPU's loops, their checks, and the choice of CPUs and sizes."""

import os
import re
import threading

import numpy as np
import pytest
from llvmlite import binding

from tests.helpers import write
from tui.engine.base.errors import InputError
from tui.engine.devices.cpu.team import Team
from tui.engine.devices.cpu.topology import Host, allowed_cpus
from tui.engine.model.roofline import PATTERNS, Case
from tui.engine.roofline import checks, cpu_plan, timer
from tui.engine.roofline.cpu_bench import CpuBench
from tui.engine.roofline.settings import LOOPS, Settings
from tui.kernels import numpy_loops, vector_loops
from tui.kernels.vector_loops import AVX2, AVX512, NEON, PLAIN, VECTORS_PER_STEP, Loop

CPUS = allowed_cpus()[:2]


def run_vector(loop, first, second, trials, one):
    gate, times = np.zeros(1, np.int64), np.zeros(4, np.int64)
    places = gate.ctypes.data, 1, times.ctypes.data, vector_loops.address_of(loop)
    buffers = first.ctypes.data, second.ctypes.data, first.nbytes
    return vector_loops.together()(*places, *buffers, trials, one)


def aligned(values):
    room = np.empty(values.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: values.nbytes].view(values.dtype)
    copy[:] = values
    return copy


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("operations", "streams"), [(1, 1), (2, 2), (7, 4)])
def test_vector_loops_do_each_multiply_and_add(dtype, operations, streams):
    # With 2 in place of 1, a multiply that was left out shows too.
    start = np.random.default_rng(1).integers(-9, 9, 5 * 384).astype(dtype)
    once = start
    for _ in range(operations // 2):
        once = once * 2 + 2
    once = once + 2 * (operations % 2)
    for pattern in PATTERNS:
        first, second = aligned(start), aligned(start * np.nan)
        loop = Loop(pattern, start.itemsize, operations, streams, pattern == "copy")
        checksum = run_vector(loop, first, second, 3 if pattern == "read" else 1, 2.0)
        if pattern == "read":
            assert checksum == int(start.sum()) * 3 * operations % 2**32
        assert np.array_equal(first, once if pattern == "update" else start)
        assert np.array_equal(second, once) == (pattern == "copy")


@pytest.mark.parametrize(
    ("unit", "triple", "cpu", "multiply_add", "register"),
    [
        (AVX512, "x86_64-linux-gnu", "skylake-avx512", "vfmadd", "zmm"),
        (AVX512, "x86_64-linux-gnu", "znver5", "vfmadd", "zmm"),
        (AVX2, "x86_64-linux-gnu", "haswell", "vfmadd", "ymm"),
        (NEON, "aarch64-linux-gnu", "neoverse-v2", "fmla", ".2d"),
        (PLAIN, "x86_64-linux-gnu", "nehalem", "addpd", "xmm"),
    ],
)
def test_peak_loop_is_full_width_in_independent_chains(unit, triple, cpu, multiply_add, register):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, opt=2)
    text = vector_loops.loop_text(Loop("read", 8, cpu_plan.PEAK_OPERATIONS), unit)
    assembly = machine.emit_assembly(binding.parse_assembly(text))
    lines = [
        line.replace(",", " ").split() for line in assembly.splitlines() if multiply_add in line
    ]
    assert len(lines) == VECTORS_PER_STEP * cpu_plan.PEAK_OPERATIONS // 2
    assert all(register in line[2] for line in lines)
    assert not re.search(r"mm\d+, \S*\(%r[sb]p\)|str\tq", assembly)
    if unit is not PLAIN:
        sums = [line[1 if unit is NEON else -1] for line in lines]
        # Any stretch that the CPU can have in flight holds enough sums to fill its pipes.
        assert min(len({*sums[at : at + 48]}) for at in range(len(sums) - 48)) >= 10


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_counts_follow_from_the_case(loop, pattern):
    bench = CpuBench(CPUS, loop)
    point = timer.measure(bench, Case(pattern, 600_000, len(CPUS), "fp32", 6), 0.002, 3)
    size = point.case.working_set
    assert size == pytest.approx(600_000, rel=0.01)
    assert point.bytes_a_trial == size * (2 if pattern == "update" else 1)
    assert point.flops_a_trial == 6 * size / (8 if pattern == "copy" else 4)
    trials = [run.trials for run in point.runs]
    assert (trials[0], trials) == (1, sorted(set(trials)))


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("lost", ["a trial", "the end", "an operation"])
@pytest.mark.parametrize(("pattern", "operations"), [("read", 0), *((p, 8) for p in PATTERNS)])
def test_work_that_is_left_out_fails_the_check(monkeypatch, loop, lost, pattern, operations):
    bench, real = CpuBench(CPUS[:1], loop), numpy_loops.run
    fewer_trials, fewer_bytes = lost == "a trial", 1536 * (lost == "the end")
    fewer_operations = 2 * (lost == "an operation" and operations > 0)

    def numpy_run(pattern, first, second, count, trials):
        end = len(first) - fewer_bytes // first.itemsize
        return real(
            pattern, first[:end], second[:end], count - fewer_operations, trials - fewer_trials
        )

    def vector_run(*arguments):
        *gate, address, first, second, size, trials, one = arguments
        if address and fewer_operations:
            address = vector_loops.address_of(Loop(pattern, 8, operations - 2))
        rest = first, second, size - fewer_bytes, trials - fewer_trials, one
        return vector_loops.together()(*gate, address, *rest)

    def run_and_check():
        bench.prepare(Case(pattern, 49152, 1, "fp64" if operations else None, operations))
        bench.run(4)
        bench.verify()

    run_and_check()
    if fewer_trials or fewer_bytes or fewer_operations:
        monkeypatch.setattr(numpy_loops, "run", numpy_run)
        bench._together = vector_run
        with pytest.raises(timer.WrongOutputError):
            run_and_check()


def test_updates_stay_exact_past_what_fp32_can_count():
    bench = CpuBench(CPUS[:1], "vector")
    work = bench.prepare(Case("update", 1, 1, "fp32", 64))
    for _ in range(3):
        bench.run(work.most_trials)
    bench.verify()
    assert bench._slices[0][0].max() > checks.EXACT


def test_no_part_of_the_pattern_sums_to_nothing():
    for precision in ("fp32", "fp64"):
        sums = np.cumsum(np.tile(checks.tile(precision), 3))
        assert sums.min() >= 1
        assert np.abs(checks.tile(precision)).max() <= checks.LARGEST


def test_team_threads_last_and_are_pinned():
    team = Team(CPUS)

    def identify(member):
        return threading.get_native_id(), os.sched_getaffinity(0)

    first = team.each(identify)
    assert [cpus for _, cpus in first] == [{cpu} for cpu in CPUS]
    assert team.each(identify) == first
    with pytest.raises(ZeroDivisionError):
        team.each(lambda member: 1 / member)
    team.disband()


@pytest.fixture
def server(tmp_path):
    """Two sockets of two cores, each with two threads that are numbered side by side."""
    for cpu in range(8):
        folder = tmp_path / f"sys/devices/system/cpu/cpu{cpu}"
        core, socket = f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}", f"{cpu // 4 * 4}-{cpu // 4 * 4 + 3}"
        write(folder / "topology/thread_siblings_list", core)
        caches = [(1, "Data", 48, core), (1, "Instruction", 32, core), (2, "Unified", 2048, core)]
        for index, values in enumerate([*caches, (3, "Unified", 4096, socket)]):
            for name, value in zip(
                ("level", "type", "size", "shared_cpu_list"), values, strict=True
            ):
                write(folder / f"cache/index{index}" / name, f"{value}{'K' * (name == 'size')}\n")
    write(tmp_path / "proc/meminfo", "MemAvailable:   67108864 kB\n")
    return tmp_path


def test_cores_are_filled_before_their_second_threads(server):
    host = Host(server)
    assert host.usable(range(8)) == [0, 2, 4, 6, 1, 3, 5, 7]
    assert host.usable([1, 2, 3]) == [1, 2, 3]
    assert host.caches([0]) == {"L1": 48 << 10, "L2": 2 << 20, "L3": 4 << 20}
    assert host.caches(range(8)) == {"L1": 192 << 10, "L2": 8 << 20, "L3": 8 << 20}
    assert host.caches([1, 2, 3])["L1"] == 3 * 24 << 10


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        (
            "3:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_quota_limits_the_team(server, groups, files, cpus):
    write(server / "proc/self/cgroup", groups)
    for name, text in files.items():
        write(server / "sys/fs/cgroup" / name, text)
    assert len(Host(server).usable(range(8))) == cpus


def test_ranks_bound_alike_divide_their_cores_and_caches(server):
    sockets = {rank: frozenset(range(rank % 2 * 4, rank % 2 * 4 + 4)) for rank in range(4)}
    shares = [cpu_plan.share_of(Host(server), rank, sockets) for rank in range(4)]
    assert shares == [[0, 1], [4, 5], [2, 3], [6, 7]]
    assert Host(server, range(2, 8)).caches([0, 1]) == {
        "L1": 48 << 10,
        "L2": 2 << 20,
        "L3": 2 << 20,
    }


def test_memory_limit_of_the_cgroup_bounds_the_working_set(server):
    write(server / "proc/self/cgroup", "0::/")
    write(server / "sys/fs/cgroup/memory.max", str(500 << 20))
    write(server / "sys/fs/cgroup/memory.stat", f"anon {100 << 20}\nfile {300 << 20}\n")
    plan = cpu_plan.cpu_plan(Settings(), Host(server), [0])
    assert max(step.case.working_set for step in plan.steps) == 200 << 20
    with pytest.raises(InputError, match="400 MiB free"):
        cpu_plan.cpu_plan(Settings(memory=1 << 30), Host(server), [0])


def test_a_level_is_only_claimed_past_the_one_before(server):
    host = Host(server)
    plan = cpu_plan.cpu_plan(Settings(), host, host.usable(range(8)))
    assert {step.case.threads for step in plan.steps} == {1, 2, 4, 8}
    kinds = {(s.case.pattern, s.case.precision) for s in plan.steps if s.case.operations == 16}
    assert len(kinds) == 6
    by_threads = {count: host.caches(host.usable(range(8))[:count]) for count in (1, 2, 4, 8)}
    for case in (step.case for step in plan.steps if step.case.level):
        caches = by_threads[case.threads]
        inner = {"L1": 0, "L2": caches["L1"], "L3": caches["L2"], "DRAM": 8 * caches["L3"]}
        assert case.working_set >= 1.5 * inner[case.level]


def test_too_little_memory_gives_no_dram_roof(server):
    plan = cpu_plan.cpu_plan(Settings(memory=8 << 20), Host(server), [0])
    assert "DRAM" not in {step.case.level for step in plan.steps}
    assert "DRAM" in plan.notes[0]
