"""Offload bundles, in which clang keeps a source file's code objects for each target."""

import re
import struct
import zlib
from collections.abc import Iterator
from mmap import mmap
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint

MAGIC, COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_START = re.compile(rb"__CLANG_OFFLOAD_BUNDLE__[^\0]\0{7}|CCOB[\1-\3]\0[\0\1]\0", re.DOTALL)
_HEADERS = {1: "<IQ", 2: "<IIQ", 3: "<QQQ"}  # by version: the total size, the plain one, a hash
_LARGEST = 4 << 30  # bytes, unpacked


class Member(NamedTuple):
    target: str  # with its features: hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
    data: bytes | mmap
    start: int
    size: int

    @property
    def content(self) -> bytes:
        return self.data[self.start : self.start + self.size]


def has_bundle(data: bytes | mmap) -> bool:
    return data.find(MAGIC) >= 0 or data[:4] == COMPRESSED


def members_in(data: bytes | mmap, start: int, end: int) -> Iterator[Member]:
    """Yield the device code of every bundle there. Raise ValueError for a damaged one."""
    try:
        while match := _START.search(data, start, end):
            checkpoint()
            if match[0].startswith(COMPRESSED):
                plain, start = _unpacked(data, match.start(), end)
                members = list(_members(plain, 0, len(plain)))
            else:
                members = list(_members(data, match.start(), end))
                start = max(match.end(), *(member.start + member.size for member in members))
            yield from (member for member in members if not member.target.startswith("host-"))
    except (struct.error, zlib.error, OverflowError) as error:
        raise ValueError("a bundle in it is damaged or cut short") from error


def _members(data: bytes | mmap, start: int, end: int) -> Iterator[Member]:
    at = start + len(MAGIC) + 8
    for _ in range(min(struct.unpack_from("<Q", data, at - 8)[0], 1 << 10)):
        offset, size, length = struct.unpack_from("<QQQ", data, at)
        if start + offset + size > end or length > 1 << 10:
            raise ValueError("a bundle in it is damaged or cut short")
        yield Member(
            data[at + 24 : at + 24 + length].decode(errors="replace"), data, start + offset, size
        )
        at += 24 + length


def _unpacked(data: bytes | mmap, start: int, end: int) -> tuple[bytes, int]:
    version, method = struct.unpack_from("<HH", data, start + 4)
    *total, size, _ = struct.unpack_from(_HEADERS[version], data, start + 8)
    first = start + 8 + struct.calcsize(_HEADERS[version])
    packed = data[first : min(start + total[0], end) if total else end]
    if not 0 < size <= _LARGEST:
        raise ValueError("a bundle in it states an impossible size")
    plain = _unzstd(packed, size) if method else zlib.decompressobj().decompress(packed, size)
    if len(plain) != size or not plain.startswith(MAGIC):
        raise ValueError("a compressed bundle in it is damaged or cut short")
    return plain, first + len(packed) if total else first


def _unzstd(packed: bytes, size: int) -> bytes:
    try:
        import zstandard
    except ImportError as error:
        raise InputError("This code is compressed. It needs: pip install 'gpulens[amd]'") from error
    try:
        return zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(packed).read(size)
    except zstandard.ZstdError as error:
        raise ValueError("a compressed bundle in it is damaged") from error
