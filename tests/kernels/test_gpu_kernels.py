"""Each GPU kernel's machine code holds the work that its formula counts."""

import re
from collections import Counter
from functools import cache
from math import prod

import pytest

from tests.helpers import in_ci, opened
from tui.engine.analysis.kernels import program_of
from tui.engine.base.files import Scratch
from tui.engine.roofline import gpu_plan
from tui.engine.roofline.measurements import KERNELS
from tui.engine.toolchain.runnable import cubin_for

ARCHS = in_ci("sm_90", of=("sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"))
scratches = []


@cache
def programs(source, arch):
    scratches.append(scratch := Scratch())
    (cubin := scratch.path / "unit.cubin").write_bytes(
        cubin_for(KERNELS / f"{source}.cu", arch, "13.0")
    )
    kernels = opened(cubin).kernels
    assert not any(each.resources.stack_bytes for each in kernels)
    listings = kernels[0].code.listings([each.symbol for each in kernels])
    return {each.symbol: program_of(each, next(listings)) for each in kernels}


def operations(program, loop):
    return [program.operation(index) for index in loop.indices]


def innermost_with(program, pattern):
    holding = [
        loop
        for loop in program.graph.loops
        if any(re.match(pattern, each.mnemonic) for each in operations(program, loop))
    ]
    return max(holding, key=lambda loop: (count(program, loop, pattern), -len(loop.indices)))


def count(program, loop, pattern):
    return sum(bool(re.match(pattern, each.mnemonic)) for each in operations(program, loop))


def trips(program, loop):
    """Count the iterations of a loop that counts up or down by a constant."""
    texts = [each.text for each in operations(program, loop)]
    limits = [
        int(m[1], 16) for t in texts if (m := re.search(r"ISETP\.NE\S* .*, (0x[0-9a-f]+),", t))
    ]
    return limits[-1]


@pytest.mark.parametrize("arch", ARCHS)
def test_peak_loops_are_all_multiply_adds(arch):
    for name, program in programs("peak", arch).items():
        opcode, width = {"fp32": ("FFMA", 1), "fp64": ("DFMA", 1), "fp16": ("HFMA2", 2)}[name[-4:]]
        loop = max(program.graph.loops, key=lambda each: each.depth)
        assert loop.depth == 2
        multiply_adds = count(program, loop, opcode)
        assert multiply_adds * width * trips(program, loop) == gpu_plan.peak_of(name).multiply_adds
        assert multiply_adds / len(loop.indices) > 0.99 or opcode != "FFMA"
        results = [
            each.results[0].text for each in operations(program, loop) if each.opcode == opcode
        ]
        assert len(set(results[:32])) >= 8
        if opcode == "HFMA2" and arch in ("sm_80", "sm_90"):  # both of their pipes
            assert count(program, loop, r"HFMA2\.MMA") * 2 == multiply_adds


@pytest.mark.parametrize("arch", ARCHS)
def test_bandwidth_loops_move_what_is_counted(arch):
    kernels, vectors = programs("memory", arch), gpu_plan.TILE_BYTES_PER_THREAD // 16
    for name in (
        "read_past_l1",
        "read_through_l1",
        "read_fp32",
        "read_fp64",
        "write_fp32",
        "write_fp64",
    ):
        program = kernels[name]
        loop = innermost_with(program, "LDG")
        scope = "CTA|SM" if "through" in name else "GPU"  # how far a load must go for its data
        assert loop.depth == 2
        assert count(program, loop, "LD[GSL]") == vectors
        assert count(program, loop, rf"LDG\.E\.128\.STRONG\.({scope})") == vectors
        assert count(program, loop, r"STG\.E\.128") == vectors * name.startswith("write")
    for name, load in (
        ("window_in_l1", r"LDG\.E\.128\.STRONG\.(CTA|SM)"),
        ("window_in_shared", r"LDS\.(U\.)?128"),
    ):
        program = kernels[name]
        assert (
            count(program, innermost_with(program, load), load) * 32 * 16 == gpu_plan.WINDOW_BYTES
        )


