"""The functions of Python and PyTorch that scripts build flags and paths with."""

import glob
import operator
import os
import shlex
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from pathlib import Path

from tui.engine.project.setup_script.values import Unknown, Value, is_known

# A CUDA build on Linux is the one that is analysed.
CONSTANTS: dict[str, Value] = {
    "sys.platform": "linux",
    "os.name": "posix",
    "os.sep": "/",
    "os.path.sep": "/",
    "torch.version.hip": None,
    "torch.utils.cpp_extension.ROCM_HOME": None,
    "torch.utils.cpp_extension.HIP_HOME": None,
    "torch.utils.cpp_extension.IS_HIP_EXTENSION": False,
    "torch.utils.cpp_extension.IS_WINDOWS": False,
}
ALWAYS_SET = ("torch.version.cuda", "torch.utils.cpp_extension.CUDA_HOME")
_OF_TEXT = (
    *("split", "strip", "lstrip", "rstrip", "lower", "upper", "startswith", "endswith"),
    *("removeprefix", "removesuffix"),
)
LONGEST = 10_000  # characters or items, as a script can double either in a loop


def _matches(folder: Path, pattern: str | Path, recursive: bool = True) -> list[str]:
    """Only the project itself is searched."""
    if not Path(os.path.normpath(folder / pattern)).is_relative_to(folder):
        raise ValueError
    found = glob.iglob(str(pattern), root_dir=folder, recursive=recursive)  # noqa: PTH207
    return sorted(islice(found, LONGEST))


def functions(folder: Path, has_defaults: bool) -> dict[str, Callable[..., Value]]:
    """By dotted name, for a script that runs in `folder`.

    With `has_defaults`, an environment variable that is not set here is taken to be unset.
    """

    def environment(name: str, default: Value = None) -> Value:
        """One that is set may be private, and the script a stranger's."""
        return default if has_defaults and name not in os.environ else Unknown(f"${name}")

    def absolute(path: str | Path) -> str:
        return os.path.normpath(folder / path)

    return {
        **{f"os.path.{name}": getattr(os.path, name) for name in ("join", "dirname", "basename")},
        **dict.fromkeys(("os.path.abspath", "os.path.realpath"), absolute),
        "os.path.relpath": lambda path, start=".": os.path.relpath(absolute(path), absolute(start)),
        "os.path.normpath": os.path.normpath,
        "os.path.exists": lambda path: os.path.exists(absolute(path)),
        "os.path.isdir": lambda path: os.path.isdir(absolute(path)),
        "os.getcwd": lambda: str(folder),
        **dict.fromkeys(("os.getenv", "os.environ.get"), environment),
        **dict.fromkeys(("pathlib.Path", "pathlib.PurePath"), Path),
        "pathlib.Path.cwd": lambda: folder,
        **dict.fromkeys(("glob.glob", "glob.iglob"), partial(_matches, folder)),
        **dict.fromkeys(("str", "os.fspath"), _as_text),
        "shlex.split": shlex.split,
        "platform.system": lambda: "Linux",
        "torch.cuda.is_available": lambda: True,
        "itertools.product": lambda *lists: [*map(list, islice(product(*lists), LONGEST))],
        "int": int,
        "bool": bool,
        "len": len,
    }


def _as_text(value: Value) -> str:
    if isinstance(value, list | dict):
        raise TypeError
    return str(value)


def joined(parts: list[Value], code: str) -> Value:
    """Concatenate text, of which some may be unknown."""
    text = ""
    for part in parts:
        if not is_known(part) or isinstance(part, list | dict) or len(text) > LONGEST:
            return Unknown(code, text + (part.prefix if isinstance(part, Unknown) else ""))
        text += str(part)
    return text


def filled(template: str, mark: str, values: list[Value], code: str) -> Value:
    """Put values in place of `{}` or `%s`."""
    first, *pieces = template.split(mark)
    if len(pieces) != len(values):
        return Unknown(code, template.partition(mark[0])[0])
    return joined([first, *(p for pair in zip(values, pieces, strict=True) for p in pair)], code)


def method_of(owner: Value, name: str, folder: Path, code: str) -> Callable[..., Value] | None:
    """Find a method that needs no argument to be known."""
    methods: dict[str, Callable[..., Value]] = {}
    if isinstance(owner, list) and len(owner) <= LONGEST:
        methods = {
            "append": owner.append,
            "extend": lambda more: owner.extend(items_of(more, code)),
            "insert": owner.insert,
            "remove": owner.remove,
            "copy": owner.copy,
        }
    elif isinstance(owner, dict):
        methods = {
            method: getattr(owner, method) for method in ("get", "setdefault", "update", "copy")
        }
        methods["items"] = lambda: [list(pair) for pair in owner.items()]
    elif isinstance(owner, str):
        methods = {method: getattr(owner, method) for method in _OF_TEXT}
        methods["format"] = lambda *values: filled(owner, "{}", list(values), code)
        methods["join"] = lambda items: joined([p for i in items for p in (owner, i)][1:], code)
        methods["replace"] = lambda old, new: joined(
            [part for piece in owner.split(old) for part in (new, piece)][1:], code
        )
    elif isinstance(owner, Path):
        methods = {
            **dict.fromkeys(
                ("resolve", "absolute"), lambda: Path(os.path.normpath(folder / owner))
            ),
            **dict.fromkeys(("exists", "is_dir"), lambda: os.path.exists(folder / owner)),
            "joinpath": owner.joinpath,
            "as_posix": owner.as_posix,
            "glob": lambda pattern: [*map(Path, _matches(folder, owner / pattern))],
            "rglob": lambda pattern: [*map(Path, _matches(folder, owner / "**" / pattern))],
        }
    return methods.get(name)


def items_of(value: Value, code: str) -> list[Value]:
    if isinstance(value, list | dict):
        return list(value)
    return [value if isinstance(value, Unknown) else Unknown(code)]


COMPARISONS: dict[str, Callable[[Value, Value], bool]] = {
    **dict.fromkeys(("Eq", "Is"), operator.eq),
    **dict.fromkeys(("NotEq", "IsNot"), operator.ne),
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
}
