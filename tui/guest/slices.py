"""The statements of a module that some of its names need, so that nothing else of it is run."""

import __future__

import ast
import copy
import dis
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CodeType

_BLOCKS = (ast.If, ast.Try, ast.For, ast.While, ast.With)
_LOOPS = (ast.For, ast.While)
_PARTS = ("body", "orelse", "finalbody")
_CHANGING = ("append", "extend", "insert", "update", "add", "remove", "pop", "sort", "setdefault")
_RUN_AT_ONCE = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_IS_FUNCTION = 0x2  # CO_NEWLOCALS, which a class's body lacks
STAR = "*"
SETTINGS = "<settings>"  # stands for the search path, and for Triton's environment variables


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    blocks: tuple[ast.stmt, ...]  # around it, outermost first
    order: int
    sets: frozenset[str]

    @property
    def loops(self) -> set[ast.stmt]:
        return {block for block in self.blocks if isinstance(block, _LOOPS)}


class Slices:
    def __init__(self, text: str, file: str) -> None:
        self._file, tree = file, ast.parse(text, file)
        self._flags = 0
        self._statements: list[Statement] = []
        self._setters: dict[str, list[Statement]] = {}
        self._add(tree, ())

    def _add(self, holder: ast.AST, blocks: tuple[ast.stmt, ...]) -> None:
        for body in _bodies(holder):
            body[:] = [single for node in body for single in _one_name_each(node)]
            for node in body:
                if isinstance(node, _BLOCKS):
                    self._add(node, (*blocks, node))
                elif isinstance(node, ast.ImportFrom) and node.module == "__future__":
                    self._flags |= getattr(__future__, node.names[0].name).compiler_flag
                else:
                    found = Statement(node, blocks, len(self._statements), frozenset(_set_by(node)))
                    self._statements.append(found)
                    for name in found.sets:
                        self._setters.setdefault(name, []).append(found)

    def setters(self, name: str) -> list[Statement]:
        return self._setters.get(name, [])

    def needed_for(self, name: str) -> tuple[list[Statement], set[str]]:
        """List the statements in order, and the names that they read and none of them sets."""
        needed: set[Statement] = set()
        unset: set[str] = set()
        pending = list(self.setters(name))
        while pending:
            if (statement := pending.pop()) in needed:
                continue
            needed.add(statement)
            if isinstance(statement.node, ast.Import | ast.ImportFrom):
                pending += (s for s in self.setters(SETTINGS) if s.order < statement.order)
            pending += self._exits_from(statement.loops)
            for read, is_later in self._read_by(statement):
                unset |= set() if self.setters(read) else {read}
                pending += (
                    setter
                    for setter in self.setters(read)
                    if is_later or setter.order < statement.order or setter.loops & statement.loops
                )
        return sorted(needed, key=lambda statement: statement.order), unset

    def is_set_once(self, statement: Statement) -> bool:
        """Tell whether running it again would change nothing."""
        is_alone = all(len(self.setters(name)) == 1 for name in statement.sets)
        return is_alone and not statement.loops

    def _exits_from(self, loops: set[ast.stmt]) -> Iterator[Statement]:
        for statement in self._statements if loops else ():
            if isinstance(statement.node, ast.Break | ast.Continue) and statement.loops & loops:
                yield statement

    def _read_by(self, statement: Statement) -> Iterator[tuple[str, bool]]:
        """Yield the global names, each with whether it is only read when a function is called."""
        yield from _globals_in(self.compiled([statement]), is_later=False)

    def compiled(self, statements: Iterable[Statement]) -> CodeType:
        """Compile some that share their outermost block, with the blocks around them."""
        listed = list(statements)
        kept = {node for found in listed for node in (found.node, *found.blocks)}
        module = ast.Module([_pruned((*listed[0].blocks, listed[0].node)[0], kept)], [])
        ast.fix_missing_locations(module)
        code: CodeType = compile(module, self._file, "exec", self._flags, dont_inherit=True)
        return code


def _bodies(node: ast.AST) -> Iterator[list[ast.stmt]]:
    yield getattr(node, "body", [])
    yield from (handler.body for handler in getattr(node, "handlers", ()))
    yield from (getattr(node, part, []) for part in _PARTS[1:])


def _pruned(node: ast.stmt, kept: set[ast.stmt]) -> ast.stmt:
    if not isinstance(node, _BLOCKS):
        return node
    node = copy.copy(node)
    if isinstance(node, ast.Try):
        node.handlers = [copy.copy(handler) for handler in node.handlers]
    for holder in (node, *getattr(node, "handlers", ())):
        for part in _PARTS:
            if body := getattr(holder, part, None):
                inside = [_pruned(inner, kept) for inner in body if inner in kept]
                setattr(holder, part, inside or [ast.Pass()])
    return node


def _one_name_each(node: ast.stmt) -> Iterator[ast.stmt]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    for alias in node.names:
        single = copy.copy(node)
        single.names = [alias]
        yield single


def _globals_in(code: CodeType, is_later: bool) -> Iterator[tuple[str, bool]]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield instruction.argval, is_later
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            is_called = bool(inner.co_flags & _IS_FUNCTION) and inner.co_name not in _RUN_AT_ONCE
            yield from _globals_in(inner, is_later or is_called)


def _set_by(node: ast.stmt) -> Iterator[str]:
    """Name what a statement binds, or changes in place as `configs.append(...)` does."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node.names[0].asname or node.names[0].name.partition(".")[0]
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _changed_through(target, node)
    elif isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
        yield from _changed_through(node.target, node)
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        method = node.value.func
        if isinstance(method, ast.Attribute) and method.attr in _CHANGING:
            yield from _changed_through(method, node)


def _changed_through(target: ast.expr, node: ast.stmt) -> Iterator[str]:
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _changed_through(element, node)
    elif isinstance(target, ast.Starred | ast.Attribute | ast.Subscript):
        holder = ast.unparse(target.value)
        if holder == "sys.path":
            yield SETTINGS
        elif holder == "os.environ":
            text = ast.unparse(node)
            if "TRITON_" in text and not any(word in text for word in ("INTERPRET", "CACHE")):
                yield SETTINGS
        elif holder != "os":  # os.remove is no list's
            yield from _changed_through(target.value, node)
