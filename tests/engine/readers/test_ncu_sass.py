"""Machine code as Nsight Compute spells it, where that differs from the disassembler."""

import pytest

from tests.driving import running
from tests.helpers import analysed, opened
from tests.made_up import write_rows
from tui.engine.analysis.kernels import program_of
from tui.engine.base.errors import InputError
from tui.engine.isa.sass.decode import decode
from tui.engine.isa.sets import instruction_set

START = 0x7F0000001000


def at(number):
    return hex(START + 16 * number)


def page(folder, *texts, name="k(float *, int)"):
    rows = [["Kernel Name", name], ["Address", "Source", "# Samples"]]
    rows += [[at(number), f"      {text}", 1] for number, text in enumerate(texts)]
    return write_rows(folder / "source.csv", rows)


@pytest.mark.parametrize(
    ("exported", "listed"),
    [
        ("LDGSTS.E.128 [R170][R32.64]", "LDGSTS.E.128 [R170], [R32.64]"),
        ("LDGSTS.E !P2, [R1+0x80][R2.64+-0x40]", "LDGSTS.E [R1+0x80], [R2.64+-0x40], !P2"),
        ("@P0 LDGSTS.E P1, [R7]desc[UR4][R2.64]", "@P0 LDGSTS.E [R7], desc[UR4][R2.64], P1"),
    ],
)
def test_a_copy_reads_alike_in_both_spellings(exported, listed):
    copy = decode(exported)
    assert [access.space for access in copy.accesses] == ["shared", "global"]
    assert (copy.accesses, copy.reads, copy.writes) == (
        decode(listed).accesses,
        decode(listed).reads,
        (),
    )
    assert instruction_set("nvidia", "sm_80").is_same_once_loaded(copy, decode(listed))


def test_only_a_call_with_a_return_address_enters_a_routine(tmp_path):
    code = (
        *("IADD3 R0, R0, 0x1, RZ", f"@P0 CALL.REL.NOINC {at(3)}", f"BRA {at(0)}"),
        *("MOV R2, 0x50", f"@P1 CALL.REL.NOINC {at(6)}", "EXIT"),
        *(f"RET.REL.NODEC R2, {at(0)}", f"BRA {at(7)}"),
    )
    graph = program_of(opened(page(tmp_path, *code)).kernels[0]).graph
    assert [block.start for block in graph.entries.values()] == [0, 6]
    assert [target.start for _, target in graph.loops[0].exits] == [3]


@pytest.mark.parametrize("last", [f"BRA `(.L_x_0) {at(2)}", f"BRA {at(2)}", "BRA `(.L_x_0)"])
def test_code_may_end_in_its_branch_to_itself(tmp_path, last):
    assert opened(page(tmp_path, "S2R R0, SR_TID.X", "EXIT", last)).kernels


@pytest.mark.parametrize(
    "ending",
    [
        ("EXIT", f"BRA `(.L_x_0) {at(0)}"),
        ("@P0 EXIT", "BRA `(.L_x_0)"),
        ("EXIT", f"@P0 BRA {at(2)}"),
    ],
)
def test_code_that_ends_in_another_branch_is_cut_short(tmp_path, ending):
    with pytest.raises(InputError, match="cut short"):
        opened(page(tmp_path, "S2R R0, SR_TID.X", *ending))


@pytest.mark.parametrize(
    ("stack", "width", "stride"),
    [
        ("IMAD.MOV.U32 R1, RZ, RZ, c[0x0][0x28]", 0x0, 0x168),
        ("LDC R1, c[0x0][0x28]", 0x0, 0x218),
        ("LDC R1, c[0x0][0x37c]", 0x360, 0x388),
    ],
)
def test_a_page_with_no_architecture_has_its_block_and_arguments(tmp_path, stack, width, stride):
    code = (
        *(stack, "S2R R0, SR_TID.X", f"IMAD R2, R0, c[0x0][{width:#x}], RZ", "STS [R2], RZ"),
        *(f"IMAD R2, R0, c[0x0][{stride:#x}], RZ", "STG.E.U8 [R2.64], RZ", "EXIT", "NOP"),
    )
    by_width, by_stride = analysed(page(tmp_path, *code), block=(64, 1, 1))["k"].accesses
    assert by_width.predicted == 16
    assert "argument 2" in by_stride.assumes


QUIET = (
    *("S2R R0, SR_TID.X", "LDS R2, [R0.X4]", "STS [R2], RZ", "STS future[R0], RZ"),
    *("UTMALDG.2D [UR8], [UR4]", "FUTURE.E R4, [R2.64]", "EXIT", "NOP"),
)


def test_no_access_goes_uncounted(tmp_path, run, as_json):
    path = page(tmp_path, "LD.E R6, [R8.64]", *QUIET)
    (kernel,) = as_json("analyze", path)["kernels"]
    assert [access["predicted"] for access in kernel["accesses"]] == [1, None, None]
    assert kernel["unknown_accesses"] == 2
    assert kernel["unlisted_accesses"] == {"generic": 1, "asynchronous": 1, "other": 1}
    for form in ("text", "markdown"):
        assert "5 of 6" in run("analyze", path, "--format", form)[1]


async def test_a_kernel_with_no_finding_says_what_is_unknown(tmp_path):
    async with running(page(tmp_path, *QUIET), size=(80, 24)) as user:
        assert not user.app.bench.analysis.findings
        assert "4 of 5" in user.app.bars.conclusion.render_line(0).text
