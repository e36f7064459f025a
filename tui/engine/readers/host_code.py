"""What to tell the user of host code that a build did without."""

from collections.abc import Iterator
from pathlib import Path

from tui.engine.base.files import normalised
from tui.engine.base.words import counted, listed
from tui.engine.cpp.ignore_comments import is_left_out
from tui.engine.cpp.sources import SourceFiles
from tui.engine.model import Location, Unchecked
from tui.engine.toolchain.absent_headers import is_host_only
from tui.engine.toolchain.attempt import Attempt


def host_code_notes(path: Path, attempt: Attempt) -> Iterator[str]:
    if absent := attempt.absent_headers:
        verb = "were" if absent[1:] else "was"
        yield f"{path}: {listed(absent)} {verb} not found, so host code that needs it is left out."
    elif errors := attempt.host_errors:
        first = errors[0]
        yield (
            f"{path}: left out {counted(len(errors), 'error')} in host code. "
            f"{first.location}: {first.message}"
        )


def host_code_gaps(path: Path, attempt: Attempt, sources: SourceFiles) -> Iterator[Unchecked]:
    for header in (name for name in attempt.absent_headers if not is_host_only(name)):
        reason = "It was not found. The kernels build without it, but its macros may change them."
        advice = "Name its folder with -I, or in gpulens.toml."
        yield Unchecked("input", header, reason, advice, str(path))
    for loss in attempt.lost_templates:
        place = Location(str(normalised(Path(loss.location.file))), loss.location.line)
        if not is_left_out(sources.get(place.file), [place.line]):
            reason = "Host code that may instantiate it there does not compile, and is left out."
            advice = "Fix it, or use --instantiate and write `// gpulens: ignore unchecked` there."
            yield Unchecked("code", loss.message, reason, advice, str(path), place)
