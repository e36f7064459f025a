"""A library's matrix product or convolution that runs on the ordinary cores."""

import re
from collections.abc import Iterator

from tui.engine.base.units import figure
from tui.engine.base.words import counted
from tui.engine.model.architecture import arch_number
from tui.engine.model.trace import Host, TraceFinding
from tui.engine.roofline.datasheets import datasheet_of
from tui.engine.rules.trace.subject import Lack, is_over, kernel, on_each_gpu, time
from tui.engine.traces import rankings
from tui.engine.traces.idle import Cause, Gaps
from tui.engine.traces.parts import Part

NAME = "no-tensor-cores"
_LEAST_SHARE = 0.02
_SHORTEST_NS = 10_000  # smaller products are bound by latency
# Only the names that cuBLAS, cuDNN, CUTLASS and Tensile give such kernels: others tell nothing.
_PLAIN = re.compile(
    r"^(?:volta|turing|ampere|hopper)_(?:fp16_)?(?:[sh]gemm|[sh]cudnn)_"
    r"|cutlass\w*_simt_[sh]gemm|^sm\d+_xmma_\w+_f32f32_f32f32_\w*ffma"
    r"|\b(?:[dw]grad(?:2d)?(?:_alg\d)?(?:_1)?_engine|(?:im|ex|precomputed_)(?:plicit_)?convolve_sgemm)"
    r"<(?:float|__half)|^Cijk_(?!\w*_MI\d+x)\w+_(?:S|HHS|BBS|H)_?B\w*_MT\d"
)
_FAMILIES = {"volta": 70, "turing": 75, "ampere": 80, "hopper": 90}
_WITHOUT = re.compile(r"GTX|\bT\d{3,4}\b|\bMX\d")  # Turing's that have none


def _generation(part: Part, name: str) -> int | None:
    known = part.known_device
    if arch := part.gpu.arch or (known.capability.arch if known else None):
        return arch_number(arch)
    numbered = re.search(r"(?:^sm|cutlass_)(\d\d+)_", name)
    return int(numbered[1]) if numbered else _FAMILIES.get(name.partition("_")[0])


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    part = gaps.part
    chosen = part.is_kernel & part.named(_PLAIN) & (part.duration > _SHORTEST_NS)
    if not chosen.any():
        return
    first, *others = rankings.activities(part, chosen)
    if part.trace.vendor == "amd":
        generation, has_them = 0, "Instinct" in part.gpu.name and "MI50" not in part.gpu.name
    else:
        generation = _generation(part, first.name) or 0
        has_them = generation >= 70 and not _WITHOUT.search(part.gpu.name)
    has_tf32, spent = generation >= 80, part.during(chosen).total
    sheet = datasheet_of(part.gpu)
    peaks = {roof.name: roof.value for roof in sheet.roofs} if sheet else {}
    precision = (
        "tf32" if has_tf32 and peaks.get("tensor-tf32", 0) > 2 * peaks.get("fp32", 0) else "fp16"
    )
    ratio = peaks.get(f"tensor-{precision}", 0) / peaks.get("fp32", 1)
    cost = int(spent * (1 - 1 / ratio)) if ratio > 1 else spent
    if not (has_them and is_over(gaps, cost, _LEAST_SHARE)):
        return
    cores = "matrix cores" if part.trace.vendor == "amd" else "tensor cores"
    more = f" and {counted(len(others), 'other kernel')}" if others else ""
    faster = (
        f" Their peak in {precision} is {figure(ratio)} times that in fp32." if ratio > 1 else ""
    )
    yield TraceFinding(
        NAME,
        f"No {cores} in {kernel(first.name)}{more}",
        f"By their names, {time(spent)} of matrix products and convolutions run without "
        f"{cores}.{faster}",
        _advice(has_tf32, bool((part.trace.host.kind == Host.OPERATOR).any())),
        cost,
        first.example,
    )


def _advice(has_tf32: bool, is_torch: bool) -> str:
    if is_torch:
        tf32 = 'torch.set_float32_matmul_precision("high") allows TF32. '
        halves = "torch.autocast computes in 16 bits, and convolutions then want channels_last."
    else:
        tf32 = "CUBLAS_COMPUTE_32F_FAST_TF32 allows TF32. "
        halves = "Inputs of 16 bits use them."
    return (
        f"If less precision will do: {tf32 if has_tf32 else ''}{halves} Keep sizes multiples of 8."
    )


_LACK = Lack(
    "graphs' kernels",
    "Record it with `gpulens profile --trace`.",
    lambda gaps: gaps.total(Cause.UNRECORDED_GRAPH),
)
TRACE_RULE = on_each_gpu(NAME, _find, _LACK)
