"""A Python file that defines Triton kernels. It is loaded only where the user has allowed that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import Glob, Stamp, real_path, stamps_of
from tui.engine.base.user_files import Limit, reading
from tui.engine.base.words import listed
from tui.engine.cpp.ignore_comments import is_left_out
from tui.engine.cpp.names import matches_name
from tui.engine.cpp.sources import source_of_text
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model import Build, Flag, Kernel, Location, Report, Unchecked
from tui.engine.model.compile_errors import CompileError, Diagnostic
from tui.engine.model.triton import OPTIONS
from tui.engine.project.options import Options, parse_arch
from tui.engine.project.settings_file import FILE_NAME, project_for
from tui.engine.project.triton_options import spelled
from tui.engine.python.inductor import Generated, generated_in
from tui.engine.python.kernels import Function, functions_in, kernels_in
from tui.engine.python.syntax import parsed
from tui.engine.readers.triton import inductor_calls, wanting
from tui.engine.readers.triton.calls import Call, asked_of, completed, names_of, without_others_grid
from tui.engine.readers.triton.python_file import KIND, NOT_LOADED
from tui.engine.readers.triton.variants import Unpacker, constexprs_of, name_of, named
from tui.engine.toolchain.hip_targets import wanted_amd_target
from tui.engine.toolchain.targets import Target, default_target, not_shown
from tui.engine.toolchain.triton import captures
from tui.engine.toolchain.triton.bundle import Bundle, Entry, Failure
from tui.engine.toolchain.triton.compiler import compiled, text_of
from tui.engine.toolchain.triton.pythons import described_gpu

if TYPE_CHECKING:
    from tui.engine.spec.cases import Spec

LIMIT = Limit(16 << 20, "Python source")
_JIT = re.compile(r"^\s*@\s*(?:triton|gluon)\.jit\b", re.MULTILINE)
_REFUSED_CONFIGURATION = "tl.static_assert"  # the autotuner passes over such a one


class Wanted(NamedTuple):
    function: Function
    calls: Sequence[Call]
    generated: Generated | None = None


def defines_kernels(path: Path) -> bool:
    if path.stat().st_size > LIMIT.most_bytes or b"jit" not in path.read_bytes():
        return False
    text = text_of(path) or ""
    return bool(generated_in(text) or kernels_in(text) or (_JIT.search(text) and _error_in(text)))


def _error_in(text: str) -> SyntaxError | None:
    try:
        parsed(text)
    except SyntaxError as error:
        return error
    return None


def checked_text(path: Path) -> str:
    """Read it, and refuse one that defines no Triton function."""
    LIMIT.check(path)
    if (text := text_of(path)) is None:
        path.read_bytes()  # for the system's own error
        raise InputError(f"{path} is not text in the encoding that Python would read it in.")
    if _JIT.search(text) and (error := _error_in(text)):
        failure = Failure(f"SyntaxError: {error.msg}", str(real_path(path)), error.lineno or 1)
        raise _compile_error(path, [failure])
    if not (generated_in(text) or functions_in(text)):
        raise NoKernelsError(
            f"{path} is Python that defines no Triton kernel, so it is not loaded. If it launches "
            f"some, run `gpulens capture -- python {path}`. Other kernels are in the cache that it "
            "leaves: /tmp/torchinductor_$USER or ~/.cupy/kernel_cache."
        )
    return text


def read(path: Path, options: Options, specs: Sequence["Spec"] = ()) -> Report:
    stamps = stamps_of([path, captures.launches_file(path)])
    if real_path(path) not in options.triton.allowed:
        return not_loaded(path)
    stamps |= stamps_of([Glob(real_path(path).parent, "*.toml")])
    try:
        text = checked_text(path)
        wanted = [*_wanted(path, text, options, specs or _specs_beside(path))]
        report = read_calls(path, text, wanted, options)
    except InputError as error:
        error.stamps = {**stamps, **error.stamps}
        raise
    return replace(report, stamps={**report.stamps, **stamps})


def read_through(spec: "Spec", options: Options) -> Report:
    """Open a spec's kernels. Opening it is no consent to load the file that it names."""
    path, first = spec.beside(spec.cases[0].source), spec.cases[0]
    if real_path(path) not in options.triton.allowed:
        with reading(path):
            return not_loaded(path)
    own = tuple(dict.fromkeys(case.kernel for case in spec.cases))
    options = replace(options, triton=options.triton._replace(kernels=own))
    if first.arch and not options.arch:
        options = replace(options, arch=parse_arch(first.arch))
    with reading(path):
        return read(path, options, [spec])


