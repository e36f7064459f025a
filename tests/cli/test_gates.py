"""A pass means checked: what `analyze --fail-on` leaves out, and how it says so."""

import json
import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import gpulens
from tests.driving import running
from tests.helpers import COLUMN, SAMPLES, analysed, database, run_tool, spec_file, write
from tui.engine.analysis import kernels
from tui.engine.cpp.definitions import definitions_in, kernel_macros
from tui.engine.rules import all_rules
from tui.engine.spec.files import is_meant_as_spec

ROW = COLUMN.replace("column", "row").replace(" * 64", "")
TEMPLATE = f"template <int N>\n{ROW.replace('row', 'generic')}"


@pytest.fixture
def gate(run):
    def call(*words):
        status, output, _ = run("analyze", *words, "--fail-on=warning", "--format=json")
        return status, [(each["kind"], each["name"]) for each in json.loads(output)["unchecked"]]

    return call


@pytest.mark.parametrize(
    ("words", "status", "kinds", "way_out"),
    [
        ("gates/template", 2, ["kernel"], "--instantiate 'column<S>'"),
        ("gates/template/bad.cu", 2, ["kernel"], "--instantiate 'column<S>'"),
        ("gates/template --instantiate column<64>", 1, [], ""),
        ("gates/template --instantiate colum<1>", 2, ["kernel", "kernel"], ""),
        ("gates/template --kernel twice", 0, [], ""),
        ("gates/cpp_as_cuda --fail-on=info", 1, [], ""),  # its loads use every byte together
        ("gates/dropped_code", 2, ["function"], "--expt-relaxed-constexpr"),
        ("gates/dropped_code --flag=--expt-relaxed-constexpr", 1, [], ""),
        ("gates/two_targets/k.cu", 1, [], ""),
        ("gates/two_targets/k.cu --arch sm_90", 0, [], ""),
        ("gates/old_target/k.cu", 2, ["target"], "--arch"),
        ("gates/old_target/k.cu --arch sm_80", 1, [], ""),
        ("gates/lost_options/k.cu", 1, ["flag"], ""),
        ("gates/debug_and_release/k.cu", 1, [], ""),
        ("gates/broken", 2, ["input"], "exclude"),
        ("gates/broken/b.cu gates/suffixes/bad.cpp", 1, ["input"], ""),
        ("gates/cannot_launch/unbounded.cu", 0, [], ""),
    ],
)
def test_the_shared_cases(defaults, as_json, words, status, kinds, way_out):
    found = as_json("analyze", "--fail-on=warning", *shlex.split(words), status=status)
    assert [each["kind"] for each in found["unchecked"]] == kinds
    assert way_out in "".join(each["advice"] for each in found["unchecked"])


def test_a_profile_with_no_code_and_a_function_in_another_file(data, tmp_path, gate):
    assert gate(data / "ncu/a40_julia.raw.csv")[0] == 2
    alone = shutil.copy(data / "projects/rdc/flux.cu", tmp_path)
    assert gate(alone, "--flag=-rdc=true") == (2, [("function", "pressure")])


def test_any_suffix_is_found_through_links_and_each_file_once(defaults, tmp_path, as_json):
    (project := tmp_path / "project").mkdir()
    for name, target in (("linked", defaults / "gates/suffixes"), ("loop", project)):
        (project / name).symlink_to(target)
    (project / "twice.cu").symlink_to(defaults / "gates/suffixes/good.cu")
    found = as_json("analyze", project, "--fail-on=warning", status=1)
    inputs = [os.path.relpath(each["input"], project) for each in found["kernels"]]
    assert inputs == ["twice.cu", "linked/bad.cpp", "linked/bad.hpp"]


