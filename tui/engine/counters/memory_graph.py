"""The paths from a kernel to its memory, with what went along each."""

from math import inf
from typing import NamedTuple

from tui.engine.counters.counter_sheet import CounterSheet

_NAMES = {
    "global": "Global",
    "local": "Local",
    "texture": "Texture",
    "atomic": "Atomic",
    "shared": "Shared",
    "l1": "L1",
    "l2": "L2",
    "dram": "DRAM",
}


class Flow(NamedTuple):
    """Traffic in one direction. None is unknown."""

    requests: float | None = None
    bytes: float | None = None
    hit: float | None = None  # the percentage, in the cache that it reaches
    passes: float | None = None  # shared memory's wavefronts per request


class Node(NamedTuple):
    """A memory space or a level, and the traffic on its kernel's side. None is a way it lacks."""

    key: str  # the start of its metrics' keys in the catalogue
    name: str
    loads: Flow | None
    stores: Flow | None
    hit: float | None = None


class MemoryGraph(NamedTuple):
    spaces: tuple[Node, ...]  # that go through the first level
    shared: Node
    levels: tuple[Node, ...]

    @property
    def is_empty(self) -> bool:
        nodes = (*self.spaces, self.shared, *self.levels)
        figures = (
            each for node in nodes for flow in (node.loads, node.stores) for each in flow or ()
        )
        return all(each is None for each in (*figures, *(node.hit for node in nodes)))


def memory_graph(sheet: CounterSheet) -> MemoryGraph:
    def value(key: str) -> float | None:
        return sheet.value(key) if key in sheet.metrics else None

    def node(key: str) -> Node:
        def flow(way: str) -> Flow | None:
            stem = f"{key}_{way}"
            keys = (f"{stem}s", f"{stem}_bytes", f"{stem}_hit", f"{stem}_passes")
            return Flow(*map(value, keys)) if set(keys) & set(sheet.metrics) else None

        return Node(key, _NAMES[key], flow("load"), flow("store"), value(f"{key}_hit"))

    spaces = [node(key) for key in ("global", "local", "texture")]
    spaces += [node("atomic")] if value("atomic_store_bytes") else []
    return MemoryGraph(tuple(spaces), node("shared"), tuple(map(node, ("l1", "l2", "dram"))))


def change_between(old: MemoryGraph, new: MemoryGraph) -> MemoryGraph:
    """Give amounts as ratios, and hit rates as differences."""
    before = {was.key: was for was in (*old.spaces, old.shared, *old.levels)}

    def ratio(was: float | None, now: float | None) -> float | None:
        return None if was is None or now is None else now / was if was else inf if now else 1.0

    def difference(was: float | None, now: float | None) -> float | None:
        return None if was is None or now is None else now - was

    def flow(was: Flow | None, now: Flow | None) -> Flow | None:
        was = was or Flow()
        return now and Flow(
            ratio(was.requests, now.requests),
            ratio(was.bytes, now.bytes),
            difference(was.hit, now.hit),
        )

    def node(now: Node) -> Node:
        was = before.get(now.key, Node(now.key, now.name, None, None))
        loads, stores = flow(was.loads, now.loads), flow(was.stores, now.stores)
        return Node(now.key, now.name, loads, stores, difference(was.hit, now.hit))

    return MemoryGraph(tuple(map(node, new.spaces)), node(new.shared), tuple(map(node, new.levels)))
