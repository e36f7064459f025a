"""The entry point: `python start.py MODULE REQUEST` calls that module's `main` with the request."""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from types import ModuleType

PACKAGE = "_gpulens"
NO_TRITON = 3  # the exit status


def guest_module(name: str) -> ModuleType:
    """Import one of this folder's modules, with no entry for the folder in `sys.path`."""
    if PACKAGE not in sys.modules:
        package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
        package.__path__ = [str(Path(__file__).parent)]
    return importlib.import_module(f"{PACKAGE}.{name}")


if __name__ == "__main__":
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    sys.dont_write_bytecode = True  # nothing is written into the user's folders
    os.umask(0o077)  # Triton's cache, which gpulens keeps, holds source
    if importlib.util.find_spec("triton") is None:
        sys.exit(NO_TRITON)
    guest_module(sys.argv[1]).main(json.loads(Path(sys.argv[2]).read_text()))
