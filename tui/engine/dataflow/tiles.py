"""Where a Triton tensor's values come from, and how they step from one element to the next."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from tui.engine.isa.ttgir.module import Operation, Role, Value

Steps = tuple[int | None, ...]
"""For each axis, how much greater the next element is. None is unknown or irregular."""
_SAME_VALUES = ("extsi", "extui", "trunci", "index_cast", "convert_layout", "broadcast", "bitcast")
_ALIGNMENT = 16  # the divisor that Triton specializes arguments on
_WHOLE_NUMBER = re.compile(r"\s*(?:dense<)?(-?\d{1,20})>? :")


def sources_of(
    values: Iterable[Value], follows: Callable[[Operation], bool] = lambda operation: True
) -> Iterator[Value]:
    """Yield them and all that they are computed from, through the operations that it follows."""
    pending, seen = list(values), set[Value]()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            yield value
            if value.first:
                pending.append(value.first)
            elif value.maker and follows(value.maker):
                pending += value.maker.operands


def users_of(start: Operation, follows: Callable[[Operation], bool]) -> Iterator[Operation]:
    pending, seen = list(start.users), set[Operation]()
    while pending:
        if (operation := pending.pop()) not in seen:
            seen.add(operation)
            yield operation
            pending += operation.users if follows(operation) else ()


def is_arithmetic(operation: Operation) -> bool:
    """Tell whether it computes from its operands, where others fetch, choose or multiply tiles."""
    return operation.role not in (Role.LOAD, Role.ATOMIC, Role.DOT, Role.IF, Role.YIELD)


def buffer_of(address: Value) -> str | None:
    """Name the pointer parameter that an address starts from."""
    found = (value.parameter for value in sources_of([address], is_arithmetic))
    names = {parameter.name for parameter in found if parameter and "*" in parameter.type}
    return names.pop() if len(names) == 1 else None


class Tiles:
    def __init__(self, operations: Iterable[Operation], arguments: Mapping[str, int]) -> None:
        self._arguments = arguments
        self._steps: dict[Value, Steps] = {}
        self._numbers: dict[Value, int] = {}  # of those whose elements are all one known number
        self._aligned: set[Value] = set()
        for operation in (op for op in operations if len(op.results) == 1):
            if (number := self._number_from(operation)) is not None:
                self._numbers[operation.results[0]] = number
            if self._gives_aligned(operation):
                self._aligned.add(operation.results[0])
            if operation.tensors and not operation.results[0].first:
                self._steps[operation.results[0]] = self._steps_from(operation)

    def number(self, value: Value) -> int | None:
        name = value.parameter.name if value.parameter else None
        return self._arguments.get(name) if name else self._numbers.get(value)

    def is_aligned(self, value: Value) -> bool:
        """Tell whether Triton knows all its elements to be multiples of 16."""
        return value.divisibility >= _ALIGNMENT or value in self._aligned

    def _gives_aligned(self, operation: Operation) -> bool:
        inputs = [*map(self.is_aligned, operation.operands)]
        if promised := re.search(r"tt\.divisibility = (?:dense<\[?)?(\d{1,9})", operation.text):
            return int(promised[1]) >= _ALIGNMENT // 2  # which fills 16 bytes with 16-bit elements
        if operation.role is Role.CONSTANT:
            return self._numbers.get(operation.results[0], 1) % _ALIGNMENT == 0
        is_kept = operation.name in (*_SAME_VALUES, "splat", "expand_dims", "addi", "subi")
        return any(inputs) if operation.name == "muli" else is_kept and all(inputs)

    def steps(self, value: Value, rank: int) -> Steps:
        """A loop is taken to move all of a tensor's elements alike."""
        while value.first:
            value = value.first
        found = self._steps.get(value, ())
        return found if len(found) == rank else (None,) * rank

    def _number_from(self, operation: Operation) -> int | None:
        if operation.role is Role.CONSTANT:
            return int(found[1]) if (found := _WHOLE_NUMBER.match(operation.text)) else None
        match operation.name, [*map(self.number, operation.operands)]:
            case name, [int(only)] if name in (*_SAME_VALUES, "splat", "expand_dims"):
                return only
            case "muli", [int(one), int(other)] if abs(one * other) < 2**64:
                return one * other
            case "addi", [int(one), int(other)]:
                return one + other
        return None

    def _steps_from(self, operation: Operation) -> Steps:
        shape, name = operation.tensors[-1].shape, operation.name
        rank = len(shape)
        if name == "splat" or operation.role is Role.CONSTANT:
            return (0,) * rank
        if operation.role is Role.RANGE:
            return (1,)
        if name == "expand_dims" and operation.operands and (axis := operation.numbers("axis")):
            inner = self.steps(operation.operands[0], rank - 1)
            return (*inner[: axis[0]], 0, *inner[axis[0] :])
        inputs = [self.steps(operand, rank) for operand in operation.operands]
        if operation.role is Role.TRANSPOSE and sorted(order := operation.numbers("order")) == [
            *range(rank)
        ]:
            return tuple(inputs[0][axis] for axis in order) if inputs else ()
        factors = [*map(self.number, operation.operands)]
        found = (_combined(operation, steps, factors) for steps in zip(*inputs, strict=True))
        return tuple(0 if side == 1 else step for side, step in zip(shape, found, strict=False))


def _combined(operation: Operation, steps: Steps, numbers: list[int | None]) -> int | None:
    match operation.name, steps:
        case name, (only,) if name in _SAME_VALUES:
            return only
        case "addi" | "addptr", (int(one), int(other)):
            return one + other
        case "subi", (int(one), int(other)):
            return one - other
        case "muli", (int(step), 0) if numbers[1] is not None:
            return step * numbers[1]
        case "muli", (0, int(step)) if numbers[0] is not None:
            return step * numbers[0]
        case "shli", (int(step), 0) if numbers[1] in range(64):
            return step << (numbers[1] or 0)
        case "divsi" | "divui", (int(step), 0) if abs(step) * _ALIGNMENT * 2 <= (numbers[1] or 0):
            return 0  # it goes up seldom
        case "remsi" | "remui", (step, 0) if not 0 < (numbers[1] or 16) < 16:
            return step  # it wraps around seldom
    is_elementwise = operation.name not in ("reshape", "scan", "gather", "join")
    return 0 if is_elementwise and all(step == 0 for step in steps) else None
