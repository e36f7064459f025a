"""Which of a file's kernels a case means."""

from dataclasses import replace
from difflib import get_close_matches

from tui.engine.base.errors import InputError
from tui.engine.base.words import listed, shortened
from tui.engine.cpp.names import base_name, best_named, name_key
from tui.engine.model import Kernel, Report
from tui.engine.project.options import Options
from tui.engine.readers.formats import read_file
from tui.engine.spec.build_options import kernel_name
from tui.engine.spec.cases import Case
from tui.engine.spec.lambda_refusal import lambda_refusal


def _instantiated(report: Report, name: str, options: Options) -> list[Kernel]:
    """The compiler has its own spelling of `half`, `unsigned`, an enum or a default argument."""
    base = base_name(name_key(name))
    family = [e for e in report.kernels if "<" in e.name and base_name(name_key(e.name)) == base]
    if not family[1:]:
        return family
    if alike := [each for each in family if name_key(each.name) == name_key(name)]:
        return best_named(name, alike, lambda each: each.signature)
    anyway = {e.symbol for e in read_file(report.path, replace(options, instantiate=())).kernels}
    return [each for each in family if each.symbol not in anyway] or family


def kernel_in(report: Report, case: Case, options: Options) -> Kernel:
    name, path = kernel_name(case), report.path
    found = [each for each in report.kernels if name in (each.symbol, each.name)]
    if not found and options.instantiate and report.kind == "source":
        found = _instantiated(report, name, options)
    found = found or best_named(name, report.kernels, lambda each: each.signature)
    if found[1:] and all(kernel.body for kernel in found):
        raise lambda_refusal(name)
    if len(found) != 1:
        names = [each.label for each in found or report.kernels]
        close = names if found else get_close_matches(name, names, n=3) or names[:6]
        problem = "several kernels named" if found else "no kernel"
        raise InputError(
            f"{path} has {problem} `{name}`. It has {listed(shortened(e, 60) for e in close)}."
        )
    return found[0]
