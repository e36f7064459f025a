"""The raw rows that ERT and Gables write, and ERT's roofline.json."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.units import is_plausible
from tui.engine.base.words import printable, shortened
from tui.engine.model.roofline import Ceiling, Roofline, Source

_WHOLE = r"(\d{1,22})(?:\.0*)?"
_TIME = r"(\d+[.,]?\d*(?:[eE][-+]?\d{1,3})?)"
_ROWS = [
    re.compile(gap.join([_WHOLE, _WHOLE, _TIME, _WHOLE, _WHOLE]))
    for gap in (r"\s+", r"\s*;\s*", r"\s*,\s*")
]
_COLUMNS = ((0, 12), (12, 24), (24, 39), (39, 51), (51, None))
_COUNTS = ("FLOPS", "OPENMP_THREADS", "MPI_PROCS", "GPU_BLOCKS", "GPU_THREADS", "HVX_THREADS")


class Row(NamedTuple):
    working_set: int
    trials: int
    microseconds: float
    bytes: int
    operations: int


@dataclass(frozen=True)
class RawRun:
    path: Path
    rows: list[Row]
    counts: dict[str, int]
    host: str | None

    @property
    def kind(self) -> str:
        return (
            "gpu"
            if "GPU_THREADS" in self.counts
            else "dsp"
            if "HVX_THREADS" in self.counts
            else "cpu"
        )

    @property
    def threads(self) -> int:
        team = self.counts.get("OPENMP_THREADS", 1) * self.counts.get("MPI_PROCS", 1)
        return self.counts.get("GPU_THREADS") or self.counts.get("HVX_THREADS") or team

    @property
    def precision(self) -> str:
        """The precision of the element size that the counts of bytes and operations imply."""
        row = self.rows[-1]
        size = row.bytes * self.counts["FLOPS"] / (2 * row.operations)
        return {8: "fp64", 4: "fp32"}.get(round(size), "compute")


def parse_row(line: str) -> Row | None:
    text = line.replace('"', "").strip().rstrip(",;")
    match = next(filter(None, (row.fullmatch(text) for row in _ROWS)), None)
    # Gables leaves no gap after a full column. Bytes follow from the first two, which finds
    # them even where they overflow theirs. Else the columns' places do.
    if match is None and (start := re.match(r"(\d{1,12})\s+(\d{1,12})\s", text)):
        moved = 2 * int(start[1]) * int(start[2])
        match = re.fullmatch(rf"(\d+)\s+(\d+)\s+{_TIME}\s*({moved})\s*{_WHOLE}", text)
    if match is None and len(line.rstrip()) >= 63:
        cells = [line.rstrip()[start:end] for start, end in _COLUMNS]
        match = (
            None
            if any(each.endswith(" ") for each in cells)
            else _ROWS[0].fullmatch(" ".join(cells).strip())
        )
    if match is None:
        return None
    size, trials, time, moved_text, operations = match.groups()
    return Row(
        int(size), int(trials), float(time.replace(",", ".")), int(moved_text), int(operations)
    )


def read_raw(text: str, path: Path) -> RawRun:
    rows: dict[int, Row] = {}
    metadata: dict[str, str] | None = None
    for number, line in enumerate(text.splitlines(), 1):
        key, value = [*re.split(r"[\s,;]+", line.replace('"', "").strip(), maxsplit=1), ""][:2]
        if key.upper() == "META_DATA":
            metadata = metadata or {}
        elif row := parse_row(line):
            if not (is_plausible(row.working_set, row.trials, row.bytes, row.operations)):
                raise _damaged(path, number, line, "has a count of zero")
            if row.microseconds and not _has_possible_rates(row):
                raise _damaged(path, number, line, "has an impossible rate")
            rows[number] = row
        elif metadata is not None and not key[:1].isdigit():
            metadata[key.upper()] = value.rstrip(",; ")
        elif (key or value) and not key.startswith("#") and (rows or _looks_like_row(line)):
            raise _damaged(path, number, line, "is not five numbers")
    if not rows:
        raise InputError(f"{path} has no rows of five numbers.")
    if metadata is None:
        raise InputError(
            f"{path}:{max(rows)}: the rows end with no META_DATA, so the file is cut short."
        )
    _check_counts(rows, path, text.splitlines())
    _check_times(rows, path, text.splitlines())
    timed = [
        row for row in rows.values() if row.microseconds
    ]  # the clock was too coarse for others
    if not timed:
        raise InputError(f"{path}: every time is zero.")
    host = re.search(r"[\w.-]+", metadata.get("HOSTNAME", ""))
    return RawRun(path, timed, _counts(metadata, path), host[0] if host else None)


def _has_possible_rates(row: Row) -> bool:
    counts = row.bytes, row.operations
    rates = (each / row.microseconds / 1e3 for each in counts)
    return is_plausible(row.microseconds / 1e6, *rates, *(each / row.trials for each in counts))


def _looks_like_row(line: str) -> bool:
    """Tell a damaged row from a title above the rows."""
    words = re.findall(r"[^\s,;]+", line)
    numbers = sum(bool(re.fullmatch(_TIME, word)) for word in words)
    return numbers >= 2 and 2 * numbers > len(words)


def _damaged(path: Path, number: int, line: str, why: str) -> InputError:
    return InputError(f"{path}:{number}: this row {why}: {shortened(' '.join(line.split()), 70)}")


def _check_counts(rows: dict[int, Row], path: Path, lines: Sequence[str]) -> None:
    """A lost digit leaves five numbers, but breaks the proportions that all other rows keep."""
    shapes = {
        number: f"{row.bytes / row.trials / row.working_set:.2g} {row.operations / row.bytes:.2g}"
        for number, row in rows.items()
    }
    usual, count = Counter(shapes.values()).most_common(1)[0]
    odd = [number for number, shape in shapes.items() if shape != usual]
    if odd and count >= 9 * len(odd):
        raise _damaged(path, odd[0], lines[odd[0] - 1], "has counts out of step with the others")


def _check_times(rows: dict[int, Row], path: Path, lines: Sequence[str]) -> None:
    """A run can be held up, but not hurried: one far faster than the sizes around it is damaged."""
    longest = {
        row.working_set: (row.bytes / row.microseconds, at)
        for at, row in rows.items()
        if row.microseconds
    }
    curve = [longest[size] for size in sorted(longest)]
    for place, (rate, number) in enumerate(curve[3:], 3):
        around = curve[place - 3 : place] + curve[place + 1 : place + 4]
        if rate > 4 * max(each for each, _ in around):
            raise _damaged(
                path, number, lines[number - 1], "is over four times as fast as those around it"
            )


def _counts(metadata: dict[str, str], path: Path) -> dict[str, int]:
    given = {key: metadata[key] for key in _COUNTS if key in metadata}
    for key, text in {"FLOPS": "", **given}.items():
        if not re.fullmatch(r"0*[1-9][0-9]{0,9}", text):
            raise InputError(
                f"{path}: META_DATA needs a count for {key}, and has '{shortened(text, 20)}'."
            )
    return {key: int(text) for key, text in given.items()}


def read_json(text: str, path: Path) -> list[Roofline]:
    try:
        document = json.loads(text)
        sources: dict[str, Source] = {"empirical": "file", "spec": "datasheet"}
        parts = [_part(document.get(key) or {}, source, path) for key, source in sources.items()]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}.") from error
    except (
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        OverflowError,
        RecursionError,
    ) as error:
        shape = "gflops.data and gbytes.data must be lists of a name and a positive figure"
        raise InputError(f"{path} is not as ERT writes it: {shape}.") from error
    return [each for each in parts if each.ceilings]


def _name(value: object) -> str:
    return " ".join(printable(str(value)).split())


def _part(part: dict[str, Any], source: Source, path: Path) -> Roofline:
    metadata = part.get("metadata") or {}

    def ceilings() -> Iterator[Ceiling]:
        for name, value in part["gflops"]["data"] if part else ():
            # ERT 1.1 has only doubles, and does not say so.
            plain = "fp64" if "ERT_VERSION" in metadata else "compute"
            yield Ceiling(
                "compute", _name(name.lower().removesuffix("gflops")) or plain, float(value)
            )
        for name, value in part["gbytes"]["data"] if part else ():
            yield Ceiling("memory", _name(name.strip()), float(value))

    host = metadata.get("HOSTNAME")
    host = _name(host[0] if isinstance(host, list) else host) if host else None
    kind = _name(metadata.get("DEVICE_KIND") or ("gpu" if "GPU_THREADS" in metadata else "cpu"))
    device = _name(metadata.get("DEVICE") or f"{kind.upper()} of {host or path.name}")
    flags = tuple(map(_name, metadata.get("FLAGS") or ()))
    loop = _name(metadata.get("LOOP") or "") or None
    flagged = tuple(replace(each, flags=flags) for each in ceilings())
    return Roofline(device, kind, source, flagged, host=host, loop=loop)


def as_json(results: Sequence[Roofline]) -> str:
    """Write ERT's roofline.json, which holds one measured device and one datasheet."""
    parts = {}
    for key, is_sheet in (("empirical", False), ("spec", True)):
        chosen = [each for each in results if (each.source == "datasheet") == is_sheet]
        if len(chosen) > 1 or any(each.kind == "mixer" for each in chosen):
            raise InputError("ERT's JSON holds one device and one datasheet, and no mixer run.")
        parts[key] = _json_part(chosen[0] if chosen else None)
    return json.dumps(parts, indent=2) + "\n"


def _json_part(result: Roofline | None) -> dict[str, object]:
    roofs = result.roofs if result else []
    compute = [[f"{e.name.upper()} GFLOPs", e.value] for e in roofs if e.kind == "compute"]
    memory = [[each.name, each.value] for each in roofs if each.kind == "memory"]
    part: dict[str, object] = {
        "gflops": {"data": compute, "metadata": {}},
        "gbytes": {"data": memory, "metadata": {}},
    }
    if result:
        about = {"DEVICE": result.device, "DEVICE_KIND": result.kind, "HOSTNAME": result.host}
        part["metadata"] = {
            **about,
            "TIME": result.time,
            "LOOP": result.loop,
            "FLAGS": result.flags,
        }
    return part
