"""Hearing that files may have changed. Whether they did is for their stamps to say."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

_MOST_FOLDERS = 16  # each takes an inotify instance, of which a user has 128
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Watches folders and not files, because editors and linkers replace a file to save it."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._watches: dict[tuple[Path, bool], ObservedWatch] = {}
        self._observer = Observer()
        self._observer.start()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._on_change()

    def watch(self, trees: Iterable[Path], files: Iterable[Path]) -> bool:
        """In order of importance. Returns whether the system granted every watch asked for."""
        roots = [tree.resolve() for tree in trees]
        folders = dict.fromkeys(file.resolve().parent for file in files)
        wanted = [(root, True) for root in roots] + [
            (folder, False)
            for folder in folders
            if folder.is_dir() and not any(map(folder.is_relative_to, roots))
        ]
        del wanted[_MOST_FOLDERS:]
        for key in self._watches.keys() - set(wanted):
            with suppress(KeyError):  # its folder was deleted
                self._observer.unschedule(self._watches.pop(key))
        for folder, is_tree in (key for key in wanted if key not in self._watches):
            with suppress(OSError):
                self._watches[folder, is_tree] = self._observer.schedule(
                    self, str(folder), recursive=is_tree, event_filter=_CHANGES
                )
        return len(self._watches) == len(wanted)

    def stop(self) -> None:
        self._observer.stop()
