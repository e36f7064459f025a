"""The idioms of SASS, as ptxas compiles it."""

from tui.engine.dataflow.expressions import Node
from tui.engine.dataflow.idioms import Idioms, ReadWord
from tui.engine.dataflow.sass import arithmetic, division, maths, printf, warp_size
from tui.engine.model.operation import Operation, is_predicate


class SassIdioms(Idioms):
    def meaning(
        self, operation: Operation, read: ReadWord, position: int, register: int
    ) -> Node | None:
        return arithmetic.describe(
            arithmetic.Site(operation, read, position, is_predicate(register))
        )

    def sequence_meanings(self) -> dict[int, Node]:
        return warp_size.warp_size_divisions(self.program.instructions, self.program.values)

    def quotients(self) -> set[int]:
        return division.quotients(self.program)

    def is_wide_division(self, quotient: int) -> bool:
        return any("64" in target for target in self.program.operation(quotient).targets)

    def is_remainder(self, wide_division: int) -> bool:
        return any("_rem_" in target for target in self.program.operation(wide_division).targets)

    def float_divisors(self) -> dict[int, Node]:
        return dict(division.float_divisors(self.program))

    def is_inside_division(self, conversion: int) -> bool:
        return maths.is_inside_division(self.program, conversion)

    def is_inside_maths(self, conversion: int, line_calls_maths: bool) -> bool:
        return maths.is_inside_maths(self.program, conversion, line_calls_maths)

    def is_long_reduction(self, index: int) -> bool:
        return maths.is_long_reduction(self.program, index)

    def can_be_library_table(self, load: int) -> bool:
        return "CONSTANT" in self.program.operation(load).modifiers[2:]

    def is_printf(self, call: int) -> bool:
        return printf.is_printf(self.program, call)
