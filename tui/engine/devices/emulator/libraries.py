"""Building a source into a library that the emulator can launch."""

import errno
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from tui import __version__
from tui.engine.base import cache
from tui.engine.base.errors import InputError, MissingToolError
from tui.engine.base.files import Scratch, read_text
from tui.engine.base.jobs import Outcome, in_parallel, progress, run_tool
from tui.engine.base.words import shortened
from tui.engine.cpp.names import demangle
from tui.engine.devices.emulator import NotEmulatedError
from tui.engine.devices.emulator.rewrites import rewritten, with_namespaces, without_bodies
from tui.engine.model import Location
from tui.engine.model.architecture import arch_number
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.compiler import has_no_room
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.tools import header_folders
from tui.engine.toolchain.unit import include_text, macro_text

HERE = Path(__file__).parent
_RUNTIME = ("scheduler.cpp", "memory.cpp", "textures.cpp")
_TRIES = 4  # as one error can hide another
_COMMON = (
    *("-fPIC", "-w", "-fvisibility=hidden", "-fno-strict-aliasing"),
    "-U_FORTIFY_SOURCE",  # it forbids the jumps between threads' stacks
)
_KERNEL = (
    *("-gdwarf-4", "-g1"),  # addr2line names the wrong file in DWARF 5
    *("-O1", "-fwrapv", "-fpermissive", "-fno-threadsafe-statics", "-fsigned-char"),
    *("-ffunction-sections", "-fdata-sections"),  # so that the linker drops host code
    "-fno-gnu-unique",  # or the library could not be unloaded, to reset its variables
)
_LINKED = (
    *("-shared", "-Wl,--gc-sections,--no-undefined"),
    "-Wl,-Ttext=0x4000000",  # the lines of dropped code stay at 0, and would pass for a kernel's
)
# Loading the library would otherwise run the constructors and destructors of the host's globals.
_WITHOUT_HOST_INITIALISERS = """SECTIONS { /DISCARD/ : {
    unit.o(.preinit_array .init_array .init_array.* .fini_array .fini_array.*)
    unit.o(.init .fini .ctors .ctors.* .dtors .dtors.*)
} } INSERT BEFORE .init;
"""
_CHECKED = (
    "-fsanitize=thread,alignment,shift-exponent,float-cast-overflow",
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
)


def build(
    recipe: Recipe,
    kernels: Mapping[str, str],
    variables: Sequence[str] = (),
    is_checked: bool = True,
) -> Path:
    """`kernels` has the C++ name of each symbol, such as `gemm<32>`. `variables` are symbols."""
    compiler = shutil.which("g++")
    if compiler is None:
        raise MissingToolError(
            "The emulator needs a C++ compiler. Install your system's g++ package."
        )
    progress(f"Building {recipe.source.name} for the emulator")
    scratch = Scratch()
    (unit := scratch.path / "unit.cpp").write_text(
        f'#define EMULATED_ARCH {arch_number(recipe.arch) * 10}\n#include "device.h"\n'
        f"{macro_text(recipe)}#define main host_main\n{include_text(recipe)}"
        f"{_entries(kernels, variables)}",
        encoding="utf-8",
    )

    def run(*words: str | Path) -> str:
        outcome = run_tool([compiler, *_COMMON, *words], folder=scratch.path)
        if outcome.status:
            _require_sound_machine(outcome, scratch.path)
            raise _refusal(recipe, Attempt("g++", False, outcome.errors))
        return outcome.output

    standard = max([17, *(int(each.text[-2:]) for each in recipe.used("--std"))])
    flags = [f"-std=gnu++{standard}", *_KERNEL, *(_CHECKED if is_checked else ())]
    folders = [f"-I{each}" for each in (HERE / "include", *recipe.folders)]
    folders += [f"-isystem{each}" for each in header_folders()]
    text = rewritten(run("-E", "-ftrack-macro-expansion=0", *flags, *folders, unit.name))
    text = text.replace(str(scratch.path), "")
    for name in (name for name, code in kernels.items() if name == code):
        text = text.replace(f"enter<{name}>", f"enter<{with_namespaces(name, text)}>")
    own = run("--version") + "".join(read_text(e) for e in sorted(HERE.glob("*.[ch]*")))

    def runtime(name: str) -> Path:
        words = "-std=c++17", "-O2", "-c", HERE / name, "-o"
        return cache.kept(f"{name}.o", own, lambda path: run(*words, path))

    def compile_what_can_be() -> None:
        source = text
        for tries_left in reversed(range(_TRIES)):
            (scratch.path / "unit.ii").write_text(source, encoding="utf-8")
            outcome = run_tool([compiler, *_COMMON, *flags, "-c", "unit.ii"], folder=scratch.path)
            if not outcome.status:
                return
            _require_sound_machine(outcome, scratch.path)
            attempt = Attempt("g++", False, outcome.errors)
            wants = {e.location: _want(e.message) for e in reversed(attempt.diagnostics)}
            if source == (source := without_bodies(source, wants)) or not tries_left:
                raise _refusal(recipe, attempt)

    def library(path: Path) -> None:
        steps: list[Callable[[], object]] = [compile_what_can_be]
        _, *objects = in_parallel(
            lambda step: step(), steps + [partial(runtime, e) for e in _RUNTIME]
        )
        (scratch.path / "unit.ld").write_text(_WITHOUT_HOST_INITIALISERS)
        run(*_LINKED, "-Wl,-T,unit.ld", "unit.o", *map(str, objects), "-o", path)

    linking = _LINKED, _WITHOUT_HOST_INITIALISERS
    return cache.kept("emulated.so", f"{__version__}{own}{flags}{linking}{text}", library)


