"""Exporting a report's pages with the user's own ncu, which gpulens neither ships nor installs."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from tui.engine.base import cache
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, stamp_of
from tui.engine.base.jobs import in_parallel, progress, run_tool
from tui.engine.toolchain import tools

PAGES = {
    "raw": ("--page", "raw"),
    "details": ("--page", "details"),
    "source_sass": ("--page", "source", "--print-source", "sass"),
    "source_cuda_sass": ("--page", "source", "--print-source", "cuda,sass"),
}


def exported(report: Path) -> Iterator[Path]:
    """A file for each page, in the order of PAGES, which lasts until the next is asked for."""
    # One archive, so that the cache keeps or drops a report's pages together.
    made_from, scratch = repr((str(report.resolve()), stamp_of(report))), Scratch()
    path = cache.kept("pages.zip", made_from, partial(_export, report))
    try:
        with ZipFile(path) as archive:
            for page in PAGES:
                yield (unpacked := Path(archive.extract(f"{page}.csv", scratch.path)))
                unpacked.unlink()
    except BadZipFile as error:
        path.unlink(missing_ok=True)
        raise InputError(f"The cached export of {report} was damaged. Open it again.") from error


def _export(report: Path, path: Path) -> None:
    ncu = tools.find("ncu")
    if ncu is None:
        raise InputError(_how_to_export(report))
    progress(f"Exporting {report.name} with ncu")
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for page, text in zip(PAGES, in_parallel(partial(_page, ncu, report), PAGES), strict=True):
            archive.writestr(f"{page}.csv", text)


def _page(ncu: Path, report: Path, page: str) -> str:
    outcome = run_tool([ncu, "--import", report.absolute(), "--csv", *PAGES[page]])
    # A report can lack what the other pages need. One that was killed must not be kept as empty.
    if outcome.status < 0 or (outcome.status and page == "raw"):
        lines = (outcome.output + outcome.errors).splitlines()
        said = next((each for each in lines if each.startswith("==ERROR==")), outcome.errors[:300])
        why = said.strip() or f"it ended with status {outcome.status}"
        if report.suffix.lower() == ".ncu-repz":
            unpacking = shlex.join(["zstd", "-d", report.name, "-o", f"{report.stem}.ncu-rep"])
            why += f"\nAn older ncu needs it unpacked: {unpacking}"
        raise InputError(f"ncu could not read {report}: {why}")
    return "" if outcome.status else outcome.output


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
