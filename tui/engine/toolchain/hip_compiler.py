"""Builds HIP source with hipcc, hipRTC, or a plain clang and the headers beside this module.

The first two give a code object. A plain clang gives assembly, so that it needs no other tool.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError, MissingToolError
from tui.engine.base.files import normalised, read_text
from tui.engine.base.jobs import progress, run_tool
from tui.engine.cpp.line_markers import users_part
from tui.engine.model import Location
from tui.engine.model.compile_errors import CompileError, Diagnostic
from tui.engine.toolchain import amd_tools
from tui.engine.toolchain.attempt import CUBIN, HOST_CODE, Attempt
from tui.engine.toolchain.build_cache import BuildCache
from tui.engine.toolchain.hip_flags import OFFLOAD_ARCH
from tui.engine.toolchain.hip_stand_ins import declarations_of, unknown_names
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe, built_without
from tui.engine.toolchain.tools import is_users_file
from tui.engine.toolchain.unit import include_text, macro_text

OUTPUT = CUBIN  # the name under which the cache keeps machine code
PLAIN_CLANG = "clang without ROCm"
_SOURCE, _DEPENDENCIES, _PREPROCESSED = "unit.hip", "unit.d", "unit.hipi"
_MOST_RUNS = 4
_HEADERS = Path(__file__).with_name("include")
_RUNTIME = "#include <hip/hip_runtime.h>\n"
# hipRTC has these built in, and no files of them.
_BUILT_IN = ("runtime", "fp16", "bf16", "bfloat16", "cooperative_groups", "vector_types", "common")
_HOST_CODE = r"<<<|\bint\s+main\s*\(|\bhip(Launch\w*Kernel\w*|Malloc|Stream_t|Error_t)\b"
_MISSING_HEADER = re.compile(r"fatal error: '(.+?)' file not found")
_UNKNOWN_TARGET = re.compile(
    r"invalid target ID|unsupported (HIP|CUDA) gpu arch|unknown target CPU"
)
Compiler = Callable[[Recipe, Path, bool], Attempt]


def compile_hip(recipe: Recipe, unit: Unit, scratch: Path) -> tuple[Recipe, Attempt]:
    """Leave the output in `scratch`, and the compiler's list of files in `unit`."""
    recipe = replace(recipe, instantiate=unit.templates_among(recipe.instantiate))
    has_host_code = bool(unit.search(_HOST_CODE))
    compilers = list(_compilers(has_host_code))
    if not compilers:
        raise MissingToolError(
            f"{recipe.source} is built as HIP, and no compiler for that was found. The lightest "
            f"is: {amd_tools.COMPILER_REMEDY}. For all of HIP, {amd_tools.FULL_COMPILER_REMEDY}."
        )
    names = {path: name for name, path, _ in compilers}
    cached = BuildCache(recipe, {**unit.texts, **names}, unit.stamps)
    if restored := cached.restore(scratch):
        unit.take(files := restored[1].files_read, is_complete=bool(files))
        return restored
    failures = []
    for name, program, compiler in compilers:
        progress(f"Compiling {recipe.source.name} with {name}")
        attempt = replace(
            compiler(recipe, scratch, has_host_code), compiler=name, programs=(str(program),)
        )
        blamed = (found.location.file for found in attempt.diagnostics)
        files = tuple(file for file in (*attempt.files_read, *blamed) if _lasts(file, scratch))
        unit.take(files, is_complete=attempt.succeeded and bool(files))
        if attempt.succeeded:
            cached.save(recipe, attempt := replace(attempt, files_read=files), scratch)
            return recipe, attempt
        failures.append(attempt)
        if name == "hipcc" and attempt.diagnostics:  # it has all of HIP, so the fault is real
            break
    raise _error(failures, recipe, unit, scratch)


