"""Builds a cubin from source or PTX: picks the compiler and the target, and explains a failure."""

import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import normalised, read_text
from tui.engine.base.jobs import progress
from tui.engine.base.words import listed
from tui.engine.cpp.names import demangle
from tui.engine.isa.ptx import PtxModule
from tui.engine.model import Location
from tui.engine.model.architecture import arch_number
from tui.engine.model.compile_errors import CompileError, Diagnostic
from tui.engine.toolchain import pytorch, tools
from tui.engine.toolchain.attempt import PTX, Attempt
from tui.engine.toolchain.build_cache import BuildCache
from tui.engine.toolchain.flags import QUOTE_FOLDER, Setting
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.missing_headers import advice_for
from tui.engine.toolchain.nvcc import compile_with_nvcc
from tui.engine.toolchain.nvrtc import assemble_with_nvjitlink, compile_with_nvrtc
from tui.engine.toolchain.recipe import Recipe, built_without
from tui.engine.toolchain.targets import OLDEST_ARCH

Compiler = Callable[[Recipe, Path], Attempt]
_HOST_CODE = rf"<<<|\bint\s+main\s*\(|{pytorch.INCLUDE}"
_NO_ROOM = re.compile(
    r"No space left on device|Disk quota exceeded|File size limit exceeded|File too large"
)
# Their wheels put headers beside those that gpulens already has.
_LIBRARY = re.compile(r"cublas|curand|cufft|cusparse(?!Lt)|cusolver|nvtx")
_LAMBDAS = "--extended-lambda"
_LEAST_ROOM = 1 << 20


class UnresolvedError(CompileError):
    """Device code uses what another file defines."""

    symbol: str


def compile_source(recipe: Recipe, unit: Unit, scratch: Path) -> tuple[Recipe, Attempt]:
    """Leaves the cubin and the PTX in `scratch`, and the compiler's list of files in `unit`.

    Returns the recipe that was followed.
    """
    try:
        followed, attempt = _compile(_fitted(recipe, unit), unit, scratch)
    except CompileError as error:
        is_asked_for = any(_LAMBDAS in found.message for found in error.diagnostics)
        if recipe.used(_LAMBDAS) or not is_asked_for:
            raise
        # It only permits code, and no build of this source can do without it.
        needed = Setting(_LAMBDAS, None, "needed by a device lambda")
        return compile_source(replace(recipe, settings=(*recipe.settings, needed)), unit, scratch)
    better = _fitted(replace(followed, instantiate=recipe.instantiate), unit)
    if better != followed:  # a header that only the compiler found asks for more
        return _compile(better, unit, scratch)
    return followed, attempt


def _fitted(recipe: Recipe, unit: Unit) -> Recipe:
    # Libraries hide such instructions behind these macros, and compile to stubs without them.
    specific = rf"__CUDA_ARCH_FEAT_SM{arch_number(recipe.arch)}_ALL|__CUDA_ARCH_SPECIFIC__"
    if recipe.can_be_specific and (macro := unit.search(specific)):
        recipe = recipe.with_specific_arch(f"code under {macro}")
    if unit.search(pytorch.INCLUDE):
        recipe = replace(recipe, settings=pytorch.completed(recipe.settings, recipe.folders))
    return replace(recipe, instantiate=unit.templates_among(recipe.instantiate))


def _compile(recipe: Recipe, unit: Unit, scratch: Path) -> tuple[Recipe, Attempt]:
    cached = BuildCache(recipe, unit.texts, unit.stamps)
    if restored := cached.restore(scratch):
        unit.take(restored[1].files_read, is_complete=True)
        unit.expect(*restored[1].absent_headers)
        return restored
    attempts: list[Attempt] = []
    for name, compiler in _compilers(recipe, unit, attempts):
        progress(f"Compiling {recipe.source.name} with {name}")
        followed, attempt = _with_needed_target(compiler, recipe, scratch)
        blamed = (each.location.file for each in attempt.diagnostics)
        files = [file for file in (*attempt.files_read, *blamed) if _is_outside(file, scratch)]
        unit.take(files, is_complete=attempt.succeeded and bool(attempt.files_read))
        unit.expect(*attempt.absent_headers)
        if attempt.succeeded:
            if attempt.files_read:
                read = tuple(file for file in attempt.files_read if _is_outside(file, scratch))
                cached.save(followed, replace(attempt, files_read=read), scratch)
            return followed, attempt
        attempts.append(attempt)
        if attempt.unresolved:  # no other compiler would find it
            break
    if header := attempts[-1].missing_header:
        unit.expect(header)
    raise _source_error(attempts, recipe, scratch)


def _is_outside(file: str, scratch: Path) -> bool:
    return Path(file).is_absolute() and Path(file).parent != scratch


def assemble(text: str, recipe: Recipe, scratch: Path) -> tuple[Recipe, Attempt]:
    cached = BuildCache(recipe, {recipe.source: text}, {})
    if restored := cached.restore(scratch):
        return restored
    progress(f"Assembling {recipe.source.name}")
    recipe, attempt = _with_needed_target(partial(assemble_with_nvjitlink, text), recipe, scratch)
    if attempt.succeeded:
        cached.save(recipe, attempt, scratch)
        return recipe, attempt
    diagnostics = [
        replace(each, location=Location(str(recipe.source), each.location.line))
        for each in attempt.diagnostics
    ]
    raise _error(attempt, recipe, diagnostics)


