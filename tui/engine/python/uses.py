"""How a Triton function uses its parameters."""

import ast
import re
from collections.abc import Iterator, Sequence

from tui.engine.python.kernels import Function
from tui.engine.python.syntax import calls_in, keyword_of, last_name, names_in

_ACCESSES = ("load", "store", "make_block_ptr", "make_tensor_descriptor")
_PASSING_ON = ("cdiv", "min", "max", "minimum", "maximum")
_VARYING = re.compile(r"seq|batch|tokens|numel|elements|(?:^|_)(?:len|length|ctx)(?:_|$)")
_FIXED = re.compile(r"max|block|chunk|tile")
_DEEPEST = 4  # helpers that call helpers


def _assignments(function: Function) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(function.node):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                yield target.id, node.value


def _callee(call: ast.Call, helpers: Sequence[Function]) -> Function | None:
    return next((helper for helper in helpers if helper.name == last_name(call)), None)


def _bound(call: ast.Call, callee: Function) -> dict[str, ast.expr]:
    named = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    return dict(zip(callee.parameters, call.args, strict=False)) | named


def pointers_of(function: Function, helpers: Sequence[Function], depth: int = 0) -> set[str]:
    """Guess which parameters are pointers: those that an address starts with."""
    addresses: list[ast.expr] = []
    for call in (node for node in ast.walk(function.node) if isinstance(node, ast.Call)):
        name = last_name(call)
        if name in _ACCESSES or name.startswith("atomic_"):
            first = keyword_of(call, "base") or keyword_of(call, "pointer", 0)
            addresses += [first] if first else []
        elif (callee := _callee(call, helpers)) and depth < _DEEPEST:
            inner = pointers_of(callee, helpers, depth + 1)
            addresses += (value for key, value in _bound(call, callee).items() if key in inner)
    values = [*_assignments(function)]
    found: set[str] = set()
    while addresses:
        node = addresses.pop()
        while isinstance(node, ast.BinOp | ast.Subscript):
            node = node.left if isinstance(node, ast.BinOp) else node.value
        if isinstance(node, ast.Name) and node.id not in found:
            found.add(node.id)
            if node.id not in function.parameters:
                addresses += [value for name, value in values if name == node.id][:1]
    return found & {*function.parameters}


def only_bounds(name: str, function: Function, helpers: Sequence[Function]) -> bool:
    """Tell whether a parameter bounds a mask or a loop, and does nothing else.

    It may be a pitch too if it is named as a length that varies. Other pitches are as a rule a
    model's widths, which have few values and gain from being known.
    """
    roles = set(_roles(name, function, helpers, set()))
    varies = _VARYING.search(name.lower()) and not _FIXED.search(name.lower())
    return (roles - {"pitch"} if varies else roles) == {"bound"}


def _roles(
    name: str, function: Function, helpers: Sequence[Function], seen: set[tuple[str, str]]
) -> Iterator[str]:
    if (function.name, name) in seen:
        return
    seen.add((function.name, name))
    nodes = [node for statement in function.node.body for node in ast.walk(statement)]
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    for use in nodes:
        if not (isinstance(use, ast.Name) and use.id == name and isinstance(use.ctx, ast.Load)):
            continue
        node: ast.AST = use
        while _passes_on(parents[node], node):
            node = parents[node]
        holder = parents[node]
        call = parents[holder] if isinstance(holder, ast.keyword) else holder
        if isinstance(holder, ast.Compare):
            # A test of constexprs alone is decided when compiling, which is what one is for.
            is_static = names_in(holder) <= {*function.constexprs, name}
            yield "other" if is_static else "bound"
        elif _is_product(holder):
            while _is_product(parents[holder]):
                holder = parents[holder]
            yield "other" if names_in(holder) <= {*function.constexprs, name} else "pitch"
        elif isinstance(holder, ast.Assign) and isinstance(holder.targets[0], ast.Name):
            yield from _roles(holder.targets[0].id, function, helpers, seen)
        elif isinstance(call, ast.Call) and last_name(call) == "range":
            yield "bound"
        elif isinstance(call, ast.Call) and (callee := _callee(call, helpers)):
            for parameter in (key for key, value in _bound(call, callee).items() if value is node):
                yield from _roles(parameter, callee, helpers, seen)
        else:
            yield "other"


def _is_product(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


def _passes_on(parent: ast.AST, child: ast.AST) -> bool:
    """Tell arithmetic that makes one bound of another, as `cdiv(n, BLOCK)` and `n - k` do."""
    if isinstance(parent, ast.BinOp):
        is_dividend = isinstance(parent.op, ast.FloorDiv) and child is parent.left
        return is_dividend or isinstance(parent.op, ast.Add | ast.Sub)
    return isinstance(parent, ast.Call) and last_name(parent) in _PASSING_ON


def autotune_key(function: Function) -> tuple[int, list[str]] | None:
    """Give the decorator's line and its key."""
    for call in (wrapper for wrapper in function.wrappers if isinstance(wrapper, ast.Call)):
        key = keyword_of(call, "key", 1)
        if "autotune" in last_name(call) and isinstance(key, ast.List | ast.Tuple):
            names = (getattr(element, "value", None) for element in key.elts)
            return call.lineno, [name for name in names if isinstance(name, str)]
    return None


def range_ends(function: Function, line: int) -> list[tuple[int, int, str]]:
    """List the `tl.arange(0, NAME)` of a line: the columns that each spans, and the constexpr."""
    return [
        (call.col_offset, call.end_col_offset or 0, call.args[1].id)
        for call in calls_in(function.node, "arange")
        if call.lineno == line and len(call.args) == 2 and isinstance(call.args[1], ast.Name)
        if call.args[1].id in function.constexprs and getattr(call.args[0], "value", None) == 0
    ]
