"""A case's Triton kernel, compiled in each of the configurations that the case leaves open."""

import ast
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from math import prod

from msgspec.structs import replace as replace_keys

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.user_files import reading
from tui.engine.base.words import listed
from tui.engine.model import Kernel, Report
from tui.engine.model.triton import OPTIONS
from tui.engine.occupancy.triton_limits import excess_of
from tui.engine.project.options import Options
from tui.engine.python.kernels import Function, functions_in
from tui.engine.readers.triton.source import Wanted, checked_text, read_calls
from tui.engine.readers.triton.spec_calls import call_of, settings_of
from tui.engine.runner.builds import Compiled
from tui.engine.spec import cases
from tui.engine.spec.cases import Case, Spec


@dataclass(frozen=True, eq=False)
class TritonCompiled(Compiled):
    function: Function

    def configured(self, case: Case) -> Case:
        """Fill in what compiling has settled: the constexprs, the block and the shared memory."""
        launch, variant = self.kernel.launch, self.kernel.triton
        assert launch and variant
        passed = {arg.name for arg in case.args or ()}
        numbers = {
            name: setting_from(text) for name, text in variant.settings if name not in passed
        }
        chosen = {
            name: value
            for name, value in numbers.items()
            if name in (*variant.tuned, *OPTIONS) or not isinstance(value, str)
        }
        return replace_keys(
            case,
            template={**chosen, **settings_of(case)},
            block=prod(launch.block),
            shared_bytes=launch.dynamic_shared_bytes or 0,
        )


def setting_from(text: str) -> cases.Setting:
    with suppress(ValueError, SyntaxError):
        if isinstance(value := ast.literal_eval(text), int | float):
            return value
    return f"@{text}" if text.isidentifier() and text != "None" else text


class TritonBuilds:
    def __init__(self) -> None:
        self.reports: dict[object, Report] = {}

    def configurations(self, spec: Spec, case: Case, options: Options) -> list[TritonCompiled]:
        """List them in their order, but with those that can be launched first."""
        path = spec.beside(case.source)
        options = replace(options, sizes=None, every_arch=False, more_archs=())
        try:
            with reading(path):
                text = checked_text(path)
            function = _function_named(case.kernel, text, str(path))
            call = call_of(spec, case, function)
            key = path, text, function.name, options.arch, json.dumps(call.request, sort_keys=True)
            if key not in self.reports:
                self.reports[key] = read_calls(path, text, [Wanted(function, [call])], options)
        except InputError as error:
            error.stamps = {**stamps_of([path]), **error.stamps}
            if error.wanted_options:  # whose advice is for the command line
                names = listed(word.partition("=")[0] for word in error.wanted_options[1::2])
                error.args = (f"`{case.kernel}` also takes {names}. Add them to args or template.",)
            raise
        report = self.reports[key]
        kernels = sorted(report.kernels, key=lambda kernel: excess_of(kernel) is not None)
        found = [TritonCompiled(kernel, report, options, function) for kernel in kernels]
        for built in found:  # so that running one of them compiles nothing
            own = call_of(spec, built.configured(case), function).request
            alone = replace(report, kernels=(built.kernel,), unchecked=())
            self.reports.setdefault((*key[:-1], json.dumps(own, sort_keys=True)), alone)
        return found


def _function_named(name: str, text: str, label: str) -> Function:
    functions = {function.name: function for function in functions_in(text)}
    if name not in functions:
        close = get_close_matches(name, functions, n=3) or [*functions][:6]
        raise InputError(f"{label} has no kernel `{name}`. It has {listed(close)}.")
    return functions[name]


def tuned_settings(kernel: Kernel) -> dict[str, cases.Setting]:
    settings = kernel.triton.tuned_settings if kernel.triton else ()
    return {name: setting_from(text) for name, text in settings}
