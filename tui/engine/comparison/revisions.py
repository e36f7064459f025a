"""A copy of a project as it was at a git revision, to build beside the work tree."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from tui.engine.base import cache
from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.jobs import progress
from tui.engine.comparison.git import GitError, Repository, TreeEntry
from tui.engine.model import Report, Unchecked
from tui.engine.project.options import Options
from tui.engine.project.twins import Twin


@dataclass(frozen=True)
class Revision:
    label: str  # as it was asked for, and its commit
    work_tree: Path
    copy: Path
    borrowed: Sequence[Path]  # untracked, and linked into the copy
    ignored: Sequence[Path]
    unchecked: Sequence[Unchecked]

    def has(self, path: Path) -> bool:
        place = _located(path)
        if not place.is_relative_to(self.work_tree) or any(
            map(place.is_relative_to, self.borrowed)
        ):
            return False
        return os.path.exists(self.copy / place.relative_to(self.work_tree))

    def ignores(self, path: Path) -> bool:
        return any(map(_located(path).is_relative_to, self.ignored))

    def path_of(self, path: Path) -> Path:
        """Find in the copy what a path of the work tree was."""
        if not self.has(path):
            raise InputError(f"{path} is not in {self.label}, so there is nothing to compare.")
        return self.copy / _located(path).relative_to(self.work_tree)

    def options_then(self, options: Options) -> Options:
        twin = Twin(self.copy, self.work_tree, is_copy=True)
        links = (self.copy / path.relative_to(self.work_tree) for path in self.borrowed)
        named = (self.path_of(path) for path in options.triton.allowed if self.has(path))
        triton = options.triton.allowing(*named)
        return replace(options, twin=twin, skipped=frozenset(links), triton=triton)

    def options_now(self, options: Options) -> Options:
        """What git ignores, such as a build's products, belongs to neither side."""
        return replace(options, skipped=frozenset(self.ignored))

    def leaks(self, baseline: Report) -> Iterator[Unchecked]:
        """Find the files that the baseline read from the work tree, and that have changed."""
        for source in {real_path(source) for file in baseline.files for source in file.sources}:
            if source.is_relative_to(self.work_tree) and not source.is_relative_to(self.copy):
                then = self.copy / source.relative_to(self.work_tree)
                if os.path.isfile(then) and not filecmp.cmp(source, then, shallow=False):
                    reason = f"The build of {self.label} reads it from the work tree."
                    advice = "Reach it by a path inside the repository, -I or PYTHONPATH."
                    yield Unchecked("input", str(source), reason, advice, str(source))


def revision_of(path: Path, name: str) -> Revision:
    """Copy the repository that holds the path, as it was at that revision."""
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist.")
    try:
        repository = Repository.around(_located(path))
        if (commit := repository.commit(name)) is None:
            raise InputError(f"{repository.folder} has no revision '{name}'.")
        progress(f"Reading {name}")
        root = repository.folder
        tree = _Tree(root)
        tree.add(repository, commit, root)
        copy = cache.kept_folder(root.name, repr((root, commit, tree.missing)), tree.write)
        borrowed = tree.link_untracked(copy := real_path(copy))
    except GitError as error:
        raise InputError(f"{path} cannot be compared with {name}: {error}.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be copied: {error.filename}: {error.strerror}.") from error
    label = name if commit.startswith(name) else f"{name} ({commit[:7]})"
    ignored = [place for part in tree.work_trees for place in part.untracked(only_ignored=True)]
    return Revision(label, root, copy, borrowed, ignored, [*tree.unchecked(label)])


def _located(path: Path) -> Path:
    """Resolve the links above a file, but not the file: git tracks a link as itself."""
    return real_path(path) if os.path.isdir(path) else real_path(path.parent) / path.name


@dataclass
class _Tree:
    """A revision's files, and its submodules', each by its place in the work tree."""

    root: Path
    parts: list[tuple[Repository, Path, list[TreeEntry]]] = field(default_factory=list)
    missing: list[Path] = field(default_factory=list)  # submodules whose commit is not here

    def add(self, repository: Repository, commit: str, place: Path) -> None:
        entries = [entry for entry in repository.entries(commit) if _stays_inside(entry.path)]
        self.parts.append((repository, place, [e for e in entries if not e.is_submodule]))
        for entry in (entry for entry in entries if entry.is_submodule):
            if submodule := repository.submodule(entry.path, entry.object_id):
                self.add(submodule, entry.object_id, place / entry.path)
            else:
                self.missing.append(place / entry.path)

    @property
    def work_trees(self) -> list[Repository]:
        return [repository for repository, place, _ in self.parts if repository.folder == place]

    def write(self, copy: Path) -> None:
        (copy / ".git").mkdir()  # where the search for the project's settings ends
        links = {}
        for repository, place, entries in self.parts:
            for entry, content in repository.contents(entries):
                file = copy / (place / entry.path).relative_to(self.root)
                file.parent.mkdir(parents=True, exist_ok=True)
                if entry.is_link:
                    links[file] = place / entry.path, os.fsdecode(content)
                else:
                    file.write_bytes(content)
        # Last, so that nothing is written through one.
        for file, (original, target) in links.items():
            with suppress(FileExistsError, ValueError):
                file.symlink_to(self._retargeted(original, target))

    def _retargeted(self, link: Path, target: str) -> str:
        """Lead a link to the copy's file, or to the same place outside the repository."""
        end = os.path.normpath(link.parent / target)
        return os.path.relpath(end, link.parent) if Path(end).is_relative_to(self.root) else end

    def link_untracked(self, copy: Path) -> list[Path]:
        """Lend the copy what no revision has: build folders, generated headers, local settings."""
        tracked = {PurePosixPath(e.path).name for _, _, entries in self.parts for e in entries}
        borrowed = []
        for repository in self.work_trees:
            ignored = {*repository.untracked(only_ignored=True)}
            for original in repository.untracked():
                # A new header could shadow the one that the revision used.
                could_shadow = original.name in tracked and original not in ignored
                link = copy / original.relative_to(self.root)
                if could_shadow and not os.path.isdir(original):
                    continue
                if real_path(link.parent) == link.parent and not os.path.lexists(link):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    with suppress(FileExistsError):
                        link.symlink_to(original)
                if link.is_symlink() and link.readlink() == original:
                    borrowed.append(original)
        self._unlink_others(copy, {*borrowed})
        return borrowed

    def _unlink_others(self, copy: Path, borrowed: set[Path]) -> None:
        """Remove what was lent to an earlier run, and is tracked or gone by now."""
        for folder, folders, files in os.walk(copy):
            for link in (Path(folder, name) for name in (*folders, *files)):
                original = self.root / link.relative_to(copy)
                if link.is_symlink() and link.readlink() == original and original not in borrowed:
                    link.unlink(missing_ok=True)

    def unchecked(self, label: str) -> Iterator[Unchecked]:
        """A submodule that is not checked out is missing from both sides alike."""
        for place in self.missing:
            if os.path.exists(place / ".git"):
                reason = f"This clone lacks the commit of this submodule that {label} uses."
                yield Unchecked("input", str(place), reason, "Run git fetch in it.", str(place))


def _stays_inside(path: str) -> bool:
    return {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/"))
