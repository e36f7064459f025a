"""The flags that a build system recorded for a file in compile_commands.json."""

import json
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.files import Glob, Stamp, real_path, stamp_of, stamps_of
from tui.engine.project.checkout import folders_above, is_trusted
from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import Setting
from tui.engine.toolchain.gnu_flags import parse_clang_flags
from tui.engine.toolchain.hip_flags import IS_HIP_COMMAND, parse_hip_flags
from tui.engine.toolchain.nvcc_flags import parse_nvcc_flags

_NAME = "compile_commands.json"
_FOLDERS = ("", "build*/", "build/*/", "cmake-build*/")
_SAMPLED = 500  # entries, which are enough to tell where a project was
_DAMAGED = (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError)
_AS_CUDA = re.compile(r"(?:^| )(?:--?x[ =]?cu(?:da)?(?= |$)|--cuda-gpu-arch|--offload-arch=sm_)")


class Recorded(NamedTuple):
    commands: list[list[Setting]]  # a file can be built in several ways
    stamps: dict[Path | Glob, Stamp]


class _Entry(NamedTuple):
    file: Path  # with links left in, as resolving every path of a large project takes seconds
    folder: Path
    command: str | list[str]
    moved: tuple[Path, Path] | None = None  # the project's root when it was built, and now

    @property
    def words(self) -> list[str]:
        command = self.command
        words = shlex.split(command) if isinstance(command, str) else [*map(str, command)]
        if self.moved is None:
            return words
        then, now = self.moved
        at_root = re.compile(rf"(^|^-\w+?|[=,@]){re.escape(str(then))}(?=[/,]|$)")
        return [at_root.sub(lambda match: f"{match[1]}{now}", word) for word in words]

    @property
    def targets(self) -> set[str]:
        return set(re.findall(r"(?:sm_|compute_|gfx)(\d+[af]?)", self.text))

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else " ".join(self.words)

    @property
    def is_cuda(self) -> bool:
        return self.file.suffix == ".cu" or bool(_AS_CUDA.search(self.text)) or self.is_hip

    @property
    def is_hip(self) -> bool:
        return self.file.suffix == ".hip" or bool(IS_HIP_COMMAND.search(self.text))

    @property
    def debugging(self) -> tuple[bool, ...]:
        """What ships has the fewest of these signs."""
        words = set(re.split(r"""[\s,="']+""", self.text))
        is_optimised = any(re.fullmatch(r"-O([1-3sz]|fast)", word) for word in words)
        return (
            not words.isdisjoint(("-G", "--device-debug", "-O0", "-Od")),
            "-g" in words and not is_optimised,
            "-DNDEBUG" not in words,
            not is_optimised,
        )


def recorded_flags(source: Path) -> Recorded:
    """The source's commands in the nearest databases that have it, optimised ones preferred."""
    source, recorded = real_path(source), Recorded([], {})
    for folder in folders_above(source):
        places = [Glob(folder, inside + _NAME) for inside in _FOLDERS]
        recorded.stamps.update(stamps_of(places))
        found: list[tuple[str, _Entry]] = []
        damaged: list[Setting] = []
        for database, _ in _trusted(places, source):
            name = str(database.relative_to(folder))
            recorded.stamps[database] = stamp_of(database)
            try:
                found += [(name, entry) for entry in _entries_for(source, database, folder)]
            except _DAMAGED as error:
                damaged.append(Setting(str(database), None, _NAME).lost(_why_unread(error)))
        if found or damaged:
            commands = [*_optimised_commands(found, source, recorded)] if found else [[]]
            recorded.commands.extend([*command, *damaged] for command in commands)
            break
    return recorded


def compiled_as_cuda(folder: Path) -> frozenset[Path]:
    """The files in a folder, whatever their suffix, that any of its databases builds as CUDA."""
    places = [Glob(above, inside + _NAME) for above in folders_above(folder) for inside in _FOLDERS]
    found: set[Path] = set()
    for database, project in _trusted(places, folder):
        with suppress(*_DAMAGED):  # which its .cu files will report
            found |= _cuda_entries(database, stamp_of(database), project).keys()
    return frozenset(found)


def _trusted(places: Sequence[Glob], source: Path) -> list[tuple[Path, Path]]:
    """Each database, with the folder of the project that it builds."""
    found = ((file, place.folder) for place in places for file in place.matches)
    return [(file, project) for file, project in found if is_trusted(file, source)]


def _why_unread(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror}"
    return "it is cut short, or is not a list of files and their commands"


