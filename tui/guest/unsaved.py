"""Ends a script before it can save results, once a launch that was only recorded has spoiled them.

Python's own ways out are watched, and so is PyTorch's. Where Linux has Landlock, it also refuses
the writes of native libraries.
"""

import ctypes
import os
import socket
import stat
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import local
from typing import Any, NoReturn

SKIPPED, STOPPED = "skipped", "stopped"  # files in the capture's folder, shared by all processes
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events, and which of their arguments are paths.
_CHANGES = {"os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,), "sqlite3.connect": (0,)}
_CHANGES |= dict.fromkeys(("os.remove", "os.rmdir", "os.truncate", "shutil.rmtree"), (0,))
_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_NETWORKS = (socket.AF_INET, socket.AF_INET6)
_NOT_FILES = ("/dev", "/proc")
_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
# Writing, removing and making files; from version 2 moving them, and from 3 truncating them.
_LANDLOCK_RIGHTS = (0x1132, 0x3132, 0x7132)


class Guard:
    def __init__(self, folder: Path) -> None:
        self._folder, self._ours, self._is_on = folder, local(), False
        sys.addaudithook(self._audit)

    @property
    def is_spoiled(self) -> bool:
        return self._is_on or (self._folder / SKIPPED).exists()

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Triton writes files and runs an assembler."""
        before, self._ours.is_at_work = getattr(self._ours, "is_at_work", False), True
        try:
            yield
        finally:
            self._ours.is_at_work = before

    def skip_launch(self, *arguments: object) -> None:
        if self._is_on:
            return
        self._is_on = sys.dont_write_bytecode = True
        (self._folder / SKIPPED).touch()
        if mapped := next(self._mapped_for_writing(), None):
            self.stop(f"write {mapped}, which it has mapped")
        self._mute_open_files()
        self._restrict()

    def stop(self, deed: str) -> NoReturn:
        with self.lifted():
            (self._folder / STOPPED).write_text(deed, errors="replace")
        with suppress(Exception):
            sys.stderr.flush()
        os._exit(0)

    def stopping(self, function: Callable[..., Any], deed: str) -> Callable[..., Any]:
        def guarded(*arguments: object, **named: object) -> Any:
            if self.is_spoiled:
                self.stop(deed)
            return function(*arguments, **named)

        return guarded

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        deed = None
        if event == "open" and arguments[2] & _WRITING:
            deed = self._outside(arguments[0]) and f"write {os.fsdecode(arguments[0])}"
        elif event in _CHANGES:
            paths = filter(self._outside, (arguments[place] for place in _CHANGES[event]))
            deed = next((f"change {os.fsdecode(path)}" for path in paths), None)
        elif event in _STARTS:
            deed = "run another program"
        elif event in _SENDS and arguments[0].family in _NETWORKS:
            deed = "use the network"
        if deed and not getattr(self._ours, "is_at_work", False) and self.is_spoiled:
            self.stop(deed)

    def _outside(self, path: Any) -> bool:
        """Tell whether it is a file that outlasts the capture."""
        if isinstance(path, int) or path == ":memory:":
            return False
        place = Path(os.path.realpath(os.fsdecode(path)))
        return not any(place.is_relative_to(own) for own in (str(self._folder), *_NOT_FILES))

    def _mapped_for_writing(self) -> Iterator[str]:
        for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
            _, rights, *_, path = line.split(maxsplit=5)
            if rights[1::2] == "ws" and os.path.isfile(path) and self._outside(path):
                yield path

    def _mute_open_files(self) -> None:
        """Drop what it prints, and what it writes to the files and connections that it has open."""
        import fcntl

        with suppress(Exception):
            sys.stdout.flush()
        nowhere, errors = os.open(os.devnull, os.O_RDWR), os.fstat(2)
        for descriptor in [int(name) for name in os.listdir("/proc/self/fd")]:  # noqa: PTH208
            with suppress(OSError):
                status = os.fstat(descriptor)
                is_written = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
                is_file = stat.S_ISREG(status.st_mode) and not os.path.samestat(status, errors)
                is_kept = is_file and is_written and self._outside(f"/proc/self/fd/{descriptor}")
                if descriptor == 1 or is_kept or _is_connection(descriptor, status):
                    os.dup2(nowhere, descriptor)

    def _restrict(self) -> None:
        libc = ctypes.CDLL(None)
        if (version := libc.syscall(_LANDLOCK_CREATE, None, ctypes.c_size_t(0), 1)) < 1:
            return
        rights = _LANDLOCK_RIGHTS[:version][-1]
        rules = libc.syscall(_LANDLOCK_CREATE, struct.pack("Q", rights), ctypes.c_size_t(8), 0)
        for folder in (self._folder, *_NOT_FILES):
            descriptor = os.open(folder, os.O_PATH)
            libc.syscall(_LANDLOCK_ADD, rules, 1, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
        libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        libc.syscall(_LANDLOCK_RESTRICT, rules, 0)


def _is_connection(descriptor: int, status: os.stat_result) -> bool:
    if not stat.S_ISSOCK(status.st_mode):
        return False
    with socket.socket(fileno=os.dup(descriptor)) as connection:
        return connection.family in _NETWORKS
