"""Gives kernels the launches that are found around them: in host code, and in specs beside it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tui.engine.base.files import Glob, real_path, stamps_of
from tui.engine.cpp.host.library_calls import caller_of
from tui.engine.cpp.names import base_name
from tui.engine.dataflow.parameters import declared_in
from tui.engine.model import Kernel, Report
from tui.engine.model.launch import Rank
from tui.engine.project.launch_order import entered_arguments, with_facts
from tui.engine.project.options import Options
from tui.engine.project.settings_file import FILE_NAME

if TYPE_CHECKING:
    from tui.engine.spec.cases import Case


def with_own_launches(report: Report, options: Options) -> Report:
    if not (report.kernels and report.build) or report.kernels[0].triton:
        return report
    kernels = (
        replace(kernel, called_at=place)
        if (place := caller_of(kernel.signature, report.host_code))
        else kernel
        for kernel in _launched_in(report.host_code, report.kernels)
    )
    report = replace(report, kernels=tuple(kernels))
    return report if report.spec else _with_nearby_specs(report, options)


def with_launches_elsewhere(kernels: Sequence[Kernel], files: Sequence[Report]) -> list[Kernel]:
    """Add the launches in other files, which only declare the kernel."""
    found = list(kernels)
    for file in (file for file in files if file.host_code and files[1:]):
        declared = set(re.findall(r"__global__|\(global\)", file.host_code))
        own = {base_name(kernel.name) for kernel in file.kernels}
        own |= {base_name(definition.name) for definition in file.definitions}
        foreign = {base_name(kernel.name) for kernel in found} - own if declared else set()
        if wanted := {name for name in foreign if name in file.host_code}:
            places = [at for at, kernel in enumerate(found) if base_name(kernel.name) in wanted]
            launched = _launched_in(file.host_code, [found[at] for at in places])
            for at, kernel in zip(places, launched, strict=True):
                found[at] = kernel
    return found


def _launched_in(host_code: str, kernels: Sequence[Kernel]) -> Sequence[Kernel]:
    if not host_code:
        return kernels
    from tui.engine.cpp.host.launches import HostLaunches, has_launches

    if not has_launches(host_code):
        return kernels
    launches, families = HostLaunches(host_code), defaultdict[object, list[Kernel]](list)
    for kernel in kernels:
        families[base_name(kernel.name), kernel.arch].append(kernel)
    return [
        with_facts(
            kernel,
            launches.of(
                kernel, families[base_name(kernel.name), kernel.arch], _entered(kernel, host_code)
            ),
        )
        for kernel in kernels
    ]


def _entered(kernel: Kernel, host_code: str) -> dict[int, int | float]:
    if not (values := entered_arguments(kernel)):
        return {}
    return {
        parameter.position: values[name]
        for parameter in declared_in(kernel, host_code)
        for name in (str(parameter.position), parameter.name)
        if name and name in values
    }


def _with_nearby_specs(report: Report, options: Options) -> Report:
    beside = Glob(real_path(report.path).parent, "*.toml")
    report = replace(report, stamps={**report.stamps, **stamps_of([beside])})
    if all(path.name in (FILE_NAME, "pyproject.toml") for path in beside.matches):
        return report
    from tui.engine.readers.run_spec import with_launches_of
    from tui.engine.spec.build_options import as_asked
    from tui.engine.spec.cases import Spec
    from tui.engine.spec.nearby import specs_for

    for spec in (found for found in specs_for([report], ())[0] if isinstance(found, Spec)):
        cases = [
            as_asked(case, options)
            for case in spec.cases
            if real_path(spec.beside(case.source)) == real_path(report.path) and not case.skip
        ]
        fitting = (case for case in cases if _has_same_macros(case, report))
        report = replace(report, kernels=with_launches_of(spec, fitting, report, Rank.NEARBY_SPEC))
    return report


def _has_same_macros(case: "Case", report: Report) -> bool:
    """Tell that it launches this code: a block made for TILE=16 is not one for TILE=32."""
    from tui.engine.spec.plan import defines_of

    flags = (
        [flag.text for flag in report.build.flags if not flag.ignored_because]
        if report.build
        else []
    )
    sources = (report.kernels[0].code.source(str(path)) for path in report.sources)
    text = "\n".join(line for source in sources if source for line in source.lines)
    for name, value in defines_of(case).items():
        pattern = rf"(?m)^\s*#\s*define\s+{re.escape(name)}\s+(\S+)\s*(?://.*)?$"
        given = [
            flag.partition("=")[2] or "1" for flag in flags if flag.partition("=")[0] == f"-D{name}"
        ]
        if set(given or re.findall(pattern, text)) != {
            str(value + 0 if isinstance(value, bool) else value)
        }:
            return False
    return not any(re.search(r"(^|\s)(-[DU]|--define|--undefine)", flag) for flag in case.flags)
