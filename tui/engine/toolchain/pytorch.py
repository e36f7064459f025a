"""The PyTorch of the active environment, and what its `cpp_extension` adds to nvcc's flags.

It is found on disk, since importing it takes seconds and starting a Python runs its `.pth` files.
"""

import os
import re
import shutil
import site
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui.engine.base.files import read_text, real_path
from tui.engine.toolchain.flags import Setting, target_setting
from tui.engine.toolchain.nvcc_flags import parse_flags

ORIGIN = "PyTorch"
HEADER = r"(?:torch|ATen|c10)/"
INCLUDE = rf'#[ \t]*include[ \t]*[<"]{HEADER}'
REMEDY = "Activate the environment that has PyTorch, or name its include folder with -I."
_MARK = "c10/macros/Macros.h"
_GENERATED = "c10/cuda/impl/cuda_cmake_macros.h"  # which a CPU build lacks
_NO_GENERATED = "C10_CUDA_NO_CMAKE_CONFIGURE_FILE"
_ARCH_LIST = "TORCH_CUDA_ARCH_LIST"


def find_package() -> Path | None:
    packages = (Path(folder, "torch").absolute() for folder in _import_folders() if folder)
    return next((path for path in packages if os.path.isfile(path / "include" / _MARK)), None)


def _import_folders() -> Iterator[str | Path]:
    yield from os.environ.get("PYTHONPATH", "").split(os.pathsep)
    prefixes = [Path(p) for p in map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")) if p]
    for python in filter(None, map(shutil.which, ("python", "python3"))):
        prefixes += [Path(python).absolute().parent.parent, real_path(python).parent.parent]
    for prefix in prefixes:
        bases = [prefix, prefix / "local"]
        if _venv_settings(prefix).get("include-system-site-packages") == "true":
            bases.append(_base_of(prefix))
        for base in bases:
            yield from sorted(base.glob("lib*/python3*/*-packages"))
    yield from site.getsitepackages()
    yield from Path(site.getuserbase()).glob("lib/python3*/site-packages")


def _venv_settings(prefix: Path) -> dict[str, str]:
    with suppress(OSError):
        return dict(re.findall(r"([\w-]+) *= *(.*)", read_text(prefix / "pyvenv.cfg")))
    return {}


def _base_of(prefix: Path) -> Path:
    home = _venv_settings(prefix).get("home")
    return Path(home).parent if home else prefix


def _python_headers(package: Path) -> Path | None:
    """Those of the package's own Python, if they are installed. Any other's parse as well."""
    library = package.parent.parent
    prefixes = (_base_of(library.parent.parent), Path(sys.base_prefix), Path("/usr"))
    found = (
        header.parent
        for name in (library.name, "python3*")
        for prefix in prefixes
        for header in prefix.glob(f"include/{name}/Python.h")
    )
    return next(found, None)


def added_settings(folders: Sequence[Path]) -> list[Setting]:
    """What an extension is built with, for the PyTorch among `folders`, else the active one."""
    given = next((folder for folder in folders if os.path.isfile(folder / _MARK)), None)
    package = given.parent if given else find_package()
    if package is None:
        return []
    include = given or package / "include"
    searched = (include, include / "torch/csrc/api/include", _python_headers(package))
    words = [f"-isystem={path}" for path in searched if path and path not in folders]
    if not os.path.exists(include / _GENERATED):
        words.append(f"-D{_NO_GENERATED}")
    words += ["-DTORCH_API_INCLUDE_EXTENSION_H", "-DTORCH_EXTENSION_NAME=extension"]
    return parse_flags([*words, *_common_flags(package)], ORIGIN, package)


def completed(settings: Sequence[Setting], folders: Sequence[Path]) -> tuple[Setting, ...]:
    """Complete the flags of a source that includes PyTorch, as `cpp_extension.load` would."""
    added = added_settings(folders)
    if any("compile_commands.json" in setting.origin for setting in settings):
        added = [
            setting
            for setting in added
            if setting.name == "--system-include" or setting.value == _NO_GENERATED
        ]
    return under(settings, added)


def _common_flags(package: Path) -> list[str]:
    """Read them from this version's own text."""
    try:
        text = read_text(package / "utils/cpp_extension.py")
    except OSError:  # LibTorch, which projects build against with flags of their own
        return []
    common = re.search(r"^COMMON_NVCC_FLAGS\b[^=\n]*= *\[(.*?)\]", text, re.MULTILINE | re.DOTALL)
    standards = re.findall(r"""['"](-std=c\+\+\d\d)['"]""", text)
    flags = re.findall(r"""['"](-[^'"]+)['"]""", common[1] if common else "")
    return [*flags, *sorted(standards)[-1:]]


def listed_targets() -> list[Setting]:
    """The targets that the environment asks for, which count where a script names none."""
    found = []
    for item in re.split("[; ]+", os.environ.get(_ARCH_LIST, "").strip()):
        if match := re.fullmatch(r"(\d+)\.(\d[af]?)(?:\+PTX)?", item):
            found.append(target_setting(match[1] + match[2], match[1] + match[2], _ARCH_LIST))
        elif item:
            found.append(Setting(item, None, _ARCH_LIST).lost("write it as a number, such as 8.6"))
    return found


def under(settings: Sequence[Setting], added: Sequence[Setting]) -> tuple[Setting, ...]:
    """Append the added settings, but for those that the others overrule."""
    decided = {setting.subject for setting in settings if not setting.ignored_because}
    return *settings, *(setting for setting in added if setting.subject not in decided)
