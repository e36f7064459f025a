"""Compiling one kernel of a file, which takes a fraction of the time that all of them do."""

import json
from dataclasses import replace
from pathlib import Path

from tui.engine.base.files import Scratch, normalised
from tui.engine.cpp.definitions import definitions_in, kernel_macros
from tui.engine.cpp.one_kernel import PRELUDE, choice_of, with_one_body
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.compiler import compile_source
from tui.engine.toolchain.flags import FOLDERS, PRE_INCLUDE, Setting
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.unit import macro_text


def compile_one_kernel(
    kernel: str, recipe: Recipe, unit: Unit, scratch: Path
) -> tuple[Recipe, Attempt]:
    """As `compile_source`, from a copy of the user's files in which other kernels are empty."""
    copy = Scratch()

    def copied(path: Path | str) -> Path:
        return copy.path / normalised(Path(path)).relative_to("/")

    macros = kernel_macros([macro_text(recipe), *unit.texts.values()])
    for path, text in unit.texts.items():
        edited = with_one_body(text, definitions_in(path, text, macros), kernel)
        if path == normalised(recipe.source):
            edited += choice_of(kernel)
        place = f"#line 1 {json.dumps(str(path), ensure_ascii=False)}\n"
        copied(path).parent.mkdir(parents=True, exist_ok=True)
        copied(path).write_bytes((PRELUDE + place + edited).encode(errors="surrogateescape"))

    def moved(setting: Setting) -> list[Setting]:
        is_path = (
            setting.name in (*FOLDERS, PRE_INCLUDE) and Path(setting.value or "").is_absolute()
        )
        if not (is_path and (path := copied(setting.value or "")).exists()):
            return [setting]
        inside = replace(setting, value=str(path))
        return [inside] if setting.name == PRE_INCLUDE else [inside, setting]

    settings = tuple(new for setting in recipe.used() for new in moved(setting))
    alone = replace(recipe, source=copied(recipe.source), settings=settings, is_worth_caching=False)
    followed, attempt = compile_source(alone, Unit(alone), scratch)
    return replace(followed, source=recipe.source, settings=recipe.settings), attempt
