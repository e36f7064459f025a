"""What a kernel finds in its registers when it starts, and where its launch's shape is kept."""

import struct
from collections.abc import Iterable, Mapping

from tui.engine.isa.amdgcn.operands import TRAP_REGISTERS
from tui.engine.model.code import Convention
from tui.engine.model.operation import GENERAL, SCALAR, Kind, Operand

ARGUMENTS, PACKET, SCRATCH = "(kernarg segment)", "(dispatch packet)", "(scratch)"
# Words with several fields in them: each one's name, first bit and width.
PACKED = {
    "TID.XY": (("TID.X", 0, 10), ("TID.Y", 10, 10)),
    "TID.XYZ": (("TID.X", 0, 10), ("TID.Y", 10, 10), ("TID.Z", 20, 10)),
    "NTID.XY": (("NTID.X", 0, 16), ("NTID.Y", 16, 16)),
    "CTAID.YZ": (("CTAID.Y", 0, 16), ("CTAID.Z", 16, 16)),
}
PACKET_WORDS = {4: "NTID.XY", 8: "NTID.Z", 12: "THREADS.X", 16: "THREADS.Y", 20: "THREADS.Z"}
DESCRIPTOR_BYTES = 64
_HIDDEN = {
    **{f"hidden_block_count_{axis}": f"NCTAID.{axis.upper()}" for axis in "xyz"},
    **{f"hidden_global_offset_{axis}": "ZERO" for axis in "xyz"},
    **{"hidden_group_size_x": "NTID.XY", "hidden_group_size_z": "NTID.Z"},
    "hidden_remainder_y": "ZERO",
}
# In the order of their bits in the descriptor, and of their registers.
_USER_SGPRS = (
    ("private_segment_buffer", 4, SCRATCH),
    ("dispatch_ptr", 2, PACKET),
    ("queue_ptr", 2, "(queue)"),
    ("kernarg_segment_ptr", 2, ARGUMENTS),
    ("dispatch_id", 2, "(dispatch id)"),
    ("flat_scratch_init", 2, "(flat scratch)"),
    ("private_segment_size", 1, "(scratch size)"),
)
_BEFORE_PACKED_IDS = ("gfx8", "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx90c", "gfx10")


def special(name: str) -> Operand:
    return Operand(Kind.SPECIAL, name, name=name)


def argument_at(offset: int) -> Operand:
    return Operand(Kind.CONSTANT, f"kernarg[{offset:#x}]", number=offset)


def descriptor_fields(descriptor: bytes) -> dict[str, int]:
    """Read a kernel descriptor, under the names of the `.amdhsa_` directives that make it."""
    resources, properties, preload = struct.unpack_from("<IHH", descriptor, 52)
    return {
        **{f"user_sgpr_{row[0]}": properties >> bit & 1 for bit, row in enumerate(_USER_SGPRS)},
        **{f"system_sgpr_workgroup_id_{a}": resources >> bit & 1 for bit, a in enumerate("xyz", 7)},
        "user_sgpr_count": resources >> 1 & 31,
        "system_vgpr_workitem_id": resources >> 11 & 3,
        "user_sgpr_kernarg_preload_length": preload & 127,
        "user_sgpr_kernarg_preload_offset": preload >> 7,
    }


def convention_of(
    arch: str, lanes: int, fields: Mapping[str, int], arguments: Iterable[tuple[str, int]]
) -> Convention:
    """`arguments` are the kind and the offset of each, with the hidden ones."""
    user: list[Operand] = []
    for name, width, meaning in _USER_SGPRS:
        if fields.get(f"user_sgpr_{name}"):
            user += [special(meaning), *[special(SCRATCH if width == 4 else "ZERO")] * (width - 1)]
    hidden = {offset: _HIDDEN[kind] for kind, offset in arguments if kind in _HIDDEN}
    first = fields.get("user_sgpr_kernarg_preload_offset", 0)
    for word in range(first, first + min(fields.get("user_sgpr_kernarg_preload_length", 0), 32)):
        user.append(special(hidden[4 * word]) if 4 * word in hidden else argument_at(4 * word))
    entry = dict(enumerate(user, SCALAR))
    axes = [a for a in "XYZ" if fields.get(f"system_sgpr_workgroup_id_{a.lower()}", a == "X")]
    if arch.startswith("gfx12"):
        entry[TRAP_REGISTERS + 9] = special("CTAID.X")
        entry[TRAP_REGISTERS + 7] = special("CTAID.YZ" if "Z" in axes else "CTAID.Y")
    else:
        after = SCALAR + max(min(fields.get("user_sgpr_count", 0), 32), len(user))
        entry.update(enumerate((special(f"CTAID.{axis}") for axis in axes), after))
    ids = "XYZ"[: fields.get("system_vgpr_workitem_id", 0) + 1]
    names = list(ids) if arch.startswith(_BEFORE_PACKED_IDS) else [ids]
    entry.update(enumerate((special(f"TID.{name}") for name in names), GENERAL))
    return Convention(lanes, entry, hidden)
