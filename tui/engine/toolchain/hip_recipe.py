"""How a file is compiled as HIP, and whether it is to be."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tui.engine.base.files import stamps_of, working_folder
from tui.engine.cpp.literals import without_comments
from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.model import Unchecked
from tui.engine.model.architecture import is_amd
from tui.engine.project.options import FlagLayer, Options, plain_flag
from tui.engine.project.settings_file import FILE_NAME, places_for, project_for
from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import ALLOWED, FOLDERS, MACROS, PRE_INCLUDE, Setting, merge
from tui.engine.toolchain.hip_flags import OFFLOAD_ARCH, parse_hip_flags
from tui.engine.toolchain.hip_targets import DEFAULT_AMD_ARCH, likeliest_amd_arch, wanted_amd_target
from tui.engine.toolchain.recipe import COMMAND_LINE, Recipe, Recipes, lost_flags
from tui.engine.toolchain.shared_flags import adopted, build_system_flags

_INCLUDES = r'^[ \t]*#[ \t]*include[ \t]*[<"]'
_OF_BOTH = (*FOLDERS, *MACROS, PRE_INCLUDE, "--std")


def named_targets(path: Path, options: Options) -> tuple[tuple[str, ...], str]:
    """Give the targets of either vendor that the user names, and where."""
    project = None if options.archs else project_for(path.absolute(), options.twin)
    return (project.options.archs, FILE_NAME) if project else (options.archs, COMMAND_LINE)


def is_hip(path: Path, text: str, options: Options) -> bool:
    """Decide for a file with no named target. One that has both vendors' headers is CUDA's."""
    if path.suffix.lower() == ".hip" or path.name.lower().endswith(".hip.cpp"):
        return True
    if any(word.startswith(f"{OFFLOAD_ARCH}gfx") for word in options.flags):
        return True
    if wanted_amd_target(options):
        return True
    commands = build_system_flags(path.absolute(), options.twin).commands
    if commands:
        return any(_targets_in(command) for command in commands)
    code = without_comments(text) if "hip/" in text else ""
    if re.search(_INCLUDES + "cuda", code, re.M):
        return False
    # nvcc needs no header, so source for both vendors may name only HIP's, under an `#if`.
    return any(
        not any(branch.condition for branch in preprocessed(code).branches_at(include.start()))
        for include in re.finditer(_INCLUDES + "hip/", code, re.M)
    )


def hip_recipes_for(path: Path, options: Options) -> Recipes:
    source, stamps, instantiate = path.absolute(), stamps_of(places_for(path)), options.instantiate
    typed = [FlagLayer(options.flags, COMMAND_LINE, working_folder()), *options.layers]
    if project := project_for(source, options.twin):
        typed.append(FlagLayer(project.options.flags, FILE_NAME, project.path.parent))
        instantiate = tuple(dict.fromkeys([*instantiate, *project.options.instantiate]))
    layers = []
    for flags, origin, folder in typed:
        words = Words([*map(plain_flag, flags)], origin, folder)
        layers.append(list(parse_hip_flags(words)))
        stamps |= words.stamps
    if options.twin and options.twin.is_copy:
        layers = [[*adopted(layer, options.twin)] for layer in layers]
    recorded = build_system_flags(source, options.twin)
    stamps |= recorded.stamps
    archs, origin = named_targets(path, options)
    chosen = [(arch, origin) for arch in archs if is_amd(arch)]
    chosen = chosen or next(filter(None, map(_targets_in, layers)), [])
    default = wanted_amd_target(options) or (DEFAULT_AMD_ARCH, "the default for HIP")
    recipes: dict[object, Recipe] = {}
    unchecked: list[Unchecked] = []
    commands = [command for command in recorded.commands if _targets_in(command)]
    for command in commands or recorded.commands or [[]]:
        settings = tuple(merge([_for_clang(layer) for layer in (*layers, command)]))
        unchecked += lost_flags(settings, path)
        for target, origin in chosen or _targets_in(command) or [default]:
            arch, _, features = target.partition(":")
            own = (Setting(OFFLOAD_ARCH + target, None, origin),) if features else ()
            recipe = Recipe(source, arch, origin, (*settings, *own), instantiate, read_from=stamps)
            recipes.setdefault((arch, *(s.text for s in settings if not s.ignored_because)), recipe)
    every = list(recipes.values())
    arch = likeliest_amd_arch([recipe.arch for recipe in every], options)
    likeliest = next(recipe for recipe in every if recipe.arch == arch)
    return Recipes(likeliest, every, list(dict.fromkeys(unchecked)))


def _targets_in(settings: Sequence[Setting]) -> list[tuple[str, str]]:
    named = (s for s in settings if s.name.startswith(OFFLOAD_ARCH) and not s.ignored_because)
    return [(setting.name.removeprefix(OFFLOAD_ARCH), setting.origin) for setting in named]


def _for_clang(layer: Sequence[Setting]) -> list[Setting]:
    """Leave the targets out. Of a command for nvcc, only the preprocessor's flags carry over.

    Clang's own flags are put last first, so that as with the layers, an earlier one overrules.
    """
    kept = [
        replace(setting, ignored_because="it is nvcc's")
        if setting.name in ALLOWED and setting.name not in _OF_BOTH
        else setting
        for setting in layer
        if setting.ignored_because or not setting.name.startswith(OFFLOAD_ARCH)
    ]
    own = [setting for setting in kept if setting.value is None and not setting.ignored_because]
    return [*(setting for setting in kept if setting not in own), *reversed(own)]
