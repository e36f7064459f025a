"""From source to the kernel that the user ships."""

import json
import os
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import SCALE, analysed, opened, write
from tui.engine.base.errors import InputError
from tui.engine.isa.elf import Cubin
from tui.engine.model.architecture import Gpu
from tui.engine.model.compile_errors import CompileError
from tui.engine.project.options import Options
from tui.engine.toolchain import recipe, runnable, tools
from tui.engine.toolchain.missing_headers import advice_for
from tui.engine.toolchain.nvcc_flags import parse_flags

SIZED = """
#include "size.h"
__global__ void fill(float *out) {
    __shared__ float tile[ROWS * COLUMNS];
    tile[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = sinf(tile[threadIdx.x ^ 1]);
}
"""
HOSTED = "#include <vector>\n" + SCALE + "int main() { scale<<<1, 1>>>(nullptr, nullptr, 2); }\n"
TEMPLATE = """
template <typename T, int N> __global__ void __launch_bounds__(N) fill(T *out) { out[0] = N; }
"""


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "my headers/size.h", "#define COLUMNS 8\n")
    return write(tmp_path / "src/fill.cu", SIZED)


def flags_of(report):
    return {flag.text: flag.ignored_because for flag in report.build.flags}


def test_device_code_takes_nvrtc_and_host_code_nvcc(tmp_path):
    assert opened(write(tmp_path / "a.cu", SCALE)).build.compiler.startswith("NVRTC")
    hosted = opened(write(tmp_path / "b $(x) 'c'.cu", HOSTED))
    assert hosted.build.compiler.startswith("nvcc")
    assert [kernel.name for kernel in hosted.kernels] == ["scale"]


def test_both_compilers_keep_kernels_with_internal_linkage(tmp_path):
    text = "static __global__ void a() {}\nnamespace { __global__ void b() {} }\n"
    for head in ("", "#include <vector>\n"):
        assert {k.name for k in opened(write(tmp_path / "k.cuh", head + text)).kernels} == {
            "a",
            "b",
        }


def test_without_nvcc_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    find = tools.find
    monkeypatch.setattr(tools, "find", lambda name: None if name == "nvcc" else find(name))
    with pytest.raises(CompileError, match=r"gpulens\[nvcc\]"):
        opened(write(tmp_path / "b.cu", HOSTED))


def test_architecture_defaults_to_the_installed_gpu(tmp_path, monkeypatch):
    source = write(tmp_path / "a.cu", SCALE)
    monkeypatch.setattr("tui.engine.readers.cuda_source.installed_gpu", lambda: None)
    assert opened(source).kernels[0].arch == "sm_90"
    monkeypatch.setattr(
        "tui.engine.readers.cuda_source.installed_gpu", lambda: Gpu("Stand-in", 8, 6, 1)
    )
    assert opened(source).kernels[0].arch == "sm_86"


@pytest.mark.parametrize("head", ["", "#include <vector>\n"])
def test_wgmma_gets_the_a_target(tmp_path, head):
    text = head + '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'
    assert opened(write(tmp_path / "k.cu", text), arch="sm_90").kernels[0].arch == "sm_90a"


def test_fast_math_changes_the_code(project):
    flags = (f"-I{project.parents[1] / 'my headers'}", "-DROWS=4")
    exact = analysed(project, flags=flags)["fill"].instruction_count
    assert (
        analysed(project, flags=(*flags, "--use_fast_math"))["fill"].instruction_count < exact / 3
    )


def test_project_file_gives_flags_and_the_command_line_wins(project):
    settings = (
        '[build]\narch = "8.0"\nincludes = ["my headers"]\ndefines = { ROWS = 4 }\nblock = [32, 8]'
    )
    write(project.parents[1] / "gpulens.toml", settings)
    (kernel,) = opened(project).kernels
    assert (kernel.arch, kernel.resources.shared_bytes, kernel.launch.block) == (
        "sm_80",
        128,
        (32, 8, 1),
    )
    report = opened(project, flags=("-DROWS=16",))
    assert report.kernels[0].resources.shared_bytes == 512
    assert flags_of(report)["-DROWS=4"] == "-DROWS=16 overrides it"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[build]\ninclude = ["x"]', "Did you mean 'includes'"),
        ('arch = "sm_90"', r"belongs under a \[build\]"),
        ("version = 9", "reads version 1"),
        ("[build", "gpulens.toml"),
    ],
)
def test_mistakes_in_the_project_file_are_named(project, text, complaint):
    write(project.with_name("gpulens.toml"), text)
    with pytest.raises(InputError, match=complaint):
        opened(project)


