"""What the user asks of Triton's kernels, and the values that --arg gives them."""

import ast
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path

Value = Any
"""An argument, in the JSON that `tui/guest/values.py` describes."""

_FLOATS = r"fp(?:16|32|64|8e4nv|8e4b15|8e4b8|8e5|8e5b16)|bf16"
_TYPE = re.compile(rf"[iu](?:1|8|16|32|64)|{_FLOATS}")
_OTHER_NAMES = {
    **{"half": "fp16", "float": "fp32", "double": "fp64", "bool": "i1", "int": "i32"},
    **{"bfloat16": "bf16", "float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5"},
}
_POINTER = re.compile(r"\*\s*([\w.]+)(?::16)?(?:\+(\d{1,9}))?")
_TYPES = "fp16, bf16, fp32, fp64, fp8e4nv, fp8e5, i1, i8 to i64, and u8 to u64"
TYPED_TEXT = re.compile(rf"\*.*|['\"(].*|None|(?:tl\.|@)\w+|(?:{_TYPE.pattern})(?::16)?")
"""A value that only a Triton kernel can take."""


class TritonOptions(NamedTuple):
    python: str | None = None
    allowed: frozenset[Path] = frozenset()  # the files that may be loaded, with links resolved
    kernels: tuple[str, ...] = ()  # globs of the only ones wanted
    sweeps: tuple[tuple[str, tuple[str, ...]], ...] = ()  # names, each with its values

    def allowing(self, *paths: Path) -> "TritonOptions":
        return self._replace(allowed=self.allowed | {*map(real_path, paths)})


def type_named(text: str) -> str | None:
    """Give Triton's name for a type, which may be written as PyTorch or NumPy has it."""
    name = text.lower().rpartition(".")[2]
    name = _OTHER_NAMES.get(name, name)
    for long, short in (("float", "fp"), ("uint", "u"), ("int", "i")):
        name = re.sub(rf"^{long}(?=\d)", short, name)
    name = re.sub(r"^f(?=\d)", "fp", name)
    return name if _TYPE.fullmatch(name) else None


def bytes_of(type_name: str) -> int:
    bits = re.search(r"\d+", type_name)
    return max(int(bits[0]) // 8, 1) if bits else 1


def value_from(name: str, text: str, is_constexpr: bool) -> Value:
    """Read what is no plain number. Any other word is text, which only a constexpr can be."""
    text = text.strip()
    if text.startswith("*"):
        match = _POINTER.fullmatch(text)
        if not (match and (kind := type_named(match[1]))):
            raise InputError(f"{name}={text} is no pointer. The types are {_TYPES}.")
        return {"pointer": kind, "offset": int(match[2] or 0) * bytes_of(kind) % 16}
    if text.lower() in ("true", "false", "none"):
        return {"true": True, "false": False}.get(text.lower())
    if text.lower().lstrip("-") in ("inf", "nan"):
        return {"float": text.lower()}
    if text.startswith("@"):
        return {"function": text[1:]}
    if text.startswith("(") and text.endswith(")"):
        items = filter(str.strip, text[1:-1].split(","))
        return {"items": [_item(name, item, is_constexpr) for item in items]}
    if kind := type_named(text.removesuffix(":16")):
        is_aligned = text.endswith(":16")
        return {"dtype": kind} if is_constexpr else {"scalar": kind, "is_aligned": is_aligned}
    if not is_constexpr:
        raise InputError(
            f"{name}={text}: it is no constexpr, so takes a number, a pointer such as *fp16, a "
            "type such as i32, or None."
        )
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _item(name: str, text: str, is_constexpr: bool) -> Value:
    with suppress(ValueError, SyntaxError):
        if type(number := ast.literal_eval(text.strip())) in (int, float):
            return number
    return value_from(name, text, is_constexpr)


def spelled(value: Value) -> str:
    """Spell a value as --arg takes it, which for a constexpr is as Python does."""
    match value:
        case {"pointer": str(kind)}:
            offset = value.get("offset")
            return f"*{kind}" + (f"+{offset // bytes_of(kind)}" if offset else "")
        case {"scalar": str(kind)}:
            return kind + (":16" if value.get("is_aligned") else "")
        case {"dtype": str(kind)}:
            long = {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}
            return "tl." + re.sub(r"^(fp|bf|i|u)(?=\d)", lambda start: long[start[0]], kind)
        case {"function": str(name)}:
            return name.rpartition(":")[2]
        case {"items": list(items)}:
            return f"({', '.join(map(spelled, items))}{',' if len(items) == 1 else ''})"
        case {"descriptor": base}:
            return f"TensorDescriptor({spelled(base)})"
        case {"float": str(text)} | {"opaque": str(text)}:
            return text
    return repr(value)


def parse_sweep(text: str) -> tuple[str, tuple[str, ...]]:
    name, _, listed = (part.strip() for part in text.partition("="))
    values = tuple(dict.fromkeys(filter(None, map(str.strip, listed.strip("[]").split(",")))))
    if not (name.isidentifier() and values):
        raise InputError(f"'{text}' is not a sweep. Write it as --sweep BLOCK=128,256,512.")
    return name, values
