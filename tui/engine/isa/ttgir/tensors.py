"""The types of tensors, and their layouts in plain words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from math import prod

from tui.engine.base.words import counted

_TYPE = re.compile(r"<((?:\d{1,9}x){1,8})(!tt\.ptr<)?(\w+)(?:, \d+)?>?, (?=#)")
_LAYOUT = re.compile(r"#(\w+)(?:\.(\w+))?")
_FIELD = re.compile(r"(\w+) = (\[\[.*?\]\]|\[[\d, ]*\]|\d+)")
_MATRIX_INSTRUCTIONS = {2: "mma.sync", 3: "wgmma"}


class Kind(Enum):
    BLOCKED = auto()
    LINEAR = auto()
    SLICE = auto()  # what is left of another when one axis is taken away
    MATRIX = auto()  # the result of a matrix instruction
    OPERAND = auto()  # of a dot
    SHARED = auto()
    TENSOR_MEMORY = auto()
    OTHER = auto()


_KINDS = {
    **{"blocked": Kind.BLOCKED, "linear": Kind.LINEAR, "slice": Kind.SLICE, "dot_op": Kind.OPERAND},
    **dict.fromkeys(("nvidia_mma", "amd_mfma", "amd_wmma"), Kind.MATRIX),
}


@dataclass(frozen=True)
class Layout:
    kind: Kind
    text: str
    fields: Mapping[str, tuple[int, ...]]  # a list of lists is flattened
    parent: "Layout | None" = None

    def number(self, name: str) -> int | None:
        return next(iter(self.fields.get(name, ())), None)


def layout_of(text: str, aliases: Mapping[str, Layout]) -> Layout:
    match = _LAYOUT.match(text)
    if not (match and match[2]):
        return aliases.get(match[1] if match else "") or Layout(Kind.OTHER, text, {})
    name, (own, _, parent) = match[2], text.partition("parent = ")
    kind = Kind.TENSOR_MEMORY if "tensor_memory" in name else _KINDS.get(name, Kind.OTHER)
    fields = {
        key: (*map(int, re.findall(r"\d{1,9}", value)),) for key, value in _FIELD.findall(own)
    }
    above = layout_of(parent, aliases) if parent and text.count("parent") < 8 else None
    return Layout(Kind.SHARED if "shared" in name else kind, text, fields, above)


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    element: str  # as the IR has it: f16, i32, f8E5M2
    is_of_pointers: bool
    layout: Layout

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def element_bytes(self) -> int:
        bits = re.search(r"\d+", self.element)
        return max(int(bits[0]) // 8, 1) if bits else 1

    @property
    def size(self) -> int:
        """Bytes, of the elements or of what they point to."""
        return self.count * self.element_bytes

    @property
    def fastest_axis(self) -> int | None:
        axis = self.layout.number("order")
        return axis if self.layout.kind is Kind.BLOCKED and axis in range(len(self.shape)) else None

    @property
    def run(self) -> int:
        """The consecutive elements that one thread holds."""
        axis, sizes = self.fastest_axis, self.layout.fields.get("sizePerThread", ())
        return 1 if axis is None or axis >= len(sizes) else min(sizes[axis], self.shape[axis])

    def __str__(self) -> str:
        element = re.sub(r"^f(?=\d)", "fp", self.element)
        return f"{_spelled(self.shape)} {'*' if self.is_of_pointers else ''}{element}"


def tensors_in(text: str, aliases: Mapping[str, Layout]) -> Iterator[Tensor]:
    for match in _TYPE.finditer(text):
        rest = text[match.end() :]
        end = rest.find("}>>") + 2 if re.match(r"#\w+\.\w+<", rest) else None
        layout = layout_of(rest[:end] if end else re.split("[,>]", rest, maxsplit=1)[0], aliases)
        shape = tuple(max(int(side), 1) for side in match[1].split("x")[:-1])
        yield Tensor(shape, match[3], bool(match[2]), layout)


def _spelled(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def in_words(tensor: Tensor, threads: int) -> str:
    layout, share = tensor.layout, counted(max(tensor.count // threads, 1), "element")
    if layout.kind is Kind.BLOCKED:
        return f"{tensor}: {_blocked_words(tensor)}"
    if layout.kind is Kind.SHARED:
        width = layout.number("swizzlingByteWidth")
        is_swizzled = width or (layout.number("maxPhase") or 1) > 1
        how = ", swizzled against bank conflicts" if is_swizzled else ""
        return f"{tensor}: {tensor.size:,} B of shared memory{how}"
    parent, version = layout.parent, layout.number("versionMajor")
    instruction = _MATRIX_INSTRUCTIONS.get(version or 0, "the matrix instruction")
    is_of_matrix = parent is not None and parent.kind is Kind.MATRIX
    words = {
        Kind.MATRIX: f"in registers as {instruction} leaves its result, {share} per thread",
        Kind.OPERAND: f"in registers as operand {'B' if layout.number('opIdx') else 'A'} of a dot "
        f"on {'tensor cores' if is_of_matrix else 'FMA units'}",
        Kind.SLICE: f"a larger tensor's layout without axis {layout.number('dim')}, so the "
        "threads along that axis hold copies",
        Kind.TENSOR_MEMORY: "in tensor memory, where tcgen05 instructions use it",
        Kind.LINEAR: f"{share} per thread, placed by the bits of its register, lane and warp",
    }
    return f"{tensor}: {words.get(layout.kind, layout.text)}"


def _blocked_words(tensor: Tensor) -> str:
    names = ("sizePerThread", "threadsPerWarp", "warpsPerCTA")
    own, lanes, warps = (tensor.layout.fields.get(name, ()) for name in names)
    if not len(own) == len(lanes) == len(warps) == len(tensor.shape) or 0 in (*own, *lanes, *warps):
        return tensor.layout.text
    of_warp = [size * count for size, count in zip(own, lanes, strict=True)]
    held = prod(
        min(size, side) * max(side // (covered * count), 1)
        for side, size, covered, count in zip(tensor.shape, own, of_warp, warps, strict=True)
    )
    along = f" along axis {tensor.fastest_axis}" if tensor.shape[1:] else ""
    words = f"{counted(held, 'element')} per thread"
    if tensor.run > 1:
        words += f", {tensor.run} consecutive{along} ({tensor.run * tensor.element_bytes} B)"
    elif held > 1:
        words += f", none consecutive; lanes run{along or ' along it'}"
    words += f"; a warp covers {_spelled(tuple(map(min, of_warp, tensor.shape)))}"
    copies = held * prod(lanes) * prod(warps) // tensor.count
    return words + (f"; {copies} threads hold each element" if copies > 1 else "")