@pytest.mark.parametrize("inputs", [["."], ["include", "src"], ["include/k.h", "src/main.cu"]])
def test_a_healthy_project_passes_with_no_set_up(tmp_path, monkeypatch, gate, inputs):
    monkeypatch.chdir(tmp_path)
    header = f"""__global__ void row(const float *, float *);  // a declaration
    // __global__ void commented() {{}}
    #if 0
    __global__ void dead() {{}}
    #endif
    #ifdef OTHER_WAY
    __global__ void either(real *x) {{ *x = 1; }}
    #else
    __global__ void either(real *x) {{ *x = 2; }}
    #endif
    #define STAMP(name) __global__ void name##_made(real *x) {{ *x = 0; }}
    STAMP(one)
    {TEMPLATE}"""
    write(tmp_path / "include/k.h", header)  # which does not compile alone
    main = 'using real = float;\n#define NAME "../include/k.h"\n#include NAME\n'
    write(tmp_path / "src/main.cu", f"{main}{ROW}auto *used = generic<4>;")
    write(tmp_path / "src/host.cpp", '#include <absent.h>\nauto text = "__global__ void k() {}";')
    write(tmp_path / "src/empty.cu", "")
    assert gate(*inputs) == (0, [])


def test_each_kernel_without_code_is_listed_until_the_user_leaves_it_out(tmp_path, gate):
    write(tmp_path / "macros.h", "#define KERNEL static __global__ void\n")
    write(tmp_path / "sub/aliased.hpp", '#include "../macros.h"\ntemplate <int N> KERNEL a() {}')
    text = f"""{TEMPLATE} auto *used = generic<1>;
    template <int N> __global__ void generic(int *) {{}}
    #ifdef FAST
    namespace ns {{ __global__ void fast() {{}} }}
    #endif"""
    source = write(tmp_path / "k.cu", text)
    listed = [("kernel", "generic"), ("kernel", "ns::fast"), ("kernel", "a")]
    assert gate(tmp_path) == (2, listed)
    write(source, text.replace("    template", "// gpulens: ignore unchecked\ntemplate"))
    write(tmp_path / "gpulens.toml", 'exclude = ["sub/"]')
    assert gate(tmp_path, "-DFAST") == (0, [])
    assert gate(tmp_path / "sub") == (2, [("kernel", "a")])


@pytest.mark.parametrize("glob", ["bad.cu", "vendor", "./vendor/", "vendor/*", "**/b*.cu"])
def test_exclude_takes_globs_as_git_does_and_spares_what_is_named(tmp_path, gate, glob):
    write(tmp_path / "k.cu", ROW)
    bad = write(tmp_path / "vendor/deep/bad.cu", COLUMN)
    write(tmp_path / "gpulens.toml", f'exclude = ["{glob}"]')
    assert (gate(tmp_path), gate(bad)) == ((0, []), (1, []))


def test_exclude_under_a_heading_is_refused(tmp_path, run):
    write(tmp_path / "gpulens.toml", '[build]\nexclude = ["a"]')
    assert run("analyze", write(tmp_path / "k.cu", ROW))[0] == 2


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("__global__ void __launch_bounds__(f(1), 2) k(int (*p)[2]) { { } }", [("k", None)]),
        ("template <class T = A<1, 2>, int... N>\n__global__\nvoid k() {}", [("k", ("T", "N"))]),
        ("template <> __global__ void k<2>() {} template __global__ void k<3>();", [("k", None)]),
        (
            'extern "C" { namespace a::b { namespace { __global__ void k() {} }}}',
            [("a::b::k", None)],
        ),
        ("#if 1\n#else\n__global__ void k() {}\n#endif\n/* __global__ void j() {} */", []),
        ("#define G __global__\n#define K(n) G void n() {}\nK(first);", [("K(first)", None)]),
    ],
)
def test_definitions_are_read_as_people_write_them(tmp_path, text, found):
    definitions = definitions_in(tmp_path / "k.cu", text, kernel_macros([text]))
    assert [(each.name, each.template_parameters) for each in definitions] == found


