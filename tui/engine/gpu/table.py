"""The table of devices, and finding one by capability or name."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import tomli

from tui.engine.base.errors import InputError

WARP = 32
KIB = 1024
Version = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Capability:
    """The limits of one SM, unless the name says otherwise."""

    name: str
    warps: int
    blocks: int
    threads_a_block: int
    registers: int
    registers_a_block: int
    registers_a_thread: int
    register_unit: int
    warp_unit: int  # from 2.0, the parts that the register file is split into
    shared: int
    shared_a_block: int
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
        for column in ("registers", "registers_a_block", "shared", "shared_a_block"):
            row[column] *= KIB
        found[row["name"]] = Capability(**row, carveouts=carveouts)
    return found


@cache
def gpus() -> tuple[Device, ...]:
    return tuple(Device(capabilities()[cc], name, count) for name, cc, count in _table()["gpus"])


def compared_gpus() -> list[Device]:
    return [gpu for gpu in gpus() if gpu.name in _table()["compared"]]


def capability_of(arch: str | None) -> Capability | None:
    match = re.match(r"sm_(\d+)(\d)", arch or "")
    return capabilities().get(f"{match[1]}.{match[2]}") if match else None


def find_device(text: str) -> Device:
    """From 9.0, sm_90, H100, or a name as nvidia-smi prints it."""
    plain = text.strip().lower()
    if match := re.fullmatch(r"(\d{1,2})[.,](\d)0*|(?:sm|compute)_?(\d{1,2})(\d)[af]?", plain):
        name = ".".join(filter(None, match.groups()))
    elif match := re.fullmatch(r"([1-9]|1[0-9])|(\d{1,2})(\d)[af]?", plain):
        name = f"{match[1]}.0" if match[1] else f"{match[2]}.{match[3]}"  # spreadsheets drop .0
    else:
        return _gpu_named(text)
    if name not in capabilities():
        raise InputError(f"unknown capability. {name} is not one of {', '.join(capabilities())}.")
    return Device(capabilities()[name])


@lru_cache(maxsize=256)  # the whole table is compared at every key, and for every row of a batch
def _words(name: str) -> frozenset[str]:
    words = re.findall(
        r"[a-z]+\d*[a-z]*|\d+[a-z]*", re.sub(r"([rg]tx)(?=\d)", r"\1 ", name.lower())
    )
    noise = r"nvidia|geforce|tesla|[rg]tx|\d+gb?|gb|hbm\w*|generation|blackwell"
    kept = (each for each in words if not re.fullmatch(noise, each))
    return frozenset(re.sub(r"^sxm\d$", "sxm", each) for each in kept)


def _gpu_named(text: str) -> Device:
    """A further word can make it another GPU, as Ti and Super do. Only packaging may be extra."""
    words = _words(text)
    for wanted in (words, words - {"sxm", "pcie", "nvl"}):
        fitting = [gpu for gpu in gpus() if wanted and wanted <= _words(gpu.name)]
        exact = [gpu for gpu in fitting if wanted == _words(gpu.name)]
        if exact or len({gpu.capability for gpu in fitting}) == 1:
            return (exact or fitting)[0]
    names = {gpu.name.lower(): gpu.name for gpu in gpus()}
    close = [names[each] for each in get_close_matches(text.lower(), names)]
    hint = f"Near it: {', '.join(close)}. " if close else ""
    raise InputError(f"unknown GPU. {hint}A capability such as 9.0 also does.")
