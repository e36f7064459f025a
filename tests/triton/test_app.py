"""Triton in the app."""

from types import SimpleNamespace

import pytest

from tests.driving import running
from tests.helpers import write
from tests.traced import Program
from tests.triton.conftest import ARGUMENTS, TRITON
from tui.cli.main import parser_of
from tui.demo import Demo
from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.inputs import open_path
from tui.engine.project.build_options import options_from
from tui.engine.project.options import Options
from tui.views.finding_rows import KernelRows
from tui.views.triton_names import fitted_label


async def test_a_folders_python_is_loaded_once_that_is_confirmed(package):
    sizes = options_from(parser_of(None).parse_args(ARGUMENTS)).sizes
    async with running(package.parent, size=(200, 50), sizes=sizes) as user:
        await user.sees("Load nothing")
        assert user.app.bench.kernels == ()
        await user.press("down", "enter")
        await user.sees("double<BLOCK=1024>")
        await user.sees("The best takes")  # as the first of the list is the slower
        await user.press("4")
        assert "num_warps" in user.screen and "block size is" not in user.screen
        await user.press("1", "U")
        await user.sees("1 of 2 are left")
        assert "slower" in user.cursor_row("rows")
        await user.press("up", "enter", "2")
        assert user.app.bench.selected.label == "double<BLOCK=1024>"
        await user.sees("TTGIR")
        assert "return value * factor" in user.cursor_row("source")  # which waits for the load
        await user.press("f", *"tuned", "enter", "colon", *"19", "enter")
        assert "tt.store" in user.cursor_row("ir")
        assert any("STG" in row for row in user.marked_rows("machine"))
        assert "8 elements per thread, 8 consecutive (16 B)" in user.screen
        await user.press("tab", "slash", *"mulf", "enter")
        assert "return value * factor" in user.cursor_row("source")
        assert not any("STG" in row for row in user.marked_rows("machine"))


def test_the_demo_has_a_kernel_that_opens():
    demo = Demo()
    options = demo.with_triton(Options())
    (path,) = (path for path in demo.paths if path.suffix == ".py")
    analyses = [*analyse_all(open_path(path, options).kernels)]
    assert [found.kernel.triton.num_warps for found in analyses] == [4, 16]
    assert all(found.estimate.time_ns and not found.unchecked for found in analyses)
    assert {finding.rule for finding in analyses[0].findings} == {"narrow-access"}
    rows = KernelRows([analyses[1].kernel], {}, lambda kernel: None, lambda kernel: False, 48)
    assert rows.draw(0).whole.startswith("softmax_…<warps=16>")


@pytest.mark.parametrize(
    ("width", "fitted"),
    [
        (28, "product<M=128, N=64, K=1024>"),
        (25, "produ…<M=128,N=64,K=1024>"),
        (24, "product<M=128,N=64,…>"),
    ],
)
def test_a_label_gives_up_no_part_of_a_number(width, fitted):
    kernel = SimpleNamespace(label="product<M=128, N=64, K=1024>", triton=True)
    assert fitted_label(kernel, width) == fitted


async def test_enter_in_a_trace_reaches_inductors_kernel(tmp_path, monkeypatch):
    name, program = "triton_poi_fused_add_t_0", Program()
    for _ in program.steps():
        program.launch(name, block=128)
    write(tmp_path / "cache" / "ab" / "code.py", (TRITON / "output_code.py").read_text())
    monkeypatch.chdir(tmp_path)
    async with running(program.save(tmp_path / "trace.json"), size=(160, 45)) as user:
        await user.sees(name)
        await user.press("enter")
        await user.sees("Open the source")
        await user.type("cache")
        await user.press("enter")
        await user.sees("Load nothing")
        await user.press("down", "enter")
        await user.sees("code.py · fuses aten.t, aten.add")
        assert user.app.bench.selected.time_ns == 3 * 500_000
