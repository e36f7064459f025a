"""A run spec. Opening one shows its kernels, and launches nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.model import Kernel, Report, Unchecked
from tui.engine.model.launch import LaunchFacts, Rank
from tui.engine.project.launch_order import entered_arguments, with_facts
from tui.engine.project.options import Options

if TYPE_CHECKING:
    from tui.engine.spec.cases import Case, Spec

_KEY = r'(?i)(?:^[ \t]*|[{,]\s*)"?%s"?\s*[=:]'


def recognise(head: bytes, path: Path) -> bool:
    def has(key: str) -> bool:
        return bool(re.search(_KEY % key, text, re.MULTILINE))

    if path.suffix.lower() not in (".toml", ".json"):
        return False
    text = head.decode("utf-8-sig", "replace").replace("\r", "\n")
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
            raise InputError(f"{path}: its source must be CUDA, Triton, PTX or a cubin.")
        if first.is_of_triton:
            from tui.engine.readers.triton.source import read_through

            report = read_through(spec, options)
            return replace(report, spec=path, stamps={**stamps, **report.stamps})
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
        elif not case.skip and (why := _why_no_kernel(case, report, build)):
            advice = "Correct `kernel` in the spec, so that its launch is analysed."
            unchecked.append(Unchecked("case", case.name, why, advice, str(path)))
    cases = (case for case in spec.cases if case.source == first.source)
    kernels = with_launches_of(spec, cases, report, Rank.SPEC)
    stamps |= report.stamps
    return replace(report, kernels=kernels, spec=path, stamps=stamps, unchecked=tuple(unchecked))


def _one_target(report: Report) -> Report:
    return replace(report, kernels=tuple({k.symbol: k for k in report.kernels}.values()))


def _why_no_kernel(case: "Case", report: Report, options: Options) -> str | None:
    from tui.engine.readers.spec_kernel import kernel_in

    try:
        kernel_in(_one_target(report), case, options)
    except InputError as error:
        return str(error)
    return None


def with_launches_of(
    spec: "Spec", cases: Iterable["Case"], report: Report, rank: Rank
) -> tuple[Kernel, ...]:
    from tui.engine.readers.spec_kernel import kernel_in
    from tui.engine.spec.launch_facts import facts_of_plan, with_values
    from tui.engine.spec.plan import Plan

    one_target = _one_target(report)
    facts: dict[str, list[LaunchFacts]] = defaultdict(list)
    for case in (case for case in cases if case.block):
        with suppress(InputError):  # running it will say what is wrong
            own = kernel_in(one_target, case, Options())
            plan = Plan(spec, with_values(case, entered_arguments(own)))
            facts[own.symbol].append(facts_of_plan(plan, rank))
    return tuple(with_facts(kernel, facts[kernel.symbol]) for kernel in report.kernels)
