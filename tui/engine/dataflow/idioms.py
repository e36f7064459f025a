"""What an instruction set's arithmetic means, and which sequences are its compiler's own."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tui.engine.dataflow.expressions import Node
from tui.engine.dataflow.values import Condition
from tui.engine.model.operation import Operand, Operation

if TYPE_CHECKING:
    from tui.engine.dataflow.program import Program

ReadWord = Callable[[Operand, int], Node]
"""The word at a position of a source operand."""


class Idioms:
    """Recognises nothing, which is safe: a result is then some function of its inputs.

    An instruction set overrides what it knows, in a package of its own beside this module.
    """

    def __init__(self, program: "Program") -> None:
        self.program = program

    def meaning(
        self, operation: Operation, read: ReadWord, position: int, register: int
    ) -> Node | None:
        """Express one result of an instruction: a predicate, or the word at `position`."""
        return None

    def at_entry(self, operand: Operand) -> Node:
        """Express what a register holds when the kernel starts."""
        return self.program.semantics.word(0, operand)

    def specials_given(self) -> set[str]:
        """Name the special registers that the kernel starts with in ordinary ones."""
        return set()

    def sequence_meanings(self) -> dict[int, Node]:
        """Express, by instruction, the results that only a whole sequence explains."""
        return {}

    def quotients(self) -> set[int]:
        """Find the instructions that yield the quotient of a division by a run-time value."""
        return set()

    def is_wide_division(self, quotient: int) -> bool:
        return False

    def is_remainder(self, wide_division: int) -> bool:
        return False

    def float_divisors(self) -> dict[int, Node]:
        """Find the divisor of each IEEE division, by an instruction of its usual path."""
        return {}

    def is_inside_division(self, conversion: int) -> bool:
        return False

    def is_inside_maths(self, conversion: int, line_calls_maths: bool) -> bool:
        """Tell whether a conversion belongs to an inlined function of the maths library."""
        return False

    def is_long_reduction(self, index: int) -> bool:
        """Tell whether it ends the reduction of a large argument to a sine or cosine."""
        return False

    def can_be_library_table(self, load: int) -> bool:
        """Tell whether the load is of the kind that fetches a maths function's coefficients."""
        return False

    def as_first_tested(self, condition: Condition) -> Condition:
        """Give a predicate that only repeats or negates an earlier one in that one's terms."""
        return condition

    def is_printf(self, call: int) -> bool:
        return False
