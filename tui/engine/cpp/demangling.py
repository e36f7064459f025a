"""Demangling with LLVM's library, in the spelling of c++filt, which other tools' reports share."""

import re

ANONYMOUS = re.compile(r"\(anonymous namespace\)::|<unnamed>::|_INTERNAL_?[0-9a-f]{8}_\w+::")
_STATIC_PREFIX = re.compile(r"__nv_static_\d+__\w+?_(?=_Z)")
_PADDED_LENGTH = re.compile(r"\A_ZN0(?=\d)")  # as Numba writes it
_NUMBA_TAGS = re.compile(r"\[abi:v\d+\](?:\[abi:\w+\])?")  # a counter, and its options, encoded
_ADJACENT_CLOSERS = re.compile(r"(?<! )(?<!operator)>(?=>)")
_UNNAMED = re.compile(r"'unnamed(\d*)'")
_FUNCTION_ADDRESS = re.compile(r"(?:(?<=<)|(?<=, ))&(\w+)((?:::\w+)*)(\((?:[^()]|\([^()]*\))*\))")
_MARK = re.compile(r"'lambda(\d*)'\(|operator(?:\(\)|[-<>=]+(?=[ (]))|, |[()<>]| (?!const\b)")
_OF_A_LOCAL_NAME = re.compile(r"(?: const)?::")


def demangled(symbol: str) -> str | None:
    """Give the C++ name, without anonymous namespaces. None if the symbol is not a mangled one."""
    from pycxxfilt import itanium_demangle

    mangled = _PADDED_LENGTH.sub("_ZN", _STATIC_PREFIX.sub("", symbol))
    try:
        text = itanium_demangle(mangled) if mangled.startswith("_Z") else None
    except ValueError:
        return None
    return _respelled(_NUMBA_TAGS.sub("", ANONYMOUS.sub("", text))) if text else None


def is_of_numba(symbol: str) -> bool:
    return bool(re.match(r"_ZN\w+?B\dv\d+B\d+", symbol))


def _respelled(text: str) -> str:
    if ")::" in text or "const::" in text or "'lambda" in text:
        text = _with_local_names_respelled(text)
    text = _UNNAMED.sub(lambda match: f"{{unnamed type#{_ordinal(match[1])}}}", text)
    text = _FUNCTION_ADDRESS.sub(lambda m: f"&{m[1]}{m[2]}" if m[2] else f"&({m[1]}{m[3]})", text)
    return _ADJACENT_CLOSERS.sub("> ", text).replace("std::nullptr_t", "decltype(nullptr)")


def _ordinal(suffix: str) -> int:
    return int(suffix) + 2 if suffix else 1


class _Bracket:
    """The text so far inside one open bracket."""

    def __init__(self, opening: str, closing: str | None = None) -> None:
        self.earlier, self.closing = opening, closing
        self.type = self.name = ""  # of its last item, split at the last space


def _with_local_names_respelled(text: str) -> str:
    """Turn `void f<int>()::'lambda'(int)` into `f<int>()::{lambda(int)#1}`."""
    stack, done = [_Bracket("")], 0
    for mark in _MARK.finditer(text):
        inner = stack[-1]
        inner.name += text[done : mark.start()]
        done = mark.end()
        if mark[1] is not None:
            stack.append(_Bracket("{lambda(", f")#{_ordinal(mark[1])}}}"))
        elif mark[0] in ("(", "<"):
            stack.append(_Bracket(mark[0]))
        elif mark[0] in (")", ">") and stack[1:]:
            stack.pop()
            outer = stack[-1]
            if mark[0] == ")" and outer.name.endswith(">") and _OF_A_LOCAL_NAME.match(text, done):
                outer.type = ""
            outer.name += inner.earlier + inner.type + inner.name + (inner.closing or mark[0])
        elif mark[0] == ", ":
            inner.earlier += f"{inner.type}{inner.name}, "
            inner.type = inner.name = ""
        elif mark[0] == " ":
            inner.type, inner.name = f"{inner.type}{inner.name} ", ""
        else:
            inner.name += mark[0]
    return "".join(part.earlier + part.type + part.name for part in stack) + text[done:]
