"""A project's settings: the nearest gpulens.toml at or above the input."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomli

from tui.engine.errors import InputError, check_keys
from tui.engine.files import folders_above, read_text, stamp_of
from tui.engine.options import Options, parse_arch, parse_block, standard_name

FILE_NAME = "gpulens.toml"
VERSION = 1
_BUILD_KEYS = ("arch", "includes", "defines", "std", "flags", "instantiate", "block")


@dataclass(frozen=True)
class Project:
    path: Path
    options: Options
    ignored_rules: frozenset[str]


def find_project(path: Path) -> Project | None:
    for folder in folders_above(path):
        file = folder / FILE_NAME
        if file.is_file():
            try:
                document = tomli.loads(read_text(file))
                return Project(file, _options(document), _ignored(document))
            except (ValueError, RecursionError, OSError, InputError) as error:
                refusal = InputError(f"{file}: {error}")
                refusal.stamps = {file: stamp_of(file)}
                raise refusal from error
    return None


def likely_places(source: Path) -> list[Path]:
    """Where a settings file may yet be created: beside the source, or atop its checkout."""
    folders = list(folders_above(source))
    tops = [folder for folder in folders if (folder / ".git").exists()]
    return [folder / FILE_NAME for folder in folders[:1] + tops[:1]]


def _options(document: Mapping[str, Any]) -> Options:
    if document.get("version", VERSION) != VERSION:
        raise InputError(f"this gpulens reads version {VERSION}, not {document['version']!r}.")
    if misplaced := next((key for key in document if key in _BUILD_KEYS), None):
        raise InputError(f"'{misplaced}' belongs under a [build] heading.")
    if "ignore" in document:
        raise InputError("'ignore' belongs under a [findings] heading.")
    check_keys(document, ("version", "build", "findings"))
    build = document.get("build", {})
    if not isinstance(build, dict):
        raise InputError("'build' must be a heading: [build].")
    check_keys(build, _BUILD_KEYS)
    defines = build.get("defines")
    if isinstance(defines, dict):
        pairs = (f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in defines.items())
        build["defines"] = list(pairs)
    flags = [
        *(f"-I{folder}" for folder in _texts(build, "includes")),
        *(f"-D{macro}" for macro in _texts(build, "defines")),
        *(f"-std={standard_name(standard)}" for standard in _texts(build, "std")),
        *(word for text in _texts(build, "flags") for word in shlex.split(text)),
    ]
    return Options(
        parse_arch(",".join(_texts(build, "arch"))) if "arch" in build else None,
        tuple(flags),
        tuple(_texts(build, "instantiate")),
        parse_block(",".join(_texts(build, "block"))) if "block" in build else None,
    )


def _ignored(document: Mapping[str, Any]) -> frozenset[str]:
    """Plugins and profilers name rules too, so only a near miss of one of ours is refused."""
    findings = document.get("findings", {})
    if not isinstance(findings, dict):
        raise InputError("'findings' must be a heading: [findings].")
    check_keys(findings, ("ignore",))
    names = {each.strip().lower().replace("_", "-") for each in _texts(findings, "ignore")}
    if names:
        from tui.engine.rules import all_rules

        known = [each.name for each in all_rules()]
        for name in sorted(names.difference(known)):
            if close := get_close_matches(name, known, n=1, cutoff=0.75):
                raise InputError(f"there is no rule '{name}'. Did you mean '{close[0]}'?")
    return frozenset(names)


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, bool) or not isinstance(item, str | int | float) for item in items):
        raise InputError(f"'{key}' must be text, or a list of texts.")
    return [str(item) for item in items]
