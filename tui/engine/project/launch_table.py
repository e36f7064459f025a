"""The `[kernels."glob"]` tables of gpulens.toml, and the fields of the app's form for one."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from tui.engine.base.errors import InputError, check_keys
from tui.engine.base.units import BadValueError, parse_count, parse_shape, parse_size
from tui.engine.model import Dim3
from tui.engine.model.launch import BANK_WORD, Argument, LaunchEntry, LaunchFacts, Rank
from tui.engine.project.options import parse_block
from tui.engine.project.triton_options import TYPED_TEXT

KEYS = ("block", "grid", "shared_bytes", "args")
_MOST_GRID = (2**31 - 1, 65535, 65535)
_NAME = re.compile(r"\w+(\.\w+(\[\d+\])?)*")


def entries_in(tables: object, origin: str) -> Iterator[LaunchEntry]:
    if not isinstance(tables, dict) or any(
        key in KEYS and not isinstance(value, dict) for key, value in tables.items()
    ):
        raise InputError('launches belong under a heading with a name: [kernels."name"].')
    for glob, shapes in tables.items():
        for table in shapes if isinstance(shapes, list) else [shapes]:
            try:
                if not isinstance(table, dict):
                    raise InputError("it must be a heading, with `block` and the like under it.")
                yield LaunchEntry(glob, facts_in(table, Rank.KERNELS_TABLE, origin))
            except InputError as error:
                raise InputError(f'in [kernels."{glob}"], {error}') from error


def facts_in(
    table: Mapping[str, Any], rank: Rank, origin: str, is_of_triton: bool = False
) -> LaunchFacts:
    """Read a table. Only a Triton kernel's, which a pointer's type tells, has more than numbers."""
    check_keys(table, KEYS)
    block, grid, shared = (_text(table.get(key, "")) for key in KEYS[:3])
    try:
        size = parse_size(shared) if shared else None
    except BadValueError as error:
        raise InputError(f"The size of shared memory (shared_bytes) {error}") from error
    given = table.get("args", {})
    pairs = [*(_typed(given) if isinstance(given, str) else _flattened(given, ""))]
    texts = tuple((name, str(value)) for name, value in pairs)
    is_of_triton = is_of_triton or any(TYPED_TEXT.fullmatch(text) for _, text in texts)
    grid_text = ""
    if is_of_triton:
        pairs = [(name, value) for name, value in pairs if number_from(str(value)) is not None]
    if re.search(r"(?<![\w.])[A-Za-z_]", grid) and (is_of_triton or "cdiv" in grid):
        sides = table["grid"] if isinstance(table["grid"], list) else [grid]
        grid, grid_text = "", ", ".join(map(str, sides))
    return LaunchFacts(
        rank,
        origin,
        parse_block(block) if block else (None, None, None),
        _grid(grid) if grid else None,
        size,
        tuple(Argument(name, _number(name, value), origin) for name, value in pairs),
        texts=texts,
        grid_text=grid_text,
    )


def table_of(facts: LaunchFacts) -> dict[str, Any]:
    """Spell them as `facts_in` reads them."""
    numbers = {argument.name: argument.value for argument in facts.arguments}
    numbers |= {n: t.lower() == "true" for n, t in facts.texts if t.lower() in ("true", "false")}
    values = (
        _sizes(facts.block),
        facts.grid_text or _sizes(facts.grid),
        facts.dynamic_shared_bytes,
        {**dict(facts.texts), **numbers} or None,
    )
    return {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}


def _sizes(shape: Dim3 | None) -> list[int] | None:
    if shape is None:
        return None
    return list(shape[: 3 if shape[2] > 1 else 2 if shape[1] > 1 else 1])


def _text(value: object) -> str:
    return ("x".join(map(str, value)) if isinstance(value, list) else str(value)).strip()


def _grid(text: str) -> Dim3:
    try:
        grid = parse_shape(text, _MOST_GRID[0])
    except BadValueError as error:
        raise InputError(f"The grid {error}") from error
    if any(size > most for size, most in zip(grid, _MOST_GRID, strict=True)):
        raise InputError(f"A grid of {text} cannot run. The limit is {list(_MOST_GRID)}.")
    return grid


def _typed(text: str) -> Iterator[tuple[str, object]]:
    """Split `n=4096, p.stride=1`. A comma inside a number separates its thousands."""
    for pair in filter(None, re.split(r"[\s,;]+(?=[^\s,;=]+\s*=)", text.strip(" ,;"))):
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"'{pair}' is not an argument. Write it as n=4096.")
        yield name.strip(), value.strip()


def _flattened(table: object, prefix: str) -> Iterator[tuple[str, object]]:
    if not isinstance(table, dict):
        raise InputError("args must be a table, as in args = { n = 4096, p.stride = 1 }.")
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _number(name: str, value: object) -> int | float:
    if not (_NAME.fullmatch(name) or BANK_WORD.fullmatch(name)):
        raise InputError(f"'{name}' is not a parameter's name or position, or a member of one.")
    if isinstance(value, str):
        value = number_from(value)
    if not isinstance(value, int | float) or not abs(value) < math.inf:
        raise InputError(f"the argument '{name}' must be a finite number.")
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise InputError(f"the argument '{name}' does not fit in 64 bits.")
    return value if isinstance(value, float) else int(value)


def number_from(text: str) -> int | float | None:
    text = text.strip().lower()
    if text in ("true", "false"):
        return int(text == "true")
    if re.fullmatch(r"-?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?f?", text):
        return float(text.removesuffix("f"))
    try:
        return -parse_count(text[1:]) if text.startswith("-") else parse_count(text)
    except BadValueError:
        return None
