"""Flags are read as nvcc and clang read them."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import SCALE, analysed, database, opened, run_tool, write
from tui.engine.isa.elf import Cubin
from tui.engine.project.options import Options, define_flag
from tui.engine.toolchain.nvcc_flags import parse_flags
from tui.engine.toolchain.recipe import recipes_for


@pytest.mark.parametrize(
    "name", ["xcompiler_define", "code", "ptxas_space", "comma_define", "comma_escaped"]
)
@pytest.mark.exhaustive
def test_the_code_is_nvccs_own(data, tmp_path, monkeypatch, name):
    monkeypatch.chdir(data / "defaults/flags" / name)
    (entry,) = json.loads(Path("compile_commands.json").read_text())
    words = entry.get("arguments") or shlex.split(entry["command"])
    run_tool("nvcc", *(e for e in words[1:] if e != "-c"), "-cubin", "-o", tmp_path / "k.cubin")
    (kernel,), theirs = opened("k.cu").kernels, Cubin((tmp_path / "k.cubin").read_bytes())
    ours, section = Cubin(kernel.code.image), f".text.{kernel.symbol}"
    assert (ours.arch, ours.section(section)) == (theirs.arch, theirs.section(section))
    assert ours.entries[0].resources == theirs.entries[0].resources


def test_clangs_flags_are_translated(data):
    assert analysed(data / "defaults/flags/clang_fast/k.cu")["k"].instruction_count == 16
    assert opened(data / "defaults/flags/bazel/src/k.cu").kernels[0].arch == "sm_80"


def recipes(tmp_path, command):
    database(tmp_path, f"{command} -c k.cu")
    return recipes_for(write(tmp_path / "k.cu", SCALE), Options(), lambda: None)


CLANG = "--expt-relaxed-constexpr --extended-lambda"


@pytest.mark.parametrize(
    ("command", "used"),
    [
        ("nvcc -DA=5 -Xcompiler -DA=4,-UB", "-UB -DA=5"),
        (
            """nvcc '-DS="a,b"' -Wp,-DW -ffast-math -O3 -x cu -o k.o -MD -MF k.d""",
            r"-DS=\"a\,b\" -DW",
        ),
        (
            "ccache nvcc -Xptxas=-v,-O,2 -Xptxas --def-load-cache -Xptxas=cs",
            "-Xptxas=-O2 -Xptxas=-dlcm=cs",
        ),
        ("nvcc --compiler-options '-fPIC -D X -I/a' --threads 4 -Werror all-warnings", "-DX -I/a"),
        (
            "clang++ -DA=1,2 -Xarch_host -DH -Xarch_device -DD -std=gnu++2a",
            rf"-DA=1\,2 -DD --std=c++20 {CLANG}",
        ),
        ("clang++ -ffast-math -fno-fast-math -Xclang -DX -Wall", f"-DX {CLANG}"),
        (
            "c++ -x cuda -Ofast -fno-gpu-flush-denormals-to-zero",
            f"--use_fast_math --ftz=false {CLANG}",
        ),
    ],
)
def test_what_reaches_device_code_is_used_and_the_rest_is_no_gap(tmp_path, command, used):
    found = recipes(tmp_path, command)
    assert (" ".join(each.text for each in found.likeliest.used()), found.unchecked) == (used, [])


@pytest.mark.parametrize(
    "command",
    [
        "nvcc -Xcicc -O0",
        "nvcc -Xptxas --sanitize=memcheck",
        "nvcc -gencode arch=compute_80,code=lto_80",
        "nvcc -Xcompiler=-funsigned-char",
        "nvcc -maxrregcount=many",
        "clang++ -mllvm -unroll-count=2",
    ],
)
def test_a_flag_that_may_change_the_code_and_is_not_passed_on_is_unchecked(tmp_path, command):
    assert [each.kind for each in recipes(tmp_path, command).unchecked] == ["flag"]


@pytest.mark.parametrize(
    ("flags", "targets", "gaps"),
    [
        ("nvcc -arch=sm_80 -arch=sm_86", [("sm_86", None)], []),
        (
            "nvcc -arch=compute_80 -code=sm_86,sm_89",
            [("sm_86", "compute_80"), ("sm_89", "compute_80")],
            [],
        ),
        ("nvcc --generate-code=arch=compute_90a,code=[compute_90a,sm_90a]", [("sm_90a", None)], []),
        ("nvcc -gencode arch=compute_70,code=sm_70 -arch=compute_80", [("sm_80", None)], ["sm_70"]),
        ("nvcc -arch=native", [("sm_90", None)], ["native"]),
        ("clang --offload-arch=sm_80,sm_90 --no-offload-arch=sm_80", [("sm_90", None)], []),
    ],
)
def test_targets(tmp_path, flags, targets, gaps):
    found = recipes(tmp_path, flags)
    assert [(each.arch, each.virtual_arch) for each in found.every] == targets
    assert [each.name for each in found.unchecked] == gaps


@pytest.mark.parametrize("name", ["all", "all-major"])
def test_all_targets_are_those_that_nvcc_takes(tmp_path, name):
    found = recipes(tmp_path, f"nvcc -arch={name}").every
    steps = run_tool("nvcc", "--dryrun", f"-arch={name}", "-c", tmp_path / "k.cu").split("\n")
    theirs = {each.split()[2].removeprefix("-arch=") for each in steps if "$ ptxas" in each}
    assert {each.arch for each in found} == theirs


def test_system_folders_are_searched_last_and_quote_folders_only_for_quotes(tmp_path):
    for size, folder in enumerate(("quote", "plain", "system"), 1):
        write(tmp_path / folder / "size.h", f"#define N {size}")
    text = "#include <size.h>\n__global__ void __launch_bounds__(N) k() {}"
    source = write(tmp_path / "k.cu", text)
    for flags in ("-isystem system -Iplain", "-iquote quote -Iplain"):
        database(tmp_path, f"clang++ {flags} -c k.cu")
        assert opened(source).kernels[0].resources.max_threads == 2


@given(st.text('ab=,\\" ()', max_size=12))
def test_one_macro_stays_one_whatever_its_value(value):
    (setting,) = parse_flags([define_flag(f"A={value}")], "", Path())
    assert setting.value == f"A={value}"


@pytest.mark.parametrize(
    "content",
    ["private words", "it's private", "-----BEGIN private\n- private\n--key=private\n-o private"],
)
def test_an_option_files_words_are_never_echoed(defaults, run, content):
    write(defaults / "files/outside/private.txt", content)
    for form in ("text", "json"):
        _, output, errors = run("analyze", "files/leak", "--format", form)
        assert "private" not in (output + errors).replace("private.txt", "")


def test_an_option_file_that_names_itself_or_a_device_ends(tmp_path):
    write(tmp_path / "loop.rsp", "-DA @loop.rsp @/dev/zero")
    found = recipes(tmp_path, "nvcc @loop.rsp")
    assert [each.text for each in found.likeliest.used()] == ["-DA"] and found.unchecked
