"""MT4G's topologies, as CSV (to v0.1.0) and as JSON. Both are read by key, never by position."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.tables import cells_in
from tui.engine.base.user_files import Limit, json_in, text_in
from tui.engine.base.words import shortened
from tui.engine.model import Report
from tui.engine.model.topology import Level, Topology
from tui.engine.project.options import Options

LIMIT = Limit(16 << 20, "a topology")
# In the order in which they are shown: the name, the CSV's section, and the JSON's node.
_LEVELS = (
    ("L1", "L1_DATA_CACHE", "l1"),
    ("L2", "L2_DATA_CACHE", "l2"),
    ("L3", None, "l3"),
    ("DRAM", "MAIN_MEMORY", "main"),
    ("shared", "SHARED_MEMORY", "shared"),
    ("texture", "TEXTURE_CACHE", "texture"),
    ("read-only", "READ-ONLY_CACHE", "readOnly"),
    ("scalar L1", None, "scalarL1"),
    ("constant", None, "constant"),
    ("constant L1", "CONSTANT_L1_CACHE", None),
    ("constant L1.5", "CONST_L1_5_CACHE", None),
)
_SECTIONS = {section: name for name, section, _ in _LEVELS}
_NODES = {node: name for name, _, node in _LEVELS}
_SIZE = re.compile(r"(\d{1,15}(?:[.,]\d+)?(?:e\+?\d\d?)?) *(?:([kmg])i?)?(?:b|bytes?)?", re.I)
_SIZE_KEYS = ("size", "totalGlobalMem", "sharedMemPerMultiProcessor", "totalConstMem")
_KEY = re.compile(r"size|(?=.+_.)[\w-]+", re.IGNORECASE)
_ROW = re.compile(r'(?im)^[" ]*(?:GPU_INFORMATION|L[12]_DATA_CACHE|MAIN_MEMORY)[" ]*([;,\t])')
_MARKS = re.compile(r'"(multiProcessorCount|computeCapability|totalGlobalMem|p-chase)"')


def recognise(head: bytes, path: Path) -> bool:
    text = head.decode("utf-8-sig", "replace").lstrip().replace("\r", "\n")
    if text.startswith("{"):
        return bool(_MARKS.search(text)) and not re.search('"(binary_files|analyses)"', text)
    return bool(_ROW.search(text))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return True


def read(path: Path, options: Options) -> Report:
    stamps, text = stamps_of([path]), text_in(path, LIMIT)
    try:
        is_json = text.lstrip().startswith("{")
        name, levels, facts = _from_json(path) if is_json else _from_csv(text, path)
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is not laid out as MT4G writes it ({error}).") from error
    if not (levels or facts):
        raise InputError(f"{path} describes no memory.")
    order = [each for each, _, _ in _LEVELS]
    levels.sort(key=lambda each: (*order, each.name).index(each.name))
    topology = Topology(name or path.stem, tuple(levels), facts)
    return Report(path, "MT4G topology", (), stamps=stamps, topology=topology)


_Parts = tuple[str, list[Level], dict[str, str]]  # the GPU's name, its levels and its facts


def _label(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", key).lower()


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d{1,15}([.,]\d+)?", text) else None


def _size(text: str, place: str) -> int:
    """MT4G's units are powers of 1024, however they are spelled."""
    match = _SIZE.fullmatch(text.strip())
    # Bytes are whole, so a mark before three digits of them would be between thousands.
    if match is None or (not match[2] and re.search(r"[.,]\d{3}$", match[1])):
        raise InputError(f"{place}: '{shortened(text.strip(), 40)}' is not a size.")
    unit = 1 << 10 * " kmg".index((match[2] or " ").lower())
    return round(float(match[1].replace(",", ".")) * unit)


def _runs(cells: list[str]) -> list[tuple[str, list[str]]]:
    """Pair each key with its value and whatever units follow."""
    runs: list[tuple[str, list[str]]] = []
    for cell in cells:
        if _KEY.fullmatch(cell) and (not runs or runs[-1][1]):
            runs.append((cell.lower(), []))
        elif runs:
            runs[-1][1].append(cell)
    return [(key, values) for key, values in runs if values]