def _compilers(recipe: Recipe, unit: Unit, failed: list[Attempt]) -> Iterator[tuple[str, Compiler]]:
    nvcc = tools.find("nvcc")
    if recipe.virtual_arch:  # which NVRTC cannot tell from the real one
        nvcc = tools.require("nvcc")
    # NVRTC has one list of folders, for both kinds of #include.
    is_for_nvcc = recipe.virtual_arch or recipe.used(QUOTE_FOLDER) or unit.search(_HOST_CODE)
    if not (nvcc and is_for_nvcc):
        yield "NVRTC", compile_with_nvrtc
    if nvcc:
        yield "nvcc", partial(compile_with_nvcc, nvcc)
        # The wheel has none of the libraries' headers, such as cuBLAS's; a full toolkit does.
        others = (each for each in tools.installed("nvcc") if not nvcc.samefile(each))
        is_wanted = failed[-1].missing_header and not tools.is_chosen_by_user("nvcc")
        furthest = failed[-1]
        if is_wanted and (toolkit := next(others, None)):
            yield "the toolkit's nvcc", partial(compile_with_nvcc, toolkit)
            if failed[-1].missing_header != furthest.missing_header:
                nvcc, furthest = toolkit, failed[-1]
        if furthest.diagnostics:
            yield "nvcc", partial(_around_host_code, nvcc, unit, [furthest])


def _around_host_code(
    nvcc: Path, unit: Unit, failed: list[Attempt], recipe: Recipe, scratch: Path
) -> Attempt:
    """The first call goes on from the `failed` run. One for another target starts afresh."""
    from tui.engine.toolchain.host_errors import compile_around_host_code

    start = failed.pop() if failed else compile_with_nvcc(nvcc, recipe, scratch)
    return compile_around_host_code(nvcc, unit, start, recipe, scratch)


def _with_needed_target(
    compiler: Compiler, recipe: Recipe, scratch: Path
) -> tuple[Recipe, Attempt]:
    attempt = compiler(recipe, scratch)
    if not attempt.succeeded and attempt.refused_instruction and recipe.can_be_specific:
        recipe = recipe.with_specific_arch(attempt.refused_instruction.split()[0])
        attempt = compiler(recipe, scratch)
    if not attempt.succeeded and has_no_room(attempt.log, scratch):
        raise InputError(f"{scratch.parent} has no room to compile in. TMPDIR can name another.")
    return recipe, attempt


def has_no_room(log: str, scratch: Path) -> bool:
    """Whether the disk is full, which compilers report as some other error."""
    return bool(_NO_ROOM.search(log)) or shutil.disk_usage(scratch).free < _LEAST_ROOM


def _source_error(attempts: list[Attempt], recipe: Recipe, scratch: Path) -> InputError:
    first, last = attempts[0], attempts[-1]
    if first.refused_arch:
        return _error(first, recipe, [])
    hint = ""
    if "host compiler" in last.log or re.search(r"(gcc|g\+\+|cc1plus)'?: No such", last.log):
        hint = "nvcc could not help, as it found no host compiler: install g++."
        last = first
    elif last.needs_nvcc:
        hint = f"Host code and standard headers need nvcc: {tools.TOOLS['nvcc'].remedy}"
    diagnostics = [_in_users_file(each, recipe, scratch) for each in last.diagnostics]
    return _error(last, recipe, diagnostics, hint)


def _in_users_file(diagnostic: Diagnostic, recipe: Recipe, scratch: Path) -> Diagnostic:
    """An error can be in the generated PTX or in the lines that instantiate templates."""
    file, line = diagnostic.location
    if Path(file).name == PTX and (scratch / PTX).exists():
        places = PtxModule(read_text(scratch / PTX)).locations_at(line)
        place = places[-1] if places else Location(str(recipe.source), 0)
        return replace(diagnostic, location=place)
    if _is_outside(file, scratch):
        return replace(diagnostic, location=Location(str(normalised(Path(file))), line))
    about = "" if Path(file).name == PTX else "in a define or an instantiation: "
    return Diagnostic(Location(str(recipe.source), 0), about + diagnostic.message)


def _error(
    attempt: Attempt, recipe: Recipe, diagnostics: list[Diagnostic], hint: str = ""
) -> InputError:
    if attempt.refused_arch:
        known = ", ".join(f"sm_{number}" for number in attempt.targets)
        offer = f"It knows {known}." if known else f"CUDA 13 targets sm_{OLDEST_ARCH} and later."
        if attempt.compiler.startswith(("nvcc 11", "nvcc 12")):
            offer += f" Get its nvcc with: {tools.TOOLS['nvcc'].remedy}"
        return InputError(f"{attempt.compiler} cannot build for {recipe.arch}. {offer}")
    if not diagnostics:
        lines = [f"{recipe.source}: {attempt.compiler} failed: {attempt.complaint}"]
    else:
        (file, line), message = diagnostics[0].location, diagnostics[0].message
        more = f" (and {len(diagnostics) - 1} more)" if len(diagnostics) > 1 else ""
        lines = [f"{file}{f':{line}' if line else ''}: error: {message}{more}"]
    if attempt.unresolved:
        lines.append(
            f"{demangle(attempt.unresolved)} is defined in another file. Open that too, or the "
            "linked binary. To do without it, add --flag=-rdc=true."
        )
        error = UnresolvedError("\n".join(lines), diagnostics)
        error.symbol = attempt.unresolved
        return error
    if (attempt.missing_header or "").startswith("hip/"):
        lines.append("This is HIP source. Build it for an AMD target, as with --arch gfx942.")
    elif header := attempt.missing_header:
        if library := _LIBRARY.match(header):
            lines.append(f"It comes with: pip install nvidia-{library[0]}")
        elif re.match(pytorch.HEADER, header):
            lines.append(pytorch.REMEDY)
        else:
            lines.append(advice_for(header, recipe.source))
    elif attempt.absent_headers:
        lines.append(f"It was compiled without {listed(attempt.absent_headers)}, as not found.")
    lines += built_without(recipe)
    return CompileError("\n".join([*lines, hint]).strip(), diagnostics)
