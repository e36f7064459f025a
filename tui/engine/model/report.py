"""One opened input, and how it was built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.base.files import Stamps, has_changed
from tui.engine.model.code import Location
from tui.engine.model.findings import Unchecked
from tui.engine.model.kernel import Kernel

if TYPE_CHECKING:
    from tui.engine.base.errors import InputError
    from tui.engine.model.exports import Export
    from tui.engine.model.roofline import Roofline
    from tui.engine.model.topology import Topology


class Definition(NamedTuple):
    """A `__global__` function as it is written, whether or not any code was made of it."""

    name: str  # with its namespaces
    location: Location  # with links resolved
    last_line: int
    template_parameters: tuple[str, ...] | None = None
    condition: str | None = None  # the innermost `#if` around it


@dataclass(frozen=True)
class Flag:
    text: str
    origin: str
    ignored_because: str | None = None
    may_change_code: bool = False  # that it is ignored

    @property
    def why_ignored(self) -> str:
        return f"{self.text} ({self.origin}): {self.ignored_because}"


@dataclass(frozen=True)
class Build:
    compiler: str
    arch: str
    arch_origin: str
    flags: tuple[Flag, ...]
    virtual_arch: str | None = None  # where the PTX is for an older one, as with -code


@dataclass(frozen=True)
class Report:
    """One opened file or folder."""

    path: Path
    kind: str
    kernels: tuple[Kernel, ...]
    architectures: tuple[str, ...] = ()  # those the user can choose among
    build: Build | None = None
    notes: tuple[str, ...] = ()
    stamps: Stamps = field(default_factory=dict)  # of all whose change may change it
    sources: tuple[Path, ...] = ()  # the user's files that the compiler read
    linked: tuple[Path, ...] = ()  # those among them that were compiled apart
    host_code: str = field(
        default="", repr=False
    )  # those files preprocessed, if nvcc or clang built them
    definitions: Mapping[Definition, bool] = field(default_factory=dict)  # in them, and if built
    instantiations: Mapping[str, bool] = field(default_factory=dict)  # asked for, and if made
    offers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the project's, by name
    wanted_options: tuple[str, ...] = ()  # guesses at the arguments that a Triton kernel lacks
    unchecked: tuple[Unchecked, ...] = ()  # that no other input can make up for
    members: tuple["Report", ...] = ()  # of a folder
    error: "InputError | None" = None  # why it could not be read
    rooflines: tuple["Roofline", ...] = ()
    exports: tuple["Export", ...] = ()  # of a profile, for merging with others of its report
    topology: "Topology | None" = None
    spec: Path | None = None  # that it was opened through

    @property
    def is_outdated(self) -> bool:
        return has_changed(self.stamps)

    @property
    def files(self) -> tuple["Report", ...]:
        return self.members or (self,)

    @property
    def errors(self) -> list["InputError"]:
        return [file.error for file in self.files if file.error]

    @property
    def is_empty(self) -> bool:
        is_trace = any(export.profile and export.profile.trace for export in self.exports)
        return not (self.kernels or self.rooflines or self.topology or is_trace)
