"""What an instruction's 128 bits hold beyond its text, from sm_70 on."""

from functools import cache

from tui.engine.model import Schedule

_SIZE = 16  # bytes
_FIRST_BYTE, _FIRST_BIT = 13, 1  # the control bits start at bit 105
_NO_SCOREBOARD = 7
_SCOREBOARDS = 6


def schedule_at(code: bytes, offset: int) -> Schedule | None:
    """Decode the control bits of the instruction at that offset. None if the code ends before."""
    if offset + _SIZE > len(code):
        return None
    bits = int.from_bytes(code[offset + _FIRST_BYTE : offset + _SIZE], "little") >> _FIRST_BIT
    return _schedule(bits & 0x1FFFF)


@cache
def _schedule(bits: int) -> Schedule:
    written, read, mask = bits >> 5 & 7, bits >> 8 & 7, bits >> 11
    return Schedule(
        stall=bits & 15,
        yields=not bits & 16,
        write_scoreboard=None if written == _NO_SCOREBOARD else written,
        read_scoreboard=None if read == _NO_SCOREBOARD else read,
        waits=tuple(number for number in range(_SCOREBOARDS) if mask >> number & 1),
    )


def opcode_bytes(code: bytes) -> bytes:
    """Take the low byte of each opcode, which is enough to tell how alike two kernels are."""
    return code[::_SIZE]
