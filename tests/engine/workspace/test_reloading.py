"""An old result is never shown as current, however its files came to change."""

import asyncio
import os
import shutil
import threading
import time
from dataclasses import replace

import pytest

from tests.driving import running
from tests.helpers import COLUMN, analysed, database, opened, run_tool, spec_file, write
from tui.engine.analysis import descriptions
from tui.engine.analysis.inputs import open_all
from tui.engine.project.options import Options
from tui.engine.toolchain import compiler
from tui.engine.workspace import watcher
from tui.engine.workspace.reload import reopen

BOUNDED = "__global__ void __launch_bounds__(N) k() {}\n"
COMPUTED = f'#define CONFIG "size.h"\n#include CONFIG\n{BOUNDED}'


async def until(is_so):
    deadline = time.monotonic() + 60  # only so that a failure ends
    while not is_so():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.05)


async def shows(user, threads):
    bench = user.app.bench
    await until(lambda: not bench.errors and bench.kernels[0].resources.max_threads == threads)


@pytest.mark.parametrize("head", ["", "#include <vector>\n"])
def test_a_build_rests_on_the_files_that_the_compiler_read(tmp_path, head):
    header = write(tmp_path / "far/size.h", "#define N 32")
    unused = write(tmp_path / "unused.h", "")
    source = write(tmp_path / "k.cu", f'{head}#if 0\n#include "unused.h"\n#endif\n{COMPUTED}')
    report = opened(source, flags=(f"-I{tmp_path}/near", f"-I{header.parent}"))
    assert (set(report.sources), report.is_outdated) == ({source, header}, False)
    for shadow in (tmp_path / "near/size.h", tmp_path / "size.h"):
        write(shadow, "")
        assert report.is_outdated
        shadow.unlink()
        assert not report.is_outdated
    before = header.stat()
    header.write_text("#define N 64")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert report.is_outdated and unused not in report.sources


def test_a_header_saved_during_the_compile_outdates_it(tmp_path, monkeypatch):
    header, compile = write(tmp_path / "size.h", "#define N 32"), compiler.compile_with_nvrtc

    def compile_and_save(*given):
        attempt = compile(*given)
        header.write_text("#define N 64")
        return attempt

    monkeypatch.setattr(compiler, "compile_with_nvrtc", compile_and_save)
    assert opened(write(tmp_path / "k.cu", COMPUTED)).is_outdated


@pytest.mark.exhaustive
async def test_headers_are_followed_past_a_large_library_and_as_they_come_and_go(tmp_path):
    library = [write(tmp_path / f"lib/{number}/a.h", "") for number in range(20)]
    header = write(tmp_path / "own/size.h", "#define N 32")
    includes = "".join(f"#include <{each.parent.name}/a.h>\n" for each in library)
    source = write(tmp_path / "src/k.cu", includes + COMPUTED)
    async with running(source, flags=(f"-I{tmp_path}/lib", f"-I{header.parent}")) as user:
        write(header, "#define N 64")
        await shows(user, 64)
        shutil.rmtree(header.parent)
        await until(lambda: user.app.bench.errors)
        write(header, "#define N 96")
        await shows(user, 96)
        write(source.with_name("size.h"), "#define N 128")
        await shows(user, 128)


@pytest.mark.exhaustive
async def test_a_link_is_retargeted_and_a_build_folder_made_again(tmp_path):
    for threads in (32, 64):
        write(tmp_path / f"v{threads}/k.cu", f"#ifndef N\n#define N {threads}\n#endif\n{BOUNDED}")
    (link := tmp_path / "current").symlink_to("v32")
    async with running(link / "k.cu") as user:
        (tmp_path / "next").symlink_to("v64")
        (tmp_path / "next").replace(link)
        await shows(user, 64)
        for threads in (96, 128):
            database(build := tmp_path / "v64/build-release", f"nvcc -DN={threads}", directory="..")
            await shows(user, threads)
            shutil.rmtree(build)
            await shows(user, 64)


@pytest.mark.exhaustive
async def test_a_binary_whose_folder_is_replaced_at_once(tmp_path):
    source, build = write(tmp_path / "k.cu", BOUNDED), tmp_path / "build"
    for threads in (32, 64, 96):
        run_tool("nvcc", "-cubin", f"-DN={threads}", source, "-o", tmp_path / str(threads))
    build.mkdir()
    async with running(shutil.copy(tmp_path / "32", build / "k.cubin")) as user:
        for threads in (64, 96):
            shutil.rmtree(build)
            build.mkdir()
            shutil.copy(tmp_path / str(threads), build / "k.cubin")
            await shows(user, threads)


