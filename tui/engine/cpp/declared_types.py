"""What the source says of its structs and variables, as far as its plain text tells."""

import re
from typing import NamedTuple

_NOT_A_TYPE = r"\b(?:const|volatile|struct|static|extern|mutable|__\w+__)\b(?:\s*\([^()]*\))?|&"
_DECLARATOR = re.compile(r"(.*?)\b(\w+)\s*((?:\[[^\]]*\]\s*)*)", re.DOTALL)
_ALIGNED = r"(?:(?:__align__|alignas)\s*\(\s*\w+\s*\)\s*)?"


class Member(NamedTuple):
    name: str
    type: str  # with a star, if it is a pointer
    extents: str = ""  # as in [3][N]

    def __str__(self) -> str:
        return f"{self.type} {self.name}{self.extents}"


def members_of(type_text: str, code: str) -> list[Member]:
    """Empty unless the code has one struct of that name, of plain members."""
    words = re.findall(r"\w+", re.sub(rf"<.*>|{_NOT_A_TYPE}", " ", type_text))
    bodies = {*_bodies(words[-1], code)} if words else set()
    if len(bodies) != 1 or re.search(r"#|\b(union|struct\s*\w*\s*\{)", body := bodies.pop()):
        return []
    body = re.sub(r"\b(public|private|protected)\s*:", "", body)
    while (flat := re.sub(r"\{[^{}]*\}", ";", body)) != body:
        body = flat
    members = []
    for statement in (each.strip() for each in body.split(";")):
        statement = re.sub(r"=[^,]*", "", re.sub(_ALIGNED, "", statement))
        if statement and not re.search(r"\(|\b(static|using|typedef|friend|enum)\b", statement):
            if not (found := _declared_by(statement)):
                return []
            members += found
    return members


def _bodies(name: str, code: str) -> list[str]:
    bodies = []
    for head in re.finditer(rf"\b(?:struct|class)\s*{_ALIGNED}(\w*)\s*\{{", code):
        depth = 1
        for brace in re.compile(r"[{}]\s*(\w*)").finditer(code, head.end()):
            if not (depth := depth + (1 if brace[0][0] == "{" else -1)):
                bodies += [code[head.end() : brace.start()]] * (name in (head[1], brace[1]))
                break
    return bodies


def _declared_by(statement: str) -> list[Member]:
    """`float *a, b[2]` declares two."""
    members, plain = [], ""
    for part in statement.split(","):
        match = _DECLARATOR.fullmatch(part.strip())
        if match is None or re.search(r"(?<!:):(?!:)|<", part):  # a bit-field, or a template
            return []
        plain = plain or " ".join(re.sub(rf"\*|{_NOT_A_TYPE}", " ", match[1]).split())
        members.append(Member(match[2], plain + "*" * match[1].count("*"), match[3].strip()))
    return members


def variable_type(name: str, code: str) -> str:
    """Of a `__constant__` or `__device__` variable, or of its elements. Empty if it is in doubt."""
    start = r"\b__(?:constant|device|managed)__\s([\w\s:*]+?)"
    found = re.findall(rf"{start}\b{re.escape(name)}\s*[\[;=]", code)
    kinds = {" ".join(re.sub(_NOT_A_TYPE, " ", each).split()) for each in found}
    return kinds.pop() if len(kinds) == 1 else ""