def _entries(kernels: Mapping[str, str], variables: Sequence[str]) -> str:
    entries = [f'{{"{name}", emulator::enter<{code}>}}' for name, code in kernels.items()]
    for symbol, name in zip(variables, map(demangle, variables), strict=True):
        entries.append(f'{{"{symbol}", nullptr, (void *)&{name}, sizeof({name})}}')
    return f"const emulator::Entry emulator::entries[] = {{{', '.join([*entries, '{}'])}}};\n"


def _want(error: str) -> str:
    if unknown := re.search(r"'([\w:]+)' (was not declared|is not a member)", error):
        return f"a function that needs {unknown[1]}"
    return f"a function that g++ refuses ({shortened(error, 200)})"


def _require_sound_machine(failed: Outcome, scratch: Path) -> None:
    """A full disk or a killed compiler says nothing of what the emulator can run."""
    if has_no_room(failed.errors, scratch):
        raise OSError(errno.ENOSPC, "There is no room to build the emulator's library", scratch)
    if failed.status < 0 or re.search(
        "Killed signal|out of memory|memory exhausted", failed.errors
    ):
        raise InputError("g++ was killed, possibly because memory ran out.")


def _refusal(recipe: Recipe, attempt: Attempt) -> InputError:
    """NVIDIA's compiler has taken the source already, so the want is the emulator's."""
    if "tsan-distinguish-volatile" in attempt.log:
        return MissingToolError("The emulator needs g++ 11 or later.")
    first = next(iter(attempt.diagnostics), None)
    why = f"{first.message} ({first.location})" if first else attempt.complaint
    if unknown := re.search(r"'(\w+)' was not declared|undefined reference to `(.*)'", attempt.log):
        why = f"it has no {unknown[1] or unknown[2]}"
    return NotEmulatedError(f"The emulator cannot build {recipe.source.name}: {why}.")


def location_of(library: Path, offsets: Sequence[int]) -> Location | None:
    """The first that is in the user's own code. addr2line comes with g++'s linker."""
    wanted, tool = [hex(each) for each in offsets if 0 < each < 1 << 40], shutil.which("addr2line")
    lines = run_tool([tool, "-i", "-e", library, *wanted]).output if tool and wanted else ""
    others = (str(HERE), "/usr/include/", "/usr/lib/", *header_folders())
    for file, line in re.findall(r"^(/.*):([1-9]\d*)", lines, re.MULTILINE):
        if not file.startswith(others) and not file.endswith("unit.cpp"):
            return Location(file, int(line))
    return None