@pytest.mark.parametrize("head", ["", "#include <vector>\n"])
def test_compile_commands_give_flags_but_never_a_program_or_an_output(project, head):
    root = project.parents[1]
    write(project, head + SIZED)
    trap = write(root / "trap", f"#!/bin/sh\ntouch {root}/ran\n")
    trap.chmod(0o755)
    command = (
        f"{trap} -ccbin {trap} -I'../my headers' -DROWS=2 -DX='`{trap}`' -std=c++20 -O3 "
        f"-gencode arch=compute_89,code=sm_89 -Xptxas -O2,-o={root}/stolen "
        f"-o {root}/out -c {project}"
    )
    entry = {"directory": str(root / "build"), "file": "../src/fill.cu", "command": command}
    write(root / "build/compile_commands.json", json.dumps([entry]))
    before = set(root.rglob("*"))
    report = opened(project)
    assert (report.kernels[0].arch, report.kernels[0].resources.shared_bytes) == ("sm_89", 64)
    ignored = {text.split()[0].partition("=/")[0] for text, why in flags_of(report).items() if why}
    assert ignored == {"-ccbin", "-O3", "-o", "-Xptxas=-o"}
    assert set(root.rglob("*")) == before


@given(
    st.lists(
        st.sampled_from(
            ["-ccbin", "-o", "--run", "-Xcompiler", "-Xptxas", "-optf", "-arch", "-std", "--ftz"]
        )
        | st.sampled_from(
            ["/bin/evil", "-o=/bin/evil", "--keep-dir=/bin/evil", "-O3,/bin/evil", ""]
        )
    )
)
def test_no_arrangement_of_flags_passes_on_a_program(tmp_path_factory, words):
    settings = parse_flags(words, "test", tmp_path_factory.getbasetemp())
    assert [each for each in settings if "evil" in each.text and not each.ignored_because] == []


@pytest.mark.parametrize("head", ["\n", "#include <vector>\n"])
def test_compile_error_is_placed_at_its_line(tmp_path, head):
    header = write(tmp_path / "bad.h", "\n\n__device__ int f() { return nothing; }\n")
    with pytest.raises(CompileError, match=r'bad.h:3: error: identifier "nothing"') as caught:
        opened(write(tmp_path / "k.cu", head + '#include "bad.h"\n' + SCALE))
    assert caught.value.diagnostics[0].location == (str(header), 3)
    assert header in caught.value.stamps


def test_missing_include_says_how_to_name_its_folder(project):
    with pytest.raises(CompileError, match=r"(?s)fill.cu:2: .*holds size.h with -I"):
        opened(project)


@pytest.mark.parametrize("head", ["", "#include <vector>\n"])
@pytest.mark.exhaustive
def test_templates_say_how_to_instantiate_them(tmp_path, head):
    source = write(tmp_path / "k.cuh", head + TEMPLATE)
    with pytest.raises(InputError, match="--instantiate 'fill<T, N>'"):
        opened(source)
    kernels = opened(source, instantiate=("fill<float, 64>", "fill<int,128>")).kernels
    assert {k.name: k.resources.max_threads for k in kernels} == {
        "fill<float, 64>": 64,
        "fill<int, 128>": 128,
    }
    with pytest.raises(CompileError, match="instantiation"):
        opened(source, instantiate=("fill<3>",))


@pytest.mark.parametrize("arch", ["sm_61", "sm_99"])
def test_unsupported_architecture_lists_the_supported(tmp_path, arch):
    with pytest.raises(InputError, match=f"cannot build for {arch}. It knows sm_75"):
        opened(write(tmp_path / "a.cu", SCALE), arch=arch)


@pytest.mark.parametrize(
    "saved",
    [
        SCALE.replace("\n", "\r\n").encode(),
        SCALE.encode("utf-8-sig"),
        b"// caf\xe9\f" + SCALE.encode(),
    ],
    ids=["crlf", "bom", "latin-1"],
)
def test_source_as_editors_save_it(tmp_path, saved):
    (tmp_path / "k.cu").write_bytes(saved)
    analysis = analysed(tmp_path / "k.cu")["scale"]
    (finding,) = analysis.findings
    assert finding.message.startswith("`in`")
    source = analysis.kernel.code.source(finding.location.file)
    assert source.line(finding.location.line) == SCALE.splitlines()[2]


def test_template_hint_has_its_namespace(tmp_path):
    text = f"namespace done {{ struct A {{}}; }}\nnamespace a {{ namespace b {{ {TEMPLATE} }} }}"
    with pytest.raises(InputError, match="--instantiate 'a::b::fill<T, N>'"):
        opened(write(tmp_path / "k.cuh", text))


@pytest.mark.parametrize("database", ['[{"file": "k.cu", "command": "nvcc -optf gone.rsp"}]', "[{"])
def test_stale_compile_commands_are_ignored_and_unchecked(tmp_path, database):
    write(tmp_path / "compile_commands.json", database)
    report = opened(write(tmp_path / "k.cu", SCALE))
    (flag,), (gap,) = report.build.flags, report.unchecked
    assert flag.ignored_because and (gap.kind, gap.name) == ("flag", flag.text)