def not_loaded(path: Path) -> Report:
    stamps = stamps_of([path])
    if not _JIT.search(text_of(path) or ""):
        checked_text(path)
    reason = "It defines Triton kernels, and loading Python runs code."
    advice = f"Name the file itself to load it, or put it in `exclude` at the top of {FILE_NAME}."
    gap = Unchecked("input", str(path), reason, advice, str(path))
    return Report(path, NOT_LOADED, (), stamps=stamps, unchecked=(gap,))


def _specs_beside(path: Path) -> list["Spec"]:
    others = Glob(real_path(path).parent, "*.toml").matches
    if all(other.name in (FILE_NAME, "pyproject.toml") for other in others):
        return []
    from tui.engine.spec.nearby import specs_beside

    return specs_beside(path)


def _is_chosen(name: str, globs: Sequence[str]) -> bool:
    """A glob can go on to the settings, which only compiling tells."""
    starts = [re.split(r"<|(?<=\*)\w+=", glob)[0] for glob in globs]
    return matches_name(name, starts)


def _wanted(path: Path, text: str, options: Options, specs: Sequence["Spec"]) -> Iterator[Wanted]:
    globs = [options.only_kernel] if options.only_kernel else options.triton.kernels
    if generated := generated_in(text):
        for kernel in (k for k in generated if not globs or _is_chosen(k.function.name, globs)):
            if (device := inductor_calls.device_of(kernel)) not in ("cuda", "hip"):
                raise InputError(f"{path} is for {device}, and gpulens builds only for GPUs.")
            own = inductor_calls.call_of(kernel, text)
            calls = [call.over(own) for call in asked_of(kernel.function, path, options)]
            yield Wanted(kernel.function, calls, kernel)
        return
    by_name = [function for function in functions_in(text) if function.name in globs]
    functions = [f for f in kernels_in(text) if not globs or _is_chosen(f.name, globs)]
    chosen = list(dict.fromkeys([*functions, *by_name]))
    for function in chosen:
        of_specs = []
        if specs:
            from tui.engine.readers.triton.spec_calls import calls_in

            of_specs = [*calls_in(specs, path, function)]
        asked = asked_of(function, path, without_others_grid(options, function, chosen))
        yield Wanted(function, completed(asked, function, path, text, of_specs))


def _targets(path: Path, wanted: Sequence[Wanted], options: Options) -> list[Target]:
    project = project_for(path, options.twin)
    made_for = (inductor_calls.arch_of(one.generated) for one in wanted if one.generated)
    choices = (
        (options.archs, "the command line"),
        (project.options.archs if project else (), FILE_NAME),
        ([] if options.gpu_arch else [*filter(None, made_for)][:1], "the GPU it was generated for"),
    )
    for archs, origin in choices:
        if archs:
            return [Target(arch, origin) for arch in archs]
    amd = wanted_amd_target(options)
    return [Target(*amd) if amd else default_target(options.wanted_target, installed_gpu)]