async def test_with_no_events_a_key_press_looks(tmp_path, monkeypatch):
    monkeypatch.setattr(watcher.Watcher, "on_any_event", lambda self, event: None)
    source = write(tmp_path / "k.cu", BOUNDED.replace("N", "32"))
    async with running(source) as user:
        await asyncio.sleep(0.5)  # for the look that follows each load
        write(source, BOUNDED.replace("N", "64"))
        await user.press("j")
        await shows(user, 64)


async def test_an_error_in_a_folders_file_keeps_its_kernel_and_is_shown(tmp_path):
    write(tmp_path / "a.cu", "__global__ void first() {}")
    source = write(tmp_path / "b.cu", "__global__ void second() {}")
    async with running(tmp_path) as user:
        await user.press("j")
        write(source, "__global__ void second() { oops }")
        await user.sees("✗ b.cu:1: error")
        await user.press("r")
        assert user.app.bench.selected.name == "second" and "✗ b.cu:1" in user.screen
        write(source, "__global__ void second(int *x) { *x = 1; }")
        await user.sees("Reloaded")
        assert (user.app.bench.selected.name, user.app.bench.errors) == ("second", [])


async def test_a_sweep_and_a_run_go_stale_with_any_of_their_files(tmp_path):
    spec = spec_file(tmp_path, "[tune]\nblock = [256]")
    async with running(spec) as user:
        await user.press("R", "t")
        state = user.app.tab.state
        assert state.trials and not state.stale
        write(spec, spec.read_text().replace("2.5", "3.5"))
        await until(lambda: state.stale and not state.trials)


async def test_the_app_does_not_write_over_what_is_open(tmp_path):
    spec = spec_file(tmp_path)
    before = spec.read_text()
    async with running(spec) as user:
        await user.press("n", "enter")
        assert str(spec) in str(user.app.last_error) and spec.read_text() == before


def test_an_open_header_that_becomes_included_is_listed_once(tmp_path):
    source = write(tmp_path / "k.cu", "__global__ void k() {}")
    header = write(tmp_path / "h.cuh", "__global__ void h() {}")
    options = Options()
    before = open_all([source, header], options)
    source.write_text('#include "h.cuh"\n__global__ void k() {}')
    after = reopen([source], options, before, reusable=(), replaced=(), selected=None)
    assert sorted(kernel.name for kernel in after.linked.kernels) == ["h", "k"]


async def test_a_save_shows_the_selected_kernel_first_and_marks_the_rest(tmp_path, monkeypatch):
    template = "template <int N> __global__ void __launch_bounds__(N * SCALE) k(int *x) { *x = N; }"
    uses = "".join(f"template __global__ void k<{size}>(int *);\n" for size in (8, 16, 32, 64))
    header = write(tmp_path / "k.cuh", f"#define SCALE 1\n{template}")
    released = threading.Event()

    def held(*given, **named):
        released.wait(60)
        return reopen(*given, **named)

    async with running(write(tmp_path / "k.cu", f'#include "k.cuh"\n{uses}')) as user:
        bench = user.app.bench
        name, threads = bench.selected.name, bench.selected.resources.max_threads
        monkeypatch.setattr("tui.engine.workspace.reload.reopen", held)
        write(header, f"#define SCALE 2\n{template}")
        try:
            await user.waits_for("outdated")
            await until(lambda: bench.selected.resources.max_threads == 2 * threads)
            current = [kernel.name for kernel in bench.kernels if not bench.is_outdated(kernel)]
            assert (current, bench.analysis.kernel) == ([name], bench.selected)
            assert bench.analysis.has_lines
        finally:
            released.set()
        await user.sees("Reloaded")
        assert sorted(k.resources.max_threads for k in bench.kernels) == [16, 32, 64, 128]
        assert (bench.selected.name, "outdated" in user.screen) == (name, False)


async def test_a_fault_while_opening_ends_the_load_and_a_save_tries_again(tmp_path, monkeypatch):
    source = write(tmp_path / "k.cu", COLUMN)
    with monkeypatch.context() as patch:
        patch.setattr("tui.engine.workspace.reload.reopen", lambda *given, **named: 1 / 0)
        async with running(source) as user:
            bench = user.app.bench
            await until(lambda: bench.errors)
            assert not bench.loading and bench.paths == [source]
            patch.undo()
            write(source, f"{COLUMN}\n")
            await until(lambda: bench.analysis)
            assert not bench.errors


def test_a_finding_that_changes_within_its_rule_is_news_and_one_that_moves_is_not(tmp_path):
    (before,) = analysed(write(tmp_path / "k.cu", COLUMN)).values()
    (finding,) = (found for found in before.findings if found.rule == "uncoalesced-access")
    others = [found for found in before.findings if found is not finding]
    moved = replace(finding, location=finding.location._replace(line=99))
    assert not descriptions.changes(before, replace(before, findings=(*others, moved)))
    changed = replace(before, findings=(*others, replace(finding, message="another")))
    (news,) = descriptions.changes(before, changed)
    assert finding.rule in news
