"""What is known of a source file whether or not it builds: its headers, and the kernels in them."""

from pathlib import Path

from tui.engine.cpp.definitions import built_among, definitions_in, kernel_macros
from tui.engine.model import Location, Report
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.unit import macro_text

KIND = "source"


def report_of_unit(
    path: Path, recipe: Recipe, unit: Unit, heads: dict[str, Location | None]
) -> Report:
    """`heads` are the places of the kernels that were built, by their signatures."""
    macros = kernel_macros([macro_text(recipe), *unit.texts.values()])
    defined = [found for item in unit.texts.items() for found in definitions_in(*item, macros)]
    definitions = built_among(defined, heads)
    return Report(
        path, KIND, (), stamps=unit.stamps, sources=(*unit.texts,), definitions=definitions
    )
