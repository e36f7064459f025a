"""gpumkat's run and test files, as specs. Each key that means nothing here gets a note."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.words import listed, shortened
from tui.engine.dataflow.parameters import Declared
from tui.engine.spec.cases import ORDERS, Arg
from tui.engine.spec.orders import entries_in, padded

Table = dict[str, Any]
_CUDA = (".cu", ".cuh", ".ptx", ".cubin")
_OURS = ("grid", "threads", "block", "shared_bytes", "defines", "template")  # it has no such keys
_MOST_ORDERED = 1 << 22  # blocks, counted once for each line that names them
_LEVELS = ("error", "warning", "info", "debug")
_STAGES = {
    "BeforeCommandBufferCreation": "load",
    "BeforeEncoderCreation": "upload",
    "BeforeDispatch": "launch",
}
_RELATIONS = {"not_equals": "unequal", "greater_than": "above", "less_than": "below"}
_PLAIN = ("buffer_equals", "buffer_near", "equals", "near", *_RELATIONS)
# The type, and the channels.
_FORMATS = {
    **dict.fromkeys(("rgba8unorm", "rgba8uint", "bgra8unorm"), ("uint8", 4)),
    "rgba8sint": ("int8", 4),
    "rgba16float": ("float16", 4),
    "rgba32float": ("float32", 4),
    "r32float": ("float32", 1),
    "r16float": ("float16", 1),
    "r8unorm": ("uint8", 1),
}
_UNUSED = {
    "errors are always caught, and all are kept": (
        *("catch_warnings", "catch_memory_errors", "catch_shader_errors"),
        *("catch_validation_errors", "max_error_count", "validate_thread_access"),
    ),
    "the trace always has everything": (
        *("track_buffers", "track_shaders", "track_performance", "max_events"),
        *("enable_async_tracking", "log_command_status", "detailed_logging"),
    ),
    "gpulens simulates no faults or heat": (
        *("compute_unit_failures", "memory_error_rate", "latency_multiplier", "thermal"),
        *("simulate_thread_failures", "thread_failure_rate"),
    ),
    "a kernel's own printf does that": ("log_thread_execution",),
    "mip levels are not built": ("mipmaps",),
    "gpumkat ignores it too; use assertions": ("expected_outputs",),
    "every case's message is always printed": ("verbose_output",),
    "there is one log": ("low_end_gpu.logging",),
}
_KNOWN = """metallib_path function_name buffers image_buffers name size type contents image_path
width height pixel_format texture_usage backend bind logging enabled log_file_path log_level debug
log_timestamps print_variables step_by_step breakpoints test_cases shader_function input_buffers
assertions buffer_name index expected tolerance threshold_ms skip data description""".split()  # noqa: SIM905


def is_gpumkats(document: Mapping[str, Any]) -> bool:
    return not {"metallib_path", "function_name", "test_cases"}.isdisjoint(document)


class _Reader:
    """Keys are taken out as they are read, so that those that are left can be named."""

    def __init__(self, table: Any, where: str, notes: list[str]) -> None:
        if not isinstance(table, dict):
            raise InputError(f"{where.rstrip('.')} must be an object.")
        self._left, self._where, self.notes = dict(table), where, notes
        self._parts: list[_Reader] = []

    def take(self, key: str, kind: type = object, default: Any = None) -> Any:
        if (value := self._left.pop(key, None)) is None:
            return default
        if kind is object:
            return value
        try:  # not strictly, so that 4.0 can be a count
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            what = shortened(repr(value), 40)
            raise InputError(f"{self._where}{key} cannot be {what}. {error}.") from error

    def part(self, key: str) -> "_Reader":
        self._parts.append(_Reader(self.take(key, default={}), f"{self._where}{key}.", self.notes))
        return self._parts[-1]

    def parts(self, key: str) -> list["_Reader"]:
        found = [_Reader(e, f"{self._where}{key}.", self.notes) for e in self.take(key, list, [])]
        self._parts += found
        return found

    def left(self) -> Iterator[str]:
        yield from (self._where + key for key in self._left)
        yield from (key for part in self._parts for key in part.left())


def converted(document: Table, path: Path, source: Path | None) -> tuple[Table, list[str]]:
    top = _Reader(document, "", notes := list[str]())
    spec = {"source": _source(top.take("metallib_path", str, ""), path, source)}
    spec |= _suite(top) if "test_cases" in document else _run(top, path)
    unused: dict[str, list[str]] = {}
    for key in dict.fromkeys(top.left()):
        why = next((why for why, keys in _UNUSED.items() if key.endswith(keys)), None)
        if why is None:
            close = get_close_matches(key.rpartition(".")[2], _KNOWN, n=1)
            hint = f" Did you mean '{close[0]}'?" if close else ""
            raise InputError(f"unknown key '{key}', which is not gpumkat's either.{hint}")
        unused.setdefault(why, []).append(key)
    notes += [f"no meaning here, as {why}: {listed(keys)}." for why, keys in unused.items()]
    return spec, list(dict.fromkeys(notes))


def has_inert_checks(document: Table) -> list[bool]:
    """Tell, for each case of a converted file, whether it has checks that compare nothing."""
    return [bool(case.get("expected_outputs")) for case in document.get("test_cases") or ()]


def bound(args: Sequence[Arg], parameters: Sequence[Declared]) -> list[Arg]:
    """Metal numbers buffers and textures apart, and a kernel need not take all that are bound."""
    waiting = {
        True: [e for e in args if e.bind == "buffer"],
        False: [e for e in args if e.bind != "buffer"],
    }
    kinds = [each.is_pointer or "Object" not in (each.text or "") for each in parameters]
    if any(kinds.count(kind) > len(given) for kind, given in waiting.items()):
        return list(args)  # which are then refused, with the kernel's signature
    return [waiting[kind].pop(0) for kind in kinds]


def _source(library: str, path: Path, given: Path | None) -> str:
    if given:
        return str(given.absolute())
    if library.lower().endswith(_CUDA):
        return library
    if library and (path.parent / (twin := f"{library.rpartition('.')[0]}.cu")).is_file():
        return twin
    raise InputError(
        f"it is gpumkat's, and {library or 'its library'} is Metal. Put a CUDA file in "
        "metallib_path, or give one with --source."
    )


def _launch(table: _Reader, args: list[Table]) -> Table:
    """gpumkat launches 1,024 threads, or one for each texel of the first texture."""
    images = (each for each in args if each.get("bind") in ("texture", "surface"))
    first = next(images, None)
    threads = [f"{first['name']}.shape[{at}]" for at in (1, 0)] if first else [1024]
    ours = {key: value for key in _OURS if (value := table.take(key)) is not None}
    return {"args": args, "block": [32], **({} if "grid" in ours else {"threads": threads}), **ours}


def _buffer(table: _Reader, values: str) -> Table:
    table.take("type")
    return {
        "name": table.take("name", str),
        "type": "float32",
        "shape": [table.take("size", int, 0)],
        "fill": table.take(values, list) or "zeros",
    }


def _image(table: _Reader, index: int | None = None) -> tuple[int, Table]:
    """Convert an image, and give its place among the others."""
    binding, file = table.part("bind"), table.take("image_path", str)
    size = [table.take(key, int) or 512 for key in ("height", "width")]
    name, usage = (
        table.take("pixel_format", str, "RGBA8Unorm"),
        table.take("texture_usage", list, []),
    )
    if name.lower() not in _FORMATS:
        raise InputError(f"there is no pixel format '{name}'.")
    kind, channels = _FORMATS[name.lower()]
    if name.lower().startswith("bgra"):
        table.notes.append("CUDA has no BGRA textures, so that one is RGBA.")
    bind = "surface" if "shader_write" in usage or not (usage or file) else "texture"
    if "buffer" in (table.take("backend", str), binding.take("as", str)):
        bind, kind, channels = "buffer", "float32", 4
    for key in ("type", "size", "data"):
        table.take(key)
    arg = {"name": table.take("name", str), "type": kind, "bind": bind, "fill": file or "zeros"}
    arg["shape"] = [*(("rows", "columns") if file else size), channels]
    arg |= {"read": "float"} if bind == "texture" and name.lower().endswith("unorm") else {}
    return binding.take("index", int, index or 0), arg


def _in_order(images: list[tuple[int, Table]]) -> list[Table]:
    return [arg for _, arg in sorted(images, key=lambda each: each[0])]


def _run(top: _Reader, path: Path) -> Table:
    args = [_buffer(each, "contents") for each in top.parts("buffers")]
    args += _in_order([_image(each) for each in top.parts("image_buffers")])
    spec = {"kernel": top.take("function_name", str), **_launch(top, args)}
    log, debug = top.part("logging"), top.part("debug")
    is_on, level = debug.take("enabled", bool), log.take("log_level", int, 2)
    settings = _debugging(debug)
    if debug.take("verbosity_level", int) and is_on:
        level = 3
    logged = {
        "log": log.take("log_file_path", str, "gpumkat.log"),
        "log_level": _LEVELS[min(max(level, 0), 3)],
    }
    logged["log_timestamps"] = log.take("log_timestamps", bool, True)
    spec["debug"] = (settings if is_on else {}) | (logged if log.take("enabled", bool) else {})
    spec["imitate"] = _low_end(debug.part("low_end_gpu"))
    control = _thread_control(debug.part("thread_control"))
    if is_on and "threads" in control:
        spec.pop("grid", None)
    spec |= control if is_on else {}
    if spec.get("order", "linear") not in ORDERS:
        spec["order"] = _blocks_of(path.parent / spec["order"], spec["block"])
    return spec


def _debugging(debug: _Reader) -> Table:
    stages = ["launch"] if debug.take("break_before_dispatch", bool) else []
    for each in debug.parts("breakpoints"):
        each.take("description")
        if (condition := each.take("condition", str)) not in _STAGES:
            raise InputError(f"a breakpoint's condition is one of {listed(_STAGES)}.")
        stages.append(_STAGES[condition])
    errors, timeline, waiting = map(debug.part, ("error_handling", "timeline", "async_debug"))
    settings = {
        "step": debug.take("step_by_step", bool, False),
        "print_buffers": debug.take("print_variables", bool, False),
        "break_at": stages,
    }
    severity = ("info", "warning", "error")[min(max(errors.take("min_severity", int, 2), 0), 2)]
    trace = timeline.take("output_file", str, "gpumkat_timeline.json")
    is_traced = [timeline.take("enabled", bool), waiting.take("generate_async_timeline", bool)]
    longest_s = waiting.take("long_command_threshold", float)
    is_watched = waiting.take("detect_long_running_commands", bool) and longest_s
    settings |= {"break_on": severity} if errors.take("break_on_error", bool) else {}
    settings |= {"trace": trace} if any(is_traced) else {}
    return settings | ({"long_launch_ms": 1000.0 * longest_s} if is_watched else {})


def _low_end(table: _Reader) -> Table:
    compute, memory = table.part("compute"), table.part("memory")
    units = compute.take("processing_units_availability", float)
    limits = {
        "sms": f"{100 * units:g}%" if units else None,
        "clock": 1.0 - compute.take("clock_speed_reduction", float, 0),
        "bandwidth": 1.0 - memory.take("bandwidth_reduction", float, 0),
        "memory": memory.take("available_memory", int) or None,
    }
    return limits if table.take("enabled", bool) else {}


def _thread_control(table: _Reader) -> Table:
    mode, file = table.take("dispatch_mode", int, 0), table.take("thread_order_file", str, "")
    orders = ("linear", "linear", "reverse", "random", "alternating", file)
    if not 0 <= mode < len(orders):
        raise InputError(f"dispatch_mode is from 0 to 5, not {mode}.")
    sizes = {"block": "custom_thread_group_size", "threads": "custom_grid_size"}
    shapes = {ours: table.take(theirs, list) for ours, theirs in sizes.items()}
    chosen = {key: each for key, each in shapes.items() if each and all(each)}
    return {"order": orders[mode], **chosen} if table.take("enable_thread_debugging", bool) else {}


def _blocks_of(threads: Path, block: Any) -> list[list[int]]:
    """Turn an order of threads into one of blocks, each at the place of its first thread."""
    sizes = [*(block if isinstance(block, list) else [block]), 1, 1][:3]
    if not all(isinstance(each, int) and each > 0 for each in sizes):
        raise InputError("an order of threads needs a block of plain numbers.")
    width, height, depth = sizes
    lines = [*map(padded, entries_in(threads))]
    if sum(count // width + 1 for *_, count in lines) > _MOST_ORDERED:
        raise InputError(f"{threads} orders over {_MOST_ORDERED:,} blocks.")
    blocks = (
        (column, y // height, z // depth)
        for x, y, z, count in lines
        for column in range(x // width, (x + count - 1) // width + 1)
    )
    return [*map(list, dict.fromkeys(blocks))]


def _suite(top: _Reader) -> Table:
    report = top.take("report_path", str, "test_report.html")
    return {
        "name": top.take("name", str, ""),
        "description": top.take("description", str, ""),
        "stop_on_failure": top.take("stop_on_failure", bool, False),
        "report": report if top.take("generate_report", bool) else None,
        "cases": [*map(_case, top.parts("test_cases"))],
    }


def _case(table: _Reader) -> Table:
    buffers, images = [], []
    for each in table.parts("input_buffers"):
        index, keys = each.take("bind_index", int), {key.rpartition(".")[2] for key in each.left()}
        if keys & {"image_path", "pixel_format", "backend"}:
            images.append(_image(each, index))
        else:
            buffers.append(_buffer(each, "data"))
    is_skipped, why = table.take("skip", bool, False), table.take("skip_reason", str)
    limits_ms, checks = [table.take("max_execution_time_ms", float)], []
    for each in table.parts("assertions"):
        if (kind := each.take("type", str)) == "performance_lt":
            limits_ms.append(each.take("threshold_ms", float))
            each.take("description")
        else:
            checks += _check(each, kind)
    return {
        "name": table.take("name", str, ""),
        "description": table.take("description", str, ""),
        "kernel": table.take("shader_function", str),
        "skip": is_skipped and (why or True),
        "timeout_s": table.take("timeout_ms", float, 10_000) / 1000,
        "max_time_ms": min(filter(None, limits_ms), default=None),
        "max_memory_mb": table.take("max_memory_usage_mb", float) or None,
        "checks": checks,
        **_launch(table, buffers + _in_order(images)),
    }


def _check(table: _Reader, kind: str | None) -> list[Table]:
    if kind not in _PLAIN:
        raise InputError(f"there is no assertion '{kind}'. There are {listed(_PLAIN)}.")
    tolerance = table.take("tolerance", float) or 0.001
    check = {
        "buffer": table.take("buffer_name", str),
        "index": table.take("index", int, 0),
        "expect": table.take("expected", float),
        "relation": _RELATIONS.get(kind, "equal"),
        "description": table.take("description", str, ""),
        **({"atol": float(tolerance)} if kind.endswith("near") else {"ulp": 0}),
    }
    if check["buffer"] is None:
        raise InputError(f"an assertion '{kind}' needs a buffer_name, or it would compare nothing.")
    return [check]
