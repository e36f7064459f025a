"""The calls of Inductor's kernels, which their decorators describe."""

from collections.abc import Mapping
from math import prod
from typing import Any

from tui.engine.model import Dim3
from tui.engine.model.triton import OPTIONS
from tui.engine.project.triton_options import Value, type_named
from tui.engine.python.arithmetic import grid_from
from tui.engine.python.inductor import Generated, launched_sizes
from tui.engine.readers.triton.calls import Call, Values

ORIGIN = "Inductor"
_BY_BLOCKS = ("pointwise", "reduction", "persistent_reduction")  # whose grid its sizes tell
_USUAL_TILE = 1024  # elements


def arch_of(kernel: Generated) -> str | None:
    device = kernel.meta.get("device")
    capability = device.get("cc") if isinstance(device, dict) else None
    if isinstance(capability, str) and capability.startswith("gfx"):
        return capability.partition(":")[0]
    return f"sm_{capability}" if isinstance(capability, int) else None


def device_of(kernel: Generated) -> str:
    device = kernel.meta.get("device")
    kind = device.get("type") if isinstance(device, dict) else kernel.meta.get("device_type")
    return kind if isinstance(kind, str) else "cuda"


def call_of(kernel: Generated, text: str) -> Call:
    names, meta = kernel.function.parameters, kernel.meta
    constants = _by_name(meta.get("constants"), names)
    passed = [name for name in names if name not in kernel.function.constexprs]
    sizes = {**dict(zip(passed, launched_sizes(kernel, text), strict=False)), **kernel.sizes}
    aligned = _aligned(meta, names)
    given: dict[str, Value] = {}
    for name, kind in _by_name(meta["signature"], names).items():
        if element := type_named(str(kind).lstrip("*")):
            size = {} if sizes.get(name) is None else {"value": sizes[name]}
            is_aligned = name in aligned
            pointer = {"pointer": element, "offset": 0 if is_aligned else 8}
            scalar = {"scalar": element, "is_aligned": is_aligned, **size}
            given[name] = pointer if kind.startswith("*") else scalar
    given |= {name: v for name, v in constants.items() if isinstance(v, int | float | str | None)}
    given |= {name: meta[name] for name in ("enable_fp_fusion",) if name in meta}
    own = kernel.settings.get("inductor_meta")
    checks_indices = not isinstance(own, dict) or own.get("assert_indirect_indexing", True)
    given |= {"debug": bool(checks_indices), "sanitize_overflow": False}
    grids = [(_grid_of, ORIGIN)] if kernel.heuristic in _BY_BLOCKS else []
    return Call(given, {}, dict.fromkeys(given, ORIGIN), grids)


def _by_name(table: object, names: tuple[str, ...]) -> dict[str, Any]:
    items = table.items() if isinstance(table, dict) else ()
    named = ((names[key] if key in range(len(names)) else key, value) for key, value in items)
    return {name: value for name, value in named if name in names}


def _aligned(meta: Mapping[str, Any], names: tuple[str, ...]) -> set[str]:
    """Read the divisibility in each of the three forms that it has had."""
    configs = meta.get("configs")
    config = configs[0] if isinstance(configs, tuple) and configs else {}
    if not isinstance(config, dict):
        return set(names)
    places = config.get("divisible_by_16") or [k[0] for k in config if isinstance(k, tuple) and k]
    is_unread = not config and "AttrsDescriptor" in str(meta)
    return set(names) if is_unread else {names[at] for at in places if at in range(len(names))}


def _grid_of(values: Values) -> Dim3 | None:
    pairs = [(values.get(f"{axis}numel"), values.get(f"{axis.upper()}BLOCK", 1)) for axis in "xyz"]
    pairs = [pair for pair in pairs if pair[0] is not None]
    if not all(isinstance(number, int) and number > 0 for pair in pairs for number in pair):
        return None
    return grid_from(tuple(-(-count // size) for count, size in pairs))  # type: ignore[operator]


def stated_configurations(kernel: Generated) -> list[Values]:
    """List those of a template or of a user's own kernel, which Inductor does not work out."""
    configs = kernel.settings.get("configs")
    listed = [c for c in configs if isinstance(c, dict)] if isinstance(configs, tuple) else []
    known = (*kernel.function.parameters, *OPTIONS)
    stated = (
        {n: v for n, v in table.items() if n in known} for table in listed or [kernel.settings]
    )
    return [config for config in stated if config]


def assumed_configuration(kernel: Generated) -> Values:
    """Choose blocks of a usual size, the reduction's first, where Inductor cannot be asked."""
    hints = kernel.settings.get("size_hints")
    sides = hints.values() if isinstance(hints, dict) else hints if isinstance(hints, tuple) else ()
    by_axis = dict(zip(hints, sides, strict=True)) if isinstance(hints, dict) else {}
    by_axis = by_axis or dict(
        zip("xr" if "red" in kernel.heuristic else "xyz", sides, strict=False)
    )
    blocks = [name for name in kernel.function.parameters if name.endswith("BLOCK")]
    found: dict[str, int] = {}
    persistent = [size for axis, size in by_axis.items() if str(axis).startswith("r")]
    is_persistent = kernel.heuristic == "persistent_reduction"
    room = _USUAL_TILE // prod(n for n in persistent if is_persistent and isinstance(n, int) and n)
    for name in sorted(blocks):
        hint = by_axis.get(name.removesuffix("BLOCK").lower())
        is_shared = name.startswith("X") and "YBLOCK" in blocks
        most = min(room, 32) if is_shared else room
        found[name] = max(min(hint, most) if isinstance(hint, int) else most, 1)
        room //= found[name]
    return found
