"""Everything that decides how one file is compiled, gathered from every place it can be said."""

from dataclasses import dataclass, replace
from pathlib import Path

from tui.engine.devices.cuda import installed_gpu
from tui.engine.model import Build
from tui.engine.options import Options
from tui.engine.project import FILE_NAME, find_project, likely_places
from tui.engine.sass.abi import arch_number
from tui.engine.toolchain.compile_commands import recorded_flags
from tui.engine.toolchain.flags import Setting, merge, parse_flags

DEFAULT_ARCH = "sm_90"
OLDEST_ARCH = 75  # of the CUDA 13 tools
COMMAND_LINE = "command line"
_ARCH = "--gpu-architecture"


@dataclass(frozen=True)
class Recipe:
    source: Path  # absolute
    arch: str
    arch_origin: str
    settings: tuple[Setting, ...]
    instantiate: tuple[str, ...]
    read_from: tuple[Path, ...]

    def used(self, *names: str) -> list[Setting]:
        return [
            each
            for each in self.settings
            if not each.ignored_because and (not names or each.name in names)
        ]

    def with_specific_arch(self, reason: str) -> "Recipe":
        """The `a` target, which alone has instructions such as wgmma."""
        origin = f"{self.arch_origin}; the a target, for {reason}"
        return replace(self, arch=f"sm_{arch_number(self.arch)}a", arch_origin=origin)

    @property
    def can_be_specific(self) -> bool:
        return arch_number(self.arch) >= 90 and self.arch[-1].isdigit()

    def build(self, compiler: str) -> Build:
        flags = tuple(setting.as_flag() for setting in self.settings)
        return Build(compiler, self.arch, self.arch_origin, flags)


def recipe_for(path: Path, options: Options) -> Recipe:
    source = path.absolute()
    layers = [_layer(options, COMMAND_LINE, Path.cwd())]
    instantiate, read_from = list(options.instantiate), likely_places(source)
    if project := find_project(source):
        layers.append(_layer(project.options, FILE_NAME, project.path.parent))
        instantiate += project.options.instantiate
        read_from.append(project.path)
    if recorded := recorded_flags(source):
        layers.append(recorded.settings)
        read_from.append(recorded.database)
    arch, origin = _choose_arch(layers, options.profiled_arch)
    settings = merge([[each for each in layer if each.name != _ARCH] for layer in layers])
    return Recipe(
        source, arch, origin, tuple(settings), tuple(dict.fromkeys(instantiate)), tuple(read_from)
    )


def _layer(options: Options, origin: str, folder: Path) -> list[Setting]:
    settings = list(parse_flags(options.flags, origin, folder))
    if options.arch:
        others = [each for each in settings if each.name != _ARCH]
        return [Setting(_ARCH, options.arch, origin), *others]
    return settings


def _choose_arch(layers: list[list[Setting]], profiled: str | None) -> tuple[str, str]:
    for layer in layers:
        named = {
            each.value: each.origin
            for each in layer
            if each.name == _ARCH and each.value and not each.ignored_because
        }
        usable = [
            arch
            for arch, origin in named.items()
            if arch_number(arch) >= OLDEST_ARCH or origin in (COMMAND_LINE, FILE_NAME)
        ]
        if usable:
            arch = likeliest_arch(usable, profiled)
            return arch, named[arch]
    if profiled and arch_number(profiled) >= OLDEST_ARCH:
        return profiled, "the profile's GPU"
    gpu = installed_gpu()
    if gpu is None:
        return DEFAULT_ARCH, "the default, with no GPU here"
    if arch_number(gpu.arch) < OLDEST_ARCH:
        return DEFAULT_ARCH, f"the default, as CUDA 13 cannot target the installed {gpu.name}"
    return gpu.arch, f"the installed {gpu.name}"


def likeliest_arch(choices: list[str], profiled: str | None) -> str:
    """The newest that the profiled, installed or default GPU is not too old for."""
    if len(choices) == 1:
        return choices[0]
    gpu = None if profiled else installed_gpu()
    wanted = arch_number(profiled or (gpu.arch if gpu else DEFAULT_ARCH))
    ranked = sorted(choices, key=lambda arch: (arch_number(arch), arch))
    return next((arch for arch in reversed(ranked) if arch_number(arch) <= wanted), ranked[0])
