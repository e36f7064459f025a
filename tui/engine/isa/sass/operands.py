"""The syntax of SASS operands."""

import re
from functools import lru_cache

from tui.engine.model.operation import (
    GENERAL,
    PREDICATE,
    UNIFORM,
    UNIFORM_PREDICATE,
    Kind,
    Operand,
    Part,
)

_FILES = {"R": GENERAL, "UR": UNIFORM, "P": PREDICATE, "UP": UNIFORM_PREDICATE}
_REGISTER = re.compile(r"([-~|]*)(U?R)(\d{1,3}|Z)(\|?(?:\.\w+)*\|?)")
_PREDICATE = re.compile(r"(!?)(U?P)([0-7T])")
_INTEGER = re.compile(r"-?0x[0-9a-f]+")
_FLOAT = re.compile(r"-?[\d.]+(e[-+]\d+)?")
_CONSTANT = re.compile(r"([-~|]*)c\[0x([0-9a-f]+)\] ?\[([^\]]*)\](.*)")
_ADDRESS = re.compile(r"(?:desc\[UR(\d{1,3})\])?\[([^\]]*)\]")
_PART = re.compile(r"\b(U?R)(\d{1,3})\b((?:\.\w+)*)")
_SCALE = re.compile(r"\.X(\d+)")
# Suffixes that say how a register is scheduled or laid out, and leave its value alone.
_NEUTRAL_SUFFIXES = {"", ".CC", ".64", ".ROW", ".COL"}


def register_name(register: int) -> str:
    prefix, first = max(
        (entry for entry in _FILES.items() if entry[1] <= register), key=lambda entry: entry[1]
    )
    return f"{prefix}{register - first}"


@lru_cache(maxsize=1 << 16)
def parse_operand(text: str) -> Operand:
    plain = text.replace(".reuse", "")
    if match := _REGISTER.fullmatch(plain):
        prefix, file, number, suffix = match.groups()
        return Operand(
            Kind.REGISTER,
            plain,
            None if number == "Z" else _FILES[file] + int(number) % 256,
            negated="-" in prefix,
            altered=prefix not in ("", "-") or suffix not in _NEUTRAL_SUFFIXES,
            is_absolute="|" in plain,
        )
    if match := _PREDICATE.fullmatch(plain):
        negation, file, number = match.groups()
        register = None if number == "T" else _FILES[file] + int(number)
        return Operand(Kind.PREDICATE, plain, register, negated=bool(negation))
    if _INTEGER.fullmatch(plain):
        return Operand(Kind.INTEGER, plain, number=int(plain, 16))
    if match := _CONSTANT.fullmatch(plain):
        prefix, bank, inside, suffix = match.groups()
        return Operand(
            Kind.CONSTANT,
            plain,
            negated="-" in prefix,
            altered=prefix not in ("", "-") or bool(suffix),
            number=_offset(inside),
            bank=int(bank, 16),
            is_absolute="|" in plain,
            parts=_parts(inside),
        )
    if match := _ADDRESS.fullmatch(plain):
        descriptor, inside = match.groups()
        return Operand(
            Kind.ADDRESS,
            plain,
            UNIFORM + int(descriptor) % 256 if descriptor else None,
            number=_offset(inside),
            parts=_parts(inside),
        )
    if plain.startswith("SR"):
        return Operand(
            Kind.SPECIAL, plain, name="ZERO" if plain == "SRZ" else plain.removeprefix("SR_")
        )
    if _FLOAT.fullmatch(plain):
        return Operand(Kind.FLOAT, plain)
    if plain.startswith("`("):
        return Operand(Kind.LABEL, plain[2:-1])
    return Operand(Kind.OTHER, plain, parts=_parts(plain) if "[" in plain else ())


def _offset(inside: str) -> int:
    return sum(int(number, 16) for number in _INTEGER.findall(inside))


def _parts(inside: str) -> tuple[Part, ...]:
    parts = []
    for file, number, suffix in _PART.findall(inside):
        scale = _SCALE.search(suffix)
        width = 2 if ".64" in suffix else 1
        parts.append(Part(_FILES[file] + int(number) % 256, width, int(scale[1]) if scale else 1))
    return tuple(parts)
