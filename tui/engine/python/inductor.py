"""The kernels in the code that Inductor writes for `torch.compile`."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tui.engine.python.kernels import Function, functions_in
from tui.engine.python.syntax import calls_in, last_name, tree_of

_OPERATORS = re.compile(r"Original ATen: \[([^\]]*)\]")


@dataclass(frozen=True, eq=False)
class Generated:
    function: Function
    variable: str  # that the output code launches it by
    text: str  # its own module, at the lines that it has in the file
    heuristic: str  # pointwise, reduction, template and so on
    settings: dict[str, Any]  # the arguments of that decorator
    operators: tuple[str, ...] = ()

    @property
    def meta(self) -> dict[str, Any]:
        found = self.settings.get("triton_meta") or self.settings.get("meta")
        return found if isinstance(found, dict) else {}

    @property
    def bare_text(self) -> str:
        """Its module without Inductor's decorator, which only its own PyTorch can apply."""
        lines, decorator = self.text.split("\n"), self.function.wrappers[0]
        first, last = decorator.lineno, decorator.end_lineno or 0
        return "\n".join([*lines[: first - 1], *[""] * (last - first + 1), *lines[last:]])

    @property
    def sizes(self) -> dict[str, int]:
        """The arguments that it sets to a number at once, as `xnumel = 1024`."""
        return {
            node.targets[0].id: node.value.value
            for node in self.function.node.body
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            if node.targets[0].id in self.function.parameters
            if isinstance(node.value, ast.Constant) and type(node.value.value) is int
        }


@lru_cache(maxsize=4)
def generated_in(text: str) -> tuple[Generated, ...]:
    """List the kernels of output code, or the one of a kernel's own file in Inductor's cache."""
    if "triton_meta" not in text and "torch._inductor" not in text:
        return ()
    found, lines, end = [*_in_module(text, "", ())], text.split("\n"), 0
    for node in tree_of(text).body:
        if isinstance(node, ast.Assign) and isinstance(call := node.value, ast.Call):
            source = call.args[-1] if call.args and last_name(call) == "triton" else None
            if isinstance(source, ast.Constant) and isinstance(source.value, str):
                listed = _OPERATORS.findall("\n".join(lines[end : node.lineno]))[-1:]
                operators = tuple(re.findall(r"[\w.]+", "".join(listed)))
                padded = "\n" * (source.lineno - 1) + source.value
                found += _in_module(padded, ast.unparse(node.targets[0]), operators)
        end = node.end_lineno or end
    return tuple(found)


def _in_module(text: str, variable: str, operators: tuple[str, ...]) -> Iterator[Generated]:
    for function in functions_in(text):
        if isinstance(decorator := function.wrappers[0], ast.Call):
            settings = _literal(decorator)
            found = Generated(function, variable, text, last_name(decorator), settings, operators)
            if isinstance(found.meta.get("signature"), dict):
                yield found


def _literal(node: ast.expr | None) -> Any:
    """Read a literal, in which a call counts as the table of its keywords."""
    if isinstance(node, ast.Call):
        return {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
    if isinstance(node, ast.List | ast.Tuple):
        return tuple(map(_literal, node.elts))
    if isinstance(node, ast.Dict):
        with suppress(TypeError):
            return dict(zip(map(_literal, node.keys), map(_literal, node.values), strict=True))
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node) if node else None
    return None


def launched_sizes(kernel: Generated, text: str) -> list[int | None]:
    """List the numbers that its first `.run(...)` passes, with None for any other argument."""
    for call in calls_in(tree_of(text), "run"):
        if isinstance(call.func, ast.Attribute) and last_name(call.func.value) == kernel.variable:
            values = map(_literal, call.args)
            return [value if type(value) is int else None for value in values]
    return []
