"""A folder of inputs, such as a project or the cache of Triton, Inductor, CuPy or PyTorch."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from mmap import PROT_READ, mmap
from pathlib import Path

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import Glob, Stamp, real_path, stamp_of, stamps_of
from tui.engine.base.jobs import checkpoint, progress
from tui.engine.base.user_files import head_of, reading, text_in
from tui.engine.cpp.definitions import definitions_in, kernel_macros
from tui.engine.cpp.dependents import launching_templates, words_in
from tui.engine.cpp.literals import blanked
from tui.engine.cpp.names import base_name
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model import Report
from tui.engine.project.folders import walk
from tui.engine.project.options import Options
from tui.engine.project.settings_file import FILE_NAME, places_for
from tui.engine.readers import amd_folder, cuda_source, roofline
from tui.engine.readers.cubin import debug_build
from tui.engine.readers.formats import DEVICE_CODE, reader_for
from tui.engine.readers.triton.cached import as_one_cache
from tui.engine.toolchain.compile_commands import compiled_as_cuda
from tui.engine.toolchain.recipe import recipe_for
from tui.engine.toolchain.tools import is_system_header
from tui.engine.toolchain.unit import macro_text

KIND = "folder"
_LAUNCH = re.compile("<<<|hipLaunchKernelGGL")
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*[<"]([^>"\n\0]+)')
_FATBIN_MAGIC = b"\x50\xed\x55\xba"
_ELF_HEADER = 64  # bytes
_BUILT = (*DEVICE_CODE, ".o", ".so", ".a", ".ncu-rep", ".ncu-repz")


@dataclass
class Contents:
    folder: Path
    stamps: dict[Path | Glob, Stamp]
    inputs: list[Path] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)  # C++ files, which may or may not be CUDA
    refusals: dict[Path, InputError] = field(default_factory=dict)  # of the folders inside


def contents_of(folder: Path, options: Options) -> Contents:
    progress(f"Searching {folder}")
    contents = Contents(folder, stamps_of(places_for(folder)))
    seen: set[Path] = set()
    # A folder past the limit is refused before any reading.
    for place, names in list(walk(folder, contents.refusals.__setitem__, options.skipped)):
        contents.stamps[place] = stamp_of(place)  # changes when a file is added
        if FILE_NAME in names:
            contents.stamps |= stamps_of([place / FILE_NAME])
        if amd_folder.is_workload(names):
            contents.inputs.append(place)
            continue
        for path, is_input in _files(place, names):
            if (real := real_path(path)) not in seen:
                seen.add(real)
                (contents.inputs if is_input else contents.sources).append(path)
    if not (contents.inputs or contents.sources or contents.refusals):
        from tui.engine.readers.traces.files import traces_in

        contents.inputs += traces_in(folder)
    contents.stamps |= stamps_of([*contents.inputs, *contents.sources])
    return contents


def _files(place: Path, names: list[str]) -> Iterator[tuple[Path, bool]]:
    """The files worth reading, and whether each is an input for certain."""

    modules = [place / name for name in names if name.endswith(".so") and "build.ninja" in names]
    as_cuda = cache(lambda: compiled_as_cuda(place))
    for path in (place / name for name in names if not name.startswith(".")):
        if path.suffix.lower() in cuda_source.CPP_SUFFIXES:
            yield path, real_path(path) in as_cuda()
        elif path.suffix.lower() in cuda_source.HEADER_SUFFIXES:
            yield path, False
        elif not any(_is_built_into(module, path) for module in modules) and _is_input(path):
            yield path, True


def _is_built_into(module: Path, path: Path) -> bool:
    """PyTorch leaves an extension's source and objects beside it. Only proof passes one over."""
    if path.suffix not in (".o", ".cu"):
        return False
    try:
        with reading(path), module.open("rb") as file, mmap(file.fileno(), 0, prot=PROT_READ) as so:
            if path.suffix == ".o":  # a linker copies device code as it is
                content = path.read_bytes()
                start = content.index(_FATBIN_MAGIC)
                size = int.from_bytes(content[start + 8 : start + 16], "little")
                return so.find(content[start : start + 16 + size]) >= 0
            text = text_in(path, cuda_source.LIMIT)
            defined = definitions_in(path, text, kernel_macros([text]))
            names = [base_name(definition.name).encode() for definition in defined]
            is_held = all(
                so.find(b"%d%s" % (len(name), name)) >= 0 or so.find(b"\0%s\0" % name) >= 0
                for name in names
            )
            is_current = path.stat().st_mtime_ns <= module.stat().st_mtime_ns
            is_own = bool(names) or "#include <torch/" in text
            return is_own and is_held and is_current and so.find(_FATBIN_MAGIC) >= 0
    except (InputError, OSError, ValueError):
        return False