def test_damaged_files_in_a_folder_are_no_files_without_kernels(tmp_path, gate):
    run_tool("nvcc", "-c", write(tmp_path / "k.cu", ROW), "-o", cut := tmp_path / "cut.o")
    cut.write_bytes(cut.read_bytes()[:-900])
    (tmp_path / "gone.cu").symlink_to("/absent")
    (tmp_path / "wide.cu").write_bytes(COLUMN.encode("utf-16"))
    write(tmp_path / "junk.cubin", "junk")
    names = "cut.o", "gone.cu", "junk.cubin", "wide.cu"
    assert gate(tmp_path) == (2, [("input", str(tmp_path / each)) for each in names])


def test_a_binarys_ptx_and_namesakes_are_not_passed_over(tmp_path, gate):
    newer = f"#if __CUDA_ARCH__ >= 900\n{COLUMN}#else\n{ROW.replace('row', 'column')}#endif"
    targets = "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90"
    run_tool("nvcc", "-fatbin", *targets, write(tmp_path / "k.cu", newer), "-o", tmp_path / "k")
    assert (gate(tmp_path / "k"), gate(tmp_path / "k", "--arch=sm_80")) == ((1, []), (0, []))
    twins = [
        write(tmp_path / f"{at}.cu", f"static {each} auto *p{at} = column;")
        for at, each in enumerate((ROW.replace("row", "column"), COLUMN))
    ]
    run_tool("nvcc", "-lib", "-arch=sm_90", *twins, "-o", tmp_path / "twins.a")
    assert gate(tmp_path / "twins.a") == (2, [("kernel", "column")])


def test_every_command_that_builds_a_file_counts(tmp_path, gate):
    source = write(tmp_path / "k.cu", COLUMN.replace("64", "S"))
    database(tmp_path, "nvcc -DS=1 -c k.cu", "nvcc -DS=1 -Dk_EXPORTS -c k.cu", "nvcc -G -c k.cu")
    assert gate(source) == (0, [])
    database(tmp_path, "nvcc -DS=1 -c k.cu", "nvcc -DS=64 -c k.cu")
    assert gate(source) == (2, [("kernel", "column")])
    database(tmp_path, "nvcc -DS=1 -arch=sm_80 -c k.cu", "nvcc -arch=sm_90 -c k.cu")
    assert gate(source) == (2, [("target", "sm_90")])


def test_settings_stop_at_the_checkout_and_must_be_the_users_own(defaults, gate):
    repo = defaults / "gates/settings_above/repo"
    assert gate(repo)[0] == 0
    write(repo / ".git", "gitdir: ../.git/modules/repo")  # a submodule is part of its project
    assert gate(repo)[0] == 0
    write(repo / ".git", "gitdir: /elsewhere/.git/worktrees/repo")
    assert gate(repo)[0] == 1
    (repo / ".git").unlink()
    if os.geteuid() == 0:
        shutil.chown(repo.parent / "gpulens.toml", 12345)
        assert gate(repo)[0] == 1


def test_a_rule_that_raises_is_unchecked_and_a_fault_still_fails(tmp_path, monkeypatch, gate):
    broken = replace(all_rules()[0], name="broken", check=lambda subject: 1 / 0)
    monkeypatch.setattr(kernels, "rules_for", lambda _: (broken, *all_rules()))
    assert gate(write(tmp_path / "good.cu", ROW)) == (2, [("rule", "broken")])
    assert gate(write(tmp_path / "bad.cu", COLUMN)) == (1, [("rule", "broken")])
    with pytest.warns(gpulens.UncheckedWarning):
        gpulens.analyze(tmp_path / "good.cu")


def test_sarif_marks_a_run_that_left_something_out_as_failed(defaults, run):
    def invocation(*words):
        return json.loads(run(*words, "--format=sarif")[1])["runs"][0]["invocations"][0]

    assert invocation("analyze", "gates/broken/good.cu")["executionSuccessful"]
    for words in (
        ("analyze", "gates/broken"),
        ("analyze", "gates/broken/b.cu"),
        ("diff", "gates/broken/good.cu", "gates/broken/b.cu"),
    ):
        found = invocation(*words)
        assert (found["executionSuccessful"], len(found["toolExecutionNotifications"])) == (
            False,
            1,
        )


