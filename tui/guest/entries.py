"""Writing a compiled kernel to a folder, as the files of Triton's cache and a description."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .file_names import DESCRIPTION
from .values import described

OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def description_of(function: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Describe a launch by its arguments, among which are Triton's options."""
    home = function.fn.__module__
    return {
        "function": function.fn.__name__,
        "file": os.path.realpath(function.fn.__code__.co_filename),
        "values": {name: described(value, home) for name, value in arguments.items()},
        "constexprs": [parameter.name for parameter in function.params if parameter.is_constexpr],
    }


def write(folder: Path, description: Mapping[str, Any], compiled: Any = None) -> None:
    folder.mkdir(exist_ok=True)
    if compiled is not None:
        # AMD's code object and assembly go under the names of NVIDIA's.
        binary, text = ("hsaco", "amdgcn") if "hsaco" in compiled.asm else ("cubin", "ptx")
        (folder / "kernel.cubin").write_bytes(compiled.asm[binary])
        for name, form in (("ttgir", "ttgir"), ("ptx", text)):
            (folder / f"kernel.{name}").write_text(compiled.asm.get(form, ""), "utf-8")
        (folder / "kernel.json").write_text(json.dumps(compiled.metadata._asdict(), default=str))
    # Last and at once, as it says that the rest is whole.
    draft = folder / f"{os.getpid()}.draft"
    draft.write_text(json.dumps(description))
    draft.replace(folder / DESCRIPTION)