def read_calls(path: Path, text: str, wanted: Sequence[Wanted], options: Options) -> Report:
    if not wanted:
        names = [one.function.name for one in generated_in(text)] or [
            function.name for function in kernels_in(text)
        ]
        if names:
            raise NoKernelsError(f"No kernel of {path} is so named. It has {listed(names[:8])}.")
        raise NoKernelsError(f"{path} has only Triton functions that kernels call.")
    targets = _targets(path, wanted, options)
    shown = targets if options.every_arch else targets[:1]
    builds = [_Build(path, text, wanted, options, target) for target in shown]
    kernels = tuple(named(kernel for build in builds for kernel in build.kernels))
    gaps = [gap for build in builds for gap in build.unchecked]
    stamps = {file: stamp for build in builds for file, stamp in build.stamps.items()}
    if not kernels or all(build.failures for build in builds):
        error = _refusal(path, builds[0], gaps, options)
        error.stamps = stamps
        raise error
    for build in (build for build in builds if build.failures):
        reason, advice = str(_compile_error(path, build.failures)), "Fix that, or leave it out."
        gaps.append(Unchecked("target", build.target.arch, reason, advice, str(path)))
    gaps += (not_shown(target.arch, path) for target in targets[len(shown) :])
    flags = tuple(Flag(flag, "the command line", "it is not Triton's") for flag in options.flags)
    compiler = f"Triton {builds[0].version}"
    return Report(
        path,
        KIND,
        kernels,
        build=Build(compiler, shown[0].arch, shown[0].origin, flags),
        notes=tuple(dict.fromkeys(note for build in builds for note in build.notes)),
        stamps=stamps,
        sources=tuple(file for file in stamps if isinstance(file, Path) and stamps[file]),
        unchecked=tuple(dict.fromkeys(gaps)),
        wanted_options=builds[0].wanted_options,
    )


class _Build:
    """A file's kernels for one target."""

    def __init__(
        self, path: Path, text: str, wanted: Sequence[Wanted], options: Options, target: Target
    ) -> None:
        self._path, self._text, self.target = path, text, target
        self.kernels: list[Kernel] = []
        self.unchecked: list[Unchecked] = []
        self.failures: list[Failure] = []  # of the functions that have no variant left
        self.load_failures: list[Failure] = []
        self.notes: list[str] = []
        self.wanted_options: tuple[str, ...] = ()  # for the first kernel that lacks arguments
        for one in (one for one in wanted if one.function.is_nested):
            reason = (
                "It is defined inside a function or a class, or `triton.jit` is applied to it "
                "indirectly, so only running its file makes it."
            )
            self._leave(one.function, reason, "Open what `gpulens capture` records of it.")
        self.wanted = [one for one in wanted if not one.function.is_nested]
        requests = [_request(one, options.only_kernel) for one in self.wanted]
        gpu, before = described_gpu(target.arch, options.gpu.name), stamps_of([real_path(path)])
        self.version, self.stamps = "", dict[Path | Glob, Stamp](before)
        if requests:
            self._take(compiled(path, requests, gpu, options))

    def _take(self, bundle: Bundle) -> None:
        manifest, unpacker = bundle.manifest, Unpacker(bundle, str(self._path))
        self.version = manifest.triton
        self.stamps = stamps_of(map(Path, (*manifest.sources, *manifest.reads))) | self.stamps
        for problem in manifest.problems:
            function = self.wanted[problem.kernel].function
            if failure := problem.failure:
                self.load_failures.append(failure)
                self._leave(function, f"It does not load: {_spelled(failure)}", "", failure)
            else:
                offered = wanting.guesses(problem.missing, function, functions_in(self._text))
                words = tuple(word for text in offered for word in ("--arg", text))
                self.wanted_options = self.wanted_options or words
                self._leave(function, *wanting.why_and_advice(problem.missing, offered))
        for position, one in enumerate(self.wanted):
            own = {n: entry for n, entry in enumerate(manifest.entries) if entry.kernel == position}
            failed = [entry for entry in own.values() if entry.failure]
            if len(failed) == len(own) and one.generated:  # which is no edit to put right
                for failure in filter(None, (entry.failure for entry in failed[:1])):
                    self.load_failures.append(failure)
                    self._leave(
                        one.function, f"It does not compile: {_spelled(failure)}", "", failure
                    )
            elif len(failed) == len(own):
                self.failures += (entry.failure for entry in failed[:1] if entry.failure)
            else:
                self._note_failed(one.function, failed)
                self._add(one, {n: e for n, e in own.items() if not e.failure}, bundle, unpacker)

    def _add(
        self, one: Wanted, entries: dict[int, Entry], bundle: Bundle, unpacker: Unpacker
    ) -> None:
        seen = set()
        for number, entry in entries.items():
            call = one.calls[entry.launch % len(one.calls)]
            kernel = unpacker.kernel(number, *call.grid(entry.values), call.origins)
            assert kernel.triton
            variant = replace(
                kernel.triton,
                function=one.function.name,
                names=names_of(one.function),
                tuned=(*entry.tuned, *call.swept),
                operators=one.generated.operators if one.generated else (),
                is_generated=one.generated is not None,
            )
            # Launches that Triton specializes alike are one kernel, unless they are a sweep's.
            swept = [spelled(entry.values[name]) for name in call.swept]
            if (key := (variant.settings, bundle.form(number, "ttgir"), *swept)) not in seen:
                seen.add(key)
                self.kernels.append(replace(kernel, triton=variant))
            if entry.is_assumed and one.generated and _lacks_blocks(one.generated, call):
                reason = "Its blocks are assumed, as Inductor's own choice needs its PyTorch."
                self._leave(one.function, reason, "Use that with --python, or give --arg XBLOCK=.")

    def _note_failed(self, function: Function, failed: Sequence[Entry]) -> None:
        for entry in failed:
            assert entry.failure
            options = [f"{name}={entry.values[name]}" for name in OPTIONS if name in entry.values]
            name = name_of(function.name, [*constexprs_of(entry), *options])
            if entry.tuned and entry.failure.message.startswith(_REFUSED_CONFIGURATION):
                self.notes.append(f"The autotuner passes over {name}: {_spelled(entry.failure)}")
            else:
                reason = f"It does not compile: {_spelled(entry.failure)}"
                self._leave(replace(function, name=name), reason, "", entry.failure)

    def _leave(
        self, function: Function, reason: str, advice: str, failure: Failure | None = None
    ) -> None:
        node, file = function.node, str(real_path(self._path))
        first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
        if not is_left_out(source_of_text(self._text), range(first, node.body[0].lineno)):
            place = (failure and _place_of(failure)) or Location(file, node.lineno)
            gap = Unchecked("kernel", function.name, reason, advice, str(self._path), place)
            self.unchecked.append(gap)


