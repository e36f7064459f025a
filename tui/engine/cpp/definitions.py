"""The `__global__` functions that source defines, so that those with no code can be reported.

A gate depends on this list, so a definition is found by its keyword and its opening brace, and
is listed even where the parser fails on it. Any branch but `#if 0` may be one that ships.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.files import real_path
from tui.engine.cpp.heads import parameters_in, statement_start, template_parameters
from tui.engine.cpp.macros import KEYWORD, Macros, MacroUse, macro_uses
from tui.engine.cpp.names import base_name
from tui.engine.cpp.preprocessor import Branch, are_exclusive, past, preprocessed
from tui.engine.cpp.syntax import Span
from tui.engine.model import Definition, Location

_SCOPE = re.compile(r"\bnamespace\s+([\w:]+)\s*\{|[{}]")
_CALLED = re.compile(r"([\w:]+)\s*(?:<.*>\s*)?\Z", re.DOTALL)
_NOT_A_NAME = re.compile(r"__\w+__|__declspec|alignas|noexcept|throw|requires|decltype|void")
_LONGEST_NAME = 400


class _Conditional(Definition):
    """A definition under an `#if`, with what tells its alternatives from its overloads."""

    branches: tuple[Branch, ...]
    signature: str

    def is_alternative_to(self, other: "_Conditional") -> bool:
        is_same = (self.location.file, self.signature) == (other.location.file, other.signature)
        return is_same and are_exclusive(self.branches, other.branches)


class _Head(NamedTuple):
    name: str
    parameter_list: Span
    end: int  # of the text, or at the `{` or `;` that ends the head


def kernel_macros(texts: Iterable[str]) -> Macros:
    """Collect the macros of these files, to see through those that expand to `__global__`."""
    return Macros(
        macro for text in texts if "define" in text for macro in preprocessed(text).macros
    )


def definitions_in(path: Path, text: str, macros: Macros) -> list[Definition]:
    if not macros.pattern.search(text):
        return []
    source, file = preprocessed(text), str(real_path(path))
    found: list[Definition] = []
    scopes: list[str] = []
    done = followed = 0
    for use in macro_uses(source, macros):
        start, done = statement_start(source.code, use.start, done), use.end
        before = source.code[start : use.start]
        for scope in _SCOPE.finditer(source.balanced, followed, followed := use.start):
            scopes = scopes[:-1] if scope[0] == "}" else [*scopes, scope[1] or ""]
        for kernel in _kernels(source.code, use, before):
            name = "::".join([*filter(None, scopes), kernel.name])
            first = use.start - len(before.lstrip()) if kernel.body else use.start
            end = past(source.balanced, kernel.body, "{}") if kernel.body else use.end
            branches = source.branches_at(use.start)
            definition = Definition(
                name,
                Location(file, source.line_at(first)),
                source.line_at(end - 1),
                template_parameters(kernel.before),
                next((branch.condition for branch in reversed(branches) if branch.condition), None),
            )
            if definition.condition:
                definition = conditional = _Conditional(*definition)
                count = len(definition.template_parameters or ())
                conditional.branches = branches
                conditional.signature = f"{name}<{count}>{_types(kernel.parameter_list)}"
            found.append(definition)
    return found


class _Kernel(NamedTuple):
    name: str
    before: str  # the head up to its keyword
    parameter_list: str
    body: int | None  # where it opens, or None if that is inside the macro


def _kernels(code: str, use: MacroUse, before: str) -> Iterator[_Kernel]:
    """Find what one use of the keyword or of a macro defines. A declaration defines nothing."""
    heads = {
        keyword.start(): _head_at(use.expansion, keyword.end())
        for keyword in KEYWORD.finditer(use.expansion)
    }
    if any(head.name and use.expansion.startswith("{", head.end) for head in heads.values()):
        yield _Kernel(" ".join(code[use.start : use.end].split()), before, "", None)
        before = ""
    opened = next((at for at, head in heads.items() if head.end == len(use.expansion)), None)
    if opened is None:
        return
    end = _head_at(code, use.end).end
    if code.startswith("{", end):
        whole = before + use.expansion + code[use.end : end]
        keyword = len(before) + opened
        head = _head_at(whole, keyword)
        start = statement_start(whole, keyword)
        # With no name to read, as in `__global__ MY_HEAD {`, it is listed as it is written.
        name = head.name or " ".join(KEYWORD.sub("", whole[keyword:]).split())
        if name and not re.search(r"\b(?:namespace|struct|class)\b[^(]*\Z", name):
            yield _Kernel(name, whole[start:keyword], whole[slice(*head.parameter_list)], end)


def _head_at(code: str, position: int) -> _Head:
    """Step over the parentheses of a head. The last that follow a name hold its parameters."""
    name, parameter_list, is_settled = "", Span(position, position), False
    while (mark := re.compile(r"[(;{}]").search(code, position)) and mark[0] == "(":
        before, position = code[position : mark.start()], past(code, mark.start())
        # The other branch of an `#if` can hold another head for the same body.
        is_settled |= bool(name and re.search(r"\b(?:__global__|requires)\b|->", before))
        called = _CALLED.search(before[-_LONGEST_NAME:])
        if is_settled:
            continue
        if called and not _NOT_A_NAME.fullmatch(called[1]):
            name, parameter_list = called[1], Span(mark.start(), position)
        elif not before.strip():  # the name was in parentheses, or a macro made it
            name = " ".join(f"{name}{code[slice(*parameter_list)]}".split()) or _last_list(
                code, mark.start()
            )
            parameter_list = Span(mark.start(), position)
    return _Head(name, parameter_list, mark.start() if mark else len(code))


def _last_list(code: str, end: int) -> str:
    return "".join(re.findall(r"\(\s*([\w:]+)\s*\)\s*\Z", code[max(end - _LONGEST_NAME, 0) : end]))


def _types(parameter_list: str) -> str:
    parameters = parameters_in(parameter_list, Span(0, len(parameter_list)))
    text = parameter_list if parameters is None else ",".join(found.type for found in parameters)
    return re.sub(r"\s|\b__restrict\w*", "", text)


def built_among(
    definitions: Sequence[Definition], heads: Mapping[str, Location | None]
) -> dict[Definition, bool]:
    """Tell which have code. `heads` has the line of each compiled kernel, by its signature.

    The same kernel in another branch of the same `#if` counts as built: no build has both.
    """
    built: set[Definition] = set()
    files = {head.file: str(real_path(head.file)) for head in heads.values() if head}
    for signature, head in heads.items():
        around = [
            definition
            for definition in definitions
            if head
            and definition.location.file == files[head.file]
            and definition.location.line <= head.line <= definition.last_line
        ]
        name = base_name(signature.removeprefix("void "))
        # Several can share a line, and after #line the compiler's places are not ours.
        named = [found for found in around or definitions if base_name(found.name) == name]
        built.update(named or around)
    chosen: dict[str, list[_Conditional]] = defaultdict(list)
    for definition in built:
        if isinstance(definition, _Conditional):
            chosen[definition.name].append(definition)
    return {
        definition: definition in built
        or (
            isinstance(definition, _Conditional)
            and any(map(definition.is_alternative_to, chosen[definition.name]))
        )
        for definition in definitions
    }
