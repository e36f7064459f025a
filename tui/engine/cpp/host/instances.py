"""Whether a kernel that the host code names is one that the compiler made."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from tui.engine.cpp.host.values import Free, Named, Value, number_in
from tui.engine.cpp.layouts import scalar_named
from tui.engine.cpp.names import parameter_types

_CAST = re.compile(r"\([^()]*\)(?=-?\d)")
_FUNCTION = re.compile(r"&[^<]*?(\w+)(?:<.*>)?\(.*\)")


def instance_of(demangled: str) -> Value:
    """Read a name or a template argument as the demangler spells it."""
    text = _CAST.sub("", demangled.replace("(anonymous namespace)::", "")).strip()
    if text in ("true", "false") or re.fullmatch(r"-?\d\w*", text):
        return {"true": 1, "false": 0}.get(text, number_in(text))
    if function := _FUNCTION.fullmatch(text):
        return Named(function[1], is_function=True)
    if (match := re.fullmatch(r"((?:\w+::)*)([\w ]+)(?:<(.*)>)?", text)) is None:
        return None
    arguments = parameter_types(f"f({match[3]})") if match[3] else []
    return Named(match[2], tuple(re.findall(r"\w+", match[1])), tuple(map(instance_of, arguments)))


@dataclass
class Match:
    settled: dict[Hashable, Value] = field(default_factory=dict)
    is_vague: bool = False  # a number among the arguments could not be worked out

    def fits(self, written: Value, actual: Value) -> bool:
        if isinstance(written, Free):
            return self.settled.setdefault(written.key, actual) == actual
        if isinstance(actual, int):
            self.is_vague |= not isinstance(written, int)
            return written == actual or not isinstance(written, int)
        if not (isinstance(written, Named) and isinstance(actual, Named)):
            return True
        if written.name == actual.name:
            return all(map(self.fits, written.arguments, actual.arguments))
        if actual.is_function:
            return False
        # Other names that differ can be a library's aliases of one type.
        ours, theirs = scalar_named(written.name), scalar_named(actual.name)
        return ours == theirs or not (ours and theirs)
