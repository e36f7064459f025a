"""HIP source, or CUDA source that is built for an AMD target."""

from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, read_text
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.amdgcn.code_object import is_code_object
from tui.engine.model import Report
from tui.engine.project.options import Options
from tui.engine.readers.amd_code import AssemblyCode, ObjectCode, is_understood, not_understood
from tui.engine.readers.source_unit import report_of_unit
from tui.engine.toolchain.attempt import HOST_CODE
from tui.engine.toolchain.hip_compiler import OUTPUT, PLAIN_CLANG, compile_hip
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe


def built_as_hip(path: Path, recipe: Recipe, options: Options) -> Report:
    unit, scratch = Unit(recipe), Scratch()
    try:
        if not is_understood(recipe.arch):
            raise InputError(f"{recipe.arch}: {not_understood(recipe.arch, path).reason}")
        recipe, attempt = compile_hip(recipe, unit, scratch.path)
    except InputError as error:
        error.stamps = unit.stamps
        return replace(report_of_unit(path, recipe, unit, {}), error=error)
    output, sources = (scratch.path / OUTPUT).read_bytes(), SourceFiles(scratch.path / OUTPUT)
    for file, text in unit.texts.items():
        sources.pin(file, text)
    code = (
        ObjectCode(output, str(path), sources)
        if is_code_object(output)
        else AssemblyCode(output.decode(errors="replace"), str(path), sources)
    )
    kernels = [kernel for kernel in code.kernels() if options.only_kernel in (None, kernel.name)]
    host_code = scratch.path / HOST_CODE
    note = f"{path} is built with gpulens's own HIP headers, so ROCm's code for it can differ."
    if b"__ocml_" in output:
        note += " Maths such as sinf stays a call, which takes more VGPRs than ROCm's inlined code."
    return replace(
        report_of_unit(path, recipe, unit, {k.signature: code.head(k.symbol) for k in kernels}),
        kernels=tuple(
            replace(kernel, unit_files=tuple(map(str, unit.texts))) for kernel in kernels
        ),
        build=recipe.build(attempt.compiler),
        instantiations={name: name in recipe.instantiate for name in options.instantiate},
        host_code=read_text(host_code) if host_code.exists() else "",
        notes=(note,) if attempt.compiler == PLAIN_CLANG and kernels else (),
    )
