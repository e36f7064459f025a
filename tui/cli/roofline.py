"""`gpulens roofline`: measure this machine's ceilings, or read them from files."""

import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tui.cli import roofline_options
from tui.cli.output import note, with_progress
from tui.cli.roofline_options import Request
from tui.cli.roofline_report import report
from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.base.outputs import Outputs
from tui.engine.devices.cuda import use_of
from tui.engine.devices.gpu_choice import default_gpu, find_gpu, why_no_gpu
from tui.engine.devices.ranks import own_rank
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import Roofline, Update
from tui.engine.roofline import diagrams, stored
from tui.engine.roofline.export import ending_of, export
from tui.engine.roofline.gables import model_of
from tui.engine.roofline.result_files import files_of, open_rooflines

Measurement = Callable[[], Iterator[Update]]


def configure(parser: ArgumentParser) -> None:
    roofline_options.configure(parser)


def run(arguments: Namespace) -> int:
    request = roofline_options.request_from(arguments)
    outputs = Outputs(files_of(request.files))
    for path in request.outputs:  # before a minute is spent measuring
        ending_of(path)
        outputs.check(path)
    results: list[Roofline] = []
    failed: list[str] = []
    if request.files:
        results, failed = with_progress(partial(open_rooflines, request.files, request.caches))
    measured: list[Roofline] = []
    status, failure = 0, None
    try:
        for measurement in _measurements(request) if request.measures else ():
            _measure(measurement, measured)
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except SystemExit as ending:  # by SIGTERM or SIGHUP, as at a job's time limit
        status = int(ending.code or 0)
    except InputError as error:
        failure = error
    results = [*measured, *results, *request.datasheets]
    if results or not (failure or status):
        for each in failed:
            note(each)
        written = _write(request, outputs, results, is_measured=bool(measured))
        report(request, results, failed)
        failure = failure or written
    if failure:
        raise failure
    return status or int(any(each.failures for each in measured))


def _measurements(request: Request) -> Iterator[Measurement]:
    from tui.engine.roofline.measurements import measure_cpu, measure_gpu
    from tui.engine.roofline.mixer import measure_mix

    settings, device = request.settings, request.device
    gpu = None if device == "cpu" else find_gpu(device) if device else default_gpu()
    if gpu is None and not device:
        note(f"{why_no_gpu()} Measuring the CPU; --datasheet gives a GPU's published roofs.")
    if gpu and not _may_use(gpu, request):
        gpu = None
    if request.is_mixer:
        yield partial(measure_mix, gpu, settings)
        return
    if device in (None, "cpu"):
        yield partial(measure_cpu, settings)
    if gpu:
        yield partial(measure_gpu, gpu, settings)


def _may_use(gpu: Gpu, request: Request) -> bool:
    use = use_of([gpu])[0]
    if request.allows_busy or not use.is_busy:
        return True
    state = f"{gpu.name} ({gpu.address}) is {use}"
    if sys.stdin.isatty() and sys.stderr.isatty() and not own_rank():
        note(f"{state}. Measuring would slow that work, and read low. Continue? [y/N]")
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return True
    if request.device or request.is_mixer:
        raise InputError(f"{state}. Choose another, or pass --allow-busy.")
    note(f"{state}, so it is left out. --allow-busy measures it anyway.")
    return False


def _measure(measurement: Measurement, measured: list[Roofline]) -> None:
    news = []

    def ended(result: Roofline, where: str) -> None:
        measured.append(result)
        news.append(where)

    try:
        with_progress(lambda: stored.record(measurement(), lambda e: progress(e.progress), ended))
    finally:
        for each in news:  # once the line of progress is wiped
            note(each)


def _write(
    request: Request, outputs: Outputs, results: list[Roofline], is_measured: bool
) -> InputError | None:
    """A failure is returned, so that the figures are still printed."""
    mix, model = results[0].mix if results else None, request.model
    if mix and not model:
        model = model_of(mix, 0).best()
    failure = None
    for path in request.outputs:
        try:
            if mix and model:
                charts = diagrams.offloading(model, mix)
            elif model:
                charts = diagrams.scaled_rooflines(model)
            else:
                charts = diagrams.rooflines(results, request.points)
            for written in export(
                _of_this_rank(path) if is_measured else path, outputs, results, next(charts, None)
            ):
                note(f"Wrote {written}")
        except InputError as error:
            failure = error
    return failure


def _of_this_rank(path: Path) -> Path:
    rank, ending = own_rank(), ending_of(path)
    if rank is None or ending is None:
        return path
    return path.with_name(f"{path.name[: -len(ending)]}-rank{rank.number}{ending}")
