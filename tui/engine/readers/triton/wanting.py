"""Saying which arguments a kernel lacks, with a guess at each for the user to put right."""

import re
import shlex
from collections.abc import Sequence

from tui.engine.base.words import listed
from tui.engine.python.kernels import Function
from tui.engine.python.syntax import calls_in
from tui.engine.python.uses import pointers_of

_GUESSES = (
    (r"(?i)eps|scale|alpha|beta", "0.5"),
    (r"^(IS|HAS|USE|EVEN|STORE|SAVE)_", "False"),
)


def guesses(names: Sequence[str], function: Function, helpers: Sequence[Function]) -> list[str]:
    """Write `NAME=VALUE` for each. They are only ever offered."""
    pointers = pointers_of(function, helpers)
    multiplies = any(calls_in(function.node, "dot"))

    def guess(name: str) -> str:
        if name in pointers or (name.lower().endswith("ptr") and name not in function.constexprs):
            return "*fp16" if multiplies else "*fp32"
        usual = ("64" if multiplies else "1024") if name in function.constexprs else "4096"
        return next((text for pattern, text in _GUESSES if re.search(pattern, name)), usual)

    return [f"{name}={guess(name)}" for name in names]


def why_and_advice(names: Sequence[str], offered: Sequence[str]) -> tuple[str, str]:
    options = " ".join(f"--arg {shlex.quote(text)}" for text in offered)
    return (
        f"It cannot be compiled without {listed(names)}.",
        f"Give your own values in {options}, or record a launch with "
        "`gpulens capture -- python script.py`.",
    )
