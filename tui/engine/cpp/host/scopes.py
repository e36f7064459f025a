"""Where an expression stands: in which function, called from where."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tui.engine.cpp.host.choices import Choices
from tui.engine.cpp.host.index import Index
from tui.engine.cpp.host.values import Path, Value

if TYPE_CHECKING:
    from tree_sitter import Node


class Call(NamedTuple):
    arguments: Sequence[Node]
    template_arguments: Sequence[Node]
    scope: Scope


class Scope(NamedTuple):
    at: Node  # names mean what they do here
    trail: tuple[int, ...] = ()  # the calls that were followed, which tell one run from another
    call: Call | None = None  # where a call was followed inwards. Else any caller can be chosen
    bound: tuple[Value, ...] | None = None  # the arguments of a struct template that was entered


class Evaluation(Protocol):
    """What the parts of the evaluator ask of each other."""

    index: Index
    choices: Choices

    def value(self, node: Node | None, scope: Scope, path: Path = (), kind: str = "") -> Value: ...

    def truth(self, condition: Node | None, scope: Scope) -> bool | None: ...

    def type_name(self, node: Node | None, scope: Scope) -> str: ...
