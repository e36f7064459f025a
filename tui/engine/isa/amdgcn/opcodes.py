"""What each opcode is, by its name: AMD's are regular enough to need no list of them."""

import re
from functools import lru_cache
from typing import NamedTuple

from tui.engine.model.operation import Conversion, Flow, Trait

UNKNOWN = "Not in the opcode table."
_MEMORY = r"(global|flat|scratch|t?buffer)_(load|store|atomic)_.*"
_LANE_EXCHANGES = r"ds_(b?permute|swizzle).*|v_permlane.*"
# The first pattern that matches an opcode gives its unit and its meaning.
_FAMILIES = (
    (r"v_(mfma|smfmac|wmma|swmmac).*", "tensor", "Matrix-core multiply-add, by the whole wave."),
    (r"[sv]_cvt_.*", "convert", "Converts between types."),
    (r"v_cmpx_.*", "other", "Compares in each lane, and switches off the lanes that fail."),
    (r"v_cmp_.*_f64", "fp64", "Compares 64-bit floats in each lane, and writes a lane mask."),
    (r"v_cmp_.*", "other", "Compares in each lane, and writes a lane mask."),
    (r"v_div_\w+_f32", "fma", "A step of an IEEE division."),
    (r"v_.*_f64", "fp64", "64-bit float arithmetic in each lane."),
    (r"v_rcp_iflag_f32", "special", "The reciprocal that an integer division starts from."),
    (r"v_(s_)?(rcp|rsq|sqrt|exp|log|sin|cos)_.*", "special", "Transcendental, at quarter rate."),
    (r"v_pk_.*_b?f(32|16)", "fma", "Float arithmetic on two packed values in each lane."),
    (r"v_dot.*_b?f(16|8)|v_.*_b?f(32|16)|v_\w+_mix\w*", "fma", "Float arithmetic in each lane."),
    (r"v_accvgpr_.*", "other", "Moves a value to or from an accumulation register (AGPR)."),
    (r"v_read(first)?lane_.*", "other", "Copies one lane's value to a scalar register."),
    (r"v_writelane_.*", "other", "Copies a scalar to one lane. This is how SGPRs are spilled."),
    (r"v_mbcnt_.*", "integer", "Counts the mask's bits below this lane: its index, or its rank."),
    (_LANE_EXCHANGES, "other", "Exchanges values between the lanes of a wave."),
    (r"v_(pk_)?(mov|cndmask|swap|nop).*", "other", "Moves or selects a value in each lane."),
    (r"v_.*", "integer", "Integer or bit arithmetic in each lane."),
    (r"\w+_load_lds_.*", "global", "Copies from global memory to LDS, through no register."),
    (r"scratch_.*", "local", "Accesses scratch: each lane's private memory, in global memory."),
    (r"flat_.*", "global", "Accesses global memory, LDS or scratch, as the address decides."),
    (r"global_(load|store|atomic).*", "global", "Accesses global memory, by lane."),
    (_MEMORY, "global", "Accesses global memory or scratch, through a buffer descriptor."),
    (r"(buffer|global|s_[di]cache)_.*", "sync", "Writes back or invalidates a cache."),
    (r"image_.*", "texture", "Reads or writes an image."),
    (r"ds_.*", "shared", "Accesses the local data share (LDS)."),
    (r"s_(buffer_)?load_.*", "global", "Loads for the whole wave, through the scalar cache."),
    (r"s_waitcnt", "sync", "Waits until at most so many memory operations are outstanding."),
    (r"s_wait_?\w*cnt.*", "sync", "Waits until at most so many such operations are outstanding."),
    (r"s_barrier.*", "sync", "Waits for every wave of the workgroup."),
    (r"s_\w*saveexec.*", "control", "Saves the mask of active lanes and changes it: if, or else."),
    (r"s_cbranch_execz", "control", "Jumps if no lane is active."),
    (r"s_cbranch_execnz", "control", "Jumps if any lane is still active."),
    (r"s_c?branch.*", "control", "Jumps, for the whole wave."),
    (r"s_(swappc|setpc|call)_.*", "control", "Calls a function, returns, or jumps far."),
    (r"s_(endpgm.*|trap)", "control", "Ends the wave."),
    (r"s_(nop|delay_alu|wait_.*|clause|sleep|set.*|sendmsg.*)", "other", "Paces or sets up issue."),
    (r"s_.*", "uniform", "Scalar operation, done once for the wave."),
    (r".*", "other", UNKNOWN),
)
_TRAITS = {
    Trait.MOVE: r"[sv]_(pk_)?movk?_[bi]\d+|v_accvgpr_.*",
    Trait.COMPARES: r"[sv]_cmp.*",
    Trait.CLAMPS: r"[sv]_(min|max)_[iu]32",
    Trait.FUSED_MULTIPLY_ADD: r"v_(pk_)?fma.*",
    Trait.FETCHES_TEXEL: r"image_(sample|load).*",
    Trait.BUTTERFLY: _LANE_EXCHANGES,
    Trait.BARRIER: r"s_barrier(_wait)?",
    Trait.ALL_THREADS: r"s_barrier(_wait)?",
    Trait.ORDERS_MEMORY: r"s_barrier.*|(buffer|global)_(wb|inv|gl\d).*|s_swappc_b64",
}
_FLOWS = {
    Flow.BRANCH: r"s_c?branch.*",
    Flow.CALL: r"s_(swappc|call)_b64",
    Flow.RETURN: r"s_setpc_b64",
    Flow.EXIT: r"s_endpgm.*|s_trap",
}
_NO_RESULT = r"s_(cmp|bitcmp|set|c?branch|wait|barrier|prefetch|dcache|store|sendmsg$|sleep|rfe).*"
_TWO_RESULTS = r"v_\w+_co_(ci_)?u32|v_mad_(co_)?[iu]64_[iu]32|v_div_scale_.*|v_swap_.*"
_READS_RESULT = (
    r"[sv]_(pk_)?f?mac_.*|v_dot\d(c|acc)_.*|s_(addk|mulk|cmovk?|bitset\d)_.*"
    r"|v_(smfmac|swmmac|writelane|permlanex?16).*|v_\w+_mixhi_.*|\w+_(load|read)_.*d16_hi.*"
)
_READS_SCC = r"s_(addc|subb|cselect|cmovk?|\w+_co_ci)_.*"
_WRITES_SCC = (
    r"s_((add[ck]?|subb?|min|max|abs|absdiff)(_co)?(_ci)?_[iu]32"
    r"|(n?and|x?n?or|(and|or)n2|not|lshl|lshr|ashr|bfe|bcnt\d|lshl\d|cmpk?|bitcmp\d|wqm)_.*)"
)
_SPELLINGS = (("_and_not1_", "_andn2_"), ("_or_not1_", "_orn2_"), ("v_dual_", "v_"))
_TYPES = {
    **{"f16": "half", "bf16": "bfloat16", "f32": "float", "f64": "double"},
    **{"i16": "int16", "u16": "uint16", "i32": "int", "u32": "unsigned"},
}


