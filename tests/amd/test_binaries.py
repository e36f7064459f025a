"""Code objects, bundles and assembly text."""

import contextlib
import random
import subprocess

import pytest

from benchmarks.amd_code import installed_library
from tests.amd import builds
from tests.amd.builds import FAULTS, FOUND, assembly, bundle, code_object, compressed, places
from tests.engine.readers.test_any_input import ROUNDS, mangled
from tests.helpers import analysed, opened, write
from tui.engine.base.errors import InputError
from tui.engine.isa.amdgcn.code_object import CodeObject
from tui.engine.isa.amdgcn.dwarf import Entries, line_rows
from tui.engine.isa.sets import instruction_set
from tui.engine.toolchain import amd_tools

OTHERS = ("gfx908", "gfx90a", "gfx950", "gfx1100", "gfx1201")


def saved(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("arch", "is_large"),
    [
        *((arch, False) for arch in ("gfx942", "gfx1201")),
        *(pytest.param(arch, True, marks=pytest.mark.exhaustive) for arch in ("gfx942", *OTHERS)),
    ],
)
def test_assembly_and_its_code_object_are_read_alike(arch, is_large, tmp_path):
    source = FAULTS.read_text() if is_large else builds.SOURCE

    def facts(path):
        return {
            name: (
                [
                    (found.offset, found.operation.opcode)
                    for found in analysis.listing.instructions
                    if found.operation.opcode != "s_nop"  # which the assembler aligns loops with
                ],
                places(analysis),
                (analysis.resources.sgprs, analysis.resources.stack_bytes, analysis.unchecked),
            )
            for name, analysis in analysed(path).items()
        }

    of_text = facts(write(tmp_path / "k.s", assembly(arch, source)))
    assert facts(saved(tmp_path / "k.hsaco", code_object(arch, source))) == of_text
    assert is_large or of_text["turn"][1] == FOUND


@pytest.mark.exhaustive
def test_llvm_objdump_serves_in_place_of_the_extra(tmp_path, monkeypatch):
    if not (program := next(amd_tools._llvm_programs("llvm-objdump", 17), None)):
        pytest.skip("needs llvm-objdump 17 or later")
    monkeypatch.setenv("GPULENS_LLVM_OBJDUMP", str(program))
    assert places(analysed(saved(tmp_path / "k.hsaco", code_object()))["turn"]) == FOUND


def test_without_a_disassembler_assembly_opens_and_a_binary_says_how(tmp_path, monkeypatch, run):
    monkeypatch.setattr(amd_tools, "disassembler", lambda: None)
    assert run("analyze", write(tmp_path / "k.amdgcn", assembly()))[0] == 0
    status, _, errors = run("analyze", saved(tmp_path / "k.hsaco", code_object()))
    assert status == 2 and amd_tools.DISASSEMBLER_REMEDY in errors


@pytest.mark.parametrize("form", ["plain", "zstd", "zlib", "object", "archive"])
def test_every_target_of_a_bundle_is_found(form, tmp_path):
    content = bundle("gfx942", "gfx1201")
    if form != "plain":
        content = compressed(content, *((3, False) if form == "zlib" else (2, True)))
    path = saved(tmp_path / "k.hsaco", content)
    if form in ("object", "archive"):
        path = builds.host_object(tmp_path, content)
    if form == "archive":
        subprocess.run(["ar", "rc", "k.a", path], cwd=tmp_path, check=True)
        path = tmp_path / "k.a"
    report = opened(path)
    assert [kernel.arch for kernel in report.kernels] == ["gfx942"]
    assert [gap.name for gap in report.unchecked] == ["gfx1201"]
    assert [kernel.arch for kernel in opened(path, every_arch=True).kernels] == [
        "gfx942",
        "gfx1201",
    ]
    with pytest.raises(InputError, match="no code for gfx90a"):
        opened(path, arch="gfx90a")


