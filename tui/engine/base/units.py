"""Figures as people type and read them."""

import re
from enum import StrEnum
from fractions import Fraction
from math import floor, isfinite, log10, prod

from tui.engine.base.errors import InputError

_RANGE = (1e-12, 1e24)  # wide enough for any machine, and no product or quotient overflows
_LONGEST = 80  # characters

_GROUPED = r"[1-9]\d{0,2}(?:[,_' \xa0\u202f]\d{3})+(?:\.\d{1,2})?(?!\d)"
_DECIMAL = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d{1,3})?"
_NUMBER = rf"0x[0-9a-f]+|{_GROUPED}|{_DECIMAL}"
_FACTOR = re.compile(rf"({_NUMBER})(?:\s*\^\s*(\d{{1,2}}))?")
_QUANTITY = re.compile(rf"({_FACTOR.pattern}(?:\s*[*x]\s*{_FACTOR.pattern})*)\s*(?P<unit>\D*)")
_PREFIXES = "kmgtp"
_TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
_UNITS = {"B": "b|bytes?", "FLOP": "flops?|ops?", "": ""}
_EXAMPLES = {
    "B": "Write it as 49152, 48KiB, 2GiB or 3*4096^2*4.",
    "FLOP": "Write it as 2e9, 137G or 2*4096^3.",
    "s": "Write it with its unit, as in 1.5 ms.",
    "": "",
}


class Fault(StrEnum):
    """What is wrong with a typed value, short enough to stand beside its field."""

    MISSING = "missing"
    TOO_LONG = "too long"
    NOT_A_NUMBER = "not a number"
    NOT_WHOLE = "fractional"
    NOT_A_SHAPE = "not a shape"
    NOT_A_VERSION = "bad version"
    UNKNOWN_UNIT = "unknown unit"
    UNKNOWN_GPU = "unknown GPU"
    AMBIGUOUS = "ambiguous"
    NEGATIVE = "negative"
    ZERO = "zero"
    OUT_OF_RANGE = "out of range"


class BadValueError(InputError):
    def __init__(self, text: str, fault: Fault, hint: str = "") -> None:
        super().__init__(text, fault, hint)  # so that it can be pickled
        self.text, self.fault = text, fault
        self.reason = f"{fault}. {hint}".strip()

    def __str__(self) -> str:
        return f"'{self.text}': {self.reason}"


def parse_count(text: str) -> int:
    """Read a whole number from 0 up, such as 4096, 4,096, 0x1000 or 1e6."""
    plain = _plain(text)
    if not re.fullmatch(_NUMBER, plain):
        raise BadValueError(text, Fault.NOT_A_NUMBER)
    return _whole(text, _number(plain))


def parse_size(text: str) -> int:
    """Read the size of a memory. As in CUDA's manuals, 48K, 48KB and 48KiB are all 49,152."""
    value, scale = _quantity(text, "B", is_binary=True)
    return _whole(text, value if scale == 1 else Fraction(round(value * scale)))


def parse_quantity(text: str, unit: str, is_binary: bool = False) -> float:
    """Read a positive product of numbers and powers, then a unit: B, FLOP, s or none.

    `is_binary` marks bytes as a memory's size. Other bytes are traffic, which counts in 1000s as
    the GB/s that it is held against do.
    """
    value = prod(_quantity(text, unit, is_binary))
    if not value:
        raise BadValueError(text, Fault.ZERO, "It must be above 0.")
    if not _RANGE[0] <= value <= _RANGE[1]:
        raise BadValueError(text, Fault.OUT_OF_RANGE)
    return float(value)


def parse_shape(text: str, most: int) -> tuple[int, int, int]:
    """Read a block's or grid's X[,Y[,Z]], which can also be written 32x8 or 8*8*4.

    `most` is the largest count that can be launched. Past it, 2,128 can only be two dimensions.
    """
    plain = _plain(text)
    parts = re.split(r"\s*[x*]\s*", plain) if not plain.startswith("0x") else [plain]
    has_separator = re.search(r",0\d", plain)  # no dimension starts with 0, so 1,024 is one number
    if len(parts) == 1 and not (has_separator and re.fullmatch(_GROUPED, plain)):
        parts = re.split(r"\s*,\s*", plain)
        is_grouped = re.fullmatch(_GROUPED, plain) and _number(plain) <= most
        if len(parts) > 1 and (has_separator or is_grouped):
            hint = f"A comma can separate dimensions or thousands: write {'x'.join(parts)} or "
            raise BadValueError(text, Fault.AMBIGUOUS, f"{hint}{''.join(parts)}.")
    if len(parts) > 3:
        raise BadValueError(text, Fault.NOT_A_SHAPE, "It can have up to three dimensions.")
    try:
        x, y, z = [*map(parse_count, parts), 1, 1][:3]
    except BadValueError as error:
        raise BadValueError(text, error.fault, "Write it as 256, 32x8 or 8x8x4.") from error
    if not x * y * z:
        raise BadValueError(text, Fault.ZERO, "Each dimension must be 1 or more.")
    return x, y, z


