"""Our figures against those of ptxas and nvdisasm."""

import re

import pytest

from tests.helpers import ARCHS, KERNELS, SAMPLES, analysed, analysed_once, in_ci, opened, run_tool
from tui.engine.analysis.kernels import program_of
from tui.engine.dataflow.spills import inferred_spills, marked_spills
from tui.engine.isa.sass.listing import split_kernels

SOURCES = [KERNELS / "register-spill.cu", KERNELS / "wide-operands.cu", SAMPLES / "sgemm.cu"]
REPORT = re.compile(
    r"Compiling entry function '(\w+)'.*?(\d+) bytes spill stores, (\d+) bytes spill loads"
    r".*?Used (\d+) registers([^\n]*)",
    re.DOTALL,
)


@pytest.fixture(
    scope="module",
    params=in_ci(*zip(SOURCES, ARCHS, strict=True), of=[(s, a) for s in SOURCES for a in ARCHS]),
    ids=lambda p: f"{p[0].stem}-{p[1]}",
)
def built(request, tmp_path_factory):
    source, arch = request.param
    cubin = tmp_path_factory.mktemp("built") / "unit.cubin"
    arch = "sm_90a" if arch == "sm_90" else arch
    options = [f"-arch={arch}", "-lineinfo", "-Xptxas=-v", "-include", "cstdio"]
    return cubin, run_tool("nvcc", "-cubin", *options, source, "-o", cubin)


def test_resources_read_from_a_cubin_equal_ptxas_report(built):
    cubin, log = built
    expected = {
        symbol: (
            int(registers),
            int(stores),
            int(loads),
            int([0, *re.findall(r"(\d+) bytes smem", rest)][-1]),
        )
        for symbol, stores, loads, registers, rest in REPORT.findall(log)
    }
    assert expected == {
        each.kernel.symbol: (r.registers, r.spill_store_bytes, r.spill_load_bytes, r.shared_bytes)
        for each in analysed(cubin).values()
        for r in [each.resources]
    }


def test_live_registers_equal_nvdisasms(built):
    cubin, _ = built
    bodies = split_kernels(run_tool("nvdisasm", "-c", "-lrm", "count", cubin))
    compared = 0
    for analysis in analysed(cubin).values():
        rows = re.findall(r"/\*([0-9a-f]+)\*/.*// \|\s*(\d*)", bodies[analysis.kernel.symbol])
        theirs = {int(offset, 16): int(count or 0) for offset, count in rows}
        program = program_of(analysis.kernel, analysis.listing)
        expected = [theirs[each.offset] for each in program.instructions]
        ours, opcodes = (
            program.liveness.general_counts,
            {e.operation.opcode for e in program.instructions},
        )
        if "CALL" in opcodes:  # nvdisasm counts what a call may clobber, and we what it needs
            assert max(ours) <= analysis.resources.registers
        elif "TEX" in opcodes:  # on sm_120 it counts a coordinate that nothing writes
            assert {a - b for a, b in zip(expected, ours, strict=True)} <= {0, 1}
        else:
            assert ours == expected, analysis.kernel.name
            compared += 1
    assert compared


@pytest.mark.parametrize("arch", in_ci("sm_90", of=ARCHS))
def test_spills_are_told_without_the_compilers_marks(arch):
    for name, analysis in analysed_once(KERNELS / "register-spill.cu", arch=arch).items():
        program = program_of(analysis.kernel, analysis.listing)
        marked = {index for index in marked_spills(program) if not program.block_at(index).routine}
        inferred = set(inferred_spills(program))
        assert inferred <= marked, name
        assert bool(inferred) == bool(marked), name


def test_source_gives_the_registers_of_an_nvcc_build(data, tmp_path):
    source, cubin = data / "kernels/compute.cu", tmp_path / "compute.cubin"
    log = run_tool("nvcc", "-cubin", "-arch=sm_90", "-Xptxas=-v", source, "-o", cubin)
    expected = {row[0]: (int(row[3]), int(row[1])) for row in REPORT.findall(log)}
    kernels = opened(source).kernels
    assert {
        k.symbol: (k.resources.registers, k.resources.spill_store_bytes) for k in kernels
    } == expected
