"""The text of a kernel's TTGIR, as operations on values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, lru_cache

from tui.engine.isa.ttgir.buffers import through_pointers
from tui.engine.isa.ttgir.tensors import Layout, Tensor, layout_of, tensors_in
from tui.engine.model import Location
from tui.engine.model.triton import TritonParameter

_ALIAS = re.compile(r"#(\w+) = (.*)")
_OPERATION = re.compile(r'(?:(%[^=(]*) = )?"?([a-z][\w.]*)"?(.*)')
_VALUE = re.compile(r"%[\w.$-]+(?:#\d+)?")
_TRAILING_PLACE = re.compile(r" loc\((#\w+|unknown)\)$")
_ANY_PLACE = re.compile(r' loc\((?:[^()"]|"[^"]*"|\((?:[^()]|\([^()]*\))*\))*\)')
_PLACE_PARTS = re.compile(r'"((?:[^"\\]|\\.)*)":(\d{1,9}):(\d{1,9})|#(loc\d*)')
_PARAMETER = re.compile(r"(%[\w.$-]+): ((?:(?!, %).)*)")
_CARRIED = re.compile(r"(%[\w.$-]+) = (%[\w.$-]+(?:#\d+)?)")
_DEEPEST = 64  # of a chain of aliases
_C_TYPES = {
    **{"i1": "bool", "i8": "char", "i16": "short", "i32": "int", "i64": "long long"},
    **{"f16": "__half", "bf16": "__nv_bfloat16", "f32": "float", "f64": "double"},
}


class Role(Enum):
    """The operations that rules tell apart."""

    LOAD = auto()
    ASYNC_COPY = auto()  # from global to shared memory
    BULK_COPY = auto()  # the same, through a tensor descriptor
    STORE = auto()
    ATOMIC = auto()
    DOT = auto()
    CONVERT_LAYOUT = auto()
    TRANSPOSE = auto()
    FOR = auto()
    WHILE = auto()
    IF = auto()
    YIELD = auto()
    CONSTANT = auto()
    RANGE = auto()
    DIVIDE = auto()  # integers
    REMAINDER = auto()
    WIDEN_FLOAT = auto()
    ALLOCATE = auto()  # shared memory
    OTHER = auto()


_ROLES = {
    name: role
    for role, names in {
        Role.LOAD: "load",
        Role.ASYNC_COPY: "async_copy_global_to_local",
        Role.BULK_COPY: "async_tma_copy_global_to_local",
        Role.STORE: "store",
        Role.ATOMIC: "atomic_rmw atomic_cas",
        Role.DOT: "dot dot_scaled warp_group_dot tc_gen5_mma tc_gen5_mma_scaled",
        Role.CONVERT_LAYOUT: "convert_layout",
        Role.TRANSPOSE: "trans",
        Role.FOR: "for",
        Role.WHILE: "while",
        Role.IF: "if",
        Role.YIELD: "yield",
        Role.CONSTANT: "constant",
        Role.RANGE: "make_range",
        Role.DIVIDE: "divsi divui",
        Role.REMAINDER: "remsi remui",
        Role.WIDEN_FLOAT: "extf",
        Role.ALLOCATE: "local_alloc",
    }.items()
    for name in names.split()
}
VERBS = {Role.LOAD: "load", Role.ASYNC_COPY: "load", Role.STORE: "store", Role.ATOMIC: "atomic"}


@dataclass(eq=False)
class Value:
    name: str
    maker: "Operation | None" = None  # None for a parameter, or the argument of a region
    first: "Value | None" = None  # what a loop or a partition of warps starts it as
    parameter: TritonParameter | None = None
    divisibility: int = 1  # that a parameter is known to have
    users: list["Operation"] = field(default_factory=list)


@dataclass(eq=False)
class Operation:
    name: str  # without its dialect
    text: str  # what follows its name
    parent: "Operation | None"
    module: "Module"
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    place: str = ""  # the alias of its location

    @property
    def role(self) -> Role:
        return _ROLES.get(self.name, Role.OTHER)

    @property
    def locations(self) -> tuple[Location, ...]:
        """The chain of calls, innermost first."""
        return self.module.locations(self.place)

    @cached_property
    def tensors(self) -> list[Tensor]:
        """Those in its type, in which the operands' come before the result's."""
        return list(tensors_in(self.text, self.module.layouts))

    @property
    def around(self) -> Iterator["Operation"]:
        holder = self.parent
        while holder:
            yield holder
            holder = holder.parent

    @property
    def loop(self) -> "Operation | None":
        return next((op for op in self.around if op.role in (Role.FOR, Role.WHILE)), None)

    @property
    def loop_depth(self) -> int:
        return sum(op.role in (Role.FOR, Role.WHILE) for op in self.around)

    @property
    def users(self) -> list["Operation"]:
        return [user for result in self.results for user in result.users]

    @property
    def element(self) -> str:
        """The type of its result's elements, or of a scalar."""
        return self.tensors[-1].element if self.tensors else self.text.rpartition(" ")[2]

    @property
    def is_reduction(self) -> bool:
        """Tell an atomic that combines values from one that swaps them."""
        return self.name == "atomic_rmw" and not self.text.lstrip().startswith("exch")

    @property
    def tests_equality(self) -> bool:
        return self.name == "cmpi" and self.text.lstrip().startswith("eq")

    def numbers(self, attribute: str) -> list[int]:
        found = re.search(rf"\b{attribute} = (?:array<i32: )?(-?[\d, ]+)", self.text)
        return [int(number) for number in re.findall(r"-?\d{1,20}", found[1])] if found else []


@dataclass(frozen=True)
class Line:
    number: int
    text: str  # without locations
    operation: Operation | None


