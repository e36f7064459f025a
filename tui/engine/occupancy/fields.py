"""The calculator's inputs as people type them, in the form, on the command line or in a CSV."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import Any, NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.gpu.table import KIB, Device, Version, capability_of, find_device
from tui.engine.occupancy.calculator import Occupancy, Usage, calculate

_LONGEST = 80  # characters
_GROUPED = r"[1-9]\d{0,2}(?:[,_' \xa0\u202f]\d{3})+(?:\.\d{1,2})?"


def _number(text: str, scale: int = 1) -> int:
    if re.fullmatch(r"0x[0-9a-f]+", text):
        return int(text, 16) * scale
    if re.fullmatch(_GROUPED, text):
        text = re.sub(r"[^\d.]", "", text)
    if re.fullmatch(r"-\d.*", text):
        raise InputError("negative. It must be 0 or more.")
    if scale == 1 and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise InputError("ambiguous. Write it without a point between the thousands.")
    if not re.fullmatch(r"\d+([.,]\d*)?(e\+?0?\d)?", text):
        raise InputError("not a number.")
    value = Fraction(text.replace(",", ".")) * scale
    if value.denominator != 1 and scale == 1:
        raise InputError("not a whole number.")
    return round(value)


def _size(text: str) -> int:
    match = re.fullmatch(r"(?!0x)(.*?\d)\s*(?:([km])(?:i?b)?|b|bytes?)", text)
    return (
        _number(match[1], {None: 1, "k": KIB, "m": KIB * KIB}[match[2]]) if match else _number(text)
    )


def _shape(text: str) -> int:
    """A count, or its dimensions as in 32x8."""
    is_one_number = re.fullmatch(rf"0x.*|{_GROUPED}|\d+,0+", text)
    parts = [text] if is_one_number else re.split(r"\s*[x*,]\s*", text, maxsplit=2)
    if count := prod(map(_number, parts)):
        return count
    raise InputError("zero. It must be 1 or more.")


def _carveout(text: str) -> int | None:
    if text == "default" or re.fullmatch(r"-1([.,]0+)?", text):
        return None
    if (percent := _number(text.removesuffix("%").strip())) > 100:
        raise InputError("over 100. It is a percentage of the SM's shared memory, or default.")
    return percent


def _cuda(text: str) -> Version | None:
    if match := re.fullmatch(r"v?(\d{1,2})(?:[.,](\d)0?(?:\.\d+)?)?", text):
        return int(match[1]), int(match[2] or 0)
    if text != "any":
        raise InputError("not a version. Write it as 12.4.")
    return None


class Field(NamedTuple):
    label: str
    parse: Callable[[str], Any]
    default: str | None  # None if it is required; empty if it can be left out


# By the name of the option and of the column.
FIELDS = {
    "cc": Field("GPU", find_device, None),
    "cuda": Field("CUDA", _cuda, "any"),
    "threads": Field("Threads", _shape, None),
    "regs": Field("Registers", _number, None),
    "static_smem": Field("Static smem", _size, "0"),
    "smem": Field("Dynamic smem", _size, "0"),
    "carveout": Field("Carveout", _carveout, "default"),
    "barriers": Field("Barriers", _number, "1"),
    "grid": Field("Grid", _shape, ""),
}


@dataclass(frozen=True)
class Case:
    device: Device
    occupancy: Occupancy
    cuda: Version | None = None
    grid: int | None = None

    @property
    def cuda_problem(self) -> str | None:
        return self.device.capability.why_not_targeted(self.cuda) if self.cuda else None


class FieldErrors(InputError):
    """Each reason starts with a few words that can stand alone beside the field."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {reason}" for name, reason in reasons.items()))
        self.reasons = reasons


def parse_field(name: str, text: str) -> Any:
    field = FIELDS[name]
    if len(text) > _LONGEST:
        raise InputError("too long.")
    if given := text.strip().lower() or field.default:
        return field.parse(given)
    if field.default is None:
        raise InputError("missing.")
    return None


def parse_case(texts: Mapping[str, str], installed: Device | None = None) -> Case:
    values: dict[str, Any] = {}
    reasons = {}
    for name in FIELDS:
        text = texts.get(name, "")
        is_installed = name == "cc" and installed is not None and text == installed.name
        try:
            values[name] = installed if is_installed else parse_field(name, text)
        except InputError as error:
            reasons[name] = str(error)
    if reasons:
        raise FieldErrors(reasons)
    used = ("threads", "regs", "static_smem", "smem", "carveout", "barriers")
    occupancy = calculate(values["cc"].capability, Usage(*(values[name] for name in used)))
    return Case(values["cc"], occupancy, values["cuda"], values["grid"])


def installed_device() -> Device | None:
    """With the driver's own count of SMs, which is right for a MIG slice too."""
    from tui.engine.devices.cuda import installed_gpu  # which the first frame can do without

    gpu = installed_gpu()
    capability = capability_of(gpu.arch) if gpu else None
    return Device(capability, gpu.name, gpu.multiprocessors) if gpu and capability else None
