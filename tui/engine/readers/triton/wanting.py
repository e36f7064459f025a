"""Saying which arguments a kernel lacks, with a guess at each for the user to put right."""

import ast
import re
import shlex
from collections.abc import Sequence
from itertools import groupby

from tui.engine.base.words import listed
from tui.engine.python.kernels import Function
from tui.engine.python.syntax import calls_in, names_in
from tui.engine.python.uses import pointers_of

_GUESSES = (
    (r"(?i)eps|scale|alpha|beta", "0.5"),
    (r"(?i)num_stages", "3"),
    (r"(?i)num_warps", "4"),
    (r"(?i)dtype", "tl.float16"),
    (r"(?i)^GROUP_", "8"),
    (r"^(IS|HAS|USE|EVEN|STORE|SAVE|DO)_|(?i:causal|specialize|_pass$)", "False"),
)
_OF_WHOLE_NUMBERS = re.compile(r"(?i)lock|idx|ind(ex|ices)|label|seq_?lens|offsets|_ids")


def guesses(names: Sequence[str], function: Function, helpers: Sequence[Function]) -> list[str]:
    """Write `NAME=VALUE` for each. They are only ever offered."""
    pointers = pointers_of(function, helpers)
    called = [helper for helper in helpers if helper.name in names_in(function.node)]
    nodes = [own.node for own in (function, *called)]
    multiplies = any(any(calls_in(node, "dot")) for node in nodes)
    tests = (
        node.test for own in nodes for node in ast.walk(own) if isinstance(node, ast.If | ast.IfExp)
    )
    flags = {
        name
        for test in tests
        if not any(isinstance(n, ast.Compare) for n in ast.walk(test))
        for name in names_in(test)
    }

    units, texts = _unit_strides(function.parameters), _compared_with_text(nodes)

    def guess(name: str) -> str:
        if name in units or name in texts:
            return "1" if name in units else texts[name]
        if name in pointers or (
            re.search(r"(?i)ptr$|desc", name) and name not in function.constexprs
        ):
            if _OF_WHOLE_NUMBERS.search(name):
                return "*i32"
            return "*fp16" if multiplies else "*fp32"
        if name in flags:
            return "False"
        usual = ("64" if multiplies else "1024") if name in function.constexprs else "4096"
        return next((text for pattern, text in _GUESSES if re.search(pattern, name)), usual)

    return [f"{name}={guess(name)}" for name in names]


def _unit_strides(parameters: Sequence[str]) -> set[str]:
    """Take the last of each tensor's strides, as in `stride_am, stride_ak`, to be 1."""

    def tensor_of(name: str) -> str | None:
        start, _, last = name.rpartition("_")
        if "stride" not in name.lower():
            return None
        if last.lower() == "stride":  # x_row_stride
            return start.rpartition("_")[0] or start
        return name[:-1] if start.lower() == "stride" or last[-1:].isdigit() else start

    runs = ([*run] for tensor, run in groupby(parameters, tensor_of) if tensor)
    return {run[-1] for run in runs if run[1:]}


def _compared_with_text(nodes: Sequence[ast.AST]) -> dict[str, str]:
    return {
        node.left.id: text
        for own in nodes
        for node in ast.walk(own)
        if isinstance(node, ast.Compare) and isinstance(node.left, ast.Name)
        if isinstance(text := getattr(node.comparators[0], "value", None), str)
        if text.isidentifier()
    }


def why_and_advice(names: Sequence[str], offered: Sequence[str]) -> tuple[str, str]:
    options = " ".join(f"--arg {shlex.quote(text)}" for text in offered)
    return (
        f"It cannot be compiled without {listed(names)}.",
        f"Give your own values in {options}, or record a launch with "
        "`gpulens capture -- python script.py`.",
    )