def _lacks_blocks(kernel: Generated, call: Call) -> bool:
    is_stated = bool(inductor_calls.stated_configurations(kernel))
    return not (
        is_stated or inductor_calls.assumed_configuration(kernel).keys() <= call.given.keys()
    )


def _request(one: Wanted, only_kernel: str | None) -> dict[str, Any]:
    settings = re.findall(r"(\w+)=(-?\d+)[,>]", only_kernel or "")
    request = {
        "name": one.function.name,
        "launches": [call.request for call in one.calls],
        "only": {name: int(text) for name, text in settings},
        "texts": [],
    }
    if kernel := one.generated:
        configs = inductor_calls.stated_configurations(kernel)
        assumed = [
            replace(call, fallbacks=config).request
            for config in configs or [inductor_calls.assumed_configuration(kernel)]
            for call in one.calls
        ]
        return {**request, "texts": [kernel.text, kernel.bare_text], "assumed": assumed}
    return request


def _place_of(failure: Failure) -> Location | None:
    return Location(failure.file, failure.line) if failure.file and failure.line else None


def _spelled(failure: Failure) -> str:
    place = _place_of(failure)
    return f"{f'{place}: ' if place else ''}{failure.message.rstrip('.')}."


def _compile_error(path: Path, failures: Sequence[Failure]) -> CompileError:
    lines, diagnostics = [], []
    for failure in dict.fromkeys(failures):
        place = _place_of(failure)
        shown = path if place and Path(place.file) == real_path(path) else failure.file
        lines.append(f"{f'{shown}:{place.line}' if place else path}: error: {failure.message}")
        diagnostics += [Diagnostic(place, failure.message)] if place else []
    return CompileError("\n".join(lines), diagnostics)


def _refusal(path: Path, build: _Build, gaps: Sequence[Unchecked], options: Options) -> InputError:
    if failures := build.failures or build.load_failures:
        return _compile_error(path, failures)
    lines = [f"{path}: `{gap.name}`: {gap.reason} {gap.advice}" for gap in dict.fromkeys(gaps)]
    known = [name for one in build.wanted for name in names_of(one.function)]
    for name, _ in options.sizes.texts if options.sizes else ():
        if name not in known and (close := get_close_matches(name, known, n=1)):
            lines.append(f"There is no parameter `{name}`. Did you mean `{close[0]}`?")
    if not lines:
        return NoKernelsError(f"{path} has no kernel that is not left out.")
    error = InputError("\n".join(lines))
    error.wanted_options = build.wanted_options
    return error