def _plain(text: str) -> str:
    if len(text) > _LONGEST:
        raise BadValueError(f"{text[:20]}…", Fault.TOO_LONG)
    plain = text.strip().lower().replace("**", "^")
    if re.match(r"-\d", plain):
        raise BadValueError(text, Fault.NEGATIVE, "It cannot be below 0.")
    return plain


def _number(text: str) -> Fraction:
    if text.startswith("0x"):
        return Fraction(int(text, 16))
    is_grouped = re.fullmatch(_GROUPED, text)
    return Fraction(re.sub(r"[^\d.]", "", text) if is_grouped else text.replace(",", "."))


def _whole(text: str, value: Fraction) -> int:
    if re.fullmatch(r"\s*[1-9]\d{0,2}\.\d{3}\s*(b|bytes?)?\s*", text.lower()):
        hint = "A point can mark decimals or thousands: write it without one."
        raise BadValueError(text, Fault.AMBIGUOUS, hint)
    if value.denominator != 1:
        raise BadValueError(text, Fault.NOT_WHOLE, "It must be a whole number.")
    if value > _RANGE[1]:
        raise BadValueError(text, Fault.OUT_OF_RANGE)
    return int(value)


def _quantity(text: str, unit: str, is_binary: bool) -> tuple[Fraction, Fraction]:
    """Split the text into its product and the scale of its unit."""
    match = _QUANTITY.fullmatch(_plain(text))
    if match is None:
        raise BadValueError(text, Fault.NOT_A_NUMBER, _EXAMPLES[unit])
    factors = (_number(number) ** int(power or 1) for number, power in _FACTOR.findall(match[1]))
    return prod(factors, start=Fraction(1)), _scale(text, match["unit"], unit, is_binary)


def _scale(text: str, typed: str, unit: str, is_binary: bool) -> Fraction:
    if unit == "s" and typed in _TIMES:  # a bare number could be seconds or milliseconds
        return Fraction(str(_TIMES[typed]))
    match = unit != "s" and re.fullmatch(rf"(?:([{_PREFIXES}])(i?))?\s*({_UNITS[unit]})?", typed)
    if not match or (match[1] and not unit):
        raise BadValueError(text, Fault.UNKNOWN_UNIT, _EXAMPLES[unit])
    prefix, infix, name = match.groups()
    if not prefix:
        return Fraction(1)
    is_open = unit == "B" and not infix and name in (None, "b")  # Nsight Compute's Kbyte is 1000
    return Fraction(
        (1024 if infix or (is_open and is_binary) else 1000) ** (_PREFIXES.index(prefix) + 1)
    )


def figure(value: float) -> str:
    """Format with three significant digits, or all of a whole part that is longer."""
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
    """Format for an axis or a label, where room is short."""
    for scale, suffix in ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= scale * 0.9995:
            return f"{figure(value / scale)}{suffix}"
    return figure(value)


def rate(value: float, unit: str) -> str:
    """Format GB/s or GFLOP/s in the unit that reads best."""
    for scale, prefix in ((1e6, "P"), (1e3, "T")):
        if value >= scale * 0.9995:
            return f"{figure(value / scale)} {prefix}{unit[1:]}"
    return f"{figure(value)} {unit}"


def spelled_bytes(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{figure(size / 1024**power)} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def spelled_time(seconds: float) -> str:
    unit = next((name for name in ("s", "ms", "us") if seconds >= _TIMES[name] * 0.9995), "ns")
    return f"{figure(seconds / _TIMES[unit])} {unit}"


def is_plausible(*numbers: float) -> bool:
    return all(isfinite(number) and _RANGE[0] <= number <= _RANGE[1] for number in numbers)