class Opcode(NamedTuple):
    name: str  # without its encoding, and as every generation would spell it
    unit: str
    meaning: str
    flow: Flow
    traits: frozenset[Trait]
    conversion: Conversion | None
    results: int
    reads_result: bool
    reads_scc: bool
    writes_scc: bool
    is_memory: bool


@lru_cache(maxsize=1 << 12)
def opcode_of(mnemonic: str) -> Opcode:
    name = re.sub(r"(_e32|_e64)?(_dpp|_sdwa)?$", "", mnemonic, count=1)
    for newer, older in _SPELLINGS:
        name = name.replace(newer, older)

    def fits(pattern: str) -> bool:
        return bool(re.fullmatch(pattern, name))

    unit, meaning = next((unit, meaning) for pattern, unit, meaning in _FAMILIES if fits(pattern))
    return Opcode(
        name,
        unit,
        meaning,
        next((flow for flow, pattern in _FLOWS.items() if fits(pattern)), Flow.NEXT),
        frozenset(trait for trait, pattern in _TRAITS.items() if fits(pattern)),
        _conversion(name),
        0 if fits(_NO_RESULT) else 2 if fits(_TWO_RESULTS) else 1,
        fits(_READS_RESULT),
        fits(_READS_SCC),
        fits(_WRITES_SCC),
        unit in ("global", "shared", "local"),
    )


def _conversion(name: str) -> Conversion | None:
    match = re.fullmatch(r"[sv]_cvt_(\w+)_(\w+)", name)
    if not (match and match[1] in _TYPES and match[2] in _TYPES):
        return None
    target, source = match.groups()
    is_slow = "f64" in match.groups()  # the others issue at the full rate
    return Conversion(_TYPES[source], _TYPES[target], source[0] in "iu", target[0] in "iu", is_slow)
