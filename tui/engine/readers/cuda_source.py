"""CUDA C++ or HIP source."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, read_text, real_path
from tui.engine.base.jobs import in_parallel
from tui.engine.base.user_files import Limit
from tui.engine.cpp.names import demangle, told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model import Report, Unchecked
from tui.engine.model.architecture import is_amd
from tui.engine.project.options import Options
from tui.engine.readers.cubin import CubinCode, once_each, too_old
from tui.engine.readers.dropped_code import dropped_code
from tui.engine.readers.header_uses import used_instantiations
from tui.engine.readers.host_code import host_code_gaps, host_code_notes
from tui.engine.readers.source_unit import report_of_unit
from tui.engine.toolchain.attempt import CUBIN, HOST_CODE, PTX
from tui.engine.toolchain.device_link import DeviceLink
from tui.engine.toolchain.hip_recipe import hip_recipes_for, is_hip, named_targets
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.one_kernel import compile_one_kernel
from tui.engine.toolchain.recipe import Recipe, Recipes, recipe_for, recipes_for
from tui.engine.toolchain.targets import Target, is_readable, not_shown

LIMIT = Limit(64 << 20, "source")
CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".c", ".hip")
HEADER_SUFFIXES = (
    *(".cuh", ".h", ".hpp", ".hh", ".hxx", ".h++"),
    *(".inl", ".inc", ".ipp", ".tpp", ".tcc", ".cuinc", ".cuhpp", ".hu"),
)
_SIGNS = re.compile(rb'__global__|__device__|^[ \t]*#[ \t]*include\s*[<"]', re.MULTILINE)


def recognise(head: bytes, path: Path) -> bool:
    if b"\0" in head or path.suffix.lower() in (".py", ".md", ".json", ".csv"):
        return False
    is_named_so = path.suffix.lower() in (".cu", *CPP_SUFFIXES, *HEADER_SUFFIXES)
    return is_named_so or bool(_SIGNS.search(head))


def read(path: Path, options: Options) -> Report:
    """A failed compile is a report too, as it tells which files and kernels it concerns."""
    LIMIT.check(path)
    likeliest, every, unchecked = _recipes_for(path, options)
    recipes = every if options.every_arch else [likeliest]
    builds = list(in_parallel(lambda recipe: _built(path, recipe, options), recipes))
    shown = builds[recipes.index(likeliest)]
    if shown.error:
        shown = next((build for build in builds if not build.error), shown)
    unchecked += (not_shown(_target(each), path) for each in every if each not in recipes)
    for recipe, build in zip(recipes, builds, strict=True):
        unchecked += build.unchecked
        if build.error and not shown.error:
            advice = "Fix that, or choose the target with --arch."
            unchecked.append(
                Unchecked("target", _target(recipe), str(build.error), advice, str(path))
            )
    kernels, differing = once_each(kernel for build in builds for kernel in build.kernels)
    for kernel in differing:
        reason = f"It is built in several ways for {kernel.arch}, and only the first is shown."
        advice = "Give the flags that tell them apart, as with -D, or open the object files."
        unchecked.append(Unchecked("kernel", kernel.name, reason, advice, str(path)))
    if path.suffix.lower() in HEADER_SUFFIXES and not shown.error:
        unbuilt = (d for d, is_built in shown.definitions.items() if not is_built)
        own = [
            d for d in unbuilt if d.template_parameters and d.location.file == str(real_path(path))
        ]
        suffixes = (".cu", *CPP_SUFFIXES, *HEADER_SUFFIXES)
        shown = replace(shown, offers=used_instantiations(path, own, suffixes) if own else {})
    return replace(
        shown,
        kernels=told_apart(kernels),
        stamps={file: stamp for build in builds for file, stamp in build.stamps.items()},
        sources=tuple(dict.fromkeys(file for build in builds for file in build.sources)),
        linked=tuple(dict.fromkeys(file for build in builds for file in build.linked)),
        definitions={
            definition: any(other.definitions.get(definition) for other in builds)
            for build in builds
            for definition in build.definitions
        },
        unchecked=tuple(dict.fromkeys(unchecked)),
    )


def _recipes_for(path: Path, options: Options) -> Recipes:
    """Build it as CUDA, as HIP, or as both where targets of both vendors are named."""
    named, _ = named_targets(path, options)
    vendors = dict.fromkeys(map(is_amd, named)) or [is_hip(path, read_text(path), options)]
    found = [
        hip_recipes_for(path, options) if for_amd else recipes_for(path, options, installed_gpu)
        for for_amd in vendors
    ]
    return Recipes(
        found[0].likeliest,
        [recipe for recipes in found for recipe in recipes.every],
        [gap for recipes in found for gap in recipes.unchecked],
    )


def _target(recipe: Recipe) -> str:
    return str(Target(recipe.arch, recipe.arch_origin, recipe.virtual_arch))


def _built(path: Path, recipe: Recipe, options: Options) -> Report:
    if is_amd(recipe.arch):
        from tui.engine.readers.hip_source import built_as_hip

        return built_as_hip(path, recipe, options)
    unit, scratch = Unit(recipe), Scratch()
    link = DeviceLink(options.companions, lambda other: recipe_for(other, options, installed_gpu))
    try:
        build = partial(compile_one_kernel, name) if (name := options.only_kernel) else link.build
        recipe, attempt = build(recipe, unit, scratch.path)
        if not is_readable(recipe.arch):
            raise too_old(path, recipe.arch)
    except InputError as error:
        error.stamps = stamps = {**link.stamps, **unit.stamps}
        error.args = ("\n".join(dict.fromkeys([str(error), *link.failures])),)
        return replace(report_of_unit(path, recipe, unit, {}), error=error, stamps=stamps)
    texts = {file: text for part in (unit, *link.units) for file, text in part.texts.items()}
    sources = SourceFiles(scratch.path / CUBIN)
    for file, text in texts.items():
        sources.pin(file, text)
    code = CubinCode(
        scratch.path / CUBIN, str(path), sources, scratch, read_text(scratch.path / PTX)
    )
    files = tuple(map(str, unit.texts))
    # Those of the files that were linked in are listed with those files.
    own = [k for k in code.kernels(attempt) if not link.units or k.symbol in code.module.entries]
    own = [kernel for kernel in own if options.only_kernel in (None, kernel.name)]
    host_code = scratch.path / HOST_CODE
    heads = {demangle(kernel.symbol): code.module.head(kernel.symbol) for kernel in own}
    return replace(
        report_of_unit(path, recipe, unit, heads),
        kernels=tuple(replace(kernel, unit_files=files) for kernel in own),
        stamps={**link.stamps, **unit.stamps},
        sources=tuple(texts),
        linked=tuple(file for file in texts if file not in unit.texts),
        build=recipe.build(attempt.compiler),
        instantiations={each: each in recipe.instantiate for each in options.instantiate},
        host_code=read_text(host_code) if host_code.exists() else "",
        notes=(*host_code_notes(path, attempt), *dict.fromkeys(link.failures)),
        unchecked=(
            *dropped_code(path, recipe, attempt, code, sources),
            *host_code_gaps(path, attempt, sources),
        ),
    )