def _compilers(has_host_code: bool) -> Iterator[tuple[str, Path, Compiler]]:
    """Yield the fullest first. If the user has chosen any, only those."""
    has_choice = any(map(amd_tools.is_chosen, ("hipcc", "hiprtc", "clang")))
    hipcc, hiprtc, clang = (
        find() if amd_tools.is_chosen(find.__name__) or not has_choice else None
        for find in (amd_tools.hipcc, amd_tools.hiprtc, amd_tools.clang)
    )
    if hipcc:
        yield "hipcc", hipcc, partial(_with_hipcc, hipcc)
    if hiprtc and not ((hipcc or clang) and has_host_code):
        yield "hipRTC", hiprtc, partial(_with_hiprtc, hiprtc)
    if clang:
        yield PLAIN_CLANG, clang, partial(_with_clang, clang)


def _with_hipcc(hipcc: Path, recipe: Recipe, scratch: Path, has_host_code: bool) -> Attempt:
    words = ["-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output"]
    command: list[str | Path] = [hipcc, *_options(recipe, scratch), *words]
    return _drive(command, "-c", _RUNTIME, recipe, scratch, has_host_code)


def _with_hiprtc(library: Path, recipe: Recipe, scratch: Path, has_host_code: bool) -> Attempt:
    (empty := scratch / "include" / "hip").mkdir(parents=True, exist_ok=True)
    for name in _BUILT_IN:
        (empty / f"hip_{name}.h").touch()
    script = Path(__file__).with_name("hiprtc_child.py")
    options = [*_options(recipe, scratch), f"-I{empty.parent}"]
    return _run(
        [sys.executable, "-IS", script, library, _SOURCE, OUTPUT, *options], recipe, scratch
    )


def _with_clang(clang: Path, recipe: Recipe, scratch: Path, has_host_code: bool) -> Attempt:
    start: list[str | Path] = [clang]
    if clang.name == "zig":
        start += ["clang", "-idirafter", clang.parent / "lib" / "include"]
    words = ["-x", "hip", "--offload-device-only", "--no-gpu-bundle-output"]
    words += ["-nogpuinc", "-nogpulib", "-fhip-new-launch-api", "-fverbose-asm"]
    sizes = recipe.used("-mwavefrontsize64", "-mno-wavefrontsize64")
    words += ["-DGPULENS_WAVE64"] if sizes and sizes[0].name == "-mwavefrontsize64" else []
    command = [*start, "-mcode-object-version=5", *_options(recipe, scratch), *words]
    command += ["-isystem", _HEADERS, "-ferror-limit=0", "-fno-spell-checking"]
    lacking: set[str] = set()
    for _ in range(_MOST_RUNS):
        first = _RUNTIME + declarations_of(lacking)
        attempt = _drive(command, "-S", first, recipe, scratch, has_host_code)
        if attempt.succeeded or not (names := unknown_names(attempt.log) - lacking):
            break
        lacking |= names
    return attempt


def _drive(
    driver: Sequence[str | Path],
    stage: str,
    first: str,
    recipe: Recipe,
    scratch: Path,
    has_host_code: bool,
) -> Attempt:
    """Compile, and keep the preprocessed host code too, in which the launches are read."""
    attempt = _run([*driver, stage, "-o", OUTPUT, _SOURCE], recipe, scratch, first)
    if attempt.succeeded and has_host_code:
        _run([*driver, "-E", "-o", _PREPROCESSED, _SOURCE], recipe, scratch, first)
        text = read_text(scratch / _PREPROCESSED) if (scratch / _PREPROCESSED).exists() else ""
        (scratch / HOST_CODE).write_text(users_part(text, is_users_file), errors="replace")
    return attempt


