"""A run spec. Opening one shows its kernels, and launches nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.model import Launch, Report, Unchecked
from tui.engine.project.options import Options
from tui.engine.project.settings_file import FILE_NAME

if TYPE_CHECKING:
    from tui.engine.spec.cases import Spec

_KEY = r'(?i)(?:^[ \t]*|[{,]\s*)"?%s"?\s*[=:]'


def recognise(head: bytes, path: Path) -> bool:
    def has(key: str) -> bool:
        return bool(re.search(_KEY % key, text, re.MULTILINE))

    if path.suffix.lower() not in (".toml", ".json"):
        return False
    text = head.decode("utf-8-sig", "replace")
    return (has("source") and has("kernel")) or has("metallib_path")


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.formats import read_built
    from tui.engine.spec.build_options import as_asked, options_for
    from tui.engine.spec.files import read_spec

    stamps = stamps_of([path])
    try:
        spec = read_spec(path)
        spec = replace(spec, cases=tuple(as_asked(case, options) for case in spec.cases))
        first, source = spec.cases[0], spec.beside(spec.cases[0].source)
        stamps |= stamps_of([source])
        if source.suffix.lower() in (".toml", ".json"):
            raise InputError(f"{path}: its source must be CUDA, PTX or a cubin.")
        builds = [options_for(spec, case, options) for case in spec.cases]
        alike = (
            e for case, e in zip(spec.cases, builds, strict=True) if case.source == first.source
        )
        names = [*options.instantiate, *(name for build in alike for name in build.instantiate)]
        opened = replace(
            builds[0], instantiate=(*dict.fromkeys(names),), every_arch=options.every_arch
        )
        report = read_built(source, opened)
    except InputError as error:
        error.stamps = {**stamps, **error.stamps}
        raise
    unchecked = list(report.unchecked)
    for case, build in zip(spec.cases, builds, strict=True):
        is_shown = (case.source, build.arch, build.layers) == (
            first.source,
            opened.arch,
            opened.layers,
        )
        if not (is_shown or case.skip):
            reason = "Its code is built otherwise than the first case's, which is shown."
            advice = "Open its source, with its flags."
            unchecked.append(Unchecked("case", case.name, reason, advice, str(path)))
    launches = dict(reversed([*_launches(spec, report, options)]))  # a kernel's first case holds
    kernels = tuple(
        replace(each, launch=launches[each.symbol])
        if each.symbol in launches and (each.launch is None or each.launch.origin == FILE_NAME)
        else each
        for each in report.kernels
    )
    stamps |= report.stamps
    return replace(report, kernels=kernels, spec=path, stamps=stamps, unchecked=tuple(unchecked))


def _launches(spec: "Spec", report: Report, options: Options) -> Iterator[tuple[str, Launch]]:
    from tui.engine.readers.spec_kernel import kernel_in
    from tui.engine.spec.plan import Plan

    origin = "--block" if options.block else spec.path.name
    one_target = replace(report, kernels=tuple({e.symbol: e for e in report.kernels}.values()))
    for case in (e for e in spec.cases if e.source == spec.cases[0].source and e.block):
        with suppress(InputError):  # running it will say what is wrong
            plan = Plan(spec, case)
            yield (
                kernel_in(one_target, case, Options()).symbol,
                Launch(plan.block, origin, plan.shared_bytes),
            )
