"""How many different addresses a warp asks the constant cache for at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tui.engine.access_model.requests import requests_at
from tui.engine.dataflow.conditions import Crowd, crowd_at
from tui.engine.dataflow.expressions import Node, leaves
from tui.engine.dataflow.program import Program
from tui.engine.interpreter.samples import Samples


class Lookup(NamedTuple):
    addresses: float  # per request
    is_on_data: bool  # then that is the most that the index allows


def divergent_lookups(program: Program, samples: Callable[[], Samples]) -> dict[int, Lookup]:
    """Find the lookups in variables and arguments whose lanes differ, by instruction."""
    indexes = {
        index: program.semantics.address(index, lookup.address)
        for index in program.lookups
        if (lookup := program.operation(index).table_lookup)
        and lookup.address.bank in program.isa.abi.user_banks
    }
    varying = [
        index
        for index, address in indexes.items()
        if program.lanes.varies(address) and crowd_at(program, index) is Crowd.MANY
    ]
    if not varying:
        return {}
    found, requests = {}, requests_at(program, samples(), varying)
    for index in varying:
        if (seen := requests.get((index, "constant"))) is None:
            continue
        if seen.why_unknown and _is_loaded_by_lane(program, indexes[index]):
            found[index] = Lookup(_most_addresses(program, indexes[index]), is_on_data=True)
        elif len(seen.rows) and not seen.why_unknown:
            counts = [len(set(row[row >= 0])) for row in np.unique(seen.rows, axis=0)]
            found[index] = Lookup(float(np.mean(counts)), is_on_data=False)
    return {index: lookup for index, lookup in found.items() if lookup.addresses > 1}


def _is_loaded_by_lane(program: Program, address: Node) -> bool:
    results = (value for at in program.producers(address) for value in _loaded_by(program, at))
    return any(map(program.lanes.varies, results))


def _loaded_by(program: Program, index: int) -> list[Node]:
    return list(program.values.outputs[index]) if program.operation(index).accesses else []


def _most_addresses(program: Program, address: Node) -> int:
    bits = max(program.lanes.of(value).varying.bit_count() for value in leaves(address))
    return min(1 << bits, program.isa.lanes)
