import gzip
import json
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from tests.made_up import trace as nsys_csv
from tests.traced import training
from tui.engine.analysis.traces import Recording, open_recording
from tui.engine.base.errors import InputError
from tui.engine.model.trace import Work
from tui.engine.readers.traces import packed
from tui.engine.readers.traces.files import read_trace
from tui.engine.runner.journal import EMULATOR, GPU, Journal, Span

SECRET = "hunter2-token"


def summary(path):
    return open_recording([path]).summary().complete()


def unpacked(path, folder):
    (target := folder / path.name.removesuffix(".gz")).write_bytes(
        gzip.decompress(path.read_bytes())
    )
    return target


@pytest.fixture
def tiny(data, tmp_path):
    return unpacked(data / "traces/nsys_rtx3080_tiny/report.sqlite.gz", tmp_path)


def change(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("piece", [61, 997])
def test_the_pieces_that_a_file_is_read_in_change_nothing(tmp_path, monkeypatch, piece):
    program = training(
        lambda p: p.launch('odd}, {"ph": "X"}, {é', nested=[{"name": 1}, {"name": 2}])
    )
    path = tmp_path / "t.json"
    path.write_text(
        json.dumps(
            {"traceEvents": program.events, "deviceProperties": [{"numSms": 3}, {}]},
            ensure_ascii=False,
        )
    )
    whole = summary(path)
    monkeypatch.setattr(packed, "_PIECE", piece)
    pieced = summary(path)
    assert (pieced.split, pieced.unchecked, pieced.parts[0].multiprocessors) == (whole.split, [], 3)
    assert (whole.split.launches, pieced.labels) == (33, whole.labels)


def test_kinetos_invalid_json_is_read(tmp_path):
    text = training(lambda p: p.launch("NAME", speed="SPEED")).save(tmp_path / "t.json").read_text()
    text = (
        text.replace("NAME", "C:\\Users\\x\t\x01").replace('"SPEED"', "inf").replace("}]}", "},]}")
    )
    (path := tmp_path / "t.json").write_text(text)
    found = summary(path)
    assert (found.unchecked, found.split.launches) == ([], 33)
    assert found.kernels[1].name == "C:\\Users\\x\t\x01"


def test_a_damaged_event_is_left_out_and_told(tmp_path):
    path = training(lambda p: p.launch("NAME"), steps=1).save(tmp_path / "t.json")
    path.write_text(path.read_text().replace("NAME", 'a "quoted" name'))
    assert (summary(path).split.launches, len(summary(path).unchecked)) == (10, 1)


CUT = (
    "mi300x_vllm_graph/trace.json.gz",
    "nsys_h100_two_gpus/report.sqlite.gz",
    "rocprofv3_json_mi350x/908_results.json.gz",
    "rocprofv3_csv_decode/decode_kernel_trace.csv",
)


@pytest.mark.parametrize("name", CUT)
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_trace_that_is_cut_off_opens_up_to_the_cut(data, tmp_path, name, is_packed):
    source = data / "traces" / name
    content = gzip.decompress(source.read_bytes()) if name.endswith(".gz") else source.read_bytes()
    content = gzip.compress(content, 1) if is_packed else content
    (path := tmp_path / source.name).write_bytes(content[: len(content) * 17 // 20])
    trace = read_trace(path)
    assert trace.activities.start.size > 100
    assert "cut off" in trace.unchecked[0].reason


def test_mangled_traces_open_or_are_refused(data, tmp_path, tiny):
    chance, folder = random.Random(1), data / "traces"
    seeds = [
        unpacked(folder / "mi300x_compile/trace.json.gz", tmp_path),
        tiny,
        shutil.copyfile(folder / "rocprofv3_csv_2025/kernel_trace.csv", tmp_path / "k.csv"),
    ]
    for path in seeds:
        content = path.read_bytes()
        places = [at for at, byte in enumerate(content) if byte > 32]
        for _ in range(12):
            mangled = bytearray(content)
            for at in chance.sample(places, 12):
                mangled[at] = chance.choice(b'0919-e."[]{},x\xff')
            path.write_bytes(mangled)
            with suppress(InputError):
                summary(path)


def test_a_graph_recorded_whole_is_compute(tiny):
    before = summary(tiny).split
    change(
        tiny,
        """CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, end, deviceId, streamId, graphId);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (1520000000, 1530000000, 0, 7, 2)""",
    )
    after = summary(tiny)
    assert (
        after.split.compute_ns - before.compute_ns == before.idle_ns - after.split.idle_ns == 10**7
    )
    assert after.notes


def test_the_environment_in_an_nsys_file_is_not_read(tiny, run):
    change(
        tiny,
        f"""INSERT INTO StringIds VALUES (99999, 'TOKEN={SECRET}');
        UPDATE TARGET_INFO_SYSTEM_ENV SET value = '{SECRET}';
        INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', '{SECRET}')""",
    )
    assert SECRET not in repr(read_trace(tiny)) + run("trace", tiny, "--format", "json")[1]
    assert read_trace(tiny).command == ["python"]
    assert [path.name for path in tiny.parent.iterdir()] == [tiny.name]


def test_amds_grids_are_turned_into_blocks(data):
    [csv, kineto] = (
        summary(data / "traces" / name) for name in ("rocprofv3_csv_2025", "mi300x_compile")
    )
    assert csv.kernels[0].example.shape.grid == (16, 1024, 1)
    shapes = {kernel.name[:14]: kernel.example.shape for kernel in kineto.kernels}
    assert shapes["triton_red_fus"].blocks == 16384  # which hipModuleLaunchKernel gives in blocks
    assert shapes["Cijk_Alik_Bljk"].blocks < 10_000
    assert kineto.parts[0].multiprocessors == 304


def test_rocprofs_files_of_one_prefix_are_one_trace(data, tmp_path):
    folder = data / "traces"
    shutil.copyfile(folder / "rocprofv3_csv_2025/kernel_trace.csv", tmp_path / "7_kernel_trace.csv")
    for part in ("memory_copy", "marker_api"):
        source = folder / f"rocprofv3_csv_headers/2025_{part}_trace.csv"
        shutil.copyfile(source, tmp_path / f"7_{part}_trace.csv")
    for paths in ([tmp_path], sorted(tmp_path.iterdir(), reverse=True)):
        [part] = open_recording(paths).parts
        assert (part.trace.path.name, part.device) == ("7_kernel_trace.csv", 4)
        assert (part.trace.activities.kind == Work.COPY).sum() == 4
        assert part.trace.host.start.size


def test_rocprofs_timestamps_may_be_respelled_but_not_rounded(data, tmp_path):
    source = data / "traces/rocprofv3_csv_2025/kernel_trace.csv"
    text, path = source.read_text(), tmp_path / "kernel_trace.csv"
    path.write_text(text.replace("1550151853029637", "1.550151853029637E+15"))
    assert path.read_text() != text
    assert summary(path).split == summary(source).split
    path.write_text(text.replace("1550151853029637", "1.55015E+15"))
    with pytest.raises(InputError, match=r"1\.55015E"):
        summary(path)


def test_a_database_with_a_log_beside_it_is_incomplete(tiny):
    tiny.with_name(f"{tiny.name}-wal").write_bytes(b"pages")
    assert [gap.kind for gap in summary(tiny).unchecked] == ["input"]


def test_nsyss_csv_gives_shared_memory_only_in_bytes(tmp_path):
    text, path = nsys_csv(("k()", 32, 50)), tmp_path / "t.csv"
    path.write_text(text.replace("0.000,0.000", "0.001,0.049"))
    assert summary(path).kernels[0].example.shape.shared_bytes is None
    path.write_text(text.replace("0.000,0.000", "1056,49152").replace("SMem (MB)", "SMem (B)"))
    shape = summary(path).kernels[0].example.shape
    assert (shape.static_shared_bytes, shape.shared_bytes) == (1056, 50_208)


def test_a_copy_of_a_garbled_size_is_unchecked(tmp_path):
    (path := tmp_path / "t.csv").write_text(nsys_csv(("k()", 32, 50)))
    before = len(summary(path).unchecked)
    path.write_text(path.read_text().replace("4.194", "4.1x4"))
    assert len(summary(path).unchecked) == before + 1


def test_nsyss_csv_keeps_copies_and_idle_time(tmp_path):
    (path := tmp_path / "t.csv").write_text(nsys_csv(("k()", 32, 50)))
    found = summary(path)
    assert (found.split.exposed_copy_ns, found.split.idle_ns, found.split.compute_ns) == (
        900,
        49,
        50,
    )
    assert (found.copies[0].name, found.copies[0].bytes) == (
        "Memcpy HtoD (Pageable -> Device)",
        4_194_000,
    )


@pytest.mark.parametrize("track", [GPU, EMULATOR])
def test_our_own_runs_open_and_the_emulators_are_labelled(tmp_path, track):
    journal = Journal()
    journal.spans += [Span("build", "host", 0, 1), Span("saxpy", track, 1, 0.002)]
    (path := tmp_path / "run.trace.json").write_text(journal.trace())
    recording = Recording([read_trace(path)])
    assert [(k.name, k.gpu_ns) for k in recording.summary().kernels] == [("saxpy", 2_000_000)]
    assert bool(recording.label) == (track == EMULATOR)