def test_a_launch_that_the_driver_would_refuse_is_a_warning(defaults, tmp_path, as_json):
    def refusals(path, **options):
        found = (f for each in analysed(path, **options).values() for f in each.findings)
        return [
            (f.severity, f.remedy and f.remedy.words) for f in found if f.rule == "cannot-launch"
        ]

    source = defaults / "gates/cannot_launch/unbounded.cu"
    assert refusals(source, block=(1024, 1, 1)) == [("warning", ("__launch_bounds__(1024)",))]
    assert refusals(source, block=(512, 1, 1)) == []
    bounded = write(tmp_path / "k.cu", ROW.replace("void", "void __launch_bounds__(128)"))
    assert (refusals(bounded), refusals(bounded, block=(16, 16, 1))) == ([], [("warning", None)])
    assert refusals(spec_file(tmp_path, shared_bytes=227 << 10)) == []
    assert refusals(spec_file(tmp_path, shared_bytes=228 << 10)) == [("warning", None)]


def test_the_samples_leave_nothing_unchecked(gate):
    assert gate(SAMPLES) == (1, [])


async def test_the_screen_shows_the_same_list(defaults):
    async with running("gates/template", "gates/dropped_code") as user:
        await user.sees("! 2 unchecked")
        await user.press("!")
        assert "kernel column (bad.cu:1)" in user.screen and "(stump.cu:3)" in user.screen


async def test_occupancy_is_a_bound_until_dynamic_shared_memory_has_a_size(defaults):
    async with running("gates/dynamic_shared.cu", block=(256, 1, 1)) as user:
        await user.sees("at most 100% occupancy")
        await user.press("4")
        assert "At most 100%" in user.screen
        kernel = user.app.bench.selected
        user.app.bench.launch_of(kernel)["smem"] = "100K"
        assert user.app.bench.occupancy_of(kernel).brief == "25%"


def test_a_misspelt_column_is_read_or_refused(defaults, tmp_path, as_json, run):
    assert (
        as_json("occupancy", "--batch=gates/misspelt_column.csv")["cases"][0]["occupancy"] == 1 / 8
    )
    for column, status in (("carvout", 2), ("Carveout (%)", 2), ("barrier", 2), ("kernel", 0)):
        batch = write(tmp_path / "b.csv", f"cc,threads,regs,smem,{column}\n9.0,256,32,0,1")
        assert run("occupancy", "--batch", batch)[0] == status


def test_a_spec_that_names_no_kernel_of_its_source_does_not_pass(tmp_path, run):
    spec = spec_file(tmp_path)
    spec.write_bytes(spec.read_bytes().replace(b"\n", b"\r"))
    assert run("analyze", spec, "--fail-on", "warning")[0] == 0
    spec.write_bytes(spec.read_bytes().replace(b'"saxpy"', b'"daxpy"'))
    status, output, _ = run("analyze", spec, "--fail-on", "warning", "--format", "json")
    assert (status, [gap["kind"] for gap in json.loads(output)["unchecked"]]) == (2, ["case"])


def test_empty_and_cut_off_files_in_a_folder_are_unchecked(tmp_path, as_json, run):
    spec = spec_file(tmp_path)
    damaged = {"a.cubin": b"", "b.hsaco": b"\x7fELF\2\1", "c.capture": b"PK\3\4"}
    for name, content in damaged.items():
        (tmp_path / name).write_bytes(content)
    found = as_json("analyze", tmp_path, "--fail-on", "warning", status=2)
    assert {Path(gap["name"]).name for gap in found["unchecked"]} == damaged.keys()
    assert is_meant_as_spec(write(tmp_path / "cut.toml", 'source = "saxpy.cu"\nker'))
    other = write(tmp_path / "other.hip", "kept")
    assert (run("test", "--junit", other, spec)[0], other.read_text()) == (2, "kept")
