"""A project's settings: the nearest gpulens.toml at or above the input, in its checkout."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomli

from tui.engine.base.errors import InputError, check_keys
from tui.engine.base.files import read_text, real_path, stamps_of
from tui.engine.model.launch import LaunchEntry
from tui.engine.project.checkout import folders_above, is_checkout, is_trusted
from tui.engine.project.launch_table import entries_in
from tui.engine.project.options import Options, define_flag, parse_archs, parse_block, standard_name
from tui.engine.project.twins import Twin

FILE_NAME = "gpulens.toml"
VERSION = 1
_BUILD_KEYS = ("arch", "includes", "defines", "std", "flags", "instantiate", "block")


@dataclass(frozen=True)
class Project:
    path: Path
    options: Options
    ignored_rules: frozenset[str]
    is_excluded: Callable[[str], bool] | None  # a path from here, with a slash after a folder
    launches: tuple[LaunchEntry, ...] = ()

    def check_ignored_rules(self, known: Sequence[str]) -> None:
        """Plugins and profilers name rules too, so only a near miss of a known one is refused."""
        for name in sorted(self.ignored_rules.difference(known)):
            if close := get_close_matches(name, known, n=1, cutoff=0.75):
                error = InputError(
                    f"{self.path}: there is no rule '{name}'. Did you mean '{close[0]}'?"
                )
                error.stamps = stamps_of([self.path])
                raise error

    def excludes(self, path: Path, is_folder: bool) -> bool:
        """`path` has the links above it resolved."""
        if self.is_excluded is None or self.path.parent not in path.parents:
            return False
        inside = path.relative_to(self.path.parent).as_posix()
        return self.is_excluded(f"{inside}/" if is_folder else inside)


def places_for(path: Path) -> list[Path]:
    """The places where its settings file may be, nearest first."""
    return [folder / FILE_NAME for folder in folders_above(path)]


def find_project(path: Path) -> Project | None:
    for file in places_for(path):
        if os.path.isfile(file) and is_trusted(file, path):
            try:
                document = tomli.loads(read_text(file))
                options, ignored = _options(document), _ignored(document)
                launches = tuple(entries_in(document.get("kernels", {}), FILE_NAME))
                return Project(file, options, ignored, _excluded(document), launches)
            except (ValueError, RecursionError, OSError, InputError) as error:
                refusal = InputError(f"{file}: {error}")
                refusal.stamps = stamps_of([file])
                raise refusal from error
    return None


def project_for(path: Path, twin: Twin | None) -> Project | None:
    """Find its project, or else the one around the other side of a comparison.

    Settings inside the other side are part of what is compared, and are not lent.
    """
    if (own := find_project(path)) or twin is None:
        return own
    other = find_project(twin.counterpart(path))
    return None if other is None or other.path.is_relative_to(twin.other) else other


def root_of(file: Path) -> Path:
    """The project's folder: that of its settings, else its checkout, else its own."""
    folders = list(folders_above(file))
    with_settings = (place.parent for place in places_for(file) if is_trusted(place, file))
    return next(with_settings, folders[-1] if is_checkout(folders[-1]) else real_path(file).parent)


def _excluded(document: Mapping[str, Any]) -> Callable[[str], bool] | None:
    globs = [glob[1:] if glob.startswith("./") else glob for glob in _texts(document, "exclude")]
    if not globs:
        return None
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs).match_file


def _options(document: Mapping[str, Any]) -> Options:
    if document.get("version", VERSION) != VERSION:
        raise InputError(f"this gpulens reads version {VERSION}, not {document['version']!r}.")
    if misplaced := next((key for key in document if key in _BUILD_KEYS), None):
        raise InputError(f"'{misplaced}' belongs under a [build] heading.")
    if "ignore" in document:
        raise InputError("'ignore' belongs under a [findings] heading.")
    check_keys(document, ("version", "exclude", "build", "findings", "kernels"))
    build = document.get("build", {})
    if not isinstance(build, dict):
        raise InputError("'build' must be a heading: [build].")
    _check_table(build, _BUILD_KEYS)
    defines = build.get("defines")
    if isinstance(defines, dict):
        pairs = (f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in defines.items())
        build["defines"] = list(pairs)
    flags = [
        *(f"-I{folder}" for folder in _texts(build, "includes")),
        *map(define_flag, _texts(build, "defines")),
        *(f"-std={standard_name(standard)}" for standard in _texts(build, "std")),
        *(word for text in _texts(build, "flags") for word in shlex.split(text)),
    ]
    archs = parse_archs(_texts(build, "arch"))
    if "arch" in build and not archs:
        raise InputError("'arch' is empty. Write it as \"sm_90\", or leave it out.")
    return Options(
        archs[0] if archs else None,
        tuple(flags),
        tuple(_texts(build, "instantiate")),
        parse_block(",".join(_texts(build, "block"))) if "block" in build else None,
        more_archs=archs[1:],
    )


def _ignored(document: Mapping[str, Any]) -> frozenset[str]:
    findings = document.get("findings", {})
    if not isinstance(findings, dict):
        raise InputError("'findings' must be a heading: [findings].")
    _check_table(findings, ("ignore",))
    names = {each.strip().lower().replace("_", "-") for each in _texts(findings, "ignore")}
    return frozenset(names)


def _check_table(table: Mapping[str, Any], known: tuple[str, ...]) -> None:
    if "exclude" in table:
        raise InputError("'exclude' belongs at the top of the file, above every heading.")
    check_keys(table, known)


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, bool) or not isinstance(item, str | int | float) for item in items):
        raise InputError(f"'{key}' must be text, or a list of texts.")
    return [str(item) for item in items]
