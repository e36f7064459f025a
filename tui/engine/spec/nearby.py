"""The specs that go with what is open. They are only read."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Glob, Stamp, Stamps, stamp_of
from tui.engine.base.user_files import head_of
from tui.engine.model import Report
from tui.engine.spec.cases import Spec
from tui.engine.spec.files import is_meant_as_spec, read_spec

_MOST_LOOKED_AT = 500  # files in a folder


def specs_beside(source: Path) -> list[Spec]:
    """List those in its folder that launch it. One that is damaged is left for a run to report."""
    found, _ = _specs([], {source.resolve()})
    return [spec for spec in found if isinstance(spec, Spec)]


def specs_for(
    files: Iterable[Report], others: Iterable[Path]
) -> tuple[list[Spec | InputError], Stamps]:
    """Specs opened or named, and those beside an open source that launch it. With their stamps."""
    reports = list(files)
    named = [*(each.spec for each in reports if each.spec), *others]
    sources = {each.path.resolve() for each in reports if each.kernels and not each.spec}
    return _specs(named, sources)


def _specs(named: list[Path], sources: set[Path]) -> tuple[list[Spec | InputError], Stamps]:
    beside = (
        path
        for folder in sorted({each.parent for each in sources})
        for path in sorted(islice(folder.glob("*.toml"), _MOST_LOOKED_AT))
    )
    found: list[Spec | InputError] = []
    stamps: dict[Path | Glob, Stamp] = {}
    for path, is_named in (*((each, True) for each in named), *((each, False) for each in beside)):
        if path.resolve() in stamps:
            continue
        stamps[path.resolve()] = stamp_of(path)
        head = b""
        with suppress(InputError):
            head = head_of(path)
        try:
            if is_named or is_meant_as_spec(path):
                spec = read_spec(path)
                is_wanted = is_named or any(
                    spec.beside(e.source).resolve() in sources for e in spec.cases
                )
                if is_wanted:
                    found.append(spec)
        except InputError as error:
            if is_named or any(each.name.encode() in head for each in sources):
                found.append(error)
    return found, stamps
