"""The paths from a kernel to its memory, with what went along each."""

from math import inf
from typing import NamedTuple

from tui.engine.counters.sheet import Sheet


class Flow(NamedTuple):
    """In one direction. None is unknown."""

    requests: float | None = None
    bytes: float | None = None
    hit: float | None = None  # the percentage, in the cache that it reaches
    passes: float | None = None  # through shared memory's banks, for each request


class Node(NamedTuple):
    """A memory space or a level, and the traffic on its kernel's side. None is a way it lacks."""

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


def memory_graph(sheet: Sheet) -> MemoryGraph:
    def value(key: str) -> float | None:
        return sheet.value(key) if key in sheet.catalogue.metrics else None

    def node(name: str) -> Node:
        def flow(way: str) -> Flow | None:
            stem = f"{name.lower()}_{way}"
            keys = (f"{stem}s", f"{stem}_bytes", f"{stem}_hit", f"{stem}_passes")
            return Flow(*map(value, keys)) if set(keys) & set(sheet.catalogue.metrics) else None

        return Node(name, flow("load"), flow("store"), value(f"{name.lower()}_hit"))

    spaces = [node(name) for name in ("Global", "Local", "Texture")]
    spaces += [node("Atomic")] if value("atomic_store_bytes") else []
    return MemoryGraph(tuple(spaces), node("Shared"), tuple(map(node, ("L1", "L2", "DRAM"))))


def change_between(old: MemoryGraph, new: MemoryGraph) -> MemoryGraph:
    """Amounts as ratios, and hit rates as differences."""
    before = {each.name: each for each in (*old.spaces, old.shared, *old.levels)}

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
        was = before.get(now.name, Node(now.name, None, None))
        loads, stores = flow(was.loads, now.loads), flow(was.stores, now.stores)
        return Node(now.name, loads, stores, difference(was.hit, now.hit))

    return MemoryGraph(tuple(map(node, new.spaces)), node(new.shared), tuple(map(node, new.levels)))
