"""The user's own words for what a rule has found, read from the source."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from tui.engine.base.words import shortened
from tui.engine.cpp.shared_arrays import declarations_of, shared_variables
from tui.engine.cpp.sources import text_of
from tui.engine.cpp.statements import Subscript as Subscript
from tui.engine.cpp.statements import assignments_up_to, variables_up_to
from tui.engine.cpp.statements import subscripts as subscripts
from tui.engine.model import Source

_DIVISOR = re.compile(
    r"(?<![/*])([/%])=?\s*(?:\((?:unsigned |long |int|\w+_t|long|float|double)+\)\s*)?"
    r"((?!sizeof)[\w.][\w.:]*(?:->\w+)*(?:\[[^\]]*\]|\([^()]*\))?|\((?:[^()]|\([^()]*\))*\))"
)


def divisors(text: str, signs: str = "/%", with_numbers: bool = False) -> list[str]:
    """Find what a line divides by, in order."""
    return [
        divisor
        for sign, divisor in _DIVISOR.findall(text)
        if sign in signs and (with_numbers or re.search(r"(?<![\w.])[A-Za-z_]", divisor))
    ]


def names_in(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_][\w.]*", text))


@lru_cache(maxsize=8)
def code_of(source: Source) -> list[str]:
    """Give its lines, with comments and strings blanked."""
    return text_of(source).split("\n")


def line_of(source: Source, line: int) -> str:
    return "".join(code_of(source)[line - 1 : line])


@lru_cache(maxsize=8)
def shared_arrays(source: Source) -> set[str]:
    return {found.name for found in shared_variables(text_of(source)) if found.extents}


@lru_cache(maxsize=256)
def shared_arrays_at(source: Source, line: int) -> set[str]:
    """Name those that a line mentions and has in scope."""
    names = shared_arrays(source) & names_in(line_of(source, line))
    return {name for name in names if declarations_of(text_of(source), name, line)}


def declared_as(source: Source, line: int, types: Iterable[str]) -> set[str]:
    """Name the variables of those types, or of their vectors, in the function around a line."""
    wanted = re.compile(rf"\b(?:{'|'.join(types)})\d?\Z")
    variables = variables_up_to(text_of(source), line)
    return {variable.name for variable in variables if wanted.search(variable.type)}


@lru_cache(maxsize=256)
def variables(source: Source, line: int) -> set[str]:
    """Name the parameters and local variables of the function around a line."""
    return {variable.name for variable in variables_up_to(text_of(source), line)}


@lru_cache(maxsize=256)
def definitions(source: Source, line: int) -> dict[str, str]:
    """Find what each variable was last set to, in the function around a line."""
    found: dict[str, str] = {}
    for name, value, is_increment in assignments_up_to(text_of(source), line):
        if not (is_increment and name in found):
            found[name] = value
    return found


def of_lanes(defined: dict[str, str]) -> set[str]:
    """Name the variables that are computed from threadIdx.x."""
    names = {"threadIdx.x"}
    for _ in range(4):
        names |= {name for name, text in defined.items() if names_in(text) & names}
    return names


def likeliest(choices: Sequence[Subscript], defined: dict[str, str]) -> Subscript | None:
    """Choose the one whose lanes look farthest apart: by a row, or by a factor."""
    lanes = of_lanes(defined)

    def apartness(choice: Subscript) -> int:
        texts = [*choice.indices, *(defined.get(e, "") for e in names_in(choice.indices[-1]))]
        factors = re.findall(r"([\w.]+)\)?\s*(?:\*|<<)|\*\s*\(?([\w.]+)", " ".join(texts))
        is_scaled = any(name in lanes for pair in factors for name in pair)
        is_row = any(names_in(index) & lanes for index in choice.indices[:-1])
        return 2 * (is_row or is_scaled) + any(names_in(index) & lanes for index in choice.indices)

    ranked = sorted(
        {str(choice): choice for choice in choices}.values(), key=apartness, reverse=True
    )
    firsts = {choice.name for choice in ranked if apartness(choice) == apartness(ranked[0])}
    return ranked[0] if len(firsts) == 1 else None


def only_factors(subscript: Subscript, defined: dict[str, str]) -> tuple[str, ...]:
    """Name the two variables of an index's product, if it has just one."""
    index = " ".join(subscript.indices)
    text = " ".join([index, *(defined.get(name, "") for name in sorted(names_in(index)))])
    product = re.search(r"([A-Za-z_][\w.]*)\s*\*\s*([A-Za-z_][\w.]*)", text)
    return product.groups() if product and text.count("*") == 1 else ()


def explained(subscript: Subscript, defined: dict[str, str]) -> str:
    """Spell a subscript with the values of its variables that differ by lane."""
    names = sorted(names_in(" ".join(subscript.indices)) & of_lanes(defined) & defined.keys())
    parts = [f"`{name} = {shortened(defined[name], 60)}`" for name in names[:2]]
    return f"`{shortened(str(subscript), 80)}`" + (f", with {' and '.join(parts)}" if parts else "")
