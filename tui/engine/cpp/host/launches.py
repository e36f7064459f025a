"""The launches in host code: `<<<>>>`, and cudaLaunchKernel and its relatives."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.base.jobs import checkpoint
from tui.engine.cpp.host import nodes
from tui.engine.cpp.host.choices import Choices, Freedom, every_way
from tui.engine.cpp.host.evaluator import Evaluator
from tui.engine.cpp.host.index import Index
from tui.engine.cpp.host.instances import Match, instance_of
from tui.engine.cpp.host.nodes import children, field, last_name, text
from tui.engine.cpp.host.passed_lambdas import PassedLambdas
from tui.engine.cpp.host.scopes import Scope
from tui.engine.cpp.host.values import Named, Path, Value
from tui.engine.cpp.host.writes import LAUNCH_FUNCTIONS
from tui.engine.cpp.layouts import leaves_of
from tui.engine.cpp.line_markers import LineMarkers
from tui.engine.cpp.names import parameter_types, short_name
from tui.engine.cpp.syntax import enclosing, syntax_of
from tui.engine.model import Kernel
from tui.engine.model.launch import Argument, LaunchFacts, Rank, Sides

if TYPE_CHECKING:
    from tree_sitter import Node

_SIGN = re.compile(rf"<\s*<\s*<|\b(?:{'|'.join(LAUNCH_FUNCTIONS)})\b")
_LARGEST_BLOCK = 1 << 14  # one that cannot run is still worth a finding
_USUAL_THREADS = 256
_WARP = 32
_MOST_STEPS_PER_SITE = 40_000
_MOST_STEPS_PER_KERNEL = 100_000
_MOST_GIVEN_UP = 2  # instances of one template, whose others would fare no better


class _Part(NamedTuple):
    node: Node | None
    path: Path = ()


class _Site(NamedTuple):
    call: Node
    kernel: Node | None
    grid: _Part
    block: _Part
    shared: _Part
    arguments: Sequence[Node] | Node  # or an array of their addresses


class _Way(NamedTuple):
    """One way of reaching a launch, with what is needed to ask more of it."""

    kernel: Value
    sides: Sides
    run: Evaluator
    site: _Site
    callers: tuple[Node, ...]  # the calls that were followed to find the kernel and the block


def has_launches(host_code: str) -> bool:
    return bool(_SIGN.search(host_code))


class HostLaunches:
    def __init__(self, host_code: str) -> None:
        self._text, self._markers = host_code, LineMarkers(host_code)
        self._settled_ways: dict[Hashable, list[_Way]] = {}
        self._given_up = Counter[str]()

    @cached_property
    def _index(self) -> Index:
        return Index(syntax_of(self._text))

    @cached_property
    def _ways(self) -> Mapping[str, list[_Way]]:
        found: dict[str, list[_Way]] = {}
        syntax = self._index.syntax
        marks = (
            syntax.root.descendant_for_byte_range(*m.span()) for m in _SIGN.finditer(syntax.code)
        )
        for call in filter(
            None, dict.fromkeys(enclosing(mark, "call_expression") for mark in marks)
        ):
            checkpoint()
            if site := _site_of(call):
                for way in self._ways_to(site, {}, {}):
                    if isinstance(way.kernel, Named):
                        found.setdefault(way.kernel.name, []).append(way)
        return found

    @cached_property
    def _lambdas(self) -> PassedLambdas:
        return PassedLambdas(self._index, self._markers)

    def _candidates(self, kernel: Kernel, name: str) -> list[_Way]:
        """List the ways to kernels of its name, without those that pass only other lambdas."""
        ways, written = self._ways.get(name, []), kernel.body and kernel.body.location
        own = [
            way
            for way in ways
            if written and self._lambdas.reaches(written, way.site.call, way.callers)
        ]
        return own or ways

    def _ways_to(
        self, site: _Site, settled: Mapping[Hashable, Value], given: Mapping[Hashable, int]
    ) -> Iterator[_Way]:
        last = self._index.steps + _MOST_STEPS_PER_SITE
        return every_way(
            partial(self._follow, site, settled), given, lambda: self._index.steps < last
        )

    def _follow(self, site: _Site, settled: Mapping[Hashable, Value], choices: Choices) -> _Way:
        """Only the kernel and the block tell ways apart, or they would be too many."""
        run, scope = Evaluator(self._index, choices, settled), Scope(site.call)
        kernel, sides = run.ask(site.kernel, scope), _sides(run, site.block, scope)
        choices.freedom = Freedom.NONE
        for place in (scope, *run.lookup.followed):
            run.require_reached(place)
        choices.freedom = Freedom.FORCED
        return _Way(kernel, sides, run, site, tuple(place.at for place in run.lookup.followed))

    def of(
        self,
        kernel: Kernel,
        namesakes: Sequence[Kernel],
        entered: Mapping[int, Value] | None = None,
    ) -> list[LaunchFacts]:
        """List a kernel's launches, with the likeliest shape first.

        `entered` are the user's values for some arguments, by position. The grid follows them.
        """
        own = instance_of(_name_of(kernel))
        if not isinstance(own, Named) or own.name not in self._text:
            return []
        scopes = {
            named.scope
            for other in namesakes
            if isinstance(named := instance_of(_name_of(other)), Named)
        }
        counts = {len(other.parameters or ()) for other in namesakes}
        exact: dict[int, _Way] = {}
        vague: dict[int, _Way] = {}
        candidates = self._candidates(kernel, own.name)
        last = self._index.steps + _MOST_STEPS_PER_KERNEL
        for way in candidates:
            checkpoint()
            if self._index.steps > last or self._given_up[own.name] >= _MOST_GIVEN_UP:
                self._given_up[own.name] += 1
                return []  # the ways so far may lack the one that is taken
            match = Match()
            if _names_it(way, kernel, own, scopes, counts) and match.fits(way.kernel, own):
                for settled in self._with_settled(way, match) if match.settled else [way]:
                    again = Match()
                    if _has_name(settled, own.name) and again.fits(settled.kernel, own):
                        (vague if again.is_vague else exact)[id(settled)] = settled
        ways = _without_fallbacks(list((exact or vague).values()))
        if not exact and namesakes[1:] and len({way.sides for way in ways}) > 1:
            return []  # which block goes with which instance is not known
        most = kernel.resources.max_threads or 1024
        possible = (
            way
            for way in ways
            if prod(filter(None, way.sides))
            <= (_LARGEST_BLOCK if exact and not way.run.has_guessed else most)
        )
        return _likeliest_first([self._facts(way, kernel, entered or {}) for way in possible])

    def _with_settled(self, way: _Way, match: Match) -> list[_Way]:
        """Go the same way again, with the template parameters that an instance's name gives."""
        key = (id(way), frozenset(match.settled.items()))
        if key not in self._settled_ways:
            callers = dict(way.run.lookup.callers)
            self._settled_ways[key] = list(self._ways_to(way.site, match.settled, callers))
        return self._settled_ways[key]

    def _facts(self, way: _Way, kernel: Kernel, entered: Mapping[int, Value]) -> LaunchFacts:
        run, site, scope = way.run, way.site, Scope(way.site.call)
        # A wrapper that is handed its kernel says less than the line that calls it.
        is_wrapped = (
            last_name(site.kernel) != way.kernel.name if isinstance(way.kernel, Named) else False
        )
        at = run.lookup.followed[0].at if is_wrapped and run.lookup.followed else site.call
        origin = str(self._markers.location_at(at.start_byte) or "the source")
        is_followed = _enter(way, len(kernel.parameters or ()), entered)
        x, y, z = _sides(run, site.grid, scope) if is_followed else (None, None, None)
        shared = run.ask(site.shared.node, scope, site.shared.path) if site.shared.node else 0
        return LaunchFacts(
            Rank.SOURCE,
            origin,
            way.sides,
            (x, y, z) if x and y and z else None,
            shared if isinstance(shared, int) and shared >= 0 else None,
            tuple(self._arguments(way, kernel, origin)),
        )

    def _arguments(self, way: _Way, kernel: Kernel, origin: str) -> Iterator[Argument]:
        types, given = parameter_types(kernel.signature), _given(way, len(kernel.parameters or ()))
        for position, (place, (part, scope)) in enumerate(
            zip(kernel.parameters or (), given, strict=False)
        ):
            kind = types[position] if position < len(types) else ""
            leaves = leaves_of(kind, place.size, ()) or leaves_of(kind, place.size, (self._text,))
            for suffix in [leaf.path for leaf in leaves if not leaf.is_pointer] if leaves else [""]:
                path = tuple(int(w) if w.isdecimal() else w for w in re.findall(r"\w+", suffix))
                value = way.run.ask(part.node, scope, (*part.path, *path), kind)
                if isinstance(value, int | float):
                    yield Argument(f"{position}{suffix}", value, origin)


