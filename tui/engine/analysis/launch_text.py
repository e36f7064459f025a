"""A kernel's launches in words and as data, with where each part came from."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import groupby
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.model import Analysis, Kernel, Launch
from tui.engine.model.launch import Argument, LaunchFacts, spelled_shape

_MOST_ARGUMENTS = 8


def launch_lines(
    kernel: Kernel, analysis: Analysis | None, with_settings: bool = True
) -> Iterator[str]:
    """`with_settings` adds what a Triton kernel is, for where that is not shown already."""
    arguments = list(_argument_parts(analysis.arguments if analysis else ()))
    blocks = "workgroups" if kernel.vendor == "amd" else "blocks"
    if kernel.launch:
        yield _joined([*_parts(kernel.launch, blocks, kernel.resources.names.shared), *arguments])
        yield from _variant_lines(kernel, with_settings)
        if others := kernel.other_launches:
            shapes = [(spelled_shape(launch.block), launch.origin) for launch in others]
            yield f"also {blocks} of {_joined(shapes)}"
    elif partial := kernel.partial_launch:
        parts = [(f"{blocks} of {spelled_shape(partial.sides)}", partial.origin)]
        if known := [*(parts if any(partial.sides) else ()), *arguments]:
            yield _joined(known)


def _variant_lines(kernel: Kernel, with_settings: bool) -> Iterator[str]:
    if variant := kernel.triton:
        pointers = [argument for argument in variant.arguments if argument.text.startswith("*")]
        if parts := [*(variant.settings if with_settings else ()), *pointers]:
            yield ", ".join(map(str, parts))
        if variant.operators and with_settings:
            yield f"it fuses {', '.join(variant.operators)}"


def _parts(launch: Launch, blocks: str, shared: str) -> Iterator[tuple[str, str]]:
    yield f"{blocks} of {spelled_shape(launch.block)}", launch.origin
    if launch.grid:
        yield f"a grid of {spelled_shape(launch.grid)}", launch.grid_origin or launch.origin
    if size := launch.dynamic_shared_bytes:
        yield f"{size:,} B dynamic {shared}", launch.shared_origin or launch.origin


def _argument_parts(arguments: Sequence[Argument]) -> Iterator[tuple[str, str]]:
    placed = [argument for argument in arguments if argument.slot]
    for name, value, origin, _ in placed[:_MOST_ARGUMENTS]:
        label = f"argument {int(name) + 1}" if name.isdecimal() else name
        yield f"{label} = {value if isinstance(value, int) else format(value, 'g')}", origin
    if more := placed[_MOST_ARGUMENTS:]:
        yield f"{len(more)} more", more[0].origin
    for argument in arguments:
        if argument.slot is None and not argument.name[0].isdigit():
            yield f"{argument.name} is no scalar parameter, so is unused", argument.origin


def _joined(parts: Sequence[tuple[str, str]]) -> str:
    runs = groupby(parts, lambda part: part[1])
    return "; ".join(f"{', '.join(text for text, _ in run)} ({origin})" for origin, run in runs)


def shapes_json(analysis: Analysis) -> list[dict[str, Any]]:
    kernel = analysis.kernel
    return [
        {
            "block": launch.block,
            "origin": launch.origin,
            "grid": launch.grid,
            "grid_origin": launch.grid and (launch.grid_origin or launch.origin),
            "dynamic_shared_bytes": (size := launch.dynamic_shared_bytes),
            "shared_origin": None if size is None else launch.shared_origin or launch.origin,
        }
        for launch in filter(None, (kernel.launch, *kernel.other_launches))
    ]


def arguments_json(analysis: Analysis) -> list[dict[str, Any]]:
    return [
        {"name": name, "value": value, "origin": origin}
        for name, value, origin, slot in analysis.arguments
        if slot and abs(value) < float("inf")
    ]


def require_arguments(sizes: LaunchFacts | None, analyses: Sequence[Analysis]) -> None:
    """Refuse a value from the command line that none of the kernels takes."""
    with_code = [analysis for analysis in analyses if analysis.instruction_count]
    numbers = {argument.name for argument in sizes.arguments} if sizes else set()

    def takes(analysis: Analysis, name: str) -> bool:
        if variant := analysis.kernel.triton:
            return name in variant.names or (name.isdecimal() and int(name) < len(variant.names))
        return name in numbers and all(a.slot or a.name != name for a in analysis.arguments)

    for name, _ in sizes.texts if sizes and with_code else ():
        if any(takes(analysis, name) for analysis in with_code):
            continue
        if variants := [found.kernel.triton for found in with_code if found.kernel.triton]:
            close = get_close_matches(name, [n for variant in variants for n in variant.names], n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise InputError(f"--arg {name}: no kernel that is compiled here takes that.{hint}")
        if name not in numbers:
            raise InputError(f"--arg {name} must be a number, as these are no Triton kernels.")
        raise InputError(
            f"--arg {name}: no kernel has a scalar parameter of that name. Without its source, "
            "a parameter goes by its position from 0."
        )
