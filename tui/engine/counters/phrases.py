"""Counters' figures as they are printed."""

from tui.engine.base.units import brief, figure, spelled_time


def size(count: float | None) -> str:
    """Traffic, in powers of 1000 as Nsight Compute has it."""
    if count is None:
        return "-"
    text = brief(count)
    return f"{text[:-1]} {text[-1]}B" if text[-1].isalpha() else f"{text} B"


def count(amount: float | None) -> str:
    return "-" if amount is None else brief(amount)


def duration(nanoseconds: float | None) -> str:
    return "-" if nanoseconds is None else spelled_time(nanoseconds / 1e9)


def amount(value: float | None, unit: str) -> tuple[str, str]:
    """Return the scaled number and the unit that goes with it."""
    head, slash, tail = unit.partition("/")
    if value is None:
        return "-", ""
    if unit == "%":
        return f"{value:.2f}", "%"
    if head in ("ns", "byte") and value >= 0:
        number, scaled = (duration(value) if head == "ns" else size(value)).split()
        return number, f"{scaled}{slash}{tail}"
    if head.lower() == "hz":
        return figure(value / 1e6), "MHz"
    return (brief(value) if value >= 1e7 else figure(value)), unit


def spelled(value: float | None, unit: str) -> str:
    number, rest = amount(value, unit)
    return f"{number}{'' if rest == '%' else ' '}{rest}".strip()
