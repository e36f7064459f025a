"""`//` or `%` by a value that is only known when the kernel runs."""

import ast
from collections.abc import Iterator

from tui.engine.base.words import listed, shortened
from tui.engine.dataflow.tiles import is_arithmetic, sources_of
from tui.engine.isa.ttgir.module import Operation, Role
from tui.engine.model.estimate import Cure
from tui.engine.python.syntax import names_in
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import Ir, ir_of


def check(subject: Subject) -> Iterator[Observation]:
    ir, quotients = ir_of(subject), set(subject.program.idioms.quotients())
    has_loops = bool(ir.module.having(Role.FOR, Role.WHILE))
    # One for each program, or before a loop, is paid for once.
    repeated = (
        division
        for division in ir.module.having(Role.DIVIDE, Role.REMAINDER)
        if _is_by_a_variable(division) and _is_repeated(ir, division, has_loops)
    )
    for line in ir.by_line(repeated) if quotients else ():
        first, is_wide = line[0], any(division.element == "i64" for division in line)
        divisors = listed(f"`{shortened(name, 30)}`" for name in _divisors(ir, first))
        texts = (
            f"{'64-bit' if is_wide else 'Integer'} division by {divisors or 'a run-time value'}"
            + (" in a loop" if first.loop else ""),
            "The GPU has no integer divide instruction. `//` or `%` by a run-time value costs "
            "about 20 instructions, and in 64 bits a call of about 70 more for large values.",
            ("Keep the indices in tl.int32 if they fit. " if is_wide else "")
            + "Make the divisor a `tl.constexpr`, or take the indices from a 2-D grid or tile.",
        )
        yield ir.observation(first, sorted(quotients.intersection(ir.indices_of(first))), texts)


def _is_by_a_variable(division: Operation) -> bool:
    sources = sources_of(division.operands[1:], is_arithmetic)
    return any(value.maker is None or not is_arithmetic(value.maker) for value in sources)


def _is_repeated(ir: Ir, division: Operation, has_loops: bool) -> bool:
    if division.tensors:
        return division.loop is not None or not has_loops
    # A persistent kernel finds its next tile once for each run of an inner loop.
    loops = ir.module.having(Role.FOR, Role.WHILE)
    is_innermost = not any(loop.loop is division.loop for loop in loops)
    return division.loop is not None and division.parent is division.loop and is_innermost


def _divisors(ir: Ir, division: Operation) -> list[str]:
    statement, constants = ir.statement_of(division), {name for name, _ in ir.variant.settings}
    found = (
        node.right if isinstance(node, ast.BinOp) else node.value
        for node in (ast.walk(statement) if statement else ())
        if isinstance(node, ast.BinOp | ast.AugAssign)
        and isinstance(node.op, ast.FloorDiv | ast.Mod)
    )
    return [*dict.fromkeys(ast.unparse(node) for node in found if names_in(node) - constants)]


RULE = Rule("integer-division", check, cure=Cure.MULTIPLICATIONS)
