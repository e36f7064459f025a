"""Many tests open the same files, and starting NVRTC or nvdisasm takes over half a second."""

from pathlib import Path

from tui.engine.base.files import has_changed, stamps_of
from tui.engine.toolchain import binutils, nvrtc
from tui.engine.toolchain.attempt import CUBIN, PTX
from tui.engine.toolchain.includes import Unit

_listings, _builds = {}, {}


def disassemble(cubin, label, lines, symbol_indices=()):
    key = cubin.read_bytes(), lines, *symbol_indices
    if key not in _listings:
        _listings[key] = binutils.disassemble(cubin, label, lines, symbol_indices)
    return _listings[key]


def compile(recipe, scratch):
    key = repr((recipe, Unit(recipe).texts))
    if "#include CONFIG" in key:
        return nvrtc.compile_with_nvrtc(recipe, scratch)
    if key not in _builds or has_changed(_builds[key][2]):
        if not (attempt := nvrtc.compile_with_nvrtc(recipe, scratch)).succeeded:
            return attempt
        _builds[key] = (
            attempt,
            {each: (scratch / each).read_bytes() for each in (CUBIN, PTX)},
            stamps_of(map(Path, attempt.files_read)),
        )
    attempt, files, _ = _builds[key]
    for name, content in files.items():
        (scratch / name).write_bytes(content)
    return attempt
