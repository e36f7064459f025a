"""The one parser of CUDA C++, on tree-sitter-cuda."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp.literals import spaces
from tui.engine.cpp.preprocessor import past, preprocessed

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_QUALIFIER = r"(?:const|volatile|__restrict\w*|__\w+__)\b"
_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_UNKNOWN_MACRO = r"\b[A-Z_][A-Z\d_]{2,}\b"
# The grammar takes these in few places or none.
_ATTRIBUTE = re.compile(
    r"\b(?:__(?:align|attribute|launch_bounds|maxnreg|cluster_dims|block_size)__"
    r"|alignas|__declspec|_Pragma)\s*(?P<list>\()"
    r"|\b__(?:global|device|host|shared|constant|managed|grid_constant)__\b"
    r"|\b__(?:forceinline|noinline|inline|inline_hint|restrict)__\b|\b__restrict\b"
    # A macro where only an attribute can stand: `float *RESTRICT x`, `EXPORT void f()`.
    rf"|(?<=\*)\s*{_UNKNOWN_MACRO}(?=\s+[A-Za-z_])"
    rf"|{_UNKNOWN_MACRO}(?:\s*{_PARENTHESES})?(?=\s+(?:(?:for|template)\b"
    rf"|(?:{_QUALIFIER}\s+)*(?!{_QUALIFIER})[A-Za-z_][\w:]*[\s*&]+[A-Za-z_]))"
)
_NAMES = ("identifier", "field_identifier", "type_identifier", "qualified_identifier")
_PARAMETERS = (
    "parameter_declaration",
    "optional_parameter_declaration",
    "variadic_parameter_declaration",
)


class Span(NamedTuple):
    start: int
    end: int


class Variable(NamedTuple):
    """A name in a declaration: a variable, a member, a parameter or a typedef."""

    name: str  # empty for a parameter that has none
    position: int  # of the name
    type: str  # without qualifiers, stars or extents
    stars: int
    extents: tuple[Span, ...]  # inside each pair of brackets
    is_reference: bool
    is_function: bool


class Syntax:
    """The tree of code that has no comments or directives. Its offsets are those of the code."""

    def __init__(self, code: str) -> None:
        from tree_sitter import Parser

        self.code = code
        self._parsed = re.sub(r"[^\x01-\x7f]", "_", without_attributes(code))
        self.root = Parser(_language()).parse(self._parsed.encode()).root_node

    def text(self, node: Node | Span | None) -> str:
        if node is None:
            return ""
        start, end = node if isinstance(node, Span) else node.byte_range
        return " ".join(self.code[start:end].split())

    def uses(self, name: str, start: int = 0, end: int | None = None) -> Iterator[Node]:
        """Find the token at each mention of a name. One that was not parsed gives a wider node."""
        pattern = re.compile(rf"\b{re.escape(name)}\b")
        for match in pattern.finditer(self.code, start, len(self.code) if end is None else end):
            yield self.root.descendant_for_byte_range(*match.span()) or self.root

    def declarations_with(self, keyword: str) -> Iterator[Node]:
        """Find those that an attribute, given as a pattern, belongs to."""
        for match in re.finditer(rf"\b(?:{keyword})\b", self.code):
            if word := re.compile(r"\S").search(self._parsed, match.end()):
                token = self.root.descendant_for_byte_range(*word.span())
                node = enclosing(token, "declaration", "function_definition", "compound_statement")
                if node and node.type == "declaration":
                    yield node

    def variables(self, declaration: Node) -> list[Variable]:
        """List what a declaration declares, leaving out what does not parse."""
        kind = declaration.child_by_field_name("type")
        if kind is None or any(child.is_error for child in declaration.children):
            return []
        if kind.type in ("struct_specifier", "class_specifier"):
            kind = kind.child_by_field_name("name")
        declarators = declaration.children_by_field_name("declarator")
        if not declarators and declaration.type in _PARAMETERS:
            return [Variable("", declaration.end_byte, self.text(kind), 0, (), False, False)]
        found = (self._variable(node, self.text(kind)) for node in declarators)
        return list(filter(None, found))

    def _variable(self, declarator: Node, type_text: str) -> Variable | None:
        node: Node | None = declarator
        if declarator.type == "init_declarator":
            node = declarator.child_by_field_name("declarator")
        if node is None or node.has_error:
            return None
        kinds: list[str] = []
        extents: list[Span] = []
        while node and node.type.endswith("_declarator"):
            kinds.append(kind := node.type.removeprefix("abstract_").removesuffix("_declarator"))
            if kind == "array":
                opening = next(child for child in node.children if child.type == "[")
                extents.insert(0, Span(opening.end_byte, node.end_byte - 1))
            is_unlabelled = kind in ("reference", "parenthesized", "variadic")
            inner = node.named_children[-1:] if is_unlabelled else []
            node = next(iter(inner), node.child_by_field_name("declarator"))
        return Variable(
            self.text(node) if node and node.type in (*_NAMES, "primitive_type") else "",
            node.start_byte if node else declarator.end_byte,
            type_text,
            kinds.count("pointer") + kinds.count("pointer_type"),
            tuple(extents),
            "reference" in kinds,
            kinds[-1:] == ["function"],
        )

    def parameters(self, parameter_list: Node) -> list[Variable] | None:
        """List a function's parameters. None if any does not parse."""
        found = [self.variables(node) for node in parameter_list.named_children]
        # The grammar lacks `= {}`, so a default value need not parse.
        parts = (part for node in parameter_list.children for part in _before_default(node))
        if any(part.has_error for part in parts) or not all(found):
            return None
        is_void = self.text(parameter_list).strip("( )") == "void"
        return [] if is_void else [variables[0] for variables in found]


def _before_default(node: Node) -> list[Node]:
    return node.children[:-1] if node.type == "optional_parameter_declaration" else [node]


@cache
def _language() -> Language:
    import tree_sitter_cuda
    from tree_sitter import Language

    return Language(tree_sitter_cuda.language())


def without_attributes(code: str) -> str:
    parts, done = [], 0
    while match := _ATTRIBUTE.search(code, done):
        end = past(code, match.start("list")) if match["list"] else match.end()
        parts += [code[done : match.start()], spaces(code[match.start() : end])]
        done = end
    return "".join(parts) + code[done:]


@lru_cache(maxsize=8)
def syntax_of(text: str) -> Syntax:
    """Parse a file, with every branch of its `#if`s that may be live."""
    return Syntax(preprocessed(text).balanced)


def variables_declared_by(statement: str) -> list[Variable]:
    """Parse one declaration, given without its semicolon. Empty if it does not parse."""
    syntax = Syntax(f"{statement};")
    declaration = next(descendants(syntax.root, "declaration"), None)
    return syntax.variables(declaration) if declaration else []


def enclosing(node: Node | None, *kinds: str) -> Node | None:
    """Find the nearest node of one of those kinds, from this one outwards."""
    while node and node.type not in kinds:
        node = node.parent
    return node


def descendants(node: Node, *kinds: str) -> Iterator[Node]:
    """Find the nodes of those kinds in this one, in the order of the text."""
    pending = [node]
    while pending:
        if (node := pending.pop()).type in kinds:
            yield node
        pending += reversed(node.named_children)
