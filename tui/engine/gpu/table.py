"""The table of GPUs, and finding one by capability or name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import tomli

from tui.engine.base.units import BadValueError, Fault

WARP = 32
KIB = 1024
Version = tuple[int, int]
# What tells boards of one GPU apart: packaging, its generation, and the memory's size and type.
_TRAITS = (r"sxm|pcie|nvl", r"sxm(\d)", r"\b(\d+) ?gb?\b", r"hbm\w+")


@dataclass(frozen=True, eq=False)
class Capability:
    """The limits of one SM, unless the name says otherwise."""

    name: str
    warps: int
    blocks: int
    threads_per_block: int
    registers: int
    registers_per_block: int
    registers_per_thread: int
    register_unit: int
    warp_unit: int  # from 2.0, the parts that the register file is split into
    shared: int
    shared_per_block: int
    shared_unit: int
    shared_reserve: int  # that the runtime takes from each block
    barriers: int
    first_cuda: str
    last_cuda: str
    carveouts: tuple[int, ...]

    @property
    def arch(self) -> str:
        return f"sm_{self.name.replace('.', '')}"

    @property
    def allocates_registers_by_block(self) -> bool:
        return self.name.startswith("1.")

    @property
    def virtual_resources(self) -> int:
        """What an SM has of them. Blocks that use tensor memory take them. 0 is no limit."""
        return 128 if version_of(self.name) >= (10, 0) else 0

    def why_not_targeted(self, cuda: Version) -> str | None:
        if self.first_cuda and cuda < version_of(self.first_cuda):
            needed = f"{self.first_cuda} or later"
        elif self.last_cuda and cuda > version_of(self.last_cuda):
            needed = f"{self.last_cuda} or earlier"
        else:
            return None
        return f"CUDA {cuda[0]}.{cuda[1]} cannot target {self.name}, which needs {needed}."


class Device(NamedTuple):
    capability: Capability
    gpu: str | None = None
    multiprocessors: int | None = None

    @property
    def name(self) -> str:
        return self.gpu or self.capability.name


@dataclass(frozen=True, eq=False)
class Board:
    """One row of the table: a GPU as it is sold. A figure that is not known is None or absent."""

    device: Device
    name: str  # with its variant, as in A100 PCIe 80GB
    aliases: tuple[str, ...]
    is_compared: bool
    clock_mhz: int | None
    dram_gbytes: float | None  # per second
    tflops: Mapping[str, float]  # by precision, as in fp32 or tensor-bf16
    l2_bytes: int | None = None
    l2_slices: int | None = None


class Pipes(NamedTuple):
    """One SM's rates and latencies. gpus.toml explains each."""

    name: str
    fp32: int
    fp64: int
    half2: int
    alu: int
    lsu: int
    tensor: int
    mma: float
    mma_wait: int
    slice: int
    l1_kib: int
    shared: int
    l1: int
    l2: int
    dram_ns: int
    wavefront: int
    launch_ns: int
    held: bool


@cache
def pipes_of(capability: Capability) -> Pipes | None:
    table, wanted = _table(), version_of(capability.name)
    rows = (Pipes(**dict(zip(table["pipe_columns"], row, strict=True))) for row in table["pipes"])
    earlier = [row for row in rows if version_of(row.name) <= wanted]
    if not earlier:
        return None
    return earlier[-1]._replace(held=earlier[-1].held and earlier[-1].name == capability.name)


def version_of(text: str) -> Version:
    major, minor = text.split(".")
    return int(major), int(minor)


@cache
def _table() -> dict[str, Any]:
    return tomli.loads(files(__package__).joinpath("gpus.toml").read_text(encoding="utf-8"))


@cache
def capabilities() -> dict[str, Capability]:
    table, found = _table(), {}
    for values in table["capabilities"]:
        row = dict(zip(table["columns"], values, strict=True))
        sizes = table["other_carveouts"].get(row["name"], table["carveouts"])
        is_adjustable = version_of(row["name"]) >= (7, 0)
        carveouts = tuple(size * KIB for size in sizes if is_adjustable and size <= row["shared"])
        for column in ("registers", "registers_per_block", "shared", "shared_per_block"):
            row[column] *= KIB
        found[row["name"]] = Capability(**row, carveouts=carveouts)
    return found


@cache
def boards() -> tuple[Board, ...]:
    return tuple(map(_board, _table()["gpus"]))


