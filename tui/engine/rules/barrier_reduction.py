"""A tree reduction in shared memory, with a barrier at the steps that one warp could do alone."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui.engine.dataflow.conditions import tests_of
from tui.engine.dataflow.expressions import Compare, Product, ShiftRight, Sum
from tui.engine.dataflow.flow import Loop
from tui.engine.dataflow.polynomials import Polynomial, add
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_LEAST_STEPS = 3
_MOST_THREADS = 1024


class _Step(NamedTuple):
    """`s[t] = f(s[t + d])`, between two barriers."""

    store: MemoryAccess
    distance: Polynomial  # in bytes
    interval: int  # how many barriers come before it


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    barriers = program.having(Trait.BARRIER)
    if len(barriers) < _LEAST_STEPS and not any(map(program.loop_at, barriers)):
        return
    steps = list(_steps(program, barriers))
    trees = [[step] for step in steps if _is_in_halving_loop(program, step)]
    trees += _unrolled_trees(program, steps)
    for line in subject.by_line(trees, lambda tree: tree[0].store.index):
        indices = [step.store.index for tree in line for step in tree]
        yield Observation(
            indices,
            "Reduction through shared memory, with a barrier at every step",
            "Each step halves the active threads, passes their values through shared memory, "
            "and makes the whole block wait. The last five steps involve only one warp.",
            "Reduce each warp in registers with __shfl_down_sync, store one value per warp, "
            "and let one warp reduce those after a single barrier. cub::BlockReduce does this.",
        )


def _steps(program: Program, barriers: Sequence[int]) -> Iterator[_Step]:
    shared = [place for place in program.accesses if place.access.space == "shared"]
    for interval, places in grouped(shared, lambda place: bisect(barriers, place.index)).items():
        loads = {place.index: place for place in places if place.access.is_plain("load", "shared")}
        for store in places if loads else ():
            if not store.access.is_plain("store", "shared") or store.index < min(loads):
                continue
            data = program.semantics.word(store.index, store.operation.sources[-1])
            address = program.polynomials.of(store.address)
            distances = [
                distance
                for index in set(program.producers(data)) & loads.keys()
                if (distance := add(program.polynomials.of(loads[index].address), address, -1))
            ]
            # A stencil reads on both sides, and a scan reads below.
            if len(distances) == 1 and len(distances[0]) == 1 and min(distances[0].values()) > 0:
                yield _Step(store, distances[0], interval)


def _thread_stride(program: Program, store: MemoryAccess) -> int:
    """Find the bytes between the elements of neighbouring lanes, or 0."""
    terms = program.polynomials.of(store.address).items()
    by_lane = [scale for term, scale in terms if any(map(program.lanes.varies, term))]
    return min((scale for scale in by_lane if scale > 0), default=0)


def _unrolled_trees(program: Program, steps: Sequence[_Step]) -> Iterator[list[_Step]]:
    """Chain the steps within a warp's reach whose distance halves or doubles at each barrier."""
    chains: dict[tuple[int, int], list[_Step]] = {}
    for step in steps:
        distance = step.distance.get((), 0)
        if 0 < distance < program.isa.lanes * _thread_stride(program, step.store):
            larger = chains.pop((step.interval - 1, 2 * distance), None)
            earlier = larger or chains.pop((step.interval - 1, distance // 2), [])
            chains.setdefault((step.interval, distance), [*earlier, step])
    return (chain for chain in chains.values() if len(chain) >= _LEAST_STEPS)


def _is_in_halving_loop(program: Program, step: _Step) -> bool:
    loop = program.loop_at(step.store.index)
    ((term, scale),) = step.distance.items()
    if loop is None or len(term) != 1 or not program.has_barrier(loop):
        return False
    stride = _thread_stride(program, step.store)
    is_along_lanes = 0 < scale <= stride and not program.threads.varies(term[0])
    return is_along_lanes and _takes_small_powers(program, term[0], loop)


def _takes_small_powers(program: Program, distance: Value, loop: Loop) -> bool:
    """Tell whether the loop carries the value, and doubles it or halves it down to 1."""
    history = [
        value
        for value in program.semantics.history(distance, through_loads=False)
        if program.polynomials.is_inside(value, loop)
    ]
    if all(value.origin is not Origin.MERGE for value in history):
        return False
    for value in history:
        match program.resolve(value):
            case ShiftRight(count=1):
                return _goes_to_one(program, loop)
            case Product((_, 2)) | Sum((Product((_, 2)), 0)):
                return True
            case Sum((first, second, *_)) if first is second:
                return True
    return False


def _goes_to_one(program: Program, loop: Loop) -> bool:
    """A loop that stops at the width of a warp leaves the rest to shuffles already."""
    bounds = [
        program.resolve(operand)
        for block, _ in loop.exits
        for value, _ in program.values.branch_conditions(block)
        for test in tests_of(program, value)
        if isinstance(test, Compare)
        for operand in test.operands
    ]
    numbers = (bound for bound in bounds if isinstance(bound, int))
    return not any(program.isa.lanes // 2 <= number <= _MOST_THREADS for number in numbers)


RULE = Rule("barrier-reduction", check, cure=Cure.SHUFFLES)
