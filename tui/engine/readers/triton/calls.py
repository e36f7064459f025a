"""The calls to compile a kernel for, gathered from all that says something of its arguments."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamp_of
from tui.engine.cpp.names import matches_name
from tui.engine.model import Dim3
from tui.engine.model.architecture import usual_lanes
from tui.engine.model.launch import LaunchFacts
from tui.engine.model.triton import OPTIONS
from tui.engine.project.launch_table import number_from
from tui.engine.project.options import Options
from tui.engine.project.settings_file import project_for
from tui.engine.project.triton_options import Value, value_from
from tui.engine.python.arithmetic import UnknownError, grid_from, value_of
from tui.engine.python.kernels import Function
from tui.engine.python.launch_sites import agreed_arguments, agreed_grid, sites_of
from tui.engine.readers.triton.variants import OTHER_OPTIONS, number_in
from tui.engine.toolchain.triton import captures
from tui.engine.toolchain.triton.bundle import Entry
from tui.engine.toolchain.triton.compiler import MOST_VARIANTS

CAPTURED = "captured"
Values = Mapping[str, Value]
GridOf = Callable[[Values], Dim3 | None]
"""Works out the grid from all of a variant's arguments, or gives None."""


@dataclass(frozen=True)
class Call:
    given: Values = field(default_factory=dict)  # these overrule an autotune list and heuristics
    fallbacks: Values = field(default_factory=dict)  # and these give way to them
    origins: Mapping[str, str] = field(default_factory=dict)
    grids: Sequence[tuple[GridOf, str]] = ()  # the first that knows holds, with its origin
    swept: tuple[str, ...] = ()

    def grid(self, values: Values) -> tuple[Dim3 | None, str]:
        known = {name: _plain(value) for name, value in values.items()}
        found = ((grid_of(known), origin) for grid_of, origin in self.grids)
        return next((pair for pair in found if pair[0]), (None, ""))

    @property
    def request(self) -> dict[str, Values]:
        return {"given": self.given, "fallbacks": self.fallbacks}

    def over(self, other: "Call") -> "Call":
        return Call(
            {**other.given, **self.given},
            {**other.fallbacks, **self.fallbacks},
            {**other.origins, **self.origins},
            (*self.grids, *other.grids),
            (*other.swept, *self.swept),
        )


def _plain(value: Value) -> Value:
    return value["value"] if isinstance(value, dict) and "value" in value else value


def names_of(function: Function) -> tuple[str, ...]:
    return *function.parameters, *OPTIONS, *OTHER_OPTIONS


def without_others_grid(options: Options, own: Function, every: Sequence[Function]) -> Options:
    """A --grid that is written in the names of some of a file's kernels is only theirs."""
    if not options.sizes:
        return options
    names = set(re.findall(r"\b[^\W\d]\w*\b(?!\s*[(.])", options.sizes.grid_text))
    if names <= {*names_of(own)} or not any(names <= {*names_of(other)} for other in every):
        return options
    return replace(options, sizes=replace(options.sizes, grid_text=""))


def asked_of(function: Function, path: Path, options: Options) -> list[Call]:
    """What the user has written for it: a call, or one for each combination of a sweep."""
    project = project_for(path, options.twin)

    def matching(entries: Sequence[Any]) -> list[LaunchFacts]:
        own = [entry for entry in entries if matches_name(function.name, [entry.glob])]
        return [entry.facts for entry in sorted(own, key=lambda e: -len(e.glob.replace("*", "")))]

    call = Call()
    stored = matching(project.launches) if project else []
    for facts in (*matching(options.launches), *filter(None, [options.sizes]), *stored):
        call = call.over(_call_from(function, facts))
    if options.block and "num_warps" not in call.given:
        call = replace(
            call,
            given={
                **call.given,
                "num_warps": warps_of(options.block, usual_lanes(options.arch)),
            },
        )
    sweeps = {name: texts for name, texts in options.triton.sweeps if name in names_of(function)}
    if (count := prod(map(len, sweeps.values()))) > MOST_VARIANTS:
        raise InputError(f"The sweep has {count:,} combinations. The limit is {MOST_VARIANTS:,}.")
    axes = [[_value(function, name, text) for text in texts] for name, texts in sweeps.items()]
    origins = dict.fromkeys(sweeps, "--sweep")
    return [
        Call(dict(zip(sweeps, values, strict=True)), {}, origins, (), (*sweeps,)).over(call)
        for values in product(*axes)
    ]


