"""Reading a git repository, with commands that write nothing and run nothing that it configures.

A checkout or `git archive` would run its filters, so files are taken from the objects as stored.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint, child_process

_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "--no-pager")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch what it lacks, through a program that its settings can name.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    # A hook that runs gpulens has these set for its own repository.
    **dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"), None),
}
_BATCH = 500  # files read into memory at once


class GitError(InputError):
    """Git refused, and said why."""


class TreeEntry(NamedTuple):
    path: str
    mode: str
    object_id: str

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class Repository(NamedTuple):
    folder: Path  # its work tree, or its own folder where it has none

    @staticmethod
    def around(path: Path) -> "Repository":
        near = Repository(path if os.path.isdir(path) else path.parent)
        return Repository(Path(near._line("rev-parse", "--show-toplevel")))

    def commit(self, revision: str) -> str | None:
        try:
            return self._line("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def entries(self, commit: str) -> Iterator[TreeEntry]:
        for record in self._records("ls-tree", "-r", "-z", "--full-tree", commit):
            facts, _, path = record.partition("\t")
            mode, _, object_id = facts.split()
            yield TreeEntry(path, mode, object_id)

    def contents(self, entries: Sequence[TreeEntry]) -> Iterator[tuple[TreeEntry, bytes]]:
        for start in range(0, len(entries), _BATCH):
            batch = entries[start : start + _BATCH]
            wanted = "".join(f"{entry.object_id}\n" for entry in batch)
            output, position = self._run("cat-file", "--batch", stdin=wanted), 0
            for entry in batch:
                body = output.index(b"\n", position) + 1
                if not (size := output[position:body].split()[-1]).isdigit():
                    raise GitError(f"this clone lacks the content of {entry.path}. Fetch it")
                yield entry, output[body : body + int(size)]
                position = body + int(size) + 1

    def untracked(self, only_ignored: bool = False) -> list[Path]:
        """List the files that git does not track. A folder of them stands for all in it."""
        choice = ("--ignored", "--exclude-standard") if only_ignored else ()
        names = self._records("ls-files", "-z", "--others", "--directory", *choice)
        return [self.folder / name for name in names]

    def submodule(self, path: str, commit: str) -> "Repository | None":
        """Find a submodule's objects, which outlast its removal from the work tree."""
        places = [self.folder / path] if os.path.exists(self.folder / path / ".git") else []
        places.append(self.folder / self._line("rev-parse", "--git-path", f"modules/{path}"))
        found = (Repository(place) for place in places if os.path.isdir(place))
        return next((repository for repository in found if repository.commit(commit)), None)

    def _line(self, *arguments: str) -> str:
        return os.fsdecode(self._run(*arguments)).removesuffix("\n")

    def _records(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._run(*arguments)).split("\0")[:-1]

    def _run(self, *arguments: str, stdin: str = "") -> bytes:
        # A removed submodule's settings still name a work tree, which git would try to enter.
        is_bare = os.path.isfile(self.folder / "HEAD") and not os.path.exists(self.folder / ".git")
        is_bare = is_bare and os.path.isdir(self.folder / "objects")
        place = ("--git-dir=.", "--work-tree=.") if is_bare else ()
        command = ("git", *_SETTINGS, *place, *arguments)
        with child_process(command, folder=self.folder, environment=_ENVIRONMENT) as child:
            output, errors = child.communicate(stdin.encode())
        checkpoint()
        if child.returncode:
            reason = errors.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(reason.removeprefix("fatal: ").rstrip("."))
        return output