@pytest.mark.parametrize("version", [pytest.param(4, marks=pytest.mark.exhaustive), 5])
def test_lines_and_calls_equal_those_of_pyelftools(version):
    image = code_object("gfx942", builds.SOURCE, *(["-g", "-gdwarf-4"] if version == 4 else []))
    dwarf = CodeObject(image).elf().get_dwarf_info(relocate_dwarf_sections=False)
    (unit,) = dwarf.iter_CUs()
    program = dwarf.line_program_for_CU(unit)
    states = (entry.state for entry in program.get_entries() if entry.state)
    rows = [(state.address, state.file, state.line) for state in states if not state.end_sequence]
    assert unit["version"] == version and rows and list(line_rows(dwarf, program)) == rows
    calls = (entry for entry in unit.iter_DIEs() if entry.tag == "DW_TAG_inlined_subroutine")
    lines = [call.attributes["DW_AT_call_line"].value for call in calls]
    assert lines and [call.line for call in Entries(dwarf, unit).inlined_calls()] == lines


def test_a_finding_names_the_call_that_it_was_inlined_at(tmp_path):
    findings = analysed(saved(tmp_path / "k.hsaco", code_object()))["turn"].findings
    (finding,) = (finding for finding in findings if finding.rule == "accidental-fp64")
    assert [place.line for place in finding.inlined_at] == [10]


def test_a_store_that_two_lines_share_takes_the_line_of_its_value(tmp_path):
    body = """.loc 1 7 0
    v_mov_b32_e32 v1, 1
    s_cbranch_scc0 .Lboth
    .loc 1 8 0
    v_mov_b32_e32 v2, 2
    s_endpgm
    .Lboth:
    .loc 1 0 0
    global_store_dword v0, v1, s[0:1]
    """
    text = assembly().replace("\ts_endpgm", f"{body}s_endpgm").replace(".loc 1 ", ".loc 0 ")
    store = analysed(write(tmp_path / "k.s", text))["turn"].listing.instructions[-2]
    assert store.operation.accesses and store.locations[0].line == 7 and store.has_borrowed_line


@pytest.mark.parametrize(
    ("before", "line"),
    [
        ("s_waitcnt lgkmcnt(0)", 5),
        ("s_barrier", 9),
        ("s_barrier\n.loc 0 6 0\ns_waitcnt vmcnt(0)", 9),
    ],
)
def test_a_load_with_no_line_never_takes_that_of_a_barrier(before, line, tmp_path):
    body = f""".loc 0 5 0
    {before}
    .loc 0 0 0
    v_lshlrev_b32_e32 v2, 2, v1
    global_load_dword v3, v2, s[0:1]
    .loc 0 9 0
    v_add_f32_e32 v3, v3, v3
    """
    (kernel,) = opened(write(tmp_path / "k.s", ending_in(body))).kernels
    load = next(kernel.code.listings([kernel.symbol])).instructions[-3]
    assert load.operation.accesses and load.locations[0].line == line


def ending_in(body):
    return assembly().replace("\ts_endpgm", f"{body}\ns_endpgm")


@pytest.mark.parametrize(
    "body",
    [
        *(".rept 4\ns_barrier\n.endr", ".if 0\ns_barrier\n.endif", '.include "loop.inc"'),
        *("again: .long 0xbf8a0000", "v_mov_b32 v[sum+1], 0", "v_mov_twice v1"),
    ],
)
def test_what_only_an_assembler_can_expand_is_unchecked(body, tmp_path):
    text = ending_in(body) + ".macro v_mov_twice to\n.endm\n"
    (kernel,) = opened(write(tmp_path / "k.s", text)).kernels
    assert [gap.kind for gap in kernel.unchecked] == ["code"]


def test_a_second_kernel_of_one_name_and_size_is_unchecked_if_its_code_differs(tmp_path):
    first, barrier, nop = bundle("gfx942"), b"\0\0\x8a\xbf", b"\0\0\x80\xbf"
    for second, gaps in ((first, []), (first.replace(barrier, nop), ["turn"])):
        report = opened(builds.host_object(tmp_path, first + second))
        assert [gap.name for gap in report.unchecked] == gaps


