"""The template arguments that source gives a kernel, worked out through constants and callers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from tui.engine.cpp.dependents import words_in
from tui.engine.cpp.host.choices import Choices, every_way
from tui.engine.cpp.host.evaluator import Evaluator
from tui.engine.cpp.host.index import Index
from tui.engine.cpp.host.scopes import Scope
from tui.engine.cpp.host.values import Named, Value
from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.cpp.syntax import Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_WAYS = 16  # of reaching one use


def arguments_given(name: str, header: str, source: str) -> Iterator[str]:
    """Spell each `<...>` that the two files give the header's template, if all of it is known."""
    syntax = Syntax(_with_plain_macros(f"{header}\n{source}"))
    index, enumerators = Index(syntax), _enumerators_in(header)

    def spelled(arguments: list[Node], choices: Choices) -> list[str | None]:
        run = Evaluator(index, choices, {})
        return [
            text
            if (text := syntax.text(node)) in ("true", "false")
            or text.split("::")[-1] in enumerators
            else _spelled(run.value(node, Scope(node)))
            for node in arguments
        ]

    for token in syntax.uses(name):
        use = token.parent
        listed = use.child_by_field_name("arguments") if use else None
        if listed and listed.type == "template_argument_list":
            for way in islice(every_way(partial(spelled, listed.named_children), {}), _MOST_WAYS):
                if all(way):
                    yield f"<{', '.join(filter(None, way))}>"


def _with_plain_macros(text: str) -> str:
    """Expand the macros that have no parameters and one definition."""
    source = preprocessed(text)
    counts = Counter(macro.name for macro in source.macros)
    bodies = {
        macro.name: macro.body.strip()
        for macro in source.macros
        if counts[macro.name] == 1 and macro.parameters is None and macro.body is not None
    }
    code = source.balanced
    for _ in range(2):  # one may be made of others
        code = re.sub(r"\w+", lambda word: bodies.get(word[0], word[0])[:200], code)
    return code


def _enumerators_in(header: str) -> set[str]:
    return words_in(" ".join(re.findall(r"\benum\b[^;{(]*\{([^}]*)", preprocessed(header).code)))


def _spelled(value: Value) -> str | None:
    if isinstance(value, int):
        return str(value)
    # A name in capitals that nothing defines is a macro or a constant from elsewhere.
    if not isinstance(value, Named) or value.name.isupper():
        return None
    arguments = [*map(_spelled, value.arguments)]
    listed = f"<{', '.join(filter(None, arguments))}>" if arguments else ""
    return "::".join((*value.scope, value.name)) + listed if all(arguments) else None
