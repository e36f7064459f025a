"""Each kernel's launch, from every source, and what it does to the findings."""

import shutil
import tomllib

import pytest

from tests.driving import running
from tests.helpers import write
from tui.engine.base.errors import InputError
from tui.engine.model.launch import LaunchEntry, Rank
from tui.engine.project.launch_saving import save_launch
from tui.engine.project.launch_table import facts_in
from tui.engine.project.settings_file import find_project

KERNELS = """
#define IN const float *__restrict__
#define OUT float *__restrict__
using index_t = unsigned;
struct View { const float *data; short rank; index_t stride; };
__global__ void turned(IN x, OUT y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
    y[row * n + col] = x[row * n + col];
}
__global__ void product(IN a, IN b, OUT c, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[col * n + row] = sum;
}
__global__ void pitched(IN a, OUT y, int n, int k) { y[threadIdx.x] = a[threadIdx.x * n + k]; }
__global__ void strided(IN x, OUT y, int incx) { y[threadIdx.x] = x[threadIdx.x * incx]; }
__global__ void bytes(char *x, int at, int nb) { *(float *)(x + at + (int)threadIdx.x * nb) = 0; }
__global__ void edge(OUT y, int k, int halo) { y[threadIdx.x * halo + k] = 0; }
__global__ void either(OUT y, float **table, int c_stride) {
    (table ? *table : y)[threadIdx.x * c_stride] = 0;
}
__global__ void joined(IN a, IN b, OUT y, int n, int sa, int sb) {
    int i = threadIdx.x;
    y[i] = *(i < n ? a + i * sa : b + (i - n) * sb);
}
__global__ void in_bytes(IN x, OUT y, int nb) {
    const int apart = nb / sizeof(float);
    y[threadIdx.x] = x[(int)threadIdx.x * apart];
}
__global__ void points(IN x, OUT y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[3 * i & 0xfffff] * x[3 * i + 1 & 0xfffff] + x[3 * i + 2 & 0xfffff];
}
__global__ void member(View v, OUT y) { y[threadIdx.x] = __ldg(v.data + threadIdx.x * v.stride); }
"""
HOST = """
__global__ void both(float *y) { y[threadIdx.x * 64 + threadIdx.y] = 0; }
__global__ void huge(float *y) { y[threadIdx.x] = 0; }
__global__ void far(float *y) { y[threadIdx.x] = 0; }
void go(float *y) {
    both<<<1, dim3(1, 64)>>>(y);
    both<<<2, dim3(32, 2), 512>>>(y);
    huge<<<1, dim3(64, 32)>>>(y);
}
"""


@pytest.fixture
def analysed(as_json, tmp_path):
    """Analyses KERNELS under these settings, and gives each kernel by name."""

    def call(settings="", *words):
        write(tmp_path / "gpulens.toml", settings)
        path = write(tmp_path / "k.cu", KERNELS)
        return {kernel["name"]: kernel for kernel in as_json("analyze", path, *words)["kernels"]}

    return call


def uncoalesced(kernel):
    own = (finding for finding in kernel["findings"] if finding["rule"] == "uncoalesced-access")
    return {(finding["severity"], *finding["needs"]) for finding in own}


def test_what_a_likely_launch_would_make_false_is_information(analysed):
    assert {name: uncoalesced(kernel) for name, kernel in analysed().items()} == {
        "turned": {("info", "block")},
        "product": {("warning",)},
        "pitched": {("warning",)},
        "strided": {("info", "incx")},
        "bytes": {("info", "nb")},
        "edge": {("info", "halo")},
        "either": {("info", "c_stride")},
        "joined": {("info", "sa")},
        "in_bytes": {("info", "nb")},
        "points": {("info",)},
        "member": {("info", "v.stride")},
    }


def test_a_captured_halo_is_thin_and_cannot_be_given(as_json, tmp_path):
    code = """template <class F> __global__ void cells(F body) { body(threadIdx.x); }
        void go(double *y, int k, int n, int depth) {
            cells<<<1, 64>>>([=] __device__(int j) { y[k + j * depth] = 0; });
            cells<<<1, 96>>>([=] __device__(int j) { y[k + j * n] = 0; });
        }"""
    path = write(tmp_path / "k.cu", code)
    thin, wide = as_json("analyze", path)["kernels"]
    assert [uncoalesced(thin), uncoalesced(wide)] == [{("info", "`depth`")}, {("warning",)}]
    assert not any("gpulens.toml" in finding["advice"] for finding in thin["findings"])
    assert [shape["block"][0] for shape in thin["shapes"] + wide["shapes"]] == [64, 96]


def test_the_table_settles_them(analysed):
    kernels = analysed(
        """[kernels.turned]\nblock = [32, 8]
        [kernels."*"]\nblock = 64\nargs = { incx = 2, v.stride = 1 }
        [kernels.pitched]\nargs = { 2 = 1 }\ngrid = "4x2"\nshared_bytes = "1K"
        """
    )
    found = {
        name: uncoalesced(kernels[name]) for name in ("turned", "strided", "member", "pitched")
    }
    assert found == {
        "turned": {("warning",)},
        "strided": {("warning",)},
        "member": set(),
        "pitched": set(),
    }
    assert kernels["strided"]["accesses"][0]["predicted"] == 32 * 2 * 4 / 32
    (shape,) = kernels["pitched"]["shapes"]
    assert (shape["block"], shape["grid"], shape["dynamic_shared_bytes"]) == (
        [64, 1, 1],
        [4, 2, 1],
        1024,
    )
    assert kernels["pitched"]["arguments"] == [{"name": "n", "value": 1, "origin": "gpulens.toml"}]


