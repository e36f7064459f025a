"""A folder of inputs, such as a project or the cache of Triton, Inductor, CuPy or PyTorch."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from tui.engine.discovery import head_of, walk
from tui.engine.errors import InputError, NoKernelsError, NoKernelsInSourceError
from tui.engine.files import stamp_of
from tui.engine.jobs import checkpoint, in_parallel, progress
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.readers import amd_folder, cuda_source, roofline
from tui.engine.readers.formats import profiles_first, read_file, reader_for
from tui.engine.user_files import text_in


def read_folder(folder: Path, options: Options, previous: Report | None = None) -> Report:
    """Members of `previous` whose files have not changed are kept."""
    if amd_folder.is_workload(next(walk(folder), (folder, []))[1]):
        return amd_folder.read(folder, options)
    progress(f"Searching {folder}")
    kept = {each.path: each for each in (previous.members if previous else ())}
    stamps = {}
    paths, headers = [], []
    for place, names in list(walk(folder)):  # a folder past the limit is refused before any reading
        stamps[place] = stamp_of(place)  # changes when a file is added
        if amd_folder.is_workload(names):
            paths.append(place)
            continue
        paths += _inputs(place, names)
        headers += [place / name for name in names if name.lower().endswith(".cuh")]

    def attempt(path: Path, options: Options = options) -> Report | InputError:
        if path in kept and not kept[path].is_outdated:
            return kept[path]
        try:
            return (amd_folder.read if path.is_dir() else read_file)(path, options)
        except InputError as error:
            return error

    results = profiles_first(paths, options, attempt)
    # A header comes in through a file that includes it, and else on its own.
    included = {file.resolve() for each in results.values() for file in each.stamps}
    alone = [each for each in headers if _has_kernels(each) and each.resolve() not in included]
    results.update(zip(alone, in_parallel(attempt, alone), strict=True))
    members, failures, hints = [], [], []
    for path, result in results.items():
        stamps.update({path: stamp_of(path), **result.stamps})
        if isinstance(result, Report):
            members.append(result)
        elif isinstance(result, NoKernelsInSourceError) and result.has_templates:
            hints.append(str(result))
        elif not isinstance(result, NoKernelsError):
            failures.append(str(result))
    if not (members or failures) and (found := _rooflines_in(folder, options)):
        return replace(found, stamps=stamps)
    if not members:
        failures = failures or hints
        more = f"\n{len(failures) - 1} more files failed." if len(failures) > 1 else ""
        none = f"{folder} holds no kernels that gpulens can read."
        error = InputError(failures[0] + more if failures else none)
        error.stamps = stamps
        raise error
    return Report(
        folder,
        "folder",
        tuple(kernel for member in members for kernel in member.kernels),
        tuple(dict.fromkeys(arch for member in members for arch in member.architectures)),
        notes=tuple(dict.fromkeys([*(note for each in members for note in each.notes), *hints])),
        stamps=stamps,
        members=tuple(members),
        failures=tuple(failures),
    )


def _rooflines_in(folder: Path, options: Options) -> Report | None:
    try:
        return roofline.read(folder, options)
    except NoKernelsError:
        return None


def _has_kernels(header: Path) -> bool:
    try:
        return "__global__" in text_in(header, cuda_source.LIMIT)
    except InputError:
        return False


def _inputs(place: Path, names: list[str]) -> list[Path]:
    @cache
    def has_module() -> bool:
        return any(_is_input(place / name, has_module) for name in names if name.endswith(".so"))

    return [place / name for name in names if _is_input(place / name, has_module)]


def _is_input(path: Path, has_module: Callable[[], bool]) -> bool:
    """Caches keep each kernel in several forms. The one that runs is the one to show."""
    if path.name.startswith(".") or not os.path.isfile(path):  # noqa: PTH113
        return False
    if path.suffix == ".ptx" and path.with_suffix(".cubin").exists():  # Triton
        return False
    if path.name.endswith(".cubin.cu"):  # CuPy
        return False
    is_built_into_module = path.suffix in (".o", ".cu") and path.with_name("build.ninja").exists()
    if is_built_into_module and has_module():  # PyTorch
        return False
    if path.is_symlink() and path.resolve().parent == path.parent.resolve():  # libx.so -> libx.so.1
        return False
    checkpoint()
    try:
        belongs = getattr(reader_for(head := head_of(path), path), "belongs_in_folder", None)
        return bool(belongs and belongs(head, path))
    except (InputError, OSError):
        return False
