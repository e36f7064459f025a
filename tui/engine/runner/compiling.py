"""A case's kernel, compiled, with its budgets checked against it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from math import prod
from pathlib import Path

from msgspec.structs import replace as replace_keys

from tui.engine import cache
from tui.engine.declarations import Declared, declared_in
from tui.engine.devices.cuda import Gpu, installed_driver
from tui.engine.devices.gpu_launcher import BLOCK_TABLE
from tui.engine.errors import InputError
from tui.engine.model import Kernel, Report
from tui.engine.names import base_name, best_named, name_key, short_name
from tui.engine.occupancy.calculator import Occupancy, Usage, calculate
from tui.engine.occupancy.devices import capability_of
from tui.engine.occupancy.wording import percent
from tui.engine.options import FlagLayer, Options, define_flag, parse_arch
from tui.engine.readers.cubin import CubinCode
from tui.engine.readers.formats import read_file
from tui.engine.runner.planning import Plan, defines_of
from tui.engine.runner.spec import Amounts, Case, Setting, Spec
from tui.engine.sass.abi import arch_number
from tui.engine.toolchain.includes import without_comments
from tui.engine.toolchain.nvcc_flags import parse_flags
from tui.engine.toolchain.recipe import Recipe, recipe_for
from tui.engine.toolchain.runnable import cubin_of, needs_rebuilding
from tui.engine.toolchain.targets import OLDEST_ARCH, targets_in
from tui.engine.words import listed, shortened

# The hardware starts blocks roughly in the order of their indices, so each takes another's.
_REORDERING = f"""
__device__ const unsigned *{BLOCK_TABLE};
static __device__ __forceinline__ uint3 gpulens_block() {{
    if (!{BLOCK_TABLE}) return blockIdx;
    unsigned n = {BLOCK_TABLE}[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x];
    return {{n % gridDim.x, n / gridDim.x % gridDim.y, n / gridDim.x / gridDim.y}};
}}
#define blockIdx gpulens_block()
"""


def _in_cpp(value: Setting) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def kernel_name(case: Case) -> str:
    values = case.template.values() if isinstance(case.template, dict) else case.template
    return case.kernel + f"<{', '.join(map(_in_cpp, values))}>" * bool(values)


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
    if case.arch and not (arch or targets_in(parse_flags(given.flags, "", Path.cwd()))):
        arch = parse_arch(case.arch)
    if gpu and arch_number(arch) != arch_number(gpu.arch):
        arch = f"sm_{max(arch_number(gpu.arch), OLDEST_ARCH)}"
    layers = (_layer_of(spec, case), *given.layers)
    return Options(arch, given.flags, (name,) if "<" in name else (), layers=layers)


@dataclass(frozen=True, eq=False)
class Compiled:
    kernel: Kernel
    report: Report
    options: Options

    @property
    def path(self) -> Path:
        return self.report.path

    @cached_property
    def recipe(self) -> Recipe:
        return replace(recipe_for(self.path, self.options), arch=self.kernel.arch or "")

    @cached_property
    def parameters(self) -> list[Declared]:
        return declared_in(self.kernel, self.code)

    @cached_property
    def code(self) -> str:
        """The source and its own headers, without comments. Empty for what is compiled."""
        sources = (self.kernel.code.source(str(path)) for path in self.report.sources)
        return without_comments("\n".join(line for each in sources if each for line in each.lines))

    def image_for(self, gpu: Gpu) -> bytes:
        version = installed_driver().cuda_version or ""
        if self.report.kind == "source" and needs_rebuilding(self.recipe, gpu.arch, version):
            arch = self.recipe.arch if arch_number(gpu.arch) >= OLDEST_ARCH else gpu.arch
            return cubin_of(replace(self.recipe, arch=arch), version)
        if not isinstance(self.kernel.code, CubinCode):
            raise InputError(f"{self.path} cannot be launched. Give source, PTX or a cubin.")
        return self.kernel.code.image

    def occupancy(self, plan: Plan) -> Occupancy | None:
        resources, capability = self.kernel.resources, capability_of(self.kernel.arch)
        if capability is None or resources.registers is None or plan.case.block is None:
            return None
        static, barriers = resources.shared_bytes or 0, resources.barriers or 1
        usage = Usage(
            prod(plan.block), resources.registers, static, plan.shared_bytes, None, barriers
        )
        return calculate(capability, usage)


def with_reordered_blocks(options: Options) -> Options:
    header = cache.kept("order.h", _REORDERING, lambda path: path.write_text(_REORDERING))
    return replace(options, flags=(*options.flags, f"--pre-include={header}"))


def report_for(path: Path, case: Case, options: Options) -> Report:
    """Its error, if it has one, is in it."""
    report = read_file(path, options)
    if report.kernels or report.error:
        return report
    has_templates = any(each.template_parameters for each in report.definitions)
    hint = f" Give `{kernel_name(case)}` its values with template = [...]." if has_templates else ""
    return replace(report, error=InputError(f"{path} has no kernel `{kernel_name(case)}`.{hint}"))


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
    if len(found) != 1:
        names = [each.name for each in found or report.kernels]
        close = names if found else get_close_matches(name, names, n=3) or names[:6]
        problem = "several kernels named" if found else "no kernel"
        raise InputError(
            f"{path} has {problem} `{name}`. It has {listed(shortened(e, 60) for e in close)}."
        )
    return found[0]


def cpp_name(kernel: Kernel, instantiated: str | None = None) -> str:
    """What names the kernel in C++, even among overloads."""
    name = instantiated or short_name(kernel.signature)
    parameters = kernel.signature.removeprefix("void ").removeprefix(short_name(kernel.signature))
    return f"static_cast<void (*){parameters}>({name})" if kernel.name.endswith(")") else name


def why_it_cannot_launch(built: Compiled, plan: Plan) -> str:
    most, occupancy = built.kernel.resources.max_threads, built.occupancy(plan)
    if most and prod(plan.block) > most:
        return f"its __launch_bounds__ allow {most} threads, and the block has {prod(plan.block)}"
    return "; ".join(occupancy.broken) if occupancy else ""


def broken_budgets(built: Compiled, plan: Plan) -> Iterator[str]:
    case, resources, occupancy = plan.case, built.kernel.resources, built.occupancy(plan)
    for most, used, what in (
        (case.max_registers, resources.registers, "registers"),
        (case.max_spill_bytes, resources.spill_store_bytes, "bytes of spills"),
    ):
        if most is not None and used is None:
            raise InputError(
                f"{built.path.name} does not tell its {what}, so they cannot be checked."
            )
        if most is not None and used is not None and used > most:
            yield f"It has {used:,} {what} on {built.kernel.arch}, over the budget of {most:,}."
    if case.min_occupancy and occupancy is None:
        raise InputError("min_occupancy needs a block, and an architecture that gpulens knows.")
    if case.min_occupancy and occupancy and occupancy.share < case.min_occupancy - 1e-9:
        yield (
            f"Its occupancy is {percent(occupancy.share)} on {built.kernel.arch}, under the "
            f"budget of {percent(case.min_occupancy)}: {listed(occupancy.binding)} limit it."
        )
