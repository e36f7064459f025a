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
    is_nested: bool = False  # in a function or a class, or wrapped unseen: only running makes it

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
        return _is_one_of(node, jits)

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
    known = {function.node for function in found.values()}
    for node in _written_as_kernels(tree):
        if node not in known and not any(map(is_jit, node.decorator_list)):
            found[node] = Function(node.name, node, tuple(node.decorator_list), is_nested=True)
    return tuple(sorted(found.values(), key=lambda function: function.node.lineno))


def kernels_in(text: str) -> list[Function]:
    """Leave out the helpers: those that return a value, or are used and never launched."""
    functions = functions_in(text)
    used = {name for function in functions for name in _outer_names(function)}
    calls = (node for node in ast.walk(tree_of(text)) if isinstance(node, ast.Call))
    launched = {name for call in calls for name in _launched_names(call)}
    return [
        function
        for function in functions
        if function.name in launched or not (function.name in used or function.returns_a_value)
    ]


def _outer_names(function: Function) -> set[str]:
    """Name what it takes from outside. A variable of its own may have the name of a kernel."""
    names = (node for node in ast.walk(function.node) if isinstance(node, ast.Name))
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    defaults = names_in(function.node.args)
    own = {*assigned, *function.parameters, function.name}
    return (names_in(function.node) - own) | defaults


def _launched_names(call: ast.Call) -> set[str]:
    """Give `kernel` also for `wrap_triton(kernel)[grid](...)` and `kernel.warmup(...)`."""
    callee = call.func
    if isinstance(callee, ast.Attribute) and callee.attr in ("run", "warmup"):
        return names_in(callee.value)
    return names_in(callee.value) if isinstance(callee, ast.Subscript) else set()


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
    if "triton.jit" in spellings:
        spellings |= {"triton.runtime.jit", "triton.runtime.jit.jit"}
    for node in _outer_statements(tree):
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            value = node.value  # as in `jit = partial(triton.jit, debug=True)`
            if isinstance(value, ast.Call) and value.args:
                value = value.args[0] if last_name(value) == "partial" else target
            if _is_one_of(value, spellings):
                spellings.add(target.id)
    return spellings


def _is_one_of(node: ast.expr, spellings: set[str]) -> bool:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node) in spellings


def _written_as_kernels(node: ast.AST, holder: ast.AST | None = None) -> Iterator[ast.FunctionDef]:
    """Find the functions that write memory in Triton's language, however they are decorated."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _written_as_kernels(child, child if isinstance(child, _SCOPES) else holder)
        elif isinstance(holder, ast.FunctionDef) and _is_a_write(child):
            yield holder


def _is_a_write(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("tl") | ast.Attribute(ast.Name("triton")), verb)):
            return verb == "store" or verb.startswith("atomic_")
    return False


def _outer_statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler):
            yield child
            is_main = isinstance(child, ast.If) and "__name__" in names_in(child.test)
            if not (isinstance(child, _SCOPES) or is_main):
                yield from _outer_statements(child)
