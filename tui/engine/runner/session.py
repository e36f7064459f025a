"""A device that cases run on, with the worker that holds it and what has been compiled for it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.files import files_in
from tui.engine.base.outputs import Outputs
from tui.engine.base.worker import Worker, worker
from tui.engine.devices.cuda import use_of
from tui.engine.devices.emulator import NotEmulatedError, libraries
from tui.engine.devices.emulator.launcher import EmulatedLauncher
from tui.engine.devices.gpu_choice import default_gpu, find_gpu, why_no_gpu
from tui.engine.devices.gpu_launcher import GpuLauncher
from tui.engine.model import Report
from tui.engine.model.architecture import Gpu
from tui.engine.project.options import Options
from tui.engine.readers.spec_kernel import kernel_in
from tui.engine.roofline.settings import parse_share
from tui.engine.runner.builds import Compiled, cpp_name, report_for, with_reordered_blocks
from tui.engine.runner.journal import Journal
from tui.engine.runner.result import EMULATOR, Result
from tui.engine.runner.signatures import with_symbols
from tui.engine.runner.spec_outputs import check_outputs, inputs_of
from tui.engine.runner.triton.builds import TritonBuilds, TritonCompiled
from tui.engine.spec import gpumkat
from tui.engine.spec.build_options import options_for
from tui.engine.spec.cases import Case, Spec, Stage
from tui.engine.spec.gpu_sizes import sized_for_gpu
from tui.engine.spec.plan import Plan

Moment = Stage | Literal["message"]
Pause = Callable[[Moment, str, Result], object]
"""It is told what has just been done or said, and the run goes on when it returns."""


def choose_gpu(text: str | None) -> Gpu | None:
    """Choose the GPU, or None for the emulator, which is the default where there is no GPU."""
    if text is None or text.strip().lower() == EMULATOR:
        return None if text else default_gpu()
    if not text.strip().lower().startswith(("cuda", "gpu", "mig")):
        raise InputError(f"'{text}' is not a device. Write emulator, cuda, cuda:0 or a GPU's UUID.")
    if default_gpu() is None:
        raise InputError(f"There is no GPU. {why_no_gpu()} --device emulator needs none.")
    return find_gpu(text)


class Session:
    is_timed = True  # whether a case that passes on a GPU is then timed

    def __init__(self, device: str | None, options: Options, pause: Pause | None = None) -> None:
        self.gpu = gpu = choose_gpu(device)
        self.options, self.journal = options, Journal()
        self.waives_time = gpu is None and device is not None  # the user chose the emulator
        self.pause: Pause = pause or (lambda moment, text, result: None)
        self.use = use_of([gpu])[0] if gpu else None  # before our own process counts
        self.stage = ""  # goes before each word of progress
        self.target: str | None = None  # one of the build's, in place of the likeliest
        self._reports: dict[tuple[Path, Options], Report] = {}
        self._triton = TritonBuilds()
        self._not_whole: list[Report] = []  # the emulator cannot build all their kernels
        self._images: dict[object, bytes | str] = {}
        self._stack = ExitStack()
        self._sms: int | None = None
        self._worker: Worker[Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.end_worker()

    @property
    def device(self) -> str:
        return self.gpu.address if self.gpu else EMULATOR

    def blank_result(self, spec: Spec, case: Case) -> Result:
        return Result(spec, case, self.device, self.gpu.name if self.gpu else "")

    def configurations(self, spec: Spec, case: Case) -> list[TritonCompiled]:
        """Compile a Triton kernel in all those that the case leaves open."""
        options = options_for(spec, case, self.options, self.gpu)
        return self._triton.configurations(
            spec, case, replace(options, arch=self.target or options.arch)
        )

    def compiled(self, spec: Spec, case: Case) -> Compiled:
        if case.is_of_triton:
            return self.configurations(spec, case)[0]
        path, options = spec.beside(case.source), options_for(spec, case, self.options, self.gpu)
        companions = tuple(map(spec.beside, case.more_sources))
        if missing := next((source for source in companions if not source.is_file()), None):
            raise InputError(f"{missing} is not a file.")
        options = replace(options, companions=companions)
        if self.target:
            options = replace(options, arch=self.target)
        if self.gpu and case.order != "linear":
            options = with_reordered_blocks(options)
        if (path, options) not in self._reports:
            self._reports[path, options] = report_for(path, case, options)
        if (report := self._reports[path, options]).error:
            raise report.error
        if self.gpu and case.order != "linear" and report.kind != "source":
            raise InputError(f"Another order of blocks needs source, and {path.name} is compiled.")
        return Compiled(kernel_in(report, case, options), report, options)

    def sized(self, spec: Spec, case: Case) -> Case:
        return sized_for_gpu(spec, case, self.gpu.memory_bytes) if self.gpu else case

    def planned(self, spec: Spec, case: Case) -> Plan:
        """The case's plan, with its arguments matched to what the kernel's file has."""
        case = self.sized(spec, case)
        if case.is_of_triton and not case.skip:
            return Plan(spec, self.configurations(spec, case)[0].configured(case))
        if case.args and not case.skip:
            built = self.compiled(spec, case)
            args = gpumkat.bound(case.args, built.parameters) if spec.is_gpumkats else case.args
            case = msgspec.structs.replace(case, args=with_symbols(args, built))
        return Plan(spec, case)

    def image(self, built: Compiled, variables: Sequence[str]) -> bytes | str:
        """A cubin, or the path of the emulator's library."""
        if (key := (built.kernel, *variables)) in self._images:
            return self._images[key]
        if self.gpu:
            return self._images.setdefault(key, built.image_for(self.gpu))
        if built.report.kind != "source":
            raise NotEmulatedError(f"The emulator runs source, and {built.path.name} is compiled.")
        wanted = next(iter(built.options.instantiate), None)
        if not (wanted or built.kernel.body) and built.report not in self._not_whole:
            # g++ compiles the file's other kernels anyway, and the next case may want one.
            nameable = [kernel for kernel in built.report.kernels if not kernel.body]
            names = {kernel.symbol: cpp_name(kernel) for kernel in nameable}
            with suppress(NotEmulatedError):
                library = str(libraries.build(built.recipe, names, variables))
                self._images |= {(kernel, *variables): library for kernel in nameable}
                return library
            self._not_whole.append(built.report)

        def build_alone(has_type: bool) -> str:
            names = {built.kernel.symbol: cpp_name(built.kernel, wanted, has_type)}
            others = [kernel.symbol for kernel in built.report.kernels]
            return str(libraries.build(built.recipe, names, variables, other_kernels=others))

        try:
            return self._images.setdefault(key, build_alone(has_type=False))
        except NotEmulatedError:
            with suppress(NotEmulatedError):  # another function may have its name
                return self._images.setdefault(key, build_alone(has_type=True))
            raise

    def worker_for(self, case: Case) -> Worker[Any]:
        sms, whole = case.imitate.sms, self.gpu.multiprocessors if self.gpu else 1
        sms = max(round(parse_share(sms) * whole), 1) if isinstance(sms, str) else sms
        if self._worker is None or sms != self._sms:
            self.end_worker()
            make: Callable[[], Any] = (
                partial(GpuLauncher, self.gpu, sms) if self.gpu else EmulatedLauncher
            )
            self._worker, self._sms = self._stack.enter_context(worker("the kernel", make)), sms
        return self._worker

    def outputs(self, specs: Iterable[Spec]) -> Outputs:
        """A writer that spares the specs' files, and every one that a compiler has read."""
        reports = [*self._reports.values(), *self._triton.reports.values()]
        read = (file for report in reports for file in files_in(report.stamps))
        return Outputs([*inputs_of(specs), *read])

    def write_files(self, cases: Iterable[tuple[Spec, Case]]) -> None:
        """The logs and traces that their specs ask for."""
        wanted = {(spec, case.debug.log, case.debug.trace): case.debug for spec, case in cases}
        for (spec, log, trace), debug in wanted.items():
            if log or trace:
                check_outputs(spec)
            if log:
                text = self.journal.log(debug.log_level, debug.log_timestamps)
                self.outputs([spec]).write(spec.beside(log), text)
            if trace:
                self.outputs([spec]).write(spec.beside(trace), self.journal.trace())

    def end_worker(self) -> None:
        """Stop the worker. After a fault or a hang, nothing in it can be trusted."""
        self._stack.close()
        self._worker = None