def _options(recipe: Recipe, scratch: Path) -> list[str]:
    own = [setting.name for setting in reversed(recipe.used()) if setting.value is None]
    target = [] if any(OFFLOAD_ARCH in word for word in own) else [OFFLOAD_ARCH + recipe.arch]
    standard = next((setting.value for setting in recipe.used("--std")), "c++17")
    words = ["-O3", "-gline-tables-only", f"-std={standard}", "-w", *target]
    words += (part for word in own for part in re.split("(?<=^-mllvm)=", word))
    # Newer drivers drop -MD where only device code is compiled, so the compiler itself is asked.
    listing = ("-dependency-file", str(scratch / _DEPENDENCIES), "-MT", "unit", "-sys-header-deps")
    return [*words, *(part for word in listing for part in ("-Xclang", word))]


def _run(command: list[str | Path], recipe: Recipe, scratch: Path, first: str = "") -> Attempt:
    """Folders go by the environment, since hipcc passes its arguments through a shell."""
    if folder := next((found for found in recipe.folders if os.pathsep in str(found)), None):
        raise InputError(f"{folder}: a HIP compiler cannot be given a folder with a colon.")
    addresses = "".join(f"(const void*)&{name}, " for name in recipe.instantiate)
    last = f"const void* gpulens_instances[] = {{{addresses}}};\n" if addresses else ""
    # Macros come twice: some configure HIP's header, and others replace what it defines.
    text = macro_text(recipe) + first + macro_text(recipe) + include_text(recipe) + last
    (scratch / _SOURCE).write_text(text, errors="surrogateescape")
    folders = filter(None, (*map(str, recipe.folders), os.environ.get("CPATH")))
    environment = {"CPATH": os.pathsep.join(folders), "HIP_PLATFORM": "amd"}
    outcome = run_tool(command, folder=scratch, environment=environment)
    listed = read_text(scratch / _DEPENDENCIES) if (scratch / _DEPENDENCIES).exists() else ""
    words = re.findall(r"(?:\\[ #]|\S)+", listed.partition(": ")[2])
    files = tuple(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)
    crash = f"\nerror: it crashed or was killed, with status {outcome.status}"
    log = outcome.errors + (crash if outcome.status not in (0, 1) else "")
    return Attempt("", not outcome.status and (scratch / OUTPUT).exists(), log, files_read=files)


def _lasts(file: str, scratch: Path) -> bool:
    return (
        Path(file).is_absolute() and not Path(file).is_relative_to(scratch) and os.path.isfile(file)
    )


def _error(failures: list[Attempt], recipe: Recipe, unit: Unit, scratch: Path) -> InputError:
    attempt = next((failure for failure in failures if failure.diagnostics), failures[-1])
    if _UNKNOWN_TARGET.search(attempt.log) or (
        attempt.compiler == "hipRTC" and "crash" in attempt.log
    ):
        return InputError(
            f"{attempt.compiler} cannot build for {recipe.arch}: it does not know it."
        )
    diagnostics = [
        Diagnostic(Location(str(normalised(Path(file))), line), found.message)
        if _lasts(file, scratch)
        else Diagnostic(Location(str(recipe.source), 0), found.message)
        for found in attempt.diagnostics
        for file, line in [found.location]
    ]
    lines = [f"{recipe.source}: {attempt.compiler} failed: {attempt.complaint}"]
    if diagnostics:
        (file, line), message = diagnostics[0].location, diagnostics[0].message
        more = f" (and {len(diagnostics) - 1} more)" if diagnostics[1:] else ""
        lines = [f"{file}{f':{line}' if line else ''}: error: {message}{more}"]
    if header := _MISSING_HEADER.search(attempt.log):
        unit.expect(header[1])
        lines.append(f"Name the folder that holds {header[1]} with -I, or in gpulens.toml.")
    is_of_hip = re.search(
        r"undeclared identifier|unknown type|no member named|'(hip|roc)\w*/", attempt.log
    )
    if is_of_hip and attempt.compiler != "hipcc":
        lines.append(
            f"It was built by {attempt.compiler}, which has only part of HIP. hipcc has all."
        )
    return CompileError("\n".join([*lines, *built_without(recipe)]), diagnostics)
