"""The links between a Triton kernel's TTGIR and its Python."""

from collections.abc import Iterator, Sequence

from tui.engine.isa.ttgir.module import VERBS, Line, Operation, Role, module_of
from tui.engine.isa.ttgir.tensors import Tensor, in_words
from tui.engine.model import Kernel, Location

_TELLING = (*VERBS, Role.DOT, Role.CONVERT_LAYOUT, Role.TRANSPOSE, Role.BULK_COPY)


class IrMap:
    def __init__(self, kernel: Kernel) -> None:
        assert kernel.triton
        self._module = module_of(kernel.triton.ttgir)
        self._is_stale = kernel.triton.is_stale
        self.lines: Sequence[Line] = self._module.lines
        self.rows_at: dict[Location, list[int]] = {}
        for row in range(len(self.lines)):
            for location in dict.fromkeys(self.locations(row)):
                self.rows_at.setdefault(location, []).append(row)

    def locations(self, row: int) -> tuple[Location, ...]:
        operation = self.lines[row].operation
        return operation.locations if operation and not self._is_stale else ()

    def main_row(self, location: Location) -> int | None:
        """Choose the row that says most of a line: an access or a dot, in its deepest loop."""

        def weight(row: int) -> tuple[bool, int, bool, int]:
            operation = self.lines[row].operation
            assert operation
            return operation.role in _TELLING, operation.loop_depth, bool(operation.tensors), row

        return max(self.rows_at.get(location, ()), key=weight, default=None)

    def layouts(self, row: int) -> Iterator[str]:
        """Describe the tensors of a row's operation, the result first."""
        operation = self.lines[row].operation
        for tensor in _distinct(operation) if operation else ():
            yield in_words(tensor, self._module.threads)


def _distinct(operation: Operation) -> list[Tensor]:
    tensors = operation.tensors if operation.role in VERBS else operation.tensors[::-1]
    by_layout = {(tensor.shape, tensor.layout.text): tensor for tensor in tensors[::-1]}
    return [tensor for tensor in tensors if by_layout[tensor.shape, tensor.layout.text] is tensor]
