"""Short names for kernels whose own are too long to read."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from tui.engine.base.words import shortened
from tui.engine.cpp.demangling import ANONYMOUS
from tui.engine.cpp.name_parts import (
    Closure,
    Segment,
    arguments_in,
    closure_of,
    is_too_deep,
    launched_closure,
    names_a_lambda,
    segments_of,
    split_outside_brackets,
)
from tui.engine.model import Location

_READABLE = 60  # characters
_LONGEST_WORD = 100  # a name with no template arguments, which has nothing that is safe to drop
_IDLE_NAMESPACES = re.compile(r"\b(?:at::native|_V_\d\w*|(?:CUB|THRUST)_\d\w*_NS|__\d)::")
_NAMESPACES = re.compile(r"(?<![\w>)])(?:\w+::)+")
_CASTS = re.compile(r"\([\w :]+\)(?=-?\d)|(?<=\d)(?:ull|ul|ll|u|l)\b| (?=>)")
_INTEGER_CAST = re.compile(r"\((?:unsigned )?(?:int|long)\)(?=-?\d)")  # as ncu writes them
_WORD = re.compile(r"[^<>(){}\[\],\s](?:[^<>(){}\[\],]*[^<>(){}\[\],\s])?")
_SAYS_NOTHING = re.compile(r"(?i)(?:device_)?kernel\d*")

_ATEN_LOOP = re.compile(r"\w*elementwise\w*_kernel\w*|reduce_kernel|multi_tensor_apply_kernel")
_ATEN_SIGNS = re.compile(r"\bat::|Functor|TensorIterator|ReduceOp<|TensorListMetadata")
_FUNCTOR = re.compile(r"\w*(?:[Ff]unctor\w*|Ops?)")
_STANDARD_OPERATOR = re.compile(r"(?:std::)?(plus|minus|multiplies|divides)<.*>")
_BOILERPLATE = re.compile(
    r"^_?(?:launch|gpu|cuda)_|^_|(?:CUDA)?KernelImpl$|CUDAFunctor(?:OnSelf|OnOther)?_|_?[Ff]unctor$|Ops?$"
    r"|(?:_kernel|_cuda|_impl|_gpu|_internal)+$"
)
_ELEMENT = re.compile(
    r"(?<![\w:])(?:\w+::)*((?:un)?signed char|float|double|half_t|bfloat16_t|tfloat32_t"
    r"|float_e\dm\d_t|integer_subbyte<\d)(?!\w)"
)
_TILE = re.compile(
    r"GemmShape<(\d+), (\d+), (\d+)>|tuple<(?:cute::)?C<(\d\d+)>, \S*C<(\d\d+)>, \S*C<(\d\d+)>"
)
_LIBRARIES = r"(?:at_cuda_detail|cub|thrust|cuda|std|rocprim|hipcub|Kokkos|RAJA|camp)::"
_IN_A_LIBRARY = re.compile(_LIBRARIES)
_BUILT_IN = re.compile(
    r"(?:const |(?:un)?signed |long )*"
    r"(?:void|bool|char|short|int|long|float|double|true|false)\b.*|[-(&\d].*"
)


@lru_cache(maxsize=1 << 14)
def label_of(name: str) -> str:
    """Shorten a kernel's name, given without its parameters. One that is readable stays."""
    is_aten = bool(_ATEN_SIGNS.search(name))
    name = _IDLE_NAMESPACES.sub("", ANONYMOUS.sub("", name))
    name = _INTEGER_CAST.sub("", name).replace("(bool)1", "true").replace("(bool)0", "false")
    if len(name) <= _READABLE and not names_a_lambda(name):
        return name
    if is_too_deep(name):
        return shortened(name, _READABLE)
    name = _without_return_type(name)
    kernel = segments_of(name)[-1]
    if not kernel.arguments:
        return _cut_word(name)
    if is_aten and _ATEN_LOOP.fullmatch(kernel.word) and (operation := _aten_operation(name)):
        return f"{operation} ({_aten_loop(kernel.word)})"
    if closure := launched_closure(name):
        return lambda_label(closure, closure.numbers[-1], None)
    if _SAYS_NOTHING.fullmatch(kernel.word) and len(kernel.arguments) == 1:
        return _wrapped(kernel.arguments[0])
    if _IN_A_LIBRARY.match(name):
        own = [argument for argument in kernel.arguments if "policy" not in argument.lower()]
        arguments = [*_users_types(name)] or own or kernel.arguments
        return _fitted(kernel.word, [*dict.fromkeys(arguments)])
    words = [segment.word for segment in segments_of(name)]
    word = "::".join(words[-2:]) if _SAYS_NOTHING.fullmatch(kernel.word) else kernel.word
    return _fitted(word, kernel.arguments)