def test_sources_keep_their_order(analysed, tmp_path):
    def block(settings, *words):
        (shape,) = analysed(settings, *words)["strided"]["shapes"]
        return shape["block"][0], shape["origin"]

    build, table = "[build]\nblock = 32\n", "[kernels.strided]\nblock = 96\n"
    spec = 'source = "k.cu"\nkernel = "strided"\ngrid = 1\nblock = 64\nargs = []\n'
    write(tmp_path / "other.toml", spec + "defines = { TILE = 8 }")
    assert block(build) == (32, "gpulens.toml")
    write(tmp_path / "k.toml", spec)
    assert block(build) == (64, "k.toml")
    assert block(build + table) == (96, "gpulens.toml")
    assert block(build + table, "--block", "128") == (128, "--block")


def test_host_code_gives_shapes_and_each_finding_names_its_own(as_json, tmp_path):
    write(tmp_path / "k.cu", HOST)
    write(tmp_path / "main.cu", "__global__ void far(float *);\nvoid run() { far<<<3, 96>>>(0); }")
    kernels = {kernel["name"]: kernel for kernel in as_json("analyze", tmp_path)["kernels"]}
    shapes = [
        (s["block"], s["dynamic_shared_bytes"], s["origin"]) for s in kernels["both"]["shapes"]
    ]
    assert shapes == [([1, 64, 1], 0, "k.cu:6"), ([32, 2, 1], 512, "k.cu:7")]
    (warning,) = (f for f in kernels["both"]["findings"] if f["severity"] == "warning")
    assert (warning["rule"], warning["blocks"]) == ("uncoalesced-access", [[32, 2, 1]])
    assert "cannot-launch" in [finding["rule"] for finding in kernels["huge"]["findings"]]
    assert [(s["block"], s["origin"]) for s in kernels["far"]["shapes"]] == [
        ([96, 1, 1], "main.cu:2")
    ]


def test_the_projects_cases(as_json, data, tmp_path):
    rows, lonely = as_json("analyze", data / "projects/launch.cu")["kernels"]
    assert (rows["findings"], [f["rule"] for f in lonely["findings"]]) == ([], ["idle-lanes"])
    member = data / "projects/member"
    assert uncoalesced(as_json("analyze", member / "step.toml")["kernels"][0]) == set()
    alone = shutil.copyfile(member / "step.cu", tmp_path / "step.cu")
    assert uncoalesced(as_json("analyze", alone)["kernels"][0]) == {("info", "p.c_stride")}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[kernels]\nblock = 32", "heading"),
        ("kernels = 3", "heading"),
        ("[kernels.k]\nblok = 32", "block"),
        ("[kernels.k]\nblock = 4096", "4096"),
        ("[kernels.k]\nblock = [32, true]", "block"),
        ("[kernels.k]\ngrid = [1, 70000]", "70000"),
        ("[kernels.k]\nshared_bytes = -1", "shared_bytes"),
        ("[kernels.k]\nargs = [1]", "args"),
        ("[kernels.k]\nargs = { n = 'many' }", "'n'"),
        ("[kernels.k]\nargs = { n = nan }", "'n'"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, named):
    write(tmp_path / "gpulens.toml", text)
    with pytest.raises(InputError, match=named):
        find_project(tmp_path / "k.cu")


def test_saving_keeps_the_rest_of_the_file_and_stays_inside_the_project(tmp_path):
    source = write(tmp_path / "project/k.cu", "")
    typed = {"block": "32x8", "args": "n = 4,096, p.stride=-1 a=0.5"}
    entry = LaunchEntry("k<float, 2>", facts_in(typed, Rank.FORM, ""))
    file = write(source.with_name("gpulens.toml"), "# mine\n[kernels.other]\nblock = 64\n")
    for _ in range(2):
        save_launch(source, entry)
    table = {"block": [32, 8], "args": {"n": 4096, "p.stride": -1, "a": 0.5}}
    assert tomllib.loads(file.read_text())["kernels"] == {"other": {"block": 64}, entry.glob: table}
    assert file.read_text().startswith("# mine\n")
    file.unlink()
    file.symlink_to(tmp_path / "elsewhere.toml")
    with pytest.raises(InputError):
        save_launch(source, entry)
    assert not (tmp_path / "elsewhere.toml").exists()


async def test_the_form_applies_a_launch_and_saves_it_only_when_asked(tmp_path):
    async with running(write(tmp_path / "k.cu", KERNELS)) as user:
        bench = user.app.bench
        await user.press("K", "0", "enter")
        assert bench.selected.launch is None and "1 or more" in user.screen
        await user.press("backspace")
        await user.type("1x256")
        await user.press("enter")
        assert (bench.selected.launch.block, bench.analysis.findings) == ((1, 256, 1), ())
        assert not (tmp_path / "gpulens.toml").exists()
        await user.press("K", "down", "8", "ctrl+w")
        launch = bench.selected.launch
        assert (launch.block, launch.grid, launch.origin) == (
            (1, 256, 1),
            (8, 1, 1),
            "gpulens.toml",
        )
