"""The macros that lead to `__global__`, and what each use of one expands to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tui.engine.cpp.preprocessor import Macro, Preprocessed, arguments_at

KEYWORD = re.compile(
    r"\b__global__\b|\b__location__\s*\(\s*global\s*\)"
    r"|\b__attribute__\s*\(\s*\((?:(?:[^()]|\([^()]*\))*,)?\s*(?:global|__global__)\s*"
    r"(?:,(?:[^()]|\([^()]*\))*)?\)\s*\)"
)
_MOST_EXPANSIONS = 2000  # per use, as macros can double at each level
_MOST_DEPTH = 50
_LOOKED_BACK = 400  # characters


class Macros:
    """Every definition of every macro: any of them may be the one that a build takes."""

    def __init__(self, macros: Iterable[Macro]) -> None:
        self.by_name: dict[str, list[Macro]] = defaultdict(list)
        users: dict[str, set[str]] = defaultdict(set)
        pending = []
        for macro in macros:
            if macro.body is not None and macro.name != "__global__":
                self.by_name[macro.name].append(macro)
                for word in re.findall(r"\w+", macro.body):
                    users[word].add(macro.name)
                if KEYWORD.search(macro.body):
                    pending.append(macro.name)
        self.of_kernels: set[str] = set()
        while pending:
            self.of_kernels.add(name := pending.pop())
            pending += users[name] - self.of_kernels
        names = "".join(rf"|\b{name}\b" for name in sorted(self.of_kernels))
        self.pattern = re.compile(KEYWORD.pattern + names)


class MacroUse(NamedTuple):
    start: int
    end: int
    expansion: str


def macro_uses(source: Preprocessed, macros: Macros) -> Iterator[MacroUse]:
    """Find each use of the keyword, or of a macro that leads to it."""
    code, done = source.code, 0
    own: dict[str, list[Macro]] = defaultdict(list)
    for macro in source.macros:
        own[macro.name].append(macro)
    while match := macros.pattern.search(code, done):
        expander = _Expander(macros, own, match.start())
        use = MacroUse(*match.span(), match[0])
        if not KEYWORD.match(match[0]):
            # A macro with no arguments of its own is being passed to another: `EACH_TYPE(DEFINE)`.
            outer = re.compile(r"\b(\w+)\s*\([^()]*\Z").search(
                code, max(done, match.start() - _LOOKED_BACK), match.start()
            )
            use = (
                expander.use_at(code, *match.span())
                or (outer and expander.use_at(code, *outer.span(1)))
                or use._replace(expansion=expander.unapplied(match[0]))
            )
        done = max(use.end, match.end())
        yield use


class _Expander:
    def __init__(self, macros: Macros, own: dict[str, list[Macro]], position: int) -> None:
        self._macros, self._own, self._position = macros, own, position
        self._left = _MOST_EXPANSIONS

    def _definition(self, name: str) -> Macro | None:
        """Choose among those since the file's last `#undef`: the likeliest to define a kernel."""
        own = self._own.get(name, [])
        choices = [macro for macro in self._macros.by_name.get(name, ()) if macro not in own]
        for macro in own:
            if macro.position < self._position:
                choices = [] if macro.body is None else [*choices, macro]
        # An `#undef` can be under an `#if`, and a header can be included after its macros change.
        choices = choices or self._macros.by_name.get(name, [])

        def rank(macro: Macro) -> tuple[bool, bool]:
            return bool(self._macros.pattern.search(macro.body or "")), "{" in (macro.body or "")

        return max(choices, key=rank, default=None)

    def use_at(
        self, code: str, start: int, end: int, active: tuple[str, ...] = ()
    ) -> MacroUse | None:
        name = code[start:end]
        if name in active or not (macro := self._definition(name)):
            return None
        call = ([], end) if macro.parameters is None else arguments_at(code, end)
        if call is None:
            return None
        self._left -= 1
        if self._left < 0 or len(active) > _MOST_DEPTH:  # taken for a definition, to lose none
            return MacroUse(start, call[1], "__global__ void unknown() {}")
        text, end = macro.expanded(call[0]), call[1]
        # `#define DEFINE DEFINE_KERNEL` takes its arguments from the text after it.
        alias = self._definition(text.strip())
        if alias and alias.parameters is not None and (more := arguments_at(code, end)):
            text, end = text + code[end : more[1]], more[1]
        return MacroUse(start, end, self._expanded(text, (*active, name)))

    def _expanded(self, text: str, active: tuple[str, ...]) -> str:
        parts, done = [], 0
        for word in re.finditer(r"\w+", text):
            if word.start() >= done and self._leads_to_kernel(text, word):
                use = self.use_at(text, *word.span(), active)
                if use is None and word[0] in self._macros.of_kernels and word[0] not in active:
                    use = MacroUse(*word.span(), self.unapplied(word[0], active))
                if use:
                    parts += [text[done : use.start], f" {use.expansion} "]
                    done = use.end
        return "".join(parts) + text[done:]

    def _leads_to_kernel(self, text: str, word: re.Match[str]) -> bool:
        if word[0] in self._macros.of_kernels:
            return True
        call = arguments_at(text, word.end()) if word[0] in self._macros.by_name else None
        return bool(call and self._macros.pattern.search(text, word.end(), call[1]))

    def unapplied(self, name: str, active: tuple[str, ...] = ()) -> str:
        """Expand one that is passed to an unknown macro, which is taken to add no body."""
        macro = self._definition(name)
        use = macro and self.use_at(f"{name}(x)", 0, len(name), active)
        return f"{use.expansion};" if use else ""
