"""The stand-in's cuModuleLoadData: checks a cubin, and has its source built for the emulator."""

import hashlib
import os
import pickle
import re
import sys
from pathlib import Path

from tui.engine.cpp.names import demangle, short_name
from tui.engine.devices.emulator import NotEmulatedError, libraries
from tui.engine.isa.elf import Cubin
from tui.engine.model.architecture import arch_number
from tui.engine.toolchain.recipe import Recipe

INVALID_IMAGE, NO_BINARY_FOR_GPU, NOT_SUPPORTED = 200, 209, 801


def note_recipe(image, recipe, variables):
    """A cubin names its source, and not its macros."""
    name = hashlib.sha256(image).hexdigest()
    Path(os.environ["STANDIN_FOLDER"], name).write_bytes(pickle.dumps((recipe, variables)))


def recipe_of(cubin, image, folder):
    if (noted := folder / hashlib.sha256(image).hexdigest()).exists():
        return pickle.loads(noted.read_bytes())
    words = [each.decode() for each in re.findall(rb"[ -~]{2,}", cubin.section(".debug_line"))]
    places = (Path(above, name) for above in words for name in words if name.endswith(".cu"))
    source = next(filter(Path.is_file, places), None) or Path(os.environ["STANDIN_SOURCE"])
    text = source.read_text()
    named = (
        name for name in cubin.variables if re.search(rf"\b{re.escape(demangle(name))}\b", text)
    )
    return Recipe(source, cubin.arch, ""), [name for name in named if name.isidentifier()]


def load(image):
    cubin = Cubin(image)
    if arch_number(cubin.arch) != int(os.environ.get("STANDIN_CAPABILITY", 90)):
        return f"{NO_BINARY_FOR_GPU} -"
    if cubin.entries[0].cuda_version // 10 > int(os.environ.get("STANDIN_CUDA", 13000)) // 1000:
        return f"{INVALID_IMAGE} -"
    folder = Path(os.environ["STANDIN_FOLDER"])
    kernels = {each.symbol: short_name(demangle(each.symbol)) for each in cubin.entries}
    recipe, variables = recipe_of(cubin, image, folder)
    if re.search(r"mma\.(sync|mma_async)", recipe.source.read_text()):  # it has no tensor cores
        return f"{NOT_SUPPORTED} -"
    try:
        # Unchecked, as a GPU is.
        library = libraries.build(recipe, kernels, variables, is_checked=False)
    except NotEmulatedError:
        return f"{NOT_SUPPORTED} -"
    lines = [f"0 {library}"]
    for entry in cubin.entries:
        sizes = [parameter.size for parameter in entry.parameters]
        facts = entry.symbol, entry.resources.max_threads or 1024, len(sizes), *sizes
        lines.append(" ".join(map(str, facts)))
    return "\n".join(lines)


if __name__ == "__main__":
    Path(f"{sys.argv[1]}.reply").write_text(load(Path(sys.argv[1]).read_bytes()))
