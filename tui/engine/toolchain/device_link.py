"""Linking a source with the files that define the device functions and variables that it uses."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.files import Glob, Scratch, Stamp, read_text, real_path, stamp_of
from tui.engine.base.jobs import progress
from tui.engine.cpp.names import base_name, demangle, is_runtime_function, short_name
from tui.engine.cpp.syntax import enclosing, syntax_of
from tui.engine.model.compile_errors import CompileError
from tui.engine.toolchain.attempt import CUBIN, PTX, Attempt
from tui.engine.toolchain.compiler import UnresolvedError, compile_source
from tui.engine.toolchain.flags import Setting, merge
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.nvrtc import link_with_nvjitlink
from tui.engine.toolchain.recipe import Recipe

_SEPARATELY = Setting("--relocatable-device-code", "true", "it does not build without")
_NEEDS_LINKING = "requires separate compilation"  # as a launch from a kernel does
_SYMBOL = re.compile(
    r"^\.(extern|visible|weak|common)\s+"
    r"(?:\.func\s+(?:\([^)]*\)\s*)?|\.(?:global|const)\s+(?:\.\w+(?:\([^)]*\)|\s+\d+)?\s+)+)([\w$]+)",
    re.MULTILINE,
)


class _Module(NamedTuple):
    unit: Unit | None  # of another file
    scratch: Scratch | None
    defined: frozenset[str]
    needed: frozenset[str]


class DeviceLink:
    """One source's build, with whatever it needs from `companions` or from its own folder."""

    def __init__(self, companions: Sequence[Path], recipe_of: Callable[[Path], Recipe]) -> None:
        self._companions, self._recipe_of = companions, recipe_of
        self._modules: dict[Path, _Module | None] = {}
        self.units: list[Unit] = []  # of the files that were linked in
        self.stamps: dict[Path | Glob, Stamp] = {}  # of all that were considered
        self.failures: list[str] = []

    def build(self, recipe: Recipe, unit: Unit, scratch: Path) -> tuple[Recipe, Attempt]:
        """As `compile_source`. What cannot be linked is left for the analysis to list."""
        try:
            recipe, attempt = compile_source(recipe, unit, scratch)
        except UnresolvedError as error:
            if self._provider_of(error.symbol, recipe) is None:
                raise
            recipe, attempt = compile_source(_separately(recipe), unit, scratch)
        except CompileError as error:
            if not any(_NEEDS_LINKING in found.message for found in error.diagnostics):
                raise
            recipe, attempt = compile_source(_separately(recipe), unit, scratch)
        if any(setting.text == _SEPARATELY.text for setting in recipe.used()):
            self._link(recipe, scratch)
        return recipe, attempt

    def _link(self, recipe: Recipe, scratch: Path) -> None:
        modules = [_module_in(scratch, None, None)]
        for module in modules:
            for symbol in sorted(module.needed):
                is_defined = any(symbol in linked.defined for linked in modules)
                if not is_defined and (provider := self._provider_of(symbol, recipe)):
                    modules.append(provider)
        if others := [module.scratch.path / CUBIN for module in modules if module.scratch]:
            progress(f"Linking {recipe.source.name}")
            attempt = link_with_nvjitlink([scratch / CUBIN, *others], recipe.arch, scratch)
            if attempt.succeeded:
                self.units = [module.unit for module in modules if module.unit]
            else:
                self.failures.append(f"{recipe.source.name} does not link: {attempt.complaint}")

    def _provider_of(self, symbol: str, recipe: Recipe) -> _Module | None:
        """The nearest file that defines it. Two as near are variants, of which either may ship."""
        name = short_name(demangle(symbol))
        for _, equals in groupby(self._candidates(base_name(name), recipe.source), lambda c: c[0]):
            compiled = {path: self._compiled(path, recipe) for _, path in equals}
            found = {path: m for path, m in compiled.items() if m and symbol in m.defined}
            if len(found) > 1 and "<" not in name:
                files = " and ".join(path.name for path in found)
                self.failures.append(f"{name} is defined in {files}. Open the one that ships.")
                return None
            if found:
                return next(iter(found.values()))
        return None

    def _candidates(self, word: str, source: Path) -> list[tuple[tuple[bool, bool, int], Path]]:
        """Rank the files with that word: those opened, those that seem to define it, the near."""
        own, opened = real_path(source), set(map(real_path, self._companions))
        beside = Glob(own.parent, "*.cu")
        self.stamps[beside] = stamp_of(beside)
        ranked = []
        for path in {*opened, *map(real_path, beside.matches)} - {own}:
            self.stamps.setdefault(path, stamp_of(path))
            with suppress(OSError):
                if os.path.isfile(path) and re.search(
                    rf"\b{re.escape(word)}\b", text := read_text(path)
                ):
                    nearness = len(Path(os.path.commonpath((own, path))).parts)
                    ranked.append(((not _defines(text, word), path not in opened, -nearness), path))
        return sorted(ranked)

    def _compiled(self, path: Path, caller: Recipe) -> _Module | None:
        if path not in self._modules:
            self._modules[path], scratch = None, Scratch()
            try:
                own = _separately(self._recipe_of(path))
                recipe = replace(own, arch=caller.arch, virtual_arch=caller.virtual_arch)
                unit = Unit(recipe)
                try:
                    compile_source(recipe, unit, scratch.path)
                finally:
                    self.stamps |= unit.stamps
                self._modules[path] = _module_in(scratch.path, unit, scratch)
            except InputError as error:
                self.failures.append(str(error))
        return self._modules[path]


def _defines(text: str, name: str) -> bool:
    """Tell whether a file's own text seems to define a function or a variable so named."""
    syntax = syntax_of(text)
    for token in syntax.uses(name):
        node = enclosing(token, "function_definition", "declaration", "compound_statement")
        if node and node.type == "function_definition":
            return True
        variables = syntax.variables(node) if node and node.type == "declaration" else []
        is_variable = any(found.name == name and not found.is_function for found in variables)
        if is_variable and not syntax.text(node).startswith("extern"):
            return True
    return False


def _separately(recipe: Recipe) -> Recipe:
    if any(setting.text == _SEPARATELY.text for setting in recipe.used()):
        return recipe
    return replace(recipe, settings=tuple(merge([[_SEPARATELY], recipe.settings])))


def _module_in(folder: Path, unit: Unit | None, scratch: Scratch | None) -> _Module:
    symbols = _SYMBOL.findall(read_text(folder / PTX))
    defined = frozenset(name for linkage, name in symbols if linkage != "extern")
    needed = frozenset(name for _, name in symbols if not is_runtime_function(name)) - defined
    return _Module(unit, scratch, defined, needed)
