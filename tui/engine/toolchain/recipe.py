"""Everything that decides how one file is compiled, gathered from every place it can be said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.files import Stamps, stamps_of, working_folder
from tui.engine.model import Build, Unchecked
from tui.engine.model.architecture import FindGpu, arch_number, is_amd
from tui.engine.project.options import FlagLayer, Options
from tui.engine.project.settings_file import FILE_NAME, places_for, project_for
from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import ARCH, FOLDERS, GENCODE, Setting, merge
from tui.engine.toolchain.nvcc_flags import parse_nvcc_flags
from tui.engine.toolchain.shared_flags import adopted, build_system_flags
from tui.engine.toolchain.targets import (
    OLDEST_ARCH,
    Target,
    default_target,
    likeliest_arch,
    targets_in,
)

COMMAND_LINE = "command line"


@dataclass(frozen=True)
class Recipe:
    source: Path  # absolute
    arch: str
    arch_origin: str
    settings: tuple[Setting, ...] = ()
    instantiate: tuple[str, ...] = ()
    virtual_arch: str | None = None
    read_from: Stamps = field(default_factory=dict, compare=False, repr=False)
    is_worth_caching: bool = True  # not so for a copy whose path never comes again
    linked: tuple["Recipe", ...] = ()  # for a launch: the other sources of its device code

    def used(self, *names: str) -> list[Setting]:
        return [
            each
            for each in self.settings
            if not each.ignored_because and (not names or each.name in names)
        ]

    @property
    def folders(self) -> list[Path]:
        """Header folders, in the order of the search."""
        return [Path(each.value or "") for name in FOLDERS for each in self.used(name)]

    def with_specific_arch(self, reason: str) -> "Recipe":
        """The `a` target, which alone has instructions such as wgmma."""
        origin = f"{self.arch_origin}; the a target, for {reason}"
        return replace(self, arch=f"sm_{arch_number(self.arch)}a", arch_origin=origin)

    @property
    def can_be_specific(self) -> bool:
        return arch_number(self.arch) >= 90 and self.arch[-1].isdigit() and not self.virtual_arch

    def build(self, compiler: str) -> Build:
        flags = tuple(setting.as_flag() for setting in self.settings)
        return Build(compiler, self.arch, self.arch_origin, flags, self.virtual_arch)


class Recipes(NamedTuple):
    likeliest: Recipe
    every: list[Recipe]  # for each target of each command that builds the file
    unchecked: list[Unchecked]  # the targets and flags that no recipe has


def recipe_for(path: Path, options: Options, installed_gpu: FindGpu) -> Recipe:
    return recipes_for(path, options, installed_gpu).likeliest


def recipes_for(path: Path, options: Options, installed_gpu: FindGpu) -> Recipes:
    source, stamps = path.absolute(), stamps_of(places_for(path))
    typed = [FlagLayer(options.flags, COMMAND_LINE, working_folder()), *options.layers]
    archs, instantiate = {COMMAND_LINE: options.archs}, options.instantiate
    if project := project_for(source, options.twin):
        typed.append(FlagLayer(project.options.flags, FILE_NAME, project.path.parent))
        archs[FILE_NAME] = project.options.archs
        instantiate = tuple(dict.fromkeys([*instantiate, *project.options.instantiate]))
    layers, chosen = [], list[Target]()
    for layer in typed:
        layers.append(parse_nvcc_flags(words := Words(*layer), is_whole_command=False))
        stamps |= words.stamps
        named = [
            Target(arch, layer.origin) for arch in archs.get(layer.origin, ()) if not is_amd(arch)
        ]
        chosen = chosen or named or targets_in(layers[-1], installed_gpu)
    if options.twin and options.twin.is_copy:
        layers = [[*adopted(layer, options.twin)] for layer in layers]
    recorded = build_system_flags(source, options.twin)
    stamps |= recorded.stamps
    recipes: dict[object, Recipe] = {}
    unchecked: list[Unchecked] = []
    for command, asked in _commands_for(chosen, recorded.commands or [[]], installed_gpu):
        settings = tuple(merge([_without_targets(layer) for layer in (*layers, command)]))
        targets = _as_built(asked, targets_in(command, installed_gpu))
        if not asked:
            doubtful = _doubtful(targets, command, options, installed_gpu)
            targets = [target for target in targets if target not in doubtful]
            unchecked += (_maybe_built(target, path) for target in doubtful)
        # One that the user chose is tried all the same, for the compiler to say what it knows.
        usable = [
            each for each in targets if each.is_supported or (chosen and each.arch != "native")
        ]
        unchecked += (_unsupported(each, path) for each in targets if each not in usable)
        unchecked += lost_flags(settings, path)
        for arch, origin, virtual in usable or [
            default_target(options.wanted_target, installed_gpu)
        ]:
            recipe = Recipe(source, arch, origin, settings, instantiate, virtual, stamps)
            recipes.setdefault((arch, virtual, *(each.text for each in recipe.used())), recipe)
    every = list(recipes.values())
    built = [recipe.arch for recipe in every]
    asked_for = next((arch for arch in options.archs if not is_amd(arch)), None)
    arch = asked_for or likeliest_arch(built, options.wanted_target, installed_gpu)
    likeliest = next(recipe for recipe in every if recipe.arch == arch)
    return Recipes(likeliest, every, list(dict.fromkeys(unchecked)))


def _commands_for(
    chosen: list[Target], commands: list[list[Setting]], installed_gpu: FindGpu
) -> Iterator[tuple[list[Setting], list[Target]]]:
    """Pair each command with the chosen targets that it builds, and those that none does."""
    built = [
        {arch_number(t.arch) for t in targets_in(command, installed_gpu)} for command in commands
    ]
    unbuilt = {arch_number(target.arch) for target in chosen}.difference(*built)
    for command, own in zip(commands, built, strict=True):
        asked = [target for target in chosen if arch_number(target.arch) in own | unbuilt]
        if asked or not chosen:
            yield command, asked


def _without_targets(layer: Sequence[Setting]) -> list[Setting]:
    return [each for each in layer if each.name not in (ARCH, GENCODE) or each.ignored_because]


def _as_built(chosen: list[Target], recorded: list[Target]) -> list[Target]:
    """`--arch` picks one of the build's own targets, if that has it."""
    virtuals = {target.arch: target.virtual for target in recorded if target.is_supported}
    picked = [each._replace(virtual=each.virtual or virtuals.get(each.arch)) for each in chosen]
    return picked or recorded


