"""A case's kernel, compiled, with its budgets checked against it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from pathlib import Path

from tui.engine.base import cache
from tui.engine.base.errors import InputError
from tui.engine.base.units import percent
from tui.engine.base.user_files import text_in
from tui.engine.base.words import listed
from tui.engine.cpp.literals import without_comments
from tui.engine.cpp.names import short_name
from tui.engine.dataflow.parameters import Declared, declared_in
from tui.engine.devices.cuda import installed_driver, installed_gpu
from tui.engine.devices.gpu_launcher import BLOCK_TABLE
from tui.engine.gpu.table import capability_of
from tui.engine.model import Kernel, Report
from tui.engine.model.architecture import Gpu, arch_number
from tui.engine.occupancy.calculator import Occupancy, Usage, calculate
from tui.engine.project.options import Options
from tui.engine.readers import ptx_source
from tui.engine.readers.cubin import CubinCode
from tui.engine.readers.formats import read_file
from tui.engine.spec.build_options import kernel_name
from tui.engine.spec.cases import Case
from tui.engine.spec.lambda_refusal import lambda_refusal
from tui.engine.spec.plan import Plan
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe, recipe_for
from tui.engine.toolchain.runnable import (
    assembled_with_cuda_12,
    cubin_of,
    needs_cuda_12,
    needs_rebuilding,
)
from tui.engine.toolchain.targets import OLDEST_ARCH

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
        def recipe_of(path: Path) -> Recipe:
            recipe = recipe_for(path, self.options, installed_gpu)
            return replace(recipe, arch=self.kernel.arch or "")

        # The report lists each linked source, and then its headers.
        linked, headers = list[Recipe](), set[Path]()
        for path in self.report.linked:
            if path not in headers:
                linked.append(recipe_of(path))
                headers.update(Unit(linked[-1]).texts)
        return replace(recipe_of(self.path), linked=tuple(linked))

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
        arch = (self.kernel.arch or "") if arch_number(gpu.arch) >= OLDEST_ARCH else gpu.arch
        if self.report.kind == "source" and needs_rebuilding(self.recipe, gpu.arch, version):
            return cubin_of(replace(self.recipe, arch=arch), version)
        if self.report.kind == "PTX" and needs_cuda_12(gpu.arch, version):
            ptx = text_in(self.path, ptx_source.LIMIT)
            return assembled_with_cuda_12(ptx, replace(self.recipe, arch=arch))
        if not isinstance(self.kernel.code, CubinCode):
            raise InputError(f"{self.path} cannot be launched. Give source, PTX or a cubin.")
        return self.kernel.code.image

    def occupancy(self, plan: Plan) -> Occupancy | None:
        resources, capability = self.kernel.resources, capability_of(self.kernel.arch)
        if capability is None or resources.registers is None or plan.case.block is None:
            return None
        static, barriers = resources.shared_bytes or 0, resources.barriers or 1
        usage = Usage(
            prod(plan.block),
            resources.registers,
            static,
            plan.shared_bytes,
            None,
            barriers,
            resources.virtual_resources,
        )
        return calculate(capability, usage)


def with_reordered_blocks(options: Options) -> Options:
    header = cache.kept("order.h", _REORDERING, lambda path: path.write_text(_REORDERING))
    return replace(options, flags=(*options.flags, f"--pre-include={header}"))


def report_for(path: Path, case: Case, options: Options) -> Report:
    """Build the case's source. A failure is returned in the report."""
    report = read_file(path, options)
    if report.kernels or report.error:
        return report
    has_templates = any(each.template_parameters for each in report.definitions)
    hint = f" Give `{kernel_name(case)}` its values with template = [...]." if has_templates else ""
    return replace(report, error=InputError(f"{path} has no kernel `{kernel_name(case)}`.{hint}"))


def cpp_name(kernel: Kernel, instantiated: str | None = None, has_type: bool = False) -> str:
    """What names the kernel in C++. Among overloads it needs its type, which may have no name."""
    if kernel.body:
        raise lambda_refusal(kernel.label)
    name = instantiated or short_name(kernel.signature)
    parameters = kernel.signature.removeprefix("void ").removeprefix(short_name(kernel.signature))
    has_type = (has_type and bool(parameters)) or kernel.name.endswith(")")
    return f"static_cast<void (*){parameters}>({name})" if has_type else name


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
