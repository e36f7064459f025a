"""Files that the user names: read within a limit, plain or gzipped, and refused with a message."""

import gzip
import io
import json
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint

_HEAD_BYTES = 1 << 16

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_GZIP = b"\x1f\x8b"
_MOST_RATIO = 500  # a table whose rows are all alike packs about 200 times, and a bomb 1,000


class Limit(NamedTuple):
    most_bytes: int
    of_what: str

    def __str__(self) -> str:
        is_large = self.most_bytes >= 1 << 30
        return f"{self.most_bytes >> 30} GiB" if is_large else f"{self.most_bytes >> 20} MiB"

    def check(self, path: Path, size: int | None = None) -> None:
        if (path.stat().st_size if size is None else size) > self.most_bytes:
            raise InputError(f"{path} is over {self}, the limit for {self.of_what}.")


class _Unpacking(io.RawIOBase):
    def __init__(self, path: Path, packed: io.BufferedReader, limit: Limit) -> None:
        self._path, self._packed, self._limit = path, packed, limit
        self._stream, self._size = gzip.GzipFile(fileobj=packed), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        checkpoint()
        try:
            count = self._stream.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self._path} is cut short or damaged gzip ({error}).") from error
        self._size += count
        self._limit.check(self._path, self._size)
        if self._size > _MOST_RATIO * self._packed.tell():
            raise InputError(
                f"{self._path} unpacks to over {_MOST_RATIO} times its size, which no profiler's "
                "output does. If it is valid, unpack it first."
            )
        return count


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors into messages."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError(f"{path} needs more memory than this process may have.") from error


@contextmanager
def _unpacked(path: Path, limit: Limit) -> Iterator[io.BufferedReader]:
    is_packed = head_of(path).startswith(_GZIP)  # which also refuses a pipe or a device
    limit.check(path)
    with path.open("rb") as file:
        yield io.BufferedReader(_Unpacking(path, file, limit)) if is_packed else file


def unpacked_head(head: bytes) -> bytes:
    if not head.startswith(_GZIP):
        return head
    try:
        return zlib.decompressobj(wbits=31).decompress(head, 1 << 17)
    except zlib.error:
        return b""


@contextmanager
def as_text(path: Path, limit: Limit) -> Iterator[TextIO]:
    """Open UTF-8 text, reading any kind of line end as a line feed."""
    with _unpacked(path, limit) as stream:
        refuse_utf16(stream.peek(2), path)
        with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as file:
            yield file


def text_in(path: Path, limit: Limit) -> str:
    with as_text(path, limit) as file:
        return file.read()


def json_in(path: Path, limit: Limit) -> Any:
    try:
        with _unpacked(path, limit) as stream:
            return json.load(stream)
    except ValueError as error:
        raise InputError(f"{path} is damaged or cut-off JSON: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{path} is JSON that is nested too deeply to be read.") from error


def refuse_utf16(head: bytes, path: Path) -> None:
    """PowerShell's `>` and Excel's "Unicode text" write it."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{path} is UTF-16 text. Save it as UTF-8.")


def refuse_nuls(head: bytes, path: Path, recognise: Callable[[bytes, Path], object]) -> None:
    """Name the cause, for a file that would be recognised without them."""
    if b"\0" in head and recognise(head.replace(b"\0", b""), path):
        raise InputError(f"{path} has NUL bytes, so it is damaged or is not UTF-8 text.")


def head_of(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is not a regular file. Save its contents to one first.")
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