def _doubtful(
    targets: list[Target], command: list[Setting], options: Options, installed_gpu: FindGpu
) -> list[Target]:
    """The targets under a condition that was not read, but for the one that suits the GPU."""
    certain = targets_in([setting for setting in command if not setting.condition], installed_gpu)
    if certain == targets:
        return []
    archs = [target.arch for target in targets]
    likeliest = likeliest_arch(archs, options.wanted_target, installed_gpu)
    return [target for target in targets if target not in certain and target.arch != likeliest]


def _maybe_built(target: Target, path: Path) -> Unchecked:
    reason = f"{target.origin} has it under a condition that only running the script would settle."
    advice = f"Name the targets with --arch, or with `arch` in {FILE_NAME}."
    return Unchecked("target", str(target), reason, advice, str(path))


def _unsupported(target: Target, path: Path) -> Unchecked:
    reason = f"CUDA 13 builds for sm_{OLDEST_ARCH} and later."
    if target.arch == "native":
        reason = "It stands for this machine's GPU, and there is none."
    advice = f"Choose the target with --arch, or with `arch` in {FILE_NAME}."
    return Unchecked("target", str(target), reason, advice, str(path))


def lost_flags(settings: Sequence[Setting], path: Path) -> Iterator[Unchecked]:
    for setting in (each for each in settings if each.is_lost):
        reason = f"It is in {setting.origin}, and is ignored: {setting.ignored_because}."
        advice = "Fix it there, or analyse the binary that your build makes."
        yield Unchecked("flag", setting.text, reason, advice, str(path))


def built_without(recipe: Recipe) -> list[str]:
    """Name the first flags that were lost, as they may be why a build failed."""
    lost = [each for each in recipe.settings if each.is_lost][:3]
    return [f"Ignored {each.as_flag().why_ignored}." for each in lost]
