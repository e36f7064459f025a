"""Trying a finding's remedy on a copy, silencing findings, and ptxas's own warnings."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import pytest

from tests.driving import running
from tests.helpers import SAMPLES, SAXPY_SOURCE, analysed, opened, spec_file, write
from tui.engine.analysis.batches import analyse_all
from tui.engine.base.errors import InputError
from tui.engine.fixing import trial as trials
from tui.engine.fixing.edits import edit_for
from tui.engine.fixing.trial import Objection, Reason, try_remedy, with_outputs_compared
from tui.engine.model import Remedy
from tui.engine.model.operation import Trait
from tui.engine.runner.case_run import run_case
from tui.engine.spec.files import read_spec

TILED = """__global__ void tiled(TYPE *out) {
    __shared__ TYPE other[4][4], tile[32][1 << 6];  // tile[32][32]
    tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}"""
CLIFF = """__global__ void
many(float *x) {
    float kept[COUNT];
    volatile float *own = x + threadIdx.x;
    for (int k = 0; k < COUNT; ++k) kept[k] = own[k * 256];
    for (int k = 0; k < COUNT; ++k) own[k * 256] = kept[COUNT - 1 - k];
}"""


def tried(path, rule, specs=(), kernel=0, **options):
    report = opened(path, **options)
    analysis = list(analyse_all(report.kernels))[kernel]
    finding = next(each for each in analysis.findings if each.rule == rule)
    return with_outputs_compared(try_remedy(report, analysis, finding, [*map(read_spec, specs)]))


@pytest.mark.parametrize(("kind", "padding"), [("float", 1), ("short", 2)])
def test_padding_is_of_the_right_array_and_a_whole_bank(tmp_path, kind, padding):
    trial = tried(write(tmp_path / "k.cu", TILED.replace("TYPE", kind)), "bank-conflict")
    assert f"other[4][4], tile[32][(1 << 6) + {padding}];  // tile[32][32]" in trial.edit.new
    assert (trial.objections, "32 -> 1 " in dict(trial.facts)["Banks"]) == ([], True)
    assert trial.edit.condition in trial.verdict


EITHER = """__global__ void tiled(float *out) {
#ifndef WIDE
    __shared__ float tile[32][32];
#else
    __shared__ float tile[32][64];
#endif
    tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}"""


@pytest.mark.parametrize(("flags", "line"), [((), 3), (("-DWIDE",), 5)])
@pytest.mark.exhaustive
def test_the_compiler_says_which_branch_is_edited(tmp_path, flags, line):
    report = opened(write(tmp_path / "k.cu", EITHER), flags=flags)
    (analysis,) = analyse_all(report.kernels)
    finding = next(found for found in analysis.findings if found.rule == "bank-conflict")
    trial = try_remedy(report, analysis, finding)
    assert ([changed[0] for changed in trial.edit.lines], trial.objections) == ([line], [])
    with pytest.raises(InputError):  # an editor's quick fix compiles nothing
        edit_for(analysis, finding)


LAYOUTS = {
    "float *flat = &tile[0][0]; flat[t] = in[t];": False,
    "((float *)tile)[t] = in[t];": False,
    "float *row = tile[threadIdx.y]; row[threadIdx.x] = in[t];": False,
    "tile[0][t] = in[t];": False,
    "float &first = tile[1][0]; (&first)[t - 32] = in[t];": False,
    "reinterpret_cast<float2 &>(tile[threadIdx.y][t % 16 * 2]) = ((float2 *)in)[t];": False,
    "PAIR(tile[threadIdx.y][t % 16 * 2]) = ((float2 *)in)[t];": False,
    "tile[threadIdx.y][threadIdx.x] = in[t] + sizeof(tile);": False,
    "tile[threadIdx.y][threadIdx.x] = in[t];": True,
    "if (t && tile[0][0] < 9) tile[threadIdx.y][threadIdx.x] = fmaxf(tile[1][2], in[t]);": True,
}


def test_padding_is_offered_only_for_an_array_whose_layout_nothing_relies_on(tmp_path):
    kernels = (
        f"""__global__ void k{number}(const float *__restrict__ in, float *out) {{
            __shared__ float tile[32][32];
            int t = threadIdx.y * 32 + threadIdx.x;
            {statement}
            __syncthreads();
            out[t] = tile[threadIdx.x][threadIdx.y];
        }}"""
        for number, statement in enumerate(LAYOUTS)
    )
    text = "\n".join(["#define PAIR(x) (*(float2 *)&(x))", *kernels])
    found = analysed(write(tmp_path / "k.cu", text), block=(32, 32, 1))
    conflicts = ([f for f in e.findings if f.rule == "bank-conflict"] for e in found.values())
    assert [bool(each[-1].remedy) for each in conflicts] == list(LAYOUTS.values())


def test_the_shared_case_of_a_flat_fill_gets_no_padding(data):
    (finding,) = analysed(data / "defaults/files/padding/pad.cu")["flip"].findings
    assert (finding.rule, finding.remedy) == ("bank-conflict", None)


def test_no_restrict_is_advised_after_waiting_for_another_kernel(data):
    found = analysed(data / "projects/pdl.cu").values()
    assert found and not any(f.rule == "missing-restrict" for e in found for f in e.findings)


def test_a_bound_lets_a_kernel_launch_and_states_its_condition(data):
    source = data / "defaults/gates/cannot_launch/unbounded.cu"
    trial = tried(source, "cannot-launch", block=(1024, 1, 1))
    assert (trial.objections, "1,024" in trial.edit.condition) == ([], True)
    assert "__launch_bounds__(1024) moments" in trial.edit.new


async def test_a_spec_runs_only_once_agreed_to_and_host_code_never(defaults, monkeypatch):
    monkeypatch.chdir(defaults / "files/tryfix")
    ran = []
    monkeypatch.setattr(trials, "run_case", lambda *given: ran.append(given) or run_case(*given))
    async with running(".") as user:
        await user.press("enter", "t")
        assert "Not compared. r runs any.toml" in user.screen and not ran
        await user.press("r")
        assert "The same, to the bit" in user.screen and len(ran) == 2
        await user.press("escape", "t")
        assert "The same, to the bit" in user.screen
        write(spec := Path("any.toml"), f"{spec.read_text()}# edited\n")
        await user.press("escape", "t")
        assert len(ran) == 4
    assert not Path("MARKER").exists()


def test_a_fix_that_does_not_help_says_so(tmp_path):
    report = opened(write(tmp_path / "k.cu", TILED.replace("TYPE", "float")))
    (analysis,) = analyse_all(report.kernels)
    finding = next(found for found in analysis.findings if found.rule == "bank-conflict")
    useless = replace(finding, remedy=Remedy("pad", ("tile", "32")))
    objections = try_remedy(report, analysis, useless).objections
    assert objections == [Objection(Reason.STILL_FOUND, "bank-conflict")]


def test_padding_keeps_a_vector_aligned_and_is_what_the_fix_makes(data):
    trial = tried(data / "projects/pad.cu", "bank-conflict")
    assert ("s[8][128 + PAD + 4];" in trial.edit.new, trial.objections) == (True, [])


REINDEXED = """template <int SIDE> __device__ void turn(const float *x, float *y) {
    DECLARATION
    int t = threadIdx.x;
    for (int k = t; k < ROWS * SIDE; k += 256) AT_K = x[k % 1000];
    __syncthreads();
    y[t] = AT_T;
}
__global__ void saxpy(int n, float a, const float *x, float *y) { turn<32>(x, y); }
"""


@pytest.mark.parametrize(
    ("parts", "written"),
    [
        (
            ("__shared__ float s[1024];", "32", "s[k]", "s[t % 32 * 32 + t / 32]"),
            "s[k + k / 32] =",
        ),
        (  # 48 KiB, which leaves no room to pad
            ("__shared__ float s[384][32];", "384", "s[k / 32][k % 32]", "s[t % 32][t / 32]"),
            "s[k / 32][(k % 32) ^ ((k / 32) % 32)] =",
        ),
    ],
)
def test_a_flat_padding_or_a_swizzle_keeps_the_output(tmp_path, parts, written):
    source = REINDEXED
    for mark, part in zip(("DECLARATION", "ROWS", "AT_K", "AT_T"), parts, strict=True):
        source = source.replace(mark, part)
    spec = spec_file(tmp_path, source=source, grid="[1]", checks=None)
    trial = tried(spec, "bank-conflict", [spec])
    assert (written in trial.edit.new, trial.objections) == (True, [])
    assert dict(trial.facts)["Output"].startswith("The same, to the bit")


def test_literals_in_a_header_are_changed_and_outputs_compared(tmp_path):
    header = write(tmp_path / "inc" / "gain.cuh", "#define GAIN 0.3\n")
    body = (
        "__device__ float gain(float v) {\n    return v * GAIN + 1e-3 + 2.f;  // caf\xe9 1.5\n}\n"
    )
    header.write_bytes(
        b"\xef\xbb\xbf" + f"#define GAIN 0.3\n{body}".replace("\n", "\r\n").encode("latin-1")
    )
    header.chmod(0o640)
    source = "#include <gain.cuh>\n" + SAXPY_SOURCE.replace("a * x[i] + y[i]", "gain(x[i])")
    checks = '[{ buffer = "y", expect = "0.3 * x + 2.001" }]'
    spec = spec_file(tmp_path, source=source, includes='["inc"]', checks=checks)
    before = header.read_bytes()
    trial = tried(spec, "accidental-fp64", [spec])
    assert (trial.objections, header.read_bytes()) == ([], before)
    assert "`y` differs by up to 2.38e-07" in dict(trial.facts)["Output"]
    trial.edit.apply()
    assert header.read_bytes() == before.replace(b"* GAIN + 1e-3", b"* float(GAIN) + 1e-3f")
    assert header.stat().st_mode & 0o777 == 0o640
    with pytest.raises(InputError, match="edited since"):
        trial.edit.apply()


def test_a_fix_that_breaks_a_check_does_not_help(tmp_path):
    source = SAXPY_SOURCE.replace("a * x[i] + y[i]", "(x[i] + 1e7) - 1e7")
    spec = spec_file(
        tmp_path, source=source, checks='[{ buffer = "y", expect = "x", atol = 1e-6 }]'
    )
    assert (
        Objection(Reason.CASE_FAILS, "saxpy") in tried(spec, "accidental-fp64", [spec]).objections
    )


@pytest.mark.exhaustive
def test_launch_bounds_are_set_and_loosened(tmp_path):
    spill = tried(SAMPLES / "sgemm.cu", "register-spill", kernel=1)
    assert (spill.objections, spill.edit.condition) == ([], "")
    kernels = (CLIFF.replace("COUNT", str(n)).replace("many", f"many{n}") for n in (24, 40, 60))
    path = write(tmp_path / "k.cu", "\n".join(kernels))
    found = [any(f.rule == "occupancy-cliff" for f in e.findings) for e in analysed(path).values()]
    assert found == [False, False, True]  # 32, 48 and 72 registers
    bound = tried(path, "occupancy-cliff", kernel=found.index(True))
    assert bound.edit.lines[0][2].startswith("__launch_bounds__(256, 4) many")
    assert "-> ~50%" in dict(bound.facts)["Fits"]


@pytest.mark.exhaustive
async def test_the_file_changes_only_on_confirmation_and_lanes_are_drawn(tmp_path):
    path = write(tmp_path / "k.cu", text := TILED.replace("TYPE", "float"))
    async with running(path) as user:
        await user.sees("Bank conflict")
        await user.press("t", "escape")
        assert path.read_text() == text
        await user.press("enter", "enter")
        assert "~32x" in user.cursor_row("machine")
        await user.press("M")
        assert "▲  2 1 · · ·" in user.screen
        await user.press("escape", "t")
        assert "It helps, provided" in user.screen
        await user.press("w")
        await user.sees("bank-conflict gone")
        assert "+ 1]" in path.read_text()


STRIDED = """__global__ void k(float *a, float *b, float *c, float *d) {
    a[threadIdx.x * 8] = 0;  // gpulens: ignore uncoalesced-access -- it is meant
    /* GPUlens: ignore */
    b[threadIdx.x * 8] = 0;
    c[threadIdx.x * 8] = 0;  // gpulens: ignore bank-conflict, deadlock
    d[threadIdx.x * 8] = 0;
}"""


def test_a_comment_or_a_setting_silences_a_rule(tmp_path):
    def lines(text):
        return [
            each.location.line for each in analysed(write(tmp_path / "k.cu", text))["k"].findings
        ]

    assert lines(STRIDED) == [5, 6]
    assert lines(f"{STRIDED}\n// gpulens: ignore-file uncoalesced-access") == []
    write(tmp_path / "gpulens.toml", '[findings]\nignore = ["Uncoalesced-Access", "a-plugins"]')
    assert lines(STRIDED) == []
    write(tmp_path / "gpulens.toml", '[findings]\nignore = ["uncoalesced"]')
    with pytest.raises(InputError, match="Did you mean 'uncoalesced-access'"):
        lines(STRIDED)


WARNED = """__global__ void unbounded(float *x) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    x[threadIdx.x] = 0;
}
__global__ void __launch_bounds__(1024, 8) greedy(float *x) { x[threadIdx.x] = 0; }
__global__ void serial(float *x, unsigned long long a, unsigned long long b) {
    float d[4] = {};
    asm volatile("wgmma.fence.sync.aligned;");
    for (int k = 0; k < 2; ++k) {
        asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, "
                     "1, 1, 1, 0, 0;"
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a), "l"(b));
        x[threadIdx.x + 128 * k] = d[0];
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
}
__global__ void sound(float *x) { x[threadIdx.x] = 0; }"""


def test_ptxass_warnings_are_explained_on_their_own_kernels(tmp_path):
    found = analysed(write(tmp_path / "k.cu", WARNED), arch="sm_90a")
    own = {name: [f for f in e.findings if f.rule == "ptxas-warning"] for name, e in found.items()}
    assert {name: [(f.severity, f.location.line) for f in each] for name, each in own.items()} == {
        "unbounded": [("warning", 2)],
        "greedy": [("info", 5)],
        "serial": [("warning", ANY)],
        "sound": [],
    }
    serial = found["serial"]
    operations = {item.offset: item.operation for item in serial.listing.instructions}
    assert all(Trait.ASYNC_MATRIX in operations[at].traits for at in own["serial"][0].offsets)
    assert "__launch_bounds__" in own["unbounded"][0].advice