def test_an_archive_with_bitcode_beside_machine_code_is_refused(tmp_path):
    text = '.section "__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx942"\n.ascii "BC"\n'
    subprocess.run(["as", "-o", "rdc.o"], input=text.encode(), cwd=tmp_path, check=True)
    objects = [builds.host_object(tmp_path, bundle("gfx942")), "rdc.o"]
    subprocess.run(["ar", "rc", "both.a", *objects], cwd=tmp_path, check=True)
    with pytest.raises(InputError, match="fgpu-rdc"):
        opened(tmp_path / "both.a")


@pytest.mark.parametrize("fault", ["unknown instruction", "debug build", "unknown target"])
def test_a_gate_does_not_pass_what_it_could_not_check(fault, tmp_path, run):
    text = assembly()
    if fault == "unknown instruction":
        text = text.replace("s_barrier", "x_barrier")
    elif fault == "debug build":
        text = assembly("gfx942", builds.SOURCE, "-O0")
    else:
        text += text.replace("gfx942", "gfx803")
    write(tmp_path / "gpulens.toml", '[findings]\nignore = ["accidental-fp64", "bank-conflict"]')
    gate = "--fail-on", "warning"
    assert run("analyze", write(tmp_path / "sound.s", assembly()), *gate)[0] == 0
    assert run("analyze", write(tmp_path / "k.s", text), *gate)[0] == 2


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    whole = bundle("gfx942")
    for content in (assembly().encode(), code_object(), whole, compressed(whole, 2, True)):
        for share in (0.3, 0.6, 0.9):
            with pytest.raises(InputError):
                opened(saved(tmp_path / "k.hsaco", content[: int(len(content) * share)]))


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_assembly_opens_with_any_line_ends(tmp_path, line_end):
    (path := tmp_path / "k.s").write_text(assembly(), newline=line_end)
    plain = analysed(write(tmp_path / "plain.s", assembly()))
    assert [*map(places, analysed(path).values())] == [*map(places, plain.values())]


def test_assembly_past_the_limit_is_refused_unread(tmp_path):
    with write(tmp_path / "k.s", assembly() + " " * 2**16).open("ab") as file:
        file.truncate(257 << 20)
    with pytest.raises(InputError, match="256"):
        opened(tmp_path / "k.s")


def test_mangled_assembly_never_breaks_the_reader_or_a_rule(tmp_path):
    chance = random.Random(23)
    for _ in range(ROUNDS):
        try:
            analyses = analysed(write(tmp_path / "k.s", mangled(assembly(), chance)))
        except InputError:
            continue
        assert [gap for a in analyses.values() for gap in a.unchecked if gap.kind == "rule"] == []


def test_a_mangled_code_object_never_breaks_the_reader(tmp_path):
    chance = random.Random(23)
    for _ in range(ROUNDS):
        image = bytearray(code_object())
        for _ in range(chance.randint(1, 6)):
            image[chance.randrange(len(image))] = chance.choice([0, 255, chance.randrange(256)])
        with contextlib.suppress(InputError):
            for kernel in opened(saved(tmp_path / "k.hsaco", image)).kernels:
                kernel.code.head(kernel.symbol)


@pytest.mark.exhaustive
@pytest.mark.skipif(not installed_library(), reason="rocRAND is not installed")
@pytest.mark.parametrize("arch", ["gfx908", "gfx90a"])
def test_every_instruction_of_a_real_library_decodes(arch):
    kernels = opened(installed_library(), arch=arch).kernels
    listings = list(kernels[0].code.listings([kernel.symbol for kernel in kernels]))
    instructions = [found for listing in listings for found in listing.instructions]
    assert len(instructions) > 40_000 and all(listing.first_locations for listing in listings)
    assert instruction_set("amd", arch).undecoded(instructions) == []