def _enter(way: _Way, count: int, entered: Mapping[int, Value]) -> bool:
    """Give values to the variables that are passed. Tell if no other argument gets a new one."""
    lookup, is_followed = way.run.lookup, True
    lookup.entered = {}
    for position, (part, scope) in enumerate(_given(way, count) if entered else ()):
        if position not in entered:
            continue
        if part.node and part.node.type == "identifier" and not part.path:
            lookup.entered[lookup.variable(text(part.node), scope)] = entered[position]
        elif isinstance(entered[position], int):
            is_followed &= way.run.ask(part.node, scope, part.path) in (None, entered[position])
    return is_followed


def _name_of(kernel: Kernel) -> str:
    return short_name(kernel.signature)


def _has_name(way: _Way, name: str) -> bool:
    return isinstance(way.kernel, Named) and way.kernel.name == name


def _site_of(call: Node) -> _Site | None:
    arguments, name = children(field(call, "arguments")), last_name(field(call, "function"))
    chevrons = next((c.named_children for c in call.children if c.type == "kernel_call_syntax"), [])
    if len(chevrons) >= 2:
        grid, block, shared = map(_Part, [*chevrons, None][:3])
        return _Site(call, field(call, "function"), grid, block, shared, arguments)
    if name in LAUNCH_FUNCTIONS and "Ex" in name and len(arguments) >= 2:
        members = ("gridDim", "blockDim", "dynamicSmemBytes")
        grid, block, shared = (_Part(arguments[0], (member,)) for member in members)
        given = arguments[2] if name.endswith("C") and arguments[2:] else arguments[2:]
        return _Site(call, arguments[1], grid, block, shared, given)
    if name in LAUNCH_FUNCTIONS and len(arguments) >= 4:
        shared = _Part(arguments[4] if arguments[4:] else None)
        grid, block = map(_Part, arguments[1:3])
        return _Site(call, arguments[0], grid, block, shared, arguments[3])
    return None


