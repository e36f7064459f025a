"""The stand-in's cuModuleLoadData: checks a cubin, and has its source built for the emulator."""

import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path

from tui.engine.devices import emulator
from tui.engine.names import demangle, short_name
from tui.engine.readers.elf import Cubin
from tui.engine.sass.abi import arch_number

INVALID_IMAGE, NO_BINARY_FOR_GPU, NOT_SUPPORTED = 200, 209, 801


def load(cubin):
    if arch_number(cubin.arch) != int(os.environ.get("STANDIN_CAPABILITY", 90)):
        return f"{NO_BINARY_FOR_GPU} -"
    if cubin.entries[0].cuda_version // 10 > int(os.environ.get("STANDIN_CUDA", 13000)) // 1000:
        return f"{INVALID_IMAGE} -"
    words = [each.decode() for each in re.findall(rb"[ -~]{2,}", cubin.section(".debug_line"))]
    places = (Path(folder, name) for folder in words for name in words if name.endswith(".cu"))
    source = next(each for each in places if each.is_file())
    key = hashlib.sha256(source.read_bytes() + cubin.arch.encode()).hexdigest()
    library = Path(os.environ["STANDIN_FOLDER"], f"{key}.so")
    if not library.exists():
        kernels = {each.symbol: short_name(demangle(each.symbol)) for each in cubin.entries}
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            try:
                emulator.build(source, kernels, cubin.arch, Path(scratch)).replace(library)
            except emulator.NotEmulatedError:
                return f"{NOT_SUPPORTED} -"
    bounds = (f"{each.symbol} {each.resources.max_threads or 1024}" for each in cubin.entries)
    return "\n".join([f"0 {library}", *bounds])


if __name__ == "__main__":
    print(load(Cubin(Path(sys.argv[1]).read_bytes())))