def test_every_flag_is_used_or_said_to_be_ignored(tmp_path):
    report = opened(write(tmp_path / "k.cu", SCALE), flags=("-arch=hopper", "-I/a,/b"))
    assert {text: bool(why) for text, why in flags_of(report).items()} == {
        "-arch=hopper": True,
        "-I/a": False,
        "-I/b": False,
    }


def test_function_from_another_file_says_how_to_build_it(tmp_path):
    text = "extern __device__ float f(float);\n__global__ void k(float *x) { *x = f(*x); }"
    source = write(tmp_path / "k.cu", text)
    with pytest.raises(CompileError, match=r"f\(float\) is defined in another file.*-rdc=true"):
        opened(source)
    assert list(analysed(source, flags=("-rdc=true",))) == ["k"]


def test_settings_file_that_appears_outdates_the_report(tmp_path):
    report = opened(write(tmp_path / "k.cu", SCALE))
    assert not report.is_outdated
    write(tmp_path / "gpulens.toml", "")
    assert report.is_outdated


def program(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def test_one_odd_entry_in_compile_commands_spoils_no_other(tmp_path):
    own = {"file": "k.cu", "arguments": ["nvcc", "--options-file", "a.rsp,b.rsp", "k.cu"]}
    write(tmp_path / "compile_commands.json", json.dumps([{"file": "a.c"}, {"output": "b"}, own]))
    write(tmp_path / "a.rsp", "-DA")
    write(tmp_path / "b.rsp", "-DB")
    used = recipe.recipe_for(tmp_path / "k.cu", Options(), lambda: None).used()
    assert [each.text for each in used] == ["-DA", "-DB"]


def test_programs_are_found_off_the_path_and_npms_ncu_is_not(tmp_path, monkeypatch):
    theirs = program(tmp_path / "npm-check-updates" / "cli.js", "")
    (tmp_path / "ncu").symlink_to(theirs)
    for version in ("12.9", "12.10"):
        newest = program(tmp_path / f"cuda-{version}" / "bin" / "ncu", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tools, "_TOOLKITS", [f"{tmp_path}/cuda-*/bin"])
    for name in ("CUDA_HOME", "CUDA_PATH", "GPULENS_NCU"):
        monkeypatch.delenv(name, raising=False)
    assert tools.find("ncu") == newest


def test_an_older_driver_takes_its_toolkits_nvcc_for_host_code(tmp_path, monkeypatch):
    """The made-up toolkit hands its work to the real nvcc."""
    script = f"""[ "$1" = --version ] && echo 'release 12.4' && exit
touch '{tmp_path}/used'; exec '{tools.require("nvcc")}' "$@" """
    monkeypatch.setenv("PATH", f"{program(tmp_path / 'nvcc', script).parent}:{os.environ['PATH']}")
    source = write(tmp_path / "k.cu", HOSTED)
    wanted = recipe.recipe_for(
        source, Options("sm_80", instantiate=("of_another_file<1>",)), lambda: None
    )
    assert Cubin(runnable.cubin_of(wanted, "12.4")).arch == "sm_80"
    assert (tmp_path / "used").exists()


def test_a_killed_compiler_and_a_full_disk_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GPULENS_NVCC", str(program(tmp_path / "nvcc", "kill -9 $$")))
    source = write(tmp_path / "k.cu", HOSTED)
    with pytest.raises(InputError, match="ended with status -9"):
        opened(source)
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(InputError, match=r"no room to compile in\. TMPDIR"):
        opened(source)


def test_a_librarys_header_names_its_wheel(tmp_path, run, monkeypatch):
    monkeypatch.setattr("tui.engine.toolchain.tools.installed", lambda name: iter(()))
    source = write(
        tmp_path / "k.cu", f"#include <cusolverdx.hpp>\n__device__ cusolverdx::Size size;\n{SCALE}"
    )
    assert "pip install nvidia-cusolver" in run("analyze", source)[2]


def test_headers_older_than_nvcc_as_pytorch_pins_them_are_no_error(tmp_path):
    older = "#undef CUDART_VERSION\n#define CUDART_VERSION 13000\n#include <cuda/std/cstdint>\n"
    report = opened(write(tmp_path / "k.cu", f"{older}{SCALE}int main() {{}}"))
    assert report.build.compiler.startswith("nvcc") and report.kernels


def test_a_missing_header_is_looked_for_in_the_checkout(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    write(tmp_path / "my driver/util/shared.h", "")
    write(tmp_path / "other/shared.h", "")
    source = write(tmp_path / "src/cuda/k.cu", "")
    monkeypatch.chdir(tmp_path)
    assert re.findall(r"-I ('.*?'|\w+)", advice_for("util/shared.h", source)) == ["'my driver'"]
    assert "-I other" in advice_for("shared.h", source)
    write(tmp_path / "src/shared.h", "")
    assert re.findall(r"-I (\w+)", advice_for("shared.h", source)) == ["src"]
    assert "-I src" not in advice_for("absent.h", source)
