"""How a case is built: its flags under the command line's, and its kernel's name."""

import shlex
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as replace_keys

from tui.engine.base.errors import InputError
from tui.engine.cpp.labels import label_of
from tui.engine.cpp.name_parts import names_a_lambda
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model.architecture import Gpu, arch_number
from tui.engine.project.options import FlagLayer, Options, define_flag, parse_arch
from tui.engine.spec.cases import Amounts, Case, Setting, Spec
from tui.engine.spec.lambda_refusal import lambda_refusal
from tui.engine.spec.plan import defines_of
from tui.engine.toolchain.nvcc_flags import parse_flags
from tui.engine.toolchain.targets import OLDEST_ARCH, targets_in


def _in_cpp(value: Setting) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def kernel_name(case: Case) -> str:
    values = case.template.values() if isinstance(case.template, dict) else case.template
    return case.kernel + (f"<{', '.join(map(_in_cpp, values))}>" if values else "")


def _layer_of(spec: Spec, case: Case) -> FlagLayer:
    try:
        words = [word for text in case.flags for word in shlex.split(text)]
    except ValueError as error:
        raise InputError(f"flags cannot be read: {error}.") from error
    words += [f"-I{spec.beside(each).absolute()}" for each in case.includes]
    for name, value in defines_of(case).items():
        words.append(define_flag(f"{name}={int(value) if isinstance(value, bool) else value}"))
    return FlagLayer(tuple(words), spec.path.name, spec.path.parent.absolute())


def as_asked(case: Case, given: Options) -> Case:
    """The command line wins, also where an expression or a sweep uses one of its macros."""
    defines, tune = dict(defines_of(case)), case.tune
    tuned = dict(tune.defines)
    for flag in parse_flags(given.flags, "", Path.cwd()):
        name, equals, text = (flag.value or "").partition("=")
        if flag.name == "--define-macro" and not flag.ignored_because:
            value: Setting = text if equals else 1
            defines |= {name: value} if name in defines else {}
            tuned |= {name: [value]} if name in tuned else {}
    block: Amounts | None = [*given.block] if given.block else None
    tune = replace_keys(tune, defines=tuned, block=[block] if block and tune.block else tune.block)
    return replace_keys(case, defines=defines, block=block or case.block, tune=tune)


def options_for(spec: Spec, case: Case, given: Options, gpu: Gpu | None = None) -> Options:
    name, arch = kernel_name(case), given.arch
    if names_a_lambda(name):
        raise lambda_refusal(label_of(name))
    if case.arch and not (
        arch or targets_in(parse_flags(given.flags, "", Path.cwd()), installed_gpu)
    ):
        arch = parse_arch(case.arch)
    if gpu and arch_number(arch) != arch_number(gpu.arch):
        arch = f"sm_{max(arch_number(gpu.arch), OLDEST_ARCH)}"
    layers, templates = (_layer_of(spec, case), *given.layers), (name,) if "<" in name else ()
    more_archs = () if gpu else given.more_archs
    own = Options(arch, given.flags, templates, layers=layers, more_archs=more_archs)
    own = replace(own, triton=given.triton)
    return replace(own, gpu=given.gpu, gpu_arch=given.gpu_arch, sizes=given.sizes)
