"""Compiled variants as kernels, each named by its constexprs and options."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.ttgir.module import parameters_in
from tui.engine.model import Dim3, Kernel, Launch
from tui.engine.model.launch import Argument, LaunchFacts, Rank
from tui.engine.model.triton import OPTIONS, Setting, Variant, short_names
from tui.engine.project.launch_order import with_facts
from tui.engine.project.triton_options import Value, spelled
from tui.engine.readers.amd_code import AssemblyCode
from tui.engine.readers.triton.code import TritonCode, code_of
from tui.engine.toolchain.triton.bundle import Bundle, Entry

ORIGIN = "Triton"
OTHER_OPTIONS = ("enable_fp_fusion", "debug", "sanitize_overflow", "launch_pdl")
_LANES = 32
Size = Annotated[int, Meta(ge=0, lt=2**40)]


class Metadata(Struct, frozen=True):
    """What is used of the JSON that Triton keeps beside a cubin."""

    num_warps: Annotated[int, Meta(ge=1, le=1024)]
    shared: Size
    num_stages: int | None = None
    num_ctas: Annotated[int, Meta(ge=1, le=1024)] = 1
    maxnreg: int | None = None
    tmem_size: Size | None = None
    global_scratch_size: Size = 0
    launch_cooperative_grid: bool = False


def kernel_of(
    code: TritonCode | AssemblyCode, metadata: Metadata, ttgir: str, constexprs: Iterable[Setting]
) -> Kernel:
    """Make one that is yet to be named, and whose launch has no grid or arguments."""
    kernel = next(iter(code.kernels()), None)
    if kernel is None:
        raise InputError("One of Triton's cubins holds no kernel.")
    # The metadata counts the extra warps of a kernel whose warps are specialized, and the IR not.
    warps = _asked_warps(ttgir) or metadata.num_warps
    options = warps, metadata.num_stages, metadata.num_ctas, metadata.maxnreg
    settings = {setting.name: setting for setting in constexprs}
    for name, value in zip(OPTIONS, options, strict=True):
        if value is not None and (name, value) != ("num_ctas", 1):
            settings[name] = settings.pop(name, Setting(name, str(value)))
    variant = Variant(
        kernel.symbol,
        tuple(settings.values()),
        warps,
        metadata.num_stages,
        metadata.num_ctas,
        metadata.tmem_size or 0,
        metadata.global_scratch_size,
        metadata.launch_cooperative_grid,
        parameters_in(ttgir),
        ttgir=ttgir,
    )
    lanes = kernel.resources.lanes or _LANES
    block = kernel.launch.block if kernel.launch else (lanes * metadata.num_warps, 1, 1)
    return replace(kernel, triton=variant, launch=Launch(block, ORIGIN, metadata.shared))


def _asked_warps(ttgir: str) -> int | None:
    count = ttgir.partition('.num-warps" = ')[2][:4].partition(" ")[0]
    return int(count) if count.isdecimal() else None


class Unpacker:
    """Makes the kernels of a bundle, whose files last as long as one of them does."""

    def __init__(self, bundle: Bundle, label: str) -> None:
        self._bundle, self._label, self._scratch = bundle, label, Scratch()
        self._sources = SourceFiles(self._scratch.path)
        for file, text in bundle.manifest.sources.items():
            self._sources.pin(Path(file), text)

    def kernel(
        self, number: int, grid: Dim3 | None, grid_origin: str, origins: Mapping[str, str]
    ) -> Kernel:
        """`origins` say where each argument is from."""
        bundle, entry = self._bundle, self._bundle.manifest.entries[number]
        (path := self._scratch.path / f"{number}.cubin").write_bytes(bundle.form(number, "cubin"))
        ptx, ttgir = (
            bundle.form(number, form).decode(errors="replace") for form in ("ptx", "ttgir")
        )
        code = code_of(path, self._label, self._sources, (ptx, ttgir), self._scratch)
        metadata = msgspec.json.decode(bundle.form(number, "json"), type=Metadata)
        kernel = kernel_of(code, metadata, ttgir, constexprs_of(entry))
        assert kernel.triton
        others = (*entry.constexprs, *OPTIONS, *OTHER_OPTIONS)
        passed = {name: value for name, value in entry.values.items() if name not in others}
        variant = replace(
            kernel.triton,
            function=entry.function,
            arguments=tuple(Setting(name, spelled(value)) for name, value in passed.items()),
            tuned=tuple(entry.tuned),
        )
        left = [parameter.name for parameter in variant.parameters]
        arguments = tuple(
            Argument(name, scalar, origins.get(name, grid_origin))
            for name in left
            if name and (scalar := number_in(passed.get(name))) is not None
        )
        blocks = grid and (grid[0] * variant.num_ctas, grid[1], grid[2])
        facts = LaunchFacts(Rank.SOURCE, grid_origin, grid=blocks, arguments=arguments)
        return with_facts(replace(kernel, triton=variant), [facts])


def number_in(value: Value) -> int | float | None:
    value = value.get("value") if isinstance(value, dict) else value
    return value + 0 if isinstance(value, int | float) else None


def constexprs_of(entry: Entry) -> list[Setting]:
    return [Setting(n, spelled(entry.values[n])) for n in entry.constexprs if n in entry.values]


def name_of(function: str, settings: Iterable[object]) -> str:
    """Name it as an instance of a template is, since it is matched and paired as those are."""
    return f"{function}<{', '.join(map(str, settings))}>"


def named(kernels: Iterable[Kernel]) -> Iterator[Kernel]:
    """Give each a name with all its settings, and a label with those that tell it from the rest."""
    listed = list(kernels)
    shared_settings: dict[object, set[Setting]] = {}
    shared_arguments: dict[object, set[Setting]] = {}
    for kernel in listed:
        assert kernel.triton
        kin, settings = (kernel.triton.function, kernel.arch), kernel.triton.settings
        shared_settings.setdefault(kin, {*settings}).intersection_update(settings)
        passed = kernel.triton.arguments
        shared_arguments.setdefault((kin, settings), {*passed}).intersection_update(passed)
    uses = Counter[object]()
    for kernel in listed:
        variant = kernel.triton
        assert variant
        kin = variant.function, kernel.arch
        alike = shared_arguments[kin, variant.settings]
        more: list[object] = [argument for argument in variant.arguments if argument not in alike]
        uses[key := (variant.function, kernel.arch, variant.settings, *more)] += 1
        more += [f"#{uses[key]}"] if uses[key] > 1 else []
        own = [setting for setting in variant.settings if setting not in shared_settings[kin]]
        telling = [*map(Setting, short_names([s.name for s in own]), (s.text for s in own)), *more]
        name = name_of(variant.function, [*variant.settings, *more])
        label = name_of(variant.function, telling) if telling else variant.function
        yield replace(kernel, name=name, signature=name, short_name=label)
