"""Nsight Compute's source page, as CSV: each instruction, with its samples and counts."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.tables import Rows, columns_of, picker
from tui.engine.model import Location
from tui.engine.model.exports import SAMPLES, THREADS, WARPS, ProfiledCode, SourcePage
from tui.engine.readers.ncu_flops import Weights, flops_of, weights_of
from tui.engine.readers.numbers import wholes

# Each figure's names over ncu's versions, the likeliest first.
_NAMES = {
    SAMPLES: (
        "warp stall sampling (all samples)",
        "warp stall sampling (all cycles)",
        "# samples",
        "sampling data (all)",
        "smsp__pcsamp_sample_count",
    ),
    WARPS: ("instructions executed", "inst_executed"),
    THREADS: ("predicated-on thread instructions executed", "thread_inst_executed_true"),
    "global": (
        "l2 theoretical sectors global",
        "memory_l2_theoretical_sectors_global",
        "l2 sectors global",
        "memory_l2_sectors_global",
    ),
    "global ideal": (
        "l2 theoretical sectors global ideal",
        "memory_l2_theoretical_sectors_global_ideal",
        "l2 sectors global ideal",
        "memory_l2_sectors_global_ideal",
    ),
    "tags": ("l1 tag requests global", "memory_l1_tag_requests_global", "l1 sectors global"),
    "local": ("l2 theoretical sectors local", "memory_l2_theoretical_sectors_local"),
    "shared": ("l1 wavefronts shared", "memory_l1_wavefronts_shared", "memory_l1_sectors_shared"),
    "shared ideal": (
        "l1 wavefronts shared ideal",
        "memory_l1_wavefronts_shared_ideal",
        "memory_l1_sectors_shared_ideal",
    ),
}
_STALL = re.compile(r"(?:stall_|smsp__pcsamp_warps_issue_stalled_)(\w+)(?<!_not_issued)")
_REASONS = {
    "dispatch": "dispatch_stall", "imc": "imc_miss", "lg": "lg_throttle",
    "long_sb": "long_scoreboard",
    "math": "math_pipe_throttle", "mio": "mio_throttle", "no_inst": "no_instruction",
    "short_sb": "short_scoreboard", "sleep": "sleeping", "tex": "tex_throttle",
}  # fmt: skip
_LAST_BRANCH = re.compile(r"BRA\s+(?:`\(\S+\))?\s*(?P<target>0x[0-9a-f]+)?", re.IGNORECASE)
_NO_WAY_ON = re.compile(r"EXIT|RET|BPT|BRA\s+[`0]")
_TITLES = ("kernel name", "function name", "file path")
_NO_SOURCE = "<Unable to open source file>"


class _Launch:
    """The rows of one launch. By source line, an inlined instruction comes once for each file."""

    def __init__(self, name: str) -> None:
        self.name, self.files = name, set[str]()
        self.texts: dict[int, str] = {}
        self.cells: dict[int, Sequence[str]] = {}
        self.lines: dict[int, tuple[Location, ...]] = {}
        self.figures: list[str] = []

    def code(self) -> ProfiledCode:
        addresses = sorted(self.texts)
        start, cells = addresses[0], [*chain.from_iterable(map(self.cells.__getitem__, addresses))]
        counts = np.nan_to_num(wholes(cells)).clip(0, 1e18)
        columns = counts.reshape(len(addresses), len(self.figures)).T
        return ProfiledCode(
            self.name,
            [each - start for each in addresses],
            [self.texts[each] for each in addresses],
            start,
            dict(zip(self.figures, columns, strict=True)),
            {address - start: each for address, each in self.lines.items()},
        )


class _Layout:
    """Where a header has its columns, which can be in any order."""

    def __init__(self, header: list[str]) -> None:
        columns = columns_of(header)
        self.header, self.address_at = header, columns["address"]
        self.line_at = columns.get("line no", columns.get("#"))
        # By source line there are two, and only what is in them tells which has the SASS.
        self._sources = [at for at, name in enumerate(header) if name.strip().lower() == "source"]
        found = {
            figure: columns[name]
            for figure, names in _NAMES.items()
            for name in reversed(names)
            if name in columns
        }
        stalls = filter(None, map(_STALL.fullmatch, columns))
        found |= {
            f"stall {_REASONS.get(stall[1], stall[1])}": columns[stall[0]] for stall in stalls
        }
        self.figures = sorted(found)
        self.cells_of = picker([found[figure] for figure in self.figures])

    def text_in(self, row: list[str]) -> str:
        if len(self._sources) == 1:
            return row[self._sources[0]]
        texts = (row[at] for at in self._sources if at < len(row))
        return next((text for text in texts if text.strip() not in ("", "-")), "")

    def line_of(self, row: list[str]) -> int | None:
        has_line = self.line_at is not None and self.line_at < len(row)
        cell = row[self.line_at or 0].strip() if has_line else ""
        return int(cell) if cell.isdecimal() and len(cell) < 10 else None


def _title(row: list[str]) -> tuple[str, str]:
    """Read a row such as `Kernel Name,gemm`, whose cells move with a spreadsheet's columns."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if cells[1:] and cells[1].lower() in _TITLES:
        cells.reverse()
    is_title = 0 < len(cells) <= 2 and cells[0].lower() in _TITLES
    return (cells[0].lower(), "".join(cells[1:])) if is_title else ("", "")


