"""Figures as people type and read them."""

import re
from math import floor, isfinite, log10

from tui.engine.base.errors import InputError

_RANGE = (1e-12, 1e24)  # wide enough for any machine, and no product or quotient overflows

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?"
_FACTOR = re.compile(rf"({_NUMBER})(?:\^(\d{{1,2}}))?", re.IGNORECASE)
_QUANTITY = re.compile(rf"({_FACTOR.pattern}(?:[*x]{_FACTOR.pattern})*)(?P<unit>.*)", re.IGNORECASE)
_PREFIXES = "kmgtp"
_TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_UNITS = {"B": "b|bytes?", "FLOP": "flops?|ops?", "": ""}
_EXAMPLES = {"B": "512M, 2 GiB or 3*4096^2*4", "FLOP": "2e9, 137G or 2*4096^3", "s": "1.5 ms"}


def parse_quantity(text: str, unit: str, is_binary: bool = False) -> float:
    """A product of numbers and powers, then a unit. `is_binary` says what a bare M or G means."""
    match = _QUANTITY.fullmatch(re.sub(r"[\s_]", "", text).replace("**", "^"))
    scale = _scale(match["unit"].lower(), unit, is_binary) if match else None
    if match is None or scale is None:
        example = f" Write it as {_EXAMPLES[unit]}." if unit else ""
        raise InputError(f"'{text}' is not a figure{f' in {unit}' if unit else ''}.{example}")
    for number, power in _FACTOR.findall(match[1]):
        scale *= min(float(number), 1e300 ** (1 / max(int(power or 1), 1))) ** int(power or 1)
    if not is_plausible(scale):
        raise InputError(f"'{text}' is {'too large' if scale > 1 else 'not above zero'}.")
    return scale


def _scale(typed: str, unit: str, is_binary: bool) -> float | None:
    if unit == "s":
        return _TIMES.get(typed)  # a bare number could be seconds or milliseconds
    match = re.fullmatch(rf"(?:([{_PREFIXES}])(i?))?({_UNITS[unit]})?", typed)
    if match is None or (match[1] and not unit):
        return None
    base = 1024.0 if match[2] or (is_binary and not match[3]) else 1000.0
    return base ** (_PREFIXES.index(match[1]) + 1) if match[1] else 1.0


def figure(value: float) -> str:
    """Three significant digits, or all of a whole part that is longer."""
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}"
    text = f"{value:,.{max(2 - floor(log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float | None) -> str:
    """Format a share from 0 to 1, with a decimal below 10%: 0.625 is 63%, and 0.031 is 3.1%."""
    if share is None:
        return "-"
    if 0 < share < 0.0005:
        return "<0.1%"
    # Halves round up, where format() would send 62.5 down.
    tenths = floor(share * 1000 + 0.5)
    return f"{tenths / 10:.1f}%" if 0 < abs(tenths) < 100 else f"{floor(share * 100 + 0.5)}%"


def brief(value: float) -> str:
    """For an axis or a label, where room is short."""
    for scale, suffix in ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= scale * 0.9995:
            return f"{figure(value / scale)}{suffix}"
    return figure(value)


def rate(value: float, unit: str) -> str:
    """From GB/s or GFLOP/s, in the unit that reads best."""
    for scale, prefix in ((1e6, "P"), (1e3, "T")):
        if value >= scale * 0.9995:
            return f"{figure(value / scale)} {prefix}{unit[1:]}"
    return f"{figure(value)} {unit}"


def spelled_bytes(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{figure(size / 1024**power)} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def spelled_time(seconds: float) -> str:
    unit = next((each for each in ("s", "ms", "us") if seconds >= _TIMES[each] * 0.9995), "ns")
    return f"{figure(seconds / _TIMES[unit])} {unit}"


def is_plausible(*numbers: float) -> bool:
    return all(isfinite(each) and _RANGE[0] <= each <= _RANGE[1] for each in numbers)
