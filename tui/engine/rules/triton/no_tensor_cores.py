"""A `tl.dot` that is compiled to scalar multiply-adds."""

from collections.abc import Iterator

from tui.engine.isa.ttgir.module import Operation, Role
from tui.engine.isa.ttgir.tensors import Kind
from tui.engine.model.architecture import arch_number
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import ir_of

_FIRST_ARCH = 80  # that Triton uses tensor cores on


def check(subject: Subject) -> Iterator[Observation]:
    ir, program = ir_of(subject), subject.program
    if arch_number(subject.kernel.arch) < _FIRST_ARCH and not subject.is_amd:
        return
    for dot, *_ in ir.by_line(filter(_is_scalar, ir.module.having(Role.DOT))):
        first, *_, result = dot.tensors
        cause = (
            f"Triton has no matrix instruction on {subject.kernel.arch} for {first} operands with "
            f"a {result} result."
        )
        advice = "Use fp16 or bf16 operands, in blocks of at least 16 x 16."
        is_exact = first.element == "f32" and "inputPrecision = tf32" not in dot.text
        if is_exact and not subject.is_amd:
            cause = (
                'Tensor cores round FP32 operands, which `input_precision="ieee"` and '
                "`allow_tf32=False` forbid. So each product is an FFMA of its own."
            )
            advice = (
                'Use `input_precision="tf32"`, which keeps 10 bits of each input, or "tf32x3", '
                "which comes close to FP32. Or cast to fp16 or bf16. Each changes the results."
            )
        indices = [at for at in ir.indices_of(dot) if program.operation(at).unit in ("fma", "fp64")]
        yield ir.observation(dot, indices, ("`tl.dot` does not use tensor cores", cause, advice))


def _is_scalar(dot: Operation) -> bool:
    return (
        dot.name == "dot" and len(dot.tensors) > 1 and dot.tensors[-1].layout.kind is Kind.BLOCKED
    )


RULE = Rule("no-tensor-cores", check)
