"""The parts of a demangled name, which is not C++ where it names a lambda.

Each level is split only when it is asked for, as CUTLASS's names run to ten thousand characters.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

_MARK = re.compile(r"operator(?:\(\)|\[\]|[-<>=]+(?=[ (]))|->|[(<\[{)>\]}]|::|[, ]")
_WORD_END = re.compile(r"operator\(\)|[^<(]*")
# As c++filt, Nsight, LLVM and clang write one.
_LAMBDA = re.compile(
    r"\{lambda\((?P<gnu>.*)\)#(?P<gnu_number>\d{1,9})\}"
    r"|\[lambda\((?P<nsight>.*)\)[^()]* \(instance (?P<nsight_number>\d{1,9})\)\]"
    r"|'lambda(?P<llvm_number>\d{0,9})'\((?P<llvm>.*)\)"
    r"|\$_(?P<clang_number>\d{1,9})"
)
_HOST_TAG = re.compile(r"__nv_dl_(?:trailing_return_)?tag<")  # what nvcc's host code has instead
_DEEPEST = 60  # brackets


class Segment(NamedTuple):
    """What stands between two `::`."""

    word: str
    arguments: tuple[str, ...]  # of its template
    is_function: bool


class Closure(NamedTuple):
    """The type of a lambda."""

    scope: tuple[Segment, ...]  # ending with the function that it is written in
    numbers: tuple[int, ...]  # of the lambdas around it, then its own
    parameters: tuple[str, ...]

    @property
    def function(self) -> str:
        """The function, with its class, which only a capital tells from a namespace."""
        words = [part.word for part in self.scope if not part.word.startswith("operator")]
        is_member = words[1:] and words[-2][:1].isupper()
        return "::".join(words[-2:] if is_member else words[-1:]) or "lambda"

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(argument for segment in self.scope for argument in segment.arguments)

    def is_same_as(self, other: "Closure") -> bool:
        return (self.function, self.numbers, self.parameters) == (
            other.function,
            other.numbers,
            other.parameters,
        )


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Split at each `::`, comma or space that is in no bracket."""
    depth, start, parts = 0, 0, []
    for mark in _MARK.finditer(text):
        if mark[0] in "(<[{":
            depth += 1
        elif mark[0] in ")>]}":
            depth -= 1
        elif depth == 0 and mark[0] == separator:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [part for part in (*parts, text[start:].strip()) if part]


@lru_cache(maxsize=1 << 12)
def segments_of(name: str) -> tuple[Segment, ...]:
    return tuple(map(_segment, split_outside_brackets(name, "::"))) or (Segment("", (), False),)


def _segment(text: str) -> Segment:
    if _LAMBDA.fullmatch(text):
        return Segment(text, (), False)
    word = match[0] if (match := _WORD_END.match(text)) else ""
    rest, inside = text[len(word) :], ""
    if rest.startswith("<"):
        end = _closing(rest)
        inside, rest = rest[1:end], rest[end + 1 :]
    arguments = tuple(split_outside_brackets(inside, ","))
    return Segment(word.strip(), arguments, rest.lstrip().startswith("("))


def _closing(text: str) -> int:
    """Find the bracket that closes the first one. A profiler may have cut the name before it."""
    depth = 0
    for mark in _MARK.finditer(text):
        depth += (mark[0] in "(<[{") - (mark[0] in ")>]}")
        if depth == 0:
            return mark.start()
    return len(text)


def names_a_lambda(text: str) -> bool:
    return any(sign in text for sign in ("{lambda(", "[lambda(", "'lambda", "::$_", "__nv_dl_"))


def closure_of(type_name: str) -> Closure | None:
    """Read a type as a lambda's, if it is one."""
    if not names_a_lambda(type_name):
        return None
    segments = segments_of(type_name.removeprefix("const ").removesuffix(" const"))
    if _HOST_TAG.match(type_name):
        return _tagged(segments[0].arguments)
    lambdas = [_LAMBDA.fullmatch(segment.word) for segment in segments]
    if (own := lambdas[-1]) is None:
        return None
    first = next(place for place, match in enumerate(lambdas) if match)
    scope = [*segments[:first]]
    if scope:  # without a return type
        scope[0] = scope[0]._replace(word=scope[0].word.rpartition(" ")[2])
    parameters = split_outside_brackets(own["gnu"] or own["nsight"] or own["llvm"] or "", ",")
    numbers = tuple(_number(match) for match in lambdas if match)
    return Closure(tuple(scope), numbers, tuple(parameters))


def _tagged(arguments: Sequence[str]) -> Closure | None:
    """Read a tag's arguments: the function's type, its address, and last the lambda's number."""
    if not (arguments[2:] and (number := re.search(r"\d{1,9}", arguments[-1]))):
        return None
    function = re.sub(r"^[&( ]+", "", arguments[1]).removeprefix("void ")
    return Closure(segments_of(function), (int(number[0]),), ())


def is_too_deep(name: str) -> bool:
    """Tell whether its brackets nest too deeply to be followed."""
    if name.count("<") <= _DEEPEST:
        return False
    steps = (1 if bracket == "<" else -1 for bracket in re.findall("[<>]", name))
    return max(accumulate(steps)) > _DEEPEST


def _number(match: re.Match[str]) -> int:
    if match["clang_number"]:
        return int(match["clang_number"]) + 1
    if match["llvm_number"] is not None:
        return int(match["llvm_number"] or -1) + 2
    return int(match["gnu_number"] or match["nsight_number"])


def arguments_in(name: str) -> Iterator[str]:
    """List the template arguments of a name and of its scopes."""
    return (argument for segment in segments_of(name) for argument in segment.arguments)


def launched_closure(name: str) -> Closure | None:
    """Find the lambda that a kernel runs, through the wrappers and adapters around it."""
    if not names_a_lambda(name) or is_too_deep(name):
        return None
    for argument in filter(names_a_lambda, arguments_in(name)):
        if found := launched_closure(argument) or closure_of(argument):
            return found
    return None


def without_lambda_numbers(name: str) -> str:
    """Drop what changes when another lambda is written above this one."""
    return re.sub(r"(?<=\))#\d+(?=\})|(?<=\(instance )\d+|(?<='lambda)\d+|(?<=::\$_)\d+", "", name)
