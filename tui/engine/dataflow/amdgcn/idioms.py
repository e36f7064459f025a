"""The idioms of AMDGCN, as LLVM compiles it."""

from collections.abc import Iterator
from functools import cached_property

from tui.engine.dataflow.amdgcn.arithmetic import Arithmetic
from tui.engine.dataflow.expressions import Node, WarpWide
from tui.engine.dataflow.idioms import Idioms, ReadWord
from tui.engine.dataflow.values import Condition, Origin
from tui.engine.isa.amdgcn.convention import PACKED
from tui.engine.isa.amdgcn.formulas import formulas_of
from tui.engine.isa.amdgcn.instruction_set import Amdgcn
from tui.engine.isa.amdgcn.operands import EXEC
from tui.engine.model.operation import Operand, Operation, is_predicate

_STEPS_TO_QUOTIENT = 12
# Just under 2^32 and 2^64, by which a division of that width scales its reciprocal.
_SCALE, _WIDE_SCALE = "0x4f7ffffe", "0x5f7ffffc"
_IFS = ("s_and_saveexec", "v_cmpx", "s_mov_b")
_BEFORE_ELSE = ("s_xor_b", "s_or_saveexec")
_RECIPROCALS = ("v_rcp_iflag_f32", "v_rcp_f32", "v_s_rcp_f32")


class AmdgcnIdioms(Idioms):
    @cached_property
    def _arithmetic(self) -> Arithmetic:
        return Arithmetic(self.program)

    def meaning(
        self, operation: Operation, read: ReadWord, position: int, register: int
    ) -> Node | None:
        isa = self.program.isa
        assert isinstance(isa, Amdgcn)
        formulas = formulas_of(operation, isa.memory) if register in operation.writes else None
        formula = formulas[operation.writes.index(register)] if formulas else None
        if formula and formula.primitive not in ("unknown", "float"):
            return self._arithmetic.result(formula, read, is_predicate(register))
        if operation.opcode.startswith(("s_bcnt", "s_ff", "s_ctz", "s_clz", "s_flbit")):
            return WarpWide((read(operation.sources[0], 0),))  # of a ballot, often
        return None

    def at_entry(self, operand: Operand) -> Node:
        return self._arithmetic.at_entry(operand)

    def specials_given(self) -> set[str]:
        """Of a packed word, the descriptor asks for only as many fields as the kernel reads."""
        program = self.program
        live = program.liveness.live_in[program.graph.entries[""]]
        names = (given.name for register, given in program.entry.items() if live >> register & 1)
        return {field[0] for name in names for field in PACKED.get(name, [(name,)])}

    @cached_property
    def _divisions(self) -> dict[int, bool]:
        """Tell for each quotient whether it is of 64 bits."""
        program, found = self.program, dict[int, bool]()
        for index, instruction in enumerate(program.instructions):
            if instruction.operation.opcode in _RECIPROCALS and not program.is_library(index):
                is_flagged = instruction.operation.opcode == _RECIPROCALS[0]
                if is_flagged or self._is_scaled(index, _SCALE):
                    found |= dict.fromkeys(self._quotients_after(index), False)
                elif self._is_scaled(index, _WIDE_SCALE):
                    found |= dict.fromkeys(self._wide_quotients_after(index), True)
        return found

    def _is_scaled(self, reciprocal: int, scale: str) -> bool:
        """The constant is in the product itself, or is moved to a register for it."""
        program = self.program
        return any(
            scale in program.operation(index).text
            for use in program.values.uses(reciprocal)
            for index in (use, *program.feeders(use))
        )

    def _quotients_after(self, reciprocal: int) -> Iterator[int]:
        """Yield the products with a dividend. Those that refine the reciprocal have none."""
        program, own, level = self.program, {reciprocal}, [reciprocal]
        for _ in range(_STEPS_TO_QUOTIENT):
            uses = sorted({use for index in level for use in program.values.uses(index)} - own)
            # The unused half of a 64-bit addend can be any register.
            uses, level = [use for use in uses if "64_" not in program.operation(use).opcode], []
            for use in uses:
                operation = program.operation(use)
                is_product = operation.opcode.endswith(("mul_hi_u32", "mul_f32"))
                others = set(program.feeders(use)) - own - set(uses)
                has_dividend = others or len(program.feeders(use)) < len(set(operation.reads))
                if is_product and has_dividend and not self._refines(use, own):
                    yield use
                else:
                    level.append(use)
            own.update(uses)

    def _refines(self, product: int, own: set[int]) -> bool:
        program = self.program
        if program.operation(product).opcode.endswith("f32"):
            return not any(program.operation(at).conversion for at in program.feeders(product))
        # The estimate times its own error, which is a product with the estimate too.
        return (
            all(
                feeder in own
                or (
                    "mul" in program.operation(feeder).opcode
                    and own.intersection(program.feeders(feeder))
                )
                for feeder in program.feeders(product)
            )
            and len(program.feeders(product)) > 1
        )

    def _wide_quotients_after(self, reciprocal: int) -> Iterator[int]:
        """Yield a product with the dividend: the first whose factors differ between threads."""
        program, seen, level = self.program, {reciprocal}, {reciprocal}
        is_own = any(map(program.threads.varies, program.values.inputs[reciprocal].values()))
        while level and len(seen) < 200 and not is_own:
            level = {use for index in level for use in program.values.uses(index)} - seen
            seen |= level
            for use in sorted(level):
                inputs = program.values.inputs[use].values()
                is_deeper = program.depth_at(use) > program.depth_at(reciprocal)
                if "_u32" in program.operation(use).opcode and (
                    is_deeper or any(map(program.threads.varies, inputs))
                ):
                    yield use
                    return
        yield reciprocal

    def quotients(self) -> set[int]:
        return set(self._divisions)

    def is_wide_division(self, quotient: int) -> bool:
        return self._divisions.get(quotient, False)

    def float_divisors(self) -> dict[int, Node]:
        return {
            index: self.program.semantics.word(index, instruction.operation.sources[1])
            for index, instruction in enumerate(self.program.instructions)
            if instruction.operation.opcode in ("v_div_fixup_f32", "v_div_fixup_f64")
            and len(instruction.operation.sources) == 3
        }

    def as_first_tested(self, condition: Condition) -> Condition:
        """The lanes of an `else` are worked out afresh, from those that its `if` left out."""
        program, (value, truth) = self.program, condition
        if value.register != EXEC or value.origin is not Origin.RESULT:
            return condition
        operation = program.operation(value.index)
        if not operation.opcode.startswith(("s_andn2_saveexec", "s_xor_b")):
            return condition
        pending, found = list(program.values.inputs[value.index].values()), []
        for earlier in pending:
            if earlier.origin is not Origin.RESULT:
                sources = list(earlier.inputs)
            elif (name := program.operation(earlier.index).opcode).startswith(_BEFORE_ELSE):
                sources = list(program.values.inputs[earlier.index].values())
            else:
                found += [earlier] if earlier.register == EXEC and name.startswith(_IFS) else []
                continue
            pending += [source for source in sources if source not in pending][: 32 - len(pending)]
        return (min(found, key=lambda test: test.index), not truth) if found else condition

    def is_printf(self, call: int) -> bool:
        return any("printf" in target for target in self.program.operation(call).targets)
