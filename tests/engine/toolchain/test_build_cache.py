import os
import shutil
import zipfile

import pytest

from tests.helpers import write
from tui.engine.project.options import Options
from tui.engine.readers.formats import read_built
from tui.engine.toolchain import binutils, compiler, nvcc, nvrtc, tools

# Only the compiler can tell which header this includes.
SOURCE = """#define SIZE <size.h>
#include SIZE
__global__ void k(float *x) {
  __shared__ float s[N * TIMES];
  s[threadIdx.x] = x[0], __syncthreads(), x[0] = s[threadIdx.y];
}
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """The tools that have run, with a cache that starts empty."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    ran = []
    for module in (nvrtc, nvcc, binutils):
        real = module.run_tool
        monkeypatch.setattr(
            module, "run_tool", lambda *a, m=module, run=real, **k: ran.append(m) or run(*a, **k)
        )
    return ran


@pytest.fixture
def shared_floats(tmp_path):
    write(tmp_path / "late/size.h", "#define N 32")
    source = write(tmp_path / "src/k.cu", SOURCE)

    def build(times=1):
        flags = f"-I{tmp_path}/early", f"-I{tmp_path}/late", f"-DTIMES={times}"
        (kernel,) = read_built(source, Options(flags=flags)).kernels
        assert next(kernel.code.listings([kernel.symbol])).instructions
        return kernel.resources.shared_bytes // 4

    return build


def test_a_build_is_reused_until_what_it_was_made_from_changes(tmp_path, calls, shared_floats):
    header = tmp_path / "late/size.h"
    assert shared_floats() == 32 and calls == [nvrtc, binutils]
    header.touch()
    assert shared_floats() == 32 and len(calls) == 2
    assert shared_floats(times=2) == 64
    before = header.stat()
    header.write_text("#define N 48")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shared_floats() == 48
    write(tmp_path / "early/size.h", "#define N 96")  # shadows the other
    assert shared_floats() == 96
    assert all(not entry.stat().st_mode & 0o077 for entry in tmp_path.glob("cache/gpulens/**/*"))


def test_a_header_saved_during_a_compile_is_not_taken_as_built(
    tmp_path, calls, shared_floats, monkeypatch
):
    def compile_and_save(*given):
        attempt = nvrtc.compile_with_nvrtc(*given)
        (tmp_path / "late/size.h").write_text("#define N 64")
        return attempt

    monkeypatch.setattr(compiler, "compile_with_nvrtc", compile_and_save)
    assert [shared_floats(), shared_floats()] == [32, 64]


def test_damaged_entries_and_another_disassembler_are_misses(
    tmp_path, calls, shared_floats, monkeypatch
):
    shared_floats()
    for entry in tmp_path.glob("cache/gpulens/built/*"):
        content = bytearray(entry.read_bytes())
        content[60] ^= 1  # in the first member
        entry.write_bytes(content)
    assert shared_floats() == 32 and calls == [nvrtc, binutils] * 2
    assert all(not zipfile.ZipFile(e).testzip() for e in tmp_path.glob("cache/gpulens/built/*"))
    monkeypatch.setenv("GPULENS_NVDISASM", shutil.copy(tools.require("nvdisasm"), tmp_path))
    assert shared_floats() == 32 and calls[4:] == [binutils]


def test_a_header_that_shadows_one_of_the_toolkits_is_noticed(tmp_path, calls):
    source = write(tmp_path / "k.cu", "__global__ void k() {}\nint main() {}")
    options = Options(flags=(f"-I{tmp_path}/inc",))
    assert read_built(source, options).build == read_built(source, options).build
    assert calls == [nvcc]
    write(tmp_path / "inc/limits.h", "#include_next <limits.h>")
    assert tmp_path / "inc/limits.h" in read_built(source, options).sources
