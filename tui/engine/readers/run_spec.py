"""A run spec. Opening one shows its kernels, and launches nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.errors import InputError
from tui.engine.files import stamp_of
from tui.engine.model import Kernel, Launch, Report
from tui.engine.options import Options
from tui.engine.project import FILE_NAME

if TYPE_CHECKING:
    from tui.engine.runner.spec import Spec

_KEY = r'(?i)(?:^[ \t]*|[{,]\s*)"?%s"?\s*[=:]'


def recognise(head: bytes, path: Path) -> bool:
    def has(key: str) -> bool:
        return bool(re.search(_KEY % key, text, re.MULTILINE))

    if path.suffix.lower() not in (".toml", ".json"):
        return False
    text = head.decode("utf-8-sig", "replace")
    return (has("source") and has("kernel")) or has("metallib_path")


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.formats import read_file
    from tui.engine.runner.compiling import options_for
    from tui.engine.runner.spec_files import read_spec

    stamps = {path: stamp_of(path)}
    try:
        spec = read_spec(path)
        first, source = spec.cases[0], spec.beside(spec.cases[0].source)
        stamps[source] = stamp_of(source)
        if source.suffix.lower() in (".toml", ".json"):
            raise InputError(f"{path}: its source must be CUDA, PTX or a cubin.")
        wanted = (options_for(spec, e, options) for e in spec.cases if e.source == first.source)
        names = tuple(dict.fromkeys(name for each in wanted for name in each.instantiate))
        report = read_file(source, replace(options_for(spec, first, options), instantiate=names))
    except InputError as error:
        error.stamps = {**stamps, **error.stamps}
        raise
    launches = dict(reversed([*_launches(spec, report)]))  # a kernel's first case holds
    kernels = tuple(
        replace(each, launch=launches[each])
        if each in launches and (each.launch is None or each.launch.origin == FILE_NAME)
        else each
        for each in report.kernels
    )
    return replace(report, kernels=kernels, spec=path, stamps={**stamps, **report.stamps})


def _launches(spec: "Spec", report: Report) -> Iterator[tuple[Kernel, Launch]]:
    from tui.engine.runner.compiling import kernel_in
    from tui.engine.runner.planning import Plan

    for case in (e for e in spec.cases if e.source == spec.cases[0].source and e.block):
        with suppress(InputError):  # running it will say what is wrong
            plan = Plan(spec, case)
            yield (
                kernel_in(report, case, Options()),
                Launch(plan.block, spec.path.name, plan.shared_bytes),
            )
