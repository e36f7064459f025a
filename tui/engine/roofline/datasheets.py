"""Roofs from datasheets, for GPUs that are not at hand."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import tomli

from tui.engine.base.errors import InputError
from tui.engine.model.roofline import DRAM, Ceiling, Roofline

_BRANDS = {"nvidia", "geforce", "tesla"}
_NOTE = "These are the maker's figures, not measurements. Real kernels reach less."


@cache
def _table() -> dict[str, Any]:
    return tomli.loads(files(__package__).joinpath("datasheets.toml").read_text(encoding="utf-8"))


@cache
def datasheets() -> tuple[Roofline, ...]:
    table = _table()
    sheets = []
    for name, bandwidth, *peaks in table["gpus"]:
        named = dict(zip(table["columns"][2:], peaks, strict=True))
        named["tensor-bf16"] = named["tensor-tf32"] and named["tensor-fp16"]
        ceilings = [
            Ceiling("compute", kind, round(peak * 1e3, 1)) for kind, peak in named.items() if peak
        ]
        ceilings.append(Ceiling("memory", DRAM, float(bandwidth)))
        sheets.append(Roofline(name, "gpu", "datasheet", tuple(ceilings), notes=(_NOTE,)))
    return tuple(sheets)


def find_datasheet(text: str) -> Roofline:
    """Where a short name fits several, the first is meant."""

    def words(name: str) -> set[str]:
        return set(re.findall(r"\w+", name.lower().replace("rtx", " "))) - _BRANDS

    listed = (name for other, name in _table()["also_named"].items() if words(other) == words(text))
    wanted = words(next(listed, text))
    for sheet in datasheets():
        if wanted and wanted <= words(sheet.device):
            return sheet
    known = ", ".join(sheet.device for sheet in datasheets())
    raise InputError(f"There is no datasheet for '{text}'. There are: {known}.")
