"""What compute-sanitizer prints, as findings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from tui.engine.base.words import counted
from tui.engine.cpp.sources import user_frames
from tui.engine.model import Finding, Location

ORIGIN = "sanitizer"
_PREFIX = "========="
# The offset comes after the function's name, or in older versions before it. Their frames are
# `file:line:function [0xb0]`, or from cuda-memcheck `file:line:function (function : 0xb0)`.
_PLACES = (
    re.compile(
        r"(?:\bat |Device Frame: ?)(?:.*?\+)?0x(?P<offset>[0-9a-f]+)"
        r"(?: in (?P<file>.+?):(?P<line>\d+)\b)?"
    ),
    re.compile(
        r"Device Frame: ?(?:(?P<file>.+?):(?P<line>\d+):)?.*(?:\[| : )0x(?P<offset>[0-9a-f]+)[\])]"
    ),
)
_DETAIL = ("by thread", "Access", "Address", "and is", "Barrier is")


def _places_in(lines: Iterable[str]) -> Iterator[re.Match[str]]:
    for line in lines:
        if place := _PLACES[0].search(line) or _PLACES[1].search(line):
            yield place


def why_unfinished(report: str) -> str:
    """The messages of a report with no findings, unless they say that all was checked and sound.

    Where it cannot attach to a GPU, as under WSL, the program runs unchecked and ends well.
    """
    lines = [each.strip("= ") for each in report.splitlines() if each.startswith(_PREFIX)]
    said = [each for each in lines if each and not re.search("SUMMARY|^COMPUTE-SANITIZER", each)]
    is_clean = any(re.search(r"SUMMARY: 0 ", each) for each in lines)
    if is_clean and not any(re.search("error|unable", each, re.IGNORECASE) for each in said):
        return ""
    return " ".join(dict.fromkeys(said)) or "it gave no summary"


def findings_in(report: str, tool: str, files: Iterable[str] = ()) -> Iterator[Finding]:
    """One for each kind of error at each line, where it reports one for each thread.

    It names a file without its folder, which `files`, those of the kernel, then supply.
    """
    paths = {PurePath(each).name: each for each in files}

    def locations(lines: Sequence[str]) -> list[Location]:
        places = (place for place in _places_in(lines) if place["file"])
        return [Location(paths.get(e["file"], e["file"]), int(e["line"])) for e in places]

    found: dict[tuple[str, Location | None], list[tuple[int, str]]] = {}
    own = (line for line in report.splitlines() if line.startswith(_PREFIX))
    for block in re.split(r"\n(?=\S)", "\n".join(line[len(_PREFIX) + 1 :] for line in own)):
        lines = [each.strip() for each in block.strip().splitlines()]
        details = [each for each in lines if each.startswith(_DETAIL)]
        partners = [each for each in lines if each.startswith("and ") and each not in details]
        frames = [each for each in lines if each not in (*details, *partners)]
        if place := next(_places_in(frames), None):
            title = re.sub(r"^(error|warning): | at .*|\.$", "", lines[0], flags=re.IGNORECASE)
            title += "".join(f" and an access at line {e.line}" for e in locations(partners)[:1])
            location = next(iter(user_frames(locations(frames))), None)
            seen = int(place["offset"], 16), "; ".join(details).replace("; and", ", and")
            found.setdefault((title, location), []).append(seen)
    for (title, location), each in found.items():
        cause = f"Reported {counted(len(each), 'time')}" + (
            f", first {each[0][1]}" if each[0][1] else ""
        )
        offsets = tuple(sorted({offset for offset, _ in each}))
        yield Finding(tool, "warning", title, f"{cause}.", "", offsets, location, origin=ORIGIN)