class Module:
    def __init__(self, text: str) -> None:
        self.layouts: dict[str, Layout] = {}
        self.operations: list[Operation] = []
        self.lines: list[Line] = []
        self._places: dict[str, str] = {}
        self._chains: dict[str, tuple[tuple[Location, int], ...]] = {}
        self._values: dict[str, Value] = {}  # the last of a name is the one in scope
        self._open: list[Operation] = []
        warps = re.search(r'num-warps" = (\d{1,3})', text)
        lanes = re.search(r'threads-per-warp" = (\d{1,3})', text)
        self.threads = max(int(warps[1]) * int(lanes[1]), 1) if warps and lanes else 128
        for number, line in enumerate(text.split("\n"), 1):
            alias = _ALIAS.match(line)
            if alias and alias[2].startswith("loc("):
                self._places[alias[1]] = alias[2]
            elif alias:
                self.layouts[alias[1]] = layout_of(alias[2], self.layouts)
                self.lines.append(Line(number, line, None))
            elif line.strip():
                *_, operation = map(self._add, through_pointers(line.strip()))
                self.lines.append(Line(number, _ANY_PLACE.sub("", line), operation))

    @property
    def is_whole(self) -> bool:
        return any(line.text.startswith("}") for line in self.lines)  # which closes the module

    def having(self, *roles: Role) -> list[Operation]:
        return [operation for operation in self.operations if operation.role in roles]

    def locations(self, place: str) -> tuple[Location, ...]:
        return tuple(location for location, _ in self.with_columns(place))

    def with_columns(self, place: str, depth: int = 0) -> tuple[tuple[Location, int], ...]:
        if place not in self._chains:
            self._chains[place] = ()  # an alias may name itself
            text = self._places.get(place, "") if depth < _DEEPEST else ""
            chain: list[tuple[Location, int]] = []
            for file, line, column, alias in _PLACE_PARTS.findall(text):
                own = [] if alias else [(Location(_unescaped(file), int(line)), int(column))]
                chain += own or self.with_columns(alias, depth + 1)
                if chain and text.startswith("loc(fused"):
                    break
            self._chains[place] = tuple(chain[:_DEEPEST])
        return self._chains[place]

    def _add(self, line: str) -> Operation | None:
        place = _TRAILING_PLACE.search(line)
        operation = self._open[-1] if self._open else None
        if line.startswith("}"):
            if operation and not line.endswith("{"):
                operation.text += " ".join(re.findall(r" \{[^{}]*\}", line))  # a loop's attributes
                self._open.pop()
        elif line.startswith("^"):
            self._values |= {name: Value(name) for name in _VALUE.findall(line)}
        elif match := _OPERATION.match(line):
            operation = self._operation(match[1] or "", match[2], match[3])
            self._open += [operation] if line.endswith("{") else []
        if operation and place:
            operation.place = place[1][1:]
        return operation

    def _operation(self, results: str, name: str, rest: str) -> Operation:
        parent = self._open[-1] if self._open else None
        operation = Operation(name.rpartition(".")[2], _ANY_PLACE.sub("", rest), parent, self)
        inner: list[Value] = []
        if operation.name == "func":
            inner = [_parameter(*found) for found in _PARAMETER.findall(rest)]
        elif name.startswith("partition"):
            inner = [Value(found) for found, _ in _PARAMETER.findall(rest)]
            passed = (op.operands for op in self.operations[::-1] if op.name == "warp_specialize")
            for value, first in zip(inner, next(passed, ()), strict=False):
                value.first = first
        else:
            if operation.role in (Role.FOR, Role.WHILE):
                inner = [Value(own, first=self._value(a)) for own, a in _CARRIED.findall(rest)]
            own = {value.name for value in inner}
            operation.operands = [self._value(n) for n in _VALUE.findall(rest) if n not in own]
        for operand in operation.operands:
            operand.users.append(operation)
        for result, count in re.findall(r"(%[\w.$-]+)(?::(\d{1,4}))?", results):
            names = [f"{result}#{number}" for number in range(int(count))] if count else [result]
            operation.results += (Value(own, operation) for own in names)
        for result, carried in zip(operation.results[::-1], inner[::-1], strict=False):
            result.first = carried.first
        self._values |= {value.name: value for value in (*operation.results, *inner)}
        self.operations.append(operation)
        return operation

    def _value(self, name: str) -> Value:
        return self._values.setdefault(name, Value(name))


def _parameter(name: str, text: str) -> Value:
    written, kind = re.search(r'loc\("([\w.]+)"\(', text), re.match(r"(!tt\.ptr<)?([!\w.]*)", text)
    assert kind
    divisibility = re.search(r"tt\.divisibility = (\d{1,9})", text)
    spelled = _C_TYPES.get(kind[2], "char" if kind[1] else kind[2]) + (" *" if kind[1] else "")
    parameter = TritonParameter(written and written[1], spelled)
    return Value(
        name, parameter=parameter, divisibility=int(divisibility[1]) if divisibility else 1
    )


def parameters_in(text: str) -> tuple[TritonParameter, ...]:
    """List the kernel's, without reading the rest."""
    head = re.search(r"tt\.func public .*", text)
    values = (_parameter(*found) for found in _PARAMETER.findall(head[0] if head else ""))
    return tuple(value.parameter for value in values if value.parameter)


def _unescaped(file: str) -> str:
    """MLIR writes a byte beyond ASCII as two hex digits after a backslash."""
    escape = re.compile(rb"\\([0-9A-F]{2}|.)")
    plain = escape.sub(lambda m: bytes.fromhex(m[1].decode()) if m[1][1:] else m[1], file.encode())
    return plain.decode(errors="surrogateescape")


@lru_cache(maxsize=8)
def module_of(text: str) -> Module:
    return Module(text)
