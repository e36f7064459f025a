"""Loading a project's modules on demand: asking for a name runs only what that name needs."""

import ast
import builtins
import importlib
import importlib.util
import linecache
import sys
import tokenize
import traceback
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from itertools import groupby, pairwise
from pathlib import Path
from types import ModuleType
from typing import Any

from .reads import INSTALLED
from .slices import STAR, Slices, Statement

texts: dict[str, str] = {}  # of the files that were loaded, by path
_failures: dict[str, BaseException] = {}  # why a name is not set
_WHOLE = ("triton", "torch", "numpy")  # even where they are checked out inside the project


class _Provider:
    """A module's `__getattr__`. Triton lets a kernel use only modules of the plain type."""

    def __init__(self, module: ModuleType, slices: Slices) -> None:
        self._names, self.slices = vars(module), slices
        self._done: set[Statement] = set()
        self._asked: set[str] = set()  # and not yet answered, as in a circular import

    def __call__(self, name: str) -> Any:
        if name not in self._asked and name != "__all__":
            self._asked.add(name)
            try:
                self._provide(name)
            finally:
                self._asked.discard(name)
            if name in self._names:
                return self._names[name]
            if self.slices.setters(name) and name in _failures:
                raise _failures[name]
        raise AttributeError(f"module '{self._names['__name__']}' has no attribute '{name}'")

    def _provide(self, name: str) -> None:
        needed, unset = self.slices.needed_for(name)
        for other in unset if needed else () if name.startswith("__") else [name]:
            if other not in self._names and not hasattr(builtins, other):
                self._take_from_stars(other)
        for _, group in groupby(needed, lambda found: (*found.blocks, found.node)[0]):
            pending = [s for s in group if not (s in self._done and self.slices.is_set_once(s))]
            if pending:
                self._run(pending)

    def _run(self, statements: Sequence[Statement]) -> None:
        """A failure counts only if the name is then used, as most of a slice never is."""
        try:
            exec(self.slices.compiled(statements), self._names)
        except (Exception, SystemExit) as error:
            for name in {name for statement in statements for name in statement.sets}:
                self._names.pop(name, None)
                _failures[name] = root_cause(error)
        else:
            self._done.update(statements)

    def _take_from_stars(self, name: str) -> None:
        for statement in reversed(self.slices.setters(STAR)):
            assert isinstance(statement.node, ast.ImportFrom)
            target = "." * statement.node.level + (statement.node.module or "")
            try:
                other = importlib.import_module(target, self._names["__package__"])
                self._names[name] = getattr(other, name)
            except AttributeError:
                continue
            except Exception as error:
                _failures[name] = error
            else:
                return


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing `package.chunk` must not hide the `chunk` that the package goes on to set."""
        if not (isinstance(value, ModuleType) and vars(self)["__getattr__"].slices.setters(name)):
            super().__setattr__(name, value)


def root_cause(error: BaseException) -> BaseException:
    """Give the failure that left a name unset, in place of the error of using that name."""
    words = str(error).replace("'", " ").replace('"', " ").split()
    if isinstance(error, NameError) or "NameError(" in str(error):
        return next(
            (_failures[a] for a, b in pairwise(words) if b == "is" and a in _failures), error
        )
    return error


def place_of(error: BaseException) -> tuple[str, int] | None:
    """Find the innermost line of the project's that it came through."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return error.filename, error.lineno
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next(((f.filename, f.lineno or 1) for f in frames if f.filename in texts), None)


def _prepare(module: ModuleType, file: str, text: str) -> None:
    # Triton reads a function's source through this cache, which never checks an entry with no time.
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    slices = Slices(text, file)
    vars(module)["__getattr__"] = _Provider(module, slices)
    inside = Path(file).parent.iterdir() if Path(file).stem == "__init__" else ()
    if any(slices.setters(entry.stem) for entry in inside):
        module.__class__ = _Package


def read(file: str) -> str:
    with tokenize.open(file) as stream:
        return texts.setdefault(file, stream.read())


class _Importer:
    """Finds modules as Python would, and slices those of the project."""

    def __init__(self, root: Path, package: str) -> None:
        self._root, self._package = root, package

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top in _WHOLE:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.origin and spec.origin.endswith(".py"):
            file = Path(spec.origin).resolve()
            is_inside = file.is_relative_to(self._root) and not INSTALLED & set(file.parts)
            if top == self._package or (is_inside and top not in sys.stdlib_module_names):
                spec.loader, spec.origin = self, str(file)  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ModuleType(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__file__)
        _prepare(module, file, read(file))


def _package_folders(file: Path) -> list[Path]:
    """List the packages that a file is in, innermost first."""
    nodes = ast.walk(ast.parse(read(str(file)), str(file)))
    depth = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)
    folders: list[Path] = []
    for folder in file.parents:
        is_package = len(folders) < depth or (folder / "__init__.py").is_file()
        if not (is_package and folder.name and "." not in folder.name):
            break
        folders.append(folder)
    return folders


def open_project(file: Path, root: Path) -> str:
    """Make what the file imports be found, and sliced. Returns the name of its package."""
    packages = _package_folders(file)
    home = packages[-1].parent if packages else file.parent
    above = [folder for folder in file.parents if folder.is_relative_to(root)]
    if not INSTALLED & set(home.parts):
        sys.path.insert(0, str(home))
    sys.path += [str(folder) for folder in (home, *above) if str(folder) not in sys.path]
    top = packages[-1].name if packages else ""
    sys.meta_path.insert(0, _Importer(min(root, home, key=lambda path: len(path.parts)), top))
    return ".".join(folder.name for folder in reversed(packages))


def module_of(file: Path, package: str, text: str | None = None) -> ModuleType:
    """Make a module of the file, or of a text that stands at its lines. None of it runs yet."""
    name = f"{package}.{file.stem}" if package else file.stem
    name = package if file.stem == "__init__" else name
    module = ModuleType(name)
    vars(module).update(__file__=str(file), __package__=package)
    if name == package:
        vars(module)["__path__"] = [str(file.parent)]
    if text is None and (package or name not in (*_WHOLE, *sys.stdlib_module_names)):
        sys.modules.setdefault(name, module)
    _prepare(module, str(file), read(str(file)) if text is None else text)
    return module


def outside_folders(root: Path) -> Iterable[str]:
    """List the folders in which installing a package would change what is loaded."""
    for folder in map(Path, sys.path):
        if INSTALLED & set(folder.parts) or not folder.is_relative_to(root):
            yield str(folder)
