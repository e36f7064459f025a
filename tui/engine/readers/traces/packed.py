"""A trace's bytes in pieces, plain or gzipped. A gzip that is cut off gives what it has."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.readers.traces.builder import LIMIT

GZIP = b"\x1f\x8b"
_PIECE = 1 << 19
_MOST_RATIO = 500  # traces pack 10 to 50 times, and a bomb 1,000
_SMALL = 64 << 20  # a database's empty pages pack as well as a bomb does


class Pieces:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_cut_off = False

    def __iter__(self) -> Iterator[bytes]:
        LIMIT.check(path := self._path)
        total, size = max(path.stat().st_size, 1), 0
        with path.open("rb") as file:
            is_packed, shown = file.peek(2).startswith(GZIP), -1
            plain = iter(partial(file.read, _PIECE), b"")
            for piece in self._unpacked(plain) if is_packed else plain:
                size += len(piece)
                LIMIT.check(path, size)
                if size > max(_MOST_RATIO * file.tell(), _SMALL):
                    raise InputError(
                        f"{path} unpacks to over {_MOST_RATIO} times its size, which no trace "
                        "does. If it is valid, unpack it first."
                    )
                if shown != (shown := 20 * file.tell() // total):
                    progress(f"Reading {path.name}, {5 * shown}%")
                yield piece

    def _unpacked(self, packed: Iterator[bytes]) -> Iterator[bytes]:
        stream = zlib.decompressobj(wbits=31)
        try:
            for data in packed:
                while data := data.lstrip(b"\0") if stream.eof else data:
                    if stream.eof:  # a gzip may have several members
                        stream = zlib.decompressobj(wbits=31)
                    if piece := stream.decompress(data, _PIECE):
                        yield piece
                    data = stream.unused_data if stream.eof else stream.unconsumed_tail
            if piece := stream.flush():
                yield piece
        except zlib.error:
            self.is_cut_off = True
        self.is_cut_off |= not stream.eof