def _is_input(path: Path) -> bool:
    """Caches keep each kernel in several forms. The one that runs is the one to show."""
    if path.suffix in (".ptx", ".sass") and os.path.exists(path.with_suffix(".cubin")):  # Triton
        return False
    if path.name.endswith(".cubin.cu"):  # CuPy
        return False
    is_alias = path.is_symlink() and real_path(path).parent == real_path(path.parent)
    if is_alias and os.path.exists(path):  # x.so -> x.so.1
        return path.suffix.lower() == ".cu" and real_path(path).suffix != ".cu"
    if path.suffix.lower() == ".cu":
        return True
    checkpoint()
    try:
        belongs = getattr(
            reader := reader_for(head := head_of(path), path), "belongs_in_folder", None
        )
        is_damaged = (
            reader is None or len(head) < _ELF_HEADER
        ) and path.suffix.lower() in DEVICE_CODE
        return is_damaged or bool(belongs and belongs(head, path))
    except (InputError, OSError):
        return path.suffix.lower() in _BUILT  # reading it says what is wrong


def named_by_includes(units: Sequence[Path], among: Sequence[Path]) -> list[Path]:
    """The units that an `#include` may mean, which are best compiled after the others."""
    names: set[str] = set()
    for path in dict.fromkeys(among) if units else ():
        checkpoint()
        with suppress(InputError), reading(path):
            included = _INCLUDE.findall(text_in(path, cuda_source.LIMIT))
            names.update(map(os.path.basename, included))
    return [path for path in units if path.name in names]


def with_kernels(sources: Sequence[Path], among: Sequence[Path], options: Options) -> list[Path]:
    """The sources that define a kernel, or that launch one and may so instantiate it.

    A macro for `__global__` is looked for in them, their headers, their flags and `among` others.
    """
    recipes = []
    for neighbour in {source.parent: source for source in sources}.values():
        with suppress(InputError):  # compiling it says what is wrong
            recipes.append(recipe_for(neighbour, options, installed_gpu))
    searched = dict.fromkeys(folder for recipe in recipes for folder in recipe.folders)
    texts: dict[Path, str] = {}
    included: dict[Path, list[Path]] = defaultdict(list)
    pending = [*among, *sources] if sources else []
    while pending:
        checkpoint()
        if (path := pending.pop()) not in texts:
            with suppress(InputError), reading(path):
                texts[path] = text_in(path, cuda_source.LIMIT)
                names = _INCLUDE.findall(texts[path])
                places = (folder / name for folder in (path.parent, *searched) for name in names)
                headers = (real_path(place) for place in places if os.path.isfile(place))
                included[path] += (header for header in headers if not is_system_header(header))
                pending += included[path]
    macros = kernel_macros([*map(macro_text, recipes), *texts.values()])

    launchers = {path: launching_templates(text) for path, text in texts.items() if "<<<" in text}

    def calls_a_launcher(path: Path) -> bool:
        seen, pending = set[Path](), [path] if any(launchers.values()) else []
        while pending:
            seen.update(new := set(included[pending.pop()]) - seen)
            pending += new
        names = {name for header in seen for name in launchers.get(header, ())}
        return bool(names and names & words_in(blanked(texts[path])))

    def has_kernels(path: Path) -> bool:
        if (text := texts.get(path)) is None:
            return os.path.exists(path)  # reading it says what is wrong
        is_unit = path.suffix.lower() in cuda_source.CPP_SUFFIXES
        launches = _LAUNCH.search(text) and _LAUNCH.search(blanked(text))
        is_launching = is_unit and (launches or calls_a_launcher(path))
        return bool(is_launching or definitions_in(path, text, macros))

    return list(filter(has_kernels, sources))


def _without_debug_copies(members: list[Report]) -> list[Report]:
    """A debug build adds nothing where its kernels are also there optimised."""
    debug = [member for member in members if any(debug_build(member.path, member.kernels))]
    optimised = {kernel.name for m in members if m not in debug for kernel in m.kernels}
    copies = [m for m in debug if optimised.issuperset(kernel.name for kernel in m.kernels)]
    return [member for member in members if member not in copies]


def folder_report(contents: Contents, read: Mapping[Path, Report], options: Options) -> Report:
    folder, stamps = contents.folder, dict(contents.stamps)
    members = [read[path] for path in (*contents.inputs, *contents.sources) if path in read]
    for member in members:
        stamps.update(member.stamps)
    members = as_one_cache(
        [m for m in members if not m.is_empty or m.error or m.sources or m.unchecked]
    )
    members += (Report(path, KIND, (), error=error) for path, error in contents.refusals.items())
    members = _without_debug_copies(members)
    if not members:
        with suppress(NoKernelsError):
            return replace(roofline.read(folder, options), stamps=stamps)
    notes = (note for member in members if member.kernels for note in member.notes)
    return Report(
        folder,
        KIND,
        tuple(kernel for member in members for kernel in member.kernels),
        tuple(dict.fromkeys(arch for member in members for arch in member.architectures)),
        notes=tuple(dict.fromkeys(notes)),
        stamps=stamps,
        members=tuple(members),
    )
