"""The small file that the compilers are given, which includes the user's.

nvcc passes its arguments through a shell and goes by file endings. Written here, a file name or a
macro's value can be anything, and a header compiles like any source.
"""

import re

from tui.engine.base.errors import InputError
from tui.engine.toolchain.flags import MACROS, PRE_INCLUDE
from tui.engine.toolchain.recipe import Recipe

MACRO_HEADER = "unit_macros.h"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # as Python holds such bytes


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
    for path in (recipe.source, *recipe.folders):
        if _NOT_UTF8.search(str(path)):
            raise InputError(
                f"{path} has a name that is not UTF-8, which compilers record wrongly. Rename it."
            )
    files = [*(each.value for each in recipe.used(PRE_INCLUDE)), recipe.source]
    return "".join(f'#include "{file}"\n' for file in files)


def unit_text(recipe: Recipe) -> str:
    return macro_text(recipe) + include_text(recipe)
