"""Noticing that something that is shown rests on a file that has changed.

Events only say when to look, and stamps say whether it has. A network file system sends no events
for another machine's changes, so a key press says when to look too.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from tui.engine.base.files import Glob, Stamps, has_changed, real_path, working_folder
from tui.engine.toolchain.tools import is_system_header

_MOST_FOLDERS = 128  # each takes a thread
_SETTLE_S = 0.2  # one save can be several writes
_POLL_S = 2  # where not every folder can be watched
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Watches folders and not files, because editors and linkers replace a file to save it."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        """`on_change` is called from the watcher's own thread."""
        self._on_change = on_change
        self._followed: tuple[Sequence[Path], Sequence[Stamps]] = (), ()
        self._names: dict[str, set[str]] = {}  # globs of those that matter, by folder
        self._trees: tuple[str, ...] = ()
        self._is_complete, self._must_rewatch = True, False
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._observer = Observer()
        threading.Thread(target=self._run, daemon=True).start()

    def follow(self, stamps: Sequence[Stamps], trees: Sequence[Path] = ()) -> None:
        """Watch these files instead. It looks at once, as a save may have come before the watch."""
        self._followed, self._must_rewatch = (trees, stamps), True
        self.look()

    def look(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self.look()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            folder, name = os.path.split(path)
            is_named = any(name == e or fnmatchcase(name, e) for e in self._names.get(folder, ()))
            if is_named or path in self._names or path.startswith(self._trees):
                self._must_rewatch |= event.is_directory or event.event_type != "modified"
                self.look()

    def _run(self) -> None:
        self._observer.start()
        while True:
            self._woken.wait(None if self._is_complete else _POLL_S)
            # Not put off by further events, which a log beside the source may never stop making.
            if self._stopped.wait(_SETTLE_S):
                return self._observer.stop()
            self._woken.clear()
            trees, stamps = self._followed
            if self._must_rewatch:
                self._must_rewatch = False
                self._watch(trees, stamps)
            if any(map(has_changed, stamps)) and not self._stopped.is_set():
                self._on_change()

    def _watch(self, trees: Sequence[Path], stamps: Sequence[Stamps]) -> None:
        roots = [str(real_path(tree)) for tree in trees if os.path.isdir(tree)]
        self._trees, names = tuple(f"{root}/" for root in roots), dict[str, set[str]]()
        for place, name in _places(path for each in stamps for path in each):
            names.setdefault(str(place), set()).add(name)
        self._names = names
        wanted = [(root, True) for root in roots]
        wanted += [(each, False) for each in names if not f"{each}/".startswith(self._trees)]
        watched = set()
        for emitter in list(self._observer.emitters):
            key = emitter.watch.path, emitter.watch.is_recursive
            if emitter.is_alive() and key in wanted[:_MOST_FOLDERS]:  # it ends with its folder
                watched.add(key)
            else:
                self._observer.unschedule(emitter.watch)
        for folder, is_tree in (key for key in wanted[:_MOST_FOLDERS] if key not in watched):
            with suppress(OSError):
                self._observer.schedule(self, folder, recursive=is_tree, event_filter=_CHANGES)
                watched.add((folder, is_tree))
        self._is_complete = len(watched) == len(wanted)


def _places(paths: Iterable[Path | Glob]) -> Iterator[tuple[Path, str]]:
    """Each folder, and the name in it, through which one of these can change."""
    folders: set[Path] = set()
    for path in dict.fromkeys(paths):
        if isinstance(path, Glob):
            parts = path.pattern.split("/")
            for depth, part in enumerate(parts):
                above = Glob(path.folder, "/".join(parts[:depth]))
                yield from (
                    (real_path(e), part)
                    for e in (above.matches if depth else [above.folder])
                    if os.path.isdir(e)
                )
        elif not is_system_header(path):
            for name in dict.fromkeys([working_folder() / path, real_path(path)]):
                yield from _steps_to(name, folders)


def _steps_to(path: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """The file's folder, or the nearest that is there, and those of the links on the way."""
    is_needed = True
    for step in (path, *path.parents[:-1]):
        if os.path.isdir(step.parent) and (is_needed or os.path.islink(step)):
            yield real_path(step.parent), step.name
            is_needed = False
        if not is_needed and step.parent in seen:
            return
        seen.add(step.parent)