def _board(row: Mapping[str, Any]) -> Board:
    plain = {precision: row[precision] for precision in ("fp64", "fp32") if precision in row}
    tensor = {f"tensor-{precision}": peak for precision, peak in row.get("tensor", {}).items()}
    return Board(
        Device(capabilities()[row["cc"]], row["name"], row["sms"]),
        f"{row['name']} {row.get('variant', '')}".strip(),
        tuple(row.get("aliases", ())),
        row.get("compared", False),
        row.get("clock_mhz"),
        row.get("dram"),
        {**plain, **tensor},
        round(row["l2"] * KIB * KIB) if "l2" in row else None,
        row.get("l2_slices"),
    )


@cache
def gpus() -> tuple[Device, ...]:
    """List each GPU once, however many variants it has."""
    return tuple(dict.fromkeys(board.device for board in boards()))


def compared_gpus() -> list[Device]:
    return [board.device for board in boards() if board.is_compared]


def capability_of(arch: str | None) -> Capability | None:
    match = re.match(r"sm_(\d+)(\d)", arch or "")
    return capabilities().get(f"{match[1]}.{match[2]}") if match else None


def find_device(text: str) -> Device:
    """Look up 9.0, sm_90, H100, or a name as nvidia-smi prints it."""
    plain = text.strip().lower()
    if re.fullmatch(r"\d\.\d+e\+0[01]", plain):  # a spreadsheet's scientific format
        plain = str(float(plain))
    if match := re.fullmatch(r"(\d{1,2})[.,](\d)0*|(?:sm|compute)_?(\d{1,2})(\d)[af]?", plain):
        name = ".".join(filter(None, match.groups()))
    elif match := re.fullmatch(r"([1-9]|1[0-9])|(\d{1,2})(\d)[af]?", plain):
        name = f"{match[1]}.0" if match[1] else f"{match[2]}.{match[3]}"  # spreadsheets drop .0
    else:
        return _gpu_named(text)
    if name not in capabilities():
        hint = f"Compute capability {name} is not one of {', '.join(capabilities())}."
        raise BadValueError(text, Fault.UNKNOWN_GPU, hint)
    return Device(capabilities()[name])


def namesake(device: Device, multiprocessors: float | None) -> Device:
    """Tell apart GPUs that the driver names alike, as it does both RTX 3080s."""
    alike = (gpu for gpu in gpus() if _words(gpu.name) == _words(device.name))
    return next((gpu for gpu in alike if gpu.multiprocessors == multiprocessors), device)


def find_board(text: str) -> Board | None:
    """Look up a GPU's variant. None is a capability, or a variant that the table lacks."""
    device = find_device(text)
    return next(
        (board for board in boards() if board.device == device and _agrees(board, text)), None
    )


def _agrees(board: Board, text: str) -> bool:
    """Check that no trait which both state differs: a PCIe board has other peaks than SXM."""
    names = " ".join((board.name, *board.aliases)).lower()
    stated = (
        (set(re.findall(trait, names)), set(re.findall(trait, text.lower()))) for trait in _TRAITS
    )
    return all(asked <= own for own, asked in stated if own)


@lru_cache(maxsize=256)  # the whole table is compared at every key, and for every row of a batch
def _words(name: str) -> frozenset[str]:
    spaced = re.sub(r"([rg]tx)(?=\d)", r"\1 ", re.sub(r"\b(\d+) gb\b", r"\1gb", name.lower()))
    words = re.findall(r"[a-z]+\d*[a-z]*|\d+[a-z]*", spaced)
    noise = r"nvidia|geforce|tesla|[rg]tx|\d+gb?|gb|hbm\w*|generation|blackwell|edition"
    kept = (word for word in words if not re.fullmatch(noise, word))
    return frozenset(re.sub(r"^sxm\d$", "sxm", word) for word in kept)


def _gpu_named(text: str) -> Device:
    """A further word can make it another GPU, as Ti and Super do. Only packaging may be extra."""
    words = _words(text)
    for wanted in (words, words - {"sxm", "pcie", "nvl"}):
        fitting = [gpu for gpu in gpus() if wanted and wanted <= _words(gpu.name)]
        named = [
            board
            for board in boards()
            if wanted in map(_words, (board.device.name, board.name, *board.aliases))
        ]
        # Boards that differ in their memory can differ in their SMs too.
        exact = [board.device for board in sorted(named, key=lambda row: not _agrees(row, text))]
        if exact or len({gpu.capability for gpu in fitting}) == 1:
            return (exact or fitting)[0]
    names = {gpu.name.lower(): gpu.name for gpu in gpus()}
    close = [names[name] for name in get_close_matches(text.lower(), names)]
    hint = f"Similar names: {', '.join(close)}. " if close else ""
    raise BadValueError(text, Fault.UNKNOWN_GPU, f"{hint}A capability such as 9.0 also works.")
