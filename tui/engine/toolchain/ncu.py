"""Exporting a report's pages with the user's own ncu, which gpulens neither ships nor installs."""

import hashlib
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from tui.engine.errors import InputError
from tui.engine.files import Scratch, stamp_of, write_atomically
from tui.engine.jobs import in_parallel, progress, run_tool
from tui.engine.toolchain import tools

PAGES = {
    "raw": ("--page", "raw"),
    "details": ("--page", "details"),
    "source_sass": ("--page", "source", "--print-source", "sass"),
    "source_cuda_sass": ("--page", "source", "--print-source", "cuda,sass"),
}
_MOST_CACHED_BYTES = 2 << 30
_scratches: list[Scratch] = []  # where the cache cannot be written, these last the run


def exported(report: Path) -> list[Path]:
    """A file for each page, in the order of PAGES. They are kept until the report changes."""
    key = hashlib.sha256(repr((str(report.resolve()), stamp_of(report))).encode()).hexdigest()[:32]
    cache = user_cache_path("gpulens") / "ncu"
    paths = [cache / key / f"{page}.csv" for page in PAGES]
    if all(each.is_file() for each in paths):
        with suppress(OSError):
            paths[0].touch()  # it is then the last to be dropped
        return paths
    ncu = tools.find("ncu")
    if ncu is None:
        raise InputError(_how_to_export(report))
    progress(f"Exporting {report.name} with ncu")
    texts = list(in_parallel(lambda page: _page(ncu, report, page), PAGES))
    try:
        _make_room(cache)
        for path, text in zip(paths, texts, strict=True):
            write_atomically(path, text)
    except OSError:
        _scratches.append(scratch := Scratch())
        paths = [scratch.path / each.name for each in paths]
        for path, text in zip(paths, texts, strict=True):
            write_atomically(path, text)
    return paths


def _page(ncu: Path, report: Path, page: str) -> str:
    outcome = run_tool([ncu, "--import", report.absolute(), "--csv", *PAGES[page]])
    if outcome.status and page == "raw":
        said = (outcome.output + outcome.errors).strip().partition("\n")[0]
        raise InputError(
            f"ncu could not read {report}: {said or f'it ended with status {outcome.status}'}"
        )
    return "" if outcome.status else outcome.output


def _make_room(cache: Path) -> None:
    entries = sorted(
        cache.glob("*/raw.csv"), key=lambda each: stamp_of(each) or (0, 0), reverse=True
    )
    used = 0
    for entry in entries:
        used += sum((stamp_of(each) or (0, 0))[1] for each in entry.parent.iterdir())
        if used > _MOST_CACHED_BYTES:
            shutil.rmtree(entry.parent, ignore_errors=True)


def _how_to_export(report: Path) -> str:
    commands = (
        f"  {shlex.join(['ncu', '--import', report.name, '--csv', *words])} > "
        + shlex.quote(f"{report.stem}.{page}.csv")
        for page, words in PAGES.items()
    )
    start = f"{report} needs Nsight Compute's ncu, which was not found (GPULENS_NCU can name it)."
    return "\n".join(
        [f"{start} On any machine that has it, run these and open the files:", *commands]
    )
