"""The model of machine code, on listings small enough to work out by eye."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import KERNELS, analysed_once
from tui.engine.analysis.kernels import analyse
from tui.engine.dataflow.program import Program
from tui.engine.isa.sass.decode import decode
from tui.engine.isa.sass.listing import parse_kernel
from tui.engine.isa.sass.opcodes import explain
from tui.engine.isa.sass.operands import register_name
from tui.engine.model import Kernel


def program(*lines, block=None):
    numbers = iter(range(0, 1 << 20, 16))
    text = [line if line.endswith(":") else f"/*{next(numbers):04x}*/ {line} ;" for line in lines]
    return Program(parse_kernel("k", "\n".join(text)), "sm_90", block)


@pytest.mark.parametrize(
    ("text", "writes", "reads"),
    [
        ("LDG.E.128 R4, desc[UR4][R2.64+0x10]", "R4 R5 R6 R7", "UR4 UR5 R2 R3"),
        ("@!P1 STS.64 [R7+UR4], R2", "", "R7 UR4 R2 R3 P1"),
        ("IADD3 R0, P1, R2, -R3, RZ", "R0 P1", "R2 R3"),
        ("IMAD.WIDE R2, R5, 0x4, R8", "R2 R3", "R5 R8 R9"),
        ("ISETP.GE.AND P0, PT, R0, UR4, P2", "P0", "R0 UR4 P2"),
        ("F2F.F64.F32 R2, R7", "R2 R3", "R7"),
        ("HMMA.16816.F32 R8, R4, R12, R8", "R8 R9 R10 R11", "R4 R5 R6 R7 R12 R13 R8 R9 R10 R11"),
    ],
)
def test_registers_of_an_instruction(text, writes, reads):
    operation = decode(text)
    assert " ".join(map(register_name, operation.writes)) == writes
    assert " ".join(map(register_name, operation.reads)) == reads


NESTED = (
    *("MOV R0, RZ", ".L_1:", "MOV R2, RZ", ".L_2:", "IADD3 R2, R2, 0x1, RZ"),
    *("ISETP.LT.AND P0, PT, R2, R0, PT", "@P0 BRA `(.L_2)", "IADD3 R0, R0, 0x1, RZ"),
    *("ISETP.LT.AND P0, PT, R0, 0x8, PT", "@P0 BRA `(.L_1)", "EXIT"),
)


def test_loops_nest():
    assert [program(*NESTED).depth_at(index) for index in range(9)] == [0, 1, 2, 2, 2, 1, 1, 1, 0]


def test_definitions_and_uses_go_round_loops():
    nested = program(*NESTED)
    assert nested.feeders(5) == [0, 5]
    assert nested.values.uses(5) == [3, 5, 6]


@pytest.mark.parametrize(
    ("line", "block", "differs"),
    [
        ("ISETP.GE.AND P0, PT, R0, 0x80, PT", None, False),
        ("ISETP.GE.AND P0, PT, R0, 0x10, PT", None, True),
        ("ISETP.GT.AND P0, PT, R0, 0x7f, PT", None, False),
        ("SHF.R.U32.HI R3, RZ, 0x5, R0", None, False),
        ("SHF.R.U32.HI R3, RZ, 0x4, R0", None, True),
        ("SHFL.IDX PT, R3, R0, RZ, 0x1f", None, False),
        ("LDG.E R3, desc[UR4][R0.64]", None, True),
        ("IADD3 R3, R2, 0x1, RZ", (32, 8, 1), False),
        ("IADD3 R3, R2, 0x1, RZ", (16, 16, 1), True),
    ],
)
def test_which_values_differ_within_a_warp(line, block, differs):
    code = program("S2R R0, SR_TID.X", "S2R R2, SR_TID.Y", line, "EXIT", block=block)
    assert code.lanes.varies(code.values.outputs[2][0]) == differs


def test_every_opcode_that_the_compiler_emits_is_explained():
    sources = ("wide-operands.cu", "deadlock.cu", "type-conversion.cu")
    opcodes = {
        each.operation.opcode
        for source in sources
        for analysis in analysed_once(KERNELS / source, arch="sm_90").values()
        for each in analysis.listing.instructions
    }
    assert len(opcodes) > 50
    assert [each for each in opcodes if "not in the opcode table" in explain(each, ())] == []


OPERANDS = st.sampled_from(
    [
        *("R0", "R1", "R2", "-R3", "RZ", "UR4", "P0", "!P1", "PT", "PR", "0x4", "-0x1", "1.5", ""),
        *("c[0x0][0x210]", "c[0x0][0x214]", "[R1+0x8]", "desc[UR4][R2.64]", "[R0]", "SR_TID.X"),
        *("`(.L_1)", "`(.L_2)", "`($k$f)", "`(nowhere)"),
    ]
)
MNEMONICS = st.sampled_from(
    [
        *("MOV", "S2R", "LDC.64", "IADD3", "IMAD.WIDE", "LEA.HI.X", "LOP3.LUT", "SHF.R.U32.HI"),
        *(
            "ISETP.EQ.AND",
            "PLOP3.LUT",
            "SEL",
            "VIMNMX",
            "VIADDMNMX",
            "I2F.RP",
            "F2I",
            "F2F.F64.F32",
        ),
        *(
            "LDG.E",
            "STG.E.64",
            "LDL.LU",
            "STL",
            "ATOMG.E.CAS",
            "REDG.E.ADD",
            "BAR.SYNC",
            "SHFL.IDX",
        ),
        *("BRA", "BRA", "CALL.REL", "RET", "EXIT", "WARPSYNC", "HFMA2", "TEX", "HGMMA.64x8x16"),
    ]
)
LINES = st.one_of(
    st.sampled_from([".L_1:", ".L_2:", "$k$f:"]),
    *[
        st.builds(
            lambda guard, mnemonic, operands: f"{guard}{mnemonic} {', '.join(operands)}",
            st.sampled_from(["", "", "@P0 ", "@!P1 ", "@PT "]),
            MNEMONICS,
            st.lists(OPERANDS, max_size=5),
        )
    ]
    * 4,
)


@given(st.lists(LINES, max_size=25))
def test_any_listing_is_analysed_with_findings_inside_it(lines):
    class NoSource:
        def source(self, file):
            return None

    code = program(*lines)
    analysis = analyse(Kernel("input", "k", "k", "k", "sm_90", NoSource()), code)
    assert {offset for each in analysis.findings for offset in each.offsets} <= set(code.index_of)
    assert [gap for gap in analysis.unchecked if gap.kind == "rule"] == []
    assert len(code.liveness.general_counts) == analysis.instruction_count
