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
from tui.engine.cpp.names import demangle
from tui.engine.devices.emulator import NotEmulatedError
from tui.engine.devices.emulator.rewrites import rewritten, with_plain_kernels_renamed
from tui.engine.devices.emulator.stubs import stubs_for, without_refused
from tui.engine.devices.emulator.variables import with_gaps
from tui.engine.model.architecture import arch_number
from tui.engine.toolchain import absent_headers
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.compiler import has_no_room
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.tools import header_folders
from tui.engine.toolchain.unit import include_text, macro_text

HERE = Path(__file__).parent
_TRIES = 6  # as one error can hide another
_COMMON = (
    *("-fPIC", "-w", "-fvisibility=hidden", "-fno-strict-aliasing"),
    "-U_FORTIFY_SOURCE",  # it forbids the jumps between threads' stacks
    "-fno-gnu-unique",  # or the library could not be unloaded, to reset its variables
)
_KERNEL = (
    *("-gdwarf-4", "-g1"),  # addr2line names the wrong file in DWARF 5
    *("-O1", "-fwrapv", "-fpermissive", "-fno-threadsafe-statics", "-fsigned-char"),
    *("-ffunction-sections", "-fdata-sections"),  # so that the linker drops host code
    "-fno-tree-loop-im",  # which would load variables that the source does not, and so race
    "-fdiagnostics-column-unit=byte",
    "-fno-section-anchors",  # which would take variables to lie side by side
)
_LINKED = (
    *("-shared", "-Wl,--gc-sections,--no-undefined"),
    "-Wl,--allow-multiple-definition",  # of host code, such as each source's main
    "-Wl,-Ttext=0x4000000",  # the lines of dropped code stay at 0, and would pass for a kernel's
)
# Loading the library would otherwise run the constructors and destructors of the host's globals.
_WITHOUT_HOST_INITIALISERS = """SECTIONS { /DISCARD/ : {
    unit*.o(.preinit_array .init_array .init_array.* .fini_array .fini_array.*)
    unit*.o(.init .fini .ctors .ctors.* .dtors .dtors.*)
} } INSERT BEFORE .init;
"""
_OF_A_TOOLKIT = ("cuda_runtime.h", "cub/cub.cuh", "cuda/std/version", "thrust/version.h")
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
    other_kernels: Sequence[str] = (),
) -> Path:
    """`kernels` has the C++ name of each symbol, such as `gemm<32>`. The lists are symbols."""
    compiler = shutil.which("g++")
    if compiler is None:
        raise MissingToolError(
            "The emulator needs a C++ compiler. Install your system's g++ package."
        )
    progress(f"Building {recipe.source.name} for the emulator")
    builder = _Builder(compiler, recipe, _CHECKED if is_checked else ())
    text = builder.preprocessed(recipe, _entries(kernels, variables))
    plain = {symbol for symbol in (*kernels, *other_kernels) if demangle(symbol) == symbol}
    text = with_plain_kernels_renamed(text, plain)
    texts = [text, *map(builder.preprocessed, recipe.linked)]
    made_from = (
        __version__,
        builder.runtime_text,
        builder.flags,
        _LINKED,
        _WITHOUT_HOST_INITIALISERS,
    )
    return cache.kept("emulated.so", f"{made_from}{''.join(texts)}", partial(builder.link, texts))


