"""A spec's keys. These classes are its stored form too, so a key can only be added."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from tui.engine.base.files import Stamp, real_path
from tui.engine.devices.launch import Edge

VERSION = 1
Amount = int | str  # text is an expression
Amounts = Amount | list[Amount]
Number = float | int
Setting = bool | int | float | str
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
Tolerance = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(gt=0, le=1)]
Level = Literal["error", "warning", "info", "debug"]
Stage = Literal["load", "upload", "launch", "download"]
Order = str | list[int | list[int]]  # a word, a file, or the blocks themselves
ORDERS = ("linear", "reverse", "random", "alternating")


class Arg(Struct, frozen=True):
    name: str
    type: str = ""
    value: Setting | list[Number] | None = None
    shape: Amounts | None = None
    fill: Setting | list[Any] | None = None  # with none, it is an output that must all be written
    seed: Annotated[int, Meta(ge=0)] | None = None
    low: Number | None = None
    high: Number | None = None
    bind: Literal["buffer", "texture", "surface", "symbol"] = "buffer"
    filter: Literal["point", "linear"] = "point"
    edge: Edge = "clamp"
    normalized: bool = False
    read: Literal["element", "float"] = "element"
    members: list["Arg"] = []  # of a struct
    gpu_value: Setting | None = None  # in place of `value`, on a GPU
    symbol: str | None = None  # the variable, where `name` does not tell which

    @property
    def is_buffer(self) -> bool:
        return self.shape is not None or self.fill is not None

    @property
    def is_null(self) -> bool:
        return isinstance(self.value, str) and self.value.strip().lower() in ("null", "nullptr")

    @property
    def parts(self) -> list["Arg"]:
        """The members, named as expressions name them."""
        return [replace(each, name=f"{self.name}.{each.name}") for each in self.members]

    @property
    def leaves(self) -> list["Arg"]:
        return [leaf for each in self.parts for leaf in each.leaves] or [self]


class Check(Struct, frozen=True):
    buffer: str  # its name, or an expression of the buffers after the launch
    expect: Setting | list[Any] | None = None
    file: str | None = None
    kernel: str | dict[str, Any] | None = None  # another, or the keys in which its launch differs
    plugin: str | None = None
    finite: bool = False
    index: int | list[int] | None = None
    relation: Literal["equal", "unequal", "above", "below"] = "equal"
    rtol: Tolerance | None = None
    atol: Tolerance | None = None
    ulp: Annotated[int, Meta(ge=0)] | None = None
    options: dict[str, Any] = {}
    description: str = ""

    @property
    def is_comparison(self) -> bool:
        return (self.expect, self.file, self.kernel) != (None,) * 3


class Imitation(Struct, frozen=True):
    sms: Count | str | None = None  # or a share, as in "50%"
    blocks_per_sm: Count | None = None
    memory: Count | str | None = None
    clock: Share | None = None  # these two are only projected
    bandwidth: Share | None = None


class Debug(Struct, frozen=True):
    step: bool = False
    break_at: list[Stage] = []
    break_on: Level | None = None
    print_buffers: bool = False
    log: str | None = None
    log_level: Level = "info"
    log_timestamps: bool = True
    trace: str | None = None
    long_launch_ms: Positive = 1000


class Tune(Struct, frozen=True):
    block: list[Amounts] = []
    defines: dict[str, list[Setting]] = {}
    template: dict[str, list[Setting]] = {}
    constraints: list[str] = []


class Case(Struct, frozen=True):
    source: str
    kernel: str
    name: str = ""
    description: str = ""
    skip: bool | str = False
    more_sources: list[str] = []  # where `source` is written as a list
    template: dict[str, Setting] | list[Setting] = []
    defines: dict[str, Setting] | list[str] = {}
    includes: list[str] = []
    flags: list[str] = []
    arch: str | None = None
    grid: Amounts | None = None
    threads: Amounts | None = None  # of the whole grid, in place of its blocks
    block: Amounts | None = None
    shared_bytes: Amount = 0
    timeout_s: Annotated[float, Meta(ge=0.001, le=1e6)] = 10
    args: list[Arg] | None = None  # with no grid either, nothing is launched
    checks: list[Check] = []
    order: Order = "linear"
    races: bool = True
    deterministic: bool = False
    max_time_ms: Positive | None = None
    max_memory_mb: Positive | None = None
    max_registers: Count | None = None
    max_spill_bytes: Annotated[int, Meta(ge=0)] | None = None
    min_occupancy: Share | None = None
    flops: Number | str | None = None
    bytes: Number | str | None = None
    precision: str | None = None
    cache: Literal["cold", "warm"] = "cold"
    samples: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    imitate: Imitation = field(default_factory=Imitation)
    debug: Debug = field(default_factory=Debug)
    tune: Tune = field(default_factory=Tune)

    @property
    def leaves(self) -> list[Arg]:
        """The scalars and buffers, including those in structs."""
        return [leaf for each in self.args or () for leaf in each.leaves]

    @property
    def is_of_triton(self) -> bool:
        return self.source.lower().endswith(".py")

    @property
    def is_launched(self) -> bool:
        return not (self.args is None and self.grid is None and self.threads is None)

    @property
    def has_budgets(self) -> bool:
        return (self.max_registers, self.max_spill_bytes, self.min_occupancy) != (None,) * 3


class Suite(Struct, frozen=True):
    """The keys that are of the whole file."""

    version: int = VERSION
    stop_on_failure: bool = False
    report: str | None = None
    cases: list[dict[str, Any]] = []


@dataclass(frozen=True, eq=False)
class Spec:
    path: Path
    name: str
    cases: tuple[Case, ...]
    stop_on_failure: bool = False
    report: str | None = None
    notes: tuple[str, ...] = ()
    is_gpumkats: bool = False
    stamp: Stamp = None
    with_inert_checks: tuple[str, ...] = ()  # the cases that have gpumkat's expected_outputs

    @property
    def identity(self) -> tuple[Path, Stamp]:
        """The key of the user's consent to run it. An edited spec is another spec."""
        return real_path(self.path), self.stamp

    def files_of(self, case: Case) -> list[Path]:
        """List the files that it may read, but no headers. Words like `zeros` come as paths too."""
        names: list[object] = [
            case.source,
            case.more_sources,
            case.order,
            *(arg.fill for arg in case.leaves),
        ]
        names += (check.file for check in case.checks)
        names += (check.kernel for check in case.checks if isinstance(check.kernel, dict))
        return [self.beside(name) for name in dict.fromkeys(_texts_in(names))]

    def beside(self, name: str) -> Path:
        """Paths in a spec are from its own folder."""
        return self.path.parent / name


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
