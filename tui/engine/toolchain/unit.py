"""The small file that the compilers are given, which includes the user's.

nvcc passes its arguments through a shell and goes by file endings. Written here, a file name or a
macro's value can be anything, and a header compiles like any source.
"""

from tui.engine.base.errors import InputError
from tui.engine.toolchain.flags import MACROS, PRE_INCLUDE
from tui.engine.toolchain.recipe import Recipe

MACRO_HEADER = "unit_macros.h"


def macro_text(recipe: Recipe) -> str:
    lines = []
    for setting in recipe.used(*MACROS):
        head, equals, body = (setting.value or "").partition("=")
        lines.append(f"#undef {head.partition('(')[0]}")
        if setting.name == "--define-macro":
            lines.append(f"#define {head} {body if equals else 1}")
    return "".join(f"{line}\n" for line in lines)


def include_text(recipe: Recipe) -> str:
    if any(character in str(recipe.source) for character in '"\n'):
        raise InputError(f"{recipe.source}: a compiler cannot read a path with a quote in it.")
    files = [*(each.value for each in recipe.used(PRE_INCLUDE)), recipe.source]
    return "".join(f'#include "{file}"\n' for file in files)


def unit_text(recipe: Recipe) -> str:
    return macro_text(recipe) + include_text(recipe)
