from tests.driving import running
from tests.helpers import SAMPLES, write
from tests.traced import summary_of, training
from tui.engine.analysis.trace_code import likely_places
from tui.engine.model.trace import Host


def with_transpose(program):
    with program.inside("train.py(3): step", "python_function"):
        program.launch("transpose_slow(float const*, float*, int, int)", 9000, grid=640, block=128)


async def test_it_opens_on_the_answer_and_every_view_has_rows(data):
    async with running(data / "traces/h100_bert/trace.json.gz") as user:
        await user.sees("92% idle")
        assert "Step 6 takes 3.91 ms" in user.screen.splitlines()[1]
        assert "Launch-bound" in user.screen
        await user.press("n", "n")
        assert "modeling_attn_mask_utils.py:429" in user.screen
        for text in (
            "98.7 us      17",
            "ProfilerStep#6",
            "aten::addmm",
            "modeling_bert.py:364",
            "DtoH",
        ):
            await user.press("v")
            assert text in user.screen
        await user.press("v")
        assert "989 TFLOP/s" in user.screen
        await user.press("slash", *"flash", "enter", "p")
        assert "--kernel-name flash_fwd_kernel" in user.app.clipboard


async def test_the_timeline_zooms_searches_and_jumps_between_a_launch_and_its_kernel(tmp_path):
    path = training(with_transpose, gpulens_label="Made up").save(tmp_path / "t.json")
    async with running(path, size=(160, 45)) as user:
        await user.sees("Made up")
        timeline = user.app.tab.timeline
        await user.press("v", "v", "slash", *"work(", "enter")
        first, whole = timeline.event, timeline.window
        assert "30 events" in user.screen
        await user.press("n", "f")
        kernel, window = timeline.event, timeline.window
        assert (kernel.row, window.length) == (first.row + 1, 750_000)
        await user.press("c")
        assert timeline.track.kind is Host.CALL
        assert timeline.window.start <= timeline.event.start < timeline.window.end
        await user.press("c", "l")
        assert timeline.event.row == kernel.row + 1
        await user.press("minus", "L")
        assert (timeline.window.length, timeline.window.start > window.start) == (1_500_000, True)
        await user.press("0")
        assert timeline.window == whole
        launches = user.app.tab.launches
        assert launches.line.event == timeline.event
        user.app.tab.focus_pane(launches)
        await user.press("g", "j", "j", "p")
        assert timeline.event.row == 2
        assert "--launch-skip 2 " in user.app.clipboard


async def test_enter_asks_for_a_kernels_code_and_carries_its_launch_there(tmp_path):
    path = training(with_transpose).save(tmp_path / "t.json")
    async with running(path) as user:
        await user.sees("transpose_slow")
        await user.press("enter")
        user.app.screen.field.value = str(SAMPLES / "transpose.cu")
        await user.press("enter")
        await user.sees("__global__")
        kernel = user.app.bench.selected
        assert (kernel.arch, kernel.time_ns) == ("sm_80", 27e6)
        assert (kernel.launch.grid, kernel.launch.block) == ((640, 1, 1), (128, 1, 1))
        await user.press("8", "enter")
        assert user.app.tab is user.app.tabs[2]


async def test_ranks_lie_side_by_side_and_a_baseline_is_compared(tmp_path):
    for name, length in (("old", 800), ("new", 400)):
        (tmp_path / name).mkdir()
        for rank in (0, 1):
            program = training(length=length + 100 * rank, distributedInfo={"rank": rank})
            program.save(tmp_path / name / f"rank-{rank}.json")
    async with running(tmp_path / "new", baseline=[tmp_path / "old"]) as user:
        await user.press("8")
        await user.sees("GPU: mean of 2")
        await user.press("V")
        assert "took 9 ms, and now 5 ms" in user.screen
        await user.press("V", "V", "j", "enter")
        await user.sees("GPU: rank 1")
        await user.press("S", *"2", "enter")
        await user.sees("Step 2 takes 5 ms")
        await user.press("escape")
        await user.sees("A step takes 5 ms")


def test_only_a_cache_that_has_the_kernel_is_offered(tmp_path, monkeypatch):
    for variable, entry in (("TRITON", "AB/other.json"), ("TORCHINDUCTOR", "triton/0/CD/add.json")):
        monkeypatch.setenv(f"{variable}_CACHE_DIR", str(tmp_path / variable))
        write(tmp_path / variable / entry, "{}")
    summary = summary_of(tmp_path, training(lambda program: program.launch("add", 9000)))
    places = likely_places(summary.parts[0].links, summary.kernels[0].example)
    assert [path.name for path, _ in places] == ["TORCHINDUCTOR"]