@lru_cache(maxsize=8)
def _entries(database: Path, stamp: Stamp, project: Path) -> dict[str, list[_Entry]]:
    """A database's entries, by file name. One odd entry spoils no other."""
    if not os.path.isfile(database):
        raise ValueError
    entries = []
    for entry in json.loads(database.read_bytes()):
        if file := entry.get("file"):
            command = entry.get("arguments") or entry.get("command") or ""
            folder = real_path(database).parent / entry.get("directory", "")
            entries.append(_Entry(folder / file, folder, command))
    by_name = defaultdict(list)
    for entry in _relocated(entries, project):
        by_name[entry.file.name].append(entry)
    return dict(by_name)


def _relocated(entries: list[_Entry], project: Path) -> list[_Entry]:
    """A database that was written in a container, or before a copy, has another root."""
    files = [Path(os.path.normpath(entry.file)) for entry in entries]
    if any(file.is_relative_to(project) for file in files):
        return entries
    roots = Counter(
        root
        for file in files[:_SAMPLED]
        for root in file.parents[:-1]
        if os.path.isfile(project / file.relative_to(root))
    )
    if not roots:
        return entries
    ((then, _),) = roots.most_common(1)

    def now(path: Path) -> Path:
        return project / path.relative_to(then) if path.is_relative_to(then) else path

    return [
        _Entry(now(file), now(entry.folder), entry.command, (then, project))
        for entry, file in zip(entries, files, strict=True)
    ]


@lru_cache(maxsize=8)
def _cuda_entries(database: Path, stamp: Stamp, project: Path) -> dict[Path, list[_Entry]]:
    by_file = defaultdict(list)
    for entries in _entries(database, stamp, project).values():
        for entry in (each for each in entries if each.is_cuda):
            by_file[real_path(entry.file)].append(entry)
    return dict(by_file)


def _entries_for(source: Path, database: Path, project: Path) -> list[_Entry]:
    def shared_depth(path: Path) -> int:
        return len(Path(os.path.commonpath((source, path))).parts)

    stamp = stamp_of(database)
    as_cuda = _cuda_entries(database, stamp, project)
    if source in as_cuda or source.suffix == ".cu":
        return as_cuda.get(source, [])
    namesakes = _entries(database, stamp, project).get(source.name, [])
    if own := [entry for entry in namesakes if real_path(entry.file) == source]:
        return own
    # A header is built as its neighbours are.
    nearest = max(
        (file for file in as_cuda if file.is_relative_to(project)),
        key=lambda file: (shared_depth(file), file.stem == source.stem),
        default=None,
    )
    return as_cuda[nearest] if nearest else []


def _optimised_commands(
    found: Sequence[tuple[str, _Entry]], source: Path, recorded: Recorded
) -> Iterator[list[Setting]]:
    database, best = min(
        found, key=lambda pair: (real_path(pair[1].file) != source, pair[1].debugging)
    )
    is_own = real_path(best.file) == source
    for name, entry in found:
        origin = name if is_own else f"{name} ({entry.file.name})"
        # Another database counts unless it builds the same targets with less optimisation.
        is_rival = entry.debugging == best.debugging or not entry.targets <= best.targets
        is_wanted = name == database or (is_rival and (real_path(entry.file) == source) == is_own)
        if is_wanted and entry.debugging[:2] == best.debugging[:2]:
            try:
                arguments = entry.words
            except ValueError as error:
                yield [Setting(name, None, _NAME).lost(_why_unread(error))]
                continue
            if not any(_may_compile(word, entry.file) for word in arguments[1:]):
                unread = Setting(f"the entry for {entry.file.name}", None, name)
                yield [unread.lost("it has no compile command")]
                continue
            words = Words(arguments, origin, entry.folder)
            settings = _parsed(words, arguments, entry)
            recorded.stamps.update(words.stamps)
            yield settings


def _may_compile(word: str, file: Path) -> bool:
    return word.startswith(("-", "@")) or file.name in word


def _parsed(words: Words, arguments: Sequence[str], entry: _Entry) -> list[Setting]:
    """A launcher such as ccache can come before the compiler."""
    if entry.is_hip:
        return list(parse_hip_flags(words))
    programs = takewhile(lambda word: not word.startswith(("-", "@")), arguments)
    names = " ".join(Path(program).name for program in programs if program != str(entry.file))
    has_clangs_flags = re.search(r"-x ?cuda\b|--cuda-gpu-arch|--offload-arch", entry.text)
    if "nvcc" not in names and ("clang" in names or has_clangs_flags):
        return list(parse_clang_flags(words))
    return parse_nvcc_flags(words, is_whole_command=True)
