"""Whether a stretch of code may change a variable."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tui.engine.cpp.host.index import Index
from tui.engine.cpp.host.nodes import ancestors, field, is_constant, last_name, parameters, text
from tui.engine.cpp.host.values import Path
from tui.engine.cpp.syntax import descendants

if TYPE_CHECKING:
    from tree_sitter import Node

LAUNCH_FUNCTIONS = (
    *("cudaLaunchKernel", "cudaLaunchCooperativeKernel"),
    *("cudaLaunchKernelEx", "cudaLaunchKernelExC"),
    *("hipLaunchKernel", "hipLaunchCooperativeKernel"),
)
# The standard library's declarations are not in the text.
_TAKE_REFERENCES = ("swap", "tie", "exchange", "ref", "from_chars")


def place_of(use: Node) -> tuple[Node, Path]:
    """Widen a name to the member that is named through it. An element stands for the array."""
    path: list[str] = []
    is_exact = True
    for parent, child in ancestors(use):
        if field(parent, "argument") != child:
            break
        if parent.type == "field_expression":
            path += [text(field(parent, "field"))] if is_exact else []
        elif parent.type == "subscript_expression":
            is_exact = False
        else:
            break
        use = parent
    return use, tuple(path)


def writes(index: Index, name: str, path: Path, start: int, end: int) -> Iterator[Node]:
    """Find the mentions between two places through which that member may change."""
    for use in index.mentions(name, start, end):
        if use.type == "identifier":
            place, own = place_of(use)
            is_method = place.parent and field(place.parent, "function") == place and place != use
            own = own[:-1] if is_method else own
            overlaps = all(ours == theirs for ours, theirs in zip(path, own, strict=False))
            if overlaps and (is_method or _is_written(index, place)):
                yield use
        elif use.has_error:
            yield use


def _is_written(index: Index, place: Node) -> bool:
    user = place.parent
    if user is None:
        return False
    operator = text(field(user, "operator"))
    match user.type:
        case "assignment_expression":
            return field(user, "left") == place
        case "update_expression" | "ERROR":
            return True
        case "parenthesized_expression":
            return _is_written(index, user)
        case "pointer_expression":
            return operator == "&" and not _is_for_a_launch(user)
        case "binary_expression":  # as in `std::cin >> n;`
            is_input = user.parent and user.parent.type in (
                "expression_statement",
                "condition_clause",
            )
            is_chained = user.parent and text(field(user.parent, "operator")) == ">>"
            return (
                operator == ">>" and field(user, "right") == place and bool(is_input or is_chained)
            )
        case "init_declarator":
            return field(user, "value") == place and _is_reference(user.parent, user)
        case "argument_list":
            return _is_passed_by_reference(index, user, place)
    return False


def _is_for_a_launch(address: Node) -> bool:
    user = next(parent for parent, _ in ancestors(address) if parent.type != "cast_expression")
    is_listed = user.type == "initializer_list"  # as in `void *arguments[] = {&n};`
    return is_listed or last_name(field(user.parent, "function")) in LAUNCH_FUNCTIONS


def _is_reference(declaration: Node | None, declarator: Node) -> bool:
    own = field(declarator, "declarator")
    is_plain_reference = (
        own and own.type == "reference_declarator" and not text(own).startswith("&&")
    )
    return bool(declaration and is_plain_reference and not is_constant(declaration))


def _is_passed_by_reference(index: Index, arguments: Node, place: Node) -> bool:
    name, position = (
        last_name(field(arguments.parent, "function")),
        arguments.named_children.index(place),
    )
    if any(descendants(arguments.parent or arguments, "kernel_call_syntax")):
        return False
    callees = [*index.functions.get(name, ()), *index.prototypes.get(name, ())]
    own = (parameter for callee in callees for parameter in parameters(callee)[position:][:1])
    return name in _TAKE_REFERENCES or any(_is_reference(parameter, parameter) for parameter in own)