def lambda_label(closure: Closure, number: int, location: Location | None) -> str:
    values = [_bare(argument) for argument in closure.arguments]
    is_brief = 0 < len(", ".join(values)) <= _READABLE // 3
    function = f"{closure.function}<{', '.join(values)}>" if is_brief else closure.function
    return f"{function} #{number} ({location})" if location else f"{function} #{number}"


def _without_return_type(name: str) -> str:
    return split_outside_brackets(name, " ")[-1] if name.endswith(">") else name


def _cut_word(name: str) -> str:
    if len(name) <= _LONGEST_WORD:
        return name
    # Tensile's names give the layout, the types and the tile, and then every tuning parameter.
    tensile = re.match(r"\w*?Cijk_\w+?_MT\d+x\d+x\d+", name)
    return f"{tensile[0]}…" if tensile else shortened(name, _LONGEST_WORD)


def _bare(text: str) -> str:
    return _CASTS.sub("", _NAMESPACES.sub("", text))


def _fitted(word: str, arguments: Sequence[str]) -> str:
    """Give up detail, the deepest first, until the name fits."""
    room = max(_READABLE - len(word) - 2, _READABLE // 3)
    for texts in _ever_briefer([_bare(argument) for argument in arguments]):
        if len(", ".join(texts)) <= room:
            break
    return f"{word}<{', '.join(texts)}>"


def _ever_briefer(arguments: list[str]) -> Iterator[list[str]]:
    yield arguments
    arguments = [re.sub(r"\btrue\b", "1", re.sub(r"\bfalse\b", "0", text)) for text in arguments]
    yield [_outline(text, _leading_values) for text in arguments]
    briefest = [_outline(text, _leading_sizes, is_named=False) for text in arguments]
    yield briefest
    for count in range(len(briefest) - 1, -1, -1):
        yield [*briefest[:count], "…"]


def _outline(argument: str, kept: Callable[[Segment], list[str]], is_named: bool = True) -> str:
    segment = next((part for part in segments_of(argument) if part.arguments), None)
    if segment is None:
        return argument
    values = kept(segment)
    if not values:
        return segment.word
    rest = ["…"] if len(values) < len(segment.arguments) else []
    return f"{segment.word if is_named else '…'}<{', '.join(values + rest)}>"


def _leading_values(segment: Segment) -> list[str]:
    nested = (place for place, text in enumerate(segment.arguments) if "<" in text)
    return [*segment.arguments[: next(nested, None)]]


def _leading_sizes(segment: Segment) -> list[str]:
    others = (place for place, text in enumerate(segment.arguments) if not _is_size(text))
    return [*segment.arguments[: next(others, None)]]


def _is_size(text: str) -> bool:
    return text.isdigit() and text not in ("0", "1")


def _wrapped(operator: str) -> str:
    """CUTLASS has one kernel, and what it runs is known by its element type and its tile."""
    segment, tile = segments_of(operator)[-1], _TILE.search(operator)
    if not segment.arguments:
        return _cut_word(segment.word)
    if tile is None:
        return _fitted(segment.word, segment.arguments)
    element = _ELEMENT.search(operator)
    types = f"<{element[1].replace('integer_subbyte<', 'int')}>" if element else ""
    return f"{segment.word}{types} {'x'.join(filter(None, tile.groups()))}"


def _users_types(name: str) -> Iterator[str]:
    """Find the functors and element types that a library's kernel was given."""
    for argument in arguments_in(name):
        if _IN_A_LIBRARY.match(argument.removeprefix("const ")):
            yield from _users_types(argument)
        elif not _BUILT_IN.fullmatch(argument):
            yield argument.rstrip("*").removesuffix(" const")


def _aten_loop(word: str) -> str:
    if word == "multi_tensor_apply_kernel":
        return "foreach"
    return re.sub(r"_?(?:elementwise|kernel)\w*", "", word).strip("_") or "elementwise"


def _aten_operation(name: str, element: str = "") -> str | None:
    """Name the innermost functor or lambda, with the type that it works on."""
    arguments = [*arguments_in(name)]
    element = _first_type(arguments) or element
    if standard := next(filter(None, map(_STANDARD_OPERATOR.fullmatch, arguments)), None):
        return _operation(standard[1], element)
    for argument in arguments:
        closure, last = closure_of(argument), segments_of(argument)[-1]
        if inner := _aten_operation(argument, element):
            return inner
        if closure:
            own = _first_type(closure.parameters) or _first_type(closure.arguments)
            return _operation(closure.function.rpartition("::")[2], own or element)
        if _FUNCTOR.fullmatch(last.word):
            return _operation(last.word, _first_type(last.arguments) or element)
    return None


def _first_type(arguments: Sequence[str]) -> str:
    types = (_bare(text).removesuffix(" const") for text in arguments if len(text) < _READABLE)
    scalar = r"(?!true|false|Array|\w*Functor|\w*Op\b)[a-zA-Z][\w ]*|(?:complex|OpaqueType)<\w+>"
    scalars = [text for text in types if re.fullmatch(scalar, text)]
    return min(scalars, key=lambda text: text == "bool", default="")  # that is often a mask


def _operation(word: str, element: str) -> str:
    verb = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _BOILERPLATE.sub("", word) or word).lower()
    return f"{verb}<{element}>" if element else verb


