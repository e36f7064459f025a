"""Whether an expression is only read or assigned where it stands, so its address cannot escape."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.cpp.syntax import Variable, enclosing, syntax_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MATHS = (
    "a?(?:sin|cos|tan)h?|atan2|(?:sin|cos)pi|sincos(?:pi)?|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|pow"
    "|r?sqrt|r?cbrt|r?hypot|erfc?x?(?:inv)?|[lt]gamma|normcdf(?:inv)?|f?abs|ll?abs|ceil|floor|trunc"
    "|l{0,2}(?:round|rint)|nearbyint|(?:f|u|ll|ull)?(?:min|max)|fma|fmod|fdim|fdivide|remainder"
    "|copysign|ldexp|frexp|modf|scalbn|nextafter|is(?:nan|inf|finite)|signbit"
)
_ATOMIC = r"atomic(?:Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)(?:_block|_system)?"
_VECTOR = r"(?:u?(?:char|short|int|long|longlong)|float|double|half|bfloat16)[1-4]"
_BUILT_IN_TYPE = re.compile(
    rf"(?:(?:un)?signed|char|short|int|long|float|double|bool|u?int\d+_t|size_t| )+"
    rf"|{_VECTOR}|(?:__)?(?:half|nv_bfloat16)2?"
)
_BUILT_IN = re.compile(
    rf"(?:(?:cuda)?::)?(?:std::)?(?:h2?)?(?:{_MATHS})f?|{_ATOMIC}|make_{_VECTOR}|printf|assert"
    rf"|__(?!builtin_|addressof)[a-z]\w*|{_BUILT_IN_TYPE.pattern}"
)
_READERS = (
    *("assignment_expression", "unary_expression", "update_expression", "subscript_argument_list"),
    *("expression_statement", "condition_clause", "for_statement", "do_statement"),
    *("gnu_asm_input_operand", "gnu_asm_output_operand"),
)
_STILL_THE_OBJECT = (
    *("parenthesized_expression", "conditional_expression", "comma_expression"),
    *("field_expression", "subscript_expression"),
)


def is_by_value(text: str, node: Node) -> bool:
    """False wherever it is not known, as for an argument of a macro or of an unseen function."""
    syntax = syntax_of(text)
    while node.parent and (node.parent.type in _STILL_THE_OBJECT or _is_assigned(node)):
        node = node.parent
    user = node.parent
    if user is None or user.has_error:
        return False
    match user.type:
        case "binary_expression":  # `(pointer_type) & a[0][0]` parses as one
            before = syntax.code[max(node.start_byte - 200, 0) : node.start_byte]
            return not re.search(r"(?<!\w)\([\w:\s]+\)\s*&\s*\Z", before)
        case "cast_expression":
            return _is_value_type(text, syntax.text(user.child_by_field_name("type")))
        case "pointer_expression":  # an atomic touches only the element that it is given
            call = user.parent.parent if user.parent else None
            callee = syntax.text(call.child_by_field_name("function")) if call else ""
            return bool(re.fullmatch(_ATOMIC, callee)) and _parameters_of(text, callee) == []
        case "argument_list":
            return _is_passed_by_value(text, user, user.named_children.index(node))
        case "init_declarator":
            return _holds_value(text, _initialised(text, user))
        case "initializer_list":  # a struct could have a reference as its member
            variable = _initialised(text, user.parent)
            return _holds_value(text, variable) and _is_built_in(variable)
        case "return_statement":
            return _returns_value(text, user)
    return user.type in _READERS


def _is_assigned(node: Node) -> bool:
    """The grammar reads `(float4 &)a[0][0] = v` as a cast of the assignment."""
    user = node.parent
    return bool(user and user.type == "assignment_expression" and user.children[0] == node)


def _is_value_type(text: str, type_text: str, depth: int = 0) -> bool:
    """Look for a reference, also behind the file's aliases and macros."""
    if re.search(r"&|\bdecltype\b|reference", type_text) or depth > 8:
        return False
    syntax, words = syntax_of(text), set(re.findall(r"\w+", type_text))
    meanings = [macro.body or "" for macro in preprocessed(text).macros if macro.name in words]
    for word in () if _BUILT_IN_TYPE.fullmatch(type_text) else words:
        for use in syntax.uses(word):
            alias = use.parent
            if alias and alias.type == "reference_declarator" and use.type == "type_identifier":
                return False
            if alias and alias.type in ("alias_declaration", "type_definition"):
                meant = alias.child_by_field_name("type")
                if meant != use:
                    meanings.append(syntax.text(meant).partition("{")[0])
    return all(_is_value_type(text, meaning, depth + 1) for meaning in set(meanings))


def _holds_value(text: str, variable: Variable | None) -> bool:
    if variable is None or variable.is_reference or not variable.type:
        return False
    return _is_value_type(text, variable.type)


def _is_built_in(variable: Variable | None) -> bool:
    return bool(variable and _BUILT_IN_TYPE.fullmatch(variable.type))


def _initialised(text: str, declarator: Node | None) -> Variable | None:
    if declarator is None or declarator.type != "init_declarator" or declarator.parent is None:
        return None
    variables = syntax_of(text).variables(declarator.parent)
    inside = range(*declarator.byte_range)
    return next((found for found in variables if found.name and found.position in inside), None)


def _is_passed_by_value(text: str, arguments: Node, position: int) -> bool:
    call = arguments.parent
    if call is None or call.type != "call_expression":
        variable = _initialised(text, call)
        return _holds_value(text, variable) and _is_built_in(variable)
    callee, _, type_text = syntax_of(text).text(call.child_by_field_name("function")).partition("<")
    if callee.strip() == "static_cast":
        return _is_value_type(text, type_text)
    if not re.fullmatch(r"[\w:]+", callee := callee.strip()) or "&" in type_text:
        return False
    overloads = _parameters_of(text, callee.rpartition("::")[2])
    if not overloads:
        return overloads is not None and bool(_BUILT_IN.fullmatch(callee))
    # The last parameter can be a pack.
    taken = [listed[min(position, len(listed) - 1)] for listed in overloads if listed]
    return bool(taken) and all(_holds_value(text, parameter) for parameter in taken)


def _parameters_of(text: str, function: str) -> list[list[Variable]] | None:
    """List those of each overload in the file. None for a macro, or if one does not parse."""
    if any(macro.name == function for macro in preprocessed(text).macros):
        return None
    syntax, overloads = syntax_of(text), []
    for use in syntax.uses(function):
        node = use.parent
        while node and node.type in ("template_function", "qualified_identifier"):
            node = node.parent
        if node is None or node.is_error:
            return None
        if node.type == "init_declarator":  # a lambda
            lambda_ = node.child_by_field_name("value")
            node = lambda_.child_by_field_name("declarator") if lambda_ else None
        if node and node.type.endswith("function_declarator"):
            listed = node.child_by_field_name("parameters")
            if listed is None or (parameters := syntax.parameters(listed)) is None:
                return None
            overloads.append(parameters)
    return overloads


def _returns_value(text: str, statement: Node) -> bool:
    function = enclosing(statement, "function_definition", "lambda_expression")
    body = function.child_by_field_name("body") if function else None
    if function is None or body is None:
        return False
    head = syntax_of(text).code[function.start_byte : body.start_byte]
    # What is left without captures and parameters holds the return type, wherever it is written.
    return _is_value_type(text, re.sub(r"\[[^\]]*\]|\w*(?<!decltype)\([^()]*\)", " ", head))