def read(rows: Rows) -> SourcePage:
    page, seen = SourcePage([], {}, False), dict[str, dict[ProfiledCode, Weights]]()
    launch, file, place = _Launch("unnamed kernel"), "", None
    layout, address_at = None, -1
    if any(row[2:] and any(cell[:2] == "0x" for cell in row) for row in rows.above):
        raise rows.damaged("is the first header, and instructions come before it")
    for row in chain(filter(None, rows.above), [rows.header], rows):
        if layout and len(row) > address_at and row[address_at][:2] in ("0x", "0X"):
            if len(row) != len(layout.header):
                rows.fit(row, layout.header)
            try:
                address = int(row[address_at], 16)
            except ValueError:
                raise rows.damaged("has no address") from None
            launch.texts[address] = layout.text_in(row)
            launch.cells[address] = layout.cells_of(row)
            if place:
                launch.lines[address] = (*launch.lines.get(address, ()), place)
            continue
        title, value = _title(row)
        if title == "file path":
            file, page.has_lines = value, True
        elif title:
            if title == "kernel name" or value != launch.name or file in launch.files:
                _add(page, seen.setdefault(launch.name, {}), launch, rows)
                launch = _Launch(value)
                launch.figures = layout.figures if layout else []
            launch.files.add(file)
        elif {"address", "source"} <= columns_of(row).keys():
            layout = _Layout(row)
            if launch.texts and layout.figures != launch.figures:
                raise rows.damaged("has other columns than the header before it, of one kernel")
            launch.figures, address_at = layout.figures, layout.address_at
        elif layout and file and (line := layout.line_of(row)) is not None:
            place = Location(file, line)
            if (text := layout.text_in(row)) != _NO_SOURCE:
                page.sources.setdefault(file, {})[line] = text
        elif layout and len(row) == len(layout.header) and row[address_at].strip(" .-"):
            raise rows.damaged("has no address")
    _add(page, seen.setdefault(launch.name, {}), launch, rows)
    if not page.kernels:
        raise InputError(f"{rows.path} holds no machine code. Export it with --print-source sass.")
    return page


def _add(
    page: SourcePage, weights: dict[ProfiledCode, Weights], launch: _Launch, rows: Rows
) -> None:
    """Add a launch to the page. `weights` has the kernels of its name so far."""
    if not launch.texts:
        return
    new = launch.code()
    for old in weights:
        if old.offsets == new.offsets and (old.texts == new.texts or old.start != new.start):
            old.keep_apart(new)
            old.launches += 1
            old.flops.append(flops_of(new, weights[old]))
            for name, counts in new.figures.items():
                old.figures[name] = old.figures.get(name, 0) + counts
            return
    if not page.has_lines and not _is_whole(new):  # a page by source line may leave the end out
        raise rows.damaged(f"ends {new.name} in the middle of its code, so the export is cut short")
    weights[new] = weights_of(new.texts)
    new.flops.append(flops_of(new, weights[new]))
    page.kernels.append(new)


def _is_whole(code: ProfiledCode) -> bool:
    """Code ends in a branch to itself, then in NOPs if it needs padding."""
    *_, before, last = "", *(text.strip(" ;") for text in code.texts[-2:])
    if re.search(r"\bNOP\b|\?\?\?", last):
        return True
    branch = _LAST_BRANCH.fullmatch(last)
    if branch and branch["target"]:
        return int(branch["target"], 16) in (code.start + code.offsets[-1], code.offsets[-1])
    return bool(branch and _NO_WAY_ON.match(before))
