"""A file of CuPy's kernel cache: a hash, the names of any templates' instances, and a cubin."""

import re
from contextlib import suppress
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import head_of
from tui.engine.isa.elf import MAGIC, is_cubin

_NAMES = b"\x93CUPYNE\0"
_HASH = re.compile(rb"[0-9a-f]{32}(?:[0-9a-f]{8})?(?=%s|%s)" % (MAGIC, _NAMES))
_COUNT_BYTES = 4
_GENERATED = re.compile(rb"\bCUPY_FOR\(|\bCIndexer<")


def recognise(head: bytes) -> bool:
    return bool(_HASH.match(head))


def is_generated(path: Path, name: str) -> bool:
    """Tell CuPy's own kernels by their names, and an ElementwiseKernel by its saved source."""
    with suppress(InputError):
        if _GENERATED.search(head_of(Path(f"{path}.cu"))):
            return True
    return name.startswith(("cupy_", "cupyx_"))


def cubin_in(path: Path) -> bytes:
    data = path.read_bytes()
    position = match.end() if (match := _HASH.match(data)) else 0

    def count() -> int:
        nonlocal position
        position += _COUNT_BYTES
        return int.from_bytes(data[position - _COUNT_BYTES : position], "little")

    if data.startswith(_NAMES, position):
        position += len(_NAMES)
        names_left = count()
        while names_left and position < len(data):
            length = count()
            position, names_left = position + length, names_left - 1
    if not is_cubin(image := data[position:]):
        raise InputError(
            f"{path} is from CuPy's cache, but holds no cubin: it is PTX, for ROCm, or damaged."
        )
    return image + b"\0"  # CuPy drops the last byte, as it would a string's end
