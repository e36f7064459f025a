"""Reading a cubin's tables, whole and damaged."""

import struct
from contextlib import suppress

import pytest

from tui.engine.isa.elf import Cubin, is_cut_short

NAMES = b"\0.shstrtab\0.strtab\0.symtab\0.text.k\0k\0table\0"


def cubin(is_extended=False):
    """Make an sm_90 cubin with one kernel of 24 registers, and one variable."""
    symbols = struct.pack("<IBB18x", NAMES.index(b"\0k\0") + 1, 2, 0x10)
    symbols += struct.pack("<IBB18x", NAMES.index(b"table"), 1, 0)
    contents = {".shstrtab": NAMES, ".strtab": NAMES, ".symtab": symbols, ".text.k": bytes(16)}
    row = struct.Struct("<IIQQQQII16x")
    # With more sections than 16 bits can count, the first row holds the true figures.
    body, rows = b"", row.pack(0, 0, 0, 0, 0, *((5, 1) if is_extended else (0, 0)), 0)
    for name, content in contents.items():
        start = NAMES.index(name.encode())
        rows += row.pack(start, 1, 0, 0, 64 + len(body), len(content), 0, 24 << 24)
        body += content
    counts = (0, 0xFFFF) if is_extended else (5, 1)
    fields = (2, 190, 1, 0, 0, 64 + len(body), 90, 64, 0, 0, 64, *counts)
    return struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1\x33\7", *fields) + body + rows


@pytest.mark.parametrize("is_extended", [False, True])
def test_kernels_and_variables_are_read(is_extended):
    tables = Cubin(cubin(is_extended))
    kernels = [(entry.symbol, entry.resources.registers) for entry in tables.entries]
    assert (tables.arch, kernels, tables.variables) == ("sm_90", [("k", 24)], ["table"])


@pytest.mark.parametrize("is_extended", [False, True])
def test_a_file_cut_anywhere_is_refused(tmp_path, is_extended):
    whole, path = cubin(is_extended), tmp_path / "k.cubin"
    for size in range(4, len(whole), 7):
        path.write_bytes(whole[:size])
        assert is_cut_short(path)
        with pytest.raises(ValueError, match="incomplete"):
            Cubin(whole[:size])
    for content in whole, b"no ELF file":
        path.write_bytes(content)
        assert not is_cut_short(path)


@pytest.mark.parametrize("is_extended", [False, True])
def test_a_damaged_byte_raises_nothing_but_value_error(is_extended):
    whole = cubin(is_extended)
    for position in range(len(whole)):
        with suppress(ValueError):
            Cubin(whole[:position] + b"\xff" + whole[position + 1 :])
