"""The calculator's inputs as people type them, in the form, on the command line or in a CSV."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.units import BadValueError, Fault, parse_count, parse_shape, parse_size
from tui.engine.gpu.amd import AmdTarget
from tui.engine.gpu.table import Device, Version, capability_of
from tui.engine.gpu.vendors import any_device
from tui.engine.occupancy.calculator import MOST_BLOCKS, Occupancy, Usage, calculate
from tui.engine.project.options import MOST_THREADS

_LONGEST = 80  # characters


def _total(text: str, most: int) -> int:
    return prod(parse_shape(text, most))


def _carveout(text: str) -> int | None:
    if text == "default" or re.fullmatch(r"-1([.,]0+)?", text):
        return None
    if (percent := parse_count(text.removesuffix("%"))) > 100:
        hint = "It is a percentage of the SM's shared memory, up to 100, or default."
        raise BadValueError(text, Fault.OUT_OF_RANGE, hint)
    return percent


def _cuda(text: str) -> Version | None:
    if match := re.fullmatch(r"v?(\d{1,2})(?:[.,](\d)0?(?:\.\d+)?)?", text):
        return int(match[1]), int(match[2] or 0)
    if text != "any":
        raise BadValueError(text, Fault.NOT_A_VERSION, "Write it as 12.4.")
    return None


def _wave_size(text: str) -> int | None:
    if text not in ("default", "32", "64"):
        raise BadValueError(text, Fault.OUT_OF_RANGE, "A wave has 32 or 64 lanes.")
    return None if text == "default" else int(text)


class Field(NamedTuple):
    label: str
    parse: Callable[[str], Any]
    default: str | None  # None if it is required; empty if it can be left out


# By the name of the option and of the column.
FIELDS = {
    "cc": Field("GPU", any_device, None),
    "cuda": Field("CUDA version", _cuda, "any"),
    "threads": Field("Threads per block", partial(_total, most=MOST_THREADS), None),
    "regs": Field("Registers per thread", parse_count, None),
    "agprs": Field("AGPRs", parse_count, "0"),
    "sgprs": Field("SGPRs", parse_count, "0"),
    "static_smem": Field("Static smem (bytes)", parse_size, "0"),
    "smem": Field("Dynamic smem (bytes)", parse_size, "0"),
    "carveout": Field("Carveout", _carveout, "default"),
    "barriers": Field("Barriers per block", parse_count, "1"),
    "grid": Field("Blocks per grid", partial(_total, most=MOST_BLOCKS), ""),
    "virtual": Field("Virtual resources", parse_count, "0"),
    "wave_size": Field("Wave size", _wave_size, "default"),
}
OF_AMD = ("agprs", "sgprs", "wave_size")
OF_NVIDIA = ("cuda", "carveout", "barriers", "virtual")
_AMDS_LABELS = {
    **{"threads": "Workgroup size", "regs": "VGPRs", "grid": "Workgroups per grid"},
    **{"static_smem": "Static LDS (bytes)", "smem": "Dynamic LDS (bytes)"},
}


def label_of(name: str, is_amd: bool) -> str:
    return _AMDS_LABELS[name] if is_amd and name in _AMDS_LABELS else FIELDS[name].label


@dataclass(frozen=True)
class Case:
    device: Device
    occupancy: Occupancy
    cuda: Version | None = None
    grid: int | None = None
    triton_stages: int | None = None  # num_stages, for Triton's kernels only
    spills: bool = False  # with as many registers as this, or more

    @property
    def is_of_triton(self) -> bool:
        """Whether its block, registers and shared memory are compiled together."""
        return self.triton_stages is not None

    @property
    def cuda_problem(self) -> str | None:
        return self.device.capability.why_not_targeted(self.cuda) if self.cuda else None


class FieldErrors(InputError):
    """What is wrong with each field that cannot be read, by the field's name."""

    def __init__(self, errors: Mapping[str, BadValueError]) -> None:
        self.errors = errors
        self.reasons = {name: error.reason for name, error in errors.items()}
        super().__init__(" ".join(f"{name}: {reason}" for name, reason in self.reasons.items()))


def parse_field(name: str, text: str) -> Any:
    field = FIELDS[name]
    if len(text) > _LONGEST:
        raise BadValueError(f"{text[:20]}…", Fault.TOO_LONG)
    if given := text.strip().lower() or field.default:
        return field.parse(given)
    if field.default is None:
        raise BadValueError(text, Fault.MISSING)
    return None


def parse_case(texts: Mapping[str, str], installed: Device | None = None) -> Case:
    values: dict[str, Any] = {}
    errors = {}
    for name in FIELDS:
        text = texts.get(name, "")
        is_installed = name == "cc" and installed is not None and text == installed.name
        try:
            values[name] = installed if is_installed else parse_field(name, text)
        except BadValueError as error:
            errors[name] = error
    if errors:
        raise FieldErrors(errors)
    used = ("threads", "regs", "static_smem", "smem", "carveout", "barriers", "virtual")
    capability, usage = values["cc"].capability, Usage(*(values[name] for name in used))
    if isinstance(capability, AmdTarget):
        lanes = (values["wave_size"] if capability.is_rdna else None) or capability.lanes
        usage = replace(
            usage, carveout=None, agprs=values["agprs"], sgprs=values["sgprs"], lanes=lanes
        )
    occupancy = calculate(capability, usage)
    return Case(values["cc"], occupancy, values["cuda"], values["grid"])


def installed_device() -> Device | None:
    """Describe the GPU with the driver's own count of SMs, which is right for a MIG slice too."""
    from tui.engine.devices.cuda import installed_gpu  # which the first frame can do without

    gpu = installed_gpu()
    capability = capability_of(gpu.arch) if gpu else None
    return Device(capability, gpu.name, gpu.multiprocessors) if gpu and capability else None
