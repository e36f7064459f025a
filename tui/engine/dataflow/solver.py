"""Works out a fact for a value on demand, touching only what the value is computed from."""

from abc import ABC, abstractmethod
from collections import defaultdict
from heapq import heappop, heappush
from typing import Generic, TypeVar

from tui.engine.base.jobs import checkpoint
from tui.engine.dataflow.expressions import Node, leaves
from tui.engine.dataflow.semantics import Semantics
from tui.engine.dataflow.values import Value

Fact = TypeVar("Fact")


class Solver(ABC, Generic[Fact]):
    """Facts only grow, through `join`, which is what ends the iteration around a loop."""

    def __init__(self, semantics: Semantics) -> None:
        self.semantics = semantics
        self.facts: dict[Value, Fact] = {}

    @abstractmethod
    def evaluate(self, node: Node) -> Fact:
        """Work from `facts`, where a value is missing only until its loop has been visited."""

    @abstractmethod
    def join(self, old: Fact, new: Fact) -> Fact: ...

    def transfer(self, value: Value) -> Fact:
        return self.evaluate(self.semantics.meaning(value))

    def needs(self, value: Value) -> list[Value]:
        return self.semantics.operands(value)

    def of(self, node: Node) -> Fact:
        if isinstance(node, Value) and node in self.facts:
            return self.facts[node]
        for leaf in leaves(node):
            if leaf not in self.facts:
                self._solve(leaf)
        return self.evaluate(node)

    def _solve(self, target: Value) -> None:
        checkpoint()
        users: dict[Value, list[Value]] = defaultdict(list)
        seen, pending = {target}, [target]
        while pending:
            value = pending.pop()
            for needed in self.needs(value):
                if needed not in self.facts:
                    users[needed].append(value)
                    if needed not in seen:
                        seen.add(needed)
                        pending.append(needed)
        # Values were made in program order, and symbols depend on nothing.
        order = sorted(seen, key=lambda value: (value.index >= 0, value.serial))
        rank = {value: position for position, value in enumerate(order)}
        queue = list(range(len(order)))
        queued = set(queue)
        while queue:
            position = heappop(queue)
            queued.remove(position)
            value = order[position]
            fact = self.transfer(value)
            if value in self.facts:
                fact = self.join(self.facts[value], fact)
                if fact == self.facts[value]:
                    continue
            self.facts[value] = fact
            for user in users.get(value, ()):
                if rank[user] not in queued:
                    queued.add(rank[user])
                    heappush(queue, rank[user])