class _Builder:
    def __init__(self, compiler: str, recipe: Recipe, checks: Sequence[str]) -> None:
        self._compiler, self._recipe, self._scratch = compiler, recipe, Scratch()
        standard = max([17, *(int(setting.text[-2:]) for setting in recipe.used("--std"))])
        self.flags = [f"-std=gnu++{standard}", *_KERNEL, *checks]
        # CUB's device-wide algorithms are for host code, and g++ cannot compile them.
        (self._scratch.path / "cub/device").mkdir(parents=True)
        for header in (
            path for folder in header_folders() for path in Path(folder).glob("cub/device/*.cuh")
        ):
            self._write(f"cub/device/{header.name}", "#include <cub/cub.cuh>")
        files = HERE / "runtime.h", *sorted(HERE.glob("runtime/*"))
        self.runtime_text = self._run("--version") + "".join(map(read_text, files))

    def _try(self, *words: str | Path) -> Outcome:
        outcome = run_tool([self._compiler, *_COMMON, *words], folder=self._scratch.path)
        if outcome.status:
            _require_sound_machine(outcome, self._scratch.path)
        return outcome

    def _run(self, *words: str | Path) -> str:
        if (outcome := self._try(*words)).status:
            raise _refusal(self._recipe, Attempt("g++", False, outcome.errors))
        return outcome.output

    def _write(self, name: str, text: str) -> str:
        (self._scratch.path / name).write_text(text, encoding="utf-8")
        return name

    def preprocessed(self, recipe: Recipe, ending: str = "") -> str:
        unit = self._write(
            "unit.cpp",
            f'#define EMULATED_ARCH {arch_number(recipe.arch) * 10}\n#include "device.h"\n'
            f"{macro_text(recipe)}#define main host_main\n{include_text(recipe)}{ending}",
        )
        folders = [
            f"-I{HERE / 'include'}",
            "-isystem.",
            *(f"-isystem{path}" for path in header_folders()),
        ]
        # A toolkit's own headers come last, for what NVIDIA's wheels lack, such as cublas_v2.h.
        folders += (
            f"{'-idirafter' if _is_toolkits(path) else '-I'}{path}" for path in recipe.folders
        )
        folders.append(f"-idirafter{absent_headers.FOLDER}")
        # NVIDIA's compiler has done without any absent header, so only host code needs it.
        words, tried = ("-E", "-ftrack-macro-expansion=0", *self.flags, *folders, unit), set()
        while absent := Attempt("g++", False, (outcome := self._try(*words)).errors).missing_header:
            if absent in tried or not absent_headers.stand_in_for(absent, self._scratch.path):
                break
            tried.add(absent)
        if outcome.status:
            raise _refusal(self._recipe, Attempt("g++", False, outcome.errors))
        return rewritten(outcome.output).replace(str(self._scratch.path), "")

    def _runtime(self) -> Path:
        """One unit, so that the checks of an access are inlined in its hook."""
        sources = sorted(HERE.glob("runtime/*.cpp"))
        unit = self._write("runtime.cpp", "".join(f'#include "{path}"\n' for path in sources))
        words = "-std=c++17", "-O2", "-fno-exceptions", "-c", unit, "-o"
        return cache.kept("runtime.o", self.runtime_text, lambda path: self._run(*words, path))

    def _compiled(self, name: str, text: str) -> Path:
        for tries_left in reversed(range(_TRIES)):
            outcome = self._try(*self.flags, "-S", self._write(f"{name}.ii", text))
            if not outcome.status:
                break
            if not tries_left or text == (text := without_refused(text, outcome.errors)):
                raise _refusal(self._recipe, Attempt("g++", False, outcome.errors))
        assembly = with_gaps(read_text(self._scratch.path / f"{name}.s"))
        assembly = re.sub(r"\b_Zn[wa]m\b", "emulator_malloc", assembly)  # new, and new[]
        self._run("-c", self._write(f"{name}.s", assembly))
        return Path(f"{name}.o")

    def link(self, texts: Sequence[str], library: Path) -> None:
        steps: list[Callable[[], Path]] = [
            *(partial(self._compiled, f"unit{at}", text) for at, text in enumerate(texts)),
            self._runtime,
        ]
        script = self._write("unit.ld", _WITHOUT_HOST_INITIALISERS)
        objects = in_parallel(lambda step: step(), steps)
        words: list[str | Path] = [*_LINKED, f"-Wl,-T,{script}", *objects, "-o", library]
        if (outcome := self._try(*words, "-Wl,--no-demangle")).status:
            missing = dict.fromkeys(re.findall(r"undefined reference to `(\w+)'", outcome.errors))
            self._run(*words, self._write("stubs.cpp", stubs_for(missing)))


def _is_toolkits(folder: Path) -> bool:
    return any((folder / name).exists() for name in _OF_A_TOOLKIT)


def _entries(kernels: Mapping[str, str], variables: Sequence[str]) -> str:
    entries = [f'{{"{name}", emulator::enter<{code}>}}' for name, code in kernels.items()]
    for symbol, name in zip(variables, map(demangle, variables), strict=True):
        entries.append(f'{{"{symbol}", nullptr, (void *)&{name}, sizeof({name})}}')
    return f"const emulator::Entry emulator_entries[] = {{{', '.join([*entries, '{}'])}}};\n"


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
    if re.search("tsan-distinguish-volatile|fdiagnostics-column-unit", attempt.log):
        return MissingToolError("The emulator needs g++ 11 or later.")
    first = next(iter(attempt.diagnostics), None)
    why = f"{first.message} ({first.location})" if first else attempt.complaint
    if unknown := re.search(r"'(\w+)' was not declared|undefined reference to `(.*)'", attempt.log):
        why = f"it has no {unknown[1] or unknown[2]}"
    return NotEmulatedError(f"The emulator cannot build {recipe.source.name}: {why}.")
