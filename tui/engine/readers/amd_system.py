"""A workload's sysinfo.csv and roofline.csv, of any version, under the names of 2.x."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.tables import IsHeader, header_naming, rows_of
from tui.engine.base.units import is_plausible
from tui.engine.model.workload import Fact
from tui.engine.readers.numbers import decimal_mark, joined, numbers

OVERRIDDEN = "yours"
# What formulas take from it, and what each is.
FACTS = {
    "gpu_model": "The GPU's name.",
    "gpu_arch": "Its architecture, which decides the formulas.",
    "cu_per_gpu": "Compute units.",
    "se_per_gpu": "Shader engines, each a group of compute units.",
    "simd_per_cu": "SIMDs per CU.",
    "wave_size": "Threads per wave.",
    "max_waves_per_cu": "The maximum waves per CU.",
    "max_sclk": "The maximum engine clock in MHz, which sets the compute and cache peaks.",
    "max_mclk": "The maximum memory clock, in MHz.",
    "hbm_bw": "HBM's peak, in GB/s.",
    "num_hbm_channels": "With max_mclk, it gives HBM's peak where the file has none.",
    "total_l2_chan": "Channels of L2, over all dies.",
    "sqc_per_gpu": "Scalar and instruction caches.",
    "lds_banks_per_cu": "LDS banks per CU.",
    "pipes_per_gpu": "Scheduler pipes.",
    "num_xcd": "Compute dies, over which the cycle counters are summed.",
}
# In MHz, by the start of the model's name. Recent versions often leave max_mclk empty.
_MEMORY_CLOCKS = {"MI100": 1200, "MI2": 1600, "MI30": 1300, "MI325": 1500, "MI35": 2000}
_TEXTS = ("gpu_model", "gpu_arch")
_RENAMED = {
    "gpu_soc": "gpu_arch",
    "name": "gpu_model",
    "numcu": "cu_per_gpu",
    "numse": "se_per_gpu",
    "numsimd": "simd_per_cu",
    "wavesize": "wave_size",
    "maxwavespercu": "max_waves_per_cu",
    "maxworkgroupsize": "workgroup_max_size",
    "sclk": "max_sclk",
    "mclk": "max_mclk",
    "l1": "gpu_l1",
    "l2": "gpu_l2",
    "l2banks": "total_l2_chan",
    "numsqc": "sqc_per_gpu",
    "hbmbw": "hbm_bw",
    "ldsbanks": "lds_banks_per_cu",
    "workload_path": "workload_name",
    "num_memory_channels": "num_hbm_channels",
}
_SYSTEM_HEADER = header_naming("gpu_arch", "gpu_soc", "cu_per_gpu", "numcu", "workload_name")
_ROOFS_HEADER = header_naming("hbmbw", "fp32flops")


def _first_row(path: Path, is_header: IsHeader) -> dict[str, str]:
    with rows_of(path, is_header) as rows:
        names, cells = rows.header, next(rows.whole(), None)
    if not cells:
        raise InputError(f"{path} has no {'row under its' if names else 'known'} header.")
    named = ((name.strip().lower(), cell.strip()) for name, cell in zip(names, cells, strict=True))
    return {name: cell for name, cell in named if name}


def _numbers(cells: Mapping[str, str], path: Path) -> dict[str, float]:
    """Parse the cells that are numbers, in whichever locale a spreadsheet left them."""
    row = joined([*cells.values(), ""])
    values = zip(cells, numbers(row, decimal_mark([row], path)).tolist(), strict=False)
    return {name: value for name, value in values if is_plausible(value)}


def read_system(path: Path, overrides: Mapping[str, str]) -> dict[str, Fact]:
    cells = {_RENAMED.get(name, name): e for name, e in _first_row(path, _SYSTEM_HEADER).items()}
    figures = _numbers({name: cells[name] for name in FACTS if name in cells}, path)
    cells |= {name: f"{value:.10g}" for name, value in figures.items()}
    facts = {name: Fact(text) for name, text in cells.items()}
    for typed, text in overrides.items():
        name = _RENAMED.get(typed.lower(), typed.lower())
        check_override(name, text, [*FACTS, *facts])
        was = facts.get(name, Fact("")).text
        facts[name] = Fact(text, OVERRIDDEN + (f"; the file has {was}" if was else ""))
    facts = {name: Fact("") for name in FACTS} | facts
    is_one_die = facts["gpu_arch"].text.lower() in ("gfx906", "gfx908", "gfx90a")
    usual = {"lds_banks_per_cu": "32", "pipes_per_gpu": "4", "num_xcd": "1" if is_one_die else ""}
    facts |= {name: Fact(e, "assumed") for name, e in usual.items() if e and not facts[name].text}
    clock, channels = facts["max_mclk"].number, facts["num_hbm_channels"].number
    if clock and channels and not facts["hbm_bw"].number:
        facts["hbm_bw"] = Fact(f"{0.032 * clock * channels:.10g}", "from its clock and channels")
    model = facts["gpu_model"].text.upper()
    nominal = next((mhz for name, mhz in _MEMORY_CLOCKS.items() if model.startswith(name)), None)
    if nominal and channels and not facts["hbm_bw"].number:
        origin = "from the datasheet, for the verdict and the roofline"
        facts["nominal_hbm_bw"] = Fact(f"{0.032 * nominal * channels:.10g}", origin)
    return facts


def check_override(name: str, text: str, known: list[str]) -> None:
    if name not in known:
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Formulas use {', '.join(FACTS)}."
        raise InputError(f"sysinfo has no '{name}'. {hint}")
    if name in FACTS and name not in _TEXTS and not is_plausible(Fact(text).number or 0):
        raise InputError(f"{name} must be a number above zero, not '{text}'.")


def read_roofs(path: Path) -> dict[str, float]:
    """Read the first device's roofs. Its number does not match the dispatches' GPU ids."""
    roofs = _numbers(_first_row(path, _ROOFS_HEADER), path)
    if "hbmbw" not in roofs and "fp32flops" not in roofs:
        raise InputError(f"{path} has no figures in its first row.")
    return roofs