def warps_of(block: Dim3, lanes: int = 32) -> int:
    if block[1:] != (1, 1) or block[0] < lanes or block[0] & (block[0] - 1):
        raise InputError(
            f"A Triton kernel's block is {lanes} threads times num_warps, a power of 2."
        )
    return block[0] // lanes


def _call_from(function: Function, facts: LaunchFacts) -> Call:
    given = {}
    for name, text in facts.texts:
        if name.isdecimal() and int(name) < len(function.parameters):
            name = function.parameters[int(name)]
        if name in names_of(function):
            given[name] = _value(function, name, text)
    grids = [(_grid_of_text(facts.grid_text), facts.origin)] if facts.grid_text else []
    return Call(given, {}, dict.fromkeys(given, facts.origin), grids)


def _value(function: Function, name: str, text: str) -> Value:
    number = None if text.lower() in ("true", "false") else number_from(text)
    if name in OPTIONS and name not in function.parameters and not isinstance(number, int):
        raise InputError(f"{name} is '{text}', and must be a whole number.")
    return value_from(name, text, name in function.constexprs) if number is None else number


def _grid_of_text(text: str) -> GridOf:
    def grid_of(values: Values) -> Dim3 | None:
        try:
            return grid_from(value_of(ast.parse(text, mode="eval").body, values.__getitem__))
        except (UnknownError, SyntaxError, RecursionError) as error:
            raise InputError(
                f"The grid '{text}' cannot be worked out ({error}). Write it in the kernel's "
                "numbers, as in 'cdiv(n, BLOCK), 4'."
            ) from error

    return grid_of


def completed(
    asked: Sequence[Call], function: Function, path: Path, text: str, of_specs: Sequence[Call]
) -> list[Call]:
    """Fill in what was not asked for: from specs or else a capture, and the file's launches."""
    run_time = set(function.parameters) - function.constexprs
    is_whole = run_time <= asked[0].given.keys()
    others = [] if is_whole else of_specs or [*_captured(function, path)]
    sites = sites_of(function, text)
    # A launch that was edited since it was captured is the newer word.
    is_edited = (stamp_of(path) or (0,))[0] > (stamp_of(captures.launches_file(path)) or (0,))[0]
    calls = []
    for call in (own.over(other) for other in others or [Call()] for own in asked):
        written = agreed_arguments(sites, {name: _plain(v) for name, v in call.given.items()})
        origin = f"{path.name}:{sites[0].line}" if sites else ""
        grids = [(lambda values: agreed_grid(sites, values), origin)]
        source = Call({}, written, dict.fromkeys(written.keys() - call.given.keys(), origin), grids)
        calls.append((replace(source, grids=()).over(call) if is_edited else call).over(source))
    return calls


def _captured(function: Function, path: Path) -> Iterator[Call]:
    entries = [e for e in captures.remembered(path) if e.function == function.node.name]
    names, seen = names_of(function), []

    def grid_of(values: Values) -> Dim3 | None:
        return next((grid_from((*e.grid,)) for e in entries if _has_sizes(e, values)), None)

    for entry in entries:
        values = {name: value for name, value in entry.values.items() if name in names}
        if (fixed := {n: value for n, value in values.items() if n not in entry.tuned}) not in seen:
            seen.append(fixed)
            yield Call({}, values, dict.fromkeys(values, CAPTURED), [(grid_of, CAPTURED)])


def _has_sizes(entry: Entry, values: Values) -> bool:
    """Tell that a variant has all the numbers of a captured one, and so its grid."""
    with suppress(KeyError):
        return all(
            value == values[name] or name in OPTIONS
            for name, value in entry.values.items()
            if number_in(value) is not None and name not in OTHER_OPTIONS
        )
    return False
