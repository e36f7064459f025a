"""What can be told of the kernels in a cache, which keeps none of their arguments."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.user_files import Limit, json_in, text_in
from tui.engine.cpp.sources import SourceFiles, is_library_file
from tui.engine.isa.ttgir.module import Module, Role, module_of
from tui.engine.model import Kernel, Report
from tui.engine.model.architecture import is_amd, is_same_arch
from tui.engine.model.triton import Setting
from tui.engine.project.options import Options
from tui.engine.python.inductor import generated_in
from tui.engine.python.kernels import function_at
from tui.engine.python.uses import range_ends
from tui.engine.readers import cubin
from tui.engine.readers.triton.cache_entry import KIND
from tui.engine.readers.triton.code import code_of
from tui.engine.readers.triton.python_file import NOT_LOADED
from tui.engine.readers.triton.variants import Metadata, kernel_of, named
from tui.engine.toolchain.targets import is_readable
from tui.engine.toolchain.triton.compiler import text_of

_LIMIT = Limit(64 << 20, "a form of a Triton kernel")


def cached_report(path: Path, options: Options) -> Report:
    cubin.LIMIT.check(path)
    texts_in = (".amdgcn" if path.suffix == ".hsaco" else ".ptx", ".ttgir")
    stamps = stamps_of(path.with_suffix(form) for form in (path.suffix, ".json", *texts_in))
    try:
        metadata = msgspec.convert(json_in(path.with_suffix(".json"), _LIMIT), Metadata)
    except msgspec.ValidationError as error:
        raise InputError(f"{path.with_suffix('.json')} is damaged: {error}.") from error
    ptx, ttgir = (text_in(path.with_suffix(form), _LIMIT) for form in texts_in)
    module, sources = module_of(ttgir), SourceFiles(path)
    if not module.is_whole:  # the rules would find nothing in it
        raise InputError(f"{path.with_suffix('.ttgir')} is damaged or cut off.")
    files = {place.file for operation in module.operations for place in operation.locations}
    found = {file: sources.get(file) for file in files if not is_library_file(file)}
    stamps |= stamps_of(source.path for source in found.values() if source and source.path)
    edited = sorted(file for file, source in found.items() if source and source.is_stale)
    code = code_of(path, str(path), sources, (ptx, ttgir), is_stale=bool(edited))
    if not (is_amd(code.arch) or is_readable(code.arch)):
        raise cubin.too_old(path, code.arch)
    settings = [] if edited else _block_sizes(path, module, sources)
    kernel = kernel_of(code, metadata, ttgir, settings or _tiles(module))
    assert kernel.triton
    texts = ("\n".join(source.lines) for source in found.values() if source)
    variant = replace(
        kernel.triton,
        tuned=tuple(setting.name for setting in kernel.triton.settings),
        is_generated=any(map(generated_in, texts)),
        is_stale=bool(edited),
    )
    notes = [
        f"{file} was edited after Triton compiled it. Such entries are stale, and have no lines."
        for file in edited
    ]
    notes += (
        f"{path} is built for {code.arch}, so {arch} does not apply to it."
        for arch in options.archs
        if not is_same_arch(arch, code.arch)
    )
    kernels = _marked([*named([replace(kernel, triton=variant)])])
    return Report(path, KIND, tuple(kernels), notes=tuple(notes), stamps=stamps)


def _block_sizes(path: Path, module: Module, sources: SourceFiles) -> list[Setting]:
    """Recover the constexprs that end a `tl.arange`, from the IR before equal ranges are merged."""
    if os.path.isfile(first_form := path.with_suffix(".source")):
        module = Module(text_in(first_form, _LIMIT))
    values: dict[str, set[int]] = defaultdict(set)
    for operation in module.having(Role.RANGE):
        for place, column in module.with_columns(operation.place)[:1]:
            source = sources.get(place.file)
            function = function_at("\n".join(source.lines), place.line) if source else None
            ends = range_ends(function, place.line) if function else []
            for name in (name for start, end, name in ends if start <= column <= end):
                values[name].update(operation.numbers("end"))
    return [Setting(name, str(*found)) for name, found in values.items() if len(found) == 1]


def _tiles(module: Module) -> list[Setting]:
    loads = module.having(Role.LOAD, Role.ASYNC_COPY, Role.STORE)
    shapes = dict.fromkeys("x".join(map(str, op.tensors[0].shape)) for op in loads if op.tensors)
    return [Setting("tiles", "+".join([*shapes][:3]))] if shapes else []


def _marked(kernels: Sequence[Kernel]) -> Iterator[Kernel]:
    for kernel in kernels:
        is_stale = kernel.triton and kernel.triton.is_stale
        yield replace(kernel, short_name=f"{kernel.label} (stale)") if is_stale else kernel


def as_one_cache(members: Sequence[Report]) -> list[Report]:
    """Name a folder's entries apart, and give Inductor's the operators that its code lists.

    Inductor's Python is no gap where the folder has what it was compiled to.
    """
    cached = [kernel for member in members if member.kind == KIND for kernel in member.kernels]
    if not cached:
        return list(members)
    symbols, operators, covered = {kernel.symbol for kernel in cached}, {}, set()
    for member in (member for member in members if member.kind == NOT_LOADED):
        generated = generated_in(text_of(member.path) or "")
        for kernel in (kernel for kernel in generated if kernel.operators):
            operators[kernel.function.name] = kernel.operators
        if generated and symbols.issuperset(kernel.function.name for kernel in generated):
            covered.add(member.path)
    renamed = {
        old: replace(new, triton=replace(new.triton, operators=operators.get(new.symbol, ())))
        for old, new in zip(cached, _marked([*named(cached)]), strict=True)
        if new.triton
    }
    return [
        replace(member, kernels=tuple(renamed.get(kernel, kernel) for kernel in member.kernels))
        for member in members
        if member.path not in covered
    ]