@pytest.mark.parametrize("arch", ARCHS)
def test_operations_reach_every_element(arch):
    for name in ("read_fp32", "read_fp64", "write_fp32", "write_fp64"):
        program, letter = programs("memory", arch)[name], "F" if name.endswith("32") else "D"
        elements = gpu_plan.TILE_BYTES_PER_THREAD // (4 if letter == "F" else 8)
        inner = [
            count(program, loop, f"{letter}FMA") for loop in program.graph.loops if loop.depth == 3
        ]
        assert max(inner) == 8 * elements
        over_tiles = (loop for loop in program.graph.loops if loop.depth == 2)
        assert {count(program, loop, f"{letter}ADD") for loop in over_tiles} - {0} == {elements}


def shape_of(name):
    """Multiply-adds of one instruction, from the shape in its name."""
    if match := re.search(r"\.(\d+)x(\d+)x(\d+)", name):
        return prod(map(int, match.groups()))
    return prod(map(int, re.search(r"\.(16|8)(8)(\d+)", name).groups()))


TYPES = {
    "fp16": r"HG?MMA\.\w+\.F32$",
    "fp16acc16": r"HMMA\.\w+\.F16$",
    "bf16": ".*F32.BF16",
    "tf32": ".*F32.TF32",
    "fp8": r"QG?MMA.*E4M3\.E4M3",
    "fp8acc16": r"QMMA.*F16\.E4M3\.E4M3",
    "fp4": r"OMMA.*E2M1\.E2M1",
    "int8": r"IG?MMA.*S8\.S8",
    "int4": r"IMMA.*S4\.S4",
    "fp64": "DMMA",
}
PRECISIONS = {
    "sm_75": "fp16 fp16acc16 int4 int8",
    "sm_80": "bf16 fp16 fp64 int4 int8 tf32",
    "sm_89": "bf16 fp16 fp16acc16 fp8 fp8acc16 int4 int8 tf32",
    "sm_90": "bf16 fp16 fp64 fp8 int8 tf32",
    "sm_100": "bf16 fp16 fp64 fp8 int8 tf32",
    "sm_120": "bf16 fp16 fp16acc16 fp4 fp8 fp8acc16 int8 tf32",
}


@pytest.mark.parametrize("arch", ARCHS)
def test_tensor_loops_hold_the_counted_instructions(arch):
    kernels = programs("tensor", arch)
    assert " ".join(sorted({name.split("_")[1] for name in kernels})) == PRECISIONS[arch]
    for name, program in kernels.items():
        instruction, precision, shape, *_ = name.split("_")
        pattern = "UTC.MMA" if instruction == "tcgen05" else TYPES[precision]
        loop = min(
            (each for each in program.graph.loops if count(program, each, pattern) > 1),
            key=lambda each: len(each.indices),
        )
        found = Counter(e.mnemonic for e in operations(program, loop) if e.opcode.endswith("MMA"))
        [(opcode, written)] = found.items()
        assert (
            loop.depth == {"mma": 1, "wgmma": 2, "tcgen05": 3}[instruction]
        )  # its sums are read seldom
        assert (
            (instruction == "wgmma")
            == ("GMMA" in opcode)
            == (arch == "sm_90" and precision != "fp64")
        )
        run = written if instruction == "mma" else trips(program, loop)
        # tcgen05's shape is in a descriptor, which only the tally can confirm.
        each = prod(map(int, shape.split("x"))) if instruction == "tcgen05" else shape_of(opcode)
        assert run % written == 0
        assert run * each == gpu_plan.peak_of(name).multiply_adds
        # ptxas waits after each wgmma if it cannot prove that they may overlap.
        assert not count(program, loop, "WARPGROUP.DEPBAR")
