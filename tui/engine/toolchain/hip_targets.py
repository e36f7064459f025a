"""The AMD targets that a file is read or built for."""

from collections.abc import Sequence
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.model.architecture import is_amd
from tui.engine.project.options import Options

DEFAULT_AMD_ARCH = "gfx942"
_LIKELIEST = (DEFAULT_AMD_ARCH, "gfx950", "gfx90a", "gfx908", "gfx1100", "gfx1201")


def wanted_amd_target(options: Options) -> tuple[str, str] | None:
    wanted = options.wanted_target
    return wanted if wanted and is_amd(wanted[0]) else None


def likeliest_amd_arch(offered: Sequence[str], options: Options) -> str:
    wanted = wanted_amd_target(options) or ()
    ranked = (*options.archs, *wanted[:1], *_LIKELIEST)
    return next((arch for arch in ranked if arch in offered), offered[-1])


def chosen_amd_targets(offered: Sequence[str], options: Options, path: Path) -> list[str]:
    asked = [arch for arch in options.archs if arch in offered]
    if options.archs and offered and not asked:
        raise InputError(f"{path} has no code for {options.arch}. It has {', '.join(offered)}.")
    if options.every_arch or not offered:
        return asked or list(offered)
    return [likeliest_amd_arch(offered, options)]