def _sides(run: Evaluator, part: _Part, scope: Scope) -> Sides:
    values = (run.ask(part.node, scope, (*part.path, axis), "dim3") for axis in "xyz")
    x, y, z = (int(v) if isinstance(v, int | float) and v >= 1 else None for v in values)
    return x, y, z


def _given(way: _Way, count: int) -> list[tuple[_Part, Scope]]:
    """List the arguments, with a forwarded pack replaced by what the caller passed."""
    scope, listed = Scope(way.site.call), way.site.arguments
    if not isinstance(listed, Sequence):
        return [(_Part(listed, (position,)), scope) for position in range(count)]
    found: list[tuple[_Part, Scope]] = []
    while listed and listed[-1].type == "parameter_pack_expansion":
        found += ((_Part(argument), scope) for argument in listed[:-1])
        function = enclosing(scope.at, "function_definition")
        call = function and way.run.lookup.call_of(function, scope)
        is_forwarded = re.fullmatch(
            r"(?:(?:std::)?forward<.*> ?\( ?\w+ ?\)|\w+) ?\.\.\.", text(listed[-1])
        )
        if not (function and call and is_forwarded):
            return found
        listed, scope = call.arguments[len(nodes.parameters(function)) - 1 :], call.scope
    return [*found, *((_Part(argument), scope) for argument in listed)]


def _names_it(
    way: _Way, kernel: Kernel, own: Named, scopes: set[tuple[str, ...]], counts: set[int]
) -> bool:
    """Tell it from overloads and from kernels of its name in other namespaces."""
    if len(counts) > 1 and isinstance(way.site.arguments, Sequence):
        count = len(_given(way, 0))
        if count in counts and count != len(kernel.parameters or ()):
            return False
    if len(scopes) < 2 or not isinstance(way.kernel, Named):
        return True
    here, written = nodes.namespaces_around(way.site.call), way.kernel.scope
    meant = ((*here[:depth], *written) for depth in range(len(here), -1, -1))
    return next((scope for scope in meant if scope in scopes), None) == own.scope


def _without_fallbacks(ways: list[_Way]) -> list[_Way]:
    """Drop what a condition keeps for tiny sizes, as the 1 in `n < 256 ? 1 : 256`."""

    def is_tiny(way: _Way) -> bool:
        return None not in way.sides and prod(filter(None, way.sides)) < _WARP

    if all(map(is_tiny, ways)):
        return ways
    return [way for way in ways if not (is_tiny(way) and way.run.has_guessed)]


def _likeliest_first(launches: Sequence[LaunchFacts]) -> list[LaunchFacts]:
    uses = Counter(facts.sides for facts in dict.fromkeys(launches))

    def order(sides: Sides) -> tuple[bool, int, int]:
        return None in sides, -uses[sides], abs(prod(filter(None, sides)) - _USUAL_THREADS)

    kept = sorted(uses, key=order)
    return [facts for sides in kept for facts in dict.fromkeys(launches) if facts.sides == sides]
