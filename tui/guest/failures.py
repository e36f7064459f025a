"""An error of loading, compiling or interpreting, as one message and the user's line."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from . import loading


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def failure_of(error: BaseException) -> dict[str, Any]:
    chain = list(causes_of(error))
    cause = loading.root_cause(chain[-1])
    places = [*map(_compiled_place, chain), *map(loading.place_of, chain)]
    if cause is not chain[-1]:
        places.append(loading.place_of(cause))
    file, line = next(filter(None, reversed(places)), (None, None))
    return {"message": _message_of(cause), "file": file, "line": line}


def _message_of(error: BaseException) -> str:
    if hasattr(error, "error_message"):  # Triton's own, whose text has an excerpt
        text = str(error.error_message or "")
        if type(error).__name__ == "CompileTimeAssertionFailure":
            return f"tl.static_assert fails{': ' if text else ''}{text}"
        wrapped = re.fullmatch(r"\w+Error\((['\"])(.*)\1\)", text, re.DOTALL)
        return wrapped[2] if wrapped else text or type(error).__name__
    text = error.msg if isinstance(error, SyntaxError) else str(error).strip()
    is_plain = type(error) in (ValueError, TypeError, AssertionError, AttributeError, RuntimeError)
    return text if is_plain and text else f"{type(error).__name__}: {text}".rstrip(": ")


def _compiled_place(error: BaseException) -> tuple[str, int] | None:
    """Triton counts lines from the `def`, and gives the function's text but not its file."""
    source, node = getattr(error, "src", None), getattr(error, "node", None)
    if not (isinstance(source, str) and isinstance(node, ast.AST)):
        return None
    wanted = [line.strip() for line in source.rstrip().split("\n")]
    for file, text in loading.texts.items():
        lines = [line.strip() for line in text.split("\n")]
        for start in (number for number, line in enumerate(lines) if line == wanted[0]):
            if lines[start : start + len(wanted)] == wanted:
                return file, start + getattr(node, "lineno", 1)
    return None
