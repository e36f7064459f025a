"""The Triton functions that a file defines."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tui.engine.python.syntax import last_name, names_in, tree_of

_HOMES = ("triton", "gluon")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


@dataclass(frozen=True, eq=False)
class Function:
    name: str  # that the module has it under
    node: ast.FunctionDef
    wrappers: tuple[ast.expr, ...]  # its decorators, or the calls that stand for them
    is_nested: bool = False  # in a function or a class, so that only running that makes it

    @cached_property
    def _parameters(self) -> list[ast.arg]:
        arguments = self.node.args
        return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(parameter.arg for parameter in self._parameters)

    @cached_property
    def constexprs(self) -> frozenset[str]:
        return frozenset(
            parameter.arg
            for parameter in self._parameters
            if parameter.annotation and "constexpr" in ast.unparse(parameter.annotation)
        )

    @property
    def returns_a_value(self) -> bool:
        return any(isinstance(node, ast.Return) and node.value for node in ast.walk(self.node))


@lru_cache(maxsize=16)
def functions_in(text: str) -> tuple[Function, ...]:
    """List those that `triton.jit` is applied to. Of two with one name, the later holds."""
    tree = tree_of(text)
    jits, outer = _spellings_of_jit(tree), [*_outer_statements(tree)]

    def is_jit(node: ast.expr) -> bool:
        return ast.unparse(node.func if isinstance(node, ast.Call) else node) in jits

    found: dict[object, Function] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and any(map(is_jit, node.decorator_list)):
            is_nested = node not in outer
            function = Function(node.name, node, tuple(node.decorator_list), is_nested)
            found[node if is_nested else node.name] = function
    plain: dict[str, ast.FunctionDef] = {}
    for node in outer:
        if isinstance(node, ast.FunctionDef):
            plain[node.name] = node
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            wrappers, inner = [], node.value  # as in `k = triton.autotune(...)(triton.jit(k))`
            while isinstance(inner, ast.Call) and inner.args:
                wrappers.append(inner.func)
                inner = inner.args[0]
            name = getattr(inner, "id", "")
            if name in plain and any(map(is_jit, wrappers)):
                found[target.id] = Function(target.id, plain[name], tuple(wrappers))
            elif name in found and {"autotune", "heuristics"} & {*map(last_name, wrappers)}:
                base = found.pop(name)
                found[target.id] = Function(target.id, base.node, (*wrappers, *base.wrappers))
    return tuple(sorted(found.values(), key=lambda function: function.node.lineno))


def kernels_in(text: str) -> list[Function]:
    """Leave out the helpers: those that return a value, or are used and never launched."""
    functions = functions_in(text)
    used = {name for function in functions for name in names_in(function.node)}
    launched = {launched_name(n) for n in ast.walk(tree_of(text)) if isinstance(n, ast.Call)}
    return [
        function
        for function in functions
        if function.name in launched or not (function.name in used or function.returns_a_value)
    ]


def launched_name(call: ast.Call) -> str | None:
    """Give `kernel` for `kernel[grid](...)`."""
    return getattr(call.func.value, "id", None) if isinstance(call.func, ast.Subscript) else None


def function_at(text: str, line: int) -> Function | None:
    around = (f for f in functions_in(text) if f.node.lineno <= line <= (f.node.end_lineno or 0))
    return next(around, None)


def _spellings_of_jit(tree: ast.Module) -> set[str]:
    spellings = set()
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            is_from_triton = (getattr(node, "module", None) or "").partition(".")[0] == "triton"
            if alias.name in ("jit", "*") and is_from_triton:
                spellings.add(alias.asname or "jit")
            elif alias.name.rpartition(".")[2] in _HOMES:
                spellings.add(f"{alias.asname or alias.name}.jit")
            elif alias.name.partition(".")[0] == "triton" or alias.name == "*":
                spellings.add("triton.jit")
    return spellings


def _outer_statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler):
            yield child
            is_main = isinstance(child, ast.If) and "__name__" in names_in(child.test)
            if not (isinstance(child, _SCOPES) or is_main):
                yield from _outer_statements(child)
