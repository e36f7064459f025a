"""Recording the Triton launches of a script that knows nothing of it."""

import json
import linecache
import math
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import local
from typing import Any

from . import absent_gpu, hooks
from .unsaved import Guard

VARIABLE = "GPULENS_CAPTURE"  # the folder, which holds the request and takes the entries
_FILE_IN_IR = re.compile(r'loc\("([^"]+\.py)":')


class _Recorder:
    def __init__(self, folder: Path, guard: Guard | None) -> None:
        self._folder, self._guard = folder, guard
        self._known: dict[str, dict[str, Any]] = {}  # descriptions, by the compiled kernel's hash
        self._tuning = local()

    def watch(self, triton: Any) -> None:
        jit, compiled = triton.runtime.jit.JITFunction, triton.compiler.CompiledKernel
        tuner = triton.runtime.autotuner.Autotuner
        run, with_grid, tune = jit.run, compiled.__getitem__, tuner.run

        def recorded_run(function: Any, *values: Any, grid: Any, warmup: bool, **named: Any) -> Any:
            arguments = {**dict(zip(function.arg_names, values, strict=False)), **named}
            with self._guard.lifted() if self._guard else nullcontext():
                # Compiled first, so that one that cannot be launched is recorded too.
                kernel = run(function, *values, grid=grid, warmup=True, **named)
                self._record(kernel, function, arguments, None if warmup else grid)
                return (
                    kernel if warmup else run(function, *values, grid=grid, warmup=False, **named)
                )

        def recorded_grid(kernel: Any, grid: Any) -> Any:
            if kernel.hash in self._known:
                self._record(kernel, None, {}, grid)
            return with_grid(kernel, grid)

        def recorded_tuning(own: Any, *values: Any, **named: Any) -> Any:
            with self._tuned({name: None for config in own.configs for name in config.kwargs}):
                return tune(own, *values, **named)

        jit.run, compiled.__getitem__, tuner.run = recorded_run, recorded_grid, recorded_tuning

    @contextmanager
    def _tuned(self, names: Mapping[str, None]) -> Iterator[None]:
        self._tuning.names = [*names, "num_warps", "num_stages"]
        try:
            yield
        finally:
            self._tuning.names = []

    def _record(self, kernel: Any, function: Any, arguments: Mapping[str, Any], grid: Any) -> None:
        """Keep each compiled variant once, with the largest of its launches."""
        from . import entries

        if kernel is None or kernel.metadata.target.backend not in ("cuda", "hip"):
            (self._folder / "foreign").touch()
            return
        if function:
            defaults = {p.name: p.default for p in function.params if p.has_default}
            arguments = {**defaults, **arguments}
        sides = [int(side) for side in (grid(dict(arguments)) if callable(grid) else grid or ())]
        known = self._known.get(kernel.hash)
        if known and (
            not sides or (known["grid"] and math.prod(sides) <= math.prod(known["grid"]))
        ):
            return
        description = {**(known or {"sources": _sources_of(kernel)}), "grid": sides}
        if function:
            description |= entries.description_of(function, arguments)
            description["tuned"] = getattr(self._tuning, "names", [])
        description.setdefault("order", len(self._known))
        self._known[kernel.hash] = description
        folder = self._folder / "entries" / f"{os.getpid()}-{description['order']}"
        entries.write(folder, description, None if known and folder.exists() else kernel)


def _sources_of(kernel: Any) -> dict[str, str]:
    files = set(_FILE_IN_IR.findall(kernel.asm.get("ttgir", "")))
    own = (file for file in files if "/triton/language/" not in file)
    return {file: "".join(linecache.getlines(file)) for file in own}


def install() -> None:
    if VARIABLE not in os.environ:
        return
    folder = Path(os.environ[VARIABLE])
    described = json.loads((folder / "request.json").read_text())["gpu"]
    if described is None:
        hooks.after_import("triton", _Recorder(folder, None).watch)
        return
    gpu, guard = absent_gpu.Gpu(**described), Guard(folder)

    def change_triton(triton: Any) -> None:
        triton.runtime.driver.set_active(absent_gpu.Driver(gpu, guard.skip_launch))
        triton.testing.do_bench = triton.testing.do_bench_cudagraph = timed_by_nothing
        _Recorder(folder, guard).watch(triton)

    def timed_by_nothing(function: Callable[[], object], *rest: object, **named: object) -> Any:
        guard.skip_launch()  # its times are not computed either
        return absent_gpu.call_once(function, *rest, **named)

    def change_torch(torch: Any) -> None:
        from . import torch_on_cpu

        absent_gpu.describe_to_torch(torch, gpu)
        torch_on_cpu.install(torch, guard)

    sys.dont_write_bytecode = True  # once a launch is skipped, that too would end the script
    hooks.after_import("triton", change_triton)
    hooks.after_import("torch", change_torch)
