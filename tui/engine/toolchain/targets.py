"""The architectures that a file is built for."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.engine.model import Unchecked
from tui.engine.model.architecture import FindGpu, arch_number
from tui.engine.toolchain import tools
from tui.engine.toolchain.flags import ARCH, GENCODE, Setting

DEFAULT_ARCH = "sm_90"
OLDEST_ARCH = 75  # of the CUDA 13 tools


class Target(NamedTuple):
    arch: str
    origin: str
    virtual: str | None = None  # where the PTX is for another architecture, as in compute_75

    @property
    def is_supported(self) -> bool:
        return self.arch != "native" and is_readable(self.virtual or self.arch)

    def __str__(self) -> str:
        return f"{self.arch} from {self.virtual}" if self.virtual else self.arch


def is_readable(arch: str) -> bool:
    number = arch_number(arch.replace("compute", "sm"))
    return number >= OLDEST_ARCH or tools.is_chosen_by_user("nvdisasm")


def targets_in(settings: Sequence[Setting], installed_gpu: FindGpu) -> list[Target]:
    """Oldest first. `native` stays so where there is no GPU."""
    named = (each for each in settings if each.name in (ARCH, GENCODE) and not each.ignored_because)
    found = dict.fromkeys(
        target for setting in named for target in _targets(setting, installed_gpu)
    )
    return sorted(found, key=lambda target: (arch_number(target.arch), target.arch))


def _targets(setting: Setting, installed_gpu: FindGpu) -> Iterator[Target]:
    if setting.name == GENCODE:
        virtual, real = re.findall(r"_(\w+)", setting.value or "")
        yield Target(
            f"sm_{real}", setting.origin, None if real == virtual else f"compute_{virtual}"
        )
    elif setting.value == "native":
        gpu = installed_gpu()
        yield Target(gpu.arch if gpu else "native", setting.origin)
    else:
        from tui.engine.toolchain.nvrtc import supported_targets

        every = supported_targets()
        for number in every:
            if setting.value == "all" or number % 10 == 0 or number == min(every):
                yield Target(f"sm_{number}", setting.origin)


def default_target(wanted: tuple[str, str] | None, installed_gpu: FindGpu) -> Target:
    if wanted and arch_number(wanted[0]) >= OLDEST_ARCH:
        return Target(*wanted)
    gpu = installed_gpu()
    if gpu is None:
        return Target(DEFAULT_ARCH, "the default, with no GPU here")
    if arch_number(gpu.arch) < OLDEST_ARCH:
        origin = f"the default, as CUDA 13 cannot target the installed {gpu.name}"
        return Target(DEFAULT_ARCH, origin)
    return Target(gpu.arch, f"the installed {gpu.name}")


def likeliest_arch(
    choices: list[str], wanted: tuple[str, str] | None, installed_gpu: FindGpu
) -> str:
    """The newest that the wanted, installed or default GPU is not too old for."""
    if len(set(choices)) == 1:
        return choices[0]
    gpu = None if wanted else installed_gpu()
    newest = arch_number(wanted[0] if wanted else gpu.arch if gpu else DEFAULT_ARCH)
    ranked = sorted(choices, key=lambda arch: (arch_number(arch), arch))
    return next((arch for arch in reversed(ranked) if arch_number(arch) <= newest), ranked[0])


def not_shown(target: str, path: Path) -> Unchecked:
    reason = "The app shows one target at a time."
    advice = "Press `a` to choose it. `analyze` checks them all."
    return Unchecked("target", target, reason, advice, str(path))