def distinct(labels: Sequence[str], names: Sequence[str]) -> list[str]:
    """Where different names share a label, add the words in which they differ."""
    sharing: dict[str, dict[str, None]] = defaultdict(dict)
    for label, name in zip(labels, names, strict=True):
        sharing[label][name] = None
    hints = {
        name: words
        for group in sharing.values()
        if len(group) > 1
        for name, words in _differences([*group]).items()
    }
    longer = {
        name: f"{label} [{', '.join(hints[name])}]" if hints.get(name) else label
        for label, name in zip(labels, names, strict=True)
    }
    uses = Counter(longer.values())
    return [longer[name] if uses[longer[name]] == 1 else name for name in names]


def _differences(names: list[str]) -> dict[str, list[str]]:
    """Split the names at the first word that differs, and so on within each part."""
    hints: dict[str, list[str]] = {name: [] for name in names}
    words = {name: _words(name) for name in names}
    pending = [(names, 0)]
    while pending:
        group, start = pending.pop()
        columns = enumerate(zip(*(words[name][start:] for name in group), strict=False), start)
        place = next(place for place, column in columns if len({*column}) > 1)
        parts = defaultdict(list)
        for name in group:
            parts[words[name][place]].append(name)
        for word, part in parts.items():
            for name in part if word else ():
                hints[name].append(word)
            if part[1:]:
                pending.append((part, place + 1))
    return hints


def _words(name: str) -> list[str]:
    """List what may tell a name from another, the most readable first and at last the whole."""
    plain = _WORD.findall(_bare(name).replace("::", ","))
    parts = [part for word in plain for part in (word.split("_") if word[_READABLE:] else [word])]
    return [*parts, "", *_WORD.findall(name), "", name]
