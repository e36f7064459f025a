"""Which rules apply to a kernel that was not written in C++, and what they advise there."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from tui.engine.rules import all_rules, amd_rules, triton_rules
from tui.engine.rules.amd.wording import for_amd, in_words_of_amd
from tui.engine.rules.subject import Observation, Rule, Subject

Advice = Mapping[str, str | None]
"""By rule. None keeps its own, and a rule that is left out has no equivalent, so is silent."""

_TRITON: Advice = {
    "register-spill": "Spread the tile over more threads with a higher num_warps, use smaller "
    "tiles, or go over a long row in a loop. If maxnreg is set, raise it.",
    "leftover-printf": "Remove `tl.device_print`, or put it under a `tl.constexpr` flag.",
    "misaligned-access": "Promise with `tl.multiple_of` only what holds for every launch.",
}
_TRITON_WITHOUT_IR: Advice = {
    **_TRITON,
    "cannot-launch": "Use smaller tiles, or a lower num_stages or num_warps.",
    "integer-division": "Make the divisor a `tl.constexpr`, or take the indices from a 2-D grid.",
}
_INDUCTOR: Advice = {
    "cannot-launch": "Inductor passes over it. If no configuration fits, compile on this GPU.",
    "register-spill": 'Let Inductor try other blocks, with `mode="max-autotune"`, or fuse less, by '
    "lowering `torch._inductor.config.max_fusion_size`.",
    "narrow-access": "Pass whole tensors and not slices, with a last dimension that is a multiple "
    "of 16. With dynamic shapes, tell Inductor so: `torch._check(n % 16 == 0)`.",
    "uncoalesced-access": "Give the operators' tensors one memory format, as `.contiguous()` or "
    "`channels_last` does, so that no transpose is fused in.",
    "no-tensor-cores": 'Call `torch.set_float32_matmul_precision("high")`, or use autocast. Both '
    "change the results.",
    "accidental-fp64": "Look for a float64 tensor among these operators' inputs, as NumPy makes.",
    "integer-division": "Compile with `dynamic=False`, or mark that dimension static, so that the "
    "divisor is a constant.",
}
_NUMBA: Advice = {
    **dict.fromkeys(("accidental-fp64", "type-conversion", "idle-lanes")),
    "register-spill": "Keep fewer values live at once. If `max_registers` is set, raise it.",
    "cannot-launch": "Use smaller blocks or shared arrays, or cap the registers with "
    "`@cuda.jit(max_registers=...)`.",
    "uncoalesced-access": "Let `cuda.threadIdx.x`, or the first result of `cuda.grid`, index the "
    "array's last axis, or its first if it is in Fortran order.",
    "bank-conflict": "Make the last dimension of the `cuda.shared.array` one longer, or let "
    "`cuda.threadIdx.x` index that dimension.",
    "integer-division": "Take the indices from `cuda.grid(2)`, or make the divisor a global "
    "constant, which Numba compiles in.",
    "local-array": "Index the `cuda.local.array` only in loops of a constant length, or use "
    "separate variables.",
    "memory-accumulator": "Add up in a local variable, and write the element once after the loop.",
    "global-atomic": "Add up within the block first, in a `cuda.shared.array` or with "
    "`cuda.shfl_down_sync`, and call `cuda.atomic` once for each block.",
    "divergent-branch": "Let the threads of a warp take the same side, or choose between two "
    "values with `cuda.selp`.",
    "divergent-barrier": "Move `cuda.syncthreads()` out of the branch, and give a loop around it "
    "the same trip count in every thread. Guard only the work.",
    "divergent-constant": "Pass the table as a device array, in place of `cuda.const.array_like`.",
    "deadlock": "Do the work and release the lock inside the loop that takes it, or use one of "
    "`cuda.atomic` in place of the lock.",
    "leftover-printf": "Remove the `print`, or put it under a global flag that is False.",
}
# The kernels that CuPy writes itself, around an operation. A RawKernel is C++ like any other.
_CUPY: Advice = {
    "accidental-fp64": "Pass float32 arrays and scalars, as `cupy.float32(0.5)`. In an "
    "ElementwiseKernel's operation, write literals as 0.5f.",
    "uncoalesced-access": "Pass contiguous arrays, from `cupy.ascontiguousarray`, and reduce along "
    "the last axis.",
    "integer-division": "Pass contiguous arrays of one shape. CuPy divides to index any others.",
    "register-spill": "Split the operation, or the function under `cupy.fuse`, in two.",
    "leftover-printf": "Remove it from the operation.",
}
_JULIA: Advice = {
    **dict.fromkeys(("type-conversion", "idle-lanes", "divergent-branch", "memory-accumulator")),
    "register-spill": "Keep fewer values live at once. If `maxregs` is set, raise it.",
    "cannot-launch": "Use smaller blocks, or less shared memory.",
    "uncoalesced-access": "Let `threadIdx().x` give the array's first index.",
    "bank-conflict": "Make the shared array's first dimension one longer.",
}


def rules_for(subject: Subject) -> list[Rule]:
    variant, shared = subject.kernel.triton, all_rules()
    if subject.is_amd:
        shared = (*for_amd(shared), *amd_rules())
    if variant and variant.ttgir:
        own = in_words_of_amd(triton_rules()) if subject.is_amd else triton_rules()
        rules = [*(rule for rule in own if rule.name not in _TRITON), *_speaking(shared, _TRITON)]
        return [*_speaking(rules, _INDUCTOR)] if variant.is_generated else rules
    advice = _advice_for(subject)
    return list(shared if advice is None else _speaking(shared, advice))


def _advice_for(subject: Subject) -> Advice | None:
    if subject.is_numba:
        return _NUMBA
    if subject.kernel.is_of_cupy:
        return _CUPY
    if not subject.is_generated:
        return None
    is_julia = any(place.file.endswith(".jl") for place in subject.program.listing.first_locations)
    return _JULIA if is_julia else _TRITON_WITHOUT_IR


def _speaking(rules: Iterable[Rule], advice: Advice) -> Iterator[Rule]:
    for rule in (rule for rule in rules if rule.name in advice):
        yield replace(rule, check=partial(_advised, rule, advice[rule.name]))


def _advised(rule: Rule, advice: str | None, subject: Subject) -> Iterator[Observation]:
    """A remedy edits C++, so is dropped."""
    for found in rule.check(subject):
        yield replace(found, advice=advice or found.advice, remedy=None)
