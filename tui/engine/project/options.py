"""What the user asked for when opening files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.units import BadValueError, parse_shape
from tui.engine.model import Dim3
from tui.engine.model.estimate import GpuChoice
from tui.engine.model.launch import LaunchEntry, LaunchFacts
from tui.engine.project.triton_options import TritonOptions
from tui.engine.project.twins import Twin

MOST_THREADS = 1024  # per block


class Override(NamedTuple):
    """A value to use in place of the one in an AMD workload's sysinfo.csv."""

    name: str
    text: str
    workload: Path | None = None  # None is every one


class FlagLayer(NamedTuple):
    """Flags from one place, in nvcc's spelling."""

    words: tuple[str, ...]
    origin: str
    folder: Path  # that their paths are from


@dataclass(frozen=True)
class Options:
    arch: str | None = None
    flags: tuple[str, ...] = ()  # nvcc's spelling, one argument each; includes and defines too
    instantiate: tuple[str, ...] = ()
    block: Dim3 | None = None
    every_arch: bool = False  # with no `arch`, take every target and not the likeliest
    profiled_arch: str | None = None  # of a profile that is open, which outranks the installed GPU
    overrides: tuple[Override, ...] = ()
    catalogues: tuple[Path, ...] = ()  # the user's own metrics
    layers: tuple[FlagLayer, ...] = ()  # such as a spec's, which give way to `flags`
    more_archs: tuple[str, ...] = ()  # after `arch`, which is the one to show or run
    companions: tuple[Path, ...] = ()  # the sources opened together, which may need linking
    only_kernel: str | None = None  # by name: the one to compile, for an early look
    launches: tuple[LaunchEntry, ...] = ()  # entered in the app
    twin: Twin | None = None  # in a comparison, whose other side lends the settings that this lacks
    skipped: frozenset[Path] = frozenset()  # the entries of a folder that are no inputs
    gpu: GpuChoice = GpuChoice()  # noqa: RUF009
    gpu_arch: str | None = None  # that one's, which outranks a profile's
    sizes: LaunchFacts | None = (
        None  # the grid, the shared memory and the arguments, for every kernel
    )
    triton: TritonOptions = TritonOptions()  # noqa: RUF009

    @property
    def wanted_target(self) -> tuple[str, str] | None:
        """The architecture to build for if the project names none, and why."""
        if self.gpu_arch:
            return self.gpu_arch, "--gpu"
        return (
            (self.profiled_arch, "the GPU of the profile or trace") if self.profiled_arch else None
        )

    @property
    def archs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.arch, *self.more_archs])) if self.arch else ()

    def overrides_for(self, workload: Path) -> dict[str, str]:
        return {
            override.name: override.text
            for override in self.overrides
            if override.workload is None or override.workload.resolve() == workload.resolve()
        }


def parse_override(text: str) -> Override:
    match = re.fullmatch(r"(?:(.+):)?\s*(\w+)\s*=\s*(\S.*?)\s*", text)
    if match is None:
        raise InputError(f"'{text}' is not an override. Write it as hbm_bw=5324.8.")
    if match[1] and not Path(match[1]).is_dir():
        raise InputError(f"In '{text}', {match[1]} is not a workload's folder.")
    return Override(match[2], match[3], Path(match[1]) if match[1] else None)


def parse_arch(text: str) -> str:
    """Read sm_90, 90, 9.0, compute_90, sm90a or gfx942."""
    match = re.fullmatch(r"(?:sm|compute)?_?(\d{1,2})\.?(\d)([af]?)", text.strip().lower())
    if re.fullmatch(r"gfx[0-9a-f]{3,4}(:(xnack|sramecc)[+-])*", text.strip().lower()):
        return text.strip().lower().partition(":")[0]
    if match is None:
        raise InputError(
            f"'{text}' is not an architecture. Write it as sm_90, sm_90a, 9.0 or gfx942."
        )
    if match[3] and int(match[1]) < {"a": 9, "f": 10}[match[3]]:
        raise InputError(f"There is no '{text}': the a targets start at sm_90, and f at sm_100.")
    return "sm_" + "".join(match.groups())


def parse_archs(texts: Iterable[str]) -> tuple[str, ...]:
    """Read architectures, of which each text may list several."""
    return tuple(parse_arch(item) for text in texts for item in re.split("[,;]", text))


def parse_block(text: str) -> Dim3:
    """Read a block shape that can be launched."""
    try:
        x, y, z = parse_shape(text, MOST_THREADS)
    except BadValueError as error:
        raise InputError(f"The block shape {error}") from error
    if x * y * z > MOST_THREADS or z > 64:
        raise InputError(
            f"A block of {text} cannot run: the limit is {MOST_THREADS} threads, and 64 in z."
        )
    return x, y, z


def define_flag(macro: str) -> str:
    """Spell -D for one macro. Unescaped, nvcc would start another at each comma."""
    is_list = "," in macro or "\\" in macro or macro.count('"') % 2
    return "-D" + (re.sub(r'[\\,"]', r"\\\g<0>", macro) if is_list else macro)


def plain_flag(word: str) -> str:
    """Undo `define_flag`, for a compiler that takes commas as they are."""
    return re.sub(r'\\([\\,"])', r"\1", word) if word.startswith("-D") else word


def standard_name(text: str) -> str:
    if not text.strip():
        raise InputError("The standard is empty. Write it as c++17.")
    return f"c++{text}" if text.isdigit() else text.lower()
