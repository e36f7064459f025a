"""Compiling the kernels of one file for one target, each variant in a process of its own."""

import json
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import triton

from . import absent_gpu, entries, inductor_imports, loading
from .failures import failure_of
from .file_names import DESCRIPTION, PLAN, READS
from .reads import log_reads
from .values import stand_in
from .variants import MissingError, Variant, layers_of, variants_of

_MOST_AT_ONCE = 8
_PASS_ERROR = re.compile(r"^(.+?):(\d+):\d+: error: (.+)$", re.MULTILINE)


class _Job(NamedTuple):
    function: Any
    variant: Variant
    typed: dict[str, Any]  # the scalars that are known only by their type
    description: dict[str, Any]


def _refuse_launch(*arguments: object) -> None:
    raise RuntimeError("no kernel is launched while a file is opened")


def _watch_environment() -> set[str]:
    """Collect the variables that are read, as the result is kept only while they are the same."""
    names: set[str] = set()
    read = type(os.environ).__getitem__

    def noted(environment: Any, name: Any) -> Any:
        if environment is os.environ and sys._getframe(1).f_code.co_name != "__iter__":
            names.add(name)
        return read(environment, name)

    type(os.environ).__getitem__ = noted  # type: ignore[method-assign]
    return names


def main(request: dict[str, Any]) -> None:
    file, root, out = (Path(request[key]) for key in ("file", "root", "out"))
    absent_gpu.pretend(absent_gpu.Gpu(**request["gpu"]), _refuse_launch)
    log_reads(out / READS, (out, Path(triton.__file__).parent, os.environ["TRITON_CACHE_DIR"]))
    variables, package = _watch_environment(), loading.open_project(file, root)
    module, jobs, problems = loading.module_of(file, package), list[_Job](), []
    for number, kernel in enumerate(request["kernels"]):
        try:
            jobs += _jobs_of(number, kernel, module)
        except MissingError as error:
            problems.append({"kernel": number, "missing": error.names})
        except (Exception, SystemExit) as error:
            problems.append({"kernel": number, "failure": failure_of(error)})
    result = {
        "triton": triton.__version__,
        "sources": loading.texts,
        "rests_on": [triton.__file__, *loading.outside_folders(root)],
        "variables": sorted(variables),
        "problems": problems,
        "count": len(jobs),
    }
    if len(jobs) <= request["most"]:
        (out / PLAN).write_text("\n".join(job.description["function"] for job in jobs))
        _compile_all(jobs, out)
    (out / "result.json").write_text(json.dumps(result))


def _jobs_of(number: int, kernel: dict[str, Any], module: ModuleType) -> list[_Job]:
    layers, launches, is_assumed = None, kernel["launches"], False
    if kernel["texts"]:  # Inductor's: as it is written, and else without its decorator
        inductor_imports.provide()
        whole, bare = kernel["texts"]
        file = Path(str(module.__file__))
        try:
            layers = layers_of(
                getattr(module := loading.module_of(file, "", whole), kernel["name"])
            )
        except Exception:
            module, launches, is_assumed = (
                loading.module_of(file, "", bare),
                kernel["assumed"],
                True,
            )
    layers = layers or layers_of(getattr(module, kernel["name"]))
    facts = {"kernel": number, "is_assumed": is_assumed}
    jobs = [
        job._replace(description={**job.description, **facts, "launch": position})
        for position, launch in enumerate(launches)
        for job in _jobs_of_launch(layers, launch, module)
    ]
    return [job for job in jobs if _is_wanted(job, kernel["only"])]


def _jobs_of_launch(
    layers: Sequence[Any], launch: dict[str, Any], module: ModuleType
) -> Iterator[_Job]:
    given, fallbacks = (
        {name: stand_in(value, module) for name, value in launch[key].items()}
        for key in ("given", "fallbacks")
    )
    typed = {
        name: value
        for name, value in {**launch["fallbacks"], **launch["given"]}.items()
        if isinstance(value, dict) and "scalar" in value
    }
    for variant in variants_of(layers, given, fallbacks):
        description = entries.description_of(layers[-1], variant.arguments)
        description["values"].update(typed)
        yield _Job(layers[-1], variant, typed, {**description, "tuned": variant.tuned})


def _is_wanted(job: _Job, only: dict[str, Any]) -> bool:
    return all(job.description["values"].get(name, value) == value for name, value in only.items())


def _key_by_stamps() -> None:
    """Spare Triton hashing its 500 MB library. The cache that this keys is gpulens's own."""
    home = Path(triton.__file__).parent
    files = [*(home / "_C").glob("libtriton.*"), *home.rglob("*.py")]
    key = str([(str(file), file.stat().st_mtime_ns, file.stat().st_size) for file in sorted(files)])
    triton.runtime.cache.triton_key = lambda: key


def _compile_all(jobs: Sequence[_Job], out: Path) -> None:
    """Triton's passes can abort, which must not take the other variants along."""
    _key_by_stamps()
    running: dict[int, int] = {}

    def wait() -> None:
        process, status = os.wait()
        if (number := running.pop(process, None)) is None:
            return
        folder = out / str(number)
        if not (folder / DESCRIPTION).exists():
            code = os.waitstatus_to_exitcode(status)
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            failure = _pass_failure(folder) or {"message": f"Triton's compiler crashed ({how})"}
            entries.write(folder, {**jobs[number].description, "failure": failure})

    for number, job in enumerate(jobs):
        while len(running) >= min(len(os.sched_getaffinity(0)), _MOST_AT_ONCE):
            wait()
        (out / str(number)).mkdir()
        if not (process := os.fork()):
            try:
                _compile(job, out / str(number))
            finally:
                os._exit(0)
        running[process] = number
    while running:
        wait()


def _compile(job: _Job, folder: Path) -> None:
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    for parameter in job.function.params:
        if parameter.name in job.typed and not parameter.is_constexpr:
            parameter.annotation_type = job.typed[parameter.name]["scalar"]
    arguments = job.variant.arguments
    try:
        if job.variant.hook:
            job.variant.hook(dict(arguments))
        compiled = job.function.run(grid=(1,), warmup=True, **arguments)
    except Exception as error:
        failure = _pass_failure(folder) or failure_of(error)
        entries.write(folder, {**job.description, "failure": failure})
    else:
        entries.write(folder, job.description, compiled)


def _pass_failure(folder: Path) -> dict[str, Any] | None:
    """A pass prints its error, and raises one that only says that it failed."""
    found = _PASS_ERROR.search((folder / "log").read_text(errors="replace"))
    return {"message": found[3], "file": found[1], "line": int(found[2])} if found else None
