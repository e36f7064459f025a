"""MT4G's topologies, as CSV (to v0.1.0) and as JSON. Both are read by key, never by position."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tui.engine.errors import InputError
from tui.engine.files import read_text, stamp_of
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.topology import Level, Topology

_MOST_BYTES = 16 << 20
_SECTIONS = {
    "L1_DATA_CACHE": "L1", "L2_DATA_CACHE": "L2", "MAIN_MEMORY": "DRAM", "SHARED_MEMORY": "shared",
    "TEXTURE_CACHE": "texture", "READ-ONLY_CACHE": "read-only", "CONSTANT_L1_CACHE": "constant L1",
    "CONST_L1_5_CACHE": "constant L1.5",
}  # fmt: skip
_NODES = {
    "l1": "L1", "l2": "L2", "l3": "L3", "main": "DRAM", "shared": "shared", "texture": "texture",
    "readOnly": "read-only", "scalarL1": "scalar L1", "constant": "constant",
}  # fmt: skip
_SIZES = {
    "b": 1,
    "kib": 1 << 10,
    "mib": 1 << 20,
    "gib": 1 << 30,
    "kb": 1 << 10,
    "mb": 1 << 20,
    "gb": 1 << 30,
}
_SIZE_KEYS = ("size", "totalGlobalMem", "sharedMemPerMultiProcessor", "totalConstMem")
_KEY = re.compile(r"size|\w+_[\w-]+", re.IGNORECASE)
_ROW = re.compile(rb'(?im)^"?(GPU_INFORMATION|L[12]_DATA_CACHE|MAIN_MEMORY)"?\s*[;,\t]')


def recognise(head: bytes, path: Path) -> bool:
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text.startswith(b"{"):
        marks = (
            b'"multiProcessorCount"',
            b'"computeCapability"',
            b'"totalGlobalMem"',
            b'"p-chase"',
        )
        return (
            any(each in text for each in marks)
            and b'"binary_files"' not in text
            and b'"analyses"' not in text
        )
    return bool(_ROW.search(text))


def read(path: Path, options: Options) -> Report:
    stamps = {path: stamp_of(path)}
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is over {_MOST_BYTES >> 20} MiB, far more than a topology.")
    text = read_text(path)
    try:
        topology = (
            _from_json(json.loads(text), path)
            if text.lstrip().startswith("{")
            else _from_csv(text, path)
        )
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not whole JSON: {error.msg}.") from error
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not laid out as MT4G writes it ({error}).") from error
    if not (topology.levels or topology.facts):
        raise InputError(f"{path} describes no memory.")
    return Report(path, "MT4G topology", (), stamps=stamps, topology=topology)


def _label(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", key).lower()


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d{1,15}([.,]\d+)?", text) else None


def _runs(cells: list[str]) -> list[tuple[str, list[str]]]:
    """Each key, with its value and whatever units follow."""
    runs: list[tuple[str, list[str]]] = []
    for cell in cells:
        if _KEY.fullmatch(cell) and (not runs or runs[-1][1]):
            runs.append((cell.lower(), []))
        elif runs:
            runs[-1][1].append(cell)
    return [each for each in runs if each[1]]


def _from_csv(text: str, path: Path) -> Topology:
    name, levels, facts = path.stem, [], {}
    separator = next(each for each in ";\t," if each in text)
    for number, line in enumerate(text.splitlines(), 1):
        # One published file lacks a separator after a quoted unit, so a quote ends a cell too.
        cells = re.findall(rf'"[^"]*"|[^"{separator}]+', line)
        section, *rest = [text for each in cells if (text := each.strip().strip('"').strip())] or [
            ""
        ]
        if section.upper() in _SECTIONS and (runs := _runs(rest)):
            levels.append(_csv_level(_SECTIONS[section.upper()], runs, f"{path}:{number}"))
        elif section.upper().endswith("_INFORMATION"):
            facts.update({_label(key): " ".join(values) for key, values in _runs(rest)})
    return Topology(facts.pop("gpu name", name), _in_order(levels), facts)


def _csv_level(name: str, runs: list[tuple[str, list[str]]], place: str) -> Level:
    size = latency = None
    is_least, facts = False, {}
    for key, (value, *units) in runs:
        unit = units[0].lower() if units else ""
        if key == "size":
            if (amount := _number(value)) is None or unit not in _SIZES:
                raise InputError(f"{place}: '{value} {unit}' is not a size.")
            size, is_least = round(amount * _SIZES[unit]), ">=" in units
        elif key == "load_latency" and unit == "cycles":
            latency = _number(value)
        else:
            facts[_label(key)] = " ".join([value, *units])
    # Where L2 is in segments, the size is that of one.
    if size and (segments := _number(facts.get("caches per gpu", ""))):
        size *= round(segments)
    return Level(name, size, latency, is_least, facts)


def _in_order(levels: list[Level]) -> tuple[Level, ...]:
    first = ["L1", "L2", "L3", "DRAM", "shared"]
    return tuple(sorted(levels, key=lambda each: (*first, each.name).index(each.name)))


def _figure(leaf: Any) -> float | None:
    if isinstance(leaf, Mapping):
        leaf = next(
            (leaf[key] for key in ("value", "size", "mean", "measuredBandwidth") if key in leaf),
            None,
        )
    is_number = isinstance(leaf, int | float) and not isinstance(leaf, bool)
    return leaf if is_number and 0 <= leaf < 1e30 else None


def _facts(node: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, leaf in node.items():
        if (value := _figure(leaf)) is not None:
            about = leaf if isinstance(leaf, Mapping) else {}
            unit = about.get("unit", "GiB/s" if "measuredBandwidth" in about else "")
            doubt = "(unresolved)" * (about.get("confidence") == 0)
            yield (
                _label(key),
                " ".join(
                    filter(None, [f"{round(value, 1):,}".removesuffix(".0"), str(unit), doubt])
                ),
            )
        elif isinstance(leaf, Mapping) and "major" in leaf:
            yield _label(key), f"{leaf['major']}.{leaf.get('minor', 0)}"
        elif isinstance(leaf, list):
            yield (
                _label(key),
                ", ".join(map(str, leaf))
                if all(isinstance(e, str) for e in leaf)
                else f"{len(leaf)} groups",
            )
        elif isinstance(leaf, str | bool):
            yield _label(key), leaf if isinstance(leaf, str) else "yes" if leaf else "no"


def _json_level(name: str, node: Mapping[str, Any]) -> Level:
    size_key = next((key for key in _SIZE_KEYS if key in node), "")
    size = _figure(node.get(size_key))
    is_unresolved = (
        isinstance(node.get(size_key), Mapping) and node[size_key].get("confidence") == 0
    )
    facts = _facts({key: leaf for key, leaf in node.items() if key not in (size_key, "latency")})
    return Level(
        name,
        round(size) if size else None,
        _figure(node.get("latency")),
        is_unresolved,
        dict(facts),
    )


def _from_json(document: Mapping[str, Any], path: Path) -> Topology:
    memory, levels = document.get("memory") or {}, []
    for key, node in memory.items():
        levels.append(_json_level(_NODES.get(key, key), node or {}))
        inner = {
            k: each for k, each in (node or {}).items() if key == "constant" and k.startswith("l1")
        }
        levels += [_json_level(f"constant {k.upper()}", each) for k, each in inner.items()]
    facts = dict(_facts({**(document.get("general") or {}), **(document.get("compute") or {})}))
    return Topology(facts.pop("name", path.stem), _in_order(levels), facts)
