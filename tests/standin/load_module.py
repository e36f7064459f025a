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
    return Recipe(next(each for each in places if each.is_file()), cubin.arch, ""), []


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
    bounds = (f"{each.symbol} {each.resources.max_threads or 1024}" for each in cubin.entries)
    return "\n".join([f"0 {library}", *bounds])


if __name__ == "__main__":
    Path(f"{sys.argv[1]}.reply").write_text(load(Path(sys.argv[1]).read_bytes()))