def _from_csv(text: str, path: Path) -> _Parts:
    levels, facts = [], {}
    separator = row[1] if (row := _ROW.search(text)) else ";"
    if separator != ",":
        # Quotes only end a cell here: one published file lacks a separator after one, and a
        # spreadsheet that expects commas quotes whole lines.
        text = text.replace('"', separator)
    for number, line in enumerate(text.split("\n"), 1):
        cells = (cell.strip('" \t\xa0,;') for cell in cells_in(line, separator))
        section, *rest = [*filter(None, cells)] or [""]
        if section.upper() in _SECTIONS and (runs := _runs(rest)):
            levels.append(_csv_level(_SECTIONS[section.upper()], runs, f"{path}:{number}"))
        elif section.upper().endswith("_INFORMATION"):
            facts.update({_label(key): " ".join(values) for key, values in _runs(rest)})
    return facts.pop("gpu name", ""), levels, facts


def _csv_level(name: str, runs: list[tuple[str, list[str]]], place: str) -> Level:
    size = latency = None
    is_least, facts = False, {}
    for key, (value, *units) in runs:
        if key == "size":
            size, is_least = _size(f"{value} {units[0] if units else '?'}", place), ">=" in units
        elif key == "load_latency" and units and units[0].lower() == "cycles":
            latency = _number(value)
        else:
            facts[_label(key)] = " ".join([value, *units])
    # Where L2 is in segments, the size is that of one.
    if size and (segments := _number(facts.get("caches per gpu", ""))):
        size *= round(segments)
    return Level(name, size, latency, is_least, facts)


def _amount(leaf: Any) -> Any:
    if not isinstance(leaf, Mapping):
        return leaf
    return next(
        (leaf[k] for k in ("value", "size", "mean", "measuredBandwidth") if k in leaf), None
    )


def _figure(leaf: Any) -> float | None:
    amount = _amount(leaf)
    amount = _number(amount.strip()) if isinstance(amount, str) else amount
    if isinstance(amount, bool) or not isinstance(amount, int | float):
        return None
    return amount if 0 <= amount < 1e30 else None


def _fact(leaf: Any) -> str | None:
    about = leaf if isinstance(leaf, Mapping) else {}
    if isinstance(leaf, str | bool):
        return leaf if isinstance(leaf, str) else "yes" if leaf else "no"
    if isinstance(leaf, list):
        return ", ".join(leaf) if all(isinstance(e, str) for e in leaf) else f"{len(leaf)} groups"
    if (value := _figure(leaf)) is not None:
        unit = str(about.get("unit", "GiB/s" if "measuredBandwidth" in about else "")).strip()
        doubt = "(unresolved)" if _figure(about.get("confidence")) == 0 else ""
        return " ".join(filter(None, [f"{round(value, 1):,}".removesuffix(".0"), unit, doubt]))
    if major := _figure(about.get("major")):
        return f"{major:g}.{_figure(about.get('minor')) or 0:g}"
    return None


def _facts(node: Mapping[str, Any]) -> dict[str, str]:
    return {_label(key): text for key, leaf in node.items() if (text := _fact(leaf)) is not None}


def _json_level(name: str, node: Mapping[str, Any], path: Path) -> Level:
    key = next((key for key in _SIZE_KEYS if key in node), "")
    amount, about = _amount(node.get(key)), node[key] if isinstance(node.get(key), Mapping) else {}
    size = None
    if _figure(amount) or (isinstance(amount, str) and amount.strip()):
        unit = "" if str(amount)[-1].isalpha() else about.get("unit") or ""
        size = _size(f"{amount} {unit}", f"{path}, {name}") or None
    facts = _facts({each: leaf for each, leaf in node.items() if each not in (key, "latency")})
    is_unresolved = _figure(about.get("confidence")) == 0
    return Level(name, size, _figure(node.get("latency")), is_unresolved, facts)


def _json_levels(memory: Mapping[str, Any], path: Path) -> Iterator[Level]:
    for key, node in memory.items():
        yield _json_level(_NODES.get(key, key), node or {}, path)
        for inner in (each for each in node or () if key == "constant" and each.startswith("l1")):
            yield _json_level(f"constant {inner.upper()}", node[inner], path)


def _from_json(path: Path) -> _Parts:
    document = json_in(path, LIMIT)
    facts = _facts({**(document.get("general") or {}), **(document.get("compute") or {})})
    return facts.pop("name", ""), [*_json_levels(document.get("memory") or {}, path)], facts
