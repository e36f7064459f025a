"""Every request that the sample warps make at some accesses, for what their mean cost hides."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tui.engine.access_model.costs import Rows, Shape
from tui.engine.access_model.predictions import Key
from tui.engine.dataflow.program import Program
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.samples import Samples
from tui.engine.interpreter.walk import Visit, Walk
from tui.engine.model.operation import Access

_LEAST_VISITS = 3


def rows_of(visit: Visit, lanes: int) -> Rows:
    """Give each warp's addresses, with -1 for a lane that has none."""
    addresses = (visit.base.bits[0].astype(np.int64) + visit.offset) % (1 << 32)
    warp = max(lanes, 32)
    is_active = visit.active[0] & (np.arange(warp) < lanes)
    return np.where(is_active, addresses, -1).reshape(-1, warp)


@dataclass(eq=False)
class Requests:
    shape: Shape
    why_unknown: str = ""
    visits: list[Visit] = field(default_factory=list)  # of lanes that come of their own accord

    @staticmethod
    def of(access: Access) -> "Requests":
        return Requests(Shape.of(access))

    def add(self, visit: Visit) -> int:
        if not visit.is_forced:
            self.visits.append(visit)
        # After a few iterations, a loop is left once only the start of its requests moves.
        bits = visit.base.bits
        start = bits[..., :1] if len(self.visits) > _LEAST_VISITS else 0
        return hash(((bits - start).tobytes(), visit.active.tobytes()))

    @cached_property
    def rows(self) -> Rows:
        """The addresses of each request, with repeats."""
        visits = [rows_of(visit, self.shape.lanes) for visit in self.visits]
        rows: Rows = np.concatenate([np.empty((0, self.shape.warp), np.int64), *visits])
        return rows[(rows >= 0).any(-1)]


def requests_at(program: Program, samples: Samples, indices: Iterable[int]) -> dict[Key, Requests]:
    return Walk(program, Needs(program, indices), samples, Requests.of).run().tallies
